//! Everything that could be the agent, scored by how likely it is.

use std::collections::{HashMap, HashSet, hash_map::Entry};

use itertools::Itertools;

use super::{
    Access, Agent, Driven, Signature,
    signs::{builder, built_by, of_class, running, starts_conversation},
};
use crate::{
    frameworks::{
        Framework::{self, Crewai, Custom},
        among,
    },
    python::{Code, Form, Kind, Scope, Site, parent},
};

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
