"""Families of expressions that are both Starlark and Python. Each yields its own from a seeded generator."""

import math
import struct
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta, timezone
from itertools import product
from random import Random

FAMILIES: dict[str, Callable[[Random], Iterator[str]]] = {}


def family(generate):
    FAMILIES[generate.__name__] = generate
    return generate


def any_double(rng: Random) -> float:
    while not math.isfinite(double := struct.unpack("d", rng.randbytes(8))[0]):
        pass
    return double


def double(rng: Random) -> float:
    """Of a size that a business record might hold: a price, or one with all its digits."""
    drawn = rng.uniform(-1, 1) * 10 ** rng.randint(-5, 12)
    return round(drawn, 2) if rng.random() < 0.4 else drawn


def integer(rng: Random) -> int:
    return rng.randint(-(bound := 10 ** rng.randint(0, 15)), bound)


def number(rng: Random) -> float:
    return rng.choice([double, integer])(rng)


def word(rng: Random, letters: str = "abAB 01-_é漢") -> str:
    return "".join(rng.choices(letters, k=rng.randint(0, 8)))


def nested(rng: Random, depth: int = 3):
    def items():
        return [nested(rng, depth - 1) for _ in range(rng.randint(0, 3))]

    leaves = [lambda: number(rng), lambda: word(rng, "ab '\"\\\n\té漢"), lambda: rng.choice([None, True, False])]
    branches = [items, lambda: tuple(items()), lambda: {word(rng): item for item in items()}]
    return rng.choice(leaves + branches * bool(depth))()


def optional(rng: Random, *choices: str) -> str:
    return rng.choice(choices) if rng.random() < 0.5 else ""


def number_format(rng: Random, kinds: list[str], groups: str = ",_") -> str:
    kind = rng.choice(kinds)
    precision = optional(rng, ".0", ".1", ".2", ".10") if kind in ("f", "e", "%") else ""
    layout = optional(rng, "<", ">", "^", "*<", "0>", "·^") + optional(rng, "+", "-", " ")
    return layout + optional(rng, "1", "9", "20", "08", "015") + (groups and optional(rng, *groups)) + precision + kind


@family
def round_random(rng):
    for _ in range(400):
        yield f"round({double(rng)!r})"
        yield f"round({double(rng)!r}, {rng.randint(-6, 12)})"
    for _ in range(100):
        yield f"round({any_double(rng)!r}, {rng.randint(0, 330)})"


@family
def round_half_way(rng):
    for _ in range(200):
        digits = rng.randint(0, 6)
        written = float(f"{rng.randint(-99999, 99999)}5e-{digits + 1}")
        exact = (2 * rng.randint(-9999, 9999) + 1) / 2 ** (digits + 1)
        for half in [written, exact, math.nextafter(exact, rng.choice([-math.inf, math.inf]))]:
            yield f"round({half!r}, {digits})"
        yield f"round({rng.randint(-9999, 9999) + 0.5})"
        yield f"round({(rng.randint(-99, 99) * 10 + 5) * 10**digits}{optional(rng, '.0', '.25')}, {-digits - 1})"
    yield from ["round(2.675, 2)", "round(-0.4, 0)", "round(-0.4)", "round(0.49999999999999994)", "round(2.5, None)"]


@family
def round_integers(rng):
    for _ in range(100):
        yield f"round({integer(rng)}{optional(rng, ', 2', ', 0', ', -1', ', -4', ', -40')})"


@family
def sums(rng):
    for _ in range(100):
        yield f"sum({[number(rng) for _ in range(rng.randint(0, 12))]}{optional(rng, ', 10', ', 0.1')})"
    yield from ["sum([0.1] * 10)", "sum(range(101))", "sum([[1], [2]], [])", "sum((1, 2))", "sum(['a'])"]


@family
def sums_of_conditions(rng):
    for _ in range(5):
        yield f"sum([item > 0 for item in {[integer(rng) for _ in range(5)]}])"


@family
def str_of_floats(rng):
    for _ in range(200):
        yield f"str({any_double(rng)!r})"
        yield f"str({double(rng)!r})"
    for exponent in range(-8, 24):
        yield f"str(1e{exponent})"
        yield f"str({math.nextafter(10.0**exponent, 0)!r})"
    yield from ["str(-0.0)", "str(0.1 + 0.2)", "str(5e-324)", "str(-math.inf)", "str(float('nan'))", "str()"]


@family
def str_of_floats_between_two_shortest_forms(rng):
    for _ in range(20):
        yield f"str({rng.randrange(2**49, 2**50)}.{rng.choice([25, 75])})"


@family
def str_of_collections(rng):
    for _ in range(200):
        yield f"str({nested(rng)!r})"


@family
def format_floats(rng):
    for _ in range(400):
        yield f"format({double(rng)!r}, {number_format(rng, ['f', 'f', 'e', '%', ''])!r})"
    for eighths, places in product(range(-20, 21), range(3)):
        yield f"format({eighths / 8}, '.{places}f')"


@family
def format_integers(rng):
    for _ in range(300):
        yield f"format({integer(rng)}, {number_format(rng, ['d', 'd', '', 'f', 'e', '%'])!r})"
    yield "format(1.5, 'd')"


@family
def format_hexadecimal(rng):
    for _ in range(100):
        yield f"format({integer(rng)}, {number_format(rng, ['x', 'X'], groups='')!r})"


@family
def format_text(rng):
    for _ in range(100):
        form = optional(rng, "<", ">", "^", "*^", "漢>") + optional(rng, "3", "12") + optional(rng, ".0", ".3")
        yield f"format({word(rng)!r}, {form + optional(rng, 's')!r})"
    yield from ["format('a', 'd')", "format('a', '.2f')", "format(None)", "format(True)", "format([1.5, 'a'])"]


@family
def format_method(rng):
    templates = ["{} and {}", "{1}{0}{1}", "{{{}}} {name}", "${:,.2f} {!r}", "{0:>+14.3f}|{name!s:^9}|", "{name!r:>12}"]
    for template in templates * 15:
        yield f"{template!r}.format({number(rng)!r}, {nested(rng)!r}, name={word(rng)!r})"
    yield from ["'{} {}'.format(1)", "'{missing}'.format(1)", "'{2}'.format(1, 2)"]


@family
def percent_formatting(rng):
    for _ in range(300):
        lead = optional(rng, "-", "+", " ", "0", "+0", "-+") + optional(rng, "4", "12")
        kind, draw = rng.choice(
            [
                (rng.choice("di"), number),
                (rng.choice("xX"), integer),
                (optional(rng, ".0", ".2") + rng.choice("fe"), number),
                (optional(rng, ".3") + rng.choice("sr"), nested),
            ]
        )
        yield f"'<%{lead}{kind}>' % ({draw(rng)!r},)"
    yield from ["'%d%%' % 5", "'%s' % [1.5]", "'%(a)s %(b).1f' % {'a': 'x', 'b': 0.25}", "'%s' % {'a': 1}"]
    yield from ["'%s %s' % (1,)", "'%s' % (1, 2)", "'%d' % 'a'"]


@family
def f_strings(rng):
    for template in ["{a}", "{{{a}}} and {b}", "{b}{a!s}"] * 30:
        yield f"(lambda a, b: f{template!r})({nested(rng)!r}, {double(rng)!r})"


@family
def f_strings_with_repr(rng):
    for _ in range(10):
        yield f"(lambda a, b: f'{{a!r}} {{b}}')({word(rng)!r}, {double(rng)!r})"


@family
def list_methods(rng):
    for _ in range(30):
        numbers = [rng.choice([int, float])(rng.randint(-3, 3)) for _ in range(rng.randint(0, 9))]
        words = [word(rng) for _ in range(6)]
        for items, order in [(numbers, "key=abs"), (words, "key=len")]:
            for arguments in ["", order, "reverse=True", f"{order}, reverse=True"]:
                yield f"(lambda items: [items.sort({arguments}), items])({items})"
        yield f"{numbers}.count({rng.randint(-3, 3)})"
        yield f"(lambda items: [items.reverse(), items])({words})"
        yield f"(lambda items: [items.copy(), items.copy().append(1), items])({numbers})"
    yield "(lambda outer: [outer.copy()['a'].append(1), outer.copy().pop('a'), outer])({'a': []})"
    yield "(lambda outer: [deepcopy(outer)['a'].append(1), deepcopy(outer), outer])({'a': []})"
    yield "[1, 'a'].sort()"


@family
def text_methods(rng):
    for _ in range(50):
        yield f"{optional(rng, '-', '+') + word(rng, '0123é')!r}.zfill({rng.randint(-1, 10)})"
        yield f"{word(rng)!r}.{rng.choice(['ljust', 'rjust'])}({rng.randint(-1, 10)}{optional(rng, ', chr(42)')})"
        yield f"{word(rng, 'ab')!r}.count({rng.choice(['a', 'ab', 'aa'])!r}{optional(rng, ', 1', ', 1, 5')})"


def regular_expressions(rng: Random, patterns: list[str], letters: str) -> Iterator[str]:
    for pattern, _ in product(patterns, range(5)):
        text, flags = word(rng, letters) + word(rng, letters), rng.choice(["0", "re.I", "re.M", "re.S | re.IGNORECASE"])
        for function in ["search", "match", "fullmatch"]:
            found = f"re.{function}({pattern!r}, {text!r}, {flags})"
            yield f"(lambda m: m and [m.group(), m.groups(), m.groupdict(), m.start(), m.end()])({found})"
        yield f"re.findall({pattern!r}, {text!r}, {flags})"
        yield f"re.split({pattern!r}, {text!r}, maxsplit={rng.randint(0, 2)}, flags={flags})"
        replacement = rng.choice(["''", r"r'<\g<0>>\n'", "lambda m: m.group().upper()"])
        yield f"re.sub({pattern!r}, {replacement}, {text!r}, count={rng.randint(0, 2)}, flags={flags})"


@family
def re_functions(rng):
    patterns = [r"\d+", r"[a-z]+", r"(\w)(\d)?", r"(?P<key>\w+)-(?P<rest>.)", r"a|ab", r"(a)|(b)", r"^\w", r"\s+"]
    yield from regular_expressions(rng, [*patterns, r"(.)\1", r"(?<=a)\w", r"\b\w+\b", r"a.+?b"], "aabbA12-- \né")
    yield from [r"re.sub(r'(\w+) (?P<last>\w+)', r'\g<last>, \1', 'a b')", "re.search('(', '')"]
    for _ in range(20):
        text = word(rng, "a.*+?()[]{}|^$\\- ")
        yield f"re.findall(re.escape({text + '.'!r}), {f'a{text}.{text}b'!r})"


@family
def re_empty_matches(rng):
    yield from regular_expressions(rng, [r"a*", r"\b", r"\s*"], "ab ")


@family
def re_end_of_text(rng):
    yield from regular_expressions(rng, [r"\w+$", r"\w+\Z"], "ab\n")
    yield r"bool(re.match(r'^\d+$', '123\n'))"


@family
def divmod_of_integers(rng):
    for _ in range(100):
        yield f"divmod({integer(rng)}, {integer(rng)})"
    yield "divmod(1, 0)"


@family
def divmod_of_floats(rng):
    for _ in range(100):
        yield f"divmod({rng.randint(-99999, 99999) / 100}, {rng.choice([7, -3, 60, 0.25, 0.1, -0.01, 2.5])})"
    yield from ["divmod(1, 0.1)", "divmod(1.0, 0.0)"]


@family
def powers(rng):
    for _ in range(60):
        yield f"pow({rng.randint(-20, 20) or 1}, {rng.randint(-5, 40)})"
        yield f"pow({rng.uniform(0.1, 9)!r}, {rng.choice([rng.randint(-9, 30), rng.uniform(-3, 3)])!r})"
    yield "pow(0, 0)"


@family
def math_functions(rng):
    for _ in range(30):
        yield from [f"math.{name}({number(rng)!r})" for name in ["floor", "ceil"]]
        yield from [f"math.{name}({rng.uniform(0.01, 99)!r})" for name in ["sqrt", "log", "exp"]]
    yield "math.pi"


@family
def instance_checks(_):
    values = ["1", "1.0", "True", "'a'", "None", "[]", "{}", "()"]
    types = ["int", "float", "bool", "str", "list", "dict", "tuple", "(int, float)", "(str, list, dict)"]
    for value, wanted in product(values, types):
        yield f"isinstance({value}, {wanted})"


def formula(rng: Random, operators: list[str], depth: int = 3) -> str:
    if depth == 0 or rng.random() < 0.2:
        return optional(rng, "-", "+", "", "") + str(rng.choice([rng.randint(0, 99), rng.randint(0, 99999) / 100]))
    gap = optional(rng, " ")
    text = gap.join([formula(rng, operators, depth - 1), rng.choice(operators), formula(rng, operators, depth - 1)])
    return f"{optional(rng, '-')}({text})" if rng.random() < 0.4 else text


@family
def arithmetic_basic(rng):
    for _ in range(200):
        yield f"arithmetic({formula(rng, ['+', '-', '*', '/'])!r})"
    for text in ["1/0", "", "1 +", "(1", "1)", "1 2", "* 2", "two", "1..2", ".5 + 5.", "--1", "1 - - 1", "((2))"]:
        yield f"arithmetic({text!r})"


@family
def arithmetic_floor_division(rng):
    for _ in range(150):
        yield f"arithmetic({formula(rng, ['+', '*', '//', '%'], depth=2)!r})"


@family
def arithmetic_powers(rng):
    for base, exponent in product(["0", "1", "(-1)", "2", "-2", "(-3)", "0.5", "1.05"], ["0", "3", "-2", "2 ** 2"]):
        yield f"arithmetic('{rng.randint(1, 9)} * {base} ** {exponent}')"
    yield "arithmetic('2 ** 0.5')"


def moment(rng: Random) -> datetime:
    return datetime(1950, 1, 1) + timedelta(seconds=rng.randrange(150 * 365 * 86400))


def iso_time(rng: Random) -> str:
    at, zone = moment(rng), timezone(timedelta(minutes=rng.choice([-480, -210, 60, 345])))
    return rng.choice([str(at.date()), at.isoformat(), f"{at.isoformat()}Z", at.replace(tzinfo=zone).isoformat()])


@family
def dates(rng):
    for _ in range(80):
        units = rng.sample(["years", "months", "days", "hours", "minutes", "seconds"], rng.randint(1, 3))
        yield f"add_time({iso_time(rng)!r}, {', '.join(f'{unit}={rng.randint(-99, 99) or 1}' for unit in units)})"
        yield f"{rng.choice(['days_between', 'seconds_between'])}({iso_time(rng)!r}, {iso_time(rng)!r})"
        yield f"weekday({iso_time(rng)!r})"
    for start, months in product(["2024-01-31", "2024-02-29", "2100-03-31"], [-1, 1, 12, 13]):
        yield f"add_time({start!r}, months={months})"
    yield from ["weekday('2027-02-30')", "days_between('soon', '2027-01-01')"]


@family
def date_formats(rng):
    for form in ["%Y-%m-%d", "%d/%m/%Y %H:%M:%S", "%B %d, %Y", "%a %d %b %Y %I:%M %p", "%A %j %Y"] * 10:
        yield f"format_time({iso_time(rng)!r}, {form!r})"
        yield f"parse_time({moment(rng).strftime(form)!r}, {form!r})"
    yield "parse_time('31/02/2027', '%d/%m/%Y')"
