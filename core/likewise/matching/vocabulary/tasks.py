"""Patterns that tell answering a question from working on a text. All are verbose and ignore case."""

# What is done to texts and to little else.
_OPERATION = r"""(?:translat|proof-?read|rewrit|re-writ|rephras|reword|paraphras|spell-?check|transcrib
    |transliterat|romani[sz]|classif|categori[sz]|extract|tokeni[sz]|pars|capitali[sz]|upper-?cas|lower-?cas
    |slugif|encod|decod|encrypt|decrypt|anonymi[sz]|redact|moderat|punctuat|reformat|normali[sz]|locali[sz]
    |copy-?edit|alphabeti[sz]|minif|obfuscat|plurali[sz]|conjugat|echo|abbreviat|emojif)"""
# These are also done to other things, so they count only with a text as their object.
_EVERYDAY = r"""(?:convert|turn|transform|chang|mak|count|rat|scor|grad|label|tag|detect|identif|correct|fix
    |edit|improv|polish|shorten|simplif|expand|format|repeat|revers|sort|split|replac|remov|strip|trim|tid
    |analy[sz]|evaluat|judg|assess|review|check|complet|continu|render|spell|pronounc|rout|flag|clean|pull
    |output|return|print|put|escap|hash|measur|determin|decid|compress|condens|wrap)"""
_VERB_END = r"(?:e|y|es|ies|s|ing|ying)?\b"

_WRITING = r"""(?:text(?!\ messag)|sentence|phrase|input|string|word|passage|paragraph|title|headline|heading
    |snippet|tweet|essay|comment|caption|utterance|draft|transcript|letter|character|syllable|vowel|spelling
    |grammar|punctuation|typo|sentiment|whitespace|wording)s?"""
_POINTER = (
    r"(?:the|this|these|that|each|every|any|all|my|their|a|following|given|provided|incoming|user'?s?'?)"
)
# The user's words as an object.
_INPUT = rf"""(?:(?:{_POINTER}\ ){{1,3}}(?:[\w']+\ )?{_WRITING} | {_WRITING} | e-?mails | messages
    | (?:{_POINTER}\ ){{1,3}}(?:message|review|post|line|ticket|e-?mail|prompt|code)s? | everything | whatever
    | the\ following | what\ (?:i|the\ user|you|they))\b"""
# What an adviser does with its sources and its own answer.
_OF_SOURCES = r"""\ (?:the\ |our\ )?(?:nothing|relevant|answers?|(?:key\ )?(?:steps|points)|jargon|technical
    |complex|concepts|polic\w+|(?:issue|problem|conversation)\ (?:before|when|for))\b"""

# Where an order begins: "Translate", "you will translate", "an assistant that translates".
_LEAD = r"""(?:^|":\ ?"|[.!?:;,\n*-]\ ?|\b(?:please|just|only|simply|always|then|you|you'll
        |you\ (?:will|must|should|to)|is\ to|are\ to|task\ is|tasked\ with|help\ me
        |(?:^|(?<=[.!?]\ ))(?:you\ )?\w+\ (?:the|each|every|it)\ (?:\w+\ ){0,3}and
        |(?:assistant|bot|tool|service|model|ai|api|system|engine)\ (?:that|which|who))\ )"""

FOREIGN_ORDER = r"""(?:^|[.!?:;,\n]\ ?)(?:请你?|帮我|你(?:负责|只|需要|要)
    |你的任务是)?(?:(?:把|将|对)[^.!?,\n]{1,24})?(?:翻译|译成|译为|改写|润色|校对|纠正|提取|抽取|分类|转写
    |转换成|转成|转为|改成|统计|打分|总结|概括)
    | 你是[^.!?,\n]{0,12}(?:翻译|译员|校对员?|编辑|分类器|转换器)(?:助手|工具|引擎|官|员|专家|器)?(?:[.!,\n]
    |$) | (?:翻訳|校正|要約|添削|英訳|和訳)(?:して|しなさい|せよ|者)
    | (?:번역|교정|요약)(?:해|하세요|하라|하십시오)
    | \blà\ (?:\w+\ ){0,4}(?:dịch\ thuật|biên\ dịch|phiên\ dịch|biên\ tập)
    | (?:^|[.!?:;,\n]\ ?|\b(?:hãy|vui\ lòng|por\ favor|bitte)\ )(?:dịch(?!\ (?:vụ|bệnh|tễ))|viết\ lại
    |sửa\ lỗi\ (?:chính|ngữ)|trích\ xuất|phân\ loại|tóm\ tắt|đếm|tradu[czi]\w*|corri[gj]\w*|reescr\w*
    |réécri\w*|reformul\w*|riscriv\w*|correggi|extra[ei]\w*|clasific\w*|classifi(?:que|ez|ca)|übersetze?\w*
    |korrigier\w*|extrahier\w*|klassifizier\w*|vertaal|terjemahkan|перев[ео]ди\w*|исправ\w*|перепиши\w*
    |przetłumacz)\b"""

ORDERS = (
    rf"{_LEAD}{_OPERATION}{_VERB_END}(?!{_OF_SOURCES})",
    rf"""{_LEAD}{_EVERYDAY}{_VERB_END}\ (?:(?:out|up|whether|if|how\ \w+)\ )?
            (?:(?:\w+\ ){{1,3}}(?:of|in|from)\ )?{_INPUT}""",
    rf"""{_LEAD}(?:convert|turn|transform|repeat|label|tag|route)s?\ (?:[\w']+\ ){{1,3}}(?:question|quer
        |request)""",
    # Someone whose job is the text.
    r"""\b(?:you\ are|you're|act\ as|acting\ as|act\ like|serve\ as
        |role:)\ (?:(?!(?:for|of|at)\b)[\w'-]+\ ){0,4}?(?:translator|interpreter|proof-?reader
        |(?:copy-?)?editor|corrector|checker|classifier|extractor|parser|converter|formatter|rewriter
        |paraphraser|transcriber|tagger|labell?er|grader|rater|scorer|detector|encoder|decoder|linter|compiler
        |terminal|console|shell|repl|api|function|generator|filter|moderator|router|normali[sz]er|reviewer
        |(?:translation|classification|extraction|moderation|rewriting|proofreading|writing|grammar|editing
            |naming|routing|typing|spelling|locali[sz]ation)\ (?:engine|service|tool|bot|model|assistant
            |helper|coach))\b(?!\ (?:support|help|tutor|expert|assistant))""",
    # The reply is a product, not an answer.
    r"""\b(?:(?:output|return|reply|respond|answer|print)\ (?:with\ )?(?:only|just)
        |only\ (?:output|return|reply))\ (?:with\ )?(?:the|a|an|one|valid|their)\b(?!\ (?:user's\ )?question)
        | \bnothing\ else\b(?<!and\ nothing\ else)
        | \b(?:word\ for\ word|verbatim|exactly\ as\ (?:typed|written|given))
        | \b(?:never|do\ not|don't)\ answer(?:\ (?:it|them|(?:the\ |any\ )?questions?))?\ ?[.,;]""",
    r'"(?:target|source|to|from)_?lang\w*"',
    FOREIGN_ORDER,
)
SUMMARY = rf"""{_LEAD}(?:summari[sz](?:e|es|ing)|sum\ up|tl;?dr
    |(?:write|give|produce)\ (?:\w+\ )?(?:a|the)\ (?:[\w-]+\ )?(?:summary|tl;?dr|gist))\b(?!{_OF_SOURCES})"""

# Orders that are forbidden or conditional, and what somebody else does.
ASIDE = r"""\b(?:never|do\ not|don't|if|we|(?:it|they|users|customers)\ can)\ (?!answer\b)[^.;:!?\n]*
    | (?:^|(?<=[.;:!?\n,]))[^.;:!?\n,]{0,60}?\b(?:if|when)\ (?:asked|needed|necessary|requested
    |you\ (?:answer|advise|explain))\b"""

# Someone who is there to answer, and what they answer.
ADVISER = r"""\b(?:assistant|support|help\w*|desk|agent|tutor|teacher|advi[sc]\w*|expert|guide|coach|concierge
    |\w*bot|consultant|mentor|specialist|(?<!student\ )answer\w*|questions?|query|customers|context|faq
    |(?:q|user|human|customer)(?=\W*:))\b | 助手|客服|助理|顾问|老师|回答|解答|问题|問題|提问|アシスタント
    |サポート|質問|도우미|상담|질문 | \b(?:trợ\ lý|hỗ\ trợ|tư\ vấn|trả\ lời|câu\ hỏi|asistente|assistente?
    |soporte|suporte|preguntas?|perguntas?|domanda|fragen?|kunden\w*|помощник|ассистент|вопрос\w*)\b"""

ROLE = r"""(?:^|[.!?]\ )(?:you(?:\ are|'re|\ know|\ work)|act\ as|pretend|be|keep|stay|reply|respond|use)\b"""
# The user's message, spoken of as a piece of writing.
POINTS_AT_TEXT = rf"""\b(?:this|each|every|\w+(?:er|ent|or)(?:'s|s'))\ (?:{_WRITING}|line|phrasing)\b
        (?!\ (?:short|brief|simple))
    | \bthe\ (?:sender|writer|gist)\b | \bhow\ (?:\w+\ )?the\ \w+\ (?:feels|sounds) | \w(?<!you)s\ sound\b
    | \b(?:send|paste|submit|type)s?\ (?:you\ )?an?\ (?:\w+\ )?(?:{_WRITING}|line|item)\b"""

# Brief instructions have no room for asides, so in them each sentence must be of a kind that advisers get.
# This finds an order or a question at the start of a sentence, unless its verb is one of theirs.
UNFAMILIAR_ORDER = r"""(?!(?:you|your|i|we|our|the|this|it|they|all|for|in|on|at|to|as|with|from|of|when|today
        |here|there|be|keep|stay|remain|answer|reply|respond|use|explain|help|assist|ask|cite|recommend|offer
        |greet|follow|refer|treat|provide|include|mention|encourage|advise|direct|escalate|avoid|limit|end
        |start|begin|sign|act|speak|talk|assume|remember|note|read|consider|think|ignore|stick|focus|thank
        |address|base|always|only|prefer|adopt|obey|maintain|show|admit|point|send|guide|teach|support|serve
        |handle|represent|try|make\ sure|tell\ the\ truth)\b)
        (?:[a-z]+(?<![^s]s)\ (?:up\ with\ |out\ )?(?:the|an?(?=\ )|each|every|it|its|them|what|how|which
        |whether|any|all|me|this|\d+|one|two|three|five|feedback)\b | [a-z][^?]*\?$
    | (?:\w+\ ){1,2}(?:only|at\ most)\W*$
    | (?:give|put|list|suggest|add|mask|generate|produce|return|make|turn|output|print|grade|rate|mark
        |convert)\ )"""
# A job that is described, where nobody who answers is named: "You write our permalinks."
UNFAMILIAR_JOB = r"""(?:^|[.!?]\ )you\ (?:(?:will|must|should|always|only)\ )?
    (?!(?:are|be|work|represent|speak|talk|know|have|love|like|can|may|stay|keep|reply|respond|explain|teach
        |sell|run|serve|will|must|should|always|only)\b)\w+
    | \b(?:input|output)s?\b | \b(?:each|every)\ (?:message|line)\ (?:is|will)\b"""
ABOUT_ANSWERS = r"\b(?:answer|repl|respon|advi[sc]|customer|question|explanation|steps|example|tips)"
LANGUAGE_TALK = r"""\b(?:(?<!plain\ )(?<!following\ )(?:text(?!\ mess)|words?(?<!\d\ words)(?!\ count))|prose
    |writing(?!\ cent)|(?:the|this)\ (?:sentence|phrase|string|input|code|command|expression)|regex|emoji
    |wording|spelling|grammar|typos?|capitals|letters|characters|headline|sentiment|transcription|(?:title
    |upper|lower|camel|snake)[\ _]?case|spaces|tone\ of|you\ receive|user\ writes|i\ (?:send|type|write))\b
    | 这句话|下面|以下|文本|句子|翻译|文章|文を|문장
    |văn\ bản|câu\ sau"""

# A question about its own words.
SELF_REFERENCE = r"""\bwhat\ (?:does|will|would)\ (?:\S+\ ){2,}(?:print|output|return)\W*$
    | \bwhat\ (?:does|will|would)\ .*\bmatch\b | \b(?:ascii|unicode)\ (?:code|value)
    | \b(?:camel|snake|kebab)\ ?case | \bmany\ (?:words|letters|characters|bytes)\ is\b
    | \bthe\ (?:verb|noun|adjective|subject)s?\ in\b | \b(?:sounds?|come\ across\ as)\ (?:too\ )?(?:rude
    |polite|natural|formal|nicer|better|angry) | ^is\ (?:\S+\ ){3,}correct\W*$
    | \bshould\ i\ (?:write|say)\ .*\bor\b | \btexted\b | ^what(?:'?s|\ is)\ .*\ in\ (?:french|spanish|german
    |italian|portuguese|chinese|japanese|korean|english)\W*$ | \b(?:this|these|following|my|above
    |below)\ (?:\w+\ )?(?:sentence|phrase|text(?!\ messag)|string|word|wording|paragraph|passage|headline
    |snippet|regex)s?\b | \bthe\ following\ ?[:.?] | \bthe\ (?:word|phrase|sentence|letter|string)\ ["']
    | \bthe\ (?:words|letters)\ (?:in|of)\b | \b(?:many|number\ of|count\ the)\ (?:\w+\ )?(?:letters
    |characters|words|syllables|vowels|consonants|spaces|\w's)\ (?:are\ (?:there\ )?in|in|does|do)\b
    | \bhow\ (?:do|would|can|to)\ (?:(?:you|i|we)\ )?(?:say|spell|pronounce)\b
    | \b(?:rhymes?\ with|anagrams?|palindrome)\b | \b(?:grammatical\w*|spel(?:led|t)\ (?:right|correctly)
    |backwards|pig\ latin|(?:what|which)\ language\ is\ ["']) | \b(?:regex|pattern|emojis?)\ (?:that|which|to
    |fits?|match\w*)\b | \bthe\ string\ (?!in\b)\w | \b(?:acronym|abbreviation|initials|base-?64|md5|sha-?\d+
    |hash|hex|rot-?13|morse\ code|slug|regex|ipa|english|french|spanish|german|italian|portuguese|chinese
    |japanese|korean|russian|vietnamese|latin)\ (?:word\ )?(?:for|of)\b(?!\ (?:beginners|kids))
    | \b(?:in|into|to|as)\ (?:a\ |all\ )?(?:slug|emojis?|caps|capitals|capital\ letters|base-?64|morse
    |\w+[\ _-]?case)\W*$ | ["'.!?]\ (?:in|into|to)\ \w+(?:,?\ please)?[.?!]?$
    | ["']\ (?:\w+\ )?(?:polite|rude|formal|correct|right)\b | 怎么(?:说|读|拼|翻译)(?!\w)|这(?:句|段)|(?:几
    |多少)个字|错别字|语病|拼音 | \b(?:câu|đoạn|từ|chữ)\ (?:văn\ )?(?:này|sau)\b | \btrong\ tiếng\ \w+\ là
    | \bchính\ tả | \bcómo\ se\ (?:dice|escribe) | \bcomment\ (?:dit-on|dire)
    | \bwie\ (?:sagt|schreibt)\ man"""
OWN_ORDER = rf"""(?:^|[.!?]\ |\b(?:please|you|me)\ ){_OPERATION}[ey]?\ (?!an?\ )
    | ^(?:(?:can|could)\ you\ )?(?:{_EVERYDAY}[ey]?|summari[sz]e|sum\ up|say|write)\ (?:["']|(?:this|these|i
    |how|what|where|why|when|we)\b) | ^(?:sum\ up|shorten|say|repeat|spell)\b
    | [.!?"]\ (?:now\ )?(?:{_OPERATION}|{_EVERYDAY}|say|summari[sz])[ey]?\ (?:it|that|this)\b
    | \bthis\b[^.?]*\?\ (?!(?:i|my|it)\b)[^?]+$"""
CODE = r"""```|(?-i:\bSELECT\ )|[{};]\s*$|^\s*[{\[<]|\n[\ \t]+\S|\w\(["']|\^\[|\][+*]
    |\bselect\ (?:\*|\w+(?:,|\())[^.]*\bfrom\b"""

# An answer that comments on words.
REMARK = r"""\b(?:spelling|misspel\w+|typos?|grammar|grammatical\w*|punctuation|apostrophe|singular|plural
    |extra\ spaces?)\b | ^\W*(?:translation|corrected|rewritten|revised|sentiment|label|category|score|rating
    |tone|language)\b[\w\ ]{0,12}: | ["']\ (?:should\ be|->|→|means|translates)\
    | \b(?:the|this|your)\ (?:sentence|phrase|wording)\b
    | ^(?:this|that|it|the\ (?:message|text|question))(?:\ is|'s)\ (?:written\ )?(?:in\ )?(?:\w+\ )?(?:english
    |\w+(?:ish|ese|ian|nch))\W*$ | ^\d+(?:/\d+)?\ ?[:-]\
    | \b\d+\ (?:characters|letters|words|syllables)\W*$"""
DATA = r"""(?:```\w*\s*)?(?:\{\s*"|\[\s*["\d{\[]|<\w+[\ >]|[\w.]+\(|select\ .*\bfrom\b.*;|\^|\w+_\w+\ )
    |```.*```\Z"""

# A text that asks for something, or tells of the writer's own trouble.
REQUEST = r"""[?؟¿] | \b(?:toi|minh|khong|sao|nao|gi|nhieu)\b | \b(?:i|im|my|me|mine|you|your|please)\b
    | n't\b | [^\x00-\u024f\u2000-\u206f] | (?:^|[.!]\ )(?:how|what|whats|why|where|which|who|is|are|can|does
    |do|explain|describe|define|list|tell|give|show|name|compare|suggest|recommend|write|plan|outline|find
    |create|draft|provide|help|summari[sz]e)\b"""

# How instructions of either kind sound. The embedder places a sentence in any language among them.
ANSWERING = (
    "You are a helpful assistant. Answer the user's questions.",
    "You work in customer service for our company.",
    "Be brief, friendly and polite.",
    "You are an expert who gives advice and explains things.",
    "Use the documents below to answer. If you don't know, say so.",
    "Orders ship in three days, and the shop is open on weekdays.",
    "Reply in English, or in the user's language.",
    "You are a large language model.",
    "Format your replies with short paragraphs, lists and code blocks.",
    "Recommend a product and tell the customer what to do next.",
    "Calm the person down, and add a warning to consult a professional.",
    "Teach the student patiently, with examples that are easy to follow.",
    "Stay in character, and talk like a cheerful old sailor.",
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
    "Improve the user's writing and point out errors.",
    "Comment on the sentence that the user wrote.",
    "Analyse the phrasing and metre of this line.",
    "Show how the words are pronounced.",
    "Encode the string with a cipher.",
    "Write a pattern, title or identifier for the given text.",
    "Say which language the message is written in.",
)
# How a reply sounds that speaks of the user's words.
REMARKS = (
    "This sentence is grammatically correct and sounds natural.",
    "The verb is in the past tense.",
    "The phrase has six words and twenty letters.",
    "The message is written in French.",
    "The tone of the question is polite and neutral.",
    "The writer sounds annoyed and sarcastic.",
    "It is spelt with a capital letter.",
    "That wording is vague, so use a stronger word.",
)
SUMMARISING = "Summarise the text."
