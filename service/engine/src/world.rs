//! One session's records: the revision's shared defaults, and its own writes over them.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, LazyLock},
};

use foldhash::HashMap;
use itertools::Itertools;
use jiff::Timestamp;
use mockyard_spec::{
    entity::Entity,
    json::{self, Json},
    shape,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::pack::{Pack, TypeId};

/// A record put, or deleted if `record` is `None`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Write {
    #[serde(rename = "type")]
    pub entity: String,
    pub id: String,
    pub record: Option<Json>,
}

impl Write {
    /// Roughly what it takes in memory.
    pub fn weight(&self) -> usize {
        128 + 2 * self.id.len() + self.record.as_ref().map_or(0, |record| record.text().len())
    }
}

#[derive(Clone, Debug)]
pub struct World {
    pack: Arc<Pack>,
    /// What relative dates in the default records count from.
    start: Timestamp,
    /// Only of the types that were written, as there may be hundreds.
    changes: HashMap<TypeId, Changes>,
    weight: usize,
}

/// Records keep their order as a Python dict's do: an update stays in place, a new id goes last.
#[derive(Clone, Debug, Default)]
struct Changes {
    /// The position of every id that was ever written. `None` once it is deleted.
    positions: HashMap<Arc<str>, Option<usize>>,
    /// `None` hides a default record.
    rows: BTreeMap<usize, Option<Row>>,
    added: usize,
    /// Terms and positions. It may hold stale ones, and lacks those of `unindexed`.
    index: BTreeSet<(u32, usize)>,
    unindexed: BTreeSet<usize>,
}

#[derive(Clone, Debug)]
struct Row {
    id: Arc<str>,
    record: Arc<Json>,
}

/// A record as it stands in a world.
pub struct Stored<'a> {
    pub id: &'a str,
    pub text: Cow<'a, str>,
    /// Its position among the default records, if it is the same in every session.
    pub shared: Option<usize>,
}

impl Stored<'_> {
    pub fn parse(&self) -> Value {
        json::parse_trusted(&self.text)
    }
}

/// What takes one write back.
pub(crate) struct Undo {
    of: TypeId,
    id: Arc<str>,
    position: Option<Option<usize>>,
    row: Option<(usize, Option<Option<Row>>)>,
    added: usize,
    weight: usize,
}

impl World {
    pub fn new(pack: Arc<Pack>, start: Timestamp) -> Self {
        Self { changes: HashMap::default(), pack, start, weight: 0 }
    }

    pub fn pack(&self) -> &Arc<Pack> {
        &self.pack
    }

    pub fn entity(&self, of: TypeId) -> &Entity {
        self.pack.entity(of)
    }

    /// Roughly the bytes that this world holds of its own.
    pub fn weight(&self) -> usize {
        self.weight + self.changes.len() * size_of::<Changes>()
    }

    pub fn get(&self, of: TypeId, id: &str) -> Option<Stored<'_>> {
        self.at(of, self.position(of, id)?)
    }

    /// Whether the id names a record, or ever did.
    pub fn is_taken(&self, of: TypeId, id: &str) -> bool {
        self.changes(of).positions.contains_key(id) || self.pack.position(of, id).is_some()
    }

    pub fn all(&self, of: TypeId) -> impl Iterator<Item = Stored<'_>> {
        let defaults = self.pack.count(of);
        let added = self.changes(of).rows.range(defaults..).map(|(position, _)| *position);
        (0..defaults).chain(added).filter_map(move |position| self.at(of, position))
    }

    /// The records whose fields equal the given values, in order, each with its parsed form.
    pub fn find<'a>(
        &'a mut self,
        of: TypeId,
        equal: &'a [(&str, &Value)],
    ) -> impl Iterator<Item = (Stored<'a>, Value)> {
        let world = self.indexed(of);
        let entity = world.entity(of);
        world.candidates(of, equal).filter_map(move |stored| {
            let record = stored.parse();
            equal.iter().all(|(field, wanted)| entity.has(&record, field, wanted)).then_some((stored, record))
        })
    }

    /// Brings the index of changed records up to date. Sessions that never search never pay for it.
    pub(crate) fn indexed(&mut self, of: TypeId) -> &Self {
        if !self.changes.contains_key(&of) {
            return self;
        }
        let (terms, changes) = (self.pack.terms(), self.changes.entry(of).or_default());
        let postings = changes.index.len();
        for position in std::mem::take(&mut changes.unindexed) {
            if let Some(Some(row)) = changes.rows.get(&position) {
                changes.index.extend(terms.in_record(&row.record.parse()).map(|term| (term, position)));
            }
        }
        self.weight += (changes.index.len() - postings) * 24;
        self
    }

    /// Every record that may match, in order, going by the rarest value. Call [`Self::indexed`] first.
    pub(crate) fn candidates(&self, of: TypeId, equal: &[(&str, &Value)]) -> Box<dyn Iterator<Item = Stored<'_>> + '_> {
        // A relative date is indexed by its spelling, not by its value.
        let is_indexed = |field: &str| !self.entity(of).field(field).is_some_and(|field| field.kind.is_time());
        let terms = equal
            .iter()
            .filter(|(field, _)| is_indexed(field))
            .filter_map(|(field, value)| self.pack.terms().of(field, value));
        let changed =
            |term: u32| self.changes(of).index.range((term, 0)..=(term, usize::MAX)).map(|(_, position)| *position);
        let Some(term) =
            terms.min_by_key(|term| self.pack.candidates(of, *term).len() + changed(*term).take(256).count())
        else {
            return Box::new(self.all(of));
        };
        let positions = self.pack.candidates(of, term).merge(changed(term)).dedup();
        Box::new(positions.filter_map(move |position| self.at(of, position)))
    }

    /// In the config's order.
    pub fn written_types(&self) -> impl Iterator<Item = TypeId> + use<> {
        self.changes.keys().copied().sorted()
    }

    /// The ids that have been written, whether or not they now differ from their defaults.
    pub fn written(&self, of: TypeId) -> impl Iterator<Item = &str> {
        let mut written: Vec<_> = self.changes(of).positions.iter().map(|(id, position)| (*position, &**id)).collect();
        written.sort_unstable();
        written.into_iter().map(|(_, id)| id)
    }

    pub fn is_untouched(&self, of: TypeId) -> bool {
        self.changes(of).rows.is_empty() && !self.pack.has_relative_dates(of)
    }

    /// Writes that turn a new world into this one.
    pub fn snapshot(&self) -> Vec<Write> {
        let mut writes = Vec::new();
        for of in self.written_types() {
            let write = |id: &str, record| Write { entity: self.entity(of).name.clone(), id: id.to_owned(), record };
            let changes = self.changes(of);
            let deleted = changes.positions.iter().filter(|(_, position)| position.is_none());
            writes.extend(deleted.map(|(id, _)| write(id, None)));
            writes.extend(changes.rows.iter().map(|(position, row)| match row {
                Some(row) => write(&row.id, Some(Json::clone(&row.record))),
                None => write(self.pack.id(of, *position), None),
            }));
        }
        writes
    }

    pub fn apply(&mut self, writes: impl IntoIterator<Item = Write>) {
        for write in writes {
            let of = self.pack.type_named(&write.entity).expect("a session's writes name its own revision's types");
            self.write(of, write);
        }
    }

    pub(crate) fn write(&mut self, of: TypeId, write: Write) -> Undo {
        let (current, defaults, weight) = (self.position(of, &write.id), self.pack.count(of), self.weight);
        self.weight += write.weight();
        let (id, changes): (Arc<str>, _) = (write.id.into(), self.changes.entry(of).or_default());
        let added = changes.added;
        let (position, row) = match (write.record, current) {
            (Some(record), _) => {
                changes.added += usize::from(current.is_none());
                let position = current.unwrap_or(defaults + added);
                changes.unindexed.insert(position);
                let row = Row { id: id.clone(), record: Arc::new(record) };
                (Some(position), Some((position, changes.rows.insert(position, Some(row)))))
            }
            (None, Some(position)) if position < defaults => {
                (None, Some((position, changes.rows.insert(position, None))))
            }
            (None, Some(position)) => (None, Some((position, changes.rows.remove(&position)))),
            (None, None) => (None, None),
        };
        if let Some((_, Some(Some(replaced)))) = &row {
            self.weight -= 128 + 2 * id.len() + replaced.record.text().len();
        }
        Undo { of, position: changes.positions.insert(id.clone(), position), id, row, added, weight }
    }

    pub(crate) fn undo(&mut self, undo: Undo) {
        let changes = self.changes.entry(undo.of).or_default();
        match undo.position {
            Some(position) => changes.positions.insert(undo.id, position),
            None => changes.positions.remove(&undo.id),
        };
        match undo.row {
            Some((position, Some(row))) => {
                changes.rows.insert(position, row);
                changes.unindexed.insert(position);
            }
            Some((position, None)) => drop(changes.rows.remove(&position)),
            None => {}
        }
        (changes.added, self.weight) = (undo.added, undo.weight);
    }

    fn changes(&self, of: TypeId) -> &Changes {
        static NONE: LazyLock<Changes> = LazyLock::new(Changes::default);
        self.changes.get(&of).unwrap_or(&NONE)
    }

    fn position(&self, of: TypeId, id: &str) -> Option<usize> {
        self.changes(of).positions.get(id).copied().unwrap_or_else(|| self.pack.position(of, id))
    }

    fn at(&self, of: TypeId, position: usize) -> Option<Stored<'_>> {
        if let Some(row) = self.changes(of).rows.get(&position) {
            return row.as_ref().map(|row| Stored { id: &row.id, text: row.record.text().into(), shared: None });
        }
        let record = (position < self.pack.count(of)).then(|| self.pack.record(of, position))?;
        if !record.is_relative {
            return Some(Stored { id: record.id, text: record.text.into(), shared: Some(position) });
        }
        let mut value = json::parse_trusted(record.text);
        shape::resolve_dates(&self.entity(of).shape.field, &mut value, self.start);
        Some(Stored { id: record.id, text: value.to_string().into(), shared: None })
    }
}
