//! Finds an API's resources, so that what is posted to `/pets` can be read at `/pets/{id}`.

use heck::ToSnakeCase;
use mockyard_engine::answer::names;
use mockyard_spec::{json::Object, words::squash};
use serde_json::{Value, json};

use crate::Imported;

struct Resource {
    name: String,
    key: String,
    /// The path of them all.
    collection: String,
    fields: Object,
}

fn route(tool: &Value) -> (&str, &str) {
    tool["http"].as_str().or(tool["http"]["route"].as_str()).and_then(|route| route.split_once(' ')).unwrap_or_default()
}

/// `/pets/{id}` as `/pets` and `id`.
fn member(path: &str) -> Option<(&str, &str)> {
    let (collection, last) = path.trim_end_matches('/').rsplit_once('/')?;
    Some((collection, last.strip_circumfix('{', '}')?))
}

/// `titles` has the name of the schema that each tool returns.
pub fn connect(imported: &mut Imported, titles: &Object) {
    let found: Vec<Resource> =
        imported.tools.iter().filter_map(|(name, tool)| Resource::read_by(tool, titles.get(name))).collect();
    for resource in found {
        if imported.entity_types.contains_key(&resource.name) {
            continue;
        }
        for tool in imported.tools.values_mut() {
            resource.behavior(tool).into_iter().for_each(|behavior| tool["behavior"] = behavior);
        }
        imported.entity_types.insert(resource.name, json!({ "key": resource.key, "fields": resource.fields }));
    }
}

impl Resource {
    /// The one that `tool` gets by its id.
    fn read_by(tool: &Value, title: Option<&Value>) -> Option<Self> {
        let ("GET", path) = route(tool) else { return None };
        let ((collection, parameter), mut fields) =
            (member(path)?, tool["descriptor"]["returns"]["fields"].as_object()?.clone());
        let segment = names::singular(&collection.rsplit('/').next()?.to_snake_case());
        let title = title.and_then(Value::as_str).map(ToSnakeCase::to_snake_case);
        let name = title
            .filter(|title| squash(title).ends_with(&squash(&segment)) && title.len() <= segment.len() + 1)
            .unwrap_or(segment);
        let wanted = squash(parameter);
        let named = |wanted: &str| fields.keys().find(|field| squash(field) == wanted);
        let key = named(&wanted)
            .or_else(|| named(wanted.strip_prefix(&squash(&name))?))
            .or_else(|| named("id").filter(|_| wanted.ends_with("id")))?
            .clone();
        // Under a parent, a record must say whose it is.
        let has_parents = collection
            .split(['{', '}'])
            .skip(1)
            .step_by(2)
            .all(|parent| named(&squash(parent)).is_some_and(|field| *field != key));
        if !has_parents || name.is_empty() || !matches!(fields[&key]["type"].as_str()?, "string" | "integer") {
            return None;
        }
        fields.values_mut().for_each(|field| field["required"] = (field["required"] != false).into());
        fields[&key] = json!({ "type": fields[&key]["type"], "required": true, "format": fields[&key]["format"], "pattern": fields[&key]["pattern"] });
        if fields[&key]["type"] == "string" && tool["descriptor"]["args"][parameter]["type"] == "integer" {
            fields[&key]["pattern"] = r"^\d+$".into();
        }
        fields[&key].as_object_mut()?.retain(|_, value| !value.is_null());
        Some(Self { name, key, collection: collection.to_owned(), fields })
    }

    fn behavior(&self, tool: &Value) -> Option<Value> {
        let ((method, path), descriptor) = (route(tool), &tool["descriptor"]);
        let parameter =
            member(path).filter(|(collection, _)| *collection == self.collection).map(|(_, parameter)| parameter);
        let args = descriptor["args"].as_object().or(descriptor["input_schema"]["properties"].as_object())?;
        let written = || {
            args.iter()
                .filter(|(name, _)| Some(name.as_str()) != parameter)
                .filter_map(|(name, given)| Some((given, self.fields.get(name)?)))
        };
        let can_store = written().all(|(given, held)| is_alike(given, held));
        let has_body = tool["http"].get("body").is_some();
        let returns = &descriptor["returns"];
        let can_show = |(name, shown): (&String, &Value)| {
            self.fields
                .get(name)
                .is_none_or(|held| is_alike(held, shown) && (held["required"] == true || shown["required"] == false))
        };
        let is_listed = |form: &Value| {
            form["items"]["fields"]
                .as_object()
                .is_some_and(|fields| fields.contains_key(&self.key) && fields.iter().all(can_show))
        };
        let returns_one = returns.is_null() || returns["fields"].get(&self.key).is_some();
        let verb = match (method, parameter) {
            ("GET", Some(_)) => "get",
            ("DELETE", Some(_)) if returns_one => "delete",
            ("PUT" | "PATCH", Some(_)) if can_store && returns_one && (has_body || written().next().is_some()) => {
                "update"
            }
            _ if path.trim_end_matches('/') != self.collection => return None,
            ("GET", _)
                if is_listed(returns)
                    || returns["fields"].as_object().is_some_and(|fields| fields.values().any(is_listed)) =>
            {
                "list"
            }
            ("POST", _) if can_store && returns_one => "create",
            _ => return None,
        };
        if has_body && args.get("body").is_none_or(|body| body["type"] != "object") {
            return None;
        }
        let mut behavior = json!({ verb: self.name });
        if let Some(parameter) = parameter.filter(|parameter| *parameter != self.key) {
            behavior["map"] = json!({ parameter: self.key });
        }
        Some(behavior)
    }
}

/// Whether the values of one field can stand in another.
fn is_alike(given: &Value, held: &Value) -> bool {
    let has_fields = || {
        held["fields"]
            .as_object()
            .into_iter()
            .flatten()
            .all(|(name, field)| field["required"] == false || given["fields"].get(name).is_some())
    };
    given["type"] == held["type"]
        && has_fields()
        && (held.get("items").is_none() || is_alike(&given["items"], &held["items"]))
}
