//! A LangGraph graph's state, nodes and edges.

use indexmap::IndexMap;
use itertools::Itertools;

use crate::{
    frameworks::{Framework, among},
    python::{Code, Invocation, Scope, Site},
    surroundings::reaches_out,
};

pub struct Graph<'a> {
    /// The call of `StateGraph`, or of a function that builds a whole agent.
    pub start: Site<'a>,
    pub state: Option<Site<'a>>,
    pub nodes: IndexMap<String, Site<'a>>,
    /// From a node, or from `START`, to the next.
    edges: Vec<(String, String)>,
}

/// The first call of a chain such as `builder.add_node(…).compile()`.
fn origin(mut site: Site<'_>) -> Site<'_> {
    for _ in 0..200 {
        match site.owner().and_then(|owner| owner.outcome().value()) {
            Some(inner) => site = inner,
            None => break,
        }
    }
    site
}

fn node_name(given: Site) -> String {
    given
        .text()
        .filter(|text| text != "__start__")
        .unwrap_or_else(|| if given.node.literal().is_some() { "START" } else { given.node.last_name() }.to_owned())
}

impl<'a> Graph<'a> {
    pub fn of(code: &Code<'a>, built: Site<'a>) -> Self {
        let start = origin(built);
        let is_builder = Framework::Langgraph.has(&start.called_path(), "StateGraph");
        let state = start.keyword("state_schema").or_else(|| start.argument(&["0"]).filter(|_| is_builder));
        let (mut nodes, mut edges) = (IndexMap::new(), Vec::new());
        let is_step = |call: &&Invocation<'a>| {
            among(call.name(), "add_node add_sequence add_edge set_entry_point") && origin(call.site) == start
        };
        for call in code.calls.iter().filter(is_step) {
            let Some(first) = call.site.argument(&["0", "node", "start_key", "key"]) else { continue };
            match (call.name(), call.site.argument(&["1", "action", "end_key"])) {
                ("add_node", action) => drop(nodes.insert(node_name(first), action.unwrap_or(first))),
                ("add_sequence", _) => {
                    let steps = code.items(first).into_iter().map(|step| (node_name(step), step)).collect_vec();
                    edges.extend(steps.iter().map(|(name, _)| name.clone()).tuple_windows::<(_, _)>());
                    nodes.extend(steps);
                }
                (_, Some(next)) => edges.push((node_name(first), node_name(next))),
                (_, None) => edges.push(("START".to_owned(), node_name(first))),
            }
        }
        Self { start, state, nodes, edges }
    }

    /// The nodes that every turn starts with, in order.
    pub fn opening(&self) -> Vec<&str> {
        let next = |from: &&str| Some(self.edges.iter().filter(|(own, _)| own == from).exactly_one().ok()?.1.as_str());
        std::iter::successors(Some("START"), next).skip(1).take(self.nodes.len()).unique().collect()
    }

    pub fn functions(&self) -> impl Iterator<Item = (&str, Scope<'a>)> {
        self.nodes.iter().filter_map(|(name, action)| Some((name.as_str(), action.outcome().function()?)))
    }

    /// The opening nodes that fetch state from production, each with what it writes.
    pub fn context_nodes(&self, code: &Code<'a>) -> IndexMap<String, Vec<String>> {
        let loads = |name: &str| {
            let (_, function) = self.functions().find(|(own, _)| *own == name)?;
            let calls = || code.run_by(function).into_iter().flat_map(|scope| code.calls_in(scope));
            let is_named_so = [name, function.name()].iter().any(|name| {
                let has = |list: &str| name.split('_').any(|word| among(word, list));
                has("load fetch") && has("context user profile customer account permissions")
            });
            let fetches = (calls().any(reaches_out) || (is_named_so && calls().any(|call| call.target.is_some())))
                && !calls().any(|call| among(call.name(), "invoke ainvoke"));
            let keys = written_by(function).into_iter().filter(|key| key != "messages").collect_vec();
            (fetches && !keys.is_empty()).then(|| (name.to_owned(), keys))
        };
        self.opening().into_iter().map_while(loads).collect()
    }
}

/// The keys of the state that a node returns or sets.
pub fn written_by(node: Scope) -> Vec<String> {
    let returned =
        node.returned().flat_map(|value| value.keyword("update").unwrap_or(value).entries()).map(|(key, _)| key);
    let set = node
        .block
        .statements
        .iter()
        .filter_map(|statement| Some(node.site(statement.target.as_ref()?).key_read()?.0.to_owned()));
    returned.chain(set).unique().collect()
}
