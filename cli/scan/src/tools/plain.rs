//! Tools that are a JSON schema and a function, which only the agent's own code joins.

use std::collections::HashMap;

use heck::ToSnakeCase;
use mockyard_spec::json::Object;

use super::{Arguments, Route, Tool, config_name};
use crate::{
    frameworks::Framework,
    python::{Code, Form, Kind, Meaning, Role, Scope, Site},
};

const SCHEMA_KEYS: [&str; 3] = ["parameters", "input_schema", "inputSchema"];

/// The function that a registry's value is, or that it calls.
fn function_in(value: Site<'_>) -> Option<Scope<'_>> {
    value.outcome().function().or_else(|| value.parts().into_iter().find_map(|part| part.meaning().function()))
}

/// Each text that a dict, an assignment or an `if` pairs with one of the repository's functions.
pub fn pairings<'a>(code: &Code<'a>) -> HashMap<&'a str, Scope<'a>> {
    let mut pairs = HashMap::new();
    for scope in code.scopes() {
        for (statement, value) in scope.statements() {
            let tested = scope.condition(statement).filter(|_| statement.role != Role::Test);
            let keyed =
                statement.target.as_ref().map(|target| scope.site(target)).filter(|target| target.key_read().is_some());
            let names: Vec<_> =
                keyed.or(tested).into_iter().flat_map(Site::parts).filter_map(|part| part.node.literal()).collect();
            if let [name] = names[..]
                && let Some(function) = function_in(value)
            {
                pairs.entry(name).or_insert(function);
            }
            for part in value.parts() {
                let Kind::Dict(items) = part.kind() else { continue };
                pairs.extend(
                    items
                        .iter()
                        .filter_map(|(key, value)| Some((key.as_ref()?.literal()?, function_in(part.beside(value))?))),
                );
            }
        }
    }
    pairs
}

impl<'a> Tool<'a> {
    pub(super) fn run_by_hand(mut self, function: Option<Scope<'a>>) -> Self {
        self.route = match function {
            Some(function) if function.is_top_level() && function.name() == self.name && self.renamed.is_empty() => {
                Route::Module(function.module)
            }
            Some(function) if !function.block.is_script_only => Route::Function(function),
            _ => Route::Inline,
        };
        Self { body: function, ..self }
    }
}

fn is_schema(site: Site) -> bool {
    let Kind::Dict(items) = site.kind() else { return false };
    let has = |wanted: &str| items.iter().any(|(key, _)| key.as_ref().and_then(|key| key.literal()) == Some(wanted));
    has("name")
        && SCHEMA_KEYS.iter().any(|key| has(key))
        && (has("description")
            || SCHEMA_KEYS.iter().any(|key| site.entry(key).is_some_and(|schema| schema.entry("properties").is_some())))
}

fn of_schema<'a>(code: &Code<'a>, made: Site<'a>) -> Vec<Tool<'a>> {
    let schema = SCHEMA_KEYS.iter().find_map(|key| made.entry(key));
    let framework = if schema.is_some_and(|schema| schema.entry("json").is_some()) {
        Framework::Strands
    } else {
        Framework::Custom
    };
    let tool = |made: Site<'a>, name: Option<Site<'a>>, description, schema: Option<Site<'a>>| {
        let name = name.and_then(Site::text).unwrap_or_default();
        let mut tool =
            Tool { made: Some(made), ..Tool::bare(framework, &name, made.scope.module, made.node.span.clone()) };
        tool.describe(description);
        Tool { arguments: schema.and_then(Arguments::of_schema).unwrap_or(Arguments::Unknown), ..tool }
    };
    let name = made.entry("name");
    let Some(Meaning::Parameter(helper, _)) = name.map(Site::meaning) else {
        return vec![tool(made, name, made.entry("description"), schema)];
    };
    // A helper that builds a schema makes one tool at each of its calls.
    let calls = code.calls_to(helper).map(|call| {
        let given = |part: Option<Site<'a>>| match part?.meaning() {
            Meaning::Parameter(_, parameter) => call.given_for(&parameter.name),
            _ => part,
        };
        let whole = given(schema).filter(|schema| schema.scope != helper);
        tool(call.site, given(name), given(made.entry("description")), whole)
    });
    calls.collect()
}

pub fn schemas<'a>(code: &Code<'a>) -> Vec<Tool<'a>> {
    let of_models =
        code.calls.iter().filter(|call| Framework::Custom.has(&call.path, "pydantic_function_tool")).filter_map(
            |call| {
                let model = call.site.argument(&["0", "model"])?;
                let (class, name) = (model.outcome().class()?, call.site.keyword("name").and_then(Site::text));
                let mut tool = Tool::bare(
                    Framework::Custom,
                    name.as_deref().unwrap_or(class.name()),
                    class.module,
                    class.block.span.clone(),
                );
                tool.description = class.block.doc.as_deref().map(crate::docstring::flowed);
                tool.describe(call.site.keyword("description"));
                Some(Tool { made: Some(call.site), arguments: Arguments::of_schema(model)?, ..tool })
            },
        );
    let mut tools: Vec<_> = code
        .expressions()
        .filter(|site| is_schema(*site))
        .flat_map(|made| of_schema(code, made))
        .chain(of_models)
        .collect();
    if tools.is_empty() {
        return tools;
    }
    let paired = pairings(code);
    // A module's own function comes last, and so wins over a method of the same name.
    let (top_level, nested): (Vec<_>, Vec<_>) =
        code.scopes().filter(|scope| scope.is(Form::Function)).partition(|function| function.is_top_level());
    let named: HashMap<_, _> =
        nested.into_iter().chain(top_level).map(|function| (function.name(), function)).collect();
    for tool in &mut tools {
        if tool.framework == Framework::Strands {
            tool.body = code.program.top(tool.module).member(&tool.name).function();
            continue;
        }
        let [same, snake] =
            [tool.name.clone(), tool.name.to_snake_case()].map(|name| named.get(name.as_str()).copied());
        // Code that runs under `if name == …` may call a helper first, so a function of the very name is surer.
        let paired = paired.get(tool.name.as_str()).copied();
        let function = paired.filter(|paired| paired.name() == tool.name).or(same).or(paired).or(snake);
        tool.renamed = function.map_or_default(|function| renamed(code, function, &tool.arguments.names()));
        *tool = tool.clone().run_by_hand(function);
    }
    tools
}

/// From a call such as `find(given["order_id"])`, where the parameter is `oid`.
fn renamed<'a>(code: &Code<'a>, function: Scope<'a>, arguments: &[&String]) -> Object {
    let argument_in = |given: Site<'a>| {
        let keys = given.meaning().value().unwrap_or(given).parts().into_iter().filter_map(Site::key_read);
        keys.map(|(key, _)| key).find(|key| arguments.iter().any(|argument| argument == key))
    };
    let pairs = function.parameters().iter().filter_map(|parameter| {
        let argument = code.calls_to(function).find_map(|call| argument_in(call.given_for(&parameter.name)?))?;
        (argument != parameter.name).then(|| (parameter.name.clone(), argument.into()))
    });
    pairs.collect()
}

/// Functions under a decorator of the repository's own that files them as tools.
pub fn decorated<'a>(code: &Code<'a>) -> Vec<Tool<'a>> {
    let files_it = |decorator: Scope<'a>| {
        let mut statements = decorator.family().into_iter().flat_map(Scope::statements);
        statements.any(|(statement, value)| {
            statement.target.as_ref().is_some_and(|target| matches!(target.kind, Kind::Index(..)))
                || value.node.last_name() == "append"
        })
    };
    let is_registry = |made: &Site<'a>| {
        made.callee().unwrap_or(*made).source().to_lowercase().contains("tool")
            && made.called().function().is_some_and(files_it)
    };
    let of = |function: Scope<'a>| {
        let (made, mut tool) =
            (function.decorators().find(is_registry)?, Tool::of_function(Framework::Custom, function));
        let name = made.argument(&["name", "0"]).and_then(Site::text).filter(|name| !name.contains(' '));
        tool.name = name.map_or(tool.name, |name| config_name(Framework::Custom, &name));
        tool.describe(made.keyword("description"));
        Some(Tool { made: Some(made), ..tool }.run_by_hand(Some(function)))
    };
    code.scopes().filter(|scope| scope.is(Form::Function)).filter_map(of).collect()
}
