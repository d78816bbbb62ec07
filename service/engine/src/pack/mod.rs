//! A revision's default records as one indexed, read-only block of bytes, which the server and
//! its workers map. It is a cache built from the revision's files, so its layout is not a promise.
//!
//! For each entity type: ids and JSON texts, then a row per record, then a sorted index of terms.
//! A JSON footer says where they are, and the last eight bytes say where the footer is.

mod build;

use std::{collections::HashMap, hash::BuildHasher, sync::OnceLock};

use bytes::Bytes;
use mockyard_spec::{definition::Entities, entity::Entity, field::Field, json, words};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::build::build;
use crate::{answer::names, ids::IdStyle};

/// An entity type, by its position in the config.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TypeId(pub usize);

#[derive(Debug)]
pub struct Pack {
    bytes: Bytes,
    footer: Footer<Entities>,
    by_id_name: OnceLock<HashMap<String, TypeId>>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Footer<E> {
    entities: E,
    tables: Vec<Table>,
    terms: Terms,
    handlers: String,
    surfaces: Option<Vec<String>>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Table {
    rows: std::ops::Range<usize>,
    index: std::ops::Range<usize>,
    ids: IdStyle,
    has_relative_dates: bool,
}

/// Where the id starts, its length, and the length of the text that follows it.
const ROW_BYTES: usize = 16;
/// The top bit of a text's length.
const RELATIVE: u32 = 1 << 31;

pub struct DefaultRecord<'a> {
    pub id: &'a str,
    pub text: &'a str,
    pub is_relative: bool,
}

/// Hashes what records are looked up by. Collisions are harmless: every candidate is checked.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Terms {
    seed: u64,
}

impl Terms {
    fn hash(self, field: Option<&str>, text: &str) -> u32 {
        foldhash::quality::FixedState::with_seed(self.seed).hash_one((field, text)) as u32
    }

    /// `None` for values that are not indexed.
    pub fn of(self, field: &str, value: &Value) -> Option<u32> {
        json::scalar_text(value).map(|text| self.hash(Some(field), &text))
    }

    pub fn in_record(self, record: &Value) -> impl Iterator<Item = u32> {
        record.as_object().into_iter().flatten().filter_map(move |(field, value)| self.of(field, value))
    }
}

impl Pack {
    pub fn open(bytes: Bytes) -> serde_json::Result<Self> {
        let (rest, start) = bytes.split_last_chunk().unwrap_or((&[], &[0; 8]));
        let footer = serde_json::from_slice(rest.get(u64::from_le_bytes(*start) as usize..).unwrap_or_default())?;
        Ok(Self { bytes, footer, by_id_name: OnceLock::new() })
    }

    fn seal(mut bytes: Vec<u8>, footer: &Footer<impl Serialize>) -> Self {
        let footer_at = bytes.len() as u64;
        bytes.extend_from_slice(json::Json::of(footer).text().as_bytes());
        bytes.extend(footer_at.to_le_bytes());
        Self::open(bytes.into()).expect("a pack reads back as it was written")
    }

    /// The same records, for another `mocks.star`.
    #[must_use]
    pub fn with_handlers(self, handlers: &str) -> Self {
        if self.footer.handlers == handlers {
            return self;
        }
        let records = &self.bytes[..self.footer.tables.last().map_or(0, |table| table.index.end)];
        Self::seal(records.to_vec(), &Footer { handlers: handlers.to_owned(), ..self.footer })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The text of `mocks.star`.
    pub fn handlers(&self) -> &str {
        &self.footer.handlers
    }

    /// The declared user surfaces, if the config declares any list of them.
    pub fn surfaces(&self) -> Option<&[String]> {
        self.footer.surfaces.as_deref()
    }

    pub fn types(&self) -> impl ExactSizeIterator<Item = TypeId> + use<> {
        (0..self.footer.tables.len()).map(TypeId)
    }

    pub fn type_named(&self, name: &str) -> Result<TypeId, String> {
        type_named(&self.footer.entities, name)
    }

    pub fn entity(&self, of: TypeId) -> &Entity {
        &self.footer.entities[of.0]
    }

    /// The type whose id a field or an argument holds: by its `ref`, or else by a name such as `user_id` or `userIds`.
    pub fn referred_by(&self, name: &str, field: &Field) -> Option<TypeId> {
        if let Some(declared) =
            field.reference.as_ref().or(field.items.as_ref().and_then(|items| items.reference.as_ref()))
        {
            return self.type_named(declared).ok();
        }
        let by_id_name = self.by_id_name.get_or_init(|| {
            let names = |of: TypeId| {
                let entity = self.entity(of);
                let (own, key) = (names::singular(&words::squash(&entity.name)), words::squash(&entity.key.concat()));
                key.starts_with(&own).then_some(key).into_iter().chain([own + "id"]).map(move |name| (name, of))
            };
            // Backwards, so that of two types with one name the first stays.
            (0..self.footer.tables.len()).rev().map(TypeId).flat_map(names).collect()
        });
        by_id_name.get(&names::singular(&words::squash(name))).copied()
    }

    pub fn id_style(&self, of: TypeId) -> &IdStyle {
        &self.footer.tables[of.0].ids
    }

    pub fn has_relative_dates(&self, of: TypeId) -> bool {
        self.footer.tables[of.0].has_relative_dates
    }

    pub fn terms(&self) -> Terms {
        self.footer.terms
    }

    pub fn count(&self, of: TypeId) -> usize {
        self.footer.tables[of.0].rows.len() / ROW_BYTES
    }

    pub fn record(&self, of: TypeId, position: usize) -> DefaultRecord<'_> {
        let (id, text, is_relative) = self.row(of, position);
        DefaultRecord { id: as_text(id), text: as_text(text), is_relative }
    }

    pub fn id(&self, of: TypeId, position: usize) -> &str {
        as_text(self.row(of, position).0)
    }

    pub fn position(&self, of: TypeId, id: &str) -> Option<usize> {
        self.candidates(of, self.terms().hash(None, id)).find(|position| self.id(of, *position) == id)
    }

    fn row(&self, of: TypeId, position: usize) -> (&[u8], &[u8], bool) {
        let rows = self.bytes[self.footer.tables[of.0].rows.clone()].as_chunks::<ROW_BYTES>().0;
        let row = u128::from_le_bytes(rows[position]);
        let (start, id_bytes, text_bytes) = ((row >> 64) as usize, (row >> 32) as u32 as usize, row as u32);
        let (id, text) = self.bytes[start..start + id_bytes + (text_bytes & !RELATIVE) as usize].split_at(id_bytes);
        (id, text, text_bytes & RELATIVE != 0)
    }

    /// The positions of the records that may hold `term`, in order.
    pub fn candidates(&self, of: TypeId, term: u32) -> impl ExactSizeIterator<Item = usize> {
        let index = self.bytes[self.footer.tables[of.0].index.clone()].as_chunks::<8>().0;
        let term_of = |posting: &[u8; 8]| (u64::from_le_bytes(*posting) >> 32) as u32;
        let from = index.partition_point(|posting| term_of(posting) < term);
        let to = index.partition_point(|posting| term_of(posting) <= term);
        index[from..to].iter().map(|posting| u64::from_le_bytes(*posting) as u32 as usize)
    }
}

fn as_text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).expect("the pack was built from text")
}

pub(crate) fn type_named(entities: &Entities, name: &str) -> Result<TypeId, String> {
    let unknown =
        || format!("unknown entity type `{}`; {}", words::clip(name, 100), words::suggest(name, entities.keys()));
    entities.get_index_of(name).map(TypeId).ok_or_else(unknown)
}
