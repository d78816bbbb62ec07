//! The temporary copy. Whatever a chat cannot reach does nothing in it, and whatever is mocked calls the session.

use std::collections::HashMap;

use indexmap::IndexMap;
use mockyard_engine::revision::Revision;
use mockyard_spec::{config::Mode, json::Object, wire::OpenedSession};
use serde_json::{Value, json};

use super::workflow::{Effect, LANGCHAIN, Node, Role, Workflow};
use crate::{Trouble, items, text};

/// n8n swaps a message that names a network error for its own, so these say little.
pub const FAILURE: &str = "mockyard-failure";
pub const REPLY: &str = "mockyardReply";
/// n8n adds a line number to the message of an `Error`.
const CALL: &str = r"const call = async (args) => {
  let reply;
  try {
    reply = await this.helpers.httpRequest({ method: 'POST', url, body: JSON.stringify(args), json: false,
      headers: { Authorization: bearer, 'Content-Type': 'application/json' }, returnFullResponse: true, ignoreHttpStatusErrors: true });
  } catch { throw { message: `${failure}: no answer` }; }
  if (reply.statusCode !== 200) throw { message: `${failure}: HTTP ${reply.statusCode}` };
  const answer = typeof reply.body === 'string' ? JSON.parse(reply.body) : reply.body;
  if (answer.error) throw { message: answer.error.message };
  return answer.result;
};
";
const AS_TOOL: &str = r"const result = await call(typeof query === 'undefined' ? {} : typeof query === 'string' ? { input: query } : query);
return typeof result === 'string' ? result : JSON.stringify(result);";
const AS_STEP: &str = r"const items = [];
for (const [item, { json: { action, sessionId, ...input } }] of $input.all().entries())
  for (const value of [await call({ input })].flat())
    items.push({ json: value !== null && typeof value === 'object' && !Array.isArray(value) ? value : { data: value }, pairedItem: { item } });
return items;";
/// The API refuses any other key. A stand-in keeps those from `name` on.
const NODE_KEYS: [&str; 14] = [
    "type",
    "typeVersion",
    "parameters",
    "credentials",
    "disabled",
    "name",
    "position",
    "onError",
    "continueOnFail",
    "retryOnFail",
    "maxTries",
    "waitBetweenTries",
    "alwaysOutputData",
    "executeOnce",
];

pub struct Plan<'a> {
    pub workflow: &'a Workflow,
    pub revision: &'a Revision,
    /// By node, with the config's tools that each stands for.
    pub effects: IndexMap<&'a str, (Effect<'a>, Vec<&'a str>)>,
}

fn stand_in(node: &Node, kind: &str, version: f64, parameters: Value) -> Value {
    let mut made = json!({ "type": kind, "typeVersion": version, "parameters": parameters });
    NODE_KEYS[5..]
        .iter()
        .filter_map(|key| Some((key, node.0.get(key)?)))
        .for_each(|(key, value)| made[key] = value.clone());
    made
}

impl<'a> Plan<'a> {
    pub fn new(workflow: &'a Workflow, revision: &'a Revision) -> Result<Self, Trouble> {
        let refused = |message: String| {
            Trouble::stop(
                "unknown_tool",
                message,
                "`mockyard scan` brings the config up to date, and says what it needs",
            )
        };
        let is_mocked = |name: &str| revision.tools.get(name).is_none_or(|served| served.tool.mode == Mode::Mock);
        let (found, mut effects) = (workflow.effects(is_mocked).map_err(refused)?, IndexMap::new());
        let names: Vec<String> = found.iter().map(|effect| effect.name.clone()).collect();
        for effect in found {
            let is_its = |name: &&String| match effect.role {
                Role::McpClient => {
                    names.iter().filter(|own| name.starts_with(*own)).max_by_key(|own| own.len()) == Some(&effect.name)
                }
                _ => **name == effect.name,
            };
            let tools: Vec<&str> = revision.tools.keys().filter(is_its).map(String::as_str).collect();
            let is_open = |name: &&&str| {
                matches!(effect.role, Role::McpClient)
                    && is_mocked(name)
                    && !revision.tools[**name].tool.declares_arguments()
            };
            if tools.is_empty() {
                return Err(refused(format!(
                    "the node `{}` could run, and the config has no tool `{}` for it",
                    effect.node.name(),
                    effect.name
                )));
            } else if let Some(name) = tools.iter().find(is_open) {
                return Err(refused(format!("`{name}` needs its `args`, as the export has no schema for it")));
            }
            effects.insert(effect.node.name(), (effect, tools));
        }
        let waits = |node: &&Node| {
            let given = node.parameters();
            node.kind() == "chat"
                && node.is_enabled()
                && if node.version() < 1.1 {
                    given["waitUserReply"] != false
                } else {
                    given["operation"] == "sendAndWait"
                }
        };
        match workflow.live(|_| false).iter().map(|name| &workflow.nodes[*name]).find(waits) {
            Some(node) => Err(Trouble::stop(
                "not_playable",
                format!("the node `{}` waits for the user's reply, which a run cannot give it", node.name()),
                "let it only send",
            )),
            None => Ok(Self { workflow, revision, effects }),
        }
    }

    pub fn is_mocked(&self, tool: &str) -> bool {
        self.revision.tools[tool].tool.mode == Mode::Mock
    }

    pub fn response_mode(&self) -> &str {
        let given = self.workflow.nodes[&self.workflow.trigger].parameters();
        given["options"]["responseMode"].as_str().unwrap_or(if given["availableInChat"] == true {
            "streaming"
        } else {
            "lastNode"
        })
    }

    fn is_replaced(&self, node: &Node) -> bool {
        let keeps_elsewhere =
            node.kind().starts_with("memory") && !["memoryBufferWindow", "memoryManager"].contains(&node.kind());
        keeps_elsewhere
            || self.effects.get(node.name()).is_some_and(|(_, tools)| tools.iter().all(|tool| self.is_mocked(tool)))
    }

    /// The nodes that take a live one's place.
    fn in_place_of(&self, node: &Node, webhook: &str, session: &OpenedSession) -> Vec<Value> {
        let code = |tool: &str, body: &str| {
            let constants =
                json!([format!("{}/tools/{tool}", session.url), format!("Bearer {}", session.token), FAILURE]);
            format!("const [url, bearer, failure] = {constants};\n{CALL}{body}")
        };
        let tool_node = |tool: &str, description: Option<&String>, schema: Option<&Value>| {
            let description = description.or(self.revision.tools[tool].tool.descriptor.description.as_ref());
            let mut given =
                json!({ "description": description.cloned().unwrap_or_default(), "jsCode": code(tool, AS_TOOL) });
            if let Some(schema) = schema {
                (given["specifyInputSchema"], given["schemaType"], given["inputSchema"]) =
                    (true.into(), "manual".into(), schema.to_string().into());
            }
            let mut made = stand_in(node, &format!("{LANGCHAIN}toolCode"), 1.3, given);
            if node.slug() != tool {
                made["name"] = tool.into();
            }
            made
        };
        let (given, mut same): (_, Value) =
            (node.parameters(), NODE_KEYS.iter().filter_map(|key| Some((*key, node.0.get(key)?.clone()))).collect());
        match (self.effects.get(node.name()), node.kind()) {
            (Some((Effect { role: Role::McpClient, name: prefix, .. }, tools)), _) => {
                let (mocked, real): (Vec<&str>, Vec<&str>) = tools.iter().partition(|tool| self.is_mocked(tool));
                let of_config = |tool: &&str| {
                    let mut schema = self.revision.tools[*tool].tool.arguments.schema.clone();
                    schema.as_object_mut().map(|keywords| keywords.shift_remove("additionalProperties"));
                    tool_node(tool, None, Some(&schema))
                };
                (same["parameters"]["include"], same["parameters"]["includeTools"]) =
                    ("selected".into(), real.iter().map(|tool| &tool[prefix.len()..]).collect());
                mocked.iter().map(of_config).chain((!real.is_empty()).then_some(same)).collect()
            }
            (Some((_, tools)), _) if !self.is_mocked(tools[0]) => vec![same],
            (Some((Effect { role: Role::Tool { description, schema }, name, .. }, _)), _) => {
                vec![tool_node(name, description.as_ref(), schema.as_ref())]
            }
            (Some((step, _)), _) => {
                vec![stand_in(node, "n8n-nodes-base.code", 2.0, json!({ "jsCode": code(&step.name, AS_STEP) }))]
            }
            (None, "chatTrigger") => {
                // Replies through chat nodes need a WebSocket, so they are read from the execution.
                let mode = self.response_mode().replace("responseNodes", "lastNode");
                (same["webhookId"], same["parameters"]) =
                    (webhook.into(), json!({ "public": true, "mode": "webhook", "options": { "responseMode": mode } }));
                vec![same]
            }
            (None, "chat") if node.is_enabled() => {
                let assignments = json!({ "assignments": [{ "id": "1", "name": REPLY, "type": "string", "value": given["message"] }] });
                vec![stand_in(
                    node,
                    "n8n-nodes-base.set",
                    3.4,
                    json!({ "assignments": assignments, "includeOtherFields": true, "options": {} }),
                )]
            }
            (None, _) if self.is_replaced(node) => {
                let kept = ["sessionIdType", "sessionKey", "contextWindowLength"]
                    .iter()
                    .filter_map(|key| Some((*key, given.get(key)?.clone())));
                vec![stand_in(node, &format!("{LANGCHAIN}memoryBufferWindow"), 1.3, kept.collect())]
            }
            (None, _) => vec![same],
        }
    }

    pub fn copy(&self, name: &str, webhook: &str, session: &OpenedSession) -> Value {
        let (workflow, mut nodes, mut connections) = (self.workflow, Vec::new(), Object::new());
        let live = workflow.live(|node| self.is_replaced(node));
        let mut made: HashMap<&str, Vec<Value>> =
            live.iter().map(|name| (*name, self.in_place_of(&workflow.nodes[*name], webhook, session))).collect();
        for (own_name, node) in &workflow.nodes {
            // It stays, as an expression may ask whether it ran.
            let idle = || {
                vec![
                    json!({ "name": own_name, "position": node.0["position"], "type": "n8n-nodes-base.noOp", "typeVersion": 1, "parameters": {} }),
                ]
            };
            let stand_ins = made.remove(own_name.as_str());
            let mut outgoing = workflow.export["connections"]
                .get(own_name)
                .filter(|_| stand_ins.is_some())
                .and_then(Value::as_object)
                .cloned()
                .unwrap_or_default();
            for (kind, outputs) in &mut outgoing {
                let is_kept = |target: &&Value| {
                    live.contains(text(&target["node"]))
                        && (kind == "main" || !self.is_replaced(&workflow.nodes[text(&target["node"])]))
                };
                *outputs = items(outputs)
                    .iter()
                    .map(|output| items(output).iter().filter(is_kept).cloned().collect::<Value>())
                    .collect();
            }
            for node in stand_ins.unwrap_or_else(idle) {
                connections
                    .extend((!outgoing.is_empty()).then(|| (text(&node["name"]).to_owned(), outgoing.clone().into())));
                nodes.push(node);
            }
        }
        let mut settings: Value = ["executionOrder", "timezone"]
            .iter()
            .filter_map(|key| Some((*key, workflow.export["settings"].get(key)?.clone())))
            .collect();
        (settings["saveDataSuccessExecution"], settings["saveDataErrorExecution"]) = ("all".into(), "all".into());
        json!({ "name": name, "nodes": nodes, "connections": connections, "settings": settings })
    }
}
