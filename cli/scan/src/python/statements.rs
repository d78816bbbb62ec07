//! From a file's text to its [`Syntax`].

use ruff_python_ast::{self as ast, Expr, Pattern, Stmt};
use ruff_python_parser::ParseError;
use ruff_text_size::Ranged;

use super::{
    expressions::{annotation, expression},
    syntax::{Binding, Block, Form, Import, Kind, Node, Parameter, Role, Statement, Syntax},
};

/// Python's own limit on indentation.
const DEEPEST: usize = 100;

pub fn parse(text: &str) -> Result<Syntax, ParseError> {
    read(text, false)
}

/// Quicker, for a file that may turn out not to matter.
pub fn imports(text: &str) -> Result<Vec<Import>, ParseError> {
    Ok(read(text, true)?.imports)
}

fn read(text: &str, skims: bool) -> Result<Syntax, ParseError> {
    let (parsed, mut syntax) = (ruff_python_parser::parse_module(text)?, Syntax::default());
    Reader { syntax: &mut syntax, block: 0, depth: 0, condition: None, is_script_only: false, skims }
        .define(Block::default(), &parsed.syntax().body);
    Ok(syntax)
}

struct Reader<'a> {
    syntax: &'a mut Syntax,
    block: usize,
    depth: usize,
    condition: Option<usize>,
    is_script_only: bool,
    skims: bool,
}

fn is_main_guard(test: &Expr) -> bool {
    let is_name = |side: &Expr| side.as_name_expr().is_some_and(|name| name.id == "__name__");
    test.as_compare_expr().is_some_and(|compare| compare.operands.iter().any(is_name))
}

impl Reader<'_> {
    fn within(&mut self) -> Reader<'_> {
        Reader { syntax: self.syntax, depth: self.depth + 1, ..*self }
    }

    fn bind(&mut self, name: &str, from: usize, binding: Binding) {
        self.syntax.blocks[self.block].bindings.entry(name.to_owned()).or_default().push((from, binding));
    }

    fn define(&mut self, mut block: Block, body: &[Stmt]) -> usize {
        let doc = body.first().and_then(|first| first.as_expr_stmt()?.value.as_string_literal_expr());
        (block.doc, block.is_script_only) = (doc.map(|doc| doc.value.to_string()), self.is_script_only);
        let parameters = block.parameters.iter().enumerate();
        block.bindings =
            parameters.map(|(index, given)| (given.name.clone(), vec![(0, Binding::Parameter(index))])).collect();
        let index = self.syntax.blocks.len();
        self.syntax.blocks.push(block);
        Reader { block: index, condition: None, ..self.within() }.read(&body[usize::from(doc.is_some())..]);
        index
    }

    fn named(&mut self, name: &ast::Identifier, decorators: &[ast::Decorator], block: Block, body: &[Stmt]) {
        let decorators = decorators.iter().map(|decorator| expression(&decorator.expression)).collect();
        let block =
            Block { name: name.to_string(), span: name.range().into(), parent: Some(self.block), decorators, ..block };
        let index = self.define(block, body);
        self.bind(name, name.end().into(), Binding::Block(index));
    }

    fn add(&mut self, role: Role, target: Option<Node>, annotation: Option<Node>, value: Option<Node>) -> usize {
        let Self { condition, is_script_only, .. } = *self;
        let statements = &mut self.syntax.blocks[self.block].statements;
        statements.push(Statement { role, target, annotation, value, condition, is_script_only });
        statements.len() - 1
    }

    fn note(&mut self, role: Role, value: &Expr) -> usize {
        self.add(role, None, None, Some(expression(value)))
    }

    fn assign(&mut self, target: &Expr, hint: Option<Node>, value: Option<Node>) {
        let from = value.as_ref().map_or(0, |value| value.span.end).max(target.end().into());
        let index = self.add(Role::Effect, Some(expression(target)), hint, value);
        match target {
            Expr::Name(name) => self.bind(&name.id, from, Binding::Statement(index)),
            _ => self.bind_opaque(target),
        }
    }

    fn bind_opaque(&mut self, target: &Expr) {
        match target {
            Expr::Name(name) => self.bind(&name.id, name.end().into(), Binding::Opaque),
            Expr::Tuple(tuple) => {
                tuple.iter().filter(|part| part.is_name_expr()).for_each(|part| self.bind_opaque(part))
            }
            _ => {}
        }
    }

    fn import(&mut self, level: u32, module: Option<&ast::Identifier>, alias: &ast::Alias, is_from: bool) {
        let dotted = module.into_iter().chain([&alias.name]).flat_map(|name| name.split('.'));
        let path: Vec<String> = dotted.filter(|part| *part != "*").map(str::to_owned).collect();
        let bound = if is_from || alias.asname.is_some() { path.len() } else { 1 };
        let name = alias.asname.as_deref().unwrap_or_else(|| alias.name.split('.').next().unwrap_or_default());
        self.bind(name, alias.end().into(), Binding::Import(self.syntax.imports.len()));
        self.syntax.imports.push(Import { level, path, bound, is_star: name == "*" });
    }

    fn branch(&mut self, test: Option<&Expr>, body: &[Stmt]) {
        let condition = test.filter(|_| !self.skims).map(|test| self.note(Role::Test, test));
        let is_script_only = self.is_script_only || (self.block == 0 && test.is_some_and(is_main_guard));
        Reader { condition, is_script_only, ..self.within() }.read(body);
    }

    fn read(&mut self, body: &[Stmt]) {
        if self.depth <= DEEPEST {
            body.iter().for_each(|statement| self.statement(statement));
        }
    }

    fn statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Assign(_)
            | Stmt::AnnAssign(_)
            | Stmt::AugAssign(_)
            | Stmt::Return(_)
            | Stmt::Raise(_)
            | Stmt::Expr(_)
                if self.skims => {}
            Stmt::FunctionDef(ast::StmtFunctionDef { body, .. }) | Stmt::ClassDef(ast::StmtClassDef { body, .. })
                if self.skims =>
            {
                self.within().read(body)
            }
            Stmt::FunctionDef(function) => {
                let parameter = |given: &ast::ParameterWithDefault| Parameter {
                    name: given.name().to_string(),
                    annotation: given.annotation().map(annotation),
                    default: given.default().map(expression),
                };
                let block = Block {
                    form: Form::Function,
                    is_async: function.is_async,
                    returns: function.returns.as_deref().map(annotation),
                    parameters: function.parameters.iter_non_variadic_params().map(parameter).collect(),
                    takes_keywords: function.parameters.kwarg.is_some(),
                    ..Block::default()
                };
                self.named(&function.name, &function.decorator_list, block, &function.body);
            }
            Stmt::ClassDef(class) => {
                let total = class
                    .arguments
                    .as_ref()
                    .and_then(|given| given.find_keyword("total")?.value.as_boolean_literal_expr());
                let (bases, is_partial) =
                    (class.bases().iter().map(annotation).collect(), total.is_some_and(|total| !total.value));
                let block = Block { form: Form::Class, bases, is_partial, ..Block::default() };
                self.named(&class.name, &class.decorator_list, block, &class.body);
            }
            Stmt::Assign(assign) => {
                assign.targets.iter().for_each(|target| self.assign(target, None, Some(expression(&assign.value))))
            }
            Stmt::AnnAssign(assign) => {
                self.assign(
                    &assign.target,
                    Some(annotation(&assign.annotation)),
                    assign.value.as_deref().map(expression),
                );
            }
            Stmt::AugAssign(assign) => {
                let kind = Kind::Sum(vec![expression(&assign.target), expression(&assign.value)]);
                self.assign(&assign.target, None, Some(Node { span: assign.range().into(), kind }));
            }
            Stmt::TypeAlias(alias) => self.assign(&alias.name, None, Some(annotation(&alias.value))),
            Stmt::Import(import) => import.names.iter().for_each(|alias| self.import(0, None, alias, false)),
            Stmt::ImportFrom(import) => {
                import.names.iter().for_each(|alias| self.import(import.level, import.module.as_ref(), alias, true));
            }
            Stmt::Return(given) => given.value.iter().for_each(|value| _ = self.note(Role::Return, value)),
            Stmt::Raise(raise) => raise.exc.iter().for_each(|value| _ = self.note(Role::Raise, value)),
            Stmt::Assert(assert) => _ = self.note(Role::Effect, &assert.test),
            Stmt::Expr(given) => match given.value.as_yield_expr().and_then(|given| given.value.as_ref()) {
                Some(value) => _ = self.note(Role::Return, value),
                None => _ = self.note(Role::Effect, &given.value),
            },
            Stmt::If(choice) => {
                self.branch(Some(&choice.test), &choice.body);
                choice.elif_else_clauses.iter().for_each(|clause| self.branch(clause.test.as_ref(), &clause.body));
            }
            Stmt::Match(choice) => {
                self.note(Role::Effect, &choice.subject);
                for case in &choice.cases {
                    self.branch(
                        if let Pattern::MatchValue(value) = &case.pattern { Some(&value.value) } else { None },
                        &case.body,
                    );
                }
            }
            Stmt::While(repeat) => {
                self.note(Role::Effect, &repeat.test);
                [&repeat.body, &repeat.orelse].into_iter().for_each(|body| self.within().read(body));
            }
            Stmt::For(repeat) => {
                self.note(Role::Effect, &repeat.iter);
                self.bind_opaque(&repeat.target);
                [&repeat.body, &repeat.orelse].into_iter().for_each(|body| self.within().read(body));
            }
            Stmt::With(with) => {
                for item in &with.items {
                    match &item.optional_vars {
                        Some(target) => self.assign(target, None, Some(expression(&item.context_expr))),
                        None => _ = self.note(Role::Effect, &item.context_expr),
                    }
                }
                self.within().read(&with.body);
            }
            Stmt::Try(attempt) => {
                let handlers = attempt.handlers.iter().map(|ast::ExceptHandler::ExceptHandler(handler)| &handler.body);
                let bodies = [&attempt.body].into_iter().chain(handlers).chain([&attempt.orelse, &attempt.finalbody]);
                bodies.for_each(|body| self.within().read(body));
            }
            _ => {}
        }
    }
}
