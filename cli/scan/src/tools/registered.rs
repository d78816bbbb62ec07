//! Follows the lists of tools that an agent is given, to what the definitions alone do not show.

use std::collections::HashMap;

use indexmap::IndexMap;
use itertools::Itertools;
use mockyard_spec::{diagnostic::Diagnostic, words};
use serde_json::{Value, json};

use super::{Arguments, Installed, Route, Tool, classes, defined, effects, makers, plain};
use crate::{
    agent,
    frameworks::{Framework, among},
    python::{Code, Invocation, Kind, Meaning, Scope, Site},
};

const STEERING: &str = "as_tool AgentTool handoff transfer_to_agent exit_loop get_user_choice request_input load_memory preload_memory \
    PreloadMemoryTool LoadMemoryTool load_artifacts create_handoff_tool handoff_to_user Agent Task TodoWrite ToolSearch Skill AskUserQuestion";
const STRANDS_STEERING: &str = "handoff_to_user stop subagent swarm graph";
const PROVIDER_RUN: &str = "WebSearchTool FileSearchTool CodeInterpreterTool ImageGenerationTool HostedMCPTool ToolSearchTool \
    google_search GoogleSearchTool url_context google_maps_grounding enterprise_web_search VertexAiSearchTool";
const WRAPPERS: &str = "LangchainTool CrewaiTool from_langchain tool_namespace convert_to_openai_tool convert_to_openai_function function_to_dict";
const BY_HAND: &str = "add it under `tools` by hand; until then, a run stops before it can run";

pub struct Registry<'a, 'b> {
    code: &'b Code<'a>,
    framework: Framework,
    installed: &'b mut Installed,
    /// Only with no framework: the function that each text stands for.
    pairings: HashMap<&'a str, Scope<'a>>,
    pub tools: Vec<Tool<'a>>,
    /// Those whose source is not in the repository.
    pub outside: IndexMap<String, Value>,
    pub findings: Vec<Diagnostic>,
}

fn lists_given<'a>(call: &Invocation<'a>) -> Vec<Site<'a>> {
    let place = match call.name() {
        "ToolNode"
        | "ToolExecutor"
        | "bind_tools"
        | "bind_functions"
        | "initialize_agent"
        | "from_tools_or_functions"
        | "from_tools" => "0",
        "create_react_agent" | "create_agent" | "create_tool_calling_agent" | "from_agent_and_tools" => "1",
        _ => "tools",
    };
    let is_library = call.target.is_none() && !among(&call.path, "dict print");
    let by_name = if Framework::of(&call.path) == Some(Framework::ClaudeAgentSdk) { "allowed_tools" } else { "tools" };
    [place, "tools", "functions", "tools_or_functions", by_name]
        .into_iter()
        .unique()
        .filter(|_| is_library)
        .filter_map(|place| call.site.argument(&[place]))
        .collect()
}

impl<'a, 'b> Registry<'a, 'b> {
    /// `elsewhere` is the whole repository, which may hold an MCP server that the agent starts and does not import.
    pub fn gather(
        code: &'b Code<'a>,
        elsewhere: &Code<'a>,
        framework: Framework,
        installed: &'b mut Installed,
    ) -> Self {
        let pairings = if framework == Framework::Custom { plain::pairings(code) } else { HashMap::new() };
        let mut registry = Self {
            code,
            framework,
            installed,
            pairings,
            tools: defined(code),
            outside: IndexMap::new(),
            findings: Vec::new(),
        };
        registry.add_servers(elsewhere);
        let items = code.calls.iter().flat_map(|call| lists_given(call).into_iter().flat_map(|list| code.items(list)));
        items.unique().collect_vec().into_iter().for_each(|item| registry.follow(item, 0));
        registry.add_prefixes();
        registry.settle();
        registry
    }

    fn add_servers(&mut self, elsewhere: &Code<'a>) {
        let is_client = |call: &&Invocation| {
            let name = call.name().to_lowercase();
            let has_process = call
                .site
                .keyword("mcp_servers")
                .is_some_and(|servers| servers.entries().iter().any(|(_, server)| !server.entries().is_empty()));
            let is_server = among(call.name(), "FastMCP MCPServer create_sdk_mcp_server");
            has_process
                || (call.target.is_none()
                    && !is_server
                    && (name.contains("mcp") || among(&name, "stdio_client stdioserverparameters")))
        };
        let Some(client) = self.code.calls.iter().find(is_client) else { return };
        let served = makers::decorated(elsewhere).into_iter().chain(makers::constructed(elsewhere));
        let mut served = served
            .filter(|tool| tool.framework == Framework::Mcp && !tool.module.is_test() && !tool.name.is_empty())
            .collect_vec();
        let texts = self.code.expressions().filter_map(|site| site.node.literal()).collect_vec();
        let is_named = |tool: &Tool| {
            texts
                .iter()
                .any(|text| text.split(['/', '.']).any(|part| Some(part) == tool.module.key().rsplit('/').next()))
        };
        if served.iter().any(is_named) {
            served.retain(is_named);
        }
        if served.is_empty() {
            let next = "add each of the server's tools under `tools`; if it is reached over the network, its host must be in `egress.allow_hosts`";
            self.findings.push(client.site.finding(
                "this MCP server's source is not in the repository, so its tools are unknown".to_owned(),
                next,
            ));
        }
        self.tools.extend(served);
    }

    fn follow(&mut self, item: Site<'a>, depth: usize) {
        let meaning = item.outcome();
        let (site, path) = match &meaning {
            Meaning::Definition(function) if meaning.function().is_some() => {
                if !self.tools.iter().any(|tool| tool.body == Some(*function)) {
                    let mut tool = Tool::of_function(self.framework, *function);
                    if self.framework == Framework::Custom {
                        let keys = self
                            .pairings
                            .iter()
                            .filter(|(_, paired)| **paired == *function)
                            .map(|(key, _)| *key)
                            .sorted()
                            .collect_vec();
                        tool.name = keys
                            .first()
                            .filter(|key| words::is_identifier(key) && !keys.contains(&function.name()))
                            .map_or(tool.name, |key| (*key).to_owned());
                        tool = tool.run_by_hand(Some(*function));
                    }
                    self.tools.push(tool);
                }
                return;
            }
            // A class is an instance's, or a schema with no code.
            Meaning::Definition(_) | Meaning::Module(..) => return,
            Meaning::Library(path) => (item, path.clone()),
            Meaning::Value(site) => (*site, site.called_path()),
            _ => (item, String::new()),
        };
        let name = path.rsplit('.').next().filter(|name| !name.is_empty()).unwrap_or(site.node.last_name());
        let is_own_class = |made: Site| made.called().class().is_some_and(|class| classes::base(class).is_some());
        let is_described = self.tools.iter().any(|tool| {
            tool.made.is_some_and(|made| {
                site.parts().contains(&made)
                    || site.entry("function").and_then(|inner| inner.outcome().value()) == Some(made)
            })
        });
        match site.kind() {
            _ if is_described || among(name, STEERING) || agent::framework_built_by(site).is_some() => {}
            _ if path.starts_with("strands.") && among(name.trim_prefix("make_"), STRANDS_STEERING) => {}
            _ if is_own_class(site)
                || site.owner().and_then(|owner| owner.outcome().value()).is_some_and(is_own_class) => {}
            _ if path.to_lowercase().contains("mcp") || among(name, "list_tools_sync get_mcp_tools") => {}
            Kind::Text(text) => self.named(site, text),
            _ if among(name, WRAPPERS) && depth < 4 => {
                let inner = site.argument(&["0", "tool", "tools"]).into_iter().flat_map(|inner| self.code.items(inner));
                inner.collect_vec().into_iter().for_each(|inner| self.follow(inner, depth + 1));
            }
            _ if among(name, PROVIDER_RUN)
                || (site.entry("type").and_then(Site::text)).is_some_and(|kind| kind != "function") =>
            {
                let message =
                    "the model's provider runs this tool, so it cannot be mocked and runs for real".to_owned();
                self.findings.push(item.finding(message, "if it must not, leave it out of the agent under test"));
            }
            _ if makers::is_maker(site) => {
                self.findings.push(item.finding("this tool's name is known only at run time".to_owned(), BY_HAND))
            }
            _ => match self.installed.tools(&path) {
                Some(tools) => {
                    let renamed = site.keyword("name").and_then(Site::text).filter(|_| tools.len() == 1);
                    let name = |own| renamed.as_ref().map_or(own, |name| super::config_name(self.framework, name));
                    self.outside.extend(tools.into_iter().map(|(own, entry)| (name(own), entry)));
                }
                None if path.contains('.') => {
                    let next = format!(
                        "install `{}` in the project's environment and scan again, or {BY_HAND}",
                        crate::frameworks::root(&path)
                    );
                    self.findings.push(item.finding(format!("the tools of `{path}` cannot be read"), next));
                }
                None => self.findings.push(item.finding("the scan cannot tell which tool this is".to_owned(), BY_HAND)),
            },
        }
    }

    /// Claude's built-in tools and its MCP servers' are given by name.
    fn named(&mut self, site: Site<'a>, text: &str) {
        let name = text.split('(').next().unwrap_or(text).rsplit("__").next().unwrap_or(text);
        let is_whole_server = text.matches("__").count() == 1 || name == "*";
        match self.framework {
            Framework::ClaudeAgentSdk if words::is_identifier(name) && !is_whole_server && !among(name, STEERING) => {
                self.outside.insert(name.to_owned(), json!({ "mode": "mock" }));
            }
            Framework::Strands => {
                self.findings.push(site.finding("a tool that is given by its path is not followed".to_owned(), BY_HAND))
            }
            _ => {}
        }
    }

    /// A toolset may put a word before each of its tools' names.
    fn add_prefixes(&mut self) {
        for call in &self.code.calls {
            let is_mcp = call.path.to_lowercase().contains("mcp");
            let Some(prefix) = call
                .site
                .argument(if is_mcp { &["tool_name_prefix", "prefix"] } else { &["tool_name_prefix"] })
                .and_then(Site::text)
            else {
                continue;
            };
            let is_its_own = |tool: &&mut Tool<'a>| match call.target {
                Some(toolset) => tool.made.is_some_and(|made| made.scope.outward().contains(&toolset)),
                None => is_mcp && tool.framework == Framework::Mcp,
            };
            self.tools.iter_mut().filter(is_its_own).for_each(|tool| tool.name = format!("{prefix}_{}", tool.name));
        }
    }

    /// Leaves one tool of each name, and says what is doubtful about them.
    fn settle(&mut self) {
        let mut kept: IndexMap<String, Tool> = IndexMap::new();
        for tool in std::mem::take(&mut self.tools) {
            if self.framework != Framework::Custom && matches!(tool.route, Route::Inline) {
                let message =
                    format!("`{}` is a schema with no function, so it was taken for the form of an answer", tool.name);
                self.findings.push(tool.finding(
                    message,
                    "if your code acts on it, that runs for real: move it into a function of that name",
                ));
                continue;
            }
            match kept.get(&tool.name) {
                None => drop(kept.insert(tool.name.clone(), tool)),
                Some(first) if first.arguments.names() != tool.arguments.names() => {
                    let message = format!(
                        "another tool is called `{}`, in {}, and takes other arguments",
                        tool.name, first.module.path
                    );
                    self.findings.push(tool.finding(
                        message,
                        "the config describes that one; correct its `args` if this is the one in use",
                    ));
                }
                Some(_) => {}
            }
        }
        self.outside.retain(|name, _| !kept.contains_key(name));
        self.tools = kept.into_values().collect();
        self.findings.extend(self.tools.iter().flat_map(doubts));
    }
}

fn doubts(tool: &Tool) -> Vec<Diagnostic> {
    let (name, mut findings) = (&tool.name, Vec::new());
    if matches!(tool.arguments, Arguments::Unknown) {
        findings.push(tool.finding(
            format!("the arguments of `{name}` are known only at run time, so the mock takes any"),
            "list them under its `input_schema`",
        ));
    }
    if let Some(body) = tool
        .body
        .filter(|body| tool.framework == Framework::Custom && body.parameters().len() > 1 && !body.block.takes_keywords)
    {
        let is_taken = |argument: &&String| {
            body.parameters().iter().any(|own| own.name == **argument)
                || tool.renamed.values().any(|own| own == *argument)
        };
        if let Some(argument) = tool.arguments.names().into_iter().find(|argument| !is_taken(argument)) {
            let next =
                "name the parameter in simulate.py, as in `plurai.route(TOOL, PATH, {\"parameter\": \"argument\"})`";
            findings.push(tool.finding(
                format!("it is not clear which parameter of `{}` takes the argument `{argument}`", body.name()),
                next,
            ));
        }
    }
    if let Some(question) = tool.body.filter(|body| !effects::asks_for_approval(*body)).and_then(effects::own_question)
    {
        let next =
            "to test the question, give the tool `mode: real`, and mock the function that it calls after the answer";
        findings.push(
            question.finding(
                format!("`{name}` asks the user in its own body, which does not run while it is mocked"),
                next,
            ),
        );
    }
    findings
}
