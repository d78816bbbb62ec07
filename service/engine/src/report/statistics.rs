//! pass^k with its interval, and the paired test between two runs.

use mockyard_spec::{report::Interval, run::Tally};

const Z_95: f64 = 1.959_964;
/// Chances below this cannot move a p-value that anyone reads.
const NEGLIGIBLE: f64 = 1e-30;

/// `None` if no scenario has `k` measured trials.
pub fn pass_k(scenarios: &[Tally], k: u64) -> Option<(f64, Interval)> {
    let counted: Vec<&Tally> = scenarios.iter().filter(|tally| tally.measured() >= k).collect();
    let all_pass = |tally: &&Tally| -> f64 {
        (0..k).map(|drawn| tally.pass.saturating_sub(drawn) as f64 / (tally.measured() - drawn) as f64).product()
    };
    let chances: Vec<f64> = counted.iter().map(all_pass).collect();
    let count = Some(chances.len() as f64).filter(|count| *count > 0.0)?;
    let mean = chances.iter().sum::<f64>() / count;

    // Trials of one scenario are not independent, so Wilson's interval counts each scenario once.
    let widening = Z_95 * Z_95 / count;
    let centre = (mean + widening / 2.0) / (1.0 + widening);
    let reach = (widening * (mean * (1.0 - mean) + widening / 4.0)).sqrt() / (1.0 + widening);
    let (low, high) = ((centre - reach).clamp(0.0, mean), (centre + reach).clamp(mean, 1.0));
    let left_out = (scenarios.len() - counted.len()) as u64;
    Some((mean, Interval { low, high, scenarios: counted.len() as u64, left_out }))
}

/// The chance that the later run has this few passes or fewer, if within each scenario the trials of both runs
/// were alike. It is the exact, one-sided Cochran–Mantel–Haenszel test; with one trial each, McNemar's.
pub fn chance_of_fall(scenarios: &[(Tally, Tally)]) -> f64 {
    let (mut fewest, mut chances) = (0, vec![1.0]);
    for (before, after) in scenarios {
        let (own_fewest, own) = hypergeometric(before.pass + after.pass, before.fail + after.fail, after.measured());
        let mut sums = vec![0.0; chances.len() + own.len() - 1];
        for (offset, chance) in own.iter().enumerate() {
            sums[offset..].iter_mut().zip(&chances).for_each(|(sum, earlier)| *sum += chance * earlier);
        }
        let start = sums.iter().position(|chance| *chance > NEGLIGIBLE).unwrap_or(0);
        let end = sums.iter().rposition(|chance| *chance > NEGLIGIBLE).unwrap_or(start);
        (fewest, chances) = (fewest + own_fewest + start as u64, sums[start..=end].to_vec());
    }
    let seen: u64 = scenarios.iter().map(|(_, after)| after.pass).sum();
    chances.iter().take((seen + 1).saturating_sub(fewest) as usize).sum::<f64>().clamp(NEGLIGIBLE, 1.0)
}

/// The fewest passes that `drawn` trials can hold, and the chance of each number from there.
fn hypergeometric(passes: u64, fails: u64, drawn: u64) -> (u64, Vec<f64>) {
    let fewest = drawn.saturating_sub(fails);
    let mut logarithms = vec![0.0];
    for held in fewest..passes.min(drawn) {
        let ratio = ((passes - held) * (drawn - held)) as f64 / ((held + 1) * (fails + held + 1 - drawn)) as f64;
        logarithms.push(logarithms[logarithms.len() - 1] + ratio.ln());
    }
    let peak = logarithms.iter().copied().fold(0.0, f64::max);
    let total: f64 = logarithms.iter().map(|logarithm| (logarithm - peak).exp()).sum();
    (fewest, logarithms.iter().map(|logarithm| (logarithm - peak).exp() / total).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tally(pass: u64, fail: u64) -> Tally {
        Tally { pass, fail, error: 0 }
    }

    #[test]
    fn single_trials_get_wilsons_interval() {
        let scenarios = [[tally(1, 0)].repeat(8), [tally(0, 1)].repeat(2)].concat();
        let (mean, interval) = pass_k(&scenarios, 1).unwrap();
        assert_eq!(format!("{mean:.4} {:.4} {:.4}", interval.low, interval.high), "0.8000 0.4902 0.9433");
        assert!(pass_k(&scenarios, 2).is_none());
    }

    #[test]
    fn single_trials_get_the_sign_test() {
        let (fell, rose) = ((tally(1, 0), tally(0, 1)), (tally(0, 1), tally(1, 0)));
        let chance = chance_of_fall(&[[fell].repeat(8), [rose].repeat(2)].concat());
        assert!((chance - 56.0 / 1024.0).abs() < 1e-12);
    }

    #[test]
    fn one_scenario_gets_fishers_test() {
        assert!((chance_of_fall(&[(tally(3, 1), tally(1, 3))]) - 17.0 / 70.0).abs() < 1e-12);
        assert!((chance_of_fall(&[(tally(5, 0), tally(0, 5))]) - 1.0 / 252.0).abs() < 1e-12);
    }

    #[test]
    fn a_large_balanced_suite_is_a_toss_up() {
        let pairs = [(tally(3, 2), tally(2, 3)), (tally(2, 3), tally(3, 2))].repeat(2_000);
        assert!((chance_of_fall(&pairs) - 0.5).abs() < 0.01);
    }
}
