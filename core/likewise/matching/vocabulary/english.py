"""English. A phrase also stands for its plural and its regular verb forms."""

# Common in English and rare in other languages that are written in the Latin alphabet.
MARKERS = """how what what's whats why where when which who whose whom the and you your can could should would
does did are were been have with without from this that these those there they their it its our about if any
many much need want get give tell show explain describe define list name suggest recommend compare calculate
solve convert summarise summarize write please help isn't don't doesn't can't won't i'm i've i'd not into
between after before make"""
# Common in English, and in some other language too.
SHARED = "a an i is in on of to do my me for at by as or we us was will has had be am so no up out"

SHORTHAND = {
    "u": "you",
    "&": "and",
    "%": "percent",
    "ur": "your",
    "teh": "the",
    "wat": "what",
    "wht": "what",
    "hw": "how",
    "abt": "about",
}

NUMBERS = {
    "0": "zero",
    "1": "one, once, single, first",
    "2": "two, twice, double, second, ii",
    "3": "three, thrice, triple, third, iii",
    "4": "four, fourth, iv",
    "5": "five, fifth",
    "6": "six, sixth, vi",
    "7": "seven, seventh, vii",
    "8": "eight, eighth, viii",
    "9": "nine, ninth, ix",
    "10": "ten, tenth",
    "11": "eleven, eleventh",
    "12": "twelve, twelfth, dozen",
    "13": "thirteen",
    "14": "fourteen",
    "15": "fifteen",
    "16": "sixteen",
    "17": "seventeen",
    "18": "eighteen",
    "19": "nineteen",
    "20": "twenty",
    "30": "thirty",
    "40": "forty",
    "50": "fifty",
    "60": "sixty",
    "70": "seventy",
    "80": "eighty",
    "90": "ninety",
    "100": "hundred",
    "1000": "thousand",
    "1000000": "million",
    "1000000000": "billion",
    "1/2": "half",
    "1/4": "quarter",
}

TERMS = {
    "article": "a, an, the, my, your, our, their, its, this, that, these, those, some, any",
    "role": "from, out of | to, into, onto, towards",
    "and": "and, or, versus, vs",
    "not": """not, no, never, cannot, can't, cant, don't, dont, doesn't, doesnt, didn't, didnt, isn't, isnt,
        aren't, arent, wasn't, wasnt, weren't, won't, wont, wouldn't, shouldn't, shouldnt, couldn't, couldnt,
        haven't, havent, hasn't, hasnt, hadn't, mustn't, without, except, excluding, neither, none, non,
        unable, unless, nobody, nothing, other than""",
    "ask": """why, how come, what makes, what causes, the reason, what reason | where, whereabouts
        | when, what time, what date, what day, what year, which year, which day, how long, how soon,
        how much time | who, whom, whose | how much, how many | how often, how frequently, how many times
        | how far | how old | used for, purpose of, good for | what happens, what will happen,
        what would happen, what if, consequences of | how do, how can, how to, how should, how would,
        how could, way to, steps to, steps for, process for, procedure for, instructions for, should i do,
        can i do, do i do, need to do""",
    "modal": """can, could, may, possible, able, allowed, permitted
        | must, should, have to, has to, need to, required, mandatory, compulsory, necessary""",
    "form": """as a table, in a table, table of, table format, table form, tabular
        | json | yaml | csv | xml | html | markdown | latex | bullet, bulleted
        | numbered list | paragraph | sentence | poem, verse | rhyme | haiku | limerick | sonnet | song, rap
        | story | joke | essay | tweet | diagram, flowchart | checklist | outline | analogy, metaphor
        | example | one word, single word, few words, words or less | alphabetically | tone, style
        | brief, briefly, concise, concisely, in short, short answer, tldr
        | in detail, detailed, in depth, thorough, thoroughly | step by step
        | simply, simple terms, simple explanation, plain english, layman, eli5 | formal, formally
        | casual, casually, informal, informally | yes or no | pirate | emoji
        | english | spanish | french | german | italian | portuguese | dutch | russian | chinese, mandarin
        | japanese | korean | vietnamese | arabic | hindi | turkish | swedish | thai | greek | hebrew""",
    "glue": """i, i'm, i've, i'd, i'll, me, myself, we, we're, us, you, you're, it, it's, they, them,
        is, are, am, was, were, be, been, being, do, does, did, done, doing, have, has, had, having,
        will, would, shall, might, what, which, how, there, here, of, for, in, on,
        at, by, with, about, as, if, so, then, than, but, also, just, really, exactly, actually, please,
        kindly, want, need, like, wish, know, tell, explain, describe, define, definition, mean, meaning,
        way, steps, process, procedure, method, get, got, give, go about, looking for,
        wonder, help me, walk me through, show me, kind of, type of, sort of, use, using, via, through""",
    "switch": """enable, activate, turn on, switch on, reactivate
        | disable, deactivate, turn off, switch off""",
    "amount": """increase, raise, boost, extend, lengthen, enlarge, expand
        | decrease, reduce, lower, shorten, shrink""",
    "comparison": """more, higher, greater, larger, bigger, above, over, at least
        | less, fewer, smaller, below, under, at most""",
    "extreme": """most, highest, largest, biggest, greatest, longest, tallest, maximum, max
        | least, lowest, smallest, shortest, fewest, minimum, min""",
    "merit": """best, better, pros, advantage, benefit, strength
        | worst, worse, cons, disadvantage, drawback, weakness, downside""",
    "sequence": "before, prior, ahead of, until | after, since | during, while",
    "timing": "early, earlier, earliest | late, later, latest",
    "place in line": "next, upcoming | previous, last",
    "age": "oldest, older | newest, newer, youngest, younger",
    "order": "ascending, asc | descending, desc",
    "stage": "start, begin, resume | stop, end, finish, cancel, terminate | pause, suspend",
    "access": "open, reopen | close, shut",
    "membership": "add, create, insert, attach | remove, delete, erase, detach",
    "permission": """allow, permit, grant, accept, approve
        | forbid, ban, block, prohibit, deny, reject, decline, refuse, revoke""",
    "visibility": "show, reveal, visible | hide, conceal",
    "audience": "public | private",
    "session": "log in, login, sign in, log into | log out, logout, sign out, log off | sign up, register",
    "stay": "check in, checkin | check out, checkout",
    "travel": "arrive, arrival | depart, departure",
    "trade": "buy, purchase, bought, buyer | sell, sold, sale, seller | rent, lease",
    "loan": "borrow, borrower | lend, lender",
    "money": "deposit | withdraw, withdrawal",
    "card": "credit | debit",
    "transfer": "send, sent, sender, outgoing, outbound | receive, recipient, incoming, inbound",
    "sync": "push | pull",
    "reach": "domestic, local | international, abroad, overseas, remote, global",
    "side": "left | right",
    "compass": "north, northern | south, southern | east, eastern | west, western",
    "heat": "hot, warm, heat | cold, cool, chill",
    "speed": "fast, faster, fastest, quickest, speed up | slow, slower, slowest, slow down",
    "outcome": "win, won, winner, gain, profit | lose, loser, loss",
    "parity": "odd | even",
    "sign": "positive | negative",
    "truth": "true | false",
    "likeness": "difference, differ | similarity, similar, in common",
    "quantifier": "all, every, each | only",
    "person": "man, men, male, boy | woman, women, female, girl",
    "pronoun": "he, him, his | she, her",
    "generation": "adult | child, children, kid | baby, infant | teenager, teen | senior, elderly",
    "kin": """mother, mum, mom, maternity | father, dad, paternity | husband | wife | son | daughter
        | brother | sister""",
    "party": "employer, landlord, host | employee, tenant, guest",
    "operation": """plus, sum | minus, subtract | multiply, multiplication | divide, division | square
        | cube | modulo, remainder""",
    "period": """seconds, sec | minute, mins | hour, hourly, hr | day, daily | night, nightly | week, weekly
        | fortnight | month, monthly | quarterly | year, yearly, annual, annually, yr | decade | century""",
    "part of day": "morning | afternoon | evening, pm",
    "weekday": "monday | tuesday | wednesday | thursday | friday | saturday | sunday | weekend | weekday",
    "month": """january | february | march | april | june | july | august | september | october | november
        | december""",
    "season": "spring | summer | autumn, fall | winter",
    "country": "united states, usa | united kingdom, uk",
    "meal": "breakfast | lunch | dinner, supper",
    "colour": """red | green | blue | yellow | black | white | orange | purple | pink | brown | grey, gray
        | amber | gold | silver | bronze | platinum""",
    "unit": """mm, millimetre, millimeter | cm, centimetre, centimeter | metre, meter
        | km, kilometre, kilometer | inch | foot, feet, ft | yard | mile | mg, milligram | mcg, microgram
        | gram, g | kg, kilogram, kilo | ounce, oz | pound, lb, gbp | ton, tonne
        | ml, millilitre, milliliter | litre, liter | gallon | pint | cup | tablespoon, tbsp | teaspoon, tsp
        | celsius, centigrade | fahrenheit | kelvin | kb, kilobyte | mb, megabyte | gb, gigabyte
        | tb, terabyte | mbps | gbps | mph | kph | watt | volt | amp | dollar, usd | euro, eur | yen, jpy
        | cent | percent, per cent""",
    "same": """change, update, modify, edit, alter | price, cost, fee, charge
        | delivery, shipping, deliver, ship | restart, reboot | fix, repair | choose, pick, select
        | photo, picture, image | car, auto, vehicle | phone, mobile, cellphone, smartphone | shop, store
        | parcel, package | app, application | set up, setup, configure | find, locate
        | book, reserve, booking, reservation | luggage, baggage | js, javascript | db, database
        | vm, virtual machine | mac, macos | info, information | doc, document | user, member
        | verify, confirm | problem, issue | item, product | contact, get in touch | bill, invoice
        | doctor, physician""",
}

SMALL_WORDS = """on off | in out | up down | for against | to from | by to | and or | is was | are were
    | do did | does did | will did | my your | our your | my their"""

# Ways to put a question, and the plain way that the verifier reads best.
_ASKING = r"^(?:(?:can|could|would)\ you\ (?:please\ )?)?"
_WHAT_IS_THE = r"^what(?:'?s|\ is|\ are)\ the\ "
FRAMES = (
    (_ASKING + r"(?:tell\ me|show\ me|explain(?:\ to\ me)?)\ (?=how|wh)", ""),
    (r"^i(?:'d\ like|\ want|\ need)\ to\ know\ (?=how|wh)", ""),
    (_ASKING + r"(?:explain|describe|define|tell\ me\ about)\ (.+?)(?:\ to\ me)?$", r"what is \1"),
    (r"^what\ (?:does\ )?(.+)\ means?$", r"what is \1"),
    (_WHAT_IS_THE + r"(?:(?:right|correct|proper)\ )?(?:way|steps|command|process)\ to\b", "how do I"),
    (_WHAT_IS_THE + r"(?:benefits|advantages)\ of\ (?:using\ )?", "why should I use "),
    (_WHAT_IS_THE + r"(?:price|cost)\ (?:of|for)\ (.+)", r"how much does \1 cost"),
    (r"^(?:how\ to|how\ can\ i|what\ do\ i\ (?:need|have)\ to\ do\ to)\b", "how do I"),
    (r"^(?:is\ it\ possible|am\ i\ (?:able|allowed)|is\ there\ a\ way)\ to\b", "can I"),
    (r"^how\ much\ is\b(?=.*\b(?:fee|price|cost|charge|rate|limit|fare)\b)", "what is"),
    (r"\bhow\ much\ time\b", "how long"),
    (r"\bhow\ frequently\b", "how often"),
)
YES_OR_NO = r"""(?:^|[.!]\ )(?:is|are|was|were|do|does|did|should|am|will|must|(?:can|could|may)\ (?:i|we))
    \ (?!there|you\ know)"""

# A word with one of these in front means the opposite of the bare word, or of the word with another.
PREFIXES = """un dis de non anti in im ir il en ex pre post up down over under hyper hypo sub super inter
intra micro macro out on off a ab mis"""
