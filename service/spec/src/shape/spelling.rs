//! Numbers, booleans and dates as people and spreadsheets spell them.

use std::sync::LazyLock;

use jiff::civil::{Date, Time};
use regex::Regex;
use serde_json::{Number, Value};

use crate::{
    field::{Field, Kind},
    time,
};

/// What settles `1,234` and `01/02/2027`. `None` means that nothing in the file does.
#[derive(Clone, Copy, Debug, Default)]
pub struct Conventions {
    pub decimal_comma: Option<bool>,
    pub day_first: Option<bool>,
}

impl Conventions {
    pub const PLAIN: Self = Self { decimal_comma: None, day_first: None };

    /// Learns from a value that can be read only one way.
    pub fn learn(&mut self, kind: Kind, text: &str) {
        fn only_way<T>(read: impl Fn(bool) -> Option<T>) -> Option<bool> {
            let (yes, no) = (read(true).is_some(), read(false).is_some());
            (yes != no).then_some(yes)
        }
        if kind.is_numeric() && self.decimal_comma.is_none() {
            self.decimal_comma = only_way(|comma| number(text, comma));
        } else if kind.is_time() && self.day_first.is_none() {
            self.day_first = only_way(|day_first| moment(text, kind, day_first));
        }
    }

    /// Gives a scalar its field's type. What cannot be read is left for validation to name.
    pub(super) fn retype(self, field: &Field, value: &mut Value) -> Result<(), String> {
        let retyped = match (field.kind, &*value) {
            (Kind::String, Value::Number(_) | Value::Bool(_)) => Some(Value::from(value.to_string())),
            (Kind::Boolean, Value::String(text)) => boolean(text).map(Value::from),
            (Kind::Integer | Kind::Number, Value::String(text)) => self.number(text, field.kind)?.map(Value::Number),
            (Kind::Date | Kind::Datetime, Value::String(text)) => self.moment(text, field.kind)?.map(Value::from),
            _ => None,
        };
        *value = retyped.unwrap_or_else(|| value.take());
        if let (Some(choices), Value::String(text)) = (&field.choices, &*value) {
            let alike =
                |choice: &&Value| choice.as_str().is_some_and(|choice| choice.eq_ignore_ascii_case(text.trim()));
            if let Some(choice) = choices.iter().find(alike).filter(|_| !choices.contains(value)) {
                *value = choice.clone();
            }
        }
        Ok(())
    }

    fn number(self, text: &str, kind: Kind) -> Result<Option<Number>, String> {
        if let Some(decimal_comma) = self.decimal_comma {
            return Ok(number(text, decimal_comma));
        }
        match (number(text, false), number(text, true)) {
            (Some(point), Some(comma)) if point != comma && kind == Kind::Number && text.contains(',') => {
                Err(format!("is `{text}`, which could be {point} or {comma}; write one of those"))
            }
            (Some(point), Some(comma)) if point != comma && kind == Kind::Integer && text.ends_with(".000") => Err(
                format!("is `{text}`, which could be {} or {comma}; write one of those", text.trim_end_matches(".000")),
            ),
            (point, comma) => Ok(point.or(comma)),
        }
    }

    fn moment(self, text: &str, kind: Kind) -> Result<Option<String>, String> {
        if let Some(day_first) = self.day_first {
            return Ok(moment(text, kind, day_first));
        }
        match (moment(text, kind, true), moment(text, kind, false)) {
            (Some(day_first), Some(month_first)) if day_first != month_first => {
                Err(format!("is `{text}`, which could be {day_first} or {month_first}; write one of those"))
            }
            (day_first, month_first) => Ok(day_first.or(month_first)),
        }
    }
}

fn boolean(text: &str) -> Option<bool> {
    match text.trim().to_lowercase().as_str() {
        "true" | "t" | "yes" | "y" | "1" => Some(true),
        "false" | "f" | "no" | "n" | "0" => Some(false),
        _ => None,
    }
}

fn number(text: &str, decimal_comma: bool) -> Option<Number> {
    fn pattern(group: &str, decimal: &str) -> Regex {
        let whole = format!(r"[1-9][0-9]{{0,2}}(?:[{group}\s'’_][0-9]{{2,3}})*[{group}\s'’_][0-9]{{3}}|[0-9]*");
        let unit = r"\s*\p{Sc}?\s*";
        let number = format!(r"(?<whole>{whole})(?:{decimal}(?<fraction>[0-9]+))?(?<exponent>[eE][-+]?[0-9]+)?");
        Regex::new(&format!(r"^(?<before>[-−+(]?{unit}[-−]?){number}{unit}(?<after>\)?)$")).expect("a valid pattern")
    }
    static POINT: LazyLock<Regex> = LazyLock::new(|| pattern(",", r"\."));
    static COMMA: LazyLock<Regex> = LazyLock::new(|| pattern(r"\.", ","));

    let text = text.trim();
    if let Some(plain) = text.parse::<Number>().ok().filter(|_| !decimal_comma || !text.contains('.')) {
        return Some(plain);
    }
    let parts = if decimal_comma { &COMMA } else { &POINT }.captures(text)?;
    let part = |name: &str| parts.name(name).map_or("", |part| part.as_str());
    let digits: String = part("whole").chars().filter(char::is_ascii_digit).collect();
    if (digits.is_empty() && part("fraction").is_empty()) || part("before").contains('(') != (part("after") == ")") {
        return None;
    }
    let sign = if part("before").contains(['-', '−', '(']) { "-" } else { "" };
    let point = if part("fraction").is_empty() { "" } else { "." };
    format!("{sign}{:0>1}{point}{}{}", digits.trim_start_matches('0'), part("fraction"), part("exponent")).parse().ok()
}

/// The ISO 8601 text of a date, or of a date and time.
fn moment(text: &str, kind: Kind, day_first: bool) -> Option<String> {
    static CLOCK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[T, ]+([0-9]{1,2}:[0-9]{2}.*)$").expect("a valid pattern"));
    let text = text.trim();
    if kind == Kind::Datetime && time::is_datetime(text) {
        return Some(text.replacen(' ', "T", 1));
    }
    if kind == Kind::Date && time::is_date(text) {
        return Some(text.to_owned());
    }
    let (day, clock) = match CLOCK.captures(text) {
        Some(parts) => {
            let formats = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];
            let clock = formats.iter().find_map(|format| Time::strptime(format, &parts[1]).ok())?;
            (&text[..text.len() - parts[0].len()], clock)
        }
        None => (text, Time::midnight()),
    };
    let date = date(day, day_first)?;
    match kind {
        Kind::Date => (clock == Time::midnight()).then(|| date.to_string()),
        _ => Some(date.to_datetime(clock).to_string()),
    }
}

fn date(text: &str, day_first: bool) -> Option<Date> {
    let parts: Vec<&str> = text.split(['-', '/', '.', ',', ' ']).filter(|part| !part.is_empty()).collect();
    let &[first, _, last] = parts.as_slice() else { return None };
    let year = if last.len() == 4 { "%Y" } else { "%y" };
    // With dots, the day comes first wherever dates are written so.
    let numeric = if day_first || text.contains('.') { "%d %m" } else { "%m %d" };
    let formats = match first.len() == 4 && first.parse::<u16>().is_ok() {
        true => vec!["%Y %m %d".to_owned()],
        false => [numeric, "%d %b", "%d %B", "%b %d", "%B %d"].map(|start| format!("{start} {year}")).to_vec(),
    };
    formats.iter().find_map(|format| Date::strptime(format, parts.join(" ")).ok())
}
