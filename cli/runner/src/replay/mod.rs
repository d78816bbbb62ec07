//! Plays recorded conversations against the mock, noting where it answers otherwise.

mod recording;

use mockyard_engine::grade;
use mockyard_spec::{
    config::Mode,
    failure::Failure,
    run::{Difference, Exchange, Fidelity, Plan},
    wire::{CallReply, ToolError},
};
use serde_json::{Value, json};

pub use self::recording::{Recording, Step, read, steps_in};
use crate::{Cut, Runner, attempt::Underway};

pub fn plan(recordings: &[Recording]) -> Plan {
    let mut plan = Plan::new();
    recordings.iter().for_each(|recording| *plan.entry(recording.scenario.clone()).or_default() += 1);
    plan
}

impl Runner<'_> {
    pub async fn replay(&self, recordings: Vec<Recording>, jobs: usize) -> Result<(), Failure> {
        self.share(0..jobs, recordings, async |_, recording| {
            let attempt = self.open(&self.suite.scenarios[&recording.scenario], recording.trial).await?;
            let ended = attempt.play(recording).await;
            attempt.end_turn().await;
            attempt.hand_in(ended).await
        })
        .await
    }
}

impl Underway<'_> {
    async fn play(&self, recording: Recording) -> Result<(), Cut> {
        self.record.borrow_mut().calls = Some(Fidelity::default());
        for step in recording.steps {
            if matches!(step, Step::User(_)) || self.record.borrow().transcript.is_empty() {
                self.end_turn().await;
                self.record.borrow_mut().transcript.push(Exchange::default());
                self.trace.begin_turn(self.record.borrow().transcript.len());
            }
            let played = match &step {
                Step::Call { tool, args, result } => self.play_call(tool, args.clone(), result.clone()).await,
                _ => Ok(()),
            };
            if let Some(exchange) = self.record.borrow_mut().transcript.last_mut() {
                exchange.last_seq = self.last_seq();
                match step {
                    Step::User(text) => exchange.message = Some(text),
                    Step::Reply(text) => exchange.replies.push(text),
                    Step::Call { .. } => {}
                }
            }
            played?;
        }
        recording.finished.ok_or_else(|| Cut::fail("turns", "the conversation did not finish"))
    }

    async fn play_call(&self, tool: &str, args: Value, recorded: Option<Value>) -> Result<(), Failure> {
        if self.runner.suite.revision.tools.get(tool).is_some_and(|served| served.tool.mode != Mode::Mock) {
            return self.observe(tool, if args.is_object() { args } else { json!({}) }, outcome(recorded), None).await;
        }
        let reply = self.call(tool, args, None).await?;
        let Some(recorded) = self.runner.scrubber.scrub(recorded).await? else { return Ok(()) };
        compare(self.record.borrow_mut().calls.get_or_insert_default(), tool, &recorded, &reply);
        Ok(())
    }
}

/// What came of a real tool's recorded call.
pub fn outcome(recorded: Option<Value>) -> Result<Value, ToolError> {
    let result = recorded.unwrap_or_default();
    let error = result
        .as_str()
        .and_then(|text| text.strip_prefix("Error:"))
        .map(|message| ToolError::new(ToolError::DEFAULT_CODE, message.trim()));
    error.map_or(Ok(result), Err)
}

/// Counts one call.
pub fn compare(fidelity: &mut Fidelity, tool: &str, recorded: &Value, reply: &CallReply) {
    let found = differences(recorded, reply);
    fidelity.total += 1;
    fidelity.matched += u64::from(found.is_empty());
    let placed = |difference| Difference { seq: Some(reply.seq), tool: Some(tool.to_owned()), ..difference };
    fidelity.differences.extend(found.into_iter().take(5).map(placed));
}

/// None if it is the same JSON or the same text, or if it ends with the mock's error.
fn differences(recorded: &Value, reply: &CallReply) -> Vec<Difference> {
    let parsed = recorded.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    let recorded_json = parsed.as_ref().unwrap_or(recorded);
    match (&reply.error, reply.result.as_ref().map_or_default(|result| result.parse())) {
        (Some(error), _) => {
            let wrapped = [&recorded_json["error"], &recorded_json["error"]["message"], recorded_json, recorded];
            match wrapped
                .iter()
                .filter_map(|text| text.as_str())
                .any(|text| text.trim_end().ends_with(error.message.trim_end()))
            {
                true => Vec::new(),
                false => grade::differences("error", recorded, &error.message.as_str().into()),
            }
        }
        (None, result) if result == *recorded => Vec::new(),
        (None, result) => grade::differences("result", recorded_json, &result),
    }
}
