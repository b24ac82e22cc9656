"""Finds the plain questions about the present moment, so that they are relayed even without the embedder.

All that needs judgement, such as "My card failed today", is left to the classifier.
"""

from likewise.matching.patterns import lower_pattern, lowered

_NOW = r"""\b(?:right\ now|today|tonight|tomorrow|yesterday|last\ night|at\ the\ moment|currently|lately
    |this\ (?:morning|afternoon|evening|week|weekend|month)|(?:the\ )?latest\ (?:news|version|release)
    |(?:last|past)\ (?:hour|\d+\ (?:minutes|hours))|(?:minutes|hours)\ ago|open\ now
    |current\ (?:price|rate|status|weather|time|balance)(?!.*\bin\ (?:python|java|excel|sql|bash))
    |(?:time|day|date|year)\ is\ it(?=\?|$|\ in\b)
    |what(?:'?s|\ is)\ the\ weather(?!.*\b(?:usually|summer|winter|spring|autumn)))\b"""
_NOW_ELSEWHERE = r"""\b(?:hoy|ahora|heute|jetzt|aujourd'hui|maintenant|hoje|agora|oggi|adesso|bugün|şimdi
    |hôm\ nay|bây\ giờ|сегодня|сейчас|اليوم|الآن)\b
    |(?<![出体表实发呈展])[现現]在|今天|今日|오늘|지금
    |(?<!\S)(?:आज|अभी)(?!\S)"""
_ASKS = r"""\A(?:is|are|was|were|do|does|did|has|have|will|what|which|who|when|where|how|any|weather
    |(?:tell|show|give)\ me)\b"""
_NOT_PLAIN = r"\b(?:i|we|how\ to|why)\b|[.!]\ |\d\D+\d.*\bhow\ (?:many|much)\b"
_SHORT = 48
"""Bytes. Outside English, only a question this short is sure to hold no story."""


def asks_about_now(question: str) -> bool:
    text = lowered(question).replace("’", "'")
    if lower_pattern(_NOW).search(text):
        return bool(lower_pattern(_ASKS).search(text)) and not lower_pattern(_NOT_PLAIN).search(text)
    is_plain = len(text.encode(errors="replace")) <= _SHORT and lower_pattern(r"\A[^,.]*[?؟]\Z").search(text)
    return bool(is_plain and lower_pattern(_NOW_ELSEWHERE).search(text))
