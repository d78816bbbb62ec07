//! A page of a session's calls, each with what it changed in the world.

use std::collections::{HashMap, hash_map};

use mockyard_engine::{grade, session::Entry};
use mockyard_spec::{json::Json, run::Difference};
use serde_json::Value;

use super::{
    access::Target,
    history::{Past, hold},
};
use crate::{error::Result, service::Service, sessions::decode};

/// More of one call's writes than this are only counted.
pub const SHOWN_WRITES: usize = 10;

pub struct Moment {
    pub entry: Entry,
    pub effects: Vec<Effect>,
}

pub struct Effect {
    pub entity: String,
    pub id: String,
    pub verb: &'static str,
    /// `expected` is the value before the call, and `actual` the one after.
    pub fields: Vec<Difference>,
}

/// Up to `count` calls that end with `last`, or with the session's last. Newest first.
pub async fn page(service: &Service, target: &Target, last: Option<u64>, count: u64) -> Result<Vec<Moment>> {
    let mut held = hold(service, target).await?;
    let (past, start) = (Past::of(&mut held, last)?, held.live().session.restarted().world);
    drop(held);
    let first = past.seq.saturating_sub(count) + 1;
    let mut entries: HashMap<u64, Entry> = HashMap::new();
    while first + (entries.len() as u64) <= past.seq {
        for entry in past.page_after(service, first - 1 + entries.len() as u64).await? {
            let entry: Entry = decode(&entry)?;
            entries.insert(entry.seq, entry);
        }
    }
    // Each write names the call that wrote its record before, so no more of the log is read than those.
    let earlier: Vec<u64> =
        entries.values().flat_map(|entry| entry.replaces.iter().take(SHOWN_WRITES)).copied().collect();
    for seq in earlier.into_iter().filter(|seq| *seq > 0) {
        if let hash_map::Entry::Vacant(place) = entries.entry(seq) {
            place.insert(decode(&service.sessions.page(&past.key, &past.head, seq..seq + 1).await?[0])?);
        }
    }

    let effects = |entry: &Entry| -> Vec<Effect> {
        let effect = |(index, write): (usize, &mockyard_engine::world::Write)| {
            let is_same = |other: &&mockyard_engine::world::Write| other.entity == write.entity && other.id == write.id;
            let replaced = entry.replaces.get(index).and_then(|seq| entries.get(seq)?.writes.iter().rfind(is_same));
            let before = match entry.writes[..index].iter().rfind(is_same).or(replaced) {
                Some(replaced) => replaced.record.as_ref().map(Json::parse),
                None => {
                    start.pack().type_named(&write.entity).ok().and_then(|of| Some(start.get(of, &write.id)?.parse()))
                }
            };
            let after = write.record.as_ref().map(Json::parse);
            let verb = if after.is_none() {
                "deleted"
            } else if before.is_none() {
                "created"
            } else {
                "changed"
            };
            let [before, after] =
                [before, after].map(|record| record.unwrap_or_else(|| Value::Object(Default::default())));
            Effect {
                entity: write.entity.clone(),
                id: write.id.clone(),
                verb,
                fields: grade::differences("", &before, &after),
            }
        };
        entry.writes.iter().take(SHOWN_WRITES).enumerate().map(effect).collect()
    };
    let effects: Vec<_> = (first..=past.seq).rev().filter_map(|seq| Some((seq, effects(entries.get(&seq)?)))).collect();
    Ok(effects
        .into_iter()
        .filter_map(|(seq, effects)| Some(Moment { entry: entries.remove(&seq)?, effects }))
        .collect())
}
