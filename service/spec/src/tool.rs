//! A tool's checked declaration.

use serde_json::{Value, json};

use crate::{
    config::{Behavior, Descriptor, Mode, ToolConfig},
    diagnostic::Diagnostics,
    field::{Field, Fields, Kind},
    json::Problem,
    read::{self, Place},
    route::Http,
    shape::{self, Reading, Role, Shape},
    words,
};

#[derive(Debug)]
pub struct Tool {
    pub name: String,
    pub mode: Mode,
    pub descriptor: Descriptor,
    pub arguments: Arguments,
    pub returns: Option<Field>,
    pub behavior: Option<Behavior>,
    pub capture: Option<String>,
    pub http: Option<Http>,
}

#[derive(Debug)]
pub struct Arguments {
    /// As clients see it.
    pub schema: Value,
    shape: Shape,
}

impl Arguments {
    /// With `closed`, an undeclared argument is an error.
    pub fn new(fields: Fields, closed: bool) -> Result<Self, Problem> {
        let field = Field { additional_properties: closed.then_some(Value::Bool(false)), ..Field::object(fields) };
        Ok(Self { schema: field.schema(false), shape: Shape::new(field.clone(), &field.schema(true))? })
    }

    fn from_schema(mut schema: crate::json::Object) -> Result<Self, Problem> {
        if schema.entry("type").or_insert(json!("object")) != "object" {
            return Err(Problem::new("must be `object`: a tool's arguments are named").under("type"));
        }
        let says_more = ["additionalProperties", "unevaluatedProperties", "allOf", "anyOf", "oneOf", "if", "$ref"];
        let mut enforced = schema.clone();
        if !says_more.iter().any(|key| schema.contains_key(*key)) {
            enforced.entry("properties").or_insert(json!({}));
            enforced.insert("additionalProperties".to_owned(), Value::Bool(false));
        }
        let schema = Value::Object(schema);
        Ok(Self { shape: Shape::new(Field::outline(&schema), &Value::Object(enforced))?, schema })
    }

    pub fn fields(&self) -> &Fields {
        &self.shape.field.fields
    }

    pub fn takes_any(&self) -> bool {
        self.fields().is_empty() && self.schema.get("additionalProperties").is_none()
    }

    /// Validates a call's arguments and fills in defaults. An optional one that is null counts as left out.
    pub fn admit(&self, args: &mut Value, reading: Reading) -> Result<(), String> {
        if let Value::Object(given) = args {
            let is_optional =
                |name: &str| self.fields().get(name).is_some_and(|field| !field.is_required() && !field.nullable);
            given.retain(|name, value| !(value.is_null() && is_optional(name)));
        }
        self.shape.admit(args, reading).map_err(|problem| match problem.path.is_empty() {
            true => problem.sentence("the arguments"),
            false => format!("argument {}", problem.sentence("")),
        })
    }
}

impl Tool {
    pub fn compile(
        name: &str,
        config: &ToolConfig,
        entities: &[String],
        place: &Place,
        found: &mut Diagnostics,
    ) -> Option<Self> {
        if !words::is_identifier(name) {
            found.push(place.key_error(format!("`{name}` cannot be a tool's name")).help(words::IDENTIFIER_RULE));
        }
        for (key, is_given, mode) in
            [("behavior", config.behavior.is_some(), Mode::Mock), ("capture", config.capture.is_some(), Mode::Observe)]
        {
            if is_given && config.mode != mode {
                found.push(place.at(key).key_error(format!("`{key}` applies only with `mode: {mode}`")).warning());
            }
        }
        let descriptor = config.descriptor.clone().unwrap_or_default();
        if let Some(Err(problem)) = config.http.as_ref().map(|http| http.check(&descriptor)) {
            found.push(place.problem(&problem));
        }
        let place = place.at("descriptor");
        let arguments = match (&descriptor.args, &descriptor.input_schema) {
            (Some(_), Some(_)) => Err(Problem::new("has both `args` and `input_schema`; keep one")),
            (None, Some(schema)) => {
                Arguments::from_schema(schema.clone()).map_err(|problem| problem.under("input_schema"))
            }
            (args, None) => {
                let mut fields = args.clone().unwrap_or_default();
                settle_each(&mut fields, Role::Call, entities, &place.at("args"), found);
                let closed = args.is_some() || (config.descriptor.is_some() && config.mode == Mode::Mock);
                Arguments::new(if found.has_errors() { Fields::new() } else { fields }, closed)
                    .map_err(|problem| problem.under("args"))
            }
        };
        let returns = descriptor
            .returns
            .as_ref()
            .and_then(|returns| read_returns(returns, entities, &place.at("returns"), found));
        Some(Self {
            name: name.to_owned(),
            mode: config.mode,
            arguments: found.take(arguments.map_err(|problem| place.problem(&problem)))?,
            descriptor,
            returns,
            behavior: config.behavior.clone(),
            capture: config.capture.clone(),
            http: config.http.clone(),
        })
    }

    pub fn declares_arguments(&self) -> bool {
        self.descriptor.args.is_some() || self.descriptor.input_schema.is_some()
    }
}

pub(crate) fn settle_each(
    fields: &mut Fields,
    role: Role,
    entities: &[String],
    place: &Place,
    found: &mut Diagnostics,
) {
    for (name, field) in fields {
        shape::settle(field, role, entities, &place.at(name), found);
    }
}

/// `returns` is one field's form if it reads as one, and otherwise fields by name.
fn read_returns(returns: &Value, entities: &[String], place: &Place, found: &mut Diagnostics) -> Option<Field> {
    let names_a_type = |key: &str| read::from_request::<Kind>(&returns[key]).is_ok();
    let has_other_fields =
        ["title", "description", "format", "pattern", "ref", "default"].into_iter().any(names_a_type);
    if !returns.is_object()
        || (names_a_type("type") && !has_other_fields && read::from_request::<Field>(returns).is_ok())
    {
        let mut field = place.read(returns, found)?;
        shape::settle(&mut field, Role::Call, entities, place, found);
        return Some(field)
            .filter(|field| field.kind != Kind::Any || field.choices.is_some() || field.constant.is_some());
    }
    let mut fields = place.read(returns, found)?;
    settle_each(&mut fields, Role::Call, entities, place, found);
    Some(Field::object(fields))
}
