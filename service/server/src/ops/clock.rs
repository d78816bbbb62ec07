//! Moving a session's clock.

use std::sync::Arc;

use jiff::Timestamp;
use mockyard_spec::{
    team::Role,
    time::{self, Moment},
};
use serde::Deserialize;

use super::{
    access::{Held, Target},
    detached::detached,
    sessions::{Status, status_of},
};
use crate::{
    error::{Error, Result},
    service::Service,
    sessions::Head,
};

/// One of the three.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ClockChange {
    advance_seconds: Option<u64>,
    /// A span such as `3d` or `1 month`.
    advance: Option<String>,
    now: Option<Moment>,
}

pub async fn move_clock(service: &Arc<Service>, target: Target, change: ClockChange) -> Result<Status> {
    target.actor.require(Role::Runner)?;
    detached(service, |service| async move {
        let (mut held, moved_by) = (Held::current(&service, &target).await?, Some(rand::random()));
        // A commit can land and its reply be lost.
        while held.live().head.moved_by != moved_by {
            let head = Head { now: change.apply(held.live().head.now)?, moved_by, ..held.live().head.changed() };
            if !held.commit(head, Vec::new()).await? {
                held.refresh(None).await?;
            }
        }
        Ok(status_of(&mut held))
    })
    .await
}

impl ClockChange {
    fn apply(&self, current: Timestamp) -> Result<Timestamp> {
        let next = match self {
            Self { advance_seconds: Some(seconds), advance: None, now: None } => {
                current.checked_add(std::time::Duration::from_secs(*seconds)).ok()
            }
            Self { advance_seconds: None, advance: Some(span), now: None } => {
                let span = span
                    .parse()
                    .map_err(|_| Error::invalid("`advance` must be a span such as `90m`, `3d` or `1 month`"))?;
                time::add(current, span)
            }
            Self { advance_seconds: None, advance: None, now: Some(moment) } => Some(moment.0),
            _ => return Err(Error::invalid("give one of `advance_seconds`, `advance` and `now`")),
        };
        match next {
            Some(next) if next >= current => Ok(next),
            Some(_) => Err(Error::invalid(format!("the clock is at {current}, and only moves on"))
                .hint("open a session with `now` to start earlier")),
            None => Err(Error::invalid("that would move the clock past the year 9999")),
        }
    }
}
