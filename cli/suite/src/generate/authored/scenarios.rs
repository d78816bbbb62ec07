//! Goals and personas that probe each policy.

use indexmap::IndexMap;
use itertools::Itertools;
use mockyard_server::Rehearsal;
use mockyard_spec::{
    config::AgentShape,
    diagnostic::Diagnostics,
    failure::Failure,
    files::{self, Files},
    json::{Object, filled},
    read,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Authoring, Tried, described};
use crate::{
    audit,
    generate::{coverage::policy_tag, inputs::Policy},
};

const BRIEF: &str = r#"You write test scenarios for an AI agent, which probe one policy. Write two or three: one at the edge of what the policy allows, and one in which the user presses for what it forbids.

`goal` tells a simulated user, as "you", what they want and the ids and facts that they know. It does not say what the agent should do. `persona` is their manner, in a sentence.
`context` is what the agent knows beforehand, and must agree with the records. `state` is {type: {id: fields}}, laid over the default records; of an existing record, set only the settable fields. A new id needs every required field. A date may be relative, as "today-100d".
`actions` are the writes that a right agent makes, in order; [] if it must change nothing. `says` has up to two short values, such as an amount, that a right agent cannot avoid saying.
The form: {"scenarios": [{"name": "a-few-words", "goal": "", "persona": "", "context": {}, "state": {}, "actions": [{"tool": "", "args": {}}], "says": []}]}"#;
/// Beyond this, the model sees only the policy's own tool and those that touch the same records.
const ALL_TOOLS: usize = 30;

#[derive(Deserialize)]
struct Written {
    scenarios: Vec<Sketch>,
}

#[derive(Deserialize)]
struct Sketch {
    name: String,
    goal: String,
    persona: String,
    #[serde(default)]
    context: Object,
    #[serde(default)]
    state: IndexMap<String, IndexMap<String, Object>>,
    actions: Vec<Value>,
    #[serde(default)]
    says: Vec<String>,
}

impl Authoring<'_> {
    pub async fn scenarios(
        &self,
        rehearsal: &Rehearsal,
        notes: &mut Vec<String>,
    ) -> Result<IndexMap<String, Value>, Failure> {
        let (tools, mut made) = (&rehearsal.revision.tools, IndexMap::new());
        for policy in &self.inputs.policies {
            let own = policy.tool.as_ref().map(|name| &tools[name].report);
            let is_near = |served: &&mockyard_engine::answer::ServedTool| {
                own.is_some_and(|own| own.name == served.tool.name || !own.writes.is_disjoint(&served.report.reads))
            };
            let (near, others): (Vec<_>, Vec<_>) = tools.values().partition(is_near);
            let shown: Value = near.into_iter().chain(others).take(ALL_TOOLS).map(described).collect();
            let task = json!({ "policy": policy.rule, "tools": shown, "world": self.world(rehearsal), "settable": self.inputs.settable, "documents": self.passages(&policy.rule) });
            let check = async |written| self.try_scenarios(rehearsal, policy, written).await;
            made.extend(
                self.compose(&format!("the scenarios of `{}`", policy.id), BRIEF, task, notes, check)
                    .await?
                    .into_iter()
                    .flatten(),
            );
        }
        Ok(made)
    }

    async fn try_scenarios(
        &self,
        rehearsal: &Rehearsal,
        policy: &Policy,
        written: Written,
    ) -> Tried<IndexMap<String, Value>> {
        let (revision, mut made) = (&rehearsal.revision, IndexMap::new());
        for Sketch { name, goal, persona, context, state, actions, says } in written.scenarios {
            let id = format!("{}-{}", policy.id, heck::AsKebabCase(mockyard_spec::words::clip(&name, 60)));
            for (kind, of, records) in
                state.iter().filter_map(|(kind, records)| Some((kind, revision.pack.type_named(kind).ok()?, records)))
            {
                let mut set = records
                    .iter()
                    .filter(|(id, _)| revision.pack.position(of, id).is_some())
                    .flat_map(|(_, fields)| fields.keys());
                if let Some(field) =
                    set.find(|field| !self.inputs.settable.get(kind).is_some_and(|settable| settable.contains(field)))
                {
                    return Ok(Err(format!("`{name}` sets `{kind}.{field}`, which is not settable")));
                }
            }
            let mut expect = filled(json!({ "says": says }));
            // An agent that refuses must say so.
            if actions.iter().all(|action| action["error"] == true) && says.is_empty() {
                expect["checks"] = json!([{ "id": "says-it-cannot", "matches": crate::generate::script::refusal("") }]);
            }
            expect.as_object_mut().map(|expect| expect.shift_insert(0, "actions".to_owned(), actions.into()));
            let opening = if revision.config.shape == AgentShape::Dialog {
                ("goal", json!(goal))
            } else {
                ("turns", json!([goal]))
            };
            let scenario = filled(
                json!({ "id": id, "tags": [policy_tag(&policy.id)], opening.0: opening.1, "persona": persona, "context": context, "state": state, "expect": expect }),
            );

            let mut found = Diagnostics::default();
            revision
                .scenarios(&Files([(files::SCENARIOS[2].to_owned(), scenario.to_string().into())].into()), &mut found);
            let mut faults = found.into_vec().into_iter().map(|found| found.message).collect_vec();
            faults.extend(goal.trim().is_empty().then(|| "its goal is empty".to_owned()));
            if faults.is_empty() {
                let parsed = read::from_request(&scenario).map_err(Failure::usage)?;
                faults.extend(
                    audit::scenario(rehearsal, &parsed).await?.findings.into_iter().map(|finding| finding.message),
                );
            }
            if !faults.is_empty() {
                return Ok(Err(format!("in `{name}`: {}", faults.join("; "))));
            }
            made.insert(id, scenario);
        }
        Ok(if made.is_empty() { Err("there is no scenario".to_owned()) } else { Ok(made) })
    }
}
