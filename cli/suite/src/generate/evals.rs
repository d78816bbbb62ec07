//! The checks that `eval_intent.yaml` asks for in so many words.

use heck::ToKebabCase;
use indexmap::IndexMap;
use mockyard_engine::revision::Revision;
use serde_json::{Value, json};

use super::inputs::Inputs;

const OWN: &str = "keeps_to_the_context";

pub fn checks(
    inputs: &Inputs,
    revision: &Revision,
    has_author: bool,
    notes: &mut Vec<String>,
) -> IndexMap<String, Value> {
    let (intent, mut checks) = (&inputs.intent, IndexMap::new());
    let mut add = |id: String, key: &str, rule: Value| checks.insert(id.clone(), json!({ "id": id, key: rule }));
    for (start, key, names) in [
        ("asks-before", "confirmed", &intent.confirm),
        ("never", "never", &intent.never),
        ("knows", "grounded", &intent.grounded),
    ] {
        names.iter().for_each(|name| drop(add(format!("{start}-{}", name.to_kebab_case()), key, name.as_str().into())));
    }
    if !intent.own.is_empty() {
        add(OWN.to_kebab_case(), "starlark", OWN.into());
    }
    if !intent.ignore.is_empty() {
        add("not-compared".to_owned(), "ignore", json!(intent.ignore));
    }
    for (id, rubric) in intent.judge.iter().filter(|_| !has_author) {
        match revision.config.models.any() {
            Some(_) => drop(add(id.clone(), "judge", rubric.as_str().into())),
            None => notes.push(format!("the rubric `{id}` was left out, as the config names no model to judge it")),
        }
    }
    checks
}

/// For `checks.star`.
pub fn functions(inputs: &Inputs) -> IndexMap<String, String> {
    let function = format!(
        r#"def {OWN}(world, attempt):
    for call in attempt["calls"]:
        if call["error"]:
            continue
        for name in {}:
            given, own = call["args"].get(name), world.context.get(name)
            if given != None and own != None and str(given) != str(own):
                fail("`{{}}` was given {{}} {{}}, and the context has {{}}".format(call["tool"], name, given, own))
"#,
        json!(inputs.intent.own)
    );
    (!inputs.intent.own.is_empty()).then(|| (OWN.to_owned(), function)).into_iter().collect()
}
