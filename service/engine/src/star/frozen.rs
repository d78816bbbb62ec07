//! A revision's default records as frozen Starlark values, each parsed on first use.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;
use serde_json::Value;
use starlark::values::{FrozenHeap, FrozenValue, dict::AllocDict, list::AllocList};

use crate::{
    pack::TypeId,
    world::{Stored, World},
};

/// The values live as long as this does, so it is dropped only between calls.
#[derive(Default)]
pub struct FrozenRecords {
    heap: FrozenHeap,
    records: RefCell<HashMap<(TypeId, usize), FrozenValue>>,
    tables: RefCell<HashMap<TypeId, FrozenValue>>,
    /// Records mostly share their keys.
    keys: RefCell<HashMap<String, FrozenValue>>,
    bytes: Cell<usize>,
}

impl FrozenRecords {
    pub fn bytes(&self) -> usize {
        self.bytes.get()
    }

    /// A record that is a session's own goes on `scratch`, which lasts for one call.
    pub fn record(&self, of: TypeId, stored: &Stored, scratch: &FrozenHeap) -> FrozenValue {
        let Some(position) = stored.shared else { return scratch.alloc(stored.parse()) };
        *self.records.borrow_mut().entry((of, position)).or_insert_with(|| {
            self.bytes.set(self.bytes.get() + stored.text.len());
            self.freeze(&stored.parse())
        })
    }

    /// A dict from id to record.
    pub fn table(&self, of: TypeId, world: &World, scratch: &FrozenHeap) -> FrozenValue {
        let build = |heap: &FrozenHeap| {
            let entries: Vec<_> =
                world.all(of).map(|stored| (heap.alloc(stored.id), self.record(of, &stored, heap))).collect();
            heap.alloc(AllocDict(entries))
        };
        if world.is_untouched(of) {
            *self.tables.borrow_mut().entry(of).or_insert_with(|| build(&self.heap))
        } else {
            build(scratch)
        }
    }

    fn freeze(&self, value: &Value) -> FrozenValue {
        match value {
            Value::Object(map) => {
                self.heap.alloc(AllocDict(map.iter().map(|(key, item)| (self.key(key), self.freeze(item)))))
            }
            Value::Array(items) => {
                self.heap.alloc(AllocList(items.iter().map(|item| self.freeze(item)).collect::<Vec<_>>()))
            }
            scalar => self.heap.alloc(scalar),
        }
    }

    fn key(&self, key: &str) -> FrozenValue {
        let mut keys = self.keys.borrow_mut();
        keys.get(key).copied().unwrap_or_else(|| {
            let frozen = self.heap.alloc(key);
            if keys.len() < 4_096 {
                keys.insert(key.to_owned(), frozen);
            }
            frozen
        })
    }
}
