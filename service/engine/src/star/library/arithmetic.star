"""`arithmetic(text)`, for calculator tools. It follows the prelude, and uses its names."""

_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "//": 2, "%": 2, "sign+": 3, "sign-": 3, "**": 4}

def _power(base, exponent):
    if base == 0 and exponent < 0:
        fail("division by zero")
    if abs(base) > 1 and exponent * math.log(abs(base)) > 700:
        fail("result too large")
    if base < 0 and exponent != math.floor(exponent):
        fail("result is not a real number")
    return pow(base, exponent)

_OPERATIONS = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "/": lambda a, b: a / b,
    "//": py_floor_divide,
    "%": py_percent,
    "**": _power,
}

def _reduce(values, operators, binding):
    """Applies the waiting operators that bind at least this tightly."""
    for _ in range(len(operators)):
        if operators[-1] == "(" or _BINDING[operators[-1]] < binding:
            break
        operator, right = operators.pop(), values.pop()
        if operator.startswith("sign"):
            values.append(-right if operator == "sign-" else right)
        elif right == 0 and operator in ("/", "//", "%"):
            fail("division by zero")
        else:
            values.append(_OPERATIONS[operator](values.pop(), right))

def arithmetic(text):
    values, operators, wants_number = [], [], True
    for token in re.findall(r"[0-9]+\.?[0-9]*|\.[0-9]+|\*\*|//|\S", text):
        if wants_number and token in ("+", "-", "("):
            operators.append(token if token == "(" else "sign" + token)
        elif wants_number and re.match(r"\.?[0-9]", token):
            values.append(float(token) if "." in token else int(token, 10))
            wants_number = False
        elif not wants_number and token in _OPERATIONS:
            # `**` groups from the right.
            _reduce(values, operators, _BINDING[token] + (1 if token == "**" else 0))
            operators.append(token)
            wants_number = True
        elif not wants_number and token == ")" and "(" in operators:
            _reduce(values, operators, 0)
            operators.pop()
        else:
            fail("invalid syntax")
    if wants_number or "(" in operators:
        fail("invalid syntax")
    _reduce(values, operators, 0)
    return values[0]
