//! Captures an `observe` tool's real result into the world.

use foldhash::HashSet;
use mockyard_spec::{
    definition::OBSERVATION,
    json::{self, Json},
    shape::Reading,
    tool::Tool,
};
use serde_json::{Value, json};

use crate::{answer::field_for, pack::TypeId, transaction::Transaction};

pub struct Capture<'a> {
    pub tool: &'a Tool,
    pub named: Option<TypeId>,
    /// What mocked calls wrote. The real system never saw those writes, so it must not undo them.
    pub mocked: Option<&'a HashSet<(String, String)>>,
}

impl Capture<'_> {
    /// Returns what could not be captured, and why.
    pub fn run(&self, args: &Value, result: &Value, transaction: &mut Transaction) -> Vec<String> {
        let mut warnings = Vec::new();
        // Tools often return their JSON as text.
        let parsed = result
            .as_str()
            .and_then(|text| serde_json::from_str(text).ok())
            .filter(|parsed| !json::is_too_deep(parsed));
        let recognised = self.walk(parsed.as_ref().unwrap_or(result), self.named, transaction, &mut warnings);
        if recognised == 0 && self.tool.capture.is_none() {
            warnings.extend(keep_whole(self.tool, args, result, transaction).err());
        }
        warnings.truncate(20);
        warnings
    }

    /// Captures the objects that are records, and counts them. Inside a record, only a shape tells another.
    fn walk(
        &self,
        value: &Value,
        named: Option<TypeId>,
        transaction: &mut Transaction,
        warnings: &mut Vec<String>,
    ) -> usize {
        let (children, is_record): (Box<dyn Iterator<Item = &Value>>, _) = match value {
            Value::Array(items) => (Box::new(items.iter()), false),
            Value::Object(map) => (Box::new(map.values()), self.capture(value, named, transaction, warnings)),
            _ => return 0,
        };
        usize::from(is_record)
            + children.map(|child| self.walk(child, named.filter(|_| !is_record), transaction, warnings)).sum::<usize>()
    }

    fn capture(
        &self,
        seen: &Value,
        named: Option<TypeId>,
        transaction: &mut Transaction,
        warnings: &mut Vec<String>,
    ) -> bool {
        let pack = transaction.world.pack().clone();
        for of in pack.types().filter(|of| named.is_none_or(|named| named == *of)) {
            let entity = pack.entity(of);
            let under_another_name = || {
                let mut keys = seen.as_object().filter(|_| named.is_some())?.iter();
                entity.id_from(
                    keys.find(|(name, _)| field_for(entity, name).is_some_and(|field| entity.key == [field]))
                        .map(|(_, id)| id),
                )
            };
            let Some(id) = entity.id_in(seen).or_else(under_another_name) else { continue };
            // When only the shape can tell, a bare `id` does not make an object one of ours.
            let fields = &entity.shape.field.fields;
            let has_its_shape = fields
                .iter()
                .all(|(name, field)| !field.is_required() || field.default.is_some() || seen.get(name).is_some())
                && fields.keys().filter(|name| seen.get(name).is_some()).count() > 1;
            if named.is_none() && !has_its_shape {
                continue;
            }
            if self.mocked.is_some_and(|mocked| mocked.contains(&(entity.name.clone(), id.clone()))) {
                return true;
            }
            let mut record = transaction.world.get(of, &id).map_or_else(|| json!({}), |stored| stored.parse());
            for (name, value) in seen.as_object().into_iter().flatten() {
                let is_unset =
                    value.is_null() && entity.field(name).is_some_and(|field| !field.nullable && !field.is_required());
                if !is_unset {
                    record[name] = value.clone();
                }
            }
            match transaction.put(of, Some(&id), &mut record, Reading::Exact) {
                Ok(()) => return true,
                Err(problem) => {
                    warnings.push(format!("{} `{id}` was not captured: {}", entity.name, problem.sentence("it")))
                }
            }
        }
        false
    }
}

/// The same call again replaces its earlier observation.
fn keep_whole(tool: &Tool, args: &Value, result: &Value, transaction: &mut Transaction) -> Result<(), String> {
    let of = transaction.world.pack().type_named(OBSERVATION)?;
    let mut sorted = args.clone();
    sorted.sort_all_objects();
    let id = format!("{}:{}", tool.name, &blake3::hash(Json::of(&sorted).text().as_bytes()).to_hex()[..12]);
    let mut record = json!({ "tool": tool.name, "args": args, "result": result });
    let stored = transaction.put(of, Some(&id), &mut record, Reading::Exact);
    stored.map_err(|problem| format!("the result was not captured: {}", problem.sentence("it")))
}
