//! The records that one scenario is about, chosen so that they belong together, and the call that they make up.

use indexmap::IndexMap;
use mockyard_engine::{
    answer::{ServedTool, Source, Verb, field_for, names},
    draws::Stream,
    pack::TypeId,
    session::Session,
};
use mockyard_spec::{
    field::{Field, Kind},
    json::{self, Object},
    shape,
    words::squash,
};
use serde_json::{Value, json};

use super::values::Maker;

/// How many of the records that would fit are chosen among.
const CHOICE: usize = 20;

#[derive(Clone, Default)]
pub struct Situation {
    /// Each one's id and record.
    pub cast: IndexMap<TypeId, (String, Value)>,
    pub context: Object,
    pub state: Object,
    pub args: Object,
}

/// The type whose record a call of the tool is about.
pub fn subject(start: &Session, served: &ServedTool) -> Option<TypeId> {
    let (pack, report) = (start.world.pack(), &served.report);
    let named = || served.tool.arguments.fields().iter().filter_map(|(name, field)| pack.referred_by(name, field));
    let touched = || report.writes.iter().chain(&report.reads).filter_map(|name| pack.type_named(name).ok());
    match served.answer.operation() {
        Some(operation) if operation.verb != Verb::Create => Some(operation.of),
        Some(_) => named().next(),
        None => touched()
            .find(|of| named().any(|named| named == *of))
            .or_else(|| named().next())
            .or_else(|| touched().next()),
    }
}

pub fn typed(id: &str, field: &Field) -> Value {
    match (field.kind, id.parse()) {
        (Kind::Array, _) => json!([typed(id, &field.items.as_deref().cloned().unwrap_or_default())]),
        (Kind::Integer | Kind::Number, Ok(number)) => Value::Number(number),
        _ => id.into(),
    }
}

/// Every value under a key of this name, and every key of a mapping that is named for its plural.
fn gather(value: &Value, name: &str, found: &mut Vec<Value>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| gather(item, name, found)),
        Value::Object(fields) => {
            for (key, inner) in fields {
                match (squash(key), inner) {
                    (key, inner) if key == name => found.push(inner.clone()),
                    (key, Value::Object(held)) if name.strip_suffix("id") == Some(&names::singular(&key)) => {
                        found.extend(held.keys().map(|id| id.as_str().into()))
                    }
                    _ => gather(inner, name, found),
                }
            }
        }
        _ => {}
    }
}

impl Situation {
    /// `number` picks the subject's record and seeds all else. The cast also has one of each of `others`.
    pub fn new(start: &Session, served: &ServedTool, others: &[TypeId], seed: u64, number: usize) -> Self {
        let (pack, mut situation, mut maker) =
            (start.world.pack(), Self::default(), Maker::new(seed, &served.tool.name, number));
        if let Some(of) = subject(start, served).filter(|of| pack.count(*of) > 0) {
            let first = Stream::new(seed, &["subject", &served.tool.name], 0).below(pack.count(of));
            situation.add(start, of, pack.record(of, (first + number) % pack.count(of)).id);
        }
        let fields = served
            .tool
            .arguments
            .fields()
            .iter()
            .filter(|(_, field)| field.is_required())
            .chain(&start.revision.context.field.fields);
        for of in fields.filter_map(|(name, field)| pack.referred_by(name, field)).chain(others.iter().copied()) {
            situation.add_related(start, of, &mut maker.stream);
        }
        for (name, field) in start.revision.context.field.fields.iter() {
            let known = situation.known(start, name, field, &mut maker.stream);
            let made = (known.is_none() && (field.is_required() || field.precondition))
                .then(|| maker.value(name, field, &mut |_, _, _| None));
            situation.context.extend(known.or(made).map(|value| (name.clone(), value)));
        }
        situation.args = situation.arguments(start, served, number, &mut maker);
        situation
    }

    /// With the records that it refers to.
    fn add(&mut self, start: &Session, of: TypeId, id: &str) {
        let Some(record) =
            start.world.get(of, id).filter(|_| !self.cast.contains_key(&of)).map(|stored| stored.parse())
        else {
            return;
        };
        self.cast.insert(of, (id.to_owned(), record.clone()));
        for (name, field) in &start.world.entity(of).shape.field.fields {
            if let Some((other, id)) = start.world.pack().referred_by(name, field).zip(json::scalar_text(&record[name]))
            {
                self.add(start, other, &id);
            }
        }
    }

    /// One that refers to a member, if there is any.
    fn add_related(&mut self, start: &Session, of: TypeId, stream: &mut Stream) {
        let (pack, mut world) = (start.world.pack(), start.world.clone());
        let links = pack.entity(of).shape.field.fields.iter().filter_map(|(name, field)| {
            Some((name.as_str(), typed(&self.cast.get(&pack.referred_by(name, field)?)?.0, field)))
        });
        let links: Vec<(&str, Value)> = links.take(1).collect();
        let equal: Vec<(&str, &Value)> = links.iter().map(|(name, id)| (*name, id)).collect();
        let mut ids: Vec<String> =
            world.find(of, &equal).take(CHOICE).map(|(stored, _)| stored.id.to_owned()).collect();
        if ids.is_empty() {
            ids.extend(start.world.all(of).take(CHOICE).map(|stored| stored.id.to_owned()));
        }
        stream.pick(&ids).into_iter().for_each(|id| self.add(start, of, id));
    }

    /// What the cast says of a name.
    pub fn known(&self, start: &Session, name: &str, field: &Field, stream: &mut Stream) -> Option<Value> {
        if let Some(of) = start.world.pack().referred_by(name, field) {
            return self.cast.get(&of).map(|(id, _)| typed(id, field));
        }
        let is_list = field.kind == Kind::Array;
        let bare = squash(
            name.strip_prefix("new_").filter(|name| name.ends_with("id") || name.ends_with("ids")).unwrap_or(name),
        );
        let mut found = Vec::new();
        for (of, (_, record)) in &self.cast {
            found.extend(field_for(start.world.entity(*of), name).and_then(|own| record.get(own).cloned()));
            if found.is_empty() {
                gather(record, &if is_list { names::singular(&bare) } else { bare.clone() }, &mut found);
            }
        }
        found.retain(|value| !value.is_null() && field.choices.as_ref().is_none_or(|choices| choices.contains(value)));
        stream.pick(&found).map(|value| if is_list && !value.is_array() { json!([value]) } else { value.clone() })
    }

    fn arguments(&self, start: &Session, served: &ServedTool, number: usize, maker: &mut Maker) -> Object {
        let (fields, operation) = (served.tool.arguments.fields(), served.answer.operation());
        let from = |source: &Source, name: &str| matches!(source, Source::Argument(own) if own == name);
        let member = operation.and_then(|operation| self.cast.get(&operation.of));
        let is_assigned = |name: &str| {
            operation.is_some_and(|operation| {
                operation.merges.iter().any(|merged| merged == name)
                    || operation.assignments.iter().any(|(_, source)| from(source, name))
            })
        };
        // The field of the subject's that picks or filters by this argument.
        let held = |name: &str| {
            let (operation, (id, record)) = operation.zip(member)?;
            let key = &start.world.entity(operation.of).key;
            match operation.key.iter().position(|source| from(source, name)) {
                Some(_) if key.len() == 1 => Some(typed(id, &fields[name])),
                Some(part) => record.get(&key[part]).cloned(),
                None if operation.queries.iter().any(|query| query == name) => record
                    .as_object()?
                    .values()
                    .filter_map(Value::as_str)
                    .max_by_key(|text| text.contains(' '))
                    .map(Value::from),
                None => record.get(&operation.filters.iter().find(|filter| from(&filter.source, name))?.field).cloned(),
            }
        };

        let mut wanted: Vec<&String> = fields
            .iter()
            .filter(|(name, field)| {
                (field.is_required() && field.default.is_none()) || self.context.contains_key(*name)
            })
            .map(|(name, _)| name)
            .collect();
        // Where all that says what to do is optional, one is needed all the same.
        let is_telling = |name: &&String| match operation.map(|operation| operation.verb) {
            Some(Verb::Update) => is_assigned(name),
            Some(Verb::Get | Verb::Search) => held(name).is_some(),
            _ => false,
        };
        let sets_something = operation.is_some_and(|operation| {
            operation.assignments.iter().any(|(_, source)| matches!(source, Source::Fixed(_)))
        });
        if !sets_something && !wanted.iter().any(is_telling) {
            wanted.extend(fields.keys().find(is_telling));
        }
        let mut args = Object::new();
        for (name, field) in fields.iter().filter(|(name, _)| wanted.contains(name)) {
            // A handler may want a value that its records hold, or a new one, so both are tried.
            let is_new = is_assigned(name)
                || (operation.is_none() && !served.report.writes.is_empty() && number.is_multiple_of(2));
            let mut given = |name: &str, field: &Field, stream: &mut Stream| {
                let is_id = ["id", "ids"].iter().any(|end| squash(name).ends_with(end))
                    || start.world.pack().referred_by(name, field).is_some();
                (is_id || !is_new).then(|| self.known(start, name, field, stream))?
            };
            let mut value = held(name)
                .or_else(|| {
                    self.context.get(name).filter(|_| !is_assigned(name) || squash(name).ends_with("id")).cloned()
                })
                .unwrap_or_else(|| maker.value(name, field, &mut given));
            shape::resolve_dates(field, &mut value, start.start.now);
            args.insert(name.clone(), value);
        }
        args
    }

    /// Starts the member of this type with another value in a field, unless it has that one.
    #[must_use]
    pub fn with_field(mut self, start: &Session, of: TypeId, field: &str, value: &Value) -> Self {
        if let Some((id, record)) = self.cast.get_mut(&of).filter(|(_, record)| !json::same(&record[field], value)) {
            self.state.entry(&start.world.entity(of).name).or_insert(json!({}))[id.as_str()][field] = value.clone();
            record[field] = value.clone();
        }
        self
    }

    /// An argument that repeats the field follows it.
    #[must_use]
    pub fn with_context(mut self, field: &str, value: &Value) -> Self {
        if self.args.get(field).is_some_and(|given| self.context.get(field) == Some(given)) {
            self.args[field] = value.clone();
        }
        self.context.insert(field.to_owned(), value.clone());
        self
    }
}
