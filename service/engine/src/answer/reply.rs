//! Cuts an operation's records to the tool's `returns`.

use indexmap::IndexMap;
use mockyard_spec::{
    entity::Entity,
    field::{Field, Fields, Kind},
    json::Json,
    tool::Tool,
    words::squash,
};
use serde_json::Value;

use super::{
    bind::{self, Request},
    operation::{self, Verb},
    seeded::{self, Seeder},
};

#[derive(Debug)]
pub struct Reply {
    record: Part,
    /// For a list that `returns` puts inside an object.
    envelope: Option<IndexMap<String, Part>>,
    /// `returns` asks for something that a record is not.
    pub misfits: bool,
}

/// Where a part of the reply comes from.
#[derive(Debug)]
enum Part {
    Whole,
    Field(String),
    FieldOrNull(String),
    /// The id, which a mapping's records need not hold.
    Id,
    Object(IndexMap<String, Part>),
    /// Of a list: the records on this page, those on all pages, and whether more follow.
    Count,
    Total,
    HasMore,
    Fixed(Value),
    Argument(String),
    /// A key of the record if it has one that fits, and otherwise seeded.
    Invented(String, Box<Field>),
}

impl Reply {
    pub fn plan(request: &Request, tool: &Tool, entity: &Entity) -> Self {
        let whole = |record| Self { record, envelope: None, misfits: false };
        let Some(returns) = &tool.returns else { return whole(Part::Whole) };
        let cut = |fields: &Fields| cut(fields, tool, entity);
        let items = |list: &Field| match list.items.as_deref() {
            Some(items) if operation::is_scalar(items) && items.kind != Kind::Any => Part::Id,
            items => items.map_or(Part::Whole, |items| cut(&items.fields)),
        };
        let is_many = matches!(request.verb, Verb::List | Verb::Search);
        let list =
            returns.fields.iter().find(|(name, field)| field.kind == Kind::Array && entity.field(name).is_none());
        match (returns.kind, &request.subject, list) {
            (Kind::Array, ..) if is_many => whole(items(returns)),
            (Kind::Object, _, Some((list_name, list))) if is_many => {
                let part = |(name, field): (&String, &Field)| match squash(name).as_str() {
                    _ if name == list_name => Part::Whole,
                    "count" => Part::Count,
                    "total" | "totalcount" | "totalresults" => Part::Total,
                    "hasmore" => Part::HasMore,
                    _ => stand_in(name, field, tool),
                };
                let envelope = returns.fields.iter().map(|entry| (entry.0.clone(), part(entry))).collect();
                Self { record: items(list), envelope: Some(envelope), misfits: false }
            }
            (Kind::Object, ..) => whole(cut(&returns.fields)),
            (_, Some(subject), _) => whole(Part::Field(subject.clone())),
            (Kind::Boolean, ..) if request.verb.writes() => whole(Part::Fixed(Value::Bool(true))),
            (Kind::String | Kind::Integer, ..) if request.verb == Verb::Create => whole(Part::Id),
            (Kind::String, ..) if request.verb.writes() => {
                whole(Part::Fixed(Value::from(format!("{} {}d", entity.name, request.verb))))
            }
            _ => Self { misfits: true, ..whole(Part::Whole) },
        }
    }

    pub fn is_whole(&self) -> bool {
        matches!(self.record, Part::Whole)
    }

    /// Each returned name with the record's field, if the reply holds nothing else. Empty for the whole record.
    pub fn plain_fields(&self) -> Option<Vec<(&str, &str)>> {
        match &self.record {
            Part::Whole => Some(Vec::new()),
            Part::Object(parts) => parts
                .iter()
                .map(
                    |(name, part)| {
                        if let Part::Field(field) = part { Some((name.as_str(), field.as_str())) } else { None }
                    },
                )
                .collect(),
            _ => None,
        }
    }

    /// The returned fields that nothing in the world or the arguments gives.
    pub fn invented(&self) -> Vec<&String> {
        let in_record = if let Part::Object(parts) = &self.record { Some(parts) } else { None };
        let parts = in_record.into_iter().chain(&self.envelope).flatten();
        parts.filter(|(_, part)| matches!(part, Part::Invented(..))).map(|(name, _)| name).collect()
    }

    pub fn one(&self, id: &Value, record: Value, args: &Value, seeder: &mut Seeder) -> Value {
        if self.is_whole() { record } else { self.record.fill(id, &record, args, seeder).unwrap_or_default() }
    }

    /// `items` is a page, with `before` records ahead of it; `after` counts those behind.
    pub fn many(
        &self,
        items: &[Json],
        before: usize,
        after: impl FnOnce() -> usize,
        args: &Value,
        seeder: &mut Seeder,
    ) -> Json {
        let Some(envelope) = &self.envelope else { return Json::of(&items) };
        let after = std::cell::LazyCell::new(after);
        let parts = envelope.iter().filter_map(|(name, part)| match part {
            Part::Whole => Some((name, Json::of(&items))),
            Part::Count => Some((name, Json::of(&items.len()))),
            Part::Total => Some((name, Json::of(&(before + items.len() + *after)))),
            Part::HasMore => Some((name, Json::of(&(*after > 0)))),
            part => Some((name, Json::of(&part.fill(&Value::Null, &Value::Null, args, seeder)?))),
        });
        Json::of(&parts.collect::<IndexMap<_, _>>())
    }
}

fn cut(fields: &Fields, tool: &Tool, entity: &Entity) -> Part {
    if fields.is_empty() {
        return Part::Whole;
    }
    let part = |name: &String, field: &Field| match bind::field_for(entity, name) {
        Some(held) if entity.field(&held).is_none() => Part::Id,
        Some(held) => match entity.field(&held) {
            Some(own)
                if ![own.kind, field.kind].contains(&Kind::Any)
                    && operation::is_scalar(own) != operation::is_scalar(field) =>
            {
                Part::Invented(name.clone(), Box::new(field.clone()))
            }
            _ if field.is_required() && field.nullable => Part::FieldOrNull(held),
            // An API's clients rely on what its document requires, even of a record that may lack it.
            Some(own) if tool.http.is_some() && field.is_required() && !own.is_required() && held == *name => {
                Part::Invented(held, Box::new(field.clone()))
            }
            _ => Part::Field(held),
        },
        None if squash(name) == squash(&entity.name) && field.kind == Kind::Object => cut(&field.fields, tool, entity),
        None => stand_in(name, field, tool),
    };
    Part::Object(fields.iter().map(|(name, field)| (name.clone(), part(name, field))).collect())
}

fn stand_in(name: &str, field: &Field, tool: &Tool) -> Part {
    match squash(name).as_str() {
        "success" | "ok" | "deleted" | "created" | "updated" | "found" if field.kind == Kind::Boolean => {
            Part::Fixed(Value::Bool(true))
        }
        _ if tool.arguments.fields().contains_key(name) => Part::Argument(name.to_owned()),
        _ => Part::Invented(name.to_owned(), Box::new(field.clone())),
    }
}

impl Part {
    fn fill(&self, id: &Value, record: &Value, args: &Value, seeder: &mut Seeder) -> Option<Value> {
        match self {
            Self::Whole => Some(record.clone()),
            Self::Field(name) => record.get(name).cloned(),
            Self::FieldOrNull(name) => Some(record[name].clone()),
            Self::Id => Some(id.clone()),
            Self::Object(parts) => Some(
                parts
                    .iter()
                    .filter_map(|(name, part)| Some((name.clone(), part.fill(id, record, args, seeder)?)))
                    .collect(),
            ),
            Self::Count | Self::Total | Self::HasMore => None,
            Self::Fixed(value) => Some(value.clone()),
            Self::Argument(name) => record.get(name).or_else(|| args.get(name)).cloned(),
            Self::Invented(name, field) => record
                .get(name)
                .filter(|held| seeded::holds(field, held))
                .cloned()
                .or_else(|| field.is_required().then(|| seeder.value(name, field))),
        }
    }
}
