"""Helpers that are simplest in Starlark. `source.rs` turns `x.NAME(...)` into `py_NAME(x, ...)`."""

def sum(items, start = 0):
    for item in items:
        start = start + (int(item) if type(item) == "bool" else item)
    return start

def next(items, *default):
    return (items + list(default))[0]

def print(*_values, **_options):
    """A handler has no output, but a line left in from debugging should not stop it."""

def divmod(a, b):
    return (py_floor_divide(a, b), py_percent(a, b))

def pow(base, exponent):
    if type(base) != "int" or type(exponent) != "int" or exponent < 0:
        return math.pow(base, exponent)
    result = 1
    for _ in range(exponent if abs(base) > 1 else min(exponent, 2 + exponent % 2)):
        result *= base
    return result

_TYPES = [(str, ["string"]), (int, ["int", "bool"]), (float, ["float"]), (bool, ["bool"]), (list, ["list"]), (dict, ["dict"]), (tuple, ["tuple"])]

def isinstance(value, types):
    wanted = types if type(types) == "tuple" else (types,)
    return any([type(value) in names for constructor, names in _TYPES if constructor in wanted])

def py_count(items, wanted, *bounds):
    if type(items) == "string":
        return items.count(wanted, *bounds)
    return len([item for item in items if item == wanted])

def _replace(items, replacement):
    items.clear()
    items.extend(replacement)

def py_sort(items, **order):
    _replace(items, sorted(items, **order))

def py_reverse(items):
    _replace(items, reversed(items))

def py_copy(value):
    return {"dict": dict, "list": list, "set": set}[type(value)](value)

def deepcopy(value):
    if type(value) == "dict":
        return {key: deepcopy(item) for key, item in value.items()}
    if type(value) == "list":
        return [deepcopy(item) for item in value]
    return value

def py_ljust(text, width, fill = " "):
    return text + fill * (width - len(text))

def py_rjust(text, width, fill = " "):
    return fill * (width - len(text)) + text

def py_zfill(text, width):
    sign = text[:1] if text[:1] in ("+", "-") else ""
    return sign + py_rjust(text[len(sign):], width - len(sign), "0")

def _match(found):
    groups, names, start, end = found

    def group(which = 0):
        return groups[names[which] if type(which) == "string" else which]

    return struct(
        group = group,
        groups = lambda: tuple(groups[1:]),
        groupdict = lambda: {name: groups[index] for name, index in names.items()},
        start = lambda: start,
        end = lambda: end,
    )

def _first(before, after):
    def first(pattern, text, flags = 0):
        found = find_matches(before + pattern + after, text, flags, 1)
        return _match(found[0]) if found else None

    return first

def _findall(pattern, text, flags = 0):
    rows = [[group or "" for group in found[0]] for found in find_matches(pattern, text, flags, 0)]
    return [row[-1] if len(row) <= 2 else tuple(row[1:]) for row in rows]

def _split(pattern, text, maxsplit = 0, flags = 0):
    parts, done = [], 0
    for groups, _, start, end in find_matches(pattern, text, flags, maxsplit):
        parts += [text[done:start]] + groups[1:]
        done = end
    return parts + [text[done:]]

_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\"}

def _expand(template, match):
    def reference(found):
        which = found.group(1) or found.group(2)
        if which == None:
            return _ESCAPES.get(found.group(3), found.group())
        return match.group(int(which) if which.isdigit() else which) or ""

    return _sub(r"\\(?:(\d\d?)|g<(\w+)>|(.))", reference, template)

def _sub(pattern, replacement, text, count = 0, flags = 0):
    parts, done = [], 0
    for match in map(_match, find_matches(pattern, text, flags, count)):
        new = _expand(replacement, match) if type(replacement) == "string" else replacement(match)
        parts += [text[done:match.start()], new]
        done = match.end()
    return "".join(parts) + text[done:]

re = struct(
    search = _first("", ""),
    match = _first(r"\A(?:", ")"),
    fullmatch = _first(r"\A(?:", r")\z"),
    findall = _findall,
    split = _split,
    sub = _sub,
    escape = escape_pattern,
    IGNORECASE = 2,
    I = 2,
    MULTILINE = 8,
    M = 8,
    DOTALL = 16,
    S = 16,
)
