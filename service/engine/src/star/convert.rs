//! Between Starlark values and JSON.

use std::cell::Cell;

use mockyard_spec::{
    json::{self, Json},
    limits,
};
use serde::{
    Serialize, Serializer,
    ser::{Error, SerializeMap},
};
use starlark::{
    collections::SmallMap,
    values::{
        Heap, UnpackValue, Value, ValueLike,
        dict::{Dict, DictRef},
        float::StarlarkFloat,
        list::{AllocList, ListRef},
        tuple::TupleRef,
    },
};

/// An error reads on from the value's name: "is larger than 8 MiB".
pub fn to_json(value: Value) -> serde_json::Result<Json> {
    Json::try_of(&Checked { value, depth: 0, bytes: &Cell::new(0) })
}

pub fn to_value(value: Value) -> serde_json::Result<serde_json::Value> {
    serde_json::to_value(Checked { value, depth: 0, bytes: &Cell::new(0) })
}

pub fn items<'v>(value: Value<'v>) -> Option<&'v [Value<'v>]> {
    ListRef::from_value(value).map(ListRef::content).or_else(|| TupleRef::from_value(value).map(TupleRef::content))
}

pub fn float(value: Value) -> Option<f64> {
    value.downcast_ref::<StarlarkFloat>().map(|float| float.0)
}

/// A copy that can be changed, of a value that came from JSON. Strings and hashes are shared.
pub fn thaw<'v>(value: Value<'v>, heap: Heap<'v>) -> Value<'v> {
    if let Some(dict) = DictRef::from_value(value) {
        let mut copy = SmallMap::with_capacity(dict.len());
        for (key, item) in dict.iter_hashed() {
            copy.insert_hashed_unique_unchecked(key, thaw(item, heap));
        }
        heap.alloc(Dict::new(copy))
    } else if let Some(list) = ListRef::from_value(value) {
        heap.alloc(AllocList(list.iter().map(|item| thaw(item, heap))))
    } else {
        value
    }
}

/// Serializes only what JSON holds exactly, and stops early on what is too large or holds itself.
#[derive(Clone, Copy)]
struct Checked<'a, 'v> {
    value: Value<'v>,
    depth: usize,
    bytes: &'a Cell<usize>,
}

impl Checked<'_, '_> {
    fn spend<E: Error>(&self, bytes: usize) -> Result<(), E> {
        self.bytes.set(self.bytes.get() + bytes);
        match self.bytes.get() > limits::RESULT_BYTES {
            true => Err(E::custom(format!("is larger than {}", limits::size(limits::RESULT_BYTES)))),
            false => Ok(()),
        }
    }
}

impl Serialize for Checked<'_, '_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let value = self.value;
        if let Some(text) = value.unpack_str() {
            self.spend(text.len() + 3)?;
            return serializer.serialize_str(text);
        }
        self.spend(4)?;
        let child = |value| Self { value, depth: self.depth + 1, ..*self };
        let too_deep = || Err(S::Error::custom(format!("{}, or holds itself", json::too_deep())));
        if let Some(small) = value.unpack_i32() {
            serializer.serialize_i32(small)
        } else if let Some(dict) = DictRef::from_value(value) {
            if self.depth == limits::NESTING {
                return too_deep();
            }
            let mut map = serializer.serialize_map(Some(dict.len()))?;
            for (key, item) in dict.iter() {
                if key.unpack_str().is_none() && key.get_type() != "int" {
                    return Err(S::Error::custom(format!(
                        "has a key of type `{}`; JSON's keys are strings",
                        key.get_type()
                    )));
                }
                if key.unpack_str().is_some_and(json::is_reserved) {
                    return Err(S::Error::custom(json::RESERVED));
                }
                map.serialize_entry(&child(key), &child(item))?;
            }
            map.end()
        } else if let Some(items) = items(value) {
            if self.depth == limits::NESTING {
                too_deep()
            } else {
                serializer.collect_seq(items.iter().copied().map(child))
            }
        } else if let Some(double) = float(value) {
            if double.is_finite() {
                serializer.serialize_f64(double)
            } else {
                Err(S::Error::custom(format!("holds {double}, which JSON cannot")))
            }
        } else if let Some(flag) = value.unpack_bool() {
            serializer.serialize_bool(flag)
        } else if value.is_none() {
            serializer.serialize_unit()
        } else if let Ok(Some(number)) = i64::unpack_value(value) {
            serializer.serialize_i64(number)
        } else if let Ok(Some(number)) = u64::unpack_value(value) {
            serializer.serialize_u64(number)
        } else if value.get_type() == "int" {
            Err(S::Error::custom("holds an integer beyond 64 bits"))
        } else {
            Err(S::Error::custom(format!("holds a `{}`, which JSON cannot", value.get_type())))
        }
    }
}
