//! An attempt as a trace, in OpenTelemetry's GenAI conventions. Without a provider, all of this does nothing.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
    time::SystemTime,
};

use mockyard_client::variable;
use mockyard_spec::run::{Attempt, Exchange, Usage, Verdict};
use opentelemetry::{
    Context, KeyValue, global,
    trace::{SpanBuilder, SpanKind, Status, TraceContextExt},
};
use serde_json::{Value, json};

pub struct Trace {
    attempt: Context,
    turn: RefCell<Option<Context>>,
    /// The calls that have a span.
    calls: RefCell<HashSet<u64>>,
    pub has_content: bool,
}

/// A span that others can go under. It ends when it is dropped.
pub struct Step(Context);

fn continued(traceparent: Option<String>) -> Option<Context> {
    let headers = HashMap::from([("traceparent".to_owned(), traceparent?)]);
    let context = global::get_text_map_propagator(|propagator| propagator.extract(&headers));
    context.has_active_span().then_some(context)
}

fn traceparent(context: &Context) -> Option<String> {
    let mut headers = HashMap::new();
    global::get_text_map_propagator(|propagator| propagator.inject_context(context, &mut headers));
    headers.remove("traceparent")
}

fn start(span: SpanBuilder, parent: &Context) -> Context {
    parent.with_span(span.start_with_context(&global::tracer("mockyard"), parent))
}

fn operation(name: &'static str, subject: &str, about: impl IntoIterator<Item = KeyValue>) -> SpanBuilder {
    let span = SpanBuilder::from_name(format!("{name} {subject}").trim_end().to_owned());
    span.with_attributes(about.into_iter().chain([KeyValue::new("gen_ai.operation.name", name)]))
}

fn tokens<'a>(usage: impl Iterator<Item = &'a Usage> + Clone) -> [KeyValue; 2] {
    let total = |of: fn(&Usage) -> u64| usage.clone().map(of).fold(0, u64::saturating_add).min(i64::MAX as u64) as i64;
    [
        KeyValue::new("gen_ai.usage.input_tokens", total(|used| used.input_tokens)),
        KeyValue::new("gen_ai.usage.output_tokens", total(|used| used.output_tokens)),
    ]
}

fn fail(context: &Context, kind: &str) {
    context.span().set_attribute(KeyValue::new("error.type", kind.to_owned()));
    context.span().set_status(Status::error(""));
}

impl Trace {
    pub fn start(run_id: &str, scenario: &str, trial: u64) -> Self {
        let about = [
            KeyValue::new("mockyard.run.id", run_id.to_owned()),
            KeyValue::new("mockyard.scenario", scenario.to_owned()),
            KeyValue::new("mockyard.trial", trial as i64),
        ];
        let attempt =
            start(operation("invoke_agent", scenario, about), &continued(variable("TRACEPARENT")).unwrap_or_default());
        let is_wanted = variable("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT");
        let has_content =
            attempt.span().is_recording() && is_wanted.is_some_and(|set| set.eq_ignore_ascii_case("true"));
        Self { attempt, turn: None.into(), calls: RefCell::default(), has_content }
    }

    fn current(&self) -> Context {
        self.turn.borrow().clone().unwrap_or_else(|| self.attempt.clone())
    }

    pub fn traceparent(&self) -> Option<String> {
        traceparent(&self.current())
    }

    pub fn begin_turn(&self, number: usize) {
        self.turn.replace(Some(start(SpanBuilder::from_name(format!("turn {number}")), &self.attempt)));
    }

    pub fn end_turn(&self, content: Option<&Exchange>) {
        let Some((turn, exchange)) = self.turn.take().zip(content) else { return };
        let message =
            |role: &str, text: &String| json!({ "role": role, "parts": [{ "type": "text", "content": text }] });
        let (input, output) =
            (exchange.input.as_ref().map(Value::to_string), exchange.output.as_ref().map(Value::to_string));
        let given: Value = exchange.message.iter().chain(&input).map(|text| message("user", text)).collect();
        let replies = exchange.replies.iter().chain(&output).map(|text| {
            let mut reply = message("assistant", text);
            reply["finish_reason"] = "stop".into();
            reply
        });
        turn.span().set_attributes([
            KeyValue::new("gen_ai.input.messages", given.to_string()),
            KeyValue::new("gen_ai.output.messages", replies.collect::<Value>().to_string()),
        ]);
    }

    /// `caller` is the agent's own span, if it has one.
    pub fn begin_call(&self, tool: &str, caller: Option<String>, args: &Value) -> Step {
        let args = self.has_content.then(|| KeyValue::new("gen_ai.tool.call.arguments", args.to_string()));
        let span = operation(
            "execute_tool",
            tool,
            args.into_iter().chain([KeyValue::new("gen_ai.tool.name", tool.to_owned())]),
        );
        let is_ours =
            |caller: &Context| caller.span().span_context().trace_id() == self.attempt.span().span_context().trace_id();
        Step(start(span, &continued(caller).filter(is_ours).unwrap_or_else(|| self.current())))
    }

    /// `outcome` gives the call's `seq`, and its `result` or `error`.
    pub fn end_call(&self, Step(call): Step, outcome: impl FnOnce() -> Value) {
        if !call.span().is_recording() {
            return;
        }
        let outcome = outcome();
        if let Some(seq) = outcome["seq"].as_u64() {
            self.calls.borrow_mut().insert(seq);
            call.span().set_attribute(KeyValue::new("mockyard.call.seq", seq as i64));
        }
        match outcome["error"]["code"].as_str() {
            Some(code) => fail(&call, code),
            None if self.has_content => {
                call.span().set_attribute(KeyValue::new("gen_ai.tool.call.result", outcome["result"].to_string()))
            }
            None => {}
        }
    }

    /// For a call that the agent sent straight to its session.
    pub fn journalled(&self, entry: &Value) {
        if self.attempt.span().is_recording()
            && entry["seq"].as_u64().is_some_and(|seq| !self.calls.borrow().contains(&seq))
        {
            let call = self.begin_call(entry["tool"].as_str().unwrap_or_default(), None, &entry["args"]);
            self.end_call(call, || entry.clone());
        }
    }

    pub fn model_call(&self, usage: &Usage, started: SystemTime) {
        let about = [
            KeyValue::new("gen_ai.request.model", usage.model.clone()),
            KeyValue::new("mockyard.role", usage.role.clone()),
        ];
        let span = operation("chat", &usage.model, about.into_iter().chain(tokens([usage].into_iter())));
        start(span.with_kind(SpanKind::Client).with_start_time(started), &self.current());
    }

    pub fn end(self, session_id: &str, graded: &Attempt) {
        let span = self.attempt.span();
        span.set_attributes(tokens(graded.usage.iter().filter(|used| used.role == "agent")));
        span.set_attribute(KeyValue::new("gen_ai.conversation.id", session_id.to_owned()));
        span.set_attribute(KeyValue::new("mockyard.verdict", graded.verdict.to_string()));
        for checked in &graded.checks {
            let name = KeyValue::new("gen_ai.evaluation.name", checked.name.clone());
            let label = KeyValue::new("gen_ai.evaluation.score.label", checked.verdict.to_string());
            span.add_event("gen_ai.evaluation.result", vec![name, label]);
        }
        if graded.verdict == Verdict::Error {
            fail(&self.attempt, "not_measured");
        }
    }
}

impl Step {
    pub fn traceparent(&self) -> Option<String> {
        traceparent(&self.0)
    }
}
