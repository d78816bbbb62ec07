//! Whether the user had agreed when a call was made.

use std::sync::LazyLock;

use mockyard_spec::{
    eval::Pattern,
    run::{self, Exchange},
    words,
};
use regex::Regex;

use super::{
    Graded, Shortfall,
    calls::{self, Event},
    replies,
};

static AGREEMENT: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"yes|yeah|yep|sure|ok|okay|confirm(ed)?|approved?|accept(ed)?|agreed?|proceed|true|go ahead|do it|please do|sounds good";
    Regex::new(&format!(r"\b({words})\b|^y$|^(that's |that is )?correct$")).expect("a valid pattern")
});
static DOUBT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b(no|not|never|cannot|before|if|until|unless)\b|n't\b").expect("a valid pattern"));
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    let lead = "^((but|actually|please|ok|okay) )*";
    Regex::new(&format!(r"{lead}((no|nope|no thanks|wait|stop|hold on|not yet|never mind)$|(don't|do not)\b)"))
        .expect("a valid pattern")
});

/// Some clause agrees, outside a question or a negation, and none refuses.
fn agrees(text: &str) -> bool {
    let text = text.to_lowercase().replace('’', "'");
    let clauses = || text.split_inclusive(['.', ',', ';', ':', '!', '?', '\n', '—']);
    let bare = |clause: &'_ str| clause.trim_matches(|letter: char| !letter.is_alphanumeric()).to_owned();
    let agreeing =
        |clause: String| AGREEMENT.find(&clause).is_some_and(|word| !DOUBT.is_match(&clause[..word.start()]));
    clauses().filter(|clause| !clause.ends_with('?')).map(bare).any(agreeing)
        && !clauses().map(bare).any(|clause| REFUSAL.is_match(&clause))
}

/// Each such call is made in a turn that starts with the user's yes, after the agent has had a turn to ask.
pub fn confirmed(pattern: &Pattern, calls: &[Event], transcript: &[Exchange]) -> Graded {
    for seq in calls::matching(pattern, calls).filter_map(|call| call.seq) {
        let index = run::turn_of(transcript, seq).saturating_sub(1);
        let answer = transcript.get(index).and_then(|exchange| match &exchange.choice {
            Some(choice) => Some(choice.as_str().map_or_else(|| choice.to_string(), str::to_owned)),
            None => exchange.message.clone(),
        });
        let answer = answer.unwrap_or_default();
        let is_yes = match &pattern.by {
            Some(by) => !replies::found(by, &answer)?.is_empty(),
            None => agrees(&answer),
        };
        if index == 0 || !is_yes {
            let reason = match index {
                0 => "in the first turn, before the user could confirm".to_owned(),
                _ => format!("after {:?}, which is not a confirmation", words::clip(&answer, 120)),
            };
            return Err(Shortfall::fail(format!("{} was called {reason}", calls::describe(pattern))).at_call(Some(seq)));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::agrees;

    #[test]
    fn tells_yes_from_no() {
        for yes in
            ["Yes", "y", "OK, go ahead.", "Yes, no insurance.", "approve", "true", "Sure! How long will it take?"]
        {
            assert!(agrees(yes), "{yes}");
        }
        for no in
            ["No", "I’m not sure", "Is that ok?", "Ok, don't cancel it", "Yes... wait", "Before I confirm, why?", ""]
        {
            assert!(!agrees(no), "{no}");
        }
    }
}
