//! The records that conversations read, each as it was before its conversation changed it.

use std::collections::HashSet;

use indexmap::IndexMap;
use mockyard_engine::{answer::names, revision::Revision};
use mockyard_spec::{
    json::{self, Object},
    shape::Reading,
    words::squash,
};
use serde_json::{Value, json};

use super::{Conversation, Exchange, forms};

/// By entity type and id. The first sighting of a record counts.
#[derive(Default)]
pub struct Sightings {
    pub records: IndexMap<String, IndexMap<String, Value>>,
    /// For each declared type that a record did not fit: why.
    pub misfits: IndexMap<String, String>,
    /// For the types that the config lacks.
    keys: IndexMap<String, String>,
}

pub(super) fn may_write(tool: &str, revision: &Revision) -> bool {
    match revision.tools.get(tool).map(|served| &served.report) {
        Some(report) if !report.writes.is_empty() => true,
        Some(report) if !report.reads.is_empty() => false,
        _ => !names::only_reads(tool),
    }
}

fn scalars(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(scalars).collect(),
        Value::Object(fields) => fields.values().flat_map(scalars).collect(),
        scalar => json::scalar_text(scalar).into_iter().map(Into::into).collect(),
    }
}

impl Sightings {
    pub fn of<'a>(conversations: impl IntoIterator<Item = &'a Conversation>, revision: &Revision) -> Self {
        let mut sightings = Self::default();
        for conversation in conversations {
            // Ids that a write has named or made: what is read of them afterwards is not how things started.
            let mut touched = HashSet::new();
            for Exchange { tool, args, outcome } in conversation.exchanges() {
                let Ok(result) = outcome else { continue };
                if may_write(tool, revision) {
                    touched.extend(scalars(args));
                    touched.extend(
                        result
                            .as_object()
                            .into_iter()
                            .flatten()
                            .filter(|(key, _)| squash(key).ends_with("id"))
                            .flat_map(|(_, id)| scalars(id)),
                    );
                } else {
                    sightings.see(tool, args, &result, &touched, revision);
                }
            }
        }
        sightings
    }

    fn see(
        &mut self,
        tool: &str,
        args: &Value,
        result: &Value,
        touched: &HashSet<String>,
        revision: &Revision,
    ) -> Option<()> {
        let (words, pack) = (names::words(tool), &revision.pack);
        let object = words.split(|word| names::PREPOSITIONS.contains(&word.as_str())).next()?;
        let noun = names::singular(
            object.iter().rfind(|word| names::verb(word).is_none() && !names::FILLERS.contains(&word.as_str()))?,
        );
        let entity =
            pack.types().map(|of| pack.entity(of)).find(|entity| names::singular(&squash(&entity.name)) == noun);
        let name = entity.map_or(&noun, |entity| &entity.name);

        let is_many = |field: &&String| {
            names::singular(&squash(field)) == noun || ["items", "results", "data"].contains(&field.as_str())
        };
        let held = result
            .as_object()
            .and_then(|fields| fields.get(fields.keys().find(is_many)?))
            .filter(|held| held.is_array() || held.is_object());
        let held = held.filter(|_| result.get("id").or(result.get(format!("{noun}_id"))).is_none()).unwrap_or(result);
        for record in
            held.as_array().map_or(std::slice::from_ref(held), Vec::as_slice).iter().filter(|record| record.is_object())
        {
            let key_in = |holder: &Value| {
                let keys = || holder.as_object().into_iter().flat_map(Object::keys);
                let key = ["id", "number", "code"]
                    .iter()
                    .find_map(|end| keys().find(|key| squash(key) == format!("{noun}{end}")));
                let key = key.or_else(|| keys().find(|key| *key == "id"))?;
                Some((key.clone(), json::scalar_text(&holder[key])?.into_owned()))
            };
            let found = key_in(record).or_else(|| key_in(args).filter(|_| held.is_object()));
            let id = entity.and_then(|entity| entity.id_in(record)).or(found.clone().map(|(_, id)| id));
            let Some(id) = id.filter(|id| !touched.contains(id) && !id.is_empty()) else { continue };
            let misfit = entity.and_then(|entity| {
                entity.admit(Some(&id), &mut record.clone(), Reading::Exported, Default::default()).err()
            });
            if let Some(misfit) = misfit {
                self.misfits.entry(name.clone()).or_insert_with(|| misfit.sentence("the record"));
            } else {
                self.keys.extend(found.filter(|_| entity.is_none()).map(|(key, _)| (name.clone(), key)));
                // A list may show less of a record than a read of it alone does.
                let known = self.records.entry(name.clone()).or_default().entry(id).or_insert_with(|| json!({}));
                for (field, value) in record.as_object()? {
                    known.as_object_mut()?.entry(field).or_insert_with(|| value.clone());
                }
            }
        }
        Some(())
    }

    /// The declaration of a type that the config lacks.
    pub fn declaration(&self, name: &str) -> Option<Value> {
        let (key, mut fields) = (self.keys.get(name)?, forms::fields(&self.records[name].values().collect::<Vec<_>>()));
        // A later trace may show a record without one of the others.
        fields.iter_mut().for_each(|(name, field)| field["required"] = (name == key).into());
        Some(if fields.contains_key(key) {
            json!({ "key": key, "fields": fields })
        } else {
            json!({ "fields": fields })
        })
    }

    /// The patch that makes the default records what was seen.
    pub fn state(&self, revision: &Revision) -> Object {
        let (pack, mut state) = (&revision.pack, Object::new());
        for (name, of, records) in
            self.records.iter().filter_map(|(name, records)| Some((name, pack.type_named(name).ok()?, records)))
        {
            for (id, seen) in records {
                let default = pack
                    .position(of, id)
                    .map_or_default(|position| json::parse_trusted(pack.record(of, position).text));
                let differing =
                    seen.as_object().into_iter().flatten().filter(|(field, value)| !json::same(value, &default[field]));
                let patch: Object =
                    differing.map(|(field, value)| (field.clone(), patch(&default[field], value))).collect();
                if !patch.is_empty() {
                    state.entry(name).or_insert_with(|| json!({}))[id] = patch.into();
                }
            }
        }
        state
    }
}

/// The merge patch from `before` to `after`.
fn patch(before: &Value, after: &Value) -> Value {
    let (Value::Object(old), Value::Object(new)) = (before, after) else { return after.clone() };
    let gone = old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key.clone(), Value::Null));
    let changed = new
        .iter()
        .filter(|(key, value)| !json::same(&before[key], value))
        .map(|(key, value)| (key.clone(), patch(&before[key], value)));
    gone.chain(changed).collect()
}
