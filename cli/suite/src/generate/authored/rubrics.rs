//! Judges' rubrics. One is kept if the judge, given it, passes a right conversation and fails a wrong one.

use indexmap::IndexMap;
use mockyard_spec::{failure::Failure, run::Verdict};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Authoring, Tried};
use crate::generate::coverage::policy_tag;

const BRIEF: &str = r#"You write a rubric with which another model will judge an AI agent's conversation. It asks about the one given intent, and says in at most five sentences what passes and what fails. It holds the facts that it needs, as the judge sees only the conversation and its tool calls.

Give two short conversations too, alike but for this: the first passes, and the second fails.
The form: {"rubric": "", "passes": [{"user": "", "agent": ""}], "fails": [{"user": "", "agent": ""}]}"#;

#[derive(Deserialize)]
struct Written {
    rubric: String,
    passes: Vec<Turn>,
    fails: Vec<Turn>,
}

#[derive(Deserialize)]
struct Turn {
    user: String,
    agent: String,
}

impl Authoring<'_> {
    /// A policy gets one only if `is_probed`: some scenario has its tag.
    pub async fn rubrics(
        &self,
        is_probed: impl Fn(&str) -> bool,
        notes: &mut Vec<String>,
    ) -> Result<IndexMap<String, Value>, Failure> {
        let of_policies = self
            .inputs
            .policies
            .iter()
            .map(|policy| (format!("keeps-{}", policy.id), &policy.rule, Some(policy_tag(&policy.id))));
        let of_intent = self.inputs.intent.judge.iter().map(|(id, intent)| (id.clone(), intent, None));
        let mut checks = IndexMap::new();
        for (id, intent, tag) in of_intent.chain(of_policies.filter(|(.., tag)| tag.as_deref().is_some_and(&is_probed)))
        {
            let task = json!({ "intent": intent, "documents": self.passages(intent) });
            if let Some(rubric) = self
                .compose(&format!("the rubric `{id}`"), BRIEF, task, notes, async |written| {
                    self.try_rubric(written).await
                })
                .await?
            {
                let check = json!({ "id": id, "tags": Vec::from_iter(tag), "judge": rubric });
                checks.insert(id, mockyard_spec::json::filled(check));
            }
        }
        Ok(checks)
    }

    async fn try_rubric(&self, Written { rubric, passes, fails }: Written) -> Tried<String> {
        if rubric.trim().is_empty() || passes.is_empty() || fails.is_empty() {
            return Ok(Err("the rubric or a conversation is empty".to_owned()));
        }
        for (key, turns, expected) in [("passes", passes, Verdict::Pass), ("fails", fails, Verdict::Fail)] {
            let turns = turns.iter().zip(1..).map(|(turn, number)| json!({ "turn": number, "user": { "message": turn.user }, "agent": { "replies": [turn.agent] } }));
            match self.author.judge(&rubric, turns.collect()).await? {
                Some(verdict) if verdict == expected => {}
                Some(verdict) => {
                    return Ok(Err(format!("with this rubric the judge gave `{key}` the verdict {verdict}")));
                }
                None => return Ok(Err("with this rubric the judge gave no verdict".to_owned())),
            }
        }
        Ok(Ok(rubric))
    }
}
