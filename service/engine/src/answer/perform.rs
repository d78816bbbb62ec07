//! Runs an [`Operation`] against a world.

use std::cmp::Ordering;

use itertools::Itertools;
use mockyard_spec::{
    entity::Entity,
    json::{self, Json, Object, Problem},
    limits,
    shape::Reading,
    time,
    tool::Tool,
    wire::ToolError,
};
use serde_json::Value;

use super::{
    names,
    operation::{self, Filter, Operation, Paging, Source, Test, Verb},
    seeded::Seeder,
};
use crate::{
    pack::Pack,
    transaction::{Returned, Transaction},
};

/// Each costs a pass over every record.
const QUERY_WORDS: usize = 32;

struct Call<'a> {
    operation: &'a Operation,
    tool: &'a Tool,
    args: &'a Value,
    context: &'a Value,
    pack: &'a Pack,
    entity: &'a Entity,
}

pub fn perform(
    operation: &Operation,
    tool: &Tool,
    args: &Value,
    context: &Value,
    transaction: &mut Transaction,
) -> Result<Returned, ToolError> {
    let pack = transaction.world.pack().clone();
    let call = Call { operation, tool, args, context, pack: &pack, entity: pack.entity(operation.of) };
    let (id, record) = match operation.verb {
        Verb::List | Verb::Search => return call.list(transaction).map(Returned::Text),
        Verb::Get if operation.reply.is_whole() && operation.filters.is_empty() && operation.conditions.is_empty() => {
            // The commonest call needs no parsing at all.
            let stored = call
                .id()
                .and_then(|id| transaction.world.get(operation.of, &id))
                .ok_or_else(|| call.not_found(call.entity))?;
            return Ok(Returned::record(operation.of, stored));
        }
        Verb::Get => call.pick(transaction)?,
        Verb::Create => call.create(transaction)?,
        Verb::Update => {
            let (id, mut record) = call.pick(transaction)?;
            call.assign(&mut record, transaction)?;
            call.put(Some(&id), &mut record, transaction)?;
            (id, record)
        }
        Verb::Delete => {
            let (id, record) = call.pick(transaction)?;
            transaction.delete(operation.of, &id).map_err(|problem| call.invalid(&problem))?;
            (id, record)
        }
    };
    if operation.reply.is_whole()
        && let Some(stored) = transaction.world.get(operation.of, &id)
    {
        return Ok(Returned::record(operation.of, stored));
    }
    let id = call.entity.key_value(&call.entity.key[0], &id);
    Ok(Returned::Text(Json::of(&operation.reply.one(&id, record, args, &mut call.seeder(transaction)))))
}

impl<'a> Call<'a> {
    fn value(&self, source: &'a Source) -> Option<&'a Value> {
        match source {
            Source::Argument(name) => self.args.get(name),
            Source::Context(name) => self.context.get(name),
            Source::Fixed(value) => Some(value),
            Source::Now | Source::Seeded => None,
        }
    }

    fn id(&self) -> Option<String> {
        self.entity.id_from(self.operation.key.iter().filter_map(|source| self.value(source)))
    }

    fn seeder(&self, transaction: &Transaction) -> Seeder {
        Seeder::new(self.tool, self.args, transaction.seed, transaction.now)
    }

    /// The one record that the call is about.
    fn pick(&self, transaction: &mut Transaction) -> Result<(String, Value), ToolError> {
        let picked = match self.id() {
            Some(id) => transaction
                .world
                .get(self.operation.of, &id)
                .map(|stored| (id.clone(), stored.parse()))
                .filter(|(_, record)| self.passes_filters(record)),
            None if self.operation.verb == Verb::Get && self.given_filters().next().is_some() => {
                let equal = self.equalities();
                let mut found = transaction.world.find(self.operation.of, &equal);
                found
                    .find(|(_, record)| self.passes_filters(record))
                    .map(|(stored, record)| (stored.id.to_owned(), record))
            }
            None => None,
        };
        let (id, record) = picked.ok_or_else(|| self.not_found(self.entity))?;
        let Some((field, wanted)) = self.failed_condition(&record) else { return Ok((id, record)) };
        let explained = || format!("{} has {field} {}, not {wanted}", self.entity.name, record[field]);
        Err(ToolError::new("precondition_failed", self.operation.otherwise.clone().unwrap_or_else(explained)))
    }

    fn list(&self, transaction: &mut Transaction) -> Result<Json, ToolError> {
        let paging = |role| {
            self.operation.paging.get(&role).and_then(|name| self.args[name].as_u64()).map(|number| number as usize)
        };
        let limit = paging(Paging::Limit);
        let by_page = || Some(paging(Paging::Page)?.saturating_sub(1).saturating_mul(limit.unwrap_or(usize::MAX)));
        let queries = self.operation.queries.iter().filter_map(|name| self.args[name].as_str());
        let words: Vec<String> =
            queries.flat_map(str::split_whitespace).map(str::to_lowercase).unique().take(QUERY_WORDS).collect();

        let (equal, mut seeder, mut bytes) = (self.equalities(), self.seeder(transaction), 0);
        let mut found = transaction.world.find(self.operation.of, &equal).filter(|(_, record)| {
            self.passes_filters(record)
                && self.failed_condition(record).is_none()
                && words.iter().all(|word| mentions(record, word))
        });
        let (mut items, skipped) =
            (Vec::new(), found.by_ref().take(paging(Paging::Offset).or_else(by_page).unwrap_or(0)).count());
        for (stored, record) in found.by_ref().take(limit.unwrap_or(usize::MAX)) {
            let item = Json::of(&self.operation.reply.one(
                &self.entity.key_value(&self.entity.key[0], stored.id),
                record,
                self.args,
                &mut seeder,
            ));
            bytes += item.text().len();
            if bytes > limits::RESULT_BYTES {
                let message =
                    format!("the result is larger than {}; ask for fewer records", limits::size(limits::RESULT_BYTES));
                return Err(ToolError::new("result_too_large", message));
            }
            items.push(item);
        }
        Ok(self.operation.reply.many(&items, skipped, || found.count(), self.args, &mut seeder))
    }

    fn create(&self, transaction: &mut Transaction) -> Result<(String, Value), ToolError> {
        let mut record = Value::Object(Object::new());
        self.assign(&mut record, transaction)?;
        let id = match self.entity.id_in(&record) {
            Some(id) if transaction.world.get(self.operation.of, &id).is_some() => {
                return Err(ToolError::new("already_exists", format!("{} already exists", self.entity.name)));
            }
            Some(id) => id,
            None => transaction.new_id(self.operation.of),
        };
        if let ([key], Value::Object(given)) = (&self.entity.key[..], &mut record) {
            given.entry(key).or_insert_with(|| self.entity.key_value(key, &id));
            // The declared order, whatever order the values came in.
            let rank = |name: &String| self.entity.shape.field.fields.get_index_of(name).unwrap_or(usize::MAX);
            let mut entries: Vec<(String, Value)> = std::mem::take(given).into_iter().collect();
            entries.sort_by_key(|(name, _)| (name != key, rank(name)));
            given.extend(entries);
        }
        self.put(Some(&id), &mut record, transaction)?;
        Ok((id, record))
    }

    fn assign(&self, record: &mut Value, transaction: &Transaction) -> Result<(), ToolError> {
        let mut assigned = Object::new();
        let is_fallback = |(_, source): &&(String, Source)| {
            self.operation.verb == Verb::Create && !matches!(source, Source::Argument(_))
        };
        for assignment @ (name, source) in &self.operation.assignments {
            let value = match source {
                Source::Now => Some(Value::from(transaction.now.to_string())),
                Source::Seeded => self.entity.field(name).map(|field| self.seeder(transaction).value(name, field)),
                source => self.value(source).cloned(),
            };
            let merged = || self.merged().find(|(field, _)| *field == name).map(|(_, value)| value.clone());
            assigned
                .extend(is_fallback(&assignment).then(merged).flatten().or(value).map(|value| (name.clone(), value)));
        }
        for (name, value) in self.merged() {
            assigned.entry(name).or_insert_with(|| value.clone());
        }
        for (name, value) in assigned {
            let target =
                self.entity.field(&name).and_then(|field| self.pack.type_named(field.reference.as_ref()?).ok());
            if let (Some(target), Some(id)) = (target, json::scalar_text(&value))
                && transaction.world.get(target, &id).is_none()
            {
                return Err(self.not_found(self.pack.entity(target)));
            }
            record[&name] = match json::scalar_text(&value).filter(|_| self.entity.is_id_field(&name)) {
                Some(id) => self.entity.key_value(&name, &id),
                None => value,
            };
        }
        Ok(())
    }

    fn merged(&self) -> impl Iterator<Item = (&'a String, &'a Value)> {
        self.operation.merges.iter().filter_map(|name| self.args[name].as_object()).flatten()
    }

    fn put(&self, id: Option<&str>, record: &mut Value, transaction: &mut Transaction) -> Result<(), ToolError> {
        transaction.put(self.operation.of, id, record, Reading::Exact).map_err(|problem| self.invalid(&problem))
    }

    fn given_filters(&self) -> impl Iterator<Item = (&'a Filter, &'a Value)> {
        self.operation.filters.iter().filter_map(|filter| match filter.source {
            // Without the context's value, "my records" are none, not all.
            Source::Context(_) => Some((filter, self.value(&filter.source).unwrap_or(&Value::Null))),
            _ => Some((filter, self.value(&filter.source).filter(|value| !self.means_any(&filter.field, value))?)),
        })
    }

    /// `status: all`, where no record's status can be that.
    fn means_any(&self, field: &str, value: &Value) -> bool {
        let choices = self.entity.field(field).and_then(|field| field.choices.as_ref());
        (value == "all" || value == "any") && choices.is_some_and(|choices| !choices.contains(value))
    }

    fn equalities(&self) -> Vec<(&'a str, &'a Value)> {
        self.given_filters()
            .filter(|(filter, _)| filter.test == Test::Equal)
            .map(|(filter, value)| (filter.field.as_str(), value))
            .collect()
    }

    fn passes_filters(&self, record: &Value) -> bool {
        self.given_filters().all(|(Filter { field, test, .. }, given)| match test {
            Test::Equal => self.entity.has(record, field, given),
            Test::AnyOf => given
                .as_array()
                .is_some_and(|choices| choices.iter().any(|choice| self.entity.has(record, field, choice))),
            Test::Contains => {
                record[field].as_array().is_some_and(|items| items.iter().any(|item| json::same(item, given)))
            }
            Test::Mentions => given.as_str().is_some_and(|text| mentions(&record[field], &text.trim().to_lowercase())),
            Test::AtLeast => compare(&record[field], given).is_some_and(Ordering::is_ge),
            Test::AtMost => compare(&record[field], given).is_some_and(Ordering::is_le),
            Test::After => compare(&record[field], given).is_some_and(Ordering::is_gt),
            Test::Before => compare(&record[field], given).is_some_and(Ordering::is_lt),
        })
    }

    fn failed_condition(&self, record: &Value) -> Option<(&'a String, &'a Value)> {
        self.operation.conditions.iter().find(|(field, wanted)| match wanted {
            Value::Array(choices) if self.entity.field(field).is_none_or(operation::is_scalar) => {
                !choices.iter().any(|choice| self.entity.has(record, field, choice))
            }
            wanted => !self.entity.has(record, field, wanted),
        })
    }

    fn not_found(&self, entity: &Entity) -> ToolError {
        names::not_found(self.tool, entity)
    }

    fn invalid(&self, problem: &Problem) -> ToolError {
        ToolError::invalid_arguments(problem.sentence(&format!("the {}", self.entity.name)))
    }
}

fn compare(held: &Value, given: &Value) -> Option<Ordering> {
    match (held, given) {
        // A bare date stands for its whole day.
        (Value::String(held), Value::String(given)) if time::is_date(given) => {
            Some(held.get(..given.len())?.cmp(given))
        }
        (Value::String(held), Value::String(given)) => match (time::instant(held), time::instant(given)) {
            (Some(held), Some(given)) => Some(held.cmp(&given)),
            _ => Some(held.cmp(given)),
        },
        _ => held.as_f64()?.partial_cmp(&given.as_f64()?),
    }
}

fn mentions(value: &Value, word: &str) -> bool {
    match value {
        Value::String(text) => text.to_lowercase().contains(word),
        Value::Number(number) => number.as_str() == word,
        Value::Array(items) => items.iter().any(|item| mentions(item, word)),
        Value::Object(map) => map.values().any(|item| mentions(item, word)),
        _ => false,
    }
}
