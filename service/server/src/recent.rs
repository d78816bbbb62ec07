//! What the database said a moment ago.

use std::{
    hash::Hash,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use quick_cache::{Equivalent, sync::Cache};

pub struct Recent<K, V> {
    trusted_for: Duration,
    answers: Cache<K, Arc<Answer<V>>>,
}

struct Answer<V> {
    value: V,
    asked: Instant,
    is_being_renewed: AtomicBool,
}

impl<K: Eq + Hash, V: Clone> Recent<K, V> {
    pub fn new(capacity: usize, trusted_for: Duration) -> Self {
        Self { trusted_for, answers: Cache::new(capacity) }
    }

    /// With when it was asked. Halfway through an answer's life one caller gets `None` and asks again,
    /// so that a flood of requests does not all ask at its end.
    pub fn get<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q) -> Option<(V, Instant)> {
        let answer = self.answers.get(key)?;
        let age = answer.asked.elapsed();
        let is_trusted =
            age < self.trusted_for / 2 || (age < self.trusted_for && answer.is_being_renewed.swap(true, Relaxed));
        is_trusted.then(|| (answer.value.clone(), answer.asked))
    }

    /// Whether there has been an answer, however old.
    pub fn has_had<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q) -> bool {
        self.answers.contains_key(key)
    }

    pub fn insert(&self, key: K, value: V, asked: Instant) {
        self.answers.insert(key, Arc::new(Answer { value, asked, is_being_renewed: false.into() }));
    }

    pub fn forget<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q) {
        self.answers.remove(key);
    }
}
