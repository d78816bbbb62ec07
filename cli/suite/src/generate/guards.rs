//! Handlers that need no model: an update or a delete whose error cases are plain statements about its record.

use std::sync::LazyLock;

use indexmap::IndexMap;
use itertools::Itertools;
use mockyard_engine::{
    answer::{Operation, ServedTool, Source, Verb, names},
    revision::Revision,
    star::function_name,
};
use mockyard_spec::{config::ErrorCase, entity::Entity, json, words::squash};
use regex::Regex;
use serde_json::Value;

static STATE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:the |this |an? )?(?<subject>[\w' ]+?) (?:is|was|has)(?<not> not|n't)?(?: yet| already)?(?: been)?(?: already)? (?<states>[\w ,-]+?)(?: yet| already)?\.?$").expect("a valid pattern")
});
static AGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:the |this |an? )?(?<subject>[\w ]+?) (?:is|was) (?<event>\w+ )?(?:over|older than|more than) (?<days>\d{1,5}) days(?: old| ago)?\.?$").expect("a valid pattern")
});
const RESERVED: [&str; 32] = [
    "and", "as", "assert", "break", "class", "continue", "def", "del", "elif", "else", "except", "finally", "for",
    "from", "global", "if", "import", "in", "is", "lambda", "load", "nonlocal", "not", "or", "pass", "raise", "return",
    "try", "while", "with", "world", "record",
];

pub fn handlers(revision: &Revision) -> IndexMap<String, String> {
    let handler = |served: &ServedTool| {
        let operation = served.answer.operation()?;
        Some((function_name(&served.tool.name), handler(served, operation, revision.pack.entity(operation.of))?))
    };
    revision.tools.values().filter_map(handler).collect()
}

fn literal(value: &Value) -> Option<String> {
    match value {
        Value::Null => Some("None".to_owned()),
        Value::Bool(flag) => Some(if *flag { "True" } else { "False" }.to_owned()),
        Value::Number(_) | Value::String(_) => Some(value.to_string()),
        _ => None,
    }
}

/// The Starlark for when the case arises.
fn condition(case: &ErrorCase, entity: &Entity) -> Option<String> {
    let (said, fields) =
        (case.when.as_ref().or(case.message.as_ref())?.trim().to_lowercase(), &entity.shape.field.fields);
    if let Some(found) = AGE.captures(&said).filter(|found| squash(&found["subject"]) == squash(&entity.name)) {
        let event = found.name("event").map(|event| event.as_str().trim());
        let dates = fields
            .iter()
            .filter(|(_, field)| field.kind.is_time() && field.is_required() && !field.nullable)
            .map(|(name, _)| name)
            .collect_vec();
        let is_meant = |name: &&&String| {
            event.map_or(["created", "issued", "placed", "opened"].iter().any(|word| name.contains(word)), |event| {
                name.contains(event)
            })
        };
        let date = dates.iter().find(is_meant).or(dates.first().filter(|_| dates.len() == 1 && event.is_none()))?;
        return Some(format!("days_between(record[{}], world.now()) > {}", Value::from(date.as_str()), &found["days"]));
    }
    let found = STATE.captures(&said)?;
    let subject = squash(&found["subject"].replace("'s", ""));
    let states = found["states"]
        .split([','])
        .flat_map(|part| part.split(" or "))
        .map(squash)
        .filter(|state| !state.is_empty())
        .collect_vec();
    let flag = fields.iter().find(|(name, field)| {
        field.kind == mockyard_spec::field::Kind::Boolean && states == [squash(name.trim_start_matches("is_"))]
    });
    if let Some((name, _)) = flag.filter(|_| subject == squash(&entity.name)) {
        return Some(format!(
            "{}record.get({})",
            if found.name("not").is_some() { "not " } else { "" },
            Value::from(name.as_str())
        ));
    }
    let is_about =
        |name: &str| [squash(&entity.name), squash(name), squash(&entity.name) + &squash(name)].contains(&subject);
    let meanings = fields.iter().filter(|(name, _)| is_about(name)).filter_map(|(name, field)| {
        let named = |state: &String| {
            field
                .choices
                .as_ref()?
                .iter()
                .find(|choice| json::scalar_text(choice).is_some_and(|text| squash(&text) == *state))
                .and_then(literal)
        };
        Some((name, states.iter().map(named).collect::<Option<Vec<_>>>()?))
    });
    let (name, values) = meanings.exactly_one().ok()?;
    let test = match (&values[..], found.name("not").is_some()) {
        ([one], is_denied) => format!("{} {one}", if is_denied { "!=" } else { "==" }),
        (several, is_denied) => format!("{}in [{}]", if is_denied { "not " } else { "" }, several.join(", ")),
    };
    Some(format!("record.get({}) {test}", Value::from(name.as_str())))
}

fn failure(message: &str, code: Option<&str>) -> String {
    let code = code.map(|code| format!(", code = {}", Value::from(code)));
    format!("        fail({}{})", Value::from(message), code.unwrap_or_default())
}

/// `None` unless it would enforce something, and otherwise do just what the operation does.
fn handler(served: &ServedTool, operation: &Operation, entity: &Entity) -> Option<String> {
    let (tool, arguments) = (&served.tool, served.tool.arguments.fields());
    let is_plain = matches!(operation.verb, Verb::Update | Verb::Delete)
        && operation.filters.is_empty()
        && operation.merges.is_empty()
        && operation.conditions.is_empty();
    let can_name = |name: &String| {
        name.starts_with(char::is_alphabetic)
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
            && !RESERVED.contains(&name.as_str())
    };
    let guards = tool
        .descriptor
        .error_cases
        .iter()
        .filter_map(|case| {
            Some(format!("    if {}:\n{}", condition(case, entity)?, failure(case.text()?, case.code.as_deref())))
        })
        .collect_vec();
    let ([Source::Argument(key)], true) =
        (&operation.key[..], is_plain && !guards.is_empty() && arguments.keys().all(can_name))
    else {
        return None;
    };
    let result = match operation.reply.plain_fields()? {
        fields if fields.is_empty() => "record".to_owned(),
        fields => format!(
            "{{{}}}",
            fields
                .iter()
                .map(|(name, field)| format!("{}: record.get({})", Value::from(*name), Value::from(*field)))
                .join(", ")
        ),
    };

    let (needed, optional): (Vec<_>, Vec<_>) = arguments.iter().partition(|(_, field)| field.is_required());
    let parameters = needed
        .iter()
        .map(|(name, _)| format!(", {name}"))
        .chain(optional.iter().map(|(name, _)| format!(", {name} = None")))
        .join("");
    let (kind, missing) = (Value::from(entity.name.as_str()), names::not_found(tool, entity));
    let mut lines = vec![
        format!("def {}(world{parameters}):", function_name(&tool.name)),
        format!("    record = world.get({kind}, {key})"),
        format!("    if not record:\n{}", failure(&missing.message, Some(&missing.code))),
    ];
    lines.extend(guards);
    // Such as the `note` of a refund.
    let remarks = operation.ignored.iter().filter(|name| {
        entity.field(name).is_some_and(|field| field.kind == arguments[*name].kind && field.choices.is_none())
            && !entity.is_id_field(name)
    });
    let remarks = remarks.map(|name| (name.clone(), Source::Argument(name.clone()))).collect_vec();
    for (field, source) in remarks.iter().chain(&operation.assignments) {
        let place = format!("record[{}]", Value::from(field.as_str()));
        let declared = entity.field(field).filter(|declared| declared.reference.is_none())?;
        lines.push(match source {
            Source::Argument(name) if arguments[name].is_required() => format!("    {place} = {name}"),
            Source::Argument(name) => format!("    if {name} != None:\n        {place} = {name}"),
            Source::Fixed(value) if !declared.kind.is_time() => format!("    {place} = {}", literal(value)?),
            _ => return None,
        });
    }
    lines.push(if operation.verb == Verb::Delete {
        format!("    world.delete({kind}, {key})")
    } else {
        format!("    world.put({kind}, {key}, record)")
    });
    Some(format!("{}\n    return {result}\n", lines.join("\n")))
}
