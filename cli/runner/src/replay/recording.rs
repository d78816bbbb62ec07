//! Recorded conversations: JSON Lines of `{scenario, trial, finished, messages}`, with OpenAI chat messages.

use std::collections::{HashMap, HashSet};

use mockyard_spec::{
    diagnostic::{Diagnostic, Diagnostics},
    json,
    read::Source,
    scenario::Scenarios,
    words,
};
use serde::{Deserialize, de::IgnoredAny};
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
    refusal: Option<String>,
    /// Other formats' calls, which must not be passed over in silence.
    #[serde(alias = "toolCalls", alias = "functionCall", alias = "tool_use", alias = "parts")]
    function_call: Option<Value>,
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
        let keys = document.json::<HashMap<String, IgnoredAny>>().unwrap_or_default().into_keys();
        let slip = keys
            .filter_map(|key| Some((words::slip_for(&key, ["trial", "finished"]).filter(|meant| *meant != key)?, key)))
            .next();
        if let Some((meant, key)) = slip {
            found
                .push(root.at(&key).key_error(format!("unknown key `{key}`")).help(format!("did you mean `{meant}`?")));
        } else if !scenarios.contains_key(&scenario) {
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

pub fn steps_in(messages: &Value) -> Result<Vec<Step>, String> {
    let messages =
        Vec::deserialize(messages).map_err(|cause| format!("these are not OpenAI chat messages: {cause}"))?;
    steps(messages).map_err(|(index, fault)| format!("at message {}, {fault}", index + 1))
}

/// An error is a message's index, and what is wrong with it.
fn steps(messages: Vec<ChatMessage>) -> Result<Vec<Step>, (usize, String)> {
    let mut steps = Vec::new();
    // Models reuse ids, so a result belongs to a call of the last assistant message only.
    let mut unanswered: Vec<(Option<String>, usize)> = Vec::new();
    for (index, message) in messages.into_iter().enumerate() {
        let said = || match message.function_call {
            None => text(&message.content).map_err(|fault| (index, fault)),
            Some(_) => Err((
                index,
                "only OpenAI's `content` and `tool_calls` can be read, and this message has another form".to_owned(),
            )),
        };
        match message.role.to_lowercase().as_str() {
            "system" | "developer" => {}
            "user" => steps.push(Step::User(said()?)),
            "assistant" => {
                unanswered.clear();
                steps.extend(
                    [said()?].into_iter().chain(message.refusal).filter(|text| !text.is_empty()).map(Step::Reply),
                );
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
                    *result = Some(if message.content[0]["type"] == "text" { said()?.into() } else { message.content });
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
fn text(content: &Value) -> Result<String, String> {
    match (content, content["type"].as_str()) {
        (Value::Null, _) | (_, Some("image_url" | "input_audio" | "file" | "input_image" | "input_file")) => {
            Ok(String::new())
        }
        (Value::String(said), _) => Ok(said.clone()),
        (Value::Array(parts), _) => Ok(parts.iter().map(text).collect::<Result<Vec<_>, _>>()?.join("\n")),
        (_, Some("text" | "input_text" | "output_text")) => text(&content["text"]),
        (_, Some("refusal")) => text(&content["refusal"]),
        (_, Some(kind)) => {
            Err(format!("a part of type `{}` is not one of OpenAI's chat messages", words::clip(kind, 40)))
        }
        _ => Err(format!("`content` must be text or a list of parts, not {}", json::describe(content))),
    }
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
