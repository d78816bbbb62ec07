//! Few rows in which every two values of different variables meet.

use std::collections::BTreeSet;

use itertools::Itertools;

/// A variable's position, and its value's.
pub type Choice = (usize, usize);

/// With one variable, each of its values is paired with itself.
pub fn all(sizes: &[usize]) -> BTreeSet<[Choice; 2]> {
    let choices = sizes.iter().enumerate().flat_map(|(variable, size)| (0..*size).map(move |value| (variable, value)));
    match sizes {
        [_] => choices.map(|choice| [choice; 2]).collect(),
        _ => choices.array_combinations().filter(|[one, other]| one.0 != other.0).collect(),
    }
}

/// Each row has a value for each variable. Greedy: it starts from a pair not yet met, and adds the values that meet most.
pub fn rows(sizes: &[usize]) -> Vec<Vec<usize>> {
    let (mut unmet, mut rows) = (all(sizes), Vec::new());
    while let Some([one, other]) = unmet.pop_first() {
        let mut row = vec![one, other];
        for variable in (0..sizes.len()).filter(|variable| ![one.0, other.0].contains(variable)) {
            let gain =
                |new: &Choice| row.iter().filter(|held| unmet.contains(&[*new.min(held), *new.max(held)])).count();
            row.extend((0..sizes[variable]).rev().map(|value| (variable, value)).max_by_key(gain));
        }
        row.sort();
        row.dedup();
        for pair in row.iter().copied().array_combinations() {
            unmet.remove(&pair);
        }
        rows.push(row.into_iter().map(|(_, value)| value).collect());
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pair_meets_in_far_fewer_rows_than_all_combinations() {
        for sizes in [&[3][..], &[2, 3], &[3, 3, 3, 3], &[2, 5, 1, 4, 3, 2]] {
            let rows = rows(sizes);
            for [one, other] in all(sizes) {
                assert!(rows.iter().any(|row| row[one.0] == one.1 && row[other.0] == other.1), "{sizes:?}");
            }
            assert!(rows.len() <= 2 * sizes.iter().sorted().rev().take(2).product::<usize>());
        }
    }
}
