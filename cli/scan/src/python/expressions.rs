//! From the parser's expressions to ours.

use ruff_python_ast::{
    self as ast, Expr, FStringPartRef, InterpolatedStringElement, Number, Operator, UnaryOp,
    visitor::{Visitor, walk_expr},
};
use ruff_text_size::Ranged;
use serde_json::Value;

use super::syntax::{Call, Kind, Node};

/// What is nested deeper than this is left out, so that nothing later can overflow the stack.
const DEEPEST: usize = 200;

#[derive(Clone, Copy, Default)]
pub struct Lower {
    depth: usize,
    /// A string here is a forward reference.
    is_type: bool,
}

pub fn expression(source: &Expr) -> Node {
    Lower::default().node(source)
}

pub fn annotation(source: &Expr) -> Node {
    Lower { depth: 0, is_type: true }.node(source)
}

struct Children(Lower, Vec<Node>);

impl Visitor<'_> for Children {
    fn visit_expr(&mut self, child: &Expr) {
        self.1.push(self.0.node(child));
    }
}

impl Lower {
    fn node(self, source: &Expr) -> Node {
        let kind = if self.depth < DEEPEST {
            Self { depth: self.depth + 1, ..self }.kind(source)
        } else {
            Kind::Other(Vec::new())
        };
        Node { span: source.range().into(), kind }
    }

    fn all<'a>(self, sources: impl IntoIterator<Item = &'a Expr>) -> Vec<Node> {
        sources.into_iter().map(|source| self.node(source)).collect()
    }

    fn children(self, source: &Expr) -> Vec<Node> {
        let mut children = Children(self, Vec::new());
        walk_expr(&mut children, source);
        children.1
    }

    fn kind(self, source: &Expr) -> Kind {
        let value = Self { is_type: false, ..self };
        match source {
            Expr::Name(name) => Kind::Name(name.id.to_string()),
            Expr::Attribute(attribute) => {
                Kind::Attribute(self.node(&attribute.value).into(), attribute.attr.to_string())
            }
            Expr::Call(call) => {
                let keyword =
                    |given: &ast::Keyword| (given.arg.as_ref().map(ToString::to_string), value.node(&given.value));
                Kind::Call(Box::new(Call {
                    callee: value.node(&call.func),
                    positional: value.all(&call.arguments.args),
                    keywords: call.arguments.keywords.iter().map(keyword).collect(),
                }))
            }
            Expr::Subscript(subscript) => self.index(subscript),
            Expr::StringLiteral(text) if self.is_type => ruff_python_parser::parse_expression(text.value.to_str())
                .map_or(Kind::Other(Vec::new()), |parsed| self.node(parsed.expr()).kind),
            Expr::StringLiteral(text) => Kind::Text(text.value.to_string()),
            Expr::FString(text) => Kind::Template(text.value.iter().flat_map(|part| value.pieces(part)).collect()),
            Expr::NumberLiteral(number) => match &number.value {
                Number::Int(whole) => {
                    whole.as_i64().map_or(Kind::Other(Vec::new()), |whole| Kind::Constant(whole.into()))
                }
                Number::Float(real) if real.is_finite() => Kind::Constant((*real).into()),
                _ => Kind::Other(Vec::new()),
            },
            Expr::UnaryOp(unary) if unary.op == UnaryOp::USub => match self.node(&unary.operand) {
                Node { kind: Kind::Constant(Value::Number(number)), .. } => {
                    format!("-{number}").parse().map_or(Kind::Other(Vec::new()), Kind::Constant)
                }
                operand => Kind::Other(vec![operand]),
            },
            Expr::BooleanLiteral(flag) => Kind::Constant(flag.value.into()),
            Expr::NoneLiteral(_) => Kind::Constant(Value::Null),
            Expr::List(_) | Expr::Tuple(_) | Expr::Set(_) => Kind::List(self.children(source)),
            Expr::Dict(dict) => Kind::Dict(
                dict.items
                    .iter()
                    .map(|item| (item.key.as_ref().map(|key| value.node(key)), value.node(&item.value)))
                    .collect(),
            ),
            Expr::Starred(starred) => Kind::Spread(self.node(&starred.value).into()),
            Expr::BinOp(binary) if binary.op == Operator::Add => Kind::Sum(self.children(source)),
            Expr::BinOp(binary) if binary.op == Operator::BitOr => Kind::Union(self.children(source)),
            Expr::BoolOp(_) => Kind::Either(self.children(source)),
            Expr::If(choice) => {
                let test = Node { span: choice.test.range().into(), kind: Kind::Other(vec![self.node(&choice.test)]) };
                Kind::Either(vec![self.node(&choice.body), self.node(&choice.orelse), test])
            }
            Expr::Await(awaited) => self.node(&awaited.value).kind,
            Expr::Named(named) => self.node(&named.value).kind,
            Expr::ListComp(_) | Expr::SetComp(_) | Expr::DictComp(_) | Expr::Generator(_) => {
                Kind::Each(self.children(source))
            }
            _ => Kind::Other(self.children(source)),
        }
    }

    fn index(self, subscript: &ast::ExprSubscript) -> Kind {
        let of = self.node(&subscript.value);
        let keys = subscript.slice.as_tuple_expr().map_or(std::slice::from_ref(&*subscript.slice), |tuple| &tuple.elts);
        let key = |(place, key): (usize, &Expr)| {
            let holds_values = of.last_name() == "Literal" || (of.last_name() == "Annotated" && place > 0);
            Self { is_type: self.is_type && !holds_values, ..self }.node(key)
        };
        let keys = keys.iter().enumerate().map(key).collect();
        Kind::Index(of.into(), keys)
    }

    fn pieces(self, part: FStringPartRef) -> Vec<Node> {
        let text = |text: &str| Node { span: part.range().into(), kind: Kind::Text(text.to_owned()) };
        let piece = |element: &InterpolatedStringElement| match element {
            InterpolatedStringElement::Literal(literal) => text(&literal.value),
            InterpolatedStringElement::Interpolation(hole) => self.node(&hole.expression),
        };
        match part {
            FStringPartRef::Literal(literal) => vec![text(&literal.value)],
            FStringPartRef::FString(template) => template.elements.iter().map(piece).collect(),
        }
    }
}
