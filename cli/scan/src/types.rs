//! From type hints and models to the config's fields.

use itertools::Itertools;
use mockyard_spec::json::Object;
use serde_json::{Value, json};

use crate::{
    docstring::{Docstring, flowed},
    frameworks::among,
    python::{Form, Kind, Meaning, Scope, Site},
};

const DEEPEST: usize = 12;
/// Fields of one type, nested ones included. Past it, a model is just a dict.
const MOST_FIELDS: usize = 400;
const WRAPPERS: &str = "Annotated Optional Required NotRequired ReadOnly Mapped Final Awaitable SkipValidation";
const LISTS: &str = "list List Sequence Iterable set Set frozenset FrozenSet tuple Tuple Collection conlist";
const ORDER: [&str; 6] = ["type", "enum", "required", "default", "nullable", "description"];

#[derive(Default)]
pub struct Types<'a> {
    /// The models that are being read, as one may hold itself.
    within: Vec<Scope<'a>>,
    depth: usize,
    fields_read: usize,
}

fn of_kind(kind: &str) -> Object {
    Object::from_iter([("type".to_owned(), kind.into())])
}

fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::String(_) => "str",
        Value::Bool(_) => "bool",
        Value::Number(number) if number.is_f64() => "float",
        Value::Number(_) => "int",
        Value::Array(_) => "list",
        Value::Object(_) => "dict",
        Value::Null => "any",
    }
}

/// The library's name for it, whatever it was imported as.
pub fn type_name(hint: Site) -> String {
    let path = hint.called_path();
    path.rsplit('.').next().filter(|name| !name.is_empty()).unwrap_or(hint.node.last_name()).to_owned()
}

fn choices(values: Vec<Value>) -> Object {
    let (nulls, values): (Vec<_>, Vec<_>) = values.into_iter().partition(Value::is_null);
    let mut field = of_kind(values.iter().map(kind_of).all_equal_value().unwrap_or("any"));
    field.extend((!values.is_empty()).then(|| ("enum".to_owned(), values.into_iter().unique().collect())));
    field.extend((!nulls.is_empty()).then(|| ("nullable".to_owned(), true.into())));
    field
}

fn is_enum(class: Scope) -> bool {
    class.library_bases().iter().any(|base| base.ends_with("Enum"))
}

/// The model that a hint stands for, alone, optional or in a list.
pub fn model_in(hint: Site<'_>) -> Option<Scope<'_>> {
    let is_container = |part: &Site| {
        !matches!(part.kind(), Kind::Index(..))
            || [WRAPPERS, LISTS, "Union"].iter().any(|list| among(&type_name(*part), list))
    };
    let parts = hint.meaning().value().unwrap_or(hint).parts();
    let models = parts.iter().filter_map(|part| part.meaning().class()).filter(|class| !is_enum(*class));
    models.exactly_one().ok().filter(|_| parts.iter().all(is_container))
}

impl<'a> Types<'a> {
    pub fn field(&mut self, hint: Site<'a>) -> Object {
        self.depth += 1;
        let field = if self.depth > DEEPEST { of_kind("any") } else { self.read(hint) };
        self.depth -= 1;
        field
    }

    fn read(&mut self, hint: Site<'a>) -> Object {
        match hint.meaning() {
            Meaning::Definition(class) if class.is(Form::Class) => return self.model(class),
            Meaning::Value(aliased) if aliased != hint => return self.field(aliased),
            _ => {}
        }
        let (name, inner) = (type_name(hint), hint.subscripts());
        match (hint.kind(), name.as_str(), &inner[..]) {
            (Kind::Union(options), ..) => self.union(options.iter().map(|option| hint.beside(option)).collect()),
            (_, "Union", _) => self.union(inner),
            (_, "Literal", _) => {
                inner.iter().map(|value| value.json()).collect::<Option<_>>().map_or_else(|| of_kind("any"), choices)
            }
            (_, "NewType", _) => hint.argument(&["1"]).map_or_else(|| of_kind("any"), |base| self.field(base)),
            (_, wrapper, [wrapped, notes @ ..]) if among(wrapper, WRAPPERS) => {
                let mut field = self.field(*wrapped);
                field.extend((wrapper == "Optional").then(|| ("nullable".to_owned(), true.into())));
                field.extend(
                    wrapper.ends_with("Required").then(|| ("required".to_owned(), (wrapper == "Required").into())),
                );
                for note in notes {
                    match note.callee() {
                        Some(_) => constrain(&mut field, *note),
                        None => field.extend(note.text().map(|text| ("description".to_owned(), flowed(&text).into()))),
                    }
                }
                field
            }
            (_, list, items) if among(list, LISTS) => {
                let items = items.first().filter(|_| items.len() == 1).map(|item| self.field(*item));
                let items =
                    items.filter(|items| items["type"] != "any").map(|items| ("items".to_owned(), tidy(items).into()));
                of_kind("list").into_iter().chain(items).collect()
            }
            (_, "UUID" | "UUID4", _) => {
                of_kind("str").into_iter().chain([("format".to_owned(), "uuid".into())]).collect()
            }
            (_, name, _) => of_kind(match name {
                _ if among(name, "str StrictStr EmailStr HttpUrl AnyUrl AnyHttpUrl Path SecretStr constr time") => {
                    "str"
                }
                _ if among(name, "int StrictInt PositiveInt NonNegativeInt conint") => "int",
                _ if among(name, "float Decimal PositiveFloat NonNegativeFloat confloat") => "float",
                _ if among(name, "dict Dict Mapping MutableMapping") => "dict",
                "bool" | "date" | "datetime" => name,
                _ => "any",
            }),
        }
    }

    fn union(&mut self, options: Vec<Site<'a>>) -> Object {
        let (nones, options): (Vec<Site>, Vec<Site>) =
            options.into_iter().partition(|option| matches!(option.kind(), Kind::Constant(Value::Null)));
        let mut options = options.into_iter().map(|option| self.field(option)).collect_vec();
        let is_nullable = !nones.is_empty() || options.iter().any(|option| option.contains_key("nullable"));
        let kinds = options.iter().filter_map(|option| option["type"].as_str()).unique().sorted().collect_vec();
        let mut field = match kinds[..] {
            [_] if options.len() == 1 => options.remove(0),
            [kind] => of_kind(kind),
            ["float", "int"] => of_kind("float"),
            _ => of_kind("any"),
        };
        field.extend(is_nullable.then(|| ("nullable".to_owned(), true.into())));
        field
    }

    fn model(&mut self, class: Scope<'a>) -> Object {
        if is_enum(class) {
            let members = class
                .statements()
                .filter(|(statement, _)| statement.assigned_name().is_some_and(|name| !name.starts_with('_')));
            return members
                .map(|(_, value)| value.json())
                .collect::<Option<_>>()
                .map_or_else(|| of_kind("any"), choices);
        }
        if self.within.contains(&class) || self.fields_read > MOST_FIELDS {
            return of_kind("dict");
        }
        match self.fields(class) {
            fields if fields.is_empty() => of_kind("any"),
            fields => of_kind("dict").into_iter().chain([("fields".to_owned(), fields.into())]).collect(),
        }
    }

    /// Of a pydantic model, a dataclass or a `TypedDict`.
    pub fn fields(&mut self, class: Scope<'a>) -> Object {
        self.within.push(class);
        let mut fields = Object::new();
        for class in class.lineage().into_iter().rev() {
            for statement in &class.block.statements {
                let Some((name, hint)) =
                    statement.assigned_name().zip(statement.annotation.as_ref().map(|hint| class.site(hint)))
                else {
                    continue;
                };
                if name.starts_with('_') || name == "model_config" || type_name(hint) == "ClassVar" || is_injected(hint)
                {
                    continue;
                }
                self.fields_read += 1;
                let default = statement.value.as_ref().map(|value| class.site(value));
                let mut field = self.declared(Some(hint), default, None);
                if class.block.is_partial && type_name(hint) != "Required" {
                    field.insert("required".to_owned(), false.into());
                }
                let alias = default.and_then(|default| default.keyword("alias")?.text());
                fields.insert(alias.unwrap_or_else(|| name.to_owned()), tidy(field).into());
            }
        }
        self.within.pop();
        fields
    }

    fn declared(&mut self, hint: Option<Site<'a>>, default: Option<Site<'a>>, described: Option<&String>) -> Object {
        let mut field = hint.map_or_else(|| of_kind("any"), |hint| self.field(hint));
        match default {
            Some(call) if call.callee().is_some() && among(&type_name(call), "Field field mapped_column") => {
                constrain(&mut field, call)
            }
            Some(value) => set_default(&mut field, value),
            None => {}
        }
        if let Some(text) = described.filter(|text| !text.is_empty()) {
            field.entry("description").or_insert(text.as_str().into());
        }
        field
    }

    /// The parameters that a model fills in. `left_out` names others.
    pub fn parameters(&mut self, function: Scope<'a>, left_out: &str) -> Object {
        let doc = Docstring::read(function.block.doc.as_deref().unwrap_or_default());
        let mut fields = Object::new();
        for parameter in function.parameters().iter().filter(|parameter| !among(&parameter.name, left_out)) {
            let [hint, default] =
                [&parameter.annotation, &parameter.default].map(|node| Some(function.header(node.as_ref()?)));
            if !hint.is_some_and(is_injected) && !is_named_as_context(&parameter.name, function) {
                fields.insert(
                    parameter.name.clone(),
                    tidy(self.declared(hint, default, doc.parameters.get(&parameter.name))).into(),
                );
            }
        }
        fields
    }
}

/// As by Strands' `@tool(context="name")`.
fn is_named_as_context(parameter: &str, function: Scope) -> bool {
    function
        .decorators()
        .any(|decorator| decorator.keyword("context").and_then(Site::text).as_deref() == Some(parameter))
}

/// Whether the framework fills it in.
fn is_injected(hint: Site) -> bool {
    const CONTEXTS: &str =
        "RunContextWrapper ToolContext CallbackContext Context RunnableConfig ToolRuntime Runtime Callbacks";
    let is_sign = |part: Site| {
        let (path, name) = (part.called_path(), type_name(part));
        crate::frameworks::Framework::of(&path).is_some()
            && (among(&name, CONTEXTS) || name.starts_with("Injected") || name.contains("CallbackManager"))
    };
    hint.meaning().value().unwrap_or(hint).parts().into_iter().any(is_sign)
}

/// From `Field(…)`.
fn constrain(field: &mut Object, call: Site) {
    let (kind, number) = (field["type"].as_str().unwrap_or_default().to_owned(), |name: &str| {
        call.keyword(name)?.json().filter(Value::is_number)
    });
    let bounds: &[(&str, &str)] = match kind.as_str() {
        "int" | "float" => {
            &[("ge", "minimum"), ("le", "maximum"), ("gt", "exclusiveMinimum"), ("lt", "exclusiveMaximum")]
        }
        "str" => &[("min_length", "minLength"), ("max_length", "maxLength")],
        "list" => &[("min_length", "minItems"), ("max_length", "maxItems")],
        _ => &[],
    };
    field.extend(bounds.iter().filter_map(|(given, key)| Some(((*key).to_owned(), number(given)?))));
    let pattern = call
        .keyword("pattern")
        .and_then(Site::text)
        .filter(|pattern| kind == "str" && fancy_regex::Regex::new(pattern).is_ok());
    field.extend(pattern.map(|pattern| ("pattern".to_owned(), pattern.into())));
    field.extend(
        call.keyword("description").and_then(Site::text).map(|text| ("description".to_owned(), flowed(&text).into())),
    );
    match call.argument(&["0", "default"]).filter(|default| !among(default.source(), "... Ellipsis")) {
        Some(default) => set_default(field, default),
        None => field.extend(call.keyword("default_factory").map(|_| ("required".to_owned(), false.into()))),
    }
}

fn set_default(field: &mut Object, default: Site) {
    let value = default.json().filter(|value| !value.is_null() && !value.is_array() && !value.is_object());
    if let Some(value) = value.as_ref().filter(|_| field["type"] == "any" && !field.contains_key("nullable")) {
        field.insert("default".to_owned(), value.clone());
        return;
    }
    // Python does not hold a default to its own field's rules, and the config does.
    let fits = |value: &Value| {
        let bound = |key: &str| field.get(key).and_then(Value::as_f64).zip(value.as_f64());
        (field["type"] == kind_of(value) || (field["type"] == "float" && value.is_number()))
            && field.get("enum").and_then(Value::as_array).is_none_or(|choices| choices.contains(value))
            && bound("minimum").is_none_or(|(least, value)| value >= least)
            && bound("maximum").is_none_or(|(most, value)| value <= most)
            && !field
                .keys()
                .any(|key| among(key, "pattern format minLength maxLength exclusiveMinimum exclusiveMaximum"))
    };
    match value.filter(fits) {
        Some(value) => field.insert("default".to_owned(), value),
        None => field.insert("required".to_owned(), false.into()),
    };
}

/// In one order, with what nests last.
fn tidy(field: Object) -> Object {
    let rank = |key: &str| {
        ORDER.iter().position(|known| *known == key).unwrap_or(ORDER.len() + usize::from(among(key, "items fields")))
    };
    field.into_iter().sorted_by_key(|(key, _)| rank(key)).collect()
}

/// Records and context must state `required`, where arguments imply it.
pub fn stating_required(fields: Object) -> Object {
    let state = |(name, mut field): (String, Value)| {
        field["required"] = json!(field["required"] != false && field.get("default").is_none());
        (name, field.as_object().cloned().map(tidy).into())
    };
    fields.into_iter().map(state).collect()
}
