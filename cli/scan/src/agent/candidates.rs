//! Everything that could be the agent, scored by how likely it is.

use std::collections::{HashMap, HashSet, hash_map::Entry};

use itertools::Itertools;
use mockyard_spec::diagnostic::Diagnostic;

use super::{Access, Agent, Driven, Signature};
use crate::{
    frameworks::{
        Framework::{
            self, ClaudeAgentSdk, Crewai, Custom, GoogleAdk, Langchain, Langgraph, Llamaindex, OpenaiAgents, Strands,
        },
        OTHER_FRAMEWORKS, among, ends_in, root,
    },
    python::{Code, Form, Invocation, Kind, Scope, Site, parent},
};

/// What builds an agent: the library, its names there, the framework, and the score.
#[rustfmt::skip]
const BUILDERS: &[(Framework, &str, Framework, i32)] = &[
    (Langgraph, "StateGraph.compile MessageGraph.compile create_supervisor.compile create_swarm.compile", Langgraph, 44),
    (Langgraph, "create_react_agent create_deep_agent", Langgraph, 40),
    (Langgraph, "StateGraph", Langgraph, 16),
    (Langchain, "create_agent", Langgraph, 40),
    (Langchain, "RunnableWithMessageHistory", Langchain, 42),
    (Langchain, "AgentExecutor AgentExecutor.from_agent_and_tools initialize_agent", Langchain, 40),
    (Langchain, "Chain", Langchain, 41),
    (Langchain, "LLMChain ConversationChain", Langchain, 16),
    (OpenaiAgents, "Agent Agent.clone", OpenaiAgents, 40),
    (GoogleAdk, "App", GoogleAdk, 42),
    (GoogleAdk, "Agent LlmAgent SequentialAgent ParallelAgent LoopAgent BaseAgent Workflow", GoogleAdk, 40),
    (ClaudeAgentSdk, "ClaudeAgentOptions ClaudeCodeOptions", ClaudeAgentSdk, 40),
    (Crewai, "Flow", Crewai, 48),
    (Crewai, "Crew", Crewai, 40),
    (Crewai, "Agent", Crewai, 22),
    (Llamaindex, "FunctionAgent ReActAgent CodeActAgent AgentWorkflow AgentWorkflow.from_tools_or_functions", Llamaindex, 40),
    (Strands, "Agent", Strands, 40),
];
const MODEL_CALLS: &str = "completions.create completions.parse completions.stream responses.create responses.parse responses.stream \
    messages.create messages.stream ChatCompletion.create litellm.completion litellm.acompletion ollama.chat";
const RUN_CALLS: &str = "invoke ainvoke stream astream run run_sync run_async run_streamed kickoff kickoff_async query invoke_async stream_async";

fn builder(path: &str) -> Option<(Framework, i32)> {
    let library = Framework::of(path)?;
    // A builder's methods return the builder.
    let is_chained = |name: &&str| {
        among(name, "add_node add_edge add_sequence add_conditional_edges set_entry_point set_finish_point with_config")
    };
    let path = &path.split('.').filter(|name| !is_chained(name)).join(".");
    let fits =
        |row: &&(Framework, &str, Framework, i32)| row.0 == library && row.1.split(' ').any(|tail| ends_in(path, tail));
    BUILDERS.iter().find(fits).map(|(.., framework, score)| (*framework, *score))
}

fn of_class(class: Scope) -> Option<(Framework, i32)> {
    class.library_bases().iter().find_map(|base| builder(base))
}

fn built_by(call: Site) -> Option<(Framework, i32)> {
    let called = call.callee().map(|_| call.called())?;
    called.class().map_or_else(|| builder(&called.clone().into_path()?), of_class)
}

pub fn framework_built_by(call: Site) -> Option<Framework> {
    built_by(call).map(|(framework, _)| framework)
}

/// The framework that this call runs a model through.
fn running(call: &Invocation) -> Option<Framework> {
    let written = call.site.callee()?.source();
    let framework = Framework::of(&call.path)
        .filter(|_| among(call.name(), RUN_CALLS))
        .filter(|framework| *framework != Framework::Mcp);
    let direct = || {
        MODEL_CALLS.split_whitespace().any(|tail| ends_in(&call.path, tail) || ends_in(written, tail)).then_some(Custom)
    };
    // A Strands agent is run by calling it.
    let called =
        || framework_built_by(call.site.callee()?.outcome().value()?).filter(|framework| *framework == Strands);
    builder(&call.path).map(|(framework, _)| framework).or(framework).or_else(direct).or_else(called)
}

/// Whether the call waits for a person or runs a model, itself or through the repository's functions.
pub fn starts_conversation<'a>(code: &Code<'a>, call: &Invocation<'a>) -> bool {
    let talks = |call: &Invocation| call.path == "input" || (builder(&call.path).is_none() && running(call).is_some());
    talks(call)
        || call
            .target
            .and_then(Scope::runs)
            .is_some_and(|target| code.run_by(target).into_iter().flat_map(|scope| code.calls_in(scope)).any(talks))
}

/// For a repository with no candidate: where an agent is built that no harness can get at.
pub fn out_of_reach(code: &Code) -> Option<Diagnostic> {
    let calls = || code.calls.iter().filter(|call| !call.site.scope.module.is_test());
    let unreachable = calls().find(|call| running(call).is_some()).map(|call| {
        let next = "give it a name at the top of a module or of a function, or put it in a function that takes the user's message";
        call.site.finding("a harness cannot get at this agent without a rewrite".to_owned(), next)
    });
    unreachable.or_else(|| {
        let call = calls().find(|call| among(root(&call.path), OTHER_FRAMEWORKS))?;
        let next = "name a function that takes the user's message with `--entry FILE:NAME`, and add its tools to the config and to `apply_mocks`";
        Some(call.site.finding(format!("the scan does not know `{}`", root(&call.path)), next))
    })
}

/// With `is_named`, also the functions that are not seen to run a model, as the user says that one does.
pub fn all<'a>(code: &Code<'a>, is_named: bool) -> Vec<Agent<'a>> {
    let (inner, declared) = (inner_agents(code), declared_graphs(code));
    let mut agents = [objects(code), functions(code, &inner, is_named)].concat();
    for agent in &mut agents {
        let is_inner = matches!(agent.driven, Driven::Object(Some(built)) if inner.contains(&built));
        let is_declared = declared.contains(&format!("{}:{}", agent.module.path, agent.name))
            || (agent.name == "root_agent" && !is_inner);
        let is_aside =
            agent.module.path.split('/').any(|part| among(part, "examples scripts evals eval notebooks docs"));
        let signs = [
            (is_declared, 30),
            (is_inner, -30),
            (agent.unfillable().is_some(), -25),
            (agent.module.is_test(), -60),
            (is_aside, -9),
        ];
        agent.score += signs.into_iter().filter(|(holds, _)| *holds).map(|(_, points)| points).sum::<i32>();
    }
    agents
}

/// Those that are part of another, or that a tool or a guardrail runs.
fn inner_agents<'a>(code: &Code<'a>) -> HashSet<Site<'a>> {
    let holders = code
        .calls
        .iter()
        .filter(|call| builder(&call.path).is_some() || among(call.name(), "add_node as_tool AgentTool"));
    let arguments = holders.flat_map(|call| call.site.positional().chain(call.site.keywords().map(|(_, value)| value)));
    let is_helper = |scope: &Scope| {
        scope.decorators().any(|made| ["tool", "guardrail"].iter().any(|word| made.node.last_name().ends_with(word)))
    };
    let in_helpers = code.scopes().filter(is_helper).flat_map(Scope::expressions);
    let mentions = arguments.flat_map(|argument| code.items(argument)).flat_map(Site::parts).chain(in_helpers);
    mentions.filter_map(|mention| mention.outcome().value()).collect()
}

/// By each `langgraph.json`, as `file:name`.
fn declared_graphs(code: &Code) -> HashSet<String> {
    let manifests = code.program.other_files.iter().filter(|path| path.rsplit('/').next() == Some("langgraph.json"));
    let graphs = manifests.filter_map(|path| {
        let manifest: serde_json::Value =
            serde_json::from_slice(&std::fs::read(code.program.root.join(path)).ok()?).ok()?;
        let place = |graph: &serde_json::Value| {
            Some(crate::python::join(parent(path), graph.as_str().or(graph["path"].as_str())?.trim_start_matches("./")))
        };
        Some(manifest["graphs"].as_object()?.values().filter_map(place).collect::<Vec<_>>())
    });
    graphs.flatten().collect()
}

fn objects<'a>(code: &Code<'a>) -> Vec<Agent<'a>> {
    let mut agents = Vec::new();
    for top in code.modules.iter().map(|module| code.program.top(module)) {
        let mut consider =
            |name: &'a str, span: &std::ops::Range<usize>, access: Access<'a>, value: Site<'a>, penalty: i32| {
                let built = value.outcome().value();
                if let Some((framework, score)) = built.and_then(built_by) {
                    // A class's own `self.state` would last from attempt to attempt.
                    let fresh =
                        built.and_then(|built| built.called().class()).filter(|_| framework == Crewai).map_or(0, |_| 2);
                    let (driven, span, score) = (Driven::Object(built), span.clone(), score - penalty - fresh);
                    agents.push(Agent { framework, module: top.module, name, access, driven, span, score });
                }
            };
        for (statement, value) in top.statements().filter(|(statement, _)| !statement.is_script_only) {
            let named = statement.assigned_name().zip(statement.target.as_ref());
            named.into_iter().for_each(|(name, target)| consider(name, &target.span, Access::Variable, value, 0));
        }
        for child in top.children().filter(|child| child.is_top_level()) {
            let (name, span) = (child.name(), &child.block.span);
            child.returned().for_each(|value| consider(name, span, Access::Call(child), value, 3));
            let runs_first = |value: Site| {
                code.calls_in(child)
                    .any(|call| call.site.node.span.end < value.node.span.start && starts_conversation(code, call))
            };
            for (statement, value) in child.statements().filter(|_| is_reachable(child)) {
                if let Some(variable) = statement
                    .assigned_name()
                    .filter(|_| value.outcome().value().and_then(built_by).is_some() && !runs_first(value))
                {
                    consider(name, span, Access::Local(child, variable), value, 15);
                }
            }
            for method in child.children().filter(|_| child.is(Form::Class)) {
                let is_public = !method.name().starts_with('_') && method.parameters().is_empty();
                let access = Access::Member(child, method.name(), !method.is_property());
                method.returned().filter(|_| is_public).for_each(|value| consider(name, span, access, value, 4));
                for (statement, value) in method.statements().filter(|_| method.name() == "__init__") {
                    if let Some(Kind::Attribute(_, attribute)) = statement.target.as_ref().map(|target| &target.kind) {
                        consider(name, span, Access::Member(child, attribute, false), value, 14);
                    }
                }
            }
        }
        for class in top.children().filter(|child| child.is_top_level() && child.is(Form::Class)) {
            if let Some((Crewai, score)) = of_class(class) {
                let (access, span) = (Access::Call(class), class.block.span.clone());
                agents.push(Agent {
                    framework: Crewai,
                    module: top.module,
                    name: class.name(),
                    access,
                    driven: Driven::Object(None),
                    span,
                    score,
                });
            }
        }
    }
    agents
}

fn functions<'a>(code: &Code<'a>, inner: &HashSet<Site<'a>>, is_named: bool) -> Vec<Agent<'a>> {
    let mut pending: Vec<_> = code.calls.iter().filter_map(|call| Some((call.site.scope, running(call)?))).collect();
    // A framework is more telling than the client that it uses, so it is taken first.
    pending.sort_by_key(|(_, framework)| *framework != Custom);
    let mut runs: HashMap<Scope, Framework> = HashMap::new();
    while let Some((scope, framework)) = pending.pop() {
        if let Entry::Vacant(unseen) = runs.entry(scope) {
            unseen.insert(framework);
            pending.extend(code.calls_to(scope).map(|call| (call.site.scope, framework)));
        }
    }
    let is_entry = |function: Scope| Signature::of(function).message.is_some() && is_reachable(function);
    let agent = |function: Scope<'a>| {
        let (framework, signature) = (
            runs.get(&function).copied().or(is_named.then_some(Custom)).filter(|_| is_reachable(function))?,
            Signature::of(function),
        );
        let run = if runs.contains_key(&function) { code.run_by(function) } else { Default::default() };
        let mentions = |words: &str| {
            run.iter()
                .flat_map(|scope| scope.expressions())
                .any(|site| among(site.node.literal().unwrap_or(site.node.last_name()), words))
        };
        let dispatches = framework != Custom || mentions("tool_calls tool_use function_call");
        let reads_console = run.iter().flat_map(|scope| code.calls_in(*scope)).any(|call| call.path == "input");
        let started = run
            .iter()
            .flat_map(|scope| code.calls_in(*scope))
            .filter(|call| builder(&call.path).is_none() && running(call).is_some());
        let objects = started
            .flat_map(|call| [call.site.callee(), call.site.owner(), call.site.argument(&["0", "starting_agent"])])
            .flatten();
        let agents = objects
            .filter_map(|object| object.outcome().value())
            .filter(|built| built_by(*built).is_some() && !inner.contains(built));
        // One that runs several agents is the whole, and each of them only a part.
        let conducts = agents.unique().count() > 1;
        let (driven, score) = match (signature.message, signature.history) {
            (None, None) if reads_console => (Driven::Console(function), 24),
            (None, None) => return None,
            (Some(_), _) if conducts => (Driven::Function(function), 43),
            (Some(_), _) => (Driven::Function(function), if dispatches { 30 } else { 20 }),
            (None, Some(_)) => (Driven::Function(function), if dispatches { 27 } else { 18 }),
        };
        let is_wrapped = code
            .calls_to(function)
            .any(|call| call.site.scope != function && is_entry(call.site.scope) && !call.site.scope.module.is_test());
        let (name, access) = function.class().map_or((function.name(), Access::Variable), |class| {
            (class.name(), Access::Member(class, function.name(), false))
        });
        let score = score - 2 * i32::from(is_wrapped);
        Some(Agent {
            framework,
            module: function.module,
            name,
            access,
            driven,
            span: function.block.span.clone(),
            score,
        })
    };
    code.scopes().filter_map(agent).collect()
}

/// A public function or method that is nobody's route, tool or node.
fn is_reachable(function: Scope) -> bool {
    let is_registered = |made: Site| {
        among(made.node.last_name(), "post get route websocket tool function_tool on_message command listen start")
    };
    function.is(Form::Function)
        && function.class().unwrap_or(function).is_top_level()
        && (!function.name().starts_with('_') || function.name() == "__call__")
        && !function.decorators().any(is_registered)
}
