"""What counts as a word, and which words are more than names."""

import functools
import re
import unicodedata

WORD = re.compile(r"[^\W\d_]+(?:[\u0300-\u036f]+[^\W\d_]*)*")
CAMEL_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^A-Z]+")


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


#: English words that are also common names.
HOMONYMS = word_set("""
    amber april art august autumn baker banks bell berry best bill bird bishop black blue bond book booth brook brown
    bush butler buck carol case cash chance chase chip church clay cliff cole cook crane cross crystal daisy dawn day
    dean drew early earl english faith field fields fisher ford forest foster fox frank free french frost gene glass
    gold golden good grace grant gray green grey guy hall hand hardy hazel heath hill holly hood hope house hunt hunter
    iris ivy jack jade jay joy july june key king knight lake lamb lance lane law lily link little lock long love low
    major march mark marsh mason max may miles mills min moon moss nick noble north olive page park parks pat pearl
    penny pierce porter post power price ray read reed rice rich river rob rock rod rose ruby rush sage sandy sharp
    short silver sky small smart snow south spring star steel stone storm strong sue summer sun swift ten violet wade
    walker wall ward waters webb weeks wells west white will winter wise wolf wood woods young
""")
#: Parts of a written name that identify nobody.
PARTICLES = word_set("""
    mr mrs ms miss mx dr prof sir madam jr sr ii iii iv phd md esq de del della der den di da dos du la le van von bin
    al el and of the dear hi hello hey thanks
""")
#: What stands in a name's place, or is capitalised beside one, without being one.
NOT_NAMES = word_set("""
    unknown none null nil na nan tbd anonymous guest test admin administrator system user users customer client agent
    assistant bot support team service services staff manager sales billing account accounts order refund policy email
    phone name card id api json yaml markdown python inc ltd llc corp company department street avenue road drive suite
    monday tuesday wednesday thursday friday saturday sunday visa mastercard amex paypal true false yes no ok str string
""")


@functools.lru_cache(maxsize=1 << 16)
def fold(word: str) -> str:
    """A word without its case and accents, as it would stand in an id."""
    if word.isascii():
        return word.lower()
    return "".join(c for c in unicodedata.normalize("NFKD", word.casefold()) if not unicodedata.combining(c))


@functools.lru_cache(maxsize=1 << 16)
def snake(name: str) -> str:
    """`firstName`, `First Name` and `first-name` as `first_name`."""
    return "_".join(part.lower() for word in WORD.findall(name) for part in CAMEL_PART.findall(word))
