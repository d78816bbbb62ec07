//! Default records for the entity types that have none of the user's.

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use mockyard_authoring::{
    generated::{Draft, records_path},
    yaml,
};
use mockyard_engine::{
    draws::Stream,
    pack::{Pack, TypeId},
};
use mockyard_spec::{
    entity::Entity,
    failure::Failure,
    field::{Field, Kind},
    files,
    json::{self, Object},
    shape::{Reading, Shape},
};
use serde_json::{Value, json};

use super::{Request, values::Maker};
use crate::rehearse;

pub async fn generate(draft: &mut Draft, request: &Request<'_>, notes: &mut Vec<String>) -> Result<(), Failure> {
    let source =
        draft.source(files::CONFIG)?.ok_or_else(|| Failure::usage(format!("there is no {}", files::CONFIG)))?;
    let before = source.whole().yaml()?;
    let mut config = before.clone();
    let mut places: IndexMap<String, String> = IndexMap::new();
    for (name, entity) in
        config.pointer_mut("/world_state/entity_types").and_then(Value::as_object_mut).into_iter().flatten()
    {
        let Some(fields) = entity["fields"].as_object().filter(|fields| !fields.is_empty()) else { continue };
        let usual = (1..).map(|number| {
            records_path(name, &if number == 1 { ".jsonl".to_owned() } else { format!("-{number}.jsonl") })
        });
        let path = match &entity["records"] {
            Value::Null => { usual }.find(|path| draft.may_replace(path) && !places.values().contains(path)),
            named => named.as_str().and_then(files::inner_path),
        };
        match path {
            Some(path) if draft.may_replace(&path) => {
                // The other types' records are read first, and these must not be missed then.
                draft.contents.insert(&path, written(&path, fields.keys(), &[]).into());
                if entity["records"].is_null() {
                    entity["records"] = path.as_str().into();
                }
                places.insert(name.clone(), path);
            }
            edited => edited.into_iter().for_each(|path| draft.note_if_edited(&path)),
        }
    }
    if places.is_empty() {
        return Ok(());
    }

    let rehearsal = rehearse(&draft.without_suite()).await?;
    let pack = &rehearsal.revision.pack;
    let ids: Vec<IndexSet<String>> =
        pack.types().map(|of| ids(pack, of, places.contains_key(&pack.entity(of).name).then_some(request))).collect();
    for (of, path) in pack.types().filter_map(|of| Some((of, places.get(&pack.entity(of).name)?))) {
        let entity = pack.entity(of);
        let made =
            ids[of.0].iter().enumerate().map(|(number, id)| record(pack, entity, id, number, &ids, request.seed));
        let (records, misfits): (Vec<_>, Vec<_>) = made.partition_result();
        notes.extend(misfits.first().map(|misfit| {
            format!("some `{}` records could not be made, as {misfit}; give that field `examples`", entity.name)
        }));
        let records: Vec<Value> =
            records.into_iter().unique_by(|(id, _)| id.clone()).map(|(_, record)| record).collect();
        let columns = records
            .iter()
            .filter_map(Value::as_object)
            .flat_map(Object::keys)
            .chain(entity.shape.field.fields.keys())
            .unique();
        draft.put_file(path, written(path, columns, &records));
    }
    if config != before {
        let text = yaml::rewrite(&source.text, &config).ok_or_else(|| {
            Failure::usage(yaml::CANNOT_REWRITE).hint("give each entity type `records: records/NAME.jsonl` yourself")
        })?;
        draft.put(files::CONFIG, text);
    }
    Ok(())
}

/// Those that there are, or with `request` those to make: first the ones that the user's records refer to.
fn ids(pack: &Pack, of: TypeId, request: Option<&Request>) -> IndexSet<String> {
    let all = |of: TypeId| (0..pack.count(of)).map(move |position| pack.record(of, position));
    let Some(request) = request else { return all(of).map(|record| record.id.to_owned()).collect() };
    let (entity, mut ids) = (pack.entity(of), IndexSet::new());
    for other in pack.types().filter(|other| pack.count(*other) > 0) {
        for (name, _) in pack
            .entity(other)
            .shape
            .field
            .fields
            .iter()
            .filter(|(name, field)| pack.referred_by(name, field) == Some(of))
        {
            ids.extend(
                all(other)
                    .filter_map(|record| json::scalar_text(&json::parse_trusted(record.text)[name]).map(Into::into)),
            );
        }
    }
    let key = entity.field(&entity.key[0]);
    let is_counted = key.is_none_or(|key| {
        key.choices.is_none()
            && key.examples.is_none()
            && !matches!(entity.key[0].as_str(), "email" | "username" | "name")
    });
    let count = request.records.max(
        entity
            .shape
            .field
            .fields
            .values()
            .filter_map(|field| field.choices.as_ref())
            .map(Vec::len)
            .max()
            .unwrap_or(0)
            .min(50),
    );
    let shape = key.map(|key| Shape::of(key.clone()).ok());
    let fits = |id: &String| match &shape {
        Some(shape) => {
            shape.as_ref().is_some_and(|shape| shape.validate(&entity.key_value(&entity.key[0], id)).is_ok())
        }
        None => true,
    };
    for number in (0..count).take_while(|_| ids.len() < count).collect_vec() {
        let counted = is_counted.then(|| pack.id_style(of).nth(&entity.name, 0, number as u64));
        let made = || {
            Some(
                json::scalar_text(&Maker::new(request.seed, &entity.name, number).value(
                    &entity.key[0],
                    key?,
                    &mut |_, _, _| None,
                ))?
                .into_owned(),
            )
        };
        ids.extend(counted.filter(fits).or_else(made));
    }
    ids
}

fn record(
    pack: &Pack,
    entity: &Entity,
    id: &str,
    number: usize,
    ids: &[IndexSet<String>],
    seed: u64,
) -> Result<(String, Value), String> {
    let mut refer = |name: &str, field: &Field, stream: &mut Stream| {
        let of = pack.referred_by(name, field).filter(|_| field.kind != Kind::Array)?;
        // Most owners get several, and some none. A record's own type offers those before it.
        let choice = if pack.entity(of).name == entity.name { number } else { (3 * ids[of.0].len()).div_ceil(4) };
        let id = ids[of.0].get_index(stream.below(choice))?;
        if field.kind.is_numeric() { id.parse().ok().map(Value::Number) } else { Some(id.as_str().into()) }
    };
    let is_dispensable = |name: &String, field: &Field| {
        !field.is_required()
            && field.default.is_none()
            && !entity.key.contains(name)
            && pack.referred_by(name, field).is_none()
    };
    let (mut maker, mut record, mut lists) = (Maker::new(seed, &entity.name, number), json!({}), 0);
    if let [key] = &entity.key[..] {
        record[key] = entity.key_value(key, id);
    }
    for (name, field) in entity.shape.field.fields.iter().filter(|(name, _)| entity.key != [name.as_str()]) {
        record[name] = match &field.choices {
            // Every value occurs, and two fields do not go round in step.
            Some(choices) if !choices.is_empty() => {
                lists += 1;
                choices[(number + (lists - 1) * (number / choices.len())) % choices.len()].clone()
            }
            _ if is_dispensable(name, field) && maker.stream.below(3) == 0 => continue,
            _ => maker.value(name, field, &mut refer),
        };
    }
    let id = entity
        .admit(None, &mut record.clone(), Reading::Exact, Default::default())
        .map_err(|problem| problem.sentence("the record"))?;
    Ok((id, record))
}

/// In the format that the path's ending names.
fn written<'a>(path: &str, columns: impl Iterator<Item = &'a String>, records: &[Value]) -> String {
    let ending = path.rsplit('.').next().unwrap_or_default().to_lowercase();
    match ending.as_str() {
        "csv" | "tsv" => {
            let (columns, mut table) = (
                columns.collect_vec(),
                csv::WriterBuilder::new().delimiter(if ending == "csv" { b',' } else { b'\t' }).from_writer(Vec::new()),
            );
            let cell = |value: &Value| {
                value
                    .as_str()
                    .map_or_else(|| if value.is_null() { String::new() } else { value.to_string() }, str::to_owned)
            };
            let rows = records.iter().map(|record| columns.iter().map(|column| cell(&record[column])).collect_vec());
            for row in [columns.iter().map(ToString::to_string).collect()].into_iter().chain(rows) {
                table.write_record(row).expect("memory takes it");
            }
            String::from_utf8_lossy_owned(table.into_inner().expect("memory takes it"))
        }
        "jsonl" | "ndjson" => records.iter().map(|record| format!("{record}\n")).collect(),
        "yaml" | "yml" if !records.is_empty() => {
            records.iter().map(|record| format!("- {}\n", yaml::flow(record))).collect()
        }
        _ => format!("{:#}\n", json!(records)),
    }
}
