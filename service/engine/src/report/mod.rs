//! From attempts to a report, and from two reports to a comparison.

mod statistics;

use indexmap::{IndexMap, IndexSet};
use mockyard_spec::{
    report::{Change, Comparison, Report, ScenarioResult},
    run::{Attempt, Fidelity, Plan, Run, Tally},
};

/// Below this chance, the whole suite's fall is not noise.
const SUITE_LEVEL: f64 = 0.05;
/// The same for any one scenario's, shared among those that could have fallen.
const SCENARIO_LEVEL: f64 = 0.01;

pub fn report(run: Run, plan: &Plan, mut attempts: Vec<Attempt>) -> Report {
    attempts.sort_by_key(|attempt| (plan.get_index_of(&attempt.scenario), attempt.trial));
    let planned =
        |(id, planned): (&String, &u64)| (id.clone(), ScenarioResult { planned: *planned, ..Default::default() });
    let mut scenarios: IndexMap<_, _> = plan.iter().map(planned).collect();
    let (mut tally, mut usage, mut calls) = (Tally::default(), Vec::new(), None::<Fidelity>);
    let mut findings: IndexSet<_> = run.summary.iter().flat_map(|summary| &summary.findings).collect();
    for attempt in &attempts {
        let result = scenarios.entry(attempt.scenario.clone()).or_default();
        result.tally.add(attempt.verdict);
        result.flaky = result.tally.pass > 0 && result.tally.fail > 0;
        tally.add(attempt.verdict);
        attempt.usage.iter().for_each(|used| used.clone().add_to(&mut usage));
        findings.extend(&attempt.findings);
        if let Some(own) = &attempt.calls {
            let calls = calls.get_or_insert_default();
            (calls.total, calls.matched) =
                (calls.total.saturating_add(own.total), calls.matched.saturating_add(own.matched));
        }
    }
    let tallies: Vec<Tally> = scenarios.values().map(|result| result.tally).collect();
    let (pass_k, intervals) = (1..).map_while(|k| statistics::pass_k(&tallies, k)).unzip();
    Report {
        run_id: run.run_id.clone(),
        tally,
        missing: (scenarios.values())
            .map(|result| result.planned.saturating_sub(result.tally.measured() + result.tally.error))
            .sum(),
        pass_k,
        intervals,
        scenarios,
        findings: findings.into_iter().cloned().collect(),
        usage,
        calls,
        baseline: None,
        stale: Vec::new(),
        gates: Vec::new(),
        attempts,
        run,
    }
}

/// `None` if no scenario was measured in both.
pub fn compare(baseline: &Report, current: &Report) -> Option<Comparison> {
    let pairs: Vec<(&String, Tally, Tally)> = (current.scenarios.iter())
        .filter_map(|(id, now)| Some((id, baseline.scenarios.get(id)?.tally, now.tally)))
        .filter(|(_, before, after)| before.measured() > 0 && after.measured() > 0)
        .collect();
    let rate = |tally: Tally| tally.pass as f64 / tally.measured() as f64;
    let mixed = pairs.iter().filter(|(_, before, after)| before.pass + after.pass > 0 && before.fail + after.fail > 0);
    let mixed: Vec<(Tally, Tally)> = mixed.map(|(_, before, after)| (*before, *after)).collect();

    let change = |&(id, before, after): &(&String, Tally, Tally)| {
        let p_value = statistics::chance_of_fall(&[(before, after)]);
        Change {
            scenario: id.clone(),
            before,
            after,
            p_value,
            regressed: p_value < SCENARIO_LEVEL / mixed.len() as f64,
        }
    };
    let mut changes: Vec<Change> =
        pairs.iter().filter(|(_, before, after)| rate(*before) != rate(*after)).map(change).collect();
    changes.sort_by(|left, right| left.p_value.total_cmp(&right.p_value));
    let p_value = statistics::chance_of_fall(&mixed);
    (!pairs.is_empty()).then(|| Comparison {
        run_id: baseline.run_id.clone(),
        scenarios: pairs.len() as u64,
        left_out: (baseline.scenarios.values().filter(|result| result.tally.measured() > 0).count() - pairs.len())
            as u64,
        before: pairs.iter().map(|pair| rate(pair.1)).sum::<f64>() / pairs.len() as f64,
        after: pairs.iter().map(|pair| rate(pair.2)).sum::<f64>() / pairs.len() as f64,
        p_value,
        regressed: p_value < SUITE_LEVEL || changes.iter().any(|change| change.regressed),
        changes,
        stale: baseline.run.subject.changed(&current.run.subject.inputs),
    })
}
