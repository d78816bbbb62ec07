//! Tools that are classes, and LlamaIndex's tool specs.

use serde_json::{Value, json};

use super::{Arguments, Route, Tool, config_name};
use crate::{
    docstring::Docstring,
    frameworks::Framework,
    python::{Code, Form, Meaning, Scope, Site},
};

pub fn all<'a>(code: &Code<'a>) -> Vec<Tool<'a>> {
    let classes = code.scopes().filter(|scope| scope.is(Form::Class) && !scope.block.bases.is_empty());
    let tools = classes.flat_map(|class| match base(class) {
        Some((Framework::Llamaindex, base)) if base.ends_with("ToolSpec") => of_spec(code, class),
        Some((framework, _)) => of_class(code, framework, class),
        None => Vec::new(),
    });
    tools.collect()
}

pub fn base(class: Scope) -> Option<(Framework, String)> {
    let is_tool = |base: &String| {
        ["Tool", "ToolSpec", "Toolset"].iter().any(|tail| base.ends_with(tail))
            || base.contains(".tools.") && !base.contains("Input")
    };
    let mut bases = class
        .library_bases()
        .into_iter()
        .filter(is_tool)
        .filter(|base| !base.ends_with("Toolkit") && !base.ends_with("Exception"));
    bases.find_map(|base| Some((Framework::of(&base)?, base)))
}

/// What a class gives an attribute, in its body or through `super().__init__`.
fn attribute<'a>(code: &Code<'a>, class: Scope<'a>, name: &str) -> Option<Site<'a>> {
    class.lineage().into_iter().find_map(|class| {
        let passed_up = || {
            let constructor = class.children().find(|method| method.name() == "__init__")?;
            let passed = code
                .calls_in(constructor)
                .filter(|call| call.name() == "__init__")
                .find_map(|call| call.site.keyword(name));
            let mut set = constructor.statements().filter(|(statement, _)| {
                statement.condition.is_none()
                    && statement
                        .target
                        .as_ref()
                        .is_some_and(|target| constructor.site(target).source().strip_prefix("self.") == Some(name))
            });
            passed
                .or_else(|| Some(set.next()?.1))
                .filter(|given| given.text().is_some() || given.outcome().class().is_some())
        };
        let in_body =
            || Some(class.statements().filter(|(statement, _)| statement.assigned_name() == Some(name)).last()?.1);
        passed_up()
            .or_else(in_body)
            .or_else(|| class.children().find(|property| property.name() == name)?.returned().next())
    })
}

fn of_class<'a>(code: &Code<'a>, framework: Framework, class: Scope<'a>) -> Vec<Tool<'a>> {
    let body =
        ["_run", "_arun", "run_async", "call", "__call__"].into_iter().find_map(|name| class.member(name).function());
    let name =
        ["name", "tool_name"].into_iter().find_map(|name| attribute(code, class, name)?.text()).unwrap_or_default();
    let mut tool =
        Tool { body, class: Some(class), ..Tool::bare(framework, &name, class.module, class.block.span.clone()) };
    tool.description = class.block.doc.as_deref().map(|doc| Docstring::read(doc).description);
    tool.describe(attribute(code, class, "description"));
    let of_signature = || {
        Some(Arguments::of_function(
            framework,
            body.filter(|body| body.name().starts_with("_") && body.name() != "__call__")?,
        ))
    };
    let schema = attribute(code, class, "args_schema").filter(|schema| schema.source() != "None");
    tool.arguments = schema
        .map_or_else(of_signature, Arguments::of_schema)
        .or_else(|| declared(code, class))
        .unwrap_or(Arguments::Unknown);

    let instance = |made: Site<'a>| {
        let name = made
            .keyword("name")
            .map_or_else(|| tool.name.clone(), |name| config_name(framework, &name.text().unwrap_or_default()));
        let mut instance = Tool { name, made: Some(made), ..tool.clone() };
        instance.describe(made.keyword("description"));
        instance.arguments = made.keyword("args_schema").and_then(Arguments::of_schema).unwrap_or(instance.arguments);
        instance
    };
    let (renamed, usual): (Vec<_>, Vec<_>) = code
        .calls_to(class)
        .map(|call| instance(call.site))
        .filter(|instance| !instance.name.is_empty())
        .partition(|instance| instance.name != tool.name);
    let is_used_as_it_is = renamed.is_empty() || !usual.is_empty();
    is_used_as_it_is.then(|| tool.clone()).into_iter().chain(renamed).collect()
}

/// From ADK's `_get_declaration`.
fn declared<'a>(code: &Code<'a>, class: Scope<'a>) -> Option<Arguments> {
    let given = |name: &str| {
        code.calls_in(class.member("_get_declaration").function()?).find_map(|call| call.site.keyword(name))
    };
    given("parameters_json_schema").and_then(Arguments::of_schema).or_else(|| {
        let properties: Value = given("properties")?.entries().into_iter().map(|(name, _)| (name, json!({}))).collect();
        let required = given("required").and_then(Site::json).unwrap_or(json!([]));
        Some(Arguments::Schema(json!({ "type": "object", "properties": properties, "required": required })))
    })
}

fn of_spec<'a>(code: &Code<'a>, class: Scope<'a>) -> Vec<Tool<'a>> {
    let listed = attribute(code, class, "spec_functions").and_then(Site::json).unwrap_or_default();
    let names = listed.as_array().into_iter().flatten().filter_map(|name| name.as_str().or_else(|| name[0].as_str()));
    let methods = names.map(|name| class.member(name)).filter_map(|method: Meaning| method.function());
    methods
        .map(|method| Tool {
            class: Some(class),
            route: Route::Dispatch,
            ..Tool::of_function(Framework::Llamaindex, method)
        })
        .collect()
}
