//! Makes a project's file ready for Node: its tools can be intercepted, and its types are gone.

use std::path::Path;

use mockyard_spec::diagnostic::Diagnostic;
use oxc::{
    allocator::Allocator,
    ast::ast::{Decorator, Program, Statement},
    ast_visit::Visit,
    codegen::{Codegen, CodegenOptions},
    diagnostics::OxcDiagnostic,
    parser::{ParseOptions, Parser},
    semantic::SemanticBuilder,
    span::SourceType,
    transformer::{TransformOptions, Transformer},
};

use crate::intercept;

pub(crate) fn parse<'a>(arena: &'a Allocator, path: &str, text: &'a str) -> Result<Program<'a>, Diagnostic> {
    let kind = SourceType::from_path(path).unwrap_or_else(|_| SourceType::unambiguous());
    let options = ParseOptions { allow_return_outside_function: true, preserve_parens: false, ..Default::default() };
    let parsed = Parser::new(arena, text, kind).with_options(options).parse();
    match parsed.diagnostics.errors().next() {
        Some(error) => Err(located(error, path, text)),
        None => Ok(parsed.program),
    }
}

fn located(error: &OxcDiagnostic, path: &str, text: &str) -> Diagnostic {
    let found = Diagnostic::error(path, error.message.to_string());
    match error.labels.first() {
        Some(label) => found.at(text, label.offset() as usize..(label.offset() + label.len()) as usize),
        None => found,
    }
}

#[derive(Default)]
struct FirstDecorator(Option<std::ops::Range<usize>>);

impl Visit<'_> for FirstDecorator {
    fn visit_decorator(&mut self, decorator: &Decorator) {
        self.0.get_or_insert(decorator.span.start as usize..decorator.span.end as usize);
    }
}

/// `tools` are the names whose functions are handed to the SDK as they are defined.
pub fn compile(path: &str, text: &str, tools: &[String]) -> Result<String, Diagnostic> {
    let arena = Allocator::default();
    let (written, mut decorator) = (parse(&arena, path, text)?, FirstDecorator::default());
    decorator.visit_program(&written);
    if let Some(span) = decorator.0 {
        let error = Diagnostic::error(path, "decorators cannot be compiled here").at(text, span);
        return Err(error.help("build the project, and import the built file in the harness"));
    }
    let text = intercept::rewrite(&written, tools);
    let mut program = parse(&arena, path, &text)?;
    if !program.source_type.is_typescript() && !path.ends_with(".jsx") {
        return Ok(text.clone());
    }
    let scoping = SemanticBuilder::new().with_enum_eval(true).build(&program).semantic.into_scoping();
    let transformed = Transformer::new(&arena, Path::new(path), &TransformOptions::default())
        .build_with_scoping(scoping, &mut program);
    if let Some(error) = transformed.diagnostics.errors().next() {
        return Err(located(error, path, &text));
    }
    // The transformer leaves `export {}` for imports of types alone, which would make CommonJS an ES module.
    if text.contains("module.exports") {
        program.body.retain(
            |statement| !matches!(statement, Statement::ExportNamedDeclaration(export) if export.span.is_empty()),
        );
    }
    let name = Path::new(path).file_name().map(Into::into);
    let made =
        Codegen::new().with_options(CodegenOptions { source_map_path: name, ..Default::default() }).build(&program);
    let map = made.map.map(|map| format!("//# sourceMappingURL={}\n", map.to_data_url()));
    Ok(made.code + &map.unwrap_or_default())
}
