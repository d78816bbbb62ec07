//! Mockyard's files and wire types, with their validation and diagnostics.

pub mod api;
pub mod config;
pub mod definition;
pub mod diagnostic;
pub mod entity;
pub mod eval;
pub mod failure;
pub mod field;
pub mod files;
pub mod json;
pub mod limits;
pub mod manifest;
pub mod read;
pub mod records;
pub mod report;
pub mod route;
pub mod run;
pub mod scenario;
pub mod sets;
pub mod shape;
pub mod team;
pub mod time;
pub mod tool;
pub mod wire;
pub mod words;
