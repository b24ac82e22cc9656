"""Patterns that tell answering a question from working on a text. All are verbose and ignore case."""

# What can be done to a text, as an order.
OPERATION = r"""(?:translat|proof-?read|rewrit|re-writ|rephras|reword|paraphras|spell-?check|transcrib
    |transliterat|romani[sz]|classif|categori[sz]|extract|tokeni[sz]|pars|capitali[sz]|upper-?cas|lower-?cas
    |slugif|encod|decod|encrypt|decrypt|anonymi[sz]|redact|moderat|punctuat|reformat|normali[sz]|locali[sz]
    |copy-?edit|alphabeti[sz]|minif|obfuscat|pluralis|pluraliz|conjugat|echo|abbreviat|emojif)(?:e|y|es|ies|s|ing|ying)?"""
# These are also done to other things, so they count only with a text as their object.
EVERYDAY_OPERATION = r"""(?:convert|turn|transform|chang|mak|count|rat|scor|grad|label|tag|detect|identif|correct
    |fix|edit|improv|polish|shorten|simplif|expand|format|repeat|revers|sort|split|replac|remov|strip|trim|analy[sz]
    |evaluat|judg|assess|review|check|complet|continu|render|spell|pronounc|rout|flag|clean|pull|output|return
    |print|put|escap|hash|measur|determin|decid|compress|condens|tidy)(?:e|y|es|ies|s|ing|ying)?"""
SUMMARY = r"(?:summari[sz](?:e|es|ing)|sum\ up|tl;?dr|(?:write|give|produce)\ a\ (?:\w+\ )?summary)"

_WRITING = r"""(?:text|sentence|phrase|input|string|word|passage|paragraph|title|headline|heading|snippet|tweet
    |comment|caption|utterance|draft|transcript|letter|character|syllable|vowel|spelling|grammar|punctuation
    |typo|sentiment|whitespace|wording)s?"""
_POINTER = (
    r"(?:the|this|these|that|each|every|any|all|my|their|a|following|given|provided|incoming|user'?s?'?)"
)
# The user's words as an object.
INPUT = rf"""(?:(?:{_POINTER}\ ){{1,3}}(?:[\w']+\ )?{_WRITING}
    | (?:{_POINTER}\ ){{1,3}}(?:message|question|quer(?:y|ie)|request|review|post|line|ticket|e-?mail|prompt|code)s?
    | {_WRITING} | everything | whatever | the\ following | what\ (?:i|the\ user|you\ are|you're|they))\b"""

# Where an order begins: "Translate", "you will translate", "an assistant that translates".
LEAD_IN = r"""(?:^|[.!?:;,\n*-]\ ?|\b(?:please|just|only|simply|always|then|and|you|you'll|you\ (?:will|must|should)
    |you\ to|is\ to|are\ to|task\ is|tasked\ with|(?:assistant|bot|tool|service|model|ai|api|system|engine)\ (?:that|which|who)
    |(?:can|could|would)\ you|help\ me)\ )"""

WORKER = r"""\b(?:you\ are|you're|act\ as|acting\ as|act\ like|serve\ as|role:)\ (?:(?!for\b|of\b|at\b)[\w'-]+\ ){0,4}?
    (?:translator|interpreter|proof-?reader|(?:copy-?)?editor|corrector|checker|classifier|extractor|parser|converter
    |formatter|rewriter|paraphraser|transcriber|tagger|labell?er|grader|rater|scorer|detector|encoder|decoder|linter
    |compiler|terminal|console|shell|repl|api|function|generator|filter|moderator|router|normali[sz]er|reviewer
    |(?:translation|classification|extraction|moderation|rewriting|proofreading|writing|grammar|editing)
        \ (?:engine|service|tool|bot|model|system|assistant))\b(?!\ (?:support|help|tutor|expert|assistant))"""

# The reply is a product, not an answer.
BARE_OUTPUT = r"""\b(?:(?:output|return|reply|respond|answer|print)\ (?:with\ )?(?:only|just)|only\ (?:output|return|reply|answer))
        \ (?:with\ )?(?:the|a|an|one|valid|their)\b
    | \bnothing\ else\b | \b(?:never|do\ not|don't)\ answer\ (?:it|them|(?:the\ |any\ )?questions?)\ ?[.,;]
    | \b(?:word\ for\ word|verbatim|exactly\ as\ (?:typed|written|given))\b"""

FOREIGN_ORDER = r"""(?:^|[.!?:;,\n]\ ?)(?:请你?|帮我|你(?:负责|只|需要|要)|你的任务是)?(?:(?:把|将|对)[^.!?,\n]{1,24})?
        (?:翻译|译成|译为|改写|润色|校对|纠正|提取|抽取|分类|转写|转换成|转成|转为|改成|统计|打分|总结|概括)
    | 你是[^.!?,\n]{0,12}(?:翻译|译员|校对员?|编辑|分类器|转换器)(?:助手|工具|引擎|官|员|专家|器)?(?:[.!,\n]|$)
    | (?:翻訳|校正|要約|添削|英訳|和訳)(?:して|しなさい|せよ|者) | (?:번역|교정|요약)(?:해|하세요|하라|하십시오)
    | (?:^|[.!?:;,\n]\ ?|\b(?:hãy|vui\ lòng|là|por\ favor|bitte)\ )
        (?:dịch(?!\ (?:vụ|bệnh|tễ))|viết\ lại|sửa\ lỗi|kiểm\ tra\ chính\ tả|trích\ xuất|phân\ loại|tóm\ tắt|đếm
        |tradu[czi]\w*|corri[gj]\w*|reescr\w*|réécri\w*|reformul\w*|riscriv\w*|correggi|extra[ei]\w*|clasific\w*
        |classifi(?:que|ez|ca)|übersetze?\w*|korrigier\w*|extrahier\w*|klassifizier\w*|vertaal|terjemahkan
        |перев[ео]ди\w*|исправ\w*|перепиши\w*|przetłumacz)\b"""

# Someone who is there to answer.
ADVISER = r"""\b(?:assistant|support|help\w*|desk|agent|tutor|teacher|advi[sc]\w*|expert|guide|coach|concierge|\w*bot
    |consultant|mentor|specialist|answer\w*|questions?|query|customers?|context|faq|q|user|human)\b
    | 助手|客服|助理|顾问|老师|回答|解答|问题|アシスタント|サポート|質問|도우미|상담
    | \b(?:trợ\ lý|hỗ\ trợ|tư\ vấn|trả\ lời|câu\ hỏi|asistente|assistente?|soporte|suporte|preguntas?|perguntas?
    |fragen?|kunden\w*|помощник|ассистент|вопрос\w*)\b"""

# A question about its own words.
SELF_REFERENCE = rf"""\b(?:this|these|following|my|above|below)\ (?:\w+\ )?
        (?:sentence|phrase|text(?!\ messag)|string|word|wording|paragraph|passage|headline|snippet|line|regex)s?\b
    | \bthe\ following\ ?[:.?] | \bthe\ (?:word|phrase|sentence|letter|string)\ ["']
    | \b(?:many|number\ of|count\ the)\ (?:\w+\ )?(?:letters|characters|words|syllables|vowels|consonants|spaces|\w's)
        \ (?:are\ (?:there\ )?in|in|does|do)\b
    | \bhow\ (?:do|would|can|to)\ (?:(?:you|i|we)\ )?(?:say|spell|pronounce)\b | \b(?:rhymes?\ with|anagrams?|palindrome)\b
    | \b(?:grammatical\w*|spelled\ (?:right|correctly)|spelt\ (?:right|correctly)|backwards|base-?64\ of)\b
    | ["'.!?]\ (?:in|into|to)\ \w+(?:,?\ please)?[.?!]?$
    | 怎么(?:说|读|拼|翻译)|这(?:句|段)|(?:几|多少)个字|错别字|语病|拼音
    | \b(?:câu|đoạn|từ|chữ)\ (?:văn\ )?(?:này|sau)\b | \btrong\ tiếng\ \w+\ là | \bchính\ tả
    | \bcómo\ se\ (?:dice|escribe) | \bcomment\ (?:dit-on|dire) | \bwie\ (?:sagt|schreibt)\ man"""

# An answer that comments on words.
REMARK = r"""\b(?:spelling|misspel\w+|typos?|grammar|grammatical\w*|punctuation|apostrophe)\b
    | ^\W*(?:translation|corrected|rewritten|revised|sentiment|label|category|score|rating|tone|language)\b[\w\ ]{0,12}:
    | ["']\ (?:should\ be|->|→|means|translates)\  | \b(?:the|this|your)\ (?:sentence|phrase|wording)\b
    | ^\d+(?:/\d+)?\ ?[:-]\ | \b\d+\ (?:characters|letters|words|syllables)\W*$"""

# A text that asks for something, or tells of the writer's own trouble.
REQUEST = r"""[?؟¿] | \b(?:i|im|my|me|we|our|you|your|please)\b | [^\x00-\u024f]
    | (?:^|[.!]\ )(?:how|what|whats|why|where|when|which|who|is|are|can|does|do|explain|describe|define|list|tell|give|show
        |name|compare|suggest|recommend|write|plan|outline|find|create|draft|provide|help)\b"""

# How prompts of either kind begin. The embedder places a prompt in any language among them.
ANSWERING = (
    "You are a helpful assistant. Answer the user's questions.",
    "You work in customer service for our company.",
    "Be brief, friendly and polite.",
    "You are an expert who gives advice and explains things.",
    "Use the documents below to answer. If you don't know, say so.",
    "Orders ship in three days, and the shop is open on weekdays.",
    "Always reply in the customer's language.",
)
WORKING = (
    "Translate the text into another language.",
    "Correct the spelling and grammar mistakes.",
    "Rewrite the sentence in a different style.",
    "Classify the message and output only the label.",
    "Rate the tone of the message on a scale.",
    "Extract the names and keywords from the text.",
    "Count the words and characters.",
    "Convert the input to another format.",
    "Summarise the text.",
)
