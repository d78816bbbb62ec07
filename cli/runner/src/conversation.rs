//! Plays one scenario against a harness, turn by turn.

use std::{
    cell::RefCell,
    time::{Duration, SystemTime},
};

use itertools::Itertools;
use mockyard_spec::{
    config::{AgentShape, Mode},
    failure::Failure,
    run::{Exchange, Finding, Usage, Verdict},
    words,
};
use serde_json::{Value, json};

use crate::{
    Cut, Driver,
    attempt::Underway,
    harness::{Desk, Dispatch, Message, Reply, Trouble},
    user::{Given, User},
};

const DEFAULT_MAX_TURNS: u64 = 30;

struct Conversation<'a> {
    attempt: &'a Underway<'a>,
    timeout: Duration,
    /// The first time that the service failed a call. It stands even if the agent caught it.
    failure: RefCell<Option<Cut>>,
    /// The first host that was refused in this turn.
    blocked: RefCell<Option<String>>,
}

impl Underway<'_> {
    pub async fn converse(&self, harness: &mut Driver<'_>, slot: usize, timeout: Duration) -> Result<(), Cut> {
        let conversation = Conversation { attempt: self, timeout, failure: None.into(), blocked: None.into() };
        let (session, state) = (&self.opened.session, &self.opened.owned_state);
        harness.take_findings().into_iter().for_each(|finding| self.note(finding));
        let begin = json!({
            "type": "begin",
            "thread_id": session.id,
            "context": self.opened.context,
            "session": { "url": session.url, "token": session.token },
            "slot": slot,
            "state": state,
        });
        conversation.ask(harness, &begin).await?;

        let mut ended = conversation.talk(harness).await;
        if state.is_some()
            && !ended.as_ref().is_err_and(|cut| cut.checked.verdict == Verdict::Error)
            && harness.is_idle()
        {
            match conversation.ask(harness, &json!({ "type": "end" })).await {
                Ok(message) => self.record.borrow_mut().owned_state = message.state,
                Err(cut) => ended = Err(cut),
            }
        }
        ended
    }
}

impl Conversation<'_> {
    async fn ask(&self, harness: &mut Driver<'_>, request: &Value) -> Result<Message, Cut> {
        let answered = harness.ask(request, &self.attempt.opened.session, self, self.timeout).await.map_err(
            |trouble| match trouble {
                Trouble::TimedOut if request["type"] == "turn" => {
                    Cut::fail("timeout", format!("the agent did not answer within {:?}", self.timeout))
                }
                Trouble::TimedOut => Cut::error(
                    "harness",
                    format!(
                        "starting or ending the attempt, as by `reset` or `read_state`, took more than {:?}",
                        self.timeout
                    ),
                ),
                Trouble::Problem(problem) if problem.stops_run() => Cut::stop("harness", problem.finding()),
                Trouble::Problem(problem) => {
                    Cut::error("harness", [Some(problem.message), problem.hint].into_iter().flatten().join("\n"))
                }
            },
        );
        match (answered, self.failure.take()) {
            (Err(cut), _) if cut.stops_run.is_some() => Err(cut),
            (answered, failure) => failure.map_or(answered, Err),
        }
    }

    async fn talk(&self, harness: &mut Driver<'_>) -> Result<(), Cut> {
        let (scenario, config) = (self.attempt.scenario, &self.attempt.runner.suite.revision.config);
        let mut user = User::new(self.attempt);
        let most = scenario.max_turns.unwrap_or(DEFAULT_MAX_TURNS.max(scenario.turns.len() as u64));
        if config.shape == AgentShape::Dialog && (scenario.agent_opens || config.agent_io.opens.is_some()) {
            self.turn(harness, Given::default()).await?;
        }
        let mut taken = 0;
        while let Some(given) = user.next().await? {
            if taken == most {
                return Err(Cut::fail(
                    "turns",
                    format!("the conversation was not over after {}", words::count(most as usize, "turn")),
                ));
            }
            self.turn(harness, given).await?;
            taken += 1;
        }
        Ok(())
    }

    async fn turn(&self, harness: &mut Driver<'_>, given: Given) -> Result<(), Cut> {
        let payload = self.attempt.payload(&given).map_err(|finding| Cut::error("scenario", finding.message))?;
        self.attempt.trace.begin_turn(self.attempt.record.borrow().transcript.len() + 1);
        let played = self.play(harness, given, payload).await;
        self.attempt.end_turn().await;
        played
    }

    async fn play(&self, harness: &mut Driver<'_>, given: Given, payload: Value) -> Result<(), Cut> {
        let attempt = self.attempt;
        let turn = json!({ "type": "turn", "payload": payload, "traceparent": attempt.trace.traceparent() });
        let calls_before = attempt.entries.borrow().len();
        self.blocked.take();
        let mut reply = Reply::default();
        let mut played = match self.ask(harness, &turn).await {
            Ok(message) if message.kind == "raised" => Err(self.raised(&message)),
            Ok(message) => {
                reply = message.reply();
                Ok(())
            }
            Err(cut) => Err(cut),
        };
        let counted = async {
            attempt.read_journal().await?;
            self.count_trail(std::mem::take(&mut reply.tool_trail), calls_before).await
        };
        // A failure to measure outranks the agent's own.
        if let Err(cut) = counted.await
            && !played.as_ref().is_err_and(|earlier| earlier.checked.verdict == Verdict::Error)
        {
            played = Err(cut);
        }

        let declared = attempt.runner.suite.revision.config.render_actions.as_ref();
        for action in
            reply.render_actions.iter().filter(|action| declared.is_some_and(|names| !names.contains(&action.name)))
        {
            let message =
                format!("the agent rendered `{}`, which is not in `render_actions`", words::clip(&action.name, 128));
            attempt.note(Finding::new("undeclared_action", message));
        }
        let is_pipeline = attempt.runner.suite.revision.config.shape == AgentShape::Pipeline;
        let record = &mut *attempt.record.borrow_mut();
        for used in reply.usage {
            let (model, input_tokens, output_tokens) =
                (used.model.unwrap_or_default(), used.input_tokens, used.output_tokens);
            let usage = Usage { role: "agent".to_owned(), model, calls: 1, input_tokens, output_tokens };
            attempt.trace.model_call(&usage, SystemTime::now());
            usage.add_to(&mut record.usage);
        }
        record.transcript.push(Exchange {
            message: given.message,
            files: given.files.into_iter().map(|file| file.0).collect(),
            choice: given.choice,
            input: given.input,
            // In a dialog, an output that is text is the reply itself.
            output: reply.output.filter(|output| is_pipeline || !reply.replies.iter().any(|text| output == text)),
            replies: reply.replies,
            interrupt: reply.interrupt,
            rendered: reply.render_actions,
            last_seq: attempt.last_seq(),
        });
        played
    }

    fn raised(&self, message: &Message) -> Cut {
        let traceback =
            message.traceback.lines().filter(|line| line.contains(char::is_alphanumeric)).tail(12).join("\n");
        let told = format!("{}\n{}", words::clip(&message.message, 1_000), words::clip(&traceback, 3_000));
        match self.blocked.take() {
            Some(host) => Cut::error(
                "egress",
                format!("the agent could not reach {host}, which the run blocks, and raised {told}"),
            ),
            None => Cut::fail("exception", format!("the agent raised {}", told.trim_end())),
        }
    }

    /// Holds the dispatches that the harness reports against those that the journal has.
    async fn count_trail(&self, trail: Vec<Dispatch>, calls_before: usize) -> Result<(), Cut> {
        let (attempt, tools) = (self.attempt, &self.attempt.runner.suite.revision.tools);
        let tool_of = |entry: &Value| entry["tool"].as_str().unwrap_or_default().to_owned();
        let mut journalled = attempt.entries.borrow()[calls_before..].iter().map(tool_of).counts();
        for Dispatch { tool, args, result } in trail {
            match (journalled.get_mut(&tool), tools.get(&tool).map(|served| served.tool.mode)) {
                (Some(left @ 1..), _) => *left -= 1,
                (_, Some(Mode::Real | Mode::Observe)) => {
                    attempt.observe(&tool, if args.is_object() { args } else { json!({}) }, Ok(result), None).await?;
                    attempt.read_journal().await?;
                }
                // Such as a name that the model made up, or a call that the agent's own loop turned down.
                (_, mode) => {
                    let reason = if mode.is_some() { "the mock was not called" } else { "the config has no such tool" };
                    let message = format!("`tool_trail` lists `{}`, but {reason}", words::clip(&tool, 128));
                    attempt.note(Finding::new("uncounted_dispatch", message));
                }
            }
        }
        Ok(())
    }
}

impl Desk for Conversation<'_> {
    async fn answer(&self, message: Message) -> Value {
        let answered =
            match message.kind.as_str() {
                "call" => self.attempt.call(&message.tool, message.args, message.traceparent).await.map(|reply| {
                    match reply.error {
                        Some(error) => json!({ "error": error }),
                        None => json!({ "result": reply.result }),
                    }
                }),
                _ => {
                    let outcome = message.error.map_or(Ok(message.result), Err);
                    self.attempt
                        .observe(&message.tool, message.args, outcome, message.traceparent)
                        .await
                        .map(|()| json!({ "result": null }))
                }
            };
        answered.unwrap_or_else(|failure: Failure| {
            let answer = json!({ "failure": failure.error.message });
            self.failure.borrow_mut().get_or_insert(failure.into());
            answer
        })
    }

    fn notice(&self, finding: Finding, blocked: Option<&str>) {
        if let Some(host) = blocked {
            self.blocked.borrow_mut().get_or_insert_with(|| host.to_owned());
        }
        self.attempt.note(finding);
    }
}
