//! Gives each of a tool's arguments its part in an [`Operation`]. Declared and inferred behaviors both end here.

use indexmap::IndexMap;
use mockyard_spec::{
    entity::Entity,
    field::{Field, Kind},
    json::Object,
    tool::Tool,
    words::{self, squash},
};
use serde_json::Value;

use super::{
    Surroundings, names,
    operation::{Filter, Operation, Paging, Source, Test, Verb},
    reply::Reply,
};
use crate::pack::TypeId;

/// What a behavior asks for, before the arguments are looked at.
#[derive(Clone)]
pub struct Request {
    pub verb: Verb,
    pub of: TypeId,
    pub map: IndexMap<String, String>,
    pub conditions: Object,
    pub otherwise: Option<String>,
    pub set: Object,
    /// The field that the tool's name is about, as in `set_user_plan`.
    pub subject: Option<String>,
    /// The name says "my", so the context narrows the records.
    pub is_mine: bool,
    /// Arguments pick the record, and none is written.
    pub only_key: bool,
    /// A guess that the name leaves open.
    pub caveat: Option<String>,
}

impl Request {
    pub fn new(verb: Verb, of: TypeId) -> Self {
        let (map, conditions, set) = Default::default();
        Self {
            verb,
            of,
            map,
            conditions,
            otherwise: None,
            set,
            subject: None,
            is_mine: false,
            only_key: false,
            caveat: None,
        }
    }
}

/// The field that a name stands for: `userId`, `user_id` and `id` can all be a user's key.
pub fn field_for(entity: &Entity, name: &str) -> Option<String> {
    let (name, prefix) = (squash(name), squash(&entity.name));
    let is_key = || {
        entity.key.len() == 1
            && [prefix.as_str(), prefix.trim_end_matches('s'), ""].iter().any(|prefix| name == format!("{prefix}id"))
    };
    let named = |wanted: &str| entity.shape.field.fields.keys().find(|field| squash(field) == wanted);
    let referring = || named(name.strip_suffix("id")?).filter(|field| entity.is_id_field(field));
    (named(&name).or_else(|| is_key().then(|| &entity.key[0])))
        .or_else(|| named(name.strip_prefix(&prefix)?))
        .or_else(referring)
        .cloned()
}

/// Gives each argument its part, or says why the operation cannot work.
pub fn bind(request: &Request, tool: &Tool, around: &Surroundings) -> Result<Operation, String> {
    let entity = &around.entities[request.of.0];
    let mut unbound: IndexMap<&String, Option<String>> = (tool.arguments.fields().keys())
        .map(|name| (name, request.map.get(name).cloned().or_else(|| field_for(entity, name))))
        .collect();
    let in_context = |field: &str| {
        let target =
            entity.field(field).and_then(|field| field.reference.as_ref()).map(|target| squash(&format!("{target}id")));
        let gives_it =
            |name: &&String| field_for(entity, name).as_deref() == Some(field) || Some(squash(name)) == target;
        around.context.keys().find(gives_it).map(|name| Source::Context(name.clone()))
    };
    let mut operation = Operation {
        verb: request.verb,
        of: request.of,
        key: Vec::new(),
        filters: Vec::new(),
        queries: Vec::new(),
        paging: IndexMap::new(),
        assignments: Vec::new(),
        merges: Vec::new(),
        conditions: request.conditions.clone(),
        otherwise: request.otherwise.clone(),
        ignored: Vec::new(),
        caveat: request.caveat.clone(),
        reply: Reply::plan(request, tool, entity),
    };

    if matches!(request.verb, Verb::Get | Verb::Update | Verb::Delete) {
        let looks_up_otherwise = request.verb == Verb::Get && unbound.values().any(Option::is_some);
        let may_identify = |name: &str| {
            names::words(name)
                .last()
                .is_some_and(|last| ["id", "number", "no", "code", "key", "username"].contains(&last.as_str()))
        };
        let looks_up_otherwise =
            looks_up_otherwise || unbound.iter().any(|(name, field)| field.is_none() && may_identify(name));
        let source = |part: &String| match unbound.iter().find(|(_, field)| field.as_ref() == Some(part)) {
            Some((argument, _)) => Some(Source::Argument((*argument).clone())),
            None => {
                in_context(part).filter(|_| !looks_up_otherwise && (request.verb != Verb::Delete || unbound.is_empty()))
            }
        };
        operation.key = entity.key.iter().map(source).collect::<Option<_>>().unwrap_or_default();
        unbound.retain(|argument, _| !operation.key.contains(&Source::Argument((*argument).clone())));
    }
    match request.verb {
        Verb::Get | Verb::List | Verb::Search | Verb::Delete => operation.bind_filters(unbound, tool, entity),
        Verb::Update if request.only_key => operation.ignored.extend(unbound.into_keys().cloned()),
        Verb::Create | Verb::Update => operation.bind_assignments(unbound, request, tool, entity),
    }
    operation
        .assignments
        .extend(request.set.iter().map(|(field, value)| (field.clone(), Source::Fixed(value.clone()))));
    if request.is_mine && operation.key.is_empty() && !request.verb.writes() {
        let owners = entity.shape.field.fields.keys().filter_map(|field| Some((field.clone(), in_context(field)?)));
        let owners: Vec<_> = owners.map(|(field, source)| Filter { field, test: Test::Equal, source }).collect();
        if owners.is_empty() {
            return Err(format!("no field of `agent_context` says which `{}` records are mine", entity.name));
        }
        operation.filters.extend(owners);
    }

    let unidentified = || format!("no argument identifies the `{}` by {}", entity.name, words::all_of(&entity.key));
    match request.verb {
        Verb::Get if operation.key.is_empty() && operation.filters.is_empty() => return Err(unidentified()),
        Verb::Update | Verb::Delete if operation.key.is_empty() => return Err(unidentified()),
        Verb::Update if operation.assignments.is_empty() && operation.merges.is_empty() => {
            return Err(format!("no argument is a field of `{}` to write", entity.name));
        }
        Verb::Create => operation.supply_required(entity, in_context)?,
        _ => {}
    }
    Ok(operation)
}

impl Operation {
    fn bind_filters(&mut self, unbound: IndexMap<&String, Option<String>>, tool: &Tool, entity: &Entity) {
        for (argument, field) in unbound {
            let declared = &tool.arguments.fields()[argument];
            let is_many = matches!(self.verb, Verb::List | Verb::Search);
            let is_query = is_query(argument);
            let is_text = matches!(declared.kind, Kind::String | Kind::Any) && declared.choices.is_none();
            let filter = |field: String, test| Filter { field, test, source: Source::Argument(argument.clone()) };
            match (field, paging(argument), comparison(argument, declared, entity)) {
                (Some(field), ..) if !(is_query && self.verb == Verb::Search) => {
                    let test = match (declared.kind, entity.field(&field).map(|field| field.kind)) {
                        (Kind::Array, kind) if kind != Some(Kind::Array) => Test::AnyOf,
                        (kind, Some(Kind::Array)) if kind != Kind::Array => Test::Contains,
                        (_, Some(Kind::String))
                            if self.verb == Verb::Search && is_text && is_free_text(entity, &field) =>
                        {
                            Test::Mentions
                        }
                        _ => Test::Equal,
                    };
                    self.filters.push(filter(field, test));
                }
                (_, Some(paging), _) if is_many => drop(self.paging.insert(paging, argument.clone())),
                (_, _, Some((field, test))) if is_many => self.filters.push(filter(field, test)),
                _ if is_many && is_text && (is_query || (self.verb == Verb::Search && declared.is_required())) => {
                    self.queries.push(argument.clone())
                }
                _ if entity.shape.field.fields.is_empty() => self.filters.push(filter(argument.clone(), Test::Equal)),
                _ => self.ignored.push(argument.clone()),
            }
        }
    }

    fn bind_assignments(
        &mut self,
        unbound: IndexMap<&String, Option<String>>,
        request: &Request,
        tool: &Tool,
        entity: &Entity,
    ) {
        let is_only = unbound.len() == 1;
        for (argument, field) in unbound {
            let renamed = || field_for(entity, squash(argument).strip_prefix("new")?);
            let is_bag = tool.arguments.fields()[argument].kind == Kind::Object
                && [
                    "data",
                    "fields",
                    "updates",
                    "changes",
                    "patch",
                    "values",
                    "attributes",
                    "properties",
                    "record",
                    "body",
                    "payload",
                    &squash(&entity.name),
                ]
                .contains(&squash(argument).as_str());
            let keeps_any = self.verb == Verb::Create || entity.shape.field.fields.is_empty();
            match field.or_else(renamed).or_else(|| request.subject.clone().filter(|_| is_only)) {
                Some(field) => self.assignments.push((field, Source::Argument(argument.clone()))),
                None if is_bag => self.merges.push(argument.clone()),
                None if keeps_any => self.assignments.push((argument.clone(), Source::Argument(argument.clone()))),
                None => self.ignored.push(argument.clone()),
            }
        }
    }

    /// Finds a value for each required field that a call may leave without one.
    fn supply_required(&mut self, entity: &Entity, in_context: impl Fn(&str) -> Option<Source>) -> Result<(), String> {
        let mut supplied = Vec::new();
        for (name, field) in &entity.shape.field.fields {
            if entity.key == [name.as_str()] || !field.is_required() || field.default.is_some() {
                continue;
            }
            let is_assigned = self.assignments.iter().any(|(assigned, _)| assigned == name) || !self.merges.is_empty();
            let source = match in_context(name) {
                Some(source) => source,
                None if entity.is_id_field(name) && is_assigned => continue,
                None if entity.is_id_field(name) => {
                    return Err(format!("no argument gives the `{}` its `{name}`", entity.name));
                }
                None => starting_value(name, field),
            };
            supplied.push((name.clone(), source));
        }
        self.assignments.splice(..0, supplied);
        Ok(())
    }
}

fn is_free_text(entity: &Entity, name: &str) -> bool {
    !entity.is_id_field(name)
        && !squash(name).ends_with("id")
        && entity.field(name).is_some_and(|field| field.choices.is_none())
}

/// What a new record's field holds when no argument gives it.
fn starting_value(name: &str, field: &Field) -> Source {
    let is_stamp =
        names::words(name).last().is_some_and(|last| ["at", "created", "timestamp"].contains(&last.as_str()));
    match (field.choices.as_deref(), field.kind) {
        (Some([first, ..]), _) => Source::Fixed(first.clone()),
        _ if field.nullable => Source::Fixed(Value::Null),
        (_, Kind::Date | Kind::Datetime) => Source::Fixed(Value::from("now")),
        (_, Kind::String) if is_stamp => Source::Now,
        (_, Kind::Boolean) => Source::Fixed(Value::Bool(false)),
        (_, Kind::Array) if field.min_items.is_none() => Source::Fixed(Value::Array(Vec::new())),
        _ => Source::Seeded,
    }
}

pub fn is_query(argument: &str) -> bool {
    ["query", "q", "search", "text", "keyword", "keywords", "term", "searchterm", "searchquery"]
        .contains(&squash(argument).as_str())
}

pub fn paging(argument: &str) -> Option<Paging> {
    match squash(argument).as_str() {
        "limit" | "maxresults" | "pagesize" | "perpage" | "topk" | "k" | "count" | "max" => Some(Paging::Limit),
        "offset" | "skip" => Some(Paging::Offset),
        "page" => Some(Paging::Page),
        _ => None,
    }
}

/// `min_amount`, `created_after`, `tag` for a list of tags, `statuses` for a choice of them.
fn comparison(argument: &str, declared: &Field, entity: &Entity) -> Option<(String, Test)> {
    let words = names::words(argument);
    let test = |word: &str| match word {
        "min" | "from" | "since" => Some(Test::AtLeast),
        "max" | "to" | "until" => Some(Test::AtMost),
        "after" => Some(Test::After),
        "before" => Some(Test::Before),
        _ => None,
    };
    let field =
        |stem: &[String]| ["", "at", "on", "date"].iter().find_map(|end| field_for(entity, &(stem.concat() + end)));
    let bounded = |(word, stem): (&String, &[String])| Some((field(stem).filter(|_| !stem.is_empty())?, test(word)?));
    let argument = squash(argument);
    let by_number = entity.shape.field.fields.iter().find_map(|(name, field)| match (declared.kind, field.kind) {
        (Kind::Array, _) if names::is_plural_of(&argument, &squash(name)) => Some((name.clone(), Test::AnyOf)),
        (_, Kind::Array) if names::is_plural_of(&squash(name), &argument) => Some((name.clone(), Test::Contains)),
        _ => None,
    });
    words.split_first().and_then(bounded).or_else(|| words.split_last().and_then(bounded)).or(by_number)
}
