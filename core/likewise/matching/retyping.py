"""Recognises one question typed twice. This needs no model, so it holds in every language.

Only case, width, spacing, final punctuation and courtesies that punctuation sets off are disregarded.
Whatever is dropped here is seen by no verifier, so nothing else may be.
"""

from functools import lru_cache

from likewise.matching.patterns import UNSPACED, pattern, plain

_GREETING = r"""(?:hi|hello|hey|good\ (?:morning|afternoon|evening))(?:\ (?:there|all|team|everyone))?
    | excuse\ me | (?:quick\ )?question | q(?=:) | please | hola | buenas | buenos\ días | bonjour | salut
    | hallo | guten\ tag | olá | oi | bom\ dia | ciao | buongiorno | merhaba | xin\ chào | привет
    | здравствуйте | [你您]好 | 请问 | こんにちは | すみません | 안녕하세요 | नमस्ते | مرحبا"""
_THANKS = r"""(?:many\ )?thank(?:s|\ you)(?:\ (?:a\ lot|so\ much|very\ much|in\ advance))? | please | gracias
    | por\ favor | merci | danke | bitte | obrigad[oa] | grazie | teşekkürler | cảm\ ơn | спасибо | 谢谢
    | ありがとうございます | 감사합니다 | धन्यवाद | شكرا"""
_OPENING = rf"\A(?:(?:{_GREETING})\ ?[,.!:،]+(?:\ |(?=[{UNSPACED}])))+(?=.*\w)"
_CLOSING = rf"(?:(?<=[.?!؟।])|[,،])(?:\ |(?<=[{UNSPACED}].))(?:{_THANKS})\ ?[.!?]*\Z"
# A dot that stands alone is a path, and "!" after a digit or a lone letter is a factorial.
_FINAL_PUNCTUATION = r"\A[¿¡] | (?:\ ?[?؟।]|(?<!\d)(?<!\b\w)\ ?!|(?<![\ .])\.+)+\Z"


@lru_cache(maxsize=2048)
def without_courtesies(question: str) -> str:
    text = " ".join(plain(question).split())
    return pattern(_CLOSING).sub("", pattern(_OPENING).sub("", text))


def is_retyped(a: str, b: str) -> bool:
    """The guards still have to see the pair, since case and spacing count in code and quotations."""
    ours, theirs = without_courtesies(a), without_courtesies(b)
    if ours.isascii() and " " not in ours and ours.endswith("?") != theirs.endswith("?"):
        return False  # "Sure?" is not "Sure."
    return _normal_form(ours) == _normal_form(theirs)


def _normal_form(text: str) -> str:
    text = pattern(_FINAL_PUNCTUATION).sub("", text)
    return pattern(rf"(?<=[{UNSPACED}])\ |\ (?=[{UNSPACED}])").sub("", text).lower()


def search_text(question: str) -> str:
    """What to embed, so that courtesies and shouting do not hide a stored question."""
    text = without_courtesies(question)
    return text.capitalize() if text.isupper() or text.istitle() else text
