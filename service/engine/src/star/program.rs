//! Loads `mocks.star` and calls its functions.

use std::{cell::RefCell, sync::Arc};

use foldhash::HashSet;

use mockyard_spec::{
    diagnostic::Diagnostic,
    files,
    json::{self, Json},
    wire::ToolError,
    words,
};
use starlark::{
    ErrorKind,
    environment::{FrozenModule, Module},
    eval::Evaluator,
    syntax::AstModule,
};

use super::{
    HandlerBug, Handlers, Meter,
    frozen::FrozenRecords,
    hints,
    library::{self, Failure},
    source,
    world_api::{Scope, WorldHandle},
};
use crate::{
    pack::Pack,
    transaction::{Outcome, Returned, Transaction},
};

const READ_ONLY: &str = "it changes a value that is read-only";

/// Checks `mocks.star` by loading it, and lists its functions.
pub fn inspect(text: String, meter: Meter) -> Result<Handlers, Diagnostic> {
    let module = source::parse(files::HANDLERS, &text).map_err(|error| {
        let span = error.span().map_or(0..0, |at| source::range(at.span));
        let mut found = Diagnostic::error(files::HANDLERS, error.without_diagnostic().to_string()).at(&text, span);
        found.help = found.location.as_ref().and_then(|at| hints::for_syntax(&at.excerpt)).map(str::to_owned);
        found
    })?;
    load(&module, &text, meter).map_err(|error| {
        let HandlerBug { message, line, hint } = bug(&error, meter);
        let found = Diagnostic { help: hint, ..Diagnostic::error(files::HANDLERS, message) };
        let Some(line) = line else { return found };
        // Columns have moved in the edited text, so look for the faulty part in the line as typed.
        let start: usize = text.split_inclusive('\n').take(line - 1).map(str::len).sum();
        let (typed, part) =
            (text[start..].lines().next().unwrap_or_default(), error.span().map_or("", |at| at.source_span()));
        found.at(&text, typed.find(part).map_or(start..start + typed.len(), |at| start + at..start + at + part.len()))
    })?;
    Ok(Handlers { functions: source::functions(&module), source: text })
}

fn load(parsed: &AstModule, text: &str, meter: Meter) -> starlark::Result<FrozenModule> {
    let edited = source::as_python_would(parsed, text)?;
    Module::with_temp_heap(|module| {
        evaluator(&module, meter)?.eval_module(edited, library::globals())?;
        Ok(module.freeze()?)
    })
}

fn evaluator<'v, 'a, 'e>(module: &'a Module<'v>, meter: Meter) -> starlark::Result<Evaluator<'v, 'a, 'e>> {
    let mut evaluator = Evaluator::new(module);
    evaluator.set_check_cancelled(Box::new(meter.is_overdue));
    evaluator.set_max_callstack_size(100)?;
    Ok(evaluator)
}

fn bug(error: &starlark::Error, meter: Meter) -> HandlerBug {
    // An error inside a helper is laid at the user's line that called it.
    let callers = error.call_stack().frames.iter().rev().filter_map(|frame| frame.location.as_ref());
    let place = error.span().into_iter().chain(callers).find(|at| at.filename() == files::HANDLERS);
    let message = words::clip(&error.without_diagnostic().to_string(), 1_000);
    let hint = hints::for_runtime(&message).map(str::to_owned);
    let message = match message.as_str() {
        _ if (meter.is_overdue)() => HandlerBug::out_of_time().message,
        "Immutable" => READ_ONLY.to_owned(),
        _ => message,
    };
    HandlerBug { message, line: place.map(|at| at.resolve_span().begin.line + 1), hint }
}

/// One revision's handlers, loaded.
pub struct Program {
    module: FrozenModule,
    pack: Arc<Pack>,
    records: FrozenRecords,
    /// The functions that have needed copies of their records.
    copiers: RefCell<HashSet<String>>,
    meter: Meter,
}

impl Program {
    /// With a `source`, that is loaded in place of the revision's `mocks.star`.
    pub fn load(pack: Arc<Pack>, source: Option<&str>, meter: Meter) -> Result<Self, HandlerBug> {
        let text = source.unwrap_or(pack.handlers());
        let module = source::parse(files::HANDLERS, text).and_then(|parsed| load(&parsed, text, meter));
        let (records, copiers) = Default::default();
        Ok(Self { module: module.map_err(|error| bug(&error, meter))?, records, copiers, pack, meter })
    }

    pub fn pack(&self) -> &Arc<Pack> {
        &self.pack
    }

    /// The bytes of JSON that it holds parsed.
    pub fn cached_bytes(&self) -> usize {
        self.records.bytes()
    }

    pub fn drop_cache(&mut self) {
        self.records = FrozenRecords::default();
    }

    /// Most functions only read, so each is lent frozen records until it first tries to change one. `None` then says to
    /// call it again: it has had no effect, and gets copies from now on.
    pub fn call(
        &self,
        function: &str,
        args: &Json,
        context: &Json,
        transaction: Transaction,
    ) -> Option<Result<Outcome, HandlerBug>> {
        let scope = Scope::new(transaction, &self.records, self.meter, !self.copiers.borrow().contains(function));
        let result = self.evaluate(function, args, context, &scope);
        if scope.has_lent() && result.as_ref().is_err_and(|bug| bug.message == READ_ONLY) {
            self.copiers.borrow_mut().insert(function.to_owned());
            return None;
        }
        Some(result.map(|result| scope.finish(result)))
    }

    fn evaluate(
        &self,
        function: &str,
        args: &Json,
        context: &Json,
        scope: &Scope,
    ) -> Result<Result<Returned, ToolError>, HandlerBug> {
        let callee = self.module.get_any_visibility(function).map_err(|error| HandlerBug::new(error.to_string()))?.0;
        let args = args.parse();
        Module::with_temp_heap(|module| {
            let heap = module.heap();
            let named = args.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), heap.alloc(value)));
            let world = heap
                .alloc_simple(WorldHandle { context: module.frozen_heap().alloc(json::parse_trusted(context.text())) });
            let returned = evaluator(&module, self.meter).and_then(|mut evaluator| {
                evaluator.extra = Some(scope);
                evaluator.eval_function(heap.access_owned_frozen_value(&callee), &[world], &named.collect::<Vec<_>>())
            });
            match returned {
                Ok(value) => {
                    scope.returned(value).map(Ok).map_err(|error| HandlerBug::new(format!("its result {error}")))
                }
                Err(error) => match error.kind() {
                    ErrorKind::Fail(cause) if let Some(Failure(failure)) = cause.downcast_ref() => {
                        Ok(Err(failure.clone()))
                    }
                    _ => Err(bug(&error, self.meter)),
                },
            }
        })
    }
}
