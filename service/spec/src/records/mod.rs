//! Reads an entity type's default records, from the config or from a file.

mod csv;

use std::{collections::HashSet, fmt};

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Value, value::RawValue};

use crate::{
    diagnostic::{Diagnostic, Diagnostics},
    entity::Entity,
    files::{self, Files},
    json::{self, Problem},
    limits,
    read::{Place, Source},
    shape::{self, Reading},
};

/// A checked default record.
pub struct Record<'a> {
    pub id: &'a str,
    pub value: &'a Value,
    pub text: &'a str,
    /// It holds a date such as `now-3d`, so it differs from session to session.
    pub is_relative: bool,
}

/// Takes each record, or says why it cannot.
pub type Sink<'a> = dyn FnMut(Record) -> Result<(), String> + 'a;

/// Reads `records`, the value of that key at `place` in the config.
pub fn read(entity: &Entity, records: &Value, place: &Place, files: &Files, sink: &mut Sink, found: &mut Diagnostics) {
    let mut intake = Intake { entity, sink, found, ids: HashSet::default() };
    let result = match records {
        Value::String(path) => open(path, place, files).and_then(|source| intake.file(&source)),
        inline => intake.yaml(inline.clone(), place),
    };
    found.take(result);
}

fn open(path: &str, place: &Place, files: &Files) -> Result<Source, Diagnostic> {
    let outside =
        || place.error(format!("`{path}` is outside the config's folder")).help("move the file into the folder");
    let missing = || {
        place
            .error(format!("the records file `{path}` does not exist"))
            .help("the path is relative to the config's folder")
    };
    files.source(&files::inner_path(path).ok_or_else(outside)?).ok_or_else(missing)?
}

struct Intake<'a, 'sink> {
    entity: &'a Entity,
    sink: &'a mut Sink<'sink>,
    found: &'a mut Diagnostics,
    ids: HashSet<String, foldhash::fast::RandomState>,
}

impl Intake<'_, '_> {
    fn file(&mut self, source: &Source) -> Result<(), Diagnostic> {
        match source.extension().as_str() {
            "json" => {
                let Listing(items) = source.whole().json()?;
                items.into_iter().try_for_each(|(id, item)| self.json(id.as_deref(), &source.part(item.get())))
            }
            "jsonl" | "ndjson" => source.items().try_for_each(|line| self.json(None, &line)),
            "yaml" | "yml" => {
                let document = source.whole();
                self.yaml(document.yaml()?, &document.root())
            }
            "csv" | "tsv" => csv::read(source, self),
            _ => Err(Diagnostic::error(&source.name, "a records file must end in .json, .jsonl, .yaml or .csv")),
        }
    }

    fn json(&mut self, id: Option<&str>, document: &crate::read::Document) -> Result<(), Diagnostic> {
        self.offer(id, document.json()?, Reading::Exported, |path, message| document.root().down(path).error(message))
    }

    fn yaml(&mut self, records: Value, place: &Place) -> Result<(), Diagnostic> {
        let mut offer = |id: Option<&str>, step: &str, record| {
            self.offer(id, record, Reading::YAML, |path, message| place.at(step).down(path).error(message))
        };
        match records {
            Value::Null => Ok(()),
            Value::Array(items) => {
                items.into_iter().enumerate().try_for_each(|(index, record)| offer(None, &index.to_string(), record))
            }
            Value::Object(map) => map.into_iter().try_for_each(|(id, record)| offer(Some(&id), &id, record)),
            other => Err(place.error(format!("records must be a list or a mapping, not {}", json::describe(&other)))),
        }
    }

    /// A faulty record is noted and reading goes on; `Err` means that it should stop.
    fn offer(
        &mut self,
        filed_under: Option<&str>,
        mut value: Value,
        reading: Reading,
        point: impl Fn(&[String], String) -> Diagnostic,
    ) -> Result<(), Diagnostic> {
        match self.check(filed_under, &mut value, reading) {
            Ok((id, text, is_relative)) => {
                (self.sink)(Record { id: &id, value: &value, text: &text, is_relative })
                    .map_err(|reason| point(&[], reason))?;
                self.ids.insert(id);
                Ok(())
            }
            Err(problem) => {
                let id = filed_under.map(str::to_owned).or_else(|| self.entity.id_in(&value));
                let name = format!("{}{}", self.entity.name, id.map_or_default(|id| format!(" `{id}`")));
                let error = point(&problem.path, format!("{name}: {}", problem.sentence("the record")));
                if self.found.is_full() {
                    return Err(error);
                }
                self.found.push(error);
                Ok(())
            }
        }
    }

    fn check(
        &self,
        filed_under: Option<&str>,
        value: &mut Value,
        reading: Reading,
    ) -> Result<(String, String, bool), Problem> {
        let id = self.entity.prepare(filed_under, value, reading)?;
        if self.ids.contains(&id) {
            return Err(Problem::new("has the same id as an earlier one"));
        }
        let text = serde_json::to_string(value).expect("a JSON value serializes");
        if text.len() > limits::RECORD_BYTES {
            return Err(Problem::new(format!("is larger than {}", limits::size(limits::RECORD_BYTES))));
        }
        let is_relative = shape::resolve_dates(&self.entity.shape.field, value, jiff::Timestamp::UNIX_EPOCH);
        self.entity.shape.validate(value)?;
        Ok((id, text, is_relative))
    }
}

/// A JSON file's records, still as text, so that a large file is never held parsed.
struct Listing<'a>(Vec<(Option<String>, &'a RawValue)>);

impl<'de> Deserialize<'de> for Listing<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Listing<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of records, or a mapping from id to record")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut access: A) -> Result<Self, A::Error> {
        while let Some(record) = access.next_element()? {
            self.0.push((None, record));
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut access: A) -> Result<Self, A::Error> {
        while let Some((id, record)) = access.next_entry()? {
            self.0.push((Some(id), record));
        }
        Ok(self)
    }
}
