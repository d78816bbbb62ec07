//! One attempt on the service: its session, the calls made in it, and handing it in.

use std::{
    cell::{Cell, RefCell},
    time::Instant,
};

use mockyard_spec::{
    failure::Failure,
    json, limits,
    run::{Attempt, AttemptSession, Finding, NewAttempt, NewAttemptSession, Verdict},
    scenario::Scenario,
    wire::{self, CallReply, ToolError},
    words,
};
use reqwest::{Method, RequestBuilder};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Cut, Runner, trace::Trace};

pub struct Underway<'a> {
    pub runner: &'a Runner<'a>,
    pub scenario: &'a Scenario,
    pub opened: AttemptSession,
    pub record: RefCell<NewAttempt>,
    /// The journal's entries, as far as they have been read.
    pub entries: RefCell<Vec<Value>>,
    pub trace: Trace,
    last_seq: Cell<u64>,
    started: Instant,
}

impl<'a> Runner<'a> {
    pub(crate) async fn open(&'a self, scenario: &'a Scenario, trial: u64) -> Result<Underway<'a>, Failure> {
        let (started, new) = (Instant::now(), NewAttemptSession { scenario: scenario.id.clone() });
        let trace = Trace::start(self.run_id, &scenario.id, trial);
        let request = self.client.request(Method::POST, &["api", "v1", "runs", self.run_id, "sessions"]).json(&new);
        let opened: AttemptSession = self.client.fetch_patiently(traced(request, trace.traceparent())).await?;
        let record = NewAttempt {
            scenario: new.scenario,
            trial,
            session: Some(opened.session.id.clone()),
            ..NewAttempt::default()
        };
        let (entries, last_seq) = Default::default();
        Ok(Underway { runner: self, scenario, opened, record: record.into(), entries, trace, last_seq, started })
    }
}

fn traced(request: RequestBuilder, traceparent: Option<String>) -> RequestBuilder {
    traceparent.into_iter().fold(request, |request, parent| request.header("traceparent", parent))
}

impl Underway<'_> {
    fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let session = ["mock", self.runner.env_id, "sessions", &self.opened.session.id];
        self.runner.client.request(method, &[&session, path].concat()).header(wire::SEQ_HEADER, self.last_seq.get())
    }

    /// `caller` is the agent's own span.
    async fn post(&self, route: &str, tool: &str, body: Value, caller: Option<String>) -> Result<CallReply, Failure> {
        let body = self.runner.scrubber.scrub(body).await?;
        let span = self.trace.begin_call(tool, caller, if route == "observe" { &body["args"] } else { &body });
        let request =
            self.request(Method::POST, &[route, tool]).header(wire::IDEMPOTENCY_HEADER, rand::random::<u64>());
        let reply =
            self.runner.client.fetch_patiently::<CallReply>(traced(request, span.traceparent()).json(&body)).await;
        self.trace.end_call(span, || {
            reply.as_ref().map_or_else(|failure| json!({ "error": failure.error }), |reply| json!(reply))
        });
        let reply = reply?;
        self.last_seq.set(reply.seq.max(self.last_seq.get()));
        Ok(reply)
    }

    pub async fn call(&self, tool: &str, args: Value, caller: Option<String>) -> Result<CallReply, Failure> {
        // A name that no URL can carry is still the agent's unknown tool.
        let quoted = format!("'{}'", words::clip(&tool.escape_default().to_string(), 100));
        self.post("tools", if words::is_identifier(tool) { tool } else { &quoted }, args, caller).await
    }

    /// Journals a call that ran for real.
    pub async fn observe(
        &self,
        tool: &str,
        args: Value,
        outcome: Result<Value, ToolError>,
        caller: Option<String>,
    ) -> Result<(), Failure> {
        let body = match outcome {
            Ok(result) => json!({ "args": args, "result": result }),
            Err(error) => json!({ "args": args, "error": error }),
        };
        let warnings = self.post("observe", tool, body, caller).await?.warnings;
        warnings
            .into_iter()
            .for_each(|warning| self.note(Finding::new("not_captured", format!("`{tool}`: {warning}"))));
        Ok(())
    }

    pub fn note(&self, finding: Finding) {
        let findings = &mut self.record.borrow_mut().findings;
        if findings.len() < 100 && !findings.contains(&finding) {
            findings.push(finding);
        }
    }

    pub fn last_seq(&self) -> u64 {
        self.last_seq.get()
    }

    /// Reads on in the journal, which also has the calls that the agent sent straight to the session.
    pub async fn read_journal(&self) -> Result<(), Failure> {
        #[derive(Deserialize)]
        struct Page {
            entries: Vec<Value>,
            next: Option<u64>,
        }
        loop {
            let request = self.request(Method::GET, &["journal"]).query(&[("after", self.entries.borrow().len())]);
            let page: Page = self.runner.client.fetch_patiently(traced(request, self.trace.traceparent())).await?;
            for entry in &page.entries {
                self.trace.journalled(entry);
                if entry["error"]["code"] == "unknown_tool" {
                    let finding = Finding::new("unknown_tool", json::plain(&entry["error"]["message"]));
                    self.note(finding.hint("if the agent has such a tool, declare it under `tools`"));
                }
            }
            self.entries.borrow_mut().extend(page.entries);
            if page.next.is_none() {
                self.last_seq.set(self.entries.borrow().len() as u64);
                return Ok(());
            }
        }
    }

    /// Ends the span of the transcript's last turn.
    pub async fn end_turn(&self) {
        let exchange = self.record.borrow().transcript.last().filter(|_| self.trace.has_content).cloned();
        let scrubbed = match exchange {
            Some(exchange) => self.runner.scrubber.scrub(exchange).await.ok(),
            None => None,
        };
        self.trace.end_turn(scrubbed.as_ref());
    }

    /// Has it judged, graded and stored.
    pub async fn hand_in(self, ended: Result<(), Cut>) -> Result<(), Failure> {
        let runner = self.runner;
        let cut_short = ended.err().map(|cut| runner.heed(cut));
        let is_measured = cut_short.as_ref().is_none_or(|checked| checked.verdict != Verdict::Error);
        let judgements = if is_measured { self.judge().await } else { Vec::new() };
        let duration_ms = self.started.elapsed().as_millis() as u64;
        let mut record = NewAttempt { cut_short, judgements, duration_ms, ..self.record.into_inner() };

        let NewAttempt { transcript, cut_short, judgements, owned_state, findings, calls, .. } = record;
        let private = runner.scrubber.scrub((transcript, cut_short, judgements, owned_state, findings, calls)).await?;
        (record.transcript, record.cut_short, record.judgements, record.owned_state, record.findings, record.calls) =
            private;

        let request = |record: &NewAttempt| {
            let request = runner.client.request(Method::POST, &["api", "v1", "runs", runner.run_id, "attempts"]);
            traced(request, self.trace.traceparent()).json(record)
        };
        let stored: Attempt = match runner.client.fetch_patiently(request(&record)).await {
            // One outsize conversation must not end the run, nor go uncounted.
            Err(refused) if refused.is("too_large") || refused.is("invalid_request") => {
                let limit = limits::size(limits::REQUEST_BYTES);
                let message = format!("the transcript, which may take {limit}, was refused: {}", refused.error.message);
                let NewAttempt { scenario, trial, session, usage, .. } = record;
                let cut_short = Some(*Cut::error("service", message).checked);
                let bare =
                    NewAttempt { scenario, trial, session, usage, cut_short, duration_ms, ..NewAttempt::default() };
                runner.client.fetch_patiently(request(&bare)).await?
            }
            stored => stored?,
        };
        self.trace.end(&self.opened.session.id, &stored);
        (runner.on_attempt)(&stored);
        Ok(())
    }
}

impl Runner<'_> {
    /// Stops the run if `cut` calls for that.
    pub(crate) fn heed(&self, cut: Cut) -> mockyard_spec::run::Checked {
        if let Some(finding) = cut.stops_run {
            self.stop.set(*finding).ok();
        }
        *cut.checked
    }
}
