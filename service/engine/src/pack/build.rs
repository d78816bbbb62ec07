//! Checks the default records and lays them out as a [`Pack`].

use std::hash::{BuildHasher, RandomState};

use indexmap::{IndexMap, IndexSet};
use mockyard_spec::{
    config::WorldState,
    definition::Entities,
    diagnostic::Diagnostics,
    files::Files,
    json, limits,
    read::Place,
    records::{self, Record},
    words,
};

use super::{Footer, Pack, RELATIVE, Table, Terms, TypeId};
use crate::ids::IdStyleGuess;

/// The ids that each `ref` field holds, by entity type, field and target type.
type References<'a> = IndexMap<(&'a str, &'a str, &'a str), IndexSet<String>>;

/// `place` is that of `entity_types` in the config.
pub fn build(
    world: &WorldState,
    entities: &Entities,
    handlers: String,
    files: &Files,
    place: &Place,
    found: &mut Diagnostics,
) -> Pack {
    let terms = Terms { seed: RandomState::new().hash_one(0) };
    let (mut bytes, mut tables, mut references, mut total) = (Vec::new(), Vec::new(), References::new(), 0);
    for (name, entity) in entities {
        let (mut rows, mut index, mut ids) = (Vec::new(), Vec::new(), IdStyleGuess::new(entity));
        let fields = &entity.shape.field.fields;
        let mut add = |record: Record| {
            total += 1;
            if total > limits::REVISION_RECORDS {
                return Err(format!("there are more than {} default records", limits::REVISION_RECORDS));
            }
            // CSV repeats no keys, so its records grow when they become JSON.
            if bytes.len() > 2 * limits::REVISION_BYTES {
                return Err(format!(
                    "as JSON, the default records take more than {}",
                    limits::size(2 * limits::REVISION_BYTES)
                ));
            }
            let record_terms = terms.in_record(record.value).chain([terms.hash(None, record.id)]);
            index.extend(record_terms.map(|term| u64::from(term) << 32 | rows.len() as u64));
            let text_bytes = record.text.len() as u32 | if record.is_relative { RELATIVE } else { 0 };
            rows.push((bytes.len() as u128) << 64 | (record.id.len() as u128) << 32 | u128::from(text_bytes));
            bytes.extend_from_slice(record.id.as_bytes());
            bytes.extend_from_slice(record.text.as_bytes());
            ids.see(record.id);
            for (field, target) in fields.iter().filter_map(|(name, field)| Some((name, field.reference.as_ref()?))) {
                let held = json::scalar_text(&record.value[field]).map(String::from);
                references.entry((name, field, target)).or_default().extend(held);
            }
            Ok(())
        };
        if let Some(config) = world.entity_types.get(name) {
            records::read(entity, &config.records, &place.down([name, "records"]), files, &mut add, found);
        }
        index.sort_unstable();
        index.dedup();
        let has_relative_dates = rows.iter().any(|row| *row as u32 & RELATIVE != 0);
        let rows_at = bytes.len();
        bytes.extend(rows.into_iter().flat_map(u128::to_le_bytes));
        let index_at = bytes.len();
        bytes.extend(index.into_iter().flat_map(u64::to_le_bytes));
        tables.push(Table {
            rows: rows_at..index_at,
            index: index_at..bytes.len(),
            ids: ids.finish(),
            has_relative_dates,
        });
    }

    let surfaces =
        world.user_surfaces.as_ref().map(|surfaces| surfaces.iter().map(|surface| surface.name.clone()).collect());
    let pack = Pack::seal(bytes, &Footer { entities, tables, terms, handlers, surfaces });
    if !found.has_errors() {
        warn_of_dangling(&pack, references, entities, place, found);
    }
    pack
}

fn warn_of_dangling(pack: &Pack, references: References, entities: &Entities, place: &Place, found: &mut Diagnostics) {
    for ((entity, field, target), ids) in references {
        let Some(of) = entities.get_index_of(target).map(TypeId) else { continue };
        let missing: Vec<&String> = ids.iter().filter(|id| pack.position(of, id).is_none()).collect();
        if !missing.is_empty() {
            let message = format!(
                "`{entity}.{field}` refers to {}, which no default `{target}` has as its id",
                words::all_of(missing)
            );
            found.push(place.down([entity, "fields", field, "ref"]).error(message).warning());
        }
    }
}
