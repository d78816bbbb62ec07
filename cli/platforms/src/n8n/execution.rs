//! What came of a turn, from the webhook's answer and the saved execution.

use itertools::Itertools;
use mockyard_spec::{
    json::{Object, plain},
    wire::ToolError,
};
use serde_json::{Value, json};

use super::{
    copy::{FAILURE, Plan, REPLY},
    workflow::{Effect, Role},
};
use crate::{Observed, Trouble, Turn, Used, items, text};

pub fn read(plan: &Plan, result: &Value, body: &str) -> Result<Turn, Trouble> {
    let by_node = result["runData"].as_object().into_iter().flatten();
    let runs = by_node
        .flat_map(|(node, runs)| items(runs).iter().map(move |run| (node.as_str(), run)))
        .sorted_by_key(|(_, run)| run["executionIndex"].as_u64())
        .collect_vec();
    // A node that continues on an error passes it on as an item.
    let passed_on =
        runs.iter().flat_map(|(_, run)| items(&run["data"]["main"])).flat_map(items).map(|item| &item["json"]["error"]);
    if let Some(cause) = runs
        .iter()
        .map(|(_, run)| &run["error"]["message"])
        .chain(passed_on)
        .find_map(|message| text(message).strip_prefix(FAILURE))
    {
        return Err(Trouble::Unmeasured(format!(
            "n8n could not call the mock{cause}; it must be able to reach the service, which MOCKYARD_URL names"
        )));
    }
    let mut turn = Turn::default();
    for (name, run) in &runs {
        let Some(node) = plan.workflow.nodes.get(*name) else { continue };
        turn.observed.extend(plan.effects.get(name).and_then(|(effect, _)| observed(plan, effect, run)));
        let (told, given) = (&run["data"]["ai_languageModel"][0][0]["json"], node.parameters());
        if let Some(tokens) = told.get("tokenUsage").or(told.get("tokenUsageEstimate")) {
            let model = [&given["model"]["value"], &given["model"], &given["modelName"]]
                .into_iter()
                .find_map(Value::as_str)
                .unwrap_or(name);
            let [input_tokens, output_tokens] =
                ["promptTokens", "completionTokens"].map(|key| tokens[key].as_u64().unwrap_or(0));
            turn.usage.push(Used { model: Some(model.to_owned()), input_tokens, output_tokens });
        }
        if node.kind() == "chat" {
            turn.replies
                .extend(items(&run["data"]["main"][0]).iter().map(|item| text(&item["json"][REPLY]).to_owned()));
        }
    }
    if let error @ Value::Object(_) = &result["error"] {
        let told = [&error["node"]["name"], &error["message"], &error["description"]]
            .into_iter()
            .filter_map(Value::as_str)
            .join(": ");
        // Such as a credential that is missing.
        return if error["functionality"] == "configuration-node" {
            Err(Trouble::Unmeasured(told))
        } else {
            Ok(Turn { raised: Some(told), ..turn })
        };
    }
    match plan.response_mode() {
        "responseNodes" => {}
        "streaming" => turn.replies = streamed(body),
        _ => turn.replies = vec![answered(body)],
    }
    turn.replies.retain(|reply| !reply.is_empty());
    Ok(turn)
}

fn answered(body: &str) -> String {
    let parsed: Value = serde_json::from_str(body).unwrap_or_default();
    let first = parsed.get(0).unwrap_or(&parsed);
    let said = ["output", "text", "message"].iter().find_map(|key| first.get(key));
    said.map_or_else(|| body.to_owned(), plain)
}

fn streamed(body: &str) -> Vec<String> {
    let mut replies = vec![String::new()];
    for event in body.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
        match text(&event["type"]) {
            "item" => replies.last_mut().into_iter().for_each(|reply| *reply += text(&event["content"])),
            "end" => replies.push(String::new()),
            _ => {}
        }
    }
    replies
}

/// `None` if the mock answered it.
fn observed(plan: &Plan, effect: &Effect, run: &Value) -> Option<Observed> {
    let mut given: Object = run["inputOverride"]["ai_tool"][0][0]["json"].as_object().cloned().unwrap_or_default();
    let mut tool = effect.name.clone();
    if let Role::McpClient = effect.role {
        let named = given.shift_remove("tool")?;
        tool = text(named.get("name").unwrap_or(&named)).to_owned();
    }
    let declared = plan.revision.tools.get(&tool).filter(|_| !plan.is_mocked(&tool))?.tool.arguments.fields();
    let args = match (given.get("query"), &effect.role) {
        (Some(inner @ Value::Object(_)), _) if !declared.contains_key("query") => inner.clone(),
        (Some(input @ Value::String(_)), Role::Tool { schema: None, .. }) => json!({ "input": input }),
        _ => given.into(),
    };
    let port = if let Role::Step = effect.role { "main" } else { "ai_tool" };
    let mut result: Value = items(&run["data"][port][0]).iter().map(|item| item["json"].clone()).collect();
    if items(&result).len() == 1 && result[0].as_object().is_some_and(|fields| fields.keys().eq(["response"])) {
        result = result[0]["response"].take();
    }
    let result = if items(&result).len() == 1 { result[0].take() } else { result };
    let outcome = run["error"]["message"]
        .as_str()
        .map_or(Ok(result), |message| Err(ToolError::new(ToolError::DEFAULT_CODE, message)));
    Some(Observed { tool, args, outcome })
}
