//! The checks that need no model and no worker, worked out from an attempt's journal and transcript.

mod calls;
mod compare;
mod consent;
mod owned;
mod records;
mod reference;
mod renaming;
mod replies;
mod validate;

use mockyard_spec::{
    eval::Rule,
    run::{self, Checked, Difference, Exchange, Verdict},
};
use serde_json::{Value, json};

pub(crate) use self::validate::check_expectations;
pub use self::{compare::differences, owned::owned_types, validate::check_eval};
use crate::session::{Entry, Session};

/// All that is known of an attempt.
pub struct Evidence {
    /// As its last call left it.
    pub end: Session,
    pub entries: Vec<Entry>,
    pub transcript: Vec<Exchange>,
    /// Whether `end` also holds what the agent's own store does.
    knows_owned: bool,
}

/// Why a rule does not hold.
pub struct Shortfall {
    verdict: Verdict,
    message: String,
    turn: Option<usize>,
    seq: Option<u64>,
    differences: Vec<Difference>,
}

type Graded = Result<(), Shortfall>;

impl Shortfall {
    fn fail(message: impl Into<String>) -> Self {
        Self { verdict: Verdict::Fail, message: message.into(), turn: None, seq: None, differences: Vec::new() }
    }

    fn unmeasured(message: impl Into<String>) -> Self {
        Self { verdict: Verdict::Error, ..Self::fail(message) }
    }

    fn at_call(self, seq: Option<u64>) -> Self {
        Self { seq, ..self }
    }

    fn at_turn(self, index: usize) -> Self {
        Self { turn: Some(index + 1), ..self }
    }

    fn unless_same(message: &str, mut differences: Vec<Difference>) -> Graded {
        const SHOWN: usize = 20;
        let message = match differences.len() {
            0 => return Ok(()),
            1..=SHOWN => message.to_owned(),
            count => format!("{message} in {count} places; these are the first"),
        };
        differences.truncate(SHOWN);
        Err(Self { seq: differences.iter().find_map(|found| found.seq), differences, ..Self::fail(message) })
    }
}

impl Evidence {
    pub fn new(end: Session, entries: Vec<Entry>, transcript: Vec<Exchange>) -> Self {
        Self { end, entries, transcript, knows_owned: false }
    }

    /// `None` for the rules that a worker or a model decides.
    pub fn check(&self, name: &str, rule: Rule) -> Option<Checked> {
        let graded = match rule {
            Rule::World(expected) => self.has_records(expected),
            Rule::Called(pattern) => calls::count(pattern, &self.calls(), "called"),
            Rule::Rendered(pattern) => calls::count(pattern, &self.rendered(), "rendered"),
            Rule::Notified(pattern) => calls::count(pattern, &self.notifications(), "notified"),
            Rule::Never(pattern) => calls::never(pattern, &self.calls()),
            Rule::Order(steps) => calls::order(steps, &self.calls()),
            Rule::Confirmed(pattern) => consent::confirmed(pattern, &self.calls(), &self.transcript),
            Rule::Says(phrases) => self.says(phrases),
            Rule::NeverSays(phrases) => self.never_says(phrases),
            Rule::Matches(expression) => self.matches(expression),
            Rule::NeverMatches(expression) => self.never_matches(expression),
            Rule::Mentions(detector) => self.detector(detector).and_then(|found| self.matches(&found)),
            Rule::NeverMentions(detector) => self.detector(detector).and_then(|found| self.never_matches(&found)),
            Rule::Grounded(detector) => self.detector(detector).and_then(|found| self.grounded(&found)),
            Rule::Output(expected) => {
                let output = self.transcript.iter().rev().find_map(|exchange| exchange.output.as_ref());
                Shortfall::unless_same("the output differs", compare::lacking("output", Some(expected), output))
            }
            Rule::Starlark(_) | Rule::Judge(_) => return None,
        };
        Some(self.checked(name, graded))
    }

    fn checked(&self, name: &str, graded: Graded) -> Checked {
        let Err(Shortfall { verdict, message, turn, seq, differences }) = graded else {
            return Checked::new(name, Verdict::Pass, "");
        };
        let turn = turn.or(seq.map(|seq| run::turn_of(&self.transcript, seq))).map(|turn| turn as u64);
        Checked { turn, seq, differences, ..Checked::new(name, verdict, message) }
    }

    /// The `attempt` that a Starlark check is given.
    pub fn for_starlark(&self, scenario: &str) -> Value {
        let call = |entry: &Entry| {
            let turn = run::turn_of(&self.transcript, entry.seq);
            let Entry { seq, tool, args, result, error, notifications, .. } = entry;
            json!({ "seq": seq, "turn": turn, "tool": tool, "args": args, "result": result, "error": error, "notifications": notifications })
        };
        let turn = |exchange: &Exchange| {
            let Exchange { message, files, choice, input, replies, output, interrupt, rendered, .. } = exchange;
            json!({ "message": message, "files": files, "choice": choice, "input": input, "replies": replies, "output": output, "interrupt": interrupt, "rendered": rendered })
        };
        json!({
            "scenario": scenario,
            "calls": self.entries.iter().map(call).collect::<Value>(),
            "turns": self.transcript.iter().map(turn).collect::<Value>(),
            "replies": self.transcript.iter().flat_map(|exchange| &exchange.replies).collect::<Vec<_>>(),
            "changes": self.end.changes(self.end.world.written_types()),
        })
    }
}
