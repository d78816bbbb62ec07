//! What a tool's body does besides returning: the state that it writes, its errors, and whether it asks first.

use itertools::Itertools;
use mockyard_spec::{json::Object, words};
use serde_json::{Value, json};

use super::Tool;
use crate::{
    docstring::flowed,
    frameworks::{Framework, among},
    python::{Code, HOLE, Kind, Role, Scope, Site},
};

/// Whether this is the agent's own state: `ctx.context`, `self.state`, `tool_context.state`, or a name for one of them.
fn is_state(site: Site) -> bool {
    let is_direct = |site: Site| match site.kind() {
        Kind::Attribute(_, name) => among(name, "context state"),
        _ => site.key_read().is_some_and(|(key, _)| key == "state"),
    };
    is_direct(site)
        || site
            .scope
            .statements()
            .any(|(statement, value)| statement.assigned_name() == Some(site.source()) && is_direct(value))
}

/// A constant, or the field of the result that holds what was written: `order["status"]` and `order.status` both name `status`.
fn result_field(key: &str, value: Site) -> Value {
    if matches!(value.kind(), Kind::Constant(_) | Kind::Text(_)) {
        return json!({ "value": value.json() });
    }
    let named = match value.kind() {
        Kind::Attribute(_, name) => Some(name.as_str()),
        Kind::Name(name) if value.scope.parameters().iter().any(|parameter| parameter.name == *name) => {
            Some(name.as_str())
        }
        _ => value.key_read().map(|(key, _)| key),
    };
    named.unwrap_or(key.rsplit(':').next().unwrap_or(key)).into()
}

pub fn state_updates(body: Scope) -> Object {
    let mut written: Vec<(String, Site)> = Vec::new();
    for (statement, value) in body.statements() {
        if let Some(target) = statement
            .target
            .as_ref()
            .map(|target| body.site(target))
            .filter(|target| target.owner().is_some_and(is_state))
        {
            let key =
                target.subscripts().first().map_or_else(|| Some(target.node.last_name().to_owned()), |key| key.text());
            written.extend(key.map(|key| (key, value)));
        }
        for call in value.parts().into_iter().filter(|part| part.callee().is_some()) {
            if Framework::Langgraph.has(&call.called_path(), "Command") {
                written.extend(
                    call.keyword("update").into_iter().flat_map(Site::entries).filter(|(key, _)| key != "messages"),
                );
            } else if call.node.last_name() == "set" && call.owner().is_some_and(is_state) {
                written.extend(call.argument(&["0"]).and_then(Site::text).zip(call.argument(&["1"])));
            }
        }
    }
    let mut updates = Object::new();
    for (key, value) in written.into_iter().filter(|(key, _)| !key.contains(HOLE)) {
        // Where branches differ, the one that clears the key is seldom the one for success.
        if !(updates.contains_key(&key) && among(value.source(), "False None")) {
            updates.insert(key.clone(), result_field(&key, value));
        }
    }
    updates
}

/// Each `raise` or returned error that an `if` leads to.
pub fn error_cases(body: Scope) -> Vec<Value> {
    let cases = body.statements().filter_map(|(statement, value)| {
        let message = match statement.role {
            Role::Raise => value.argument(&["0", "detail", "message"])?.text()?,
            Role::Return => match ["error", "error_message"].into_iter().find_map(|key| value.entry(key)) {
                Some(message) => message.text()?,
                None => value.text()?.strip_prefix("Error:")?.to_owned(),
            },
            _ => return None,
        };
        // A behavior gives such a message to the agent word for word.
        let message = if message.contains("not found") { message.replace(&format!("'{HOLE}'"), "").replace(HOLE, "") } else { message };
        Some(json!({ "when": words::clip(&flowed(body.condition(statement)?.source()), 200), "message": flowed(&message) }))
    });
    cases.unique().collect()
}

/// It only hands the conversation on, so there is nothing to mock and its body must run.
pub fn only_steers(body: Scope) -> bool {
    let is_steering = |target: Site| target.owner().is_some_and(|owner| owner.node.last_name() == "actions");
    let steers = body.statements().any(|(statement, value)| {
        statement.target.as_ref().is_some_and(|target| is_steering(body.site(target)))
            || (value.node.last_name() == "Command" && value.keyword("goto").is_some())
    });
    steers
        && body
            .expressions()
            .into_iter()
            .filter(|site| site.callee().is_some())
            .all(|call| among(call.node.last_name(), "Command ToolMessage print"))
}

/// A question in a tool's own body.
pub fn own_question(body: Scope<'_>) -> Option<Site<'_>> {
    let asks = |site: &Site| {
        site.callee().is_some() && among(site.node.last_name(), "interrupt request_confirmation wait_for_event")
    };
    body.expressions().into_iter().find(asks)
}

/// Whether the body's question is one that the harness can ask in its place: always put, and only to go on or not.
pub fn asks_for_approval(body: Scope) -> bool {
    let Some(question) = own_question(body) else { return false };
    let Some((asking, _)) = body.statements().find(|(_, value)| value.parts().contains(&question)) else {
        return false;
    };
    // ADK's tools ask when they have no answer yet.
    let is_always = body.condition(asking).is_none_or(|test| test.source().contains("confirmation"));
    let is_tested = |name: &str| {
        let mut tests = body.statements().filter(|(statement, _)| statement.role == Role::Test);
        tests.any(|(_, test)| test.parts().iter().any(|part| part.source() == name))
    };
    is_always && asking.role != Role::Return && asking.assigned_name().is_none_or(is_tested)
}

pub fn asks_first(tool: &Tool) -> bool {
    let flag = tool.made.and_then(|made| made.argument(&["needs_approval", "require_confirmation"]));
    flag.is_some_and(|flag| !among(flag.source(), "False None")) || tool.body.is_some_and(asks_for_approval)
}

/// Those of `tools` that middleware stops at.
pub fn approvals(code: &Code, tools: &[String]) -> Vec<String> {
    let gates = code.calls.iter().filter_map(|call| call.site.keyword("interrupt_on")).flat_map(Site::entries);
    let of_middleware = gates.filter(|(_, gate)| gate.source() != "False").map(|(name, _)| name);
    let hooks = code.scopes().filter(|scope| {
        scope
            .block
            .parameters
            .iter()
            .filter_map(|given| given.annotation.as_ref())
            .any(|hint| hint.last_name() == "BeforeToolCallEvent")
    });
    let named = hooks.filter(|hook| own_question(*hook).is_some()).flat_map(Scope::expressions).filter_map(Site::text);
    let overseers = code.calls.iter().filter(|call| Framework::Strands.has(&call.path, "HumanInTheLoop"));
    let not_allowed = overseers.flat_map(|call| {
        let allowed = call
            .site
            .keyword("allowed_tools")
            .into_iter()
            .flat_map(|list| code.items(list))
            .filter_map(Site::text)
            .collect_vec();
        tools.iter().filter(move |tool| !allowed.iter().any(|name| name == *tool || name == "*")).cloned()
    });
    of_middleware.chain(named).chain(not_allowed).collect()
}
