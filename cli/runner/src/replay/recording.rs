//! Recorded conversations: JSON Lines of `{scenario, trial, finished, messages}`, with OpenAI chat messages.

use std::collections::{HashMap, HashSet};

use mockyard_spec::{
    diagnostic::{Diagnostic, Diagnostics},
    json,
    read::Source,
    scenario::Scenarios,
    words,
};
use serde::Deserialize;
use serde_json::Value;

pub struct Recording {
    pub scenario: String,
    pub trial: u64,
    pub finished: bool,
    pub steps: Vec<Step>,
}

pub enum Step {
    User(String),
    Reply(String),
    /// With its result as it was recorded, if it was.
    Call {
        tool: String,
        args: Value,
        result: Option<Value>,
    },
}

#[derive(Deserialize)]
struct Line {
    scenario: Value,
    trial: Option<u64>,
    finished: Option<bool>,
    messages: Vec<ChatMessage>,
}

#[derive(Deserialize)]
struct ChatMessage {
    role: String,
    #[serde(default)]
    content: Value,
    tool_calls: Option<Vec<ToolCall>>,
    tool_call_id: Option<String>,
}

#[derive(Deserialize)]
struct ToolCall {
    id: Option<String>,
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    #[serde(default)]
    arguments: Value,
}

/// A conversation with no `trial` takes the first free one.
pub fn read(source: &Source, scenarios: &Scenarios) -> Result<Vec<Recording>, Vec<Diagnostic>> {
    let (mut found, mut read, mut taken) = (Diagnostics::default(), Vec::new(), HashSet::new());
    for document in source.items() {
        if found.is_full() {
            break;
        }
        let Some(line) = found.take(document.json::<Line>()) else { continue };
        let (root, scenario) = (document.root(), json::scalar_text(&line.scenario).unwrap_or_default().into_owned());
        if !scenarios.contains_key(&scenario) {
            let unknown = root.at("scenario").error(format!("there is no scenario `{}`", words::clip(&scenario, 100)));
            found.push(unknown.help(words::suggest(&scenario, scenarios.keys())));
        } else if let Some(trial) = line.trial.filter(|trial| !taken.insert((scenario.clone(), *trial))) {
            found.push(root.at("trial").error(format!("two conversations are trial {trial} of `{scenario}`")));
        } else {
            let steps = steps(line.messages).map_err(|(index, fault)| root.at("messages").at(index).error(fault));
            read.extend(found.take(steps).map(|steps| (scenario, line.trial, line.finished.unwrap_or(true), steps)));
        }
    }
    if read.is_empty() && !found.has_errors() {
        found.push(Diagnostic::error(&source.name, "this file holds no conversation"));
    }
    let mut next_free: HashMap<String, u64> = HashMap::new();
    let recordings = read.into_iter().map(|(scenario, trial, finished, steps)| {
        let trial = trial.unwrap_or_else(|| {
            let next = next_free.entry(scenario.clone()).or_default();
            while !taken.insert((scenario.clone(), *next)) {
                *next += 1;
            }
            *next
        });
        Recording { scenario, trial, finished, steps }
    });
    if found.has_errors() { Err(found.into_vec()) } else { Ok(recordings.collect()) }
}

/// An error is a message's index, and what is wrong with it.
fn steps(messages: Vec<ChatMessage>) -> Result<Vec<Step>, (usize, String)> {
    let mut steps = Vec::new();
    // Models reuse ids, so a result belongs to a call of the last assistant message only.
    let mut unanswered: Vec<(Option<String>, usize)> = Vec::new();
    for (index, message) in messages.into_iter().enumerate() {
        match message.role.to_lowercase().as_str() {
            "system" | "developer" => {}
            "user" => steps.push(Step::User(text(&message.content).unwrap_or_default())),
            "assistant" => {
                unanswered.clear();
                steps.extend(text(&message.content).filter(|text| !text.is_empty()).map(Step::Reply));
                for ToolCall { id, function } in message.tool_calls.into_iter().flatten() {
                    unanswered.push((id, steps.len()));
                    steps.push(Step::Call { tool: function.name, args: arguments(function.arguments), result: None });
                }
            }
            "tool" => {
                let is_its_call =
                    |(id, _): &(Option<String>, usize)| message.tool_call_id.is_none() || *id == message.tool_call_id;
                let position = unanswered.iter().position(is_its_call);
                let position = position
                    .ok_or((index, "this tool result answers no call of the assistant message before it".to_owned()))?;
                if let Step::Call { result, .. } = &mut steps[unanswered.remove(position).1] {
                    *result = Some(text(&message.content).map_or(message.content, Value::from));
                }
            }
            role => {
                return Err((
                    index,
                    format!("the role `{}` is not `user`, `assistant`, `tool` or `system`", words::clip(role, 40)),
                ));
            }
        }
    }
    Ok(steps)
}

/// A string, or a list of parts.
fn text(content: &Value) -> Option<String> {
    let is_part = |part: &Value| part["type"].as_str().is_some_and(|kind| kind != "text" || part["text"].is_string());
    let parts =
        content.as_array().filter(|parts| parts.iter().all(is_part) && parts.iter().any(|part| part["type"] == "text"));
    content
        .as_str()
        .map(str::to_owned)
        .or(parts.map(|parts| parts.iter().filter_map(|part| part["text"].as_str()).collect()))
}

/// Text that is not JSON is sent as it is, for the mock to refuse.
fn arguments(given: Value) -> Value {
    match given {
        Value::Null => Value::Object(json::Object::new()),
        Value::String(text) if text.trim().is_empty() => arguments(Value::Null),
        Value::String(text) => serde_json::from_str(&text).unwrap_or(Value::String(text)),
        given => given,
    }
}
