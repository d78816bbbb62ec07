//! New ids that look like an entity type's existing ones.

use mockyard_spec::entity::Entity;
use regex_syntax::hir::{Class, Hir, HirKind};
use serde::{Deserialize, Serialize};

use crate::draws::Stream;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum IdStyle {
    /// `inv_008`: a prefix, then a number of at least `width` digits.
    Counter {
        prefix: String,
        width: usize,
        highest: u64,
    },
    Uuid,
}

/// Learns the style from the default records.
pub struct IdStyleGuess {
    fallback: IdStyle,
    seen: Option<IdStyle>,
}

impl IdStyleGuess {
    pub fn new(entity: &Entity) -> Self {
        let key = entity.field(&entity.key[0]);
        let fallback = match key {
            Some(key) if key.format.as_deref() == Some("uuid") => IdStyle::Uuid,
            Some(key) if key.kind.is_numeric() => IdStyle::Counter { prefix: String::new(), width: 1, highest: 0 },
            _ => IdStyle::Counter { prefix: format!("{}_", entity.name), width: 1, highest: 0 },
        };
        let mut of_pattern = Self { fallback, seen: None };
        if let Some(pattern) = key.and_then(|key| regex_syntax::parse(key.pattern.as_deref()?).ok()) {
            of_pattern.see(&lowest_match(&pattern));
        }
        Self { fallback: of_pattern.finish(), seen: None }
    }

    /// The first id with a recognisable style sets it.
    pub fn see(&mut self, id: &str) {
        let (stem, digits) = id.split_at(id.trim_end_matches(|letter: char| letter.is_ascii_digit()).len());
        let is_uuid = || id.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
        match (&mut self.seen, digits.parse::<u64>()) {
            (None, _) if is_uuid() => self.seen = Some(IdStyle::Uuid),
            (None, Ok(highest)) if highest < u64::MAX / 4 => {
                self.seen = Some(IdStyle::Counter { prefix: stem.to_owned(), width: digits.len(), highest });
            }
            (Some(IdStyle::Counter { prefix, width, highest }), Ok(number))
                if prefix == stem && number < u64::MAX / 4 =>
            {
                *width = digits.len().min(*width);
                *highest = number.max(*highest);
            }
            _ => {}
        }
    }

    pub fn finish(self) -> IdStyle {
        self.seen.unwrap_or(self.fallback)
    }
}

/// `ORD-0000` for `ORD-\d{4}`.
fn lowest_match(pattern: &Hir) -> String {
    match pattern.kind() {
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into_owned(),
        HirKind::Class(Class::Unicode(class)) => class.iter().take(1).map(|range| range.start()).collect(),
        HirKind::Repetition(repeated) => {
            lowest_match(&repeated.sub).repeat(repeated.min.clamp(1, 64) as usize).chars().take(128).collect()
        }
        HirKind::Capture(group) => lowest_match(&group.sub),
        HirKind::Concat(parts) => parts.iter().map(lowest_match).collect(),
        HirKind::Alternation(options) => options.iter().take(1).map(lowest_match).collect(),
        _ => String::new(),
    }
}

impl IdStyle {
    /// The `position`th id, from 0. With seed 0, counters go on from the highest default id.
    pub fn nth(&self, entity: &str, seed: u64, position: u64) -> String {
        match self {
            Self::Counter { prefix, width, highest } => {
                let offset = if seed == 0 { 0 } else { Stream::new(seed, &["id", entity], 0).below(100_000) as u64 };
                format!("{prefix}{:0width$}", highest + offset + position + 1)
            }
            Self::Uuid => Stream::new(seed, &["id", entity], position).uuid(),
        }
    }
}
