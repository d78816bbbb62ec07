//! JavaScript and TypeScript, read with oxc.

mod compile;
mod intercept;

pub use self::compile::compile;
