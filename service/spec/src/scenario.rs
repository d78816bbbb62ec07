//! Scenarios: what a test starts from, and what it expects.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    config::{AgentIo, InputPart},
    diagnostic::{Diagnostic, Diagnostics},
    eval::Check,
    files::{self, Files},
    json::Object,
    limits,
    read::Place,
    time::Moment,
    wire::ToolError,
};

/// A JSON merge patch for each record, by entity type and id.
pub type StatePatch = IndexMap<String, IndexMap<String, Value>>;

pub type Scenarios = IndexMap<String, Scenario>;

#[derive(Clone, Debug, Deserialize)]
pub struct Scenario {
    pub id: String,
    pub goal: Option<String>,
    pub persona: Option<Value>,
    #[serde(default)]
    pub turns: Vec<Turn>,
    /// Handed over with the first message.
    #[serde(default)]
    pub files: Vec<Attachment>,
    #[serde(default)]
    pub agent_opens: bool,
    pub input: Option<Value>,
    pub max_turns: Option<u64>,
    #[serde(default)]
    pub tags: Vec<String>,
    #[serde(default)]
    pub context: IndexMap<String, Value>,
    #[serde(default)]
    pub state: StatePatch,
    pub now: Option<Moment>,
    pub seed: Option<u64>,
    #[serde(default)]
    pub faults: Vec<Fault>,
    #[serde(default)]
    pub expect: Expect,
}

impl Scenario {
    pub fn attachments(&self) -> impl Iterator<Item = &Attachment> {
        self.files.iter().chain(self.turns.iter().flat_map(|turn| &turn.files))
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Turn {
    #[serde(alias = "text")]
    pub message: Option<String>,
    pub files: Vec<Attachment>,
    pub choice: Option<Value>,
}

/// A file beside the scenarios, or an image's URL.
#[derive(Clone, Debug, Deserialize)]
pub struct Attachment(pub String);

impl Attachment {
    pub fn is_url(&self) -> bool {
        self.0.starts_with("https://") || self.0.starts_with("http://")
    }

    /// The kind of message part in which the agent can take it.
    pub fn part(&self, io: &AgentIo) -> Option<InputPart> {
        let name = self.0.to_lowercase();
        let is_image =
            self.is_url() || [".png", ".jpg", ".jpeg", ".gif", ".webp"].iter().any(|end| name.ends_with(end));
        let ways = [is_image.then_some(InputPart::ImageUrl), (!self.is_url()).then_some(InputPart::File)];
        ways.into_iter().flatten().find(|way| io.input.contains(way))
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Expect {
    pub actions: Option<Vec<Action>>,
    pub says: Vec<String>,
    pub ignore: Vec<String>,
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Action {
    pub tool: String,
    #[serde(default)]
    pub args: Object,
    #[serde(default)]
    pub error: bool,
}

/// A failure or delay injected into a tool. With neither `call` nor `probability`, into every call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fault {
    pub tool: String,
    /// Which call of this tool, counting from 1.
    pub call: Option<u64>,
    pub probability: Option<f64>,
    pub error: Option<ToolError>,
    #[serde(default)]
    pub delay_ms: u64,
    /// The write happens, and the agent still sees the error.
    #[serde(default)]
    pub after_effect: bool,
}

/// Reads the scenario file among `files`, if there is one. `check` sees each scenario in its place.
pub fn read(
    files: &Files,
    found: &mut Diagnostics,
    mut check: impl FnMut(&Scenario, &Place, &mut Diagnostics),
) -> Scenarios {
    let mut scenarios = Scenarios::new();
    let mut add = |value: &Value, place: &Place, found: &mut Diagnostics| {
        if found.is_full() {
            return;
        }
        // Any other unknown key is only a warning, but with one of these the scenario would pass unchecked.
        if let Some(key) =
            ["expected", "expects", "actions", "says", "checks"].into_iter().find(|key| value.get(key).is_some())
        {
            let help = "expectations go under `expect`, as `actions`, `says` and `checks`";
            return found.push(place.at(key).key_error(format!("unknown key `{key}`")).help(help));
        }
        let Some(scenario) = place.read::<Scenario>(value, found) else { return };
        if !(1..=limits::LABEL_BYTES).contains(&scenario.id.len()) || scenario.id.contains(char::is_control) {
            found.push(place.at("id").error(format!("an id is one line of 1 to {} bytes", limits::LABEL_BYTES)));
        }
        check(&scenario, place, found);
        if let Some(earlier) = scenarios.insert(scenario.id.clone(), scenario) {
            found.push(place.at("id").error(format!("two scenarios have the id `{}`", earlier.id)));
        }
    };
    for source in files::SCENARIOS.iter().filter_map(|name| files.source(name)) {
        let Some(source) = found.take(source) else { continue };
        if source.extension() == "jsonl" {
            for line in source.items() {
                match line.json() {
                    _ if found.is_full() => break,
                    Ok(value) => add(&value, &line.root(), found),
                    Err(error) => found.push(error),
                }
            }
            continue;
        }
        let document = source.whole();
        match found.take(document.yaml()) {
            Some(Value::Array(items)) => {
                items.iter().enumerate().for_each(|(index, item)| add(item, &document.root().at(index), found))
            }
            Some(Value::Null) | None => {}
            Some(_) => {
                found.push(Diagnostic::error(&source.name, "scenarios must be a list, each starting with `- id:`"))
            }
        }
    }
    scenarios
}
