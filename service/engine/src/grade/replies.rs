//! Rules on what the agent said.

use std::sync::LazyLock;

use foldhash::HashSet;
use mockyard_spec::{eval::Expression, run::Exchange, words};
use regex::Regex;
use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization;

use super::{Evidence, Graded, Shortfall};

/// Numbers, words, and other marks one by one. Scripts without spaces go letter by letter.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let grouped = r"[0-9]{1,3}(?:,[0-9]{2})*(?:[,'\u{a0}\u{2009}\u{202f}][0-9]{3})+(?:\.[0-9]+)?";
    let letter = r"[\w--[_\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]";
    let number = format!(
        r"({grouped})(?:(?-u:\b)|([a-z]+))|([0-9]+,[0-9]{{2}}(?-u:\b)|(?:[0-9]+|\B)\.[0-9]+|[0-9]+)((?:_*{letter})*)"
    );
    Regex::new(&format!(r"{number}|{letter}+(?:_+{letter}+)*(?:'t\b)?|[^\s*_`]")).expect("a valid pattern")
});

/// Without letter case, Markdown's emphasis, thousands separators, or zeros that end a fraction.
fn tokens(text: &str) -> Vec<String> {
    let text: String = text.to_lowercase().replace('’', "'").nfc().collect();
    let token = |found: regex::Captures| {
        let digits = match (found.get(1), found.get(3)) {
            (Some(grouped), _) => grouped.as_str().replace(|mark: char| mark != '.' && !mark.is_ascii_digit(), ""),
            (_, Some(plain)) => plain.as_str().replace(',', "."),
            _ => return vec![found[0].to_owned()],
        };
        let number = match digits.split_once('.') {
            Some((whole, fraction)) => {
                format!("{whole:0>1}.{}", fraction.trim_end_matches('0')).trim_end_matches('.').to_owned()
            }
            None => digits,
        };
        // `5k` is not 5, and neither is the code `5XJ2`.
        match found.get(2).or(found.get(4)).map_or("", |ending| ending.as_str()) {
            currency @ ("usd" | "eur" | "gbp") => vec![number, currency.to_owned()],
            ending => vec![number + ending],
        }
    };
    TOKEN.captures_iter(&text).flat_map(token).collect()
}

fn holds(said: &[String], phrase: &str) -> bool {
    let phrase = tokens(phrase);
    !phrase.is_empty() && said.windows(phrase.len()).any(|window| window == phrase)
}

pub fn is_sayable(phrase: &str) -> bool {
    !tokens(phrase).is_empty()
}

/// Every text and number in a value; with `keys`, the keys too.
fn texts(value: &Value, keys: bool) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(|item| texts(item, keys)).collect(),
        Value::Object(map) => {
            map.values().flat_map(|item| texts(item, keys)).chain(map.keys().filter(|_| keys).cloned()).collect()
        }
        Value::String(text) => vec![text.clone()],
        Value::Number(number) => vec![number.to_string()],
        Value::Null | Value::Bool(_) => Vec::new(),
    }
}

/// A pipeline's output counts as said.
fn said(exchange: &Exchange) -> Vec<String> {
    exchange.replies.iter().cloned().chain(exchange.output.iter().flat_map(|output| texts(output, false))).collect()
}

pub fn found<'a>(expression: &Expression, text: &'a str) -> Result<Vec<&'a str>, Shortfall> {
    let matches: Result<_, _> = expression.0.find_iter(text).map(|found| found.map(|found| found.as_str())).collect();
    matches.map_err(|error| Shortfall::unmeasured(format!("`{}` could not be matched: {error}", expression.0)))
}

impl Evidence {
    /// Each text, with the index of its turn.
    fn said(&self) -> impl Iterator<Item = (usize, String)> {
        let of_turn = |(index, exchange)| said(exchange).into_iter().map(move |text| (index, text));
        self.transcript.iter().enumerate().flat_map(of_turn)
    }

    pub(super) fn says(&self, phrases: &[String]) -> Graded {
        let said: Vec<Vec<String>> = self.said().map(|(_, text)| tokens(&text)).collect();
        let unsaid: Vec<&String> =
            phrases.iter().filter(|phrase| !said.iter().any(|said| holds(said, phrase))).collect();
        if unsaid.is_empty() {
            Ok(())
        } else {
            Err(Shortfall::fail(format!("the agent never said {}", words::one_of(unsaid))))
        }
    }

    pub(super) fn never_says(&self, phrases: &[String]) -> Graded {
        self.said().try_for_each(|(index, text)| {
            let said = tokens(&text);
            let forbidden = phrases.iter().find(|phrase| holds(&said, phrase));
            forbidden.map_or(Ok(()), |phrase| Err(Shortfall::fail(format!("the agent said `{phrase}`")).at_turn(index)))
        })
    }

    pub(super) fn matches(&self, expression: &Expression) -> Graded {
        for (_, text) in self.said() {
            if !found(expression, &text)?.is_empty() {
                return Ok(());
            }
        }
        Err(Shortfall::fail(format!("no reply matches `{}`", expression.0)))
    }

    pub(super) fn never_matches(&self, expression: &Expression) -> Graded {
        self.said().try_for_each(|(index, text)| match found(expression, &text)?.first() {
            Some(part) => Err(Shortfall::fail(format!("the agent said `{}`", words::clip(part, 200))).at_turn(index)),
            None => Ok(()),
        })
    }

    pub(super) fn detector(&self, name: &str) -> Result<Expression, Shortfall> {
        let detector = self.end.revision.config.closed_class_detectors.get(name);
        let detector = detector.ok_or_else(|| Shortfall::unmeasured(format!("there is no detector `{name}`")))?;
        detector.pattern.clone().try_into().map_err(Shortfall::unmeasured)
    }

    /// Each member of the class that the agent names had come from the context, the user or a tool's result.
    pub(super) fn grounded(&self, detector: &Expression) -> Graded {
        let (mut known, mut entries) = (HashSet::default(), self.entries.iter().peekable());
        for (index, exchange) in self.transcript.iter().enumerate() {
            let context = (index == 0).then_some(&self.end.start.context);
            let results = std::iter::from_fn(|| entries.next_if(|entry| entry.seq <= exchange.last_seq));
            let results: Vec<Value> = results.filter_map(|entry| Some(entry.result.as_ref()?.parse())).collect();
            for text in texts(&json!([context, exchange.message, exchange.choice, exchange.input, results]), true) {
                known.extend(found(detector, &text)?.into_iter().map(str::to_lowercase));
            }
            for text in said(exchange) {
                if let Some(invented) =
                    found(detector, &text)?.iter().find(|part| !known.contains(&part.to_lowercase()))
                {
                    let message = format!("the agent said `{}`, which nobody had given it", words::clip(invented, 200));
                    return Err(Shortfall::fail(message).at_turn(index));
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::{holds, tokens};

    #[test]
    fn phrases_match_whole_words_and_numbers() {
        let yes = [
            ("That is $1,200.00.", "1200"),
            ("1200 back", "1,200"),
            ("₹1,20,000", "120000"),
            ("It is **Refunded** now", "is refunded"),
            ("_done_", "DONE"),
            ("inv_7's total", "inv_7"),
            ("either 327,1000", "1000"),
            ("已退款1200元", "退款"),
            ("已退款1200元", "1200"),
            ("I can’t", "can't"),
            ("1200USD", "1200"),
            ("$.50", "0.5"),
        ];
        for (said, phrase) in yes {
            assert!(holds(&tokens(said), phrase), "{said} should hold {phrase}");
        }
        let no = [
            ("11200", "1200"),
            ("1200.50", "1200"),
            ("0.1200", "1200"),
            ("1,200", "200"),
            ("inv_7", "7"),
            ("007", "7"),
        ];
        for (said, phrase) in no.into_iter().chain([
            ("unrefunded", "refunded"),
            ("inv_70", "inv_7"),
            ("1200", "12"),
            ("5.25GB", "5"),
            ("$.5", "5"),
            ("1200,50 €", "1200"),
            ("4WQ150", "4"),
            ("I can't", "I can"),
        ]) {
            assert!(!holds(&tokens(said), phrase), "{said} should not hold {phrase}");
        }
    }
}
