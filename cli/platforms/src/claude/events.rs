//! What Claude Code prints in a turn. Its first event says what it has loaded, and anything unasked for stops the run.

use std::collections::BTreeSet;

use itertools::Itertools;
use mockyard_spec::{run::Finding, words};
use serde_json::Value;

use super::{BUILT_INS, Claude, full_name};
use crate::{Trouble, Turn, Used, items, text};

pub struct Events<'a> {
    claude: &'a Claude,
    allowed: BTreeSet<String>,
    has_started: bool,
    lacks_login: bool,
    result: Option<Value>,
    turn: Turn,
}

impl<'a> Events<'a> {
    pub fn new(claude: &'a Claude) -> Self {
        let ours = claude.servers.iter().flat_map(|(server, tools)| tools.iter().map(|tool| full_name(server, tool)));
        // `Task` is the older name of `Agent`.
        let allowed = BUILT_INS.into_iter().chain(["Task"]).map(str::to_owned).chain(ours).collect();
        Self { claude, allowed, has_started: false, lacks_login: false, result: None, turn: Turn::default() }
    }

    pub fn see(&mut self, event: &Value) -> Result<(), Trouble> {
        let blocks = items(&event["message"]["content"]);
        match text(&event["type"]) {
            "system" if event["subtype"] == "init" => self.check_start(event)?,
            "assistant" => {
                self.lacks_login |= event["error"] == "authentication_failed";
                let is_said = event["parent_tool_use_id"].is_null() && event["error"].is_null();
                self.turn.replies.extend(
                    blocks
                        .iter()
                        .filter(|block| is_said && block["type"] == "text")
                        .map(|block| text(&block["text"]).to_owned()),
                );
                for name in blocks
                    .iter()
                    .filter(|block| block["type"] == "tool_use")
                    .map(|block| text(&block["name"]))
                    .filter(|name| !self.allowed.contains(*name))
                {
                    self.turn.findings.push(Finding::new(
                        "tool_refused",
                        format!("the agent tried `{}`, which is off in a run", words::clip(name, 128)),
                    ));
                }
            }
            "user" => {
                let is_lost = items(&event["tool_result_meta"])
                    .iter()
                    .any(|about| about["mcp_error_source"] == "downstream_unreachable");
                let content = |block: &'_ Value| {
                    text(block["content"].get(0).map_or(&block["content"], |first| &first["text"])).to_owned()
                };
                if is_lost
                    || blocks.iter().any(|block| {
                        block["is_error"] == true && content(block).starts_with("Error POSTing to endpoint")
                    })
                {
                    return Err(Trouble::Unmeasured("Claude Code could not call the mock".to_owned()));
                }
            }
            "result" => self.result = Some(event.clone()),
            _ => {}
        }
        Ok(())
    }

    fn check_start(&mut self, start: &Value) -> Result<(), Trouble> {
        let (claude, names) =
            (self.claude, |key: &str| items(&start[key]).iter().map(|item| text(item.get("name").unwrap_or(item))));
        let unsafe_start = |message: String| {
            Err(Trouble::stop("not_intercepted", message, "an administrator's managed settings may be the cause"))
        };
        let foreign =
            items(&start["plugins"]).iter().find(|plugin| plugin["name"] != claude.name && plugin["path"] != "builtin");
        let lacking = claude.command.as_ref().filter(|command| !names("slash_commands").contains(command.as_str()));
        self.has_started = true;
        if !items(&start["plugin_errors"]).is_empty() || !names("plugins").contains(claude.name.as_str()) {
            let cause = items(&start["plugin_errors"]).iter().map(|error| text(&error["message"])).join("; ");
            Err(Trouble::stop(
                "import_failed",
                format!("the plugin `{}` did not load. {cause}", claude.name),
                "try `claude plugin validate`",
            ))
        } else if let Some(plugin) = foreign {
            unsafe_start(format!("Claude Code also loaded the plugin {}", plugin["name"]))
        } else if let Some(name) = names("tools")
            .find(|name| !self.allowed.contains(*name))
            .or(names("mcp_servers").find(|name| !claude.servers.contains_key(*name)))
        {
            unsafe_start(format!("Claude Code has `{name}`, which is not the mock's"))
        } else if start["permissionMode"] != "dontAsk" {
            unsafe_start(format!("Claude Code's permission mode is {}", start["permissionMode"]))
        } else if let Some(command) = lacking {
            let own = names("slash_commands").filter(|name| name.starts_with(&format!("{}:", claude.name)));
            Err(Trouble::stop(
                "not_playable",
                format!("the plugin has no command `/{command}`"),
                format!("it has {}", words::all_of(own)),
            ))
        } else if items(&start["mcp_servers"]).iter().filter(|server| server["status"] == "connected").count()
            < claude.servers.len()
        {
            Err(Trouble::Unmeasured("Claude Code could not connect to the mock".to_owned()))
        } else {
            Ok(())
        }
    }

    /// `failure` is how the process ended, if badly.
    pub fn end(mut self, failure: Option<String>) -> Result<Turn, Trouble> {
        let Some(result) = self.result.filter(|_| self.has_started) else {
            let message = format!("Claude Code ended with no result: {}", failure.unwrap_or_default());
            return Err(if self.has_started {
                Trouble::Unmeasured(message)
            } else {
                Trouble::stop("agent_unreachable", message, "this is tested with Claude Code 2.1.361")
            });
        };
        for (model, used) in result["model_usage_since_last_result"].as_object().into_iter().flatten() {
            let count = |key: &str| used[key].as_u64().unwrap_or(0);
            let input_tokens =
                ["inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"].map(count).iter().sum();
            self.turn.usage.push(Used {
                model: Some(model.clone()),
                input_tokens,
                output_tokens: count("outputTokens"),
            });
        }
        let told = [&result["result"]].into_iter().chain(items(&result["errors"])).filter_map(Value::as_str).join("; ");
        match result["is_error"] == true {
            false => Ok(self.turn),
            true if result["subtype"] == "error_max_turns" => Ok(Turn { raised: Some(told), ..self.turn }),
            true if self.lacks_login || matches!(result["api_error_status"].as_u64(), Some(401 | 403)) => {
                Err(Trouble::stop(
                    "missing_key",
                    format!("Claude Code has no login in a run: {told}"),
                    "set ANTHROPIC_API_KEY, or CLAUDE_CODE_OAUTH_TOKEN from `claude setup-token`",
                ))
            }
            true => Err(Trouble::Unmeasured(format!("Claude Code failed: {told}"))),
        }
    }
}
