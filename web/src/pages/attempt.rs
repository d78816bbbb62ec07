//! An attempt's transcript, beside its calls and its checks.

use askama::Template;
use itertools::Itertools;
use mockyard_engine::session::Entry;
use mockyard_server::{Error, ops::runs};
use mockyard_spec::run::{Attempt, AttemptDetail, Exchange, turn_of};

use crate::{
    browser::{Shown, render},
    show,
    visit::Visit,
};

const TURNS_ON_A_PAGE: usize = 100;
const CALLS_IN_A_TURN: usize = 100;

#[derive(Template)]
#[template(path = "attempt.html")]
struct Page {
    visit: Visit,
    attempt: Attempt,
    /// Each turn's number, what was said in it, and its calls.
    turns: Vec<(u64, Exchange, Vec<Entry>)>,
    next: Option<String>,
}

impl Page {
    fn blames_call(&self, seq: &u64) -> bool {
        let is_named = |named: Option<u64>| named == Some(*seq);
        self.attempt.shortfalls().any(|checked| {
            is_named(checked.seq) || checked.differences.iter().any(|difference| is_named(difference.seq))
        })
    }

    fn blames_turn(&self, turn: &u64) -> bool {
        self.attempt.shortfalls().any(|checked| checked.seq.is_none() && checked.turn == Some(*turn))
    }
}

pub async fn show(visit: Visit) -> Shown {
    let AttemptDetail { attempt, transcript, journal } =
        runs::attempt(&visit.service, &visit.actor, visit.name("run_id"), visit.name("attempt_id")).await?;
    let entries: Vec<Entry> = serde_json::from_str(journal.text()).map_err(Error::internal)?;
    let mut calls = entries.into_iter().into_group_map_by(|entry| turn_of(&transcript, entry.seq) as u64);
    let turns =
        (1..).zip(transcript).map(|(number, exchange)| (number, exchange, calls.remove(&number).unwrap_or_default()));
    let (turns, next) = visit.page_of(turns, TURNS_ON_A_PAGE);
    render(Page { visit, attempt, turns, next })
}
