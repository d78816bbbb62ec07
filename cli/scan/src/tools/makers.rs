//! The decorators and constructors that frameworks make tools with.

use mockyard_spec::json::Object;
use serde_json::json;

use super::{Arguments, Route, Tool, config_name};
use crate::{
    frameworks::Framework::{
        self, ClaudeAgentSdk, Crewai, Custom, GoogleAdk, Langchain, Llamaindex, Mcp, OpenaiAgents, Strands,
    },
    python::{Code, Form, Scope, Site},
};

/// Each part is the keywords or positions that may give it.
struct Maker {
    framework: Framework,
    tails: &'static [&'static str],
    function: &'static [&'static str],
    name: &'static [&'static str],
    description: &'static [&'static str],
    schema: &'static [&'static str],
    /// The name of its one argument, if it always takes just one.
    input: Option<&'static str>,
    usual_name: &'static str,
    is_decorator: bool,
}

const DECORATOR: Maker = Maker { is_decorator: true, ..CONSTRUCTOR };
const CONSTRUCTOR: Maker = Maker {
    framework: Custom,
    tails: &["tool"],
    function: &["0", "func", "fn", "coroutine", "async_fn"],
    name: &["name"],
    description: &["description"],
    schema: &["args_schema"],
    input: None,
    usual_name: "",
    is_decorator: false,
};

#[rustfmt::skip]
const MAKERS: &[Maker] = &[
    Maker { framework: Langchain, name: &["0", "name_or_callable"], ..DECORATOR },
    Maker { framework: Langchain, tails: &["StructuredTool", "StructuredTool.from_function"], name: &["name", "2"], ..CONSTRUCTOR },
    Maker { framework: Langchain, tails: &["Tool"], function: &["func", "1", "coroutine"], name: &["name", "0"], description: &["description", "2"], input: Some("input"), ..CONSTRUCTOR },
    Maker { framework: Langchain, tails: &["Tool.from_function"], name: &["name", "1"], description: &["description", "2"], input: Some("input"), ..CONSTRUCTOR },
    Maker { framework: Langchain, tails: &["create_retriever_tool"], function: &[], name: &["name", "1"], description: &["description", "2"], input: Some("query"), ..CONSTRUCTOR },
    Maker { framework: Crewai, tails: &["tools.tool", "base_tool.tool", "crewai_tools.tool"], name: &["0"], ..DECORATOR },
    Maker { framework: Crewai, tails: &["Tool", "CrewStructuredTool", "CrewStructuredTool.from_function"], name: &["name", "1"], ..CONSTRUCTOR },
    Maker { framework: OpenaiAgents, tails: &["function_tool", "tool"], name: &["name_override"], description: &["description_override"], ..DECORATOR },
    Maker { framework: OpenaiAgents, tails: &["FunctionTool"], function: &["on_invoke_tool", "3"], name: &["name", "0"], description: &["description", "1"], schema: &["params_json_schema", "2"], ..CONSTRUCTOR },
    Maker { framework: OpenaiAgents, tails: &["CustomTool"], function: &[], name: &["name", "0"], input: Some("input"), ..CONSTRUCTOR },
    Maker { framework: OpenaiAgents, tails: &["ShellTool"], function: &[], usual_name: "shell", input: Some("commands"), ..CONSTRUCTOR },
    Maker { framework: GoogleAdk, tails: &["FunctionTool", "LongRunningFunctionTool", "AuthenticatedFunctionTool"], ..CONSTRUCTOR },
    Maker { framework: ClaudeAgentSdk, name: &["name", "0"], description: &["description", "1"], schema: &["input_schema", "2"], ..DECORATOR },
    Maker { framework: ClaudeAgentSdk, tails: &["SdkMcpTool"], function: &["handler", "3"], name: &["name", "0"], description: &["description", "1"], schema: &["input_schema", "2"], ..CONSTRUCTOR },
    Maker { framework: Llamaindex, tails: &["FunctionTool", "FunctionTool.from_defaults"], name: &["name", "1"], description: &["description", "2"], schema: &["fn_schema"], ..CONSTRUCTOR },
    Maker { framework: Llamaindex, tails: &["QueryEngineTool", "QueryEngineTool.from_defaults"], function: &[], name: &["name", "1"], input: Some("input"), usual_name: "query_engine_tool", ..CONSTRUCTOR },
    Maker { framework: Llamaindex, tails: &["RetrieverTool", "RetrieverTool.from_defaults"], function: &[], name: &["name", "1"], input: Some("input"), usual_name: "retriever_tool", ..CONSTRUCTOR },
    Maker { framework: Strands, schema: &["inputSchema"], ..DECORATOR },
    Maker { framework: Mcp, name: &["name", "0"], ..DECORATOR },
    Maker { framework: Mcp, tails: &["add_tool"], name: &["name", "1"], ..CONSTRUCTOR },
    Maker { framework: Mcp, tails: &["Tool"], function: &[], schema: &["inputSchema", "input_schema"], ..CONSTRUCTOR },
];

fn maker(path: &str) -> Option<&'static Maker> {
    Framework::of(path)?;
    MAKERS.iter().find(|maker| maker.tails.iter().any(|tail| maker.framework.has(path, tail)))
}

pub fn is_maker(call: Site) -> bool {
    [Some(call), call.callee()].into_iter().flatten().any(|call| maker(&call.called_path()).is_some())
}

pub fn decorated<'a>(code: &Code<'a>) -> Vec<Tool<'a>> {
    let of = |function: Scope<'a>| {
        function.decorators().find_map(|made| Some(maker(&made.called_path())?.make(made, Some(function))))
    };
    code.scopes().filter(|scope| scope.is(Form::Function)).filter_map(of).collect()
}

pub fn constructed<'a>(code: &Code<'a>) -> Vec<Tool<'a>> {
    let tools = code.calls.iter().filter_map(|call| {
        // `tool("name")(function)` has its options in the inner call.
        let inner = call.site.callee().filter(|inner| inner.callee().is_some());
        let (maker, made) = match inner {
            Some(inner) => (maker(&inner.called_path()).filter(|maker| maker.is_decorator)?, inner),
            None => (maker(&call.path)?, call.site),
        };
        let places = if inner.is_some() { &["0"] } else { maker.function };
        let function = places.iter().find_map(|place| function_of(call.site.argument(&[place])?));
        let is_variable = call.site.scope.is(Form::Module) && !call.is_script_only && maker.framework != Mcp;
        let route = if is_variable { Route::Module(call.site.scope.module) } else { Route::Dispatch };
        let place = (call.site.scope.module, call.site.node.span.clone());
        (function.is_some() || !maker.is_decorator).then(|| Tool {
            route,
            module: place.0,
            span: place.1,
            ..maker.make(made, function)
        })
    });
    tools.collect()
}

fn function_of(given: Site<'_>) -> Option<Scope<'_>> {
    given.outcome().function()
}

impl Maker {
    fn make<'a>(&self, made: Site<'a>, function: Option<Scope<'a>>) -> Tool<'a> {
        let mut tool = match function {
            Some(function) => Tool::of_function(self.framework, function),
            None => Tool::bare(self.framework, self.usual_name, made.scope.module, made.node.span.clone()),
        };
        let metadata = made.argument(&["metadata", "tool_metadata"]).and_then(|given| given.outcome().value());
        let options = metadata.filter(|_| self.framework == Llamaindex).unwrap_or(made);
        if let Some(given) = options.argument(self.name).filter(|given| function_of(*given).is_none()) {
            tool.name = config_name(self.framework, &given.text().unwrap_or_default());
        }
        tool.describe(options.argument(self.description));
        let schema = options.argument(self.schema);
        if let Some(input) = self.input.filter(|_| schema.is_none()) {
            let name = function.and_then(|function| function.parameters().first()).map_or(input, |first| &first.name);
            tool.arguments = Arguments::Fields(Object::from_iter([(
                name.to_owned(),
                json!({ "type": if input == "commands" { "list" } else { "str" } }),
            )]));
        }
        if let Some(schema) = schema.filter(|schema| schema.source() != "None") {
            tool.arguments = Arguments::of_schema(schema).unwrap_or(Arguments::Unknown);
        }
        if let Arguments::Fields(fields) = &mut tool.arguments {
            let fixed = made.keyword("partial_params").into_iter().flat_map(Site::entries).map(|(name, _)| name);
            fixed.chain(made.keyword("context").and_then(Site::text)).for_each(|name| _ = fields.shift_remove(&name));
        }
        Tool { made: Some(made), ..tool }
    }
}
