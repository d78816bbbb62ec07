//! The calls that build an agent, and those that run one.

use itertools::Itertools;
use mockyard_spec::diagnostic::Diagnostic;

use crate::{
    frameworks::{
        Framework::{
            self, ClaudeAgentSdk, Crewai, Custom, GoogleAdk, Langchain, Langgraph, Llamaindex, OpenaiAgents, Strands,
        },
        OTHER_FRAMEWORKS, among, ends_in, root,
    },
    python::{Code, Invocation, Scope, Site},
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

pub fn builder(path: &str) -> Option<(Framework, i32)> {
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

pub fn of_class(class: Scope) -> Option<(Framework, i32)> {
    class.library_bases().iter().find_map(|base| builder(base))
}

pub fn built_by(call: Site) -> Option<(Framework, i32)> {
    let called = call.callee().map(|_| call.called())?;
    called.class().map_or_else(|| builder(&called.clone().into_path()?), of_class)
}

pub fn framework_built_by(call: Site) -> Option<Framework> {
    built_by(call).map(|(framework, _)| framework)
}

/// The framework that this call runs a model through.
pub fn running(call: &Invocation) -> Option<Framework> {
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
