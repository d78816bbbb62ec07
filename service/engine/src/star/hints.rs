//! What to write in place of the Python that Starlark lacks.

use std::sync::LazyLock;

use fancy_regex::Regex;

/// Matched against the line of a syntax error.
const SYNTAX: [(&str, &str); 14] = [
    (r"\bis\s+not\b", "Starlark has no `is not`; write `!= None`"),
    (r"^\s*(try|except|finally)\b", "Starlark has no `try`; test first, and end the call with `fail(message)`"),
    (r"^\s*raise\b", "Starlark has no `raise`; end the call with `fail(message, code = \"…\")`"),
    (r"^\s*while\b", "Starlark has no `while`; write `for _ in range(n):` and `break`"),
    (r"^\s*(import|from|load)\b", "there is no `import`; `re`, `json`, `math` and the date helpers are built in"),
    (r"^\s*class\b", "Starlark has no classes; use dicts and functions"),
    (r"^\s*del\b", "Starlark has no `del`; write `record.pop(key)`"),
    (r"^\s*assert\b", "Starlark has no `assert`; write `if not …: fail(message)`"),
    (r"^\s*(global|nonlocal)\b", "handlers keep no state of their own; store it with `world.put`"),
    (
        r#"\bf["'].*\{[^{}]*:[^{}]*\}"#,
        "an f-string takes no format here; write `format(x, \".2f\")` or `\"{:.2f}\".format(x)`",
    ),
    (r"\bis\s+(None|True|False)\b", "Starlark has no `is`; write `== None`"),
    (r"[\w)\]]\s*\*\*", "Starlark has no `**` operator; write `pow(x, y)`"),
    (
        r"\([^\[\]]*(\[[^\[\]]*\][^\[\]]*)*\bfor\b",
        "Starlark has no generator expressions; use a list: `sum([x for x in xs])`",
    ),
    (r"[<>]=?[^<>=]+[<>]=?", "comparisons do not chain; write `a < b and b < c`"),
];

/// Matched against the message of an error at run time.
const RUNTIME: [(&str, &str); 4] = [
    (
        "Immutable",
        "records from `world.all`, the context and top-level values are read-only; change a copy from `world.get`, then `world.put` it",
    ),
    ("`(iter)` not supported on type `string`", "to go through a string's characters, write `text.elems()`"),
    ("`NoneType`", "`world.get` gives `None` when there is no such record"),
    ("mutate an iterable", "go through a copy: `for item in list(items)`"),
];

pub fn for_syntax(line: &str) -> Option<&'static str> {
    static PATTERNS: LazyLock<[Regex; SYNTAX.len()]> =
        LazyLock::new(|| SYNTAX.map(|(pattern, _)| Regex::new(pattern).expect("a valid pattern")));
    PATTERNS.iter().position(|pattern| pattern.is_match(line).unwrap_or(false)).map(|index| SYNTAX[index].1)
}

pub fn for_runtime(message: &str) -> Option<&'static str> {
    RUNTIME.iter().find(|(sign, _)| message.contains(sign)).map(|(_, hint)| *hint)
}
