//! `world`, as a handler sees it.

#![expect(unsafe_code, reason = "starlark's derives implement its unsafe traits")]

use std::cell::{Cell, RefCell, RefMut};

use allocative::Allocative;
use anyhow::{Context, Error, anyhow};
use mockyard_spec::{entity::Entity, field::Field, shape::Reading, wire::ToolError, words};
use serde_json::json;
use starlark::{
    any::ProvidesStaticType,
    collections::SmallMap,
    environment::{Methods, MethodsBuilder},
    eval::Evaluator,
    starlark_module,
    values::{FrozenValue, Heap, NoSerialize, StarlarkValue, Value, dict::DictRef, none::NoneType, starlark_value},
};

use super::{Meter, convert, frozen::FrozenRecords};
use crate::{
    corpus::DEFAULT_HITS,
    pack::TypeId,
    transaction::{Outcome, Returned, Transaction},
    world::{Stored, World},
};

/// What one call works on. The evaluator carries it.
#[derive(ProvidesStaticType)]
pub struct Scope<'a> {
    transaction: RefCell<Transaction<'a>>,
    records: &'a FrozenRecords,
    meter: Meter,
    /// Whether `get` and `find` give the frozen records themselves, in place of copies.
    lends: bool,
    /// The last default record that was given so, and where it is.
    lent: Cell<Option<(FrozenValue, TypeId, usize)>>,
    /// The types that `all` and `find` have each been through.
    scanned: RefCell<Vec<(&'static str, TypeId)>>,
}

impl<'a> Scope<'a> {
    pub fn new(transaction: Transaction<'a>, records: &'a FrozenRecords, meter: Meter, lends: bool) -> Self {
        let (lent, scanned) = Default::default();
        Self { transaction: RefCell::new(transaction), records, meter, lends, lent, scanned }
    }

    pub fn has_lent(&self) -> bool {
        self.lent.get().is_some()
    }

    pub fn returned(&self, result: Value) -> serde_json::Result<Returned> {
        match self.lent.get() {
            Some((record, of, position)) if record.to_value().ptr_eq(result) => Ok(Returned::Shared(of, position)),
            _ => convert::to_json(result).map(Returned::Text),
        }
    }

    fn hand_out<'v>(&self, of: TypeId, stored: &Stored, record: FrozenValue, heap: Heap<'v>) -> Value<'v> {
        let Some(position) = stored.shared.filter(|_| self.lends) else {
            return convert::thaw(record.to_value(), heap);
        };
        self.lent.set(Some((record, of, position)));
        record.to_value()
    }

    pub fn finish(self, result: Result<Returned, ToolError>) -> Outcome {
        self.transaction.into_inner().finish(result)
    }

    fn open(&self, entity: &str) -> anyhow::Result<(RefMut<'_, Transaction<'a>>, TypeId)> {
        let transaction = self.transaction.borrow_mut();
        let of = transaction.world.pack().type_named(entity).map_err(Error::msg)?;
        Ok((transaction, of))
    }

    /// The limits leave out a call's first scan of each type, and make room for the records that it gives.
    fn scan<T>(&self, way: &'static str, of: TypeId, scan: impl FnOnce() -> (T, usize)) -> T {
        if self.scanned.borrow().contains(&(way, of)) {
            return scan().0;
        }
        self.scanned.borrow_mut().push((way, of));
        (self.meter.set_loading)(true);
        let (found, count) = scan();
        (self.meter.set_loading)(false);
        (self.meter.allow)(count);
        found
    }
}

fn scope<'a, 'e>(evaluator: &Evaluator<'_, 'a, 'e>) -> &'a Scope<'e> {
    evaluator.extra.and_then(|extra| extra.downcast_ref()).expect("a world exists only inside a call")
}

/// An id is text or a number, or a list of those for a key of several fields.
fn id_text(world: &World, of: TypeId, id: Value) -> anyhow::Result<String> {
    if let Some(text) = id.unpack_str() {
        return Ok(text.to_owned());
    }
    let (entity, given) = (world.entity(of), convert::to_value(id).map_err(|error| anyhow!("the id {error}"))?);
    let parts = given.as_array().map_or(std::slice::from_ref(&given), Vec::as_slice);
    let shown = || words::clip(&id.to_repr(), 100);
    entity.id_from(parts).with_context(|| {
        format!("{} is no id for `{}`, whose key is {}", shown(), entity.name, words::all_of(&entity.key))
    })
}

/// Checks a record without converting the lists and objects that its type does not look into, which are most of a large one.
fn fits_as_it_is<'v>(entity: &Entity, id: &str, record: Value<'v>, now: jiff::Timestamp) -> bool {
    let outline = |(key, item): (Value<'v>, Value<'v>)| {
        let key = key.unpack_str()?;
        let item = match item.get_type() {
            "dict" if entity.field(key).is_none_or(Field::ignores_content) => json!({}),
            "list" if entity.field(key).is_none_or(Field::ignores_content) => json!([]),
            _ => convert::to_value(item).ok()?,
        };
        Some((key.to_owned(), item))
    };
    let Some(given): Option<serde_json::Value> =
        DictRef::from_value(record).and_then(|record| record.iter().map(outline).collect())
    else {
        return false;
    };
    let mut admitted = given.clone();
    entity.admit(Some(id), &mut admitted, Reading::Exact, now).is_ok() && admitted == given
}

#[derive(Debug, ProvidesStaticType, NoSerialize, Allocative)]
pub struct WorldHandle {
    #[allocative(skip)]
    pub context: FrozenValue,
}

impl std::fmt::Display for WorldHandle {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("world")
    }
}

starlark::starlark_simple_value!(WorldHandle);
starlark::methods_static!(METHODS = methods);

#[starlark_value(type = "world")]
impl<'v> StarlarkValue<'v> for WorldHandle {
    fn get_methods() -> Option<&'static Methods> {
        Some(METHODS.methods())
    }
}

#[starlark_module]
fn methods(builder: &mut MethodsBuilder) {
    #[starlark(attribute)]
    fn context<'v>(this: &WorldHandle) -> starlark::Result<Value<'v>> {
        Ok(this.context.to_value())
    }

    fn get<'v>(
        #[starlark(this)] _this: Value<'v>,
        entity: &str,
        id: Value<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<Value<'v>> {
        let (transaction, of) = scope(eval).open(entity)?;
        if id.is_none() {
            return Ok(id);
        }
        Ok(match transaction.world.get(of, &id_text(transaction.world, of, id)?) {
            None => Value::new_none(),
            Some(stored) if stored.shared.is_none() => eval.heap().alloc(stored.parse()),
            Some(stored) => {
                let record = scope(eval).records.record(of, &stored, eval.frozen_heap());
                scope(eval).hand_out(of, &stored, record, eval.heap())
            }
        })
    }

    fn put<'v>(
        #[starlark(this)] _this: Value<'v>,
        entity: &str,
        id: Value<'v>,
        record: Value<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        let (mut transaction, of) = scope(eval).open(entity)?;
        let id = id_text(transaction.world, of, id)?;
        let refused = |reason: String| anyhow!("cannot put {entity} `{id}`: {reason}");
        let unfit = |error| refused(format!("the record {error}"));
        let stored = match fits_as_it_is(transaction.world.entity(of), &id, record, transaction.now) {
            true => transaction.put_checked(of, id.clone(), convert::to_json(record).map_err(unfit)?),
            false => transaction.put(of, Some(&id), &mut convert::to_value(record).map_err(unfit)?, Reading::Exact),
        };
        stored.map_err(|problem| refused(problem.sentence("the record")))?;
        Ok(NoneType)
    }

    fn delete<'v>(
        #[starlark(this)] _this: Value<'v>,
        entity: &str,
        id: Value<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<bool> {
        let (mut transaction, of) = scope(eval).open(entity)?;
        let id = id_text(transaction.world, of, id)?;
        transaction.delete(of, &id).map_err(|problem| Error::msg(problem.sentence("the deletion")))
    }

    fn find<'v>(
        #[starlark(this)] _this: Value<'v>,
        #[starlark(require = pos)] entity: &str,
        #[starlark(kwargs)] equal: SmallMap<&'v str, Value<'v>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<Vec<Value<'v>>> {
        let scope = scope(eval);
        let (mut transaction, of) = scope.open(entity)?;
        let wanted = equal.iter().map(|(field, value)| {
            Ok((*field, convert::to_value(*value).map_err(|error| anyhow!("`{field}` {error}"))?))
        });
        let wanted = wanted.collect::<anyhow::Result<Vec<_>>>()?;
        let wanted: Vec<_> = wanted.iter().map(|(field, value)| (*field, value)).collect();
        Ok(scope.scan("find", of, || {
            let world = transaction.world.indexed(of);
            let found = world.candidates(of, &wanted).filter_map(|stored| {
                let record = scope.records.record(of, &stored, eval.frozen_heap());
                let held =
                    |field: &str| convert::to_value(DictRef::from_value(record.to_value())?.get_str(field)?).ok();
                let is_match = wanted
                    .iter()
                    .all(|(field, wanted)| world.entity(of).equals(field, &held(field).unwrap_or_default(), wanted));
                is_match.then(|| scope.hand_out(of, &stored, record, eval.heap()))
            });
            let found: Vec<Value> = found.collect();
            let count = found.len();
            (found, count)
        }))
    }

    fn all<'v>(
        #[starlark(this)] _this: Value<'v>,
        entity: &str,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<Value<'v>> {
        let (transaction, of) = scope(eval).open(entity)?;
        Ok(scope(eval).scan("all", of, || {
            let table = scope(eval).records.table(of, transaction.world, eval.frozen_heap()).to_value();
            (table, DictRef::from_value(table).map_or(0, |table| table.len()))
        }))
    }

    fn new_id<'v>(
        #[starlark(this)] _this: Value<'v>,
        entity: &str,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<Value<'v>> {
        let (mut transaction, of) = scope(eval).open(entity)?;
        let id = transaction.new_id(of);
        let entity = transaction.world.entity(of);
        Ok(eval.heap().alloc(entity.key_value(&entity.key[0], &id)))
    }

    fn search<'v>(
        #[starlark(this)] _this: Value<'v>,
        query: &str,
        #[starlark(default = DEFAULT_HITS)] k: usize,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<Value<'v>> {
        let hits = scope(eval).transaction.borrow().library.search(query, k).map_err(Error::msg)?;
        Ok(eval.heap().alloc(serde_json::json!(hits)))
    }

    fn now<'v>(#[starlark(this)] _this: Value<'v>, eval: &mut Evaluator<'v, '_, '_>) -> anyhow::Result<String> {
        Ok(scope(eval).transaction.borrow().now.to_string())
    }

    fn random<'v>(#[starlark(this)] _this: Value<'v>, eval: &mut Evaluator<'v, '_, '_>) -> anyhow::Result<f64> {
        Ok(scope(eval).transaction.borrow_mut().random())
    }

    fn notify<'v>(
        #[starlark(this)] _this: Value<'v>,
        surface: &str,
        payload: Value<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        let payload = convert::to_json(payload).map_err(|error| anyhow!("the payload {error}"))?;
        scope(eval).transaction.borrow_mut().notify(surface, payload).map_err(Error::msg)?;
        Ok(NoneType)
    }
}
