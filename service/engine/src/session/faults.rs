//! Injected errors and delays.

use std::time::Duration;

use mockyard_spec::{config::Mode, json::Problem, limits, scenario::Fault, wire::ToolError, words};

use super::Start;
use crate::{draws::Stream, revision::Revision};

#[derive(Default)]
pub struct Strike {
    pub delay: Duration,
    pub error: Option<ToolError>,
    pub after_effect: bool,
}

/// What the faults do to the `nth` call of `tool`: the longest delay, and the first error.
pub fn strike(start: &Start, tool: &str, nth: u64) -> Strike {
    let mut strike = Strike::default();
    for (index, fault) in start.faults.iter().enumerate().filter(|(_, fault)| fault.tool == tool) {
        let draw = || Stream::new(start.seed, &["fault", &index.to_string()], nth).fraction();
        if fault.call.is_none_or(|call| call == nth) && fault.probability.is_none_or(|probability| draw() < probability)
        {
            strike.delay = strike.delay.max(Duration::from_millis(fault.delay_ms));
            if strike.error.is_none() {
                (strike.error, strike.after_effect) = (fault.error.clone(), fault.after_effect);
            }
        }
    }
    strike
}

pub fn check(faults: &[Fault], revision: &Revision) -> Result<(), Problem> {
    if faults.len() > limits::FAULTS {
        return Err(Problem::new(format!("has more than {} entries", limits::FAULTS)));
    }
    faults
        .iter()
        .enumerate()
        .try_for_each(|(index, fault)| check_one(fault, revision).map_err(|problem| problem.under(index)))
}

fn check_one(fault: &Fault, revision: &Revision) -> Result<(), Problem> {
    let wrong = |key: &str, complaint: &str| Err(Problem::new(complaint).under(key));
    match revision.tools.get(&fault.tool) {
        None => wrong("tool", &format!("names no tool; {}", words::suggest(&fault.tool, revision.tools.keys()))),
        Some(served) if served.tool.mode != Mode::Mock => wrong("tool", "must have mode `mock`"),
        _ if fault.call.is_some() && fault.probability.is_some() => {
            wrong("call", "cannot go with `probability`; keep one")
        }
        _ if fault.call == Some(0) => wrong("call", "counts from 1"),
        _ if fault.probability.is_some_and(|probability| !(0.0..=1.0).contains(&probability)) => {
            wrong("probability", "must be from 0 to 1")
        }
        _ if Duration::from_millis(fault.delay_ms) > limits::FAULT_DELAY => {
            wrong("delay_ms", &format!("must be at most {}", limits::FAULT_DELAY.as_millis()))
        }
        _ if fault.error.is_none() && fault.delay_ms == 0 => Err(Problem::new("needs an `error` or a `delay_ms`")),
        _ => Ok(()),
    }
}
