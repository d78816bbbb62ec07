//! A small world for the tests of runs, and recordings of conversations in it.

use serde_json::{Value, json};

use super::{Model, Project, Ran};

const CONFIG: &str = r#"project: shop
closed_class_detectors: { order_id: 'ord_\d+' }
render_actions: [show_order]
tools:
  get_order: { descriptor: { args: { order_id: str } } }
  cancel_order: { descriptor: { args: { order_id: str, note: { type: str, required: false } } } }
  place_order: { descriptor: { args: { item: str, total: float } } }
  add_parcel: { descriptor: { args: { order_id: str } } }
  broken: { descriptor: { args: {} } }
world_state:
  user_surfaces: [email]
  entity_types:
    order:
      records: [{ id: ord_1, item: lamp, total: 25, status: open }, { id: ord_2, item: desk, total: 1200, status: open }]
    parcel:
      fields: { id: { type: int, required: true }, order_id: { type: str, required: true, ref: order } }
    account:
      records: [{ id: a, orders: [ord_1, ord_2] }]
"#;

const HANDLERS: &str = r#"def cancel_order(world, order_id, note = None):
    order = world.get("order", order_id) or fail("no such order")
    world.put("order", order_id, dict(order, status = "cancelled", note = note))
    world.notify("email", {"text": "Cancelled " + order_id})
    return "done"

def place_order(world, item, total):
    id, account = world.new_id("order"), world.get("account", "a")
    world.put("order", id, {"id": id, "item": item, "total": total})
    account["orders"].append(id)
    world.put("account", "a", account)
    return id

def add_parcel(world, order_id):
    id = world.new_id("parcel")
    world.put("parcel", id, {"order_id": order_id, "label": "for " + order_id, "count": 1})

def broken(world):
    return 1 // 0
"#;

pub fn shop(scenarios: &str) -> Project {
    Project::new(CONFIG).with("mocks.star", HANDLERS).with("scenarios.yaml", scenarios)
}

/// A line is `> what the user says`, `tool {arguments}`, `= its result`, or `< what the agent says`.
pub fn recording(scenario: &str, script: &str) -> Value {
    let message = |line: &str| match line.trim().split_once(' ').unwrap() {
        (">", text) => json!({ "role": "user", "content": text }),
        ("<", text) => json!({ "role": "assistant", "content": text }),
        ("=", text) => json!({ "role": "tool", "tool_call_id": "same", "content": text }),
        (tool, args) => {
            json!({ "role": "assistant", "tool_calls": [{ "id": "same", "function": { "name": tool, "arguments": args } }] })
        }
    };
    json!({ "scenario": scenario, "messages": script.lines().map(message).collect::<Value>() })
}

impl Project {
    pub fn record(&self, recordings: impl IntoIterator<Item = Value>) {
        let lines: String = recordings.into_iter().map(|recording| format!("{recording}\n")).collect();
        std::fs::write(self.root.path().join("recorded.jsonl"), lines).unwrap();
    }

    /// Each script is one trial of the scenario `s`.
    pub fn replay(&self, scripts: &[&str], options: &[&str]) -> Ran {
        self.record(scripts.iter().map(|script| recording("s", script)));
        self.run(&[&["replay", "recorded.jsonl", "--json"], options].concat())
    }

    pub fn configure(self, lines: &str) -> Self {
        let config = self.read("plurai.config.yaml") + lines + "\n";
        self.with("plurai.config.yaml", config)
    }

    pub fn cast(self, model: &Model) -> Self {
        self.configure(&format!("models: {{ user: {{ model: stand-in, base_url: '{}/v1' }} }}", model.url))
    }
}

impl Ran {
    /// For each attempt, `pass`, or else its verdict and what fell short.
    #[track_caller]
    pub fn outcomes(&self) -> Vec<String> {
        let report: Value = serde_json::from_str(&self.stdout).unwrap();
        let outcome = |attempt: &Value| {
            let short = attempt["checks"].as_array().unwrap().iter().filter(|checked| checked["verdict"] != "pass");
            let said = short.map(|checked| {
                format!(" {}: {}", checked["name"].as_str().unwrap(), checked["message"].as_str().unwrap())
            });
            attempt["verdict"].as_str().unwrap().to_owned() + &said.collect::<String>()
        };
        report["attempts"].as_array().expect(&self.stderr).iter().map(outcome).collect()
    }

    #[track_caller]
    pub fn verdicts(&self) -> String {
        self.outcomes().iter().map(|outcome| outcome.split(' ').next().unwrap()).collect::<Vec<_>>().join(" ")
    }
}
