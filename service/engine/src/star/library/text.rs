//! Values as text, the way Python writes them: `str`, `format`, `str.format` and `%`.

use std::sync::LazyLock;

use anyhow::{Context, anyhow, bail, ensure};
use fancy_regex::{Captures, Regex};
use itertools::Itertools;
use mockyard_spec::limits;
use starlark::{
    collections::SmallMap,
    environment::GlobalsBuilder,
    starlark_module,
    values::{
        Heap, UnpackValue, Value,
        dict::DictRef,
        float::UnpackFloat,
        list::ListRef,
        tuple::{TupleRef, UnpackTuple},
    },
};

use crate::star::convert;

pub fn display(value: Value) -> String {
    value.unpack_str().map_or_else(|| python_repr(value, 0), str::to_owned)
}

fn python_repr(value: Value, depth: usize) -> String {
    let inner = |item| python_repr(item, depth + 1);
    if depth > limits::NESTING {
        "...".to_owned()
    } else if let Some(double) = convert::float(value) {
        // Of two shortest forms, JSON's printer picks the one that Python does, and Rust's the other.
        let is_plain = double == 0.0 || (1e-4..1e16).contains(&double.abs());
        if is_plain {
            serde_json::Value::from(double).to_string()
        } else {
            with_python_exponent(&format!("{double:e}").to_lowercase())
        }
    } else if let Some(text) = value.unpack_str() {
        let escaped = text.replace('\\', r"\\").replace('\n', r"\n").replace('\r', r"\r").replace('\t', r"\t");
        if text.contains('\'') && !text.contains('"') {
            format!("\"{escaped}\"")
        } else {
            format!("'{}'", escaped.replace('\'', r"\'"))
        }
    } else if let Some(list) = ListRef::from_value(value) {
        format!("[{}]", list.iter().map(inner).join(", "))
    } else if let Some(tuple) = TupleRef::from_value(value) {
        format!("({}{})", tuple.iter().map(inner).join(", "), if tuple.len() == 1 { "," } else { "" })
    } else if let Some(dict) = DictRef::from_value(value) {
        format!("{{{}}}", dict.iter().map(|(key, item)| format!("{}: {}", inner(key), inner(item))).join(", "))
    } else {
        value.to_repr()
    }
}

fn with_python_exponent(number: &str) -> String {
    match number.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None => number.to_owned(),
    }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

fn part<'t>(captures: &Captures<'t, str>, name: &str) -> &'t str {
    captures.name(name).map_or("", |found| found.as_str())
}

/// Python's format specification, but for `#` and the types `b`, `c`, `g`, `n` and `o`.
fn format_as(value: Value, specification: &str) -> anyhow::Result<String> {
    static FORM: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(?:(?<fill>.)?(?<align>[<>^]))?(?<sign>[-+ ])?(?<zero>0)?(?<width>\d{0,4})(?<group>[,_])?(?:\.(?<precision>\d{1,3}))?(?<type>[dfesxX%])?$",
        )
    });
    let form =
        FORM.captures(specification)?.with_context(|| format!("the format `{specification}` is not supported"))?;
    let (precision, width) =
        (part(&form, "precision").parse::<usize>().ok(), part(&form, "width").parse::<usize>().unwrap_or(0));
    let (is_int, places) = (value.get_type() == "int", precision.unwrap_or(6));
    let double = UnpackFloat::unpack_value(value).ok().flatten().map(|double| double.0);
    let text = match (part(&form, "type"), double) {
        ("" | "s", None) => display(value).chars().take(precision.unwrap_or(usize::MAX)).collect(),
        ("", Some(_)) if precision.is_none() => display(value),
        ("d", _) if is_int => display(value),
        (case @ ("x" | "X"), _) if let Ok(Some(whole)) = i64::unpack_value(value) => {
            let hex = format!("{}{:x}", if whole < 0 { "-" } else { "" }, whole.unsigned_abs());
            if case == "X" { hex.to_uppercase() } else { hex }
        }
        ("f", Some(double)) => format!("{double:.places$}"),
        ("%", Some(double)) => format!("{:.places$}%", double * 100.0),
        ("e", Some(double)) => with_python_exponent(&format!("{double:.places$e}")),
        _ => bail!("the format `{specification}` does not apply to a `{}`", value.get_type()),
    };
    let is_zero_padded = !part(&form, "zero").is_empty() && part(&form, "fill").is_empty();
    let text = match double {
        Some(_) => sign_and_group(
            &text,
            part(&form, "sign"),
            part(&form, "group"),
            if is_zero_padded && part(&form, "align").is_empty() { width } else { 0 },
        ),
        None => text,
    };
    let (room, fill) = (
        width.saturating_sub(text.chars().count()),
        form.name("fill").map_or(if is_zero_padded { "0" } else { " " }, |fill| fill.as_str()),
    );
    let before = match part(&form, "align") {
        ">" => room,
        "^" => room / 2,
        "" if double.is_some() => room,
        _ => 0,
    };
    Ok(fill.repeat(before) + &text + &fill.repeat(room - before))
}

fn sign_and_group(number: &str, plus: &str, separator: &str, zeros_to: usize) -> String {
    let (sign, unsigned) =
        number.strip_prefix('-').map_or((plus.trim_matches('-'), number), |unsigned| ("-", unsigned));
    let (whole, rest) =
        unsigned.split_at(unsigned.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(unsigned.len()));
    let padded = (whole.len()..).map(|digits| {
        let whole = format!("{whole:0>digits$}");
        let grouped = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(separator);
        format!("{sign}{grouped}{rest}")
    });
    padded.into_iter().find(|text| text.len() >= zeros_to).unwrap_or_default()
}

fn substitute(
    template: &str,
    places: &Regex,
    mut fill: impl FnMut(&Captures<str>) -> anyhow::Result<String>,
) -> anyhow::Result<String> {
    let (mut text, mut done) = (String::new(), 0);
    for place in places.captures_iter(template) {
        let place = place?;
        let span = place.get(0).map_or(0..0, |whole| whole.range());
        text += &template[done..span.start];
        text += &fill(&place)?;
        done = span.end;
    }
    Ok(text + &template[done..])
}

fn percent<'v>(template: &str, values: Value<'v>, heap: Heap<'v>) -> anyhow::Result<String> {
    static PLACES: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"%(?:\((?<key>[^)]*)\))?(?<flags>[-+ 0]*)(?<size>\d*(?:\.\d+)?)(?<type>.?)"));
    let mut unused =
        TupleRef::from_value(values).map_or_else(|| vec![values], |tuple| tuple.content().to_vec()).into_iter();
    let text = substitute(template, &PLACES, |place| {
        let value = match (part(place, "type"), part(place, "key")) {
            ("%", _) => return Ok("%".to_owned()),
            (_, "") => unused.next().context("the format has more places than there are values")?,
            (_, key) => DictRef::from_value(values)
                .and_then(|dict| dict.get_str(key))
                .with_context(|| format!("no value is named `{key}`"))?,
        };
        let (flags, size) = (part(place, "flags"), part(place, "size"));
        let (left, signs) = (flags.contains('-'), flags.replace(['-', '0'], ""));
        let lead =
            if left { format!("<{signs}") } else { format!("{signs}{}", if flags.contains('0') { "0" } else { "" }) };
        let as_text = |text: String| format_as(heap.alloc(text), &format!("{}{size}", if left { "<" } else { ">" }));
        match part(place, "type") {
            "s" => as_text(display(value)),
            "r" => as_text(python_repr(value, 0)),
            "d" | "i" => format_as(
                convert::float(value).map_or(value, |double| heap.alloc(double as i64)),
                &format!("{lead}{size}d"),
            ),
            kind @ ("f" | "e" | "x" | "X") => format_as(value, &format!("{lead}{size}{kind}")),
            other => bail!("`%{other}` is not supported in a format"),
        }
    })?;
    ensure!(
        unused.len() == 0 || DictRef::from_value(values).is_some(),
        "the format has fewer places than there are values"
    );
    Ok(text)
}

#[starlark_module]
pub fn register(builder: &mut GlobalsBuilder) {
    fn str(#[starlark(require = pos)] value: Option<Value>) -> anyhow::Result<String> {
        Ok(value.map_or_default(display))
    }

    fn repr(#[starlark(require = pos)] value: Value) -> anyhow::Result<String> {
        Ok(python_repr(value, 0))
    }

    fn format(
        #[starlark(require = pos)] value: Value,
        #[starlark(require = pos, default = "")] specification: &str,
    ) -> anyhow::Result<String> {
        format_as(value, specification)
    }

    fn py_format<'v>(
        #[starlark(require = pos)] template: &str,
        #[starlark(args)] positional: UnpackTuple<Value<'v>>,
        #[starlark(kwargs)] named: SmallMap<&'v str, Value<'v>>,
        heap: Heap<'v>,
    ) -> anyhow::Result<String> {
        static PLACES: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"\{\{|\}\}|\{(?<name>[^{}:!]*)(?<conversion>![rs])?(?::(?<form>[^{}]*))?\}"));
        let mut in_turn = positional.items.iter();
        substitute(template, &PLACES, |place| {
            let value = match (&place[0], part(place, "name")) {
                (brace @ ("{{" | "}}"), _) => return Ok(brace[1..].to_owned()),
                (_, "") => in_turn.next(),
                (_, name) => name.parse().map_or_else(|_| named.get(&name), |index: usize| positional.items.get(index)),
            };
            let value = *value.ok_or_else(|| anyhow!("there is no value for `{}`", &place[0]))?;
            match part(place, "conversion") {
                "!r" => format_as(heap.alloc(python_repr(value, 0)), part(place, "form")),
                "!s" => format_as(heap.alloc(display(value)), part(place, "form")),
                _ => format_as(value, part(place, "form")),
            }
        })
    }

    fn py_percent<'v>(left: Value<'v>, right: Value<'v>, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        match left.unpack_str() {
            Some(template) => Ok(heap.alloc(percent(template, right, heap)?)),
            None => super::numbers::divide(left, right)
                .map_or_else(|| left.percent(right, heap), |(_, rest)| Ok(heap.alloc(rest))),
        }
    }
}
