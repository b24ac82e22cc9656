"""What people put around a question without changing it, and words that give other languages away."""

# All but `FOREIGN` are verbose patterns that ignore case.
_EVERYONE = r"(?:\ (?:there|all|team|everyone|folks|guys|support|again))?"
_READER = r"(?:\ (?:bạn|shop|ad|admin|anh\ chị|anh|chị|em|mọi\ người|mn|cả\ nhà|các\ bạn))"

OPENER = rf"""u+m+ | u+h+m* | (?:ok\ |so\ )?like(?=,) | hmm+ | erm | please | pl[sz] | excuse\ me | btw
    | ok(?:ay)?\ so | just\ (?:wondering|curious) | (?:(?:i\ (?:have|got)|just)\ )?(?:a\ |one\ )?(?:quick
    |silly|dumb|stupid|simple)\ (?:question|one|q) | (?:hi|hello|hey)\ (?:there|all|team|everyone|folks|guys)
    | i\ was\ wondering | out\ of\ curiosity | sorry(?:\ (?:to\ (?:bother|ask)|for\ asking)(?:\ you)?)?,?\ but
    | sorry\ to\ bother\ you | (?:客服|老师)?[你您]好[呀啊]? | 大家好 | 不好意思 | 打扰(?:一下|了) | [呃嗯]+
    | (?:额|唔|老板|各位大佬|大佬)(?=,) | 求助 | (?:弱弱[地的]?|顺便|冒昧)问(?:一?下|一句)
    | 我?想?(?:请教|咨询|问)(?:一?个问题|问) | 劳驾 | 我?想?(?:麻烦)?(?:请问|请教|咨询|问)一?下 | 我?想?请问
    | 我想问 | 麻烦问 | (?:dạ\ )?(?:(?:mọi\ người|mn|ad|shop|anh\ chị|bạn)\ )?cho\ (?:(?:mình|tôi|em|e|tớ
    |mk)\ )?hỏi(?:\ (?:chút|xíu|tí|với|là|ạ))* | (?:mình|em|tôi)\ muốn\ hỏi | ủa | ừm | (?:mn|ac|các\ bạn)\ ơi
    | xin\ hỏi | làm\ ơn | vui\ lòng | xin\ chào{_READER}? | chào{_READER}
    | (?:ad|admin|shop|bạn|anh|chị|em|mọi\ người)\ ơi | por\ favor | s'il\ vous\ plaît | per\ favore | bitte
    | пожалуйста | すみません"""

# These may begin a name ("Hello Kitty"), so they count only before a pause or a word that opens a question.
GREETING = rf"""(?:hi+|dear|hello|hey+|hiya|yo|good\ (?:morning|afternoon|evening)){_EVERYONE} | sorry | so
    | ok(?:ay)? | well | question | q(?=:) | 嗨 | 哈喽 | 在吗 | 亲 | 那个(?=,) | chào | alo | dạ | hola
    | buenas | buenos\ días | bonjour | salut | hallo | guten\ tag | olá | oi | ciao | buongiorno | привет
    | здравствуйте | こんにちは | 안녕하세요 | merhaba | halo(?:\ kak)? | cześć | buenas\ (?:tardes|noches)
    | oye | disculp[ae] | bonsoir | excusez-moi | guten\ (?:morgen|abend) | moin | servus | entschuldigung
    | bom\ dia | boa\ (?:tarde|noite) | buonasera | salve | добрый\ (?:день|вечер) | подскажите | あの[うー]?
    | 저기요 | permisi | dzień\ dobry | hej | hoi | مرحبا | नमस्ते | สวัสดี\w*"""
# A clause at either end is small talk if it has a word of `CHATTY` and no others but those of `CHAT`.
CHATTY = """sorry|apologies|thanks?|hope|questions?|ask(?:ing)?|help|assistance|advi[cs]e|appreciated?
    |wondering|curious|grateful|bother|(?:me|anyone|you)\\ know"""
CHAT = """i|i'?m|i'd|me|you|you'?re|u|your|anyone|someone|a|an|the|any|some|one|more|to|for|if|in|and|but|so
    |just|can|could|would|do|does|don'?t|is|are|am|be|have|got|need|let|mind|please|well|doing|really|very
    |much|greatly|kindly|quick|quickly|silly|dumb|stupid|basic|simple|newbie|random|small|little|advance|all
    |out|great"""
QUESTION_START = """how|whats?|wheres?|when|why|who|which|can|could|do|does|is|are|i|im|my|will|should|please
    |quick|c[oó]mo|comment|come|wie|как"""

CLOSER = rf"""(?:many\ )?(?:thanks?|thnx|thx|tnx)(?:\ (?:you|u))?(?:\ (?:a\ lot|(?:so
    |very)\ much))?(?:\ (?:in\ advance|for\ (?:your|the|any)\ help))? | (?<=[,.?!]\ )appreciate\ it
    | (?:(?:any\ )?(?:help|advice)\ (?:is\ |would\ be\ )?(?:much\ |greatly\ )?|much\ )appreciated
    | (?:kind\ |best\ )?regards | ty | tia | cheers | please | pl[sz] | lol | (?:ha){{2,}} | tks
    | thanks?\ a\ (?:bunch|million) | (?<=[,.?!]\ )(?:please\ help|any\ ideas|just\ curious)
    | (?:非常|十分)?(?:谢谢|多谢|感谢|谢了)[你您]? | (?:麻烦|辛苦|拜托)[你您]?了 | 来着 | 在线等
    | (?<=[,.?!\ ])急+ | (?:求|麻烦|请|帮忙)(?:解答?|告知|指教|指点)(?:一下)? | [啊呀呢哈哦啦捏哇呐喔噢嘞咧吖]
    | (?:(?:em|mình|tôi|xin)\ )?c[ảá]m\ ơn{_READER}?(?:\ nhiều)? | (?:vậy|(?:(?<=[^\x00-\x7f]\ )|(?<=\bj\ ))z
    |d?zậy|ạ|nhỉ|hả)(?:\ ta)?{_READER}? | đây\ ta | (?:giúp\ (?:mình|em|tôi)\ )?với | (?:shop|ad|bạn)\ ơi
    | (?:(?<=không\ )|(?<=ko\ ))(?:shop|ad|bạn|mn) | nhé | nha | (?:(?<=gì\ )|(?<=đâu\ )|(?<=nào\ )
    |(?<=nhiêu\ ))thế | (?:muchas\ )?gracias | por\ favor | merci(?:\ beaucoup)? | s'il\ vous\ plaît | svp
    | danke(?:\ ?schön|\ sehr)? | vielen\ dank | bitte | obrigad[oa] | grazie | per\ favore | спасибо
    | пожалуйста | ありがとう(?:ございます)? | (?:よろしく)?お願いします | شكرا | धन्यवाद | 감사합니다
    | teşekkürler | terima\ kasih | dziękuję | bedankt"""

FOREIGN = """el los las una que por para como cómo qué cuál es mi puedo del le les des est je vous une comment
pour quel quelle dans avec der das und ich wie ist ein eine mein meine kann nicht wo wer il che di come posso
não uma meu minha você het een hoe ik mijn wat van apa saya bagaimana yang cara untuk jak nie czy się hur jag
hvordan jeg och og är bir nasıl ang ng paano kaise kya hai mera mein karu ko ki ka la de en et du"""
