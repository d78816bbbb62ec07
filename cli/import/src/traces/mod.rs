//! Production conversations, as OpenAI chat messages: what they say of the tools and the records.

mod brief;
mod forms;
mod sightings;

use mockyard_engine::revision::Revision;
use mockyard_runner::replay::{self, Step};
use mockyard_spec::{
    config::Mode,
    diagnostic::Diagnostic,
    json::{self, Object},
    read::Source,
};
use serde_json::{Value, json};

pub use self::{brief::brief, sightings::Sightings};

pub struct Conversation {
    /// Its own `id`, else its place in the file, from 1.
    pub id: String,
    pub steps: Vec<Step>,
    /// The tools that the model was offered, if the trace has them.
    offered: Value,
}

/// A call, with its result parsed.
pub struct Exchange<'a> {
    pub tool: &'a str,
    pub args: &'a Value,
    pub outcome: Result<Value, String>,
}

pub(crate) fn are_in(value: &Value) -> bool {
    let first = value.get(0).unwrap_or(value);
    first.get("messages").is_some() || first.get("role").is_some() || first[0].get("role").is_some()
}

pub(crate) fn read(value: Value, source: &Source) -> Result<Vec<Conversation>, Diagnostic> {
    let all = match value {
        Value::Array(all) if all.first().is_none_or(|first| first.get("role").is_none()) => all,
        one => vec![one],
    };
    let conversation = |(mut one, number): (Value, usize)| {
        let id = ["id", "conversation_id", "trace_id"]
            .iter()
            .find_map(|key| json::scalar_text(&one[key]))
            .map_or_else(|| number.to_string(), Into::into);
        let offered = one.get_mut("tools").map_or_default(Value::take);
        let steps = replay::steps_in(one.get("messages").unwrap_or(&one));
        Ok(Conversation {
            steps: steps
                .map_err(|fault| Diagnostic::error(&source.name, format!("in conversation {number}, {fault}")))?,
            id,
            offered,
        })
    };
    all.into_iter().zip(1..).map(conversation).collect()
}

impl Conversation {
    /// Those that were answered.
    pub fn exchanges(&self) -> impl Iterator<Item = Exchange<'_>> {
        self.steps.iter().filter_map(|step| match step {
            Step::Call { tool, args, result: Some(result) } => Some(Exchange { tool, args, outcome: outcome(result) }),
            _ => None,
        })
    }

    pub fn scenario_id(&self) -> String {
        format!("trace-{}", mockyard_spec::words::clip(&self.id.replace(char::is_control, " "), 100))
    }

    /// The user says the same again, in the world as this conversation found it, and the same must come of it.
    pub fn scenario(&self, revision: &Revision, state: Object) -> Value {
        let exchanges: Vec<Exchange> = self
            .exchanges()
            .filter(|exchange| exchange.outcome.is_ok() && revision.tools.contains_key(exchange.tool))
            .collect();
        let is_mocked = |exchange: &&Exchange| revision.tools[exchange.tool].tool.mode == Mode::Mock;
        let writes =
            exchanges.iter().filter(is_mocked).filter(|exchange| sightings::may_write(exchange.tool, revision));
        let (known, unknown): (Vec<_>, Vec<_>) =
            writes.partition(|exchange| !revision.tools[exchange.tool].report.writes.is_empty());
        let call = |exchange: &&Exchange| json!({ "tool": exchange.tool, "args": exchange.args });
        // Where the world will not show a call, the call itself is demanded.
        let demanded =
            if known.is_empty() && unknown.is_empty() { exchanges.iter().take(1).collect() } else { unknown };
        let checks: Vec<Value> = demanded.iter().map(|exchange| json!({ "called": call(exchange) })).collect();

        let turns =
            self.steps.iter().filter_map(|step| if let Step::User(text) = step { Some(text.as_str()) } else { None });
        let given = |name: &String| {
            exchanges.iter().find_map(|exchange| exchange.args.get(name).or(exchange.outcome.as_ref().ok()?.get(name)))
        };
        let context: Object = revision
            .context
            .field
            .fields
            .keys()
            .filter_map(|name| Some((name.clone(), given(name)?.clone())))
            .collect();
        let mut expect = json!({ "actions": known.iter().map(call).collect::<Value>() });
        if !checks.is_empty() {
            expect["checks"] = checks.into();
        }
        let mut scenario = json!({ "id": self.scenario_id(), "tags": ["regression"], "turns": turns.collect::<Value>(), "context": context, "state": state, "expect": expect });
        scenario.as_object_mut().into_iter().for_each(|keys| keys.retain(|_, value| *value != json!({})));
        scenario
    }
}

fn outcome(result: &Value) -> Result<Value, String> {
    let value = result
        .as_str()
        .and_then(|text| serde_json::from_str(text).ok())
        .filter(|parsed: &Value| parsed.is_object() || parsed.is_array());
    let value = value.unwrap_or_else(|| result.clone());
    let in_text = value.as_str().and_then(|text| text.strip_prefix("Error:").or(text.strip_prefix("error:")));
    match in_text.or(value["error"].as_str()).or(value["error"]["message"].as_str()) {
        Some(message) => Err(message.trim().to_owned()),
        None => Ok(value),
    }
}

/// The tools that were offered or called.
pub fn tools(conversations: &[Conversation]) -> Object {
    let mut tools = Object::new();
    for offered in conversations.iter().filter_map(|conversation| crate::tools(&conversation.offered, &|_| true).ok()) {
        tools.extend(offered.tools);
    }
    let mut by_tool: indexmap::IndexMap<&str, Vec<Exchange>> = Default::default();
    conversations
        .iter()
        .flat_map(Conversation::exchanges)
        .for_each(|exchange| by_tool.entry(exchange.tool).or_default().push(exchange));
    for (name, exchanges) in by_tool.into_iter().filter(|(name, _)| mockyard_spec::words::is_identifier(name)) {
        let accepted: Vec<&Value> =
            exchanges.iter().filter(|exchange| exchange.outcome.is_ok()).map(|exchange| exchange.args).collect();
        // One that never worked may be a name that the model made up.
        if !accepted.is_empty() {
            tools
                .entry(name)
                .or_insert_with(|| json!({ "mode": "mock", "descriptor": { "args": forms::fields(&accepted) } }));
        }
    }
    tools
}
