//! Backs off a handler that keeps killing workers. Its calls are slowed, never refused:
//! with other arguments it may be sound.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::sync::OwnedMutexGuard;

const KILLS_ALLOWED: u32 = 3;
const PAUSE: Duration = Duration::from_millis(100);

type Turns = Arc<tokio::sync::Mutex<()>>;
pub type Turn = OwnedMutexGuard<()>;

/// Each function's kills in a row, and the lock that its calls then take in turn.
#[derive(Default)]
pub struct Quarantine(Mutex<HashMap<String, (u32, Turns)>>);

impl Quarantine {
    pub async fn turn(&self, function: &str) -> Option<Turn> {
        let (_, lock) = self
            .0
            .lock()
            .expect("no panic holds it")
            .get(function)
            .filter(|(kills, _)| *kills >= KILLS_ALLOWED)?
            .clone();
        Some(lock.lock_owned().await)
    }

    pub fn note(&self, function: &str, killed: bool, turn: Option<Turn>) {
        let mut functions = self.0.lock().expect("no panic holds it");
        if killed {
            functions.entry(function.to_owned()).or_default().0 += 1;
            tokio::spawn(async move {
                tokio::time::sleep(PAUSE).await;
                drop(turn);
            });
        } else {
            functions.remove(function);
        }
    }
}
