//! Pairs the ids that two sessions generated, so that creating the same records in another order is no difference.
//!
//! Each id is described by the records that mention it, with the other ids described in turn (colour refinement).
//! Ids that are described alike on both sides are paired, the best described first.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    hash::{DefaultHasher, Hash, Hasher},
};

use aho_corasick::{AhoCorasick, MatchKind};
use indexmap::{IndexMap, IndexSet};
use mockyard_spec::{field::Field, json, words};
use serde_json::Value;

use crate::{pack::TypeId, session::Session, world::World};

const REFINEMENTS: usize = 3;
/// After this many rounds of pairing, ids that are still described alike are paired in order.
const CAREFUL_ROUNDS: usize = 32;

/// By type and common id: the session's own id, and the record unless it is deleted.
pub type Records = IndexMap<(TypeId, String), (String, Option<Value>)>;
/// What to write for the generated id of this index.
type Naming<'a> = &'a dyn Fn(usize) -> String;

/// What one session wrote.
pub struct Side<'a> {
    start: &'a World,
    records: Vec<(TypeId, &'a str, Option<Value>)>,
    generated: IndexSet<(TypeId, String)>,
    /// Finds the generated ids that are more than digits, and so can be told in any text; with their indices.
    finder: (AhoCorasick, Vec<usize>),
    /// For each generated id that is used, the records that mention it.
    mentions: BTreeMap<usize, BTreeSet<usize>>,
}

impl<'a> Side<'a> {
    /// `compared` cuts a record to what is compared.
    pub fn new(
        session: &'a Session,
        start: &'a World,
        types: &[TypeId],
        compared: impl Fn(TypeId, Option<Value>) -> Option<Value>,
    ) -> Self {
        let written = types.iter().flat_map(|of| session.world.written(*of).map(|id| (*of, id)));
        let records =
            written.map(|(of, id)| (of, id, compared(of, session.world.get(of, id).map(|stored| stored.parse()))));
        let records = records.filter(|(of, id, record)| record.is_some() || start.get(*of, id).is_some()).collect();
        let generated: IndexSet<_> = session.drawn_ids().filter(|(of, id)| !start.is_taken(*of, id)).collect();
        let wordy = generated.iter().enumerate().filter(|(_, (_, id))| !id.bytes().all(|byte| byte.is_ascii_digit()));
        let (indices, ids): (Vec<usize>, Vec<&String>) = wordy.map(|(index, (_, id))| (index, id)).unzip();
        let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(ids);
        let finder = (finder.expect("a session's ids are within the automaton's limits"), indices);

        let side = Self { start, records, generated, finder, mentions: BTreeMap::new() };
        let mentions = RefCell::new(BTreeMap::<usize, BTreeSet<usize>>::new());
        for record in (0..side.records.len()).filter(|_| !side.generated.is_empty()) {
            side.renamed(record, &|index| {
                mentions.borrow_mut().entry(index).or_default().insert(record);
                String::new()
            });
        }
        Self { mentions: mentions.into_inner(), ..side }
    }

    fn renamed(&self, record: usize, name: Naming) -> (String, Option<Value>) {
        let (of, id, record) = &self.records[record];
        let field = &self.start.entity(*of).shape.field;
        let rewritten = record.as_ref().map(|record| self.rewrite(record, Some(field), None, Some(*of), name));
        (self.rewrite_text(id, Some(*of), name), rewritten)
    }

    /// The generated id that this whole text is. Digits alone are one only where the field says so.
    fn index_of(&self, text: &str, refers_to: Option<TypeId>) -> Option<usize> {
        let found = || self.finder.0.find(text).filter(|found| found.len() == text.len());
        (refers_to.and_then(|of| self.generated.get_index_of(&(of, text.to_owned()))))
            .or_else(|| found().map(|found| self.finder.1[found.pattern()]))
    }

    fn rewrite_text(&self, text: &str, refers_to: Option<TypeId>, name: Naming) -> String {
        if let Some(index) = self.index_of(text, refers_to) {
            return name(index);
        }
        let mut rewritten = String::new();
        self.finder.0.replace_all_with(text, &mut rewritten, |found, id, rewritten| {
            let is_inside_word = text[..found.start()].ends_with(char::is_alphanumeric)
                || text[found.end()..].starts_with(char::is_alphanumeric);
            *rewritten += &if is_inside_word { id.to_owned() } else { name(self.finder.1[found.pattern()]) };
            true
        });
        rewritten
    }

    /// `own` is the record's type, at its top level.
    fn rewrite(
        &self,
        value: &Value,
        field: Option<&Field>,
        refers_to: Option<TypeId>,
        own: Option<TypeId>,
        name: Naming,
    ) -> Value {
        let pack = self.start.pack();
        let refers_to = field.and_then(|field| pack.type_named(field.reference.as_ref()?).ok()).or(refers_to);
        let generated = |value: &Value| self.index_of(&json::scalar_text(value)?, refers_to);
        match value {
            _ if self.generated.is_empty() => value.clone(),
            Value::String(text) => self.rewrite_text(text, refers_to, name).into(),
            Value::Array(items) => {
                let field = field.and_then(|field| field.items.as_deref());
                // Handlers append new ids as they make them, so their order says nothing.
                let mut ids: Vec<String> = items.iter().filter_map(generated).map(name).collect();
                ids.sort_unstable_by(|left, right| right.cmp(left));
                let item = |item| match generated(item) {
                    Some(_) => ids.pop().into(),
                    None => self.rewrite(item, field, refers_to, None, name),
                };
                items.iter().map(item).collect()
            }
            Value::Object(map) => {
                let entry = |(key, item): (&String, &Value)| {
                    let squashed = words::squash(key);
                    let is_named_for = |of: &TypeId| {
                        let ending = squashed.strip_prefix(&words::squash(&pack.entity(*of).name));
                        matches!(ending, Some("id" | "ids" | "s"))
                    };
                    let is_key = |of: &TypeId| pack.entity(*of).key == [key.as_str()];
                    let inner = own.filter(is_key).or_else(|| pack.types().find(is_named_for));
                    let field = field.and_then(|field| field.fields.get(key));
                    (self.rewrite_text(key, refers_to, name), self.rewrite(item, field, inner, None, name))
                };
                map.iter().map(entry).collect()
            }
            _ => generated(value).map_or_else(|| value.clone(), |index| name(index).into()),
        }
    }

    /// For the ids that are not `paired`: their types, and then ever finer descriptions.
    fn descriptions(&self, paired: &BTreeMap<usize, usize>) -> Vec<BTreeMap<usize, u64>> {
        let unpaired = || self.mentions.iter().filter(|(index, _)| !paired.contains_key(index));
        let mut rounds =
            vec![unpaired().map(|(index, _)| (*index, self.generated[*index].0.0 as u64)).collect::<BTreeMap<_, _>>()];
        for round in 0..REFINEMENTS {
            let describe = |(own, records): (&usize, &BTreeSet<usize>)| {
                let name = |index| match paired.get(&index) {
                    _ if index == *own => "\0itself".to_owned(),
                    Some(pair) => format!("\0pair {pair}"),
                    None => format!("\0like {}", rounds[round][&index]),
                };
                let of_record = |record: &usize| {
                    let (id, value) = self.renamed(*record, &name);
                    hash((self.records[*record].0, id, value.as_ref().map(hash_by_value)))
                };
                (*own, hash((rounds[round][own], records.iter().map(of_record).fold(0, u64::wrapping_add))))
            };
            rounds.push(unpaired().map(describe).collect());
        }
        rounds
    }

    fn records(&self, name: Naming) -> Records {
        let record = |(index, (of, own_id, _)): (usize, &(TypeId, &str, _))| {
            let (id, value) = self.renamed(index, name);
            ((*of, id), ((*own_id).to_owned(), value))
        };
        self.records.iter().enumerate().map(record).collect()
    }
}

/// Both sides' records, with the ids of `actual` for those that are paired.
pub fn under_one_renaming(expected: &Side, actual: &Side) -> [Records; 2] {
    // Each maps a side's own index to that of `actual`.
    let mut paired = [BTreeMap::new(), BTreeMap::new()];
    for round in 0.. {
        let described = [expected.descriptions(&paired[0]), actual.descriptions(&paired[1])];
        let alike = |level: usize| {
            let mut groups: IndexMap<u64, [Vec<usize>; 2]> = IndexMap::new();
            for (side, levels) in described.iter().enumerate() {
                levels[level]
                    .iter()
                    .for_each(|(index, description)| groups.entry(*description).or_default()[side].push(*index));
            }
            let groups: Vec<_> =
                groups.into_values().filter(|group| group.iter().all(|side| !side.is_empty())).collect();
            (!groups.is_empty()).then_some(groups)
        };
        let Some(groups) = (0..=REFINEMENTS).rev().find_map(alike) else { break };
        let is_safe = |group: &&[Vec<usize>; 2]| round >= CAREFUL_ROUNDS || group.iter().all(|side| side.len() == 1);
        let mut pairs: Vec<(&usize, &usize)> =
            groups.iter().filter(is_safe).flat_map(|[left, right]| left.iter().zip(right)).collect();
        if pairs.is_empty() {
            pairs.push((&groups[0][0][0], &groups[0][1][0]));
        }
        for (left, right) in pairs {
            paired[0].insert(*left, *right);
            paired[1].insert(*right, *right);
        }
    }
    let expected_name = |index| match paired[0].get(&index) {
        Some(pair) => actual.generated[*pair].1.clone(),
        None => format!("(new {})", expected.generated[index].1),
    };
    [expected.records(&expected_name), actual.records(&|index| actual.generated[index].1.clone())]
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Alike for values that are [`json::same`].
fn hash_by_value(value: &Value) -> u64 {
    match value {
        Value::Array(items) => hash(items.iter().map(hash_by_value).collect::<Vec<_>>()),
        Value::Object(map) => map.iter().map(|(key, item)| hash((key, hash_by_value(item)))).fold(1, u64::wrapping_add),
        scalar => hash((scalar.is_string(), json::scalar_text(scalar))),
    }
}
