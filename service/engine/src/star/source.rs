//! Parses `mocks.star`, and makes the few things that Starlark does unlike Python do as Python does.

use std::{
    collections::{BTreeSet, HashMap},
    ops::Range,
};

use indexmap::IndexMap;
use mockyard_spec::files;
use starlark::{
    codemap::Span,
    syntax::{
        AstModule, Dialect, DialectTypes,
        ast::{AstExpr, AstLiteral, AstStmt, ExprP, ParameterP, StmtP},
    },
};
use starlark_syntax::syntax::top_level_stmts::top_level_stmts;

use super::handlers::{Function, Parameter};

/// Methods that Starlark lacks or gets differently. `x.NAME(…)` calls the prelude's `py_NAME(x, …)`.
const PYTHON_METHODS: [&str; 8] = ["format", "count", "sort", "reverse", "copy", "zfill", "ljust", "rjust"];

pub fn parse(name: &str, text: &str) -> starlark::Result<AstModule> {
    let dialect = Dialect {
        enable_load: false,
        // Checked annotations would refuse 25 for `float`.
        enable_types: DialectTypes::ParseOnly,
        enable_f_strings: true,
        enable_top_level_stmt: true,
        enable_keyword_only_arguments: true,
        ..Dialect::Standard
    };
    AstModule::parse(name, text.to_owned(), &dialect)
}

pub fn range(span: Span) -> Range<usize> {
    span.begin().get() as usize..span.end().get() as usize
}

fn walk<'a>(statement: &'a AstStmt, visit: &mut dyn FnMut(&'a AstExpr)) {
    fn descend<'a>(expression: &'a AstExpr, visit: &mut dyn FnMut(&'a AstExpr)) {
        visit(expression);
        expression.visit_expr(|child| descend(child, visit));
    }
    statement.visit_expr(|expression| descend(expression, visit));
}

/// The names that a statement uses, and the methods that it calls on `world` with a literal first.
fn mentions(statement: &AstStmt, world: Option<&str>) -> (BTreeSet<String>, BTreeSet<(String, String)>) {
    let (mut names, mut calls) = (BTreeSet::new(), BTreeSet::new());
    walk(statement, &mut |expression| match &expression.node {
        ExprP::Identifier(name) => drop(names.insert(name.ident.clone())),
        ExprP::Call(callee, arguments) => {
            if let ExprP::Dot(receiver, method) = &callee.node
                && let ExprP::Identifier(name) = &receiver.node
                && (name.ident == "world" || Some(name.ident.as_str()) == world)
                && let Some(ExprP::Literal(AstLiteral::String(first))) =
                    arguments.args.first().map(|first| &first.expr().node)
            {
                calls.insert((method.node.clone(), first.node.clone()));
            }
        }
        _ => {}
    });
    (names, calls)
}

/// The module to run. Its tree cannot be edited, so its text is, and every line keeps its number.
pub fn as_python_would(module: &AstModule, text: &str) -> starlark::Result<AstModule> {
    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    walk(module.statement(), &mut |expression| match &expression.node {
        ExprP::Call(callee, _) => {
            if let ExprP::Dot(receiver, method) = &callee.node
                && PYTHON_METHODS.contains(&method.as_str())
                && let Some(dot) = text[range(receiver.span).end..range(method.span).start].rfind('.')
            {
                let start = range(callee.span).start;
                // As in `return"{}".format(x)`.
                let gap = if text[..start].ends_with(char::is_alphabetic) { " " } else { "" };
                edits.push((start..start, format!("{gap}partial(py_{}, ", method.node)));
                edits.push((range(receiver.span).end + dot..range(method.span).end, ")".to_owned()));
            }
        }
        // Starlark would print 1234567.89 as 1.234568e+06.
        ExprP::FString(template) => {
            for Range { start, end } in template.expressions.iter().map(|part| range(part.span)) {
                let rest = text[end..].trim_start_matches([' ', ')']);
                let conversion = rest.starts_with("!r").then(|| text.len() - rest.len());
                let function = if conversion.is_some() { "repr(" } else { "str(" };
                edits.extend([(start..start, function.to_owned()), (end..end, ")".to_owned())]);
                edits.extend(conversion.map(|at| (at..at + 2, String::new())));
            }
        }
        _ => {}
    });
    edits.sort_by_key(|(span, _)| (span.start, span.end));

    let (mut edited, mut done) = (String::new(), 0);
    for (span, replacement) in edits {
        edited += &text[done..span.start];
        edited += &replacement;
        done = span.end;
    }
    let mut module = parse(files::HANDLERS, &(edited + &text[done..]))?;
    let operators = [("%", "py_percent"), ("//", "py_floor_divide")];
    module.replace_binary_operators(&HashMap::from(operators.map(|(sign, name)| (sign.to_owned(), name.to_owned()))));
    Ok(module)
}

pub fn functions(module: &AstModule) -> IndexMap<String, Function> {
    let (used, _) = mentions(module.statement(), None);
    let definitions = top_level_stmts(module.statement()).into_iter().filter_map(|statement| match &statement.node {
        StmtP::Def(definition) => Some(definition),
        _ => None,
    });
    let functions = definitions.map(|definition| {
        let parameters = definition.params.iter().filter_map(|parameter| match &parameter.node {
            ParameterP::Normal(name, _, default) => {
                Some(Parameter { name: name.ident.clone(), has_default: default.is_some() })
            }
            _ => None,
        });
        let world = parameters.clone().next();
        let (uses, literal_calls) = mentions(&definition.body, world.as_ref().map(|first| first.name.as_str()));
        Function {
            uses,
            literal_calls,
            name: definition.name.ident.clone(),
            span: range(definition.name.span),
            line: module.file_span(definition.name.span).resolve_span().begin.line + 1,
            parameters: parameters.collect(),
            takes_any_keyword: definition
                .params
                .iter()
                .any(|parameter| matches!(parameter.node, ParameterP::KwArgs(..))),
            is_called: used.contains(definition.name.ident.as_str()),
        }
    });
    functions.map(|function| (function.name.clone(), function)).collect()
}
