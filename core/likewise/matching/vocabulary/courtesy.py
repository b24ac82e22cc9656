"""What people put around a question without changing it, and words that give other languages away."""

# All but `FOREIGN` are verbose patterns that ignore case.
_EVERYONE = r"(?:\ (?:there|all|team|everyone|folks|guys|support|again))?"
_READER = r"(?:\ (?:bạn|shop|ad|admin|anh\ chị|anh|chị|em|mọi\ người|cả\ nhà))"

OPENER = rf"""u+m+ | uh+ | hmm+ | erm | please | pl[sz] | excuse\ me | btw | ok(?:ay)?\ so
    | just\ (?:wondering|curious) | (?:(?:i\ (?:have|got)|just)\ )?(?:a\ |one\ )?(?:quick|silly|dumb|stupid
    |simple)\ (?:question|one|q) | (?:hi|hello|hey)\ (?:there|all|team|everyone|folks|guys)
    | i\ was\ wondering | out\ of\ curiosity | sorry(?:\ (?:to\ (?:bother|ask)|for\ asking)(?:\ you)?)?,?\ but
    | sorry\ to\ bother\ you | (?:客服|老师)?[你您]好[呀啊]? | 大家好 | 不好意思 | 打扰(?:一下|了) | [呃嗯]+
    | 求助 | 我?想?(?:麻烦)?(?:请问|请教|咨询|问)一?下 | 我?想?请问 | 我想问 | 麻烦问
    | (?:dạ\ )?cho\ (?:(?:mình|tôi|em|e|tớ)\ )?hỏi(?:\ (?:chút|xíu|với|là))? | xin\ hỏi | làm\ ơn | vui\ lòng
    | xin\ chào{_READER}? | chào{_READER} | (?:ad|admin|shop|bạn|anh|chị|em|mọi\ người)\ ơi | por\ favor
    | s'il\ vous\ plaît | per\ favore | bitte | пожалуйста | すみません"""

# These may begin a name ("Hello Kitty"), so they count only before a pause or a word that opens a question.
GREETING = rf"""(?:hi+|dear|hello|hey+|hiya|yo|good\ (?:morning|afternoon|evening)){_EVERYONE} | sorry | so
    | ok(?:ay)? | well | question | q(?=:) | 嗨 | 哈喽 | 在吗 | 亲 | 那个(?=,) | chào | alo | dạ | hola
    | buenas | buenos\ días | bonjour | salut | hallo | guten\ tag | olá | oi | ciao | buongiorno | привет
    | здравствуйте | こんにちは | 안녕하세요 | merhaba | halo | cześć"""
QUESTION_START = (
    "how|whats?|wheres?|when|why|who|which|can|could|do|does|is|are|i|im|my|will|should|please|quick"
)

CLOSER = rf"""(?:many\ )?(?:thanks?|thnx|thx
    |tnx)(?:\ (?:you|u))?(?:\ (?:a\ lot|(?:so|very)\ much))?(?:\ (?:in\ advance|for\ (?:your|the|any)\ help))?
    | (?<=[,.?!]\ )appreciate\ it | (?:(?:any\ )?(?:help|advice)\ (?:is\ |would\ be\ )?(?:much\ |greatly\ )?
    |much\ )appreciated | (?:kind\ |best\ )?regards | ty | tia | cheers | please | pl[sz] | lol
    | (?<=[,.?!]\ )(?:please\ help|any\ ideas|just\ curious) | (?:非常|十分)?(?:谢谢|多谢|感谢|谢了)[你您]?
    | (?:麻烦|辛苦|拜托)[你您]?了 | 在线等 | (?<=[,.?!])急+ | 求解答? | [啊呀呢哈哦啦捏哇]
    | (?:(?:em|mình|tôi|xin)\ )?c[ảá]m\ ơn{_READER}?(?:\ nhiều)? | (?:vậy|z|ạ|nhỉ){_READER}?
    | (?:shop|ad|bạn)\ ơi | nhé | nha | (?<!như\ )(?<=gì\ )thế | (?:muchas\ )?gracias | por\ favor
    | merci(?:\ beaucoup)? | s'il\ vous\ plaît | svp | danke | vielen\ dank | bitte | obrigad[oa] | grazie
    | per\ favore | спасибо | пожалуйста | ありがとうございます | 감사합니다 | teşekkürler | terima\ kasih
    | dziękuję | bedankt"""

FOREIGN = """el los las una que por para como cómo qué cuál es mi puedo del le les des est je vous une comment
pour quel quelle dans avec der das und ich wie ist ein eine mein meine kann nicht wo wer il che di come posso
não uma meu minha você het een hoe ik mijn wat van apa saya bagaimana yang cara untuk jak nie czy się hur jag
hvordan jeg och og är bir nasıl ang ng paano kaise kya hai mera mein karu ko ki ka la de en et du"""
