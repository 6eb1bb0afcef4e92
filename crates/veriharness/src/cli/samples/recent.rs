//! A cache of the few things that were used last.

use std::sync::{Arc, Mutex};

/// A place for one thing. Whoever fills it holds its lock meanwhile, so that the work is done once.
pub(super) type Slot<T> = Arc<tokio::sync::Mutex<Option<T>>>;

pub(super) struct Recent<T> {
    most: usize,
    /// The latest is last.
    slots: Mutex<Vec<(String, Slot<T>)>>,
}

impl<T> Recent<T> {
    pub(super) fn new(most: usize) -> Self {
        Self { most, slots: Mutex::default() }
    }

    pub(super) fn slot(&self, key: String) -> Slot<T> {
        let mut slots = super::hold(&self.slots);
        let known = slots.iter().position(|it| it.0 == key).map(|at| slots.remove(at).1);
        let slot = known.unwrap_or_default();
        slots.push((key, slot.clone()));
        let oldest = (slots.len() > self.most).then(|| slots.remove(0));
        // Dropping the oldest may end a browser or remove a folder, for which no other worker should wait.
        drop((slots, oldest));
        slot
    }
}
