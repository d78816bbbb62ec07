//! OpenAPI 3.0 and 3.1: a tool for each operation.

use heck::ToSnakeCase;
use mockyard_authoring::schema::Schemas;
use mockyard_engine::{answer::Seeder, draws::Stream};
use mockyard_spec::{
    field::Field,
    json::{Object, Problem},
    limits, read,
    route::Route,
    wire::ToolError,
    words,
};
use serde_json::{Value, json};

use crate::{Imported, resources};

const METHODS: [&str; 8] = ["get", "post", "put", "patch", "delete", "head", "options", "trace"];

struct Operation<'a> {
    schemas: Schemas<'a>,
    method: &'a str,
    route: Route,
    item: &'a Value,
    declared: &'a Value,
}

pub fn import(document: &Value, is_wanted: &dyn Fn(&str) -> bool) -> Result<Imported, Problem> {
    if !document["openapi"].to_string().trim_matches('"').starts_with('3') {
        return Err(Problem::new("is not OpenAPI 3; convert it first, as `npx swagger2openapi` does"));
    }
    let (mut imported, schemas, mut titles) = (Imported::default(), Schemas::within(document), Object::new());
    for (path, item) in document["paths"].as_object().into_iter().flatten().filter(|(path, _)| path.starts_with('/')) {
        let placed = |problem: Problem| problem.under(path).under("paths");
        let item = schemas.follow(item).map_err(placed)?;
        for (method, declared) in METHODS.into_iter().filter_map(|method| Some((method, item.get(method)?))) {
            let name = name(declared, method, path, &imported.tools);
            if !is_wanted(&name) {
                continue;
            }
            // Some documents tell two operations on one path apart by a fragment.
            let route = format!("{method} {}", path.split(['#', '?']).next().unwrap_or_default());
            let operation = Operation {
                schemas,
                method,
                item,
                declared,
                route: Route::try_from(route).map_err(Problem::new).map_err(placed)?,
            };
            let (tool, title) = operation.tool().map_err(|problem| placed(problem.under(method)))?;
            titles.extend(title.map(|title| (name.clone(), title.into())));
            imported.tools.insert(name, tool);
        }
    }
    if imported.tools.len() > limits::TOOLS {
        let count = imported.tools.len();
        return Err(Problem::new(format!(
            "has {count} operations, and the limit is {}; choose some with `--only`",
            limits::TOOLS
        )));
    }
    resources::connect(&mut imported, &titles);
    Ok(imported)
}

fn name(declared: &Value, method: &str, path: &str, taken: &Object) -> String {
    let plain = |text: &str| {
        Some(text.replace(|letter: char| !letter.is_ascii(), " ").to_snake_case())
            .filter(|name| name.contains(char::is_alphabetic))
    };
    let name = match declared["operationId"].as_str() {
        Some(id) if words::is_identifier(id) && !id.contains(['.', ':']) => id.to_owned(),
        id => id.and_then(plain).or_else(|| plain(&format!("{method} {path}"))).unwrap_or_default(),
    };
    let name = &name[..name.len().min(limits::NAME_CHARS - 8)];
    let numbered = (2..).map(|number| format!("{name}_{number}"));
    [name.to_owned()]
        .into_iter()
        .chain(numbered)
        .find(|name| !name.is_empty() && !taken.contains_key(name))
        .expect("numbers go on")
}

/// The schema of a request or a response, in JSON if it is offered.
fn content(holder: &Value) -> Option<(&String, &Value)> {
    let kinds = holder["content"].as_object()?;
    let preferred = |word| kinds.iter().find(|(kind, _)| kind.contains(word));
    preferred("application/json")
        .or(preferred("json"))
        .or(preferred("urlencoded"))
        .or(kinds.iter().next())
        .map(|(kind, media)| (kind, &media["schema"]))
}

fn in_content(kind: &str) -> impl Fn(Problem) -> Problem {
    move |problem| problem.under("schema").under(kind).under("content")
}

impl Operation<'_> {
    /// With the name of the schema that it returns, if that has one.
    fn tool(&self) -> Result<(Value, Option<String>), Problem> {
        let mut http = json!({ "route": format!("{} {}", self.route.method, self.route.path) });
        let mut arguments = self.parameters()?;
        self.add_body(&mut arguments, &mut http).map_err(|problem| problem.under("requestBody"))?;
        let description = ["summary", "description"]
            .iter()
            .filter_map(|key| self.declared[key].as_str())
            .find(|text| !text.trim().is_empty());
        let mut descriptor = self.schemas.descriptor(description, &arguments)?;

        let (mut cases, mut title, mut has_success) = (Vec::new(), None, false);
        let mut responses: Vec<_> = self.declared["responses"]
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(code, _)| !code.starts_with("x-"))
            .collect();
        responses.sort_by_key(|(code, _)| *code);
        for (code, response) in responses {
            let placed = |problem: Problem| problem.under(code).under("responses");
            let response = self.schemas.follow(response).map_err(placed)?;
            let schema = content(response)
                .filter(|(kind, schema)| !schema.is_null() && (kind.contains("json") || *kind == "*/*"));
            let form = || {
                schema
                    .map(|(kind, schema)| self.schemas.result(schema).map_err(in_content(kind)).map_err(placed))
                    .transpose()
            };
            match code.to_uppercase().replace('X', "0").parse::<u16>().ok() {
                Some(status @ 200..400) if !has_success => {
                    has_success = true;
                    title =
                        schema.and_then(|(_, schema)| Some(schema["$ref"].as_str()?.rsplit('/').next()?.to_owned()));
                    form()?.into_iter().for_each(|form| descriptor["returns"] = form);
                    if let Some((kind, _)) = content(response)
                        .filter(|(kind, _)| schema.is_none() && kind.starts_with("text/") && !kind.contains('*'))
                    {
                        (descriptor["returns"], http["content_type"]) =
                            (json!({ "type": "string" }), kind.as_str().into());
                    }
                    if status != 200 {
                        http["status"] = status.into();
                    }
                }
                Some(..400) => {}
                status => cases.extend(error_case(status, response, form()?)),
            }
        }
        if !cases.is_empty() {
            descriptor["error_cases"] = cases.into();
        }
        let http = if http.as_object().is_some_and(|keys| keys.len() == 1) { http["route"].take() } else { http };
        Ok((json!({ "mode": "mock", "http": http, "descriptor": descriptor }), title))
    }

    /// Those of the path and the query, as one object's schema.
    fn parameters(&self) -> Result<Value, Problem> {
        let (mut properties, mut required) = (Object::new(), Vec::from_iter(self.route.parameters().cloned()));
        properties.extend(required.iter().map(|name| (name.clone(), json!({ "type": "string" }))));
        for (index, parameter) in [self.item, self.declared]
            .iter()
            .filter_map(|holder| holder["parameters"].as_array())
            .flat_map(|listed| listed.iter().enumerate())
        {
            let placed = |problem: Problem| problem.under(index).under("parameters");
            let parameter = self.schemas.follow(parameter).map_err(placed)?;
            let (Some(name), Some("path" | "query")) = (parameter["name"].as_str(), parameter["in"].as_str()) else {
                continue;
            };
            let schema =
                parameter.get("schema").or(content(parameter).map(|(_, schema)| schema)).unwrap_or(&Value::Null);
            let mut schema = self
                .schemas
                .follow(schema)
                .map_err(|problem| placed(problem.under("schema")))?
                .as_object()
                .cloned()
                .unwrap_or_default();
            schema.extend(parameter.get("description").map(|text| ("description".to_owned(), text.clone())));
            properties.insert(name.to_owned(), schema.into());
            if parameter["required"] == true
                && parameter["in"] == "query"
                && !required.iter().any(|listed| listed == name)
            {
                required.push(name.to_owned());
            }
        }
        Ok(json!({ "type": "object", "properties": properties, "required": required }))
    }

    /// A plain object's fields join the parameters. Any other body is one argument.
    fn add_body(&self, arguments: &mut Value, http: &mut Value) -> Result<(), Problem> {
        let body = self.schemas.follow(&self.declared["requestBody"])?;
        let Some((kind, declared)) = content(body) else { return Ok(()) };
        // A fault in it is found here, where its place is known.
        self.schemas.descriptor(None, &json!({ "properties": { "": declared } })).map_err(|problem| {
            in_content(kind)(Problem { path: problem.path.into_iter().skip(2).collect(), ..problem })
        })?;
        let schema = self.schemas.follow(declared)?;
        let is_closed = ["allOf", "anyOf", "oneOf"].iter().all(|key| schema.get(key).is_none())
            && schema.get("additionalProperties").is_none_or(|more| more == false);
        let fields = schema["properties"].as_object().filter(|fields| is_closed && !fields.is_empty());
        let is_repeated = |name: &&String| {
            arguments["properties"].get(name).is_some()
                && !self.route.parameters().any(|own| own == *name && matches!(self.method, "put" | "patch"))
        };
        let mut required = Vec::new();
        match fields.filter(|fields| !fields.keys().any(|name| is_repeated(&name))) {
            Some(fields) => {
                for (name, field) in fields {
                    let mut field = field.clone();
                    let is_demanded =
                        schema["required"].as_array().is_some_and(|names| names.contains(&name.as_str().into()));
                    required.extend((is_demanded && field["readOnly"] != true).then(|| name.clone()));
                    // A default would undo the field in each update that leaves it out.
                    field
                        .as_object_mut()
                        .filter(|_| self.method == "patch")
                        .map(|keywords| keywords.shift_remove("default"));
                    arguments["properties"].as_object_mut().map(|properties| properties.entry(name).or_insert(field));
                }
            }
            None => {
                let name = if arguments["properties"].get("body").is_some() { "request_body" } else { "body" };
                (arguments["properties"][name], http["body"]) = (declared.clone(), name.into());
                required.extend((body["required"] == true).then(|| name.to_owned()));
            }
        }
        if let Value::Array(names) = &mut arguments["required"] {
            required.retain(|name| !names.contains(&name.as_str().into()));
            names.extend(required.into_iter().map(Value::from));
        }
        Ok(())
    }
}

/// With no status, it is the `default` response, which only gives the form of the others.
fn error_case(status: Option<u16>, response: &Value, form: Option<Value>) -> Option<Value> {
    let mut case = json!({});
    if let Some(status) = status {
        let said =
            response["description"].as_str().and_then(|text| text.lines().next()).filter(|text| !text.is_empty());
        case = json!({ "status": status, "code": ToolError::usual_code(status), "message": words::clip(said.unwrap_or("error"), 200) });
    }
    if let Some(body) = form
        .and_then(|form| read::from_request::<Field>(&form).ok())
        .map(|form| error_body("message", &form))
        .filter(|body| *body != json!({ "message": "$message" }))
    {
        case["body"] = body;
    }
    Some(case).filter(|case| *case != json!({}))
}

/// The least that fits the form, with the places of the message and the status marked.
fn error_body(name: &str, form: &Field) -> Value {
    use mockyard_spec::field::Kind;
    let is_message = |name: &str| {
        ["message", "detail", "error", "msg", "errormessage", "description"].contains(&words::squash(name).as_str())
    };
    let is_free = form.choices.is_none()
        && form.constant.is_none()
        && form.pattern.is_none()
        && form.format.as_deref().is_none_or(|format| format.starts_with("int"));
    match form.kind {
        Kind::Object if form.fields.is_empty() && name == "message" => json!({ "message": "$message" }),
        Kind::Object => {
            let kept = form.fields.iter().filter(|(name, field)| field.required != Some(false) || is_message(name));
            kept.map(|(name, field)| (name.clone(), error_body(name, field))).collect()
        }
        Kind::String | Kind::Any if is_free && (is_message(name) || name == "title") => "$message".into(),
        Kind::Integer if is_free && (name.contains("code") || name.contains("status")) => "$status".into(),
        _ => Seeder::drawing(Stream::new(0, &[name], 0), Default::default()).value(name, form),
    }
}
