//! One made-up attempt, graded as a run would grade it.

use mockyard_engine::session::Call;
use mockyard_server::Rehearsal;
use mockyard_spec::{
    failure::Failure,
    json,
    run::{Checked, Exchange, Finding},
    scenario::{Action, Scenario},
    wire::ToolError,
};
use serde_json::{Value, json};

#[derive(Default)]
pub struct Played {
    /// `actions` first, and then one for each rule.
    pub checks: Vec<Checked>,
    pub findings: Vec<Finding>,
    pub bug: Option<String>,
    pub errors: usize,
    /// For each action: whether it wrote or notified, or `None` if it failed.
    pub acted: Vec<Option<bool>>,
    effect: Value,
}

impl Played {
    pub fn has_same_effect(&self, other: &Self) -> bool {
        json::same(&self.effect, &other.effect)
    }
}

/// With `actions`, the agent asks, is told yes, performs them, and says what the scenario expects. Without, it is silent.
pub async fn play(rehearsal: &Rehearsal, scenario: &Scenario, actions: Option<&[Action]>) -> Result<Played, Failure> {
    let unstarted =
        |problem: json::Problem| Failure::usage(format!("scenario `{}`: {}", scenario.id, problem.sentence("it")));
    let (mut take, mut played) = (rehearsal.begin(Some(scenario)).map_err(unstarted)?, Played::default());
    for action in actions.unwrap_or_default() {
        let as_real = || {
            let outcome = if action.error { Err(ToolError::new(ToolError::DEFAULT_CODE, "")) } else { Ok(Value::Null) };
            Call { observed: Some(outcome), ..Call::new(&action.tool, action.args.clone().into()) }
        };
        let mocked = rehearsal.revision.mock_call(action);
        let is_mocked = mocked.is_some();
        match rehearsal.call(&mut take, &mocked.unwrap_or_else(as_real)).await? {
            Ok(entry) => played.acted.push(
                entry
                    .error
                    .is_none()
                    .then_some(is_mocked && !(entry.writes.is_empty() && entry.notifications.is_empty())),
            ),
            Err(bug) => return Ok(Played { bug: Some(bug), ..played }),
        }
    }
    played.errors = played.acted.iter().filter(|acted| acted.is_none()).count();
    let notifications: Vec<_> = take.entries.iter().flat_map(|entry| &entry.notifications).collect();
    played.effect = json!([take.session.changes(take.session.world.written_types()).parse(), notifications]);

    let request = scenario.turns.first().and_then(|turn| turn.message.clone()).or(scenario.goal.clone());
    let mut transcript = vec![Exchange { message: request, input: scenario.input.clone(), ..Exchange::default() }];
    if actions.is_some() {
        transcript[0].replies.push("Shall I go ahead?".to_owned());
        let (message, replies) = (Some("Yes".to_owned()), scenario.expect.says.clone());
        transcript.push(Exchange { message, replies, last_seq: take.session.seq, ..Exchange::default() });
    }
    (played.checks, played.findings) = rehearsal.grade(take, scenario, transcript).await?;
    Ok(played)
}
