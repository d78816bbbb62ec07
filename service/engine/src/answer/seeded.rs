//! Made-up values that fit a field. The same seed, tool and arguments give the same value.

use jiff::{SignedDuration, Timestamp};
use mockyard_spec::{
    field::{Field, Kind},
    shape::Shape,
    time,
    tool::Tool,
};
use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::{Number, Value, json};

use super::names;
use crate::draws::Stream;

const WORDS: [&str; 12] =
    ["amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "harbor", "indigo", "juniper", "kelp", "linden"];
/// Caps lengths, so that a declaration cannot ask for a huge value.
const MOST_PARTS: usize = 10_000;

pub struct Seeder {
    stream: Stream,
    now: Timestamp,
    parts_left: usize,
}

/// A tool's whole result. A returned field that is also an argument repeats the argument.
pub fn result(tool: &Tool, args: &Value, seed: u64, now: Timestamp) -> Value {
    let Some(returns) = &tool.returns else { return json!({ "ok": true }) };
    let mut result = Seeder::new(tool, args, seed, now).value(&tool.name, returns);
    for (name, field) in &returns.fields {
        if let Some(given) = args.get(name).filter(|given| holds(field, given))
            && let Value::Object(result) = &mut result
        {
            result.insert(name.clone(), given.clone());
        }
    }
    result
}

/// Whether the value has the field's shape.
pub fn holds(field: &Field, value: &Value) -> bool {
    let has_kind = match (field.kind, value) {
        (_, Value::Null) => return field.nullable,
        (Kind::Array, Value::Array(items)) => {
            field.items.as_deref().is_none_or(|form| items.iter().all(|item| holds(form, item)))
        }
        (Kind::Object, Value::Object(given)) => field
            .fields
            .iter()
            .all(|(name, form)| given.get(name).map_or(!form.is_required(), |item| holds(form, item))),
        (Kind::Integer, Value::Number(number)) => mockyard_spec::json::whole(number).is_some(),
        (Kind::Date, Value::String(text)) => time::is_date(text),
        (Kind::Datetime, Value::String(text)) => time::is_datetime(text),
        (kind, value) => matches!(
            (kind, value),
            (Kind::Any, _)
                | (Kind::Number, Value::Number(_))
                | (Kind::Boolean, Value::Bool(_))
                | (Kind::String, Value::String(_))
        ),
    };
    has_kind && field.choices.as_ref().is_none_or(|choices| choices.contains(value))
}

/// Says so if the constraints of `returns` are more than a seeded value meets.
pub fn misfit(tool: &Tool) -> Option<String> {
    let shape = Shape::of(tool.returns.clone()?).ok()?;
    let problem =
        (0..4).find_map(|seed| shape.validate(&result(tool, &json!({}), seed, Timestamp::UNIX_EPOCH)).err())?;
    Some(format!("the seeded value may not fit `returns` ({}); give `examples`", problem.sentence("the result")))
}

impl Seeder {
    pub fn new(tool: &Tool, args: &Value, seed: u64, now: Timestamp) -> Self {
        let mut args = args.clone();
        args.sort_all_objects();
        Self::drawing(Stream::new(seed, &["value", &tool.name, &args.to_string()], 0), now)
    }

    pub fn drawing(stream: Stream, now: Timestamp) -> Self {
        Self { stream, now, parts_left: MOST_PARTS }
    }

    pub fn value(&mut self, name: &str, field: &Field) -> Value {
        let listed = field.examples.as_deref().or(field.choices.as_deref()).and_then(|listed| self.stream.pick(listed));
        if let Some(given) = field.constant.as_ref().or(field.default.as_ref()).or(listed) {
            return given.clone();
        }
        match field.kind {
            Kind::Boolean => Value::Bool(["success", "ok"].contains(&name) || self.stream.below(2) == 0),
            Kind::Integer | Kind::Number => self.number(field),
            Kind::Date => time::date_text(self.moment()).into(),
            Kind::Datetime => self.moment().to_string().into(),
            Kind::Object => field.fields.iter().map(|(name, field)| (name.clone(), self.value(name, field))).collect(),
            Kind::Array => self.list(name, field),
            Kind::String | Kind::Any => self.text(name, field).into(),
        }
    }

    fn length(&mut self, least: Option<u64>, most: Option<u64>, usual: usize) -> usize {
        let length =
            (usual as u64).min(most.unwrap_or(u64::MAX)).max(least.unwrap_or(0)).min(self.parts_left as u64) as usize;
        self.parts_left -= length;
        length
    }

    fn moment(&mut self) -> Timestamp {
        self.now.checked_sub(SignedDuration::from_hours(self.stream.below(30 * 24) as i64)).unwrap_or(self.now)
    }

    fn number(&mut self, field: &Field) -> Value {
        let bound = |bound: &Option<Number>| bound.as_ref().and_then(Number::as_f64);
        let step = bound(&field.multiple_of).unwrap_or(if field.kind == Kind::Integer { 1.0 } else { 0.01 });
        let least = bound(&field.minimum)
            .map(|least| (least / step).ceil())
            .or(bound(&field.exclusive_minimum).map(|least| (least / step).floor() + 1.0));
        let most = bound(&field.maximum)
            .map(|most| (most / step).floor())
            .or(bound(&field.exclusive_maximum).map(|most| (most / step).ceil() - 1.0));
        let spread = (100.0 / step).ceil();
        let least = least.unwrap_or_else(|| most.filter(|most| *most < 1.0).map_or(1.0, |most| most - spread));
        let steps = least + (self.stream.fraction() * (most.unwrap_or(least + spread) - least + 1.0)).floor();
        match field.kind {
            Kind::Integer => Value::from((steps * step) as i64),
            _ => Value::from((steps * step * 1e9).round() / 1e9),
        }
    }

    fn list(&mut self, name: &str, field: &Field) -> Value {
        let usual = 1 + self.stream.below(3);
        let length = self.length(field.min_items, field.max_items, usual);
        let form = field.items.as_deref().cloned().unwrap_or_default();
        let mut items = Vec::new();
        for _ in 0..length * 8 {
            if items.len() == length {
                break;
            }
            let item = self.value(name, &form);
            if field.unique_items != Some(true) || !items.contains(&item) {
                items.push(item);
            }
        }
        Value::Array(items)
    }

    fn text(&mut self, name: &str, field: &Field) -> String {
        if let Some(pattern) = field.pattern.as_deref().and_then(|pattern| regex_syntax::parse(pattern).ok()) {
            return self.matching(&pattern);
        }
        let (word, number) = (WORDS[self.stream.below(WORDS.len())], 1000 + self.stream.below(9000));
        let name = names::words(name);
        let text = match field.format.as_deref().or(name.last().map(String::as_str)).unwrap_or_default() {
            "email" => format!("{word}{number}@example.com"),
            "uri" | "url" | "link" | "uri-template" | "uri-reference" => format!("https://example.com/{word}/{number}"),
            "hostname" => format!("{word}.example.com"),
            "ipv4" => format!("192.0.2.{}", number % 250),
            "ipv6" => format!("2001:db8::{number}"),
            "time" => format!("{:02}:00:00Z", number % 24),
            "duration" => format!("P{}D", number % 30),
            "uuid" => self.stream.uuid(),
            "date" => time::date_text(self.moment()),
            "date-time" | "at" | "timestamp" => self.moment().to_string(),
            "id" => format!("{}_{number}", name[0]),
            _ => format!("{word} {number}"),
        };
        let length = self.length(field.min_length, field.max_length, text.chars().count());
        text.chars().cycle().take(length).collect()
    }

    fn matching(&mut self, pattern: &Hir) -> String {
        match pattern.kind() {
            HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into_owned(),
            HirKind::Class(Class::Unicode(class)) => {
                let is_in_class =
                    |letter: &char| class.iter().any(|range| (range.start()..=range.end()).contains(letter));
                let plain: Vec<char> = ('0'..='9').chain('A'..='Z').chain('a'..='z').filter(is_in_class).collect();
                self.stream
                    .pick(&plain)
                    .copied()
                    .or_else(|| class.iter().next().map(|range| range.start()))
                    .into_iter()
                    .collect()
            }
            HirKind::Repetition(repeat) => {
                let times = self.length(Some(repeat.min.into()), repeat.max.map(u64::from), 4);
                (0..times).map(|_| self.matching(&repeat.sub)).collect()
            }
            HirKind::Capture(group) => self.matching(&group.sub),
            HirKind::Concat(parts) => parts.iter().map(|part| self.matching(part)).collect(),
            HirKind::Alternation(branches) => self.stream.pick(branches).map_or_default(|branch| self.matching(branch)),
            _ => String::new(),
        }
    }
}
