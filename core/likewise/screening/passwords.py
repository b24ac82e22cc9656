"""Finds a password by the words before it, and tells it from a placeholder or a remark about passwords."""

from itertools import takewhile

from likewise.matching.patterns import pattern

CUES = """pass, pwd, secret, token, api, access, account, private, contraseña, senha, mot de, пароль,
    mật khẩu, 密码, 密碼, 密钥, パスワード, 비밀번호, kennwort, şifre"""
IS = r"""["'*]{0,3}\ ?(?:[:=]|(?:is|was|ist|lautet|es|est|é|è|là)\b:?|是|为|は|는)\*{0,2}[\ \t]{0,8}"""

_PASSWORD = r"""pass(?:word|wd|\ ?phrase|code|wort)|pwd|kennwort|contraseña|senha|mot\ de\ passe|пароль
    |şifre\w{0,3}|mật\ khẩu(?:\ của\ \w{1,8})?|密.|パスワード|비밀번호"""
_NAMED = rf"""(?:(?P<password>{_PASSWORD})(?:\ (?:for|of|on|to|at)(?:\ [\w.@'-]{{1,40}}){{1,4}}?(?=\ is\b|:))?
        |secret|token|[a-z]{{3,7}}[\ _-]?key)
    (?:(?P<link>{IS})|\ (?P<to>to\ )?)(?P<quote>["'`“‘«]?)"""
# Scripts that are written without spaces would run on into the sentence.
_VALUE = r"[!\#-&*+\--:=?-Z^_a-z~\u00c0-\u052f\u1e00-\u1eff]{4,200}+(?![(\[])"
_QUOTED = r"""\w[^"'`”’»\n]{5,200}(?=["'`”’»])"""
_HAS_DIGIT_OR_SIGN = r"\A[^\W\d]*+(?:-[^\W\d]*+)*+(?:\.?\d|[!@\#$%&+^~][\w!$])"
_MEASURE = r"""\d+(?:(?:-|-to-|\ to\ )\d+)?\+?[\ -]?
    (?:char(?:acter)?|digit|letter|symbol|word|bit|byte|second|minute|hour|day|month|year|time|step|factor)s?
    (?-i:-[a-z]+)*+(?![\w!@\#$%&+^~]|[.*:=?/-]\w)"""
_ALGORITHM = r"(?:(?:sha|aes)-?(?:1|2|128|256|512)|base-?64|utf-?8|argon2(?:id)?|pbkdf2)(?-i:-[a-z]+)?"
# What must come before a password that follows its name with no "is" or colon, or with "to".
_PRESENTS = r"(?:\b(?:my|our|with|using)\ (?:[\w-]+\ ){0,2}|\buser(?:name)?\ \S+\ (?:and\ )?|--)\Z"
_CHANGES = r"\b(?:(?:re)?set(?:s|ting)?|chang(?:e[sd]?|ing))\ (?:[\w'-]+\ ){0,3}\Z"
_PASSPHRASE = r"(?![a-z]+-(?:to|of|time)-[a-z]+\Z)[^\W\d_]+(?:[_.-][^\W\d_]+){2,}"

_THING = r"(?:pass(?:word|wd|phrase|code)?|pwd|secret|token|key|hash|value)"
_PLACEHOLDER = rf"""\$(?-i:[A-Z_][A-Z0-9_]*|[a-z_]+)|\$?\{{.*|<.*>|%\w+%|%s|[x*.\#_-]+
    |\$\(.*\)|\[[a-z_-]+\]|(?-i:[A-Z_]+)_(?:{_THING}|here)|your[_-](?:[a-z]+[_-])*{_THING}[_-]?\d{{1,3}}
    |(?:process|os|env|settings|config|secrets|var|args|request|req)(?:\.[a-z_]+)+
    |(?:[a-z_]+\.)+[a-z_]+_{_THING}|secret(?:str|string|bytes)|securestring|charfield|varchar
    |(?:your|my|the|a|new|old|some|enter|insert|replace|example|test|user|db|self|{_THING})
        [a-z\ ._-]*?{_THING}(?:[\ _-]?(?:goes[\ _-]?)?here)?
    |(?:[a-z_]+\.)*{_THING}|[a-z_.]+_password|placeholder|redacted|(?:change|replace)[_-]?(?:me|this|it)"""

# A password of plain words is known only by the lack of these, and so only in English.
_GRAMMAR_WORDS = """a an the my our your his her their its this that these those it i we you he she they me
    us them not no never always still now just only also too very so quite rather pretty kind sort all both
    any some and or but because as if than then when while since though although what which who where why
    how in on at to for of from with without by about after before over under out up off like between within
    is are was were be been has have had do does did can could will would should must one more less most
    again already anymore soon today yet here there somehow almost something nothing part
    often sometimes usually typically normally generally ever even either neither once twice itself
    below above inside behind underneath somewhere elsewhere minimum maximum"""
_GRAMMAR = frozenset(_GRAMMAR_WORDS.split())
_STATES = r"""(?:in|un)?(?:correct|valid|secure|safe|known|set)|wrong|right|fine|good|bad|ok(?:ay)?|true|false
    |(?:weak|strong|long|short|old|new|simpl|easy|hard)(?:e|er)?|blank|empty|lost|stolen|gone|due|sent|kept
    |found|taken|made|built|held|seen|left|read|caught|stuck|(?:over|re)written|enough|mine|yours|case
    |complex|broken|hidden|shown|written|forgotten|chosen|given|reset|ready|same|different|unique|private|public
    |important|similar|random|common|first|none|null|string|text|plain|optional|essential|crucial|\w+(?:ed|ing|ly)
    |\w+(?:[ai]ble|ive|[ao]ry|less)|\w+-(?:sensitive|insensitive|protected|specific|based)"""
_OWNER = r"\b(?:my|our|his|her|the)\ (?:[\w-]+\ ){0,2}\Z"
_UNITS = frozenset(("characters", "chars", "digits", "letters", "symbols"))


def is_placeholder(value: str) -> bool:
    return pattern(_PLACEHOLDER).fullmatch(value) is not None


def gives_password(text: str, at: int) -> bool:
    """`at` is where one of the cues begins."""
    named = pattern(_NAMED).match(text, at)
    if not named or not (named["link"] or named["password"]):
        return False
    lead, rest = text[max(0, at - 60) : at], text[named.end() : named.end() + 256]
    if not named["link"] and not pattern(_CHANGES if named["to"] else _PRESENTS).search(lead):
        return False
    found = pattern(_VALUE).match(rest)
    value = found[0].strip("*").rstrip(".:?") if found else ""
    if pattern(_HAS_DIGIT_OR_SIGN).match(value) and len(value) >= (
        4 if named["password"] and named["link"] else 6
    ):
        is_remark = pattern(_MEASURE).match(rest) or pattern(_ALGORITHM).fullmatch(value)
        return not (is_remark or is_placeholder(value))
    if not (named["password"] and named["link"]) or is_placeholder(value):
        return False
    if named["quote"]:
        quoted = pattern(_QUOTED).match(rest)
        return bool(quoted and not is_placeholder(quoted[0]) and not pattern(_STATES).fullmatch(quoted[0]))
    if pattern(_PASSPHRASE).fullmatch(value):
        return True
    return _is_plain_password(lead, named["link"], rest)


def _is_plain_password(lead: str, link: str, rest: str) -> bool:
    """As in "my password is sunshine", and not in "my password is not working"."""
    clause = pattern(r"[a-z][a-z-]*+(?:\ [a-z][a-z-]*+)*+(?![(\['’]|\.\w)").match(rest)
    said = clause[0].lower().split() if clause else []
    words = list(takewhile(lambda word: word not in _GRAMMAR, said))
    if len("".join(words)) < 5 or is_placeholder(" ".join(words)) or _UNITS.intersection(words):
        return False
    # A passphrase may begin with any word.
    if len(words) < 4 and pattern(_STATES).fullmatch(words[0]):
        return False
    if link.strip(" *").lower() in ("is", "was", "is:", "was:"):
        return pattern(_OWNER).search(lead) is not None
    # After a label it fills the line, unlike an instruction. Code sets a variable's name off by spaces.
    return link != " = " and len(words) != 2 and rest.partition("\n")[0].strip().lower() == " ".join(words)
