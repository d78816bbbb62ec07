//! The names that a handler can use besides `world`: `fail`, and what Python users reach for.

mod dates;
mod numbers;
mod patterns;
mod text;

use std::sync::LazyLock;

use mockyard_spec::{wire::ToolError, words};
use starlark::{
    ErrorKind,
    environment::{Globals, GlobalsBuilder, LibraryExtension, Module},
    eval::Evaluator,
    starlark_module,
    values::{Value, none::NoneType, tuple::UnpackTuple},
};

use super::source;

const PRELUDE: &str = concat!(include_str!("prelude.star"), include_str!("arithmetic.star"));

/// Carries `fail` out of the interpreter.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Failure(pub ToolError);

pub fn globals() -> &'static Globals {
    static GLOBALS: LazyLock<Globals> = LazyLock::new(|| build().expect("the prelude is valid"));
    &GLOBALS
}

fn build() -> starlark::Result<Globals> {
    use LibraryExtension::{Filter, Json, Map, Partial, SetType, StructType};
    let native = || {
        let standard = GlobalsBuilder::extended_by(&[Filter, Json, Map, Partial, SetType, StructType]);
        standard.with(failing).with(dates::register).with(numbers::register).with(text::register)
    };
    let private = native().with(patterns::register).build();
    let prelude = Module::with_temp_heap(|module| {
        Evaluator::new(&module).eval_module(source::parse("prelude", PRELUDE)?, &private)?;
        starlark::Result::Ok(module.freeze()?)
    })?;
    let mut globals = native();
    for name in prelude.names().filter(|name| !name.starts_with('_')) {
        globals.set(name.as_str(), prelude.get(name.as_str())?);
    }
    Ok(globals.build())
}

#[starlark_module]
fn failing(builder: &mut GlobalsBuilder) {
    /// Ends the call with an error that the agent sees. Nothing is written.
    fn fail<'v>(
        #[starlark(args)] parts: UnpackTuple<Value<'v>>,
        #[starlark(require = named)] message: Option<Value<'v>>,
        #[starlark(require = named, default = ToolError::DEFAULT_CODE)] code: &str,
    ) -> starlark::Result<NoneType> {
        let message = parts.items.into_iter().chain(message).map(text::display).collect::<Vec<_>>().join(" ");
        let failure = Failure(ToolError::new(&words::clip(code, 200), words::clip(&message, 100_000)));
        Err(starlark::Error::new_kind(ErrorKind::Fail(failure.into())))
    }
}
