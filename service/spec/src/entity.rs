//! Entity types, and what makes a record of one.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    config::EntityConfig,
    diagnostic::Diagnostics,
    field::Field,
    json::{self, Problem},
    read::Place,
    shape::{self, Reading, Role, Shape},
    words,
};

/// Stands between the parts of an id whose key has several fields.
const KEY_SEPARATOR: char = '|';

#[derive(Debug, Deserialize)]
#[serde(try_from = "Declaration")]
pub struct Entity {
    pub name: String,
    /// The key's fields. They need not be declared: a mapping's records may hold no id at all.
    pub key: Vec<String>,
    pub shape: Shape,
}

/// An [`Entity`] before its validator is compiled.
#[derive(Serialize, Deserialize)]
pub struct Declaration {
    name: String,
    key: Vec<String>,
    record: Field,
}

impl TryFrom<Declaration> for Entity {
    type Error = String;

    fn try_from(Declaration { name, key, record }: Declaration) -> Result<Self, String> {
        let shape = Shape::of(record).map_err(|problem| problem.sentence(&format!("`{name}`")))?;
        Ok(Self { name, key, shape })
    }
}

impl Serialize for Entity {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Declaration { name: self.name.clone(), key: self.key.clone(), record: self.shape.field.clone() }
            .serialize(serializer)
    }
}

impl Entity {
    pub fn compile(
        name: &str,
        config: &EntityConfig,
        entities: &[String],
        place: &Place,
        found: &mut Diagnostics,
    ) -> Option<Self> {
        let unstated: Vec<&String> =
            config.fields.iter().filter(|(_, field)| field.required.is_none()).map(|(name, _)| name).collect();
        if let Some(first) = unstated.first() {
            let message = format!("`{name}` does not state `required` for {}", words::all_of(&unstated));
            let help = "such a field is taken as optional; write `required: true` or `required: false`";
            found.push(place.down(["fields", first]).key_error(message).help(help).warning());
        }
        for part in config.key.iter().filter(|part| !config.fields.is_empty() && !config.fields.contains_key(*part)) {
            let unknown = place.at("key").error(format!("the key `{part}` is not a field of `{name}`"));
            found.push(unknown.help(words::suggest(part, config.fields.keys())));
        }
        let typed_id = format!("{name}_id");
        let key = match config.key.is_empty() {
            false => config.key.clone(),
            true if config.fields.contains_key("id") => vec!["id".to_owned()],
            true => {
                let declared = config.fields.keys().find(|field| words::squash(field) == words::squash(&typed_id));
                vec![declared.cloned().unwrap_or_else(|| "id".to_owned())]
            }
        };
        let mut record = Field::object(config.fields.clone());
        shape::settle(&mut record, Role::Data, entities, place, found);
        if found.has_errors() {
            return None;
        }
        found
            .take(Declaration { name: name.to_owned(), key, record }.try_into().map_err(|message| place.error(message)))
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.shape.field.fields.get(name)
    }

    /// Whether the field holds an id, and so compares as text.
    pub fn is_id_field(&self, name: &str) -> bool {
        self.key.iter().any(|part| part == name) || self.field(name).is_some_and(|field| field.reference.is_some())
    }

    /// Whether a record's `field` equals `wanted`. A field that is absent equals null.
    pub fn has(&self, record: &Value, field: &str, wanted: &Value) -> bool {
        self.equals(field, &record[field], wanted)
    }

    pub fn equals(&self, field: &str, held: &Value, wanted: &Value) -> bool {
        json::same(held, wanted) || (self.is_id_field(field) && json::same_text(wanted, held))
    }

    /// The id that the values of the key's fields make.
    pub fn id_from<'a>(&self, parts: impl IntoIterator<Item = &'a Value>) -> Option<String> {
        let parts: Vec<_> = parts.into_iter().map(json::scalar_text).collect::<Option<_>>()?;
        match &parts[..] {
            _ if parts.len() != self.key.len() => None,
            [only] => Some(only.to_string()),
            _ => {
                let escape = |part: &str| part.replace('%', "%25").replace(KEY_SEPARATOR, "%7C");
                Some(parts.iter().map(|part| escape(part)).collect::<Vec<_>>().join(&KEY_SEPARATOR.to_string()))
            }
        }
    }

    /// The id that a record holds in its key.
    pub fn id_in(&self, record: &Value) -> Option<String> {
        let by_convention = || self.id_from([&record[format!("{}_id", self.name)]]);
        let is_implicit = || self.key == ["id"] && self.field("id").is_none();
        self.id_from(self.key.iter().map(|part| &record[part])).or_else(|| is_implicit().then(by_convention)?)
    }

    /// The value that the key's field takes for `id`.
    pub fn key_value(&self, part: &str, id: &str) -> Value {
        let is_numeric = self.field(part).is_some_and(|field| field.kind.is_numeric());
        id.parse().ok().filter(|_| is_numeric).map_or_else(|| Value::from(id), Value::Number)
    }

    /// All but validation: types and defaults, and agreement between the record and the id that
    /// it is filed under, if it is. Returns its id.
    pub fn prepare(&self, filed_under: Option<&str>, record: &mut Value, reading: Reading) -> Result<String, Problem> {
        let Value::Object(map) = record else {
            return Err(Problem::new(format!("must be an object, not {}", json::describe(record))));
        };
        let parts: Vec<String> = match filed_under {
            Some(id) if self.key.len() == 1 => vec![id.to_owned()],
            Some(id) => id.split(KEY_SEPARATOR).map(|part| part.replace("%7C", "|").replace("%25", "%")).collect(),
            None => Vec::new(),
        };
        for (index, (name, part)) in self.key.iter().zip(&parts).enumerate() {
            if self.field(name).is_some() && !map.contains_key(name) {
                map.shift_insert(index.min(map.len()), name.clone(), self.key_value(name, part));
            }
        }
        shape::prepare(&self.shape.field, record, reading)?;

        let is_declared = self.key.iter().all(|part| self.field(part).is_some());
        match (filed_under, self.id_in(record)) {
            (Some(id), Some(held)) if is_declared && held != id => {
                let complaint = format!("is `{held}`, but the record is filed under the id `{id}`");
                Err(Problem::new(complaint).under(&self.key[0]))
            }
            (Some(""), _) => Err(Problem::new("has an empty id")),
            (Some(id), _) => Ok(id.to_owned()),
            (None, Some(held)) if !held.is_empty() => Ok(held),
            (None, _) => Err(Problem::new(format!(
                "has no id in {}; give it one, or name the identifying field under `key`",
                words::all_of(&self.key)
            ))),
        }
    }

    /// Makes `record` fit to be stored under `id`. Relative dates count from `now`.
    pub fn admit(
        &self,
        id: Option<&str>,
        record: &mut Value,
        reading: Reading,
        now: jiff::Timestamp,
    ) -> Result<String, Problem> {
        let id = self.prepare(id, record, reading)?;
        shape::resolve_dates(&self.shape.field, record, now);
        self.shape.validate(record)?;
        Ok(id)
    }
}
