//! Entity types for a config that has none, guessed from its tools' names and arguments.

use indexmap::IndexMap;
use itertools::Itertools;
use mockyard_authoring::{generated::Draft, yaml};
use mockyard_engine::{
    answer::{ServedTool, Verb, names},
    pack::TypeId,
    revision::Revision,
};
use mockyard_spec::{
    failure::Failure,
    field::{Field, Kind},
    files,
    json::{Object, filled},
    tool::Tool,
    wire::AnsweredBy,
    words::{self, squash},
};
use serde_json::{Value, json};

use crate::rehearse;

/// Verbs that move a record to another state, with that state.
const TRANSITIONS: [(&str, &str); 16] = [
    ("cancel", "cancelled"),
    ("refund", "refunded"),
    ("return", "returned"),
    ("close", "closed"),
    ("approve", "approved"),
    ("reject", "rejected"),
    ("confirm", "confirmed"),
    ("complete", "completed"),
    ("resolve", "resolved"),
    ("escalate", "escalated"),
    ("archive", "archived"),
    ("suspend", "suspended"),
    ("freeze", "frozen"),
    ("void", "voided"),
    ("ship", "shipped"),
    ("pay", "paid"),
];

/// A tool's name, as a verb and what it acts on.
struct Phrase<'a> {
    tool: &'a Tool,
    verb: String,
    /// In the singular.
    noun: String,
}

impl<'a> Phrase<'a> {
    fn of(tool: &'a Tool) -> Option<Self> {
        let mut words = names::words(&tool.name).into_iter().take_while(|word| !names::PREPOSITIONS.contains(&&**word));
        let verb = words.next()?;
        let noun = names::singular(&words.filter(|word| !names::FILLERS.contains(&&**word)).join("_"));
        (!noun.is_empty()).then_some(Self { tool, verb, noun })
    }

    fn id_argument(&self) -> Option<(&'a String, &'a Field)> {
        let is_id = |name: &str| squash(name) == squash(&format!("{}_id", self.noun));
        self.tool
            .arguments
            .fields()
            .iter()
            .find(|(name, field)| is_id(name) && ![Kind::Array, Kind::Object].contains(&field.kind))
    }

    /// What it says that a record holds. A list's other arguments may be about paging.
    fn fields(&self) -> Vec<(&'a String, &'a Field)> {
        let arguments = self.tool.arguments.fields().iter();
        match names::verb(&self.verb) {
            Some(Verb::Create | Verb::Update) => arguments.collect(),
            Some(Verb::List | Verb::Search) => {
                let is_order = |name: &str| ["sort", "sortby", "order", "orderby"].contains(&&*squash(name));
                arguments
                    .filter(|(name, field)| {
                        squash(name).ends_with("id") || (field.choices.is_some() && !is_order(name))
                    })
                    .collect()
            }
            Some(Verb::Get) => {
                // The record may be one field of the result.
                let record = |returns: &'a Field| returns.fields.get(&self.noun).unwrap_or(returns);
                self.tool.returns.iter().flat_map(|returns| &record(returns).fields).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// An `entity_types` key, even an empty one, is the user's word. Scenarios that exist rest on the answers as they are.
pub async fn guess(draft: &mut Draft, notes: &mut Vec<String>) -> Result<(), Failure> {
    let Some(source) = draft.source(files::CONFIG)? else { return Ok(()) };
    let config = source.whole().yaml()?;
    if config.pointer("/world_state/entity_types").is_some() || !draft.scenarios_outside("").is_empty() {
        return Ok(());
    }
    let with_types = |types: &Object| {
        let mut config = config.clone();
        config["world_state"] = config["world_state"].as_object().cloned().unwrap_or_default().into();
        config["world_state"]["entity_types"] = types.clone().into();
        yaml::rewrite(&source.text, &config).filter(|_| !types.is_empty())
    };
    let mut contents = draft.without_suite();
    let before = rehearse(&contents).await?.revision;
    let mut types = proposed(&before);
    let Some(tried) = with_types(&types) else { return Ok(()) };
    contents.insert(files::CONFIG, tried.into());
    let Ok(after) = rehearse(&contents).await else { return Ok(()) };
    for of in after.revision.tools.values().filter_map(|served| misled_by(served, &before)) {
        types.shift_remove(&after.revision.pack.entity(of).name);
    }
    if let Some(text) = with_types(&types) {
        draft.put(files::CONFIG, text);
        notes.push(format!(
            "records of {} were guessed from the tools' names and arguments; correct their fields under `world_state.entity_types`",
            words::all_of(types.keys())
        ));
    }
    Ok(())
}

fn proposed(revision: &Revision) -> Object {
    let unanswered = revision.tools.values().filter(|served| served.report.answered_by == AnsweredBy::Seeded);
    let mut by_noun: IndexMap<String, Vec<Phrase>> = IndexMap::new();
    for phrase in unanswered.filter_map(|served| Phrase::of(&served.tool)) {
        by_noun.entry(phrase.noun.clone()).or_default().push(phrase);
    }
    by_noun.into_iter().filter_map(|(noun, phrases)| Some((noun, entity(&phrases)?))).collect()
}

/// The guessed type that would make this tool's answer worse than it was.
fn misled_by(served: &ServedTool, before: &Revision) -> Option<TypeId> {
    let operation = served.answer.operation()?;
    let had_an_answer = before.tools[&served.tool.name].report.answered_by != AnsweredBy::Seeded;
    let overlooks = !operation.verb.writes()
        && operation.ignored.iter().any(|name| served.tool.arguments.fields()[name].is_required());
    (had_an_answer || overlooks || operation.reply.misfits).then_some(operation.of)
}

/// `None` unless some tool takes such a record's id, or makes one.
fn entity(phrases: &[Phrase]) -> Option<Value> {
    let (id_name, id) =
        phrases.iter().find_map(Phrase::id_argument).map(|(name, id)| (name.clone(), form(id, true))).or_else(
            || {
                let made = phrases.iter().find(|phrase| phrase.verb == "create")?;
                Some((format!("{}_id", made.noun), json!({ "type": Kind::String, "required": true })))
            },
        )?;
    // What a new record is not given cannot be required of it.
    let makers = phrases.iter().filter(|phrase| names::verb(&phrase.verb) == Some(Verb::Create)).collect_vec();
    let is_always_given =
        |name: &str| makers.iter().all(|maker| maker.tool.arguments.fields().get(name).is_some_and(Field::is_required));
    let others = phrases.iter().flat_map(Phrase::fields).filter(|(name, _)| **name != id_name).collect_vec();
    let key = if others.iter().any(|(name, _)| *name == "id") { "id".to_owned() } else { id_name };
    let mut fields = Object::from_iter([(key, id)]);
    for (name, field) in others.into_iter().filter(|(name, _)| *name != "id") {
        let form = form(field, is_always_given(name));
        fields.entry(name).and_modify(|known| widen(known, &form)).or_insert(form);
    }

    let reached = phrases.iter().filter_map(|phrase| TRANSITIONS.iter().find(|(verb, _)| *verb == phrase.verb));
    let reached = reached.map(|(_, state)| Value::from(*state)).collect_vec();
    // An `enum` would refuse some of what a tool may write into a free `status`.
    let is_free = |status: &Field| status.choices.is_none() || status.kind != Kind::String;
    if !reached.is_empty()
        && !phrases.iter().filter_map(|phrase| phrase.tool.arguments.fields().get("status")).any(is_free)
    {
        let known = fields
            .get("status")
            .and_then(|status| status["enum"].as_array().or(status["examples"].as_array()).cloned());
        let states = known.unwrap_or_else(|| vec!["open".into()]).into_iter().chain(reached).unique().collect_vec();
        let status = json!({ "type": Kind::String, "enum": states, "default": states[0], "required": true });
        fields.insert("status".to_owned(), status);
    }
    Some(json!({ "fields": fields }))
}

/// As a record's field, without the keys that say nothing.
fn form(field: &Field, is_required: bool) -> Value {
    let mut form = json!(Field { required: Some(is_required), description: None, default: None, ..field.clone() });
    // In a filter, these stand for no one value.
    form["enum"] =
        field.choices.iter().flatten().filter(|choice| **choice != "all" && **choice != "any").cloned().collect();
    form["items"] = field.items.as_deref().map(|items| self::form(items, true)).into();
    form["fields"] =
        field.fields.iter().map(|(name, own)| (name.clone(), self::form(own, own.is_required()))).collect();
    form.as_object_mut().into_iter().for_each(|keys| keys.retain(|key, value| key == "required" || *value != false));
    filled(form)
}

/// Makes `known` take whatever `other` does.
fn widen(known: &mut Value, other: &Value) {
    let choices = known["enum"].as_array().zip(other["enum"].as_array());
    let choices = choices.map(|(own, others)| own.iter().chain(others).unique().collect_vec());
    let is_nullable = known["nullable"] == true || other["nullable"] == true;
    let mut wider = json!({ "type": null, "enum": choices, "nullable": is_nullable.then_some(true) });
    for (key, value) in known.as_object().into_iter().flatten().filter(|(key, value)| other[key] == **value) {
        wider[key] = value.clone();
    }
    *known = filled(wider);
}
