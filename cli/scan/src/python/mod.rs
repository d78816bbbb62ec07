//! Python source, read and followed without being run.

mod code;
mod expressions;
mod literals;
mod meaning;
mod program;
mod scope;
mod site;
mod statements;
mod syntax;

pub use self::{
    code::{Code, Invocation},
    literals::HOLE,
    meaning::Meaning,
    program::{Module, Program, join, parent},
    scope::Scope,
    site::Site,
    syntax::{Form, Kind, Parameter, Role, Statement},
};
