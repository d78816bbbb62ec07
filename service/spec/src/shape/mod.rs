//! Checks values against their declared fields.

mod settle;
mod spelling;

use jiff::Timestamp;
use jsonschema::{
    ValidationError, Validator,
    error::{TypeKind, ValidationErrorKind},
};
use serde_json::Value;

pub use self::{
    settle::{Role, settle},
    spelling::Conventions,
};
use crate::{
    field::{Field, Kind},
    json::{self, Problem},
    time, words,
};

/// How literally a value is to be taken.
#[derive(Clone, Copy, Debug)]
pub enum Reading {
    /// JSON says what type it means.
    Exact,
    /// A JSON file may hold numbers and dates as text in any spelling, but a number there is never a string.
    Exported,
    /// In YAML and CSV the declared type decides: `007` is text or a number as its field says.
    Typed(Conventions),
}

impl Reading {
    pub const YAML: Self = Self::Typed(Conventions::PLAIN);
}

/// A field with its compiled validator.
#[derive(Debug)]
pub struct Shape {
    pub field: Field,
    validator: Validator,
}

impl Shape {
    pub fn new(field: Field, schema: &Value) -> Result<Self, Problem> {
        let validator = jsonschema::options()
            .should_validate_formats(true)
            .with_format("date", time::is_date)
            .with_format("date-time", time::is_datetime)
            .with_pattern_options(jsonschema::PatternOptions::fancy_regex().backtrack_limit(100_000))
            .build(schema)
            .map_err(|error| {
                Problem::new(format!("is not a valid schema: {}", words::clip(&error.to_string(), 300)))
            })?;
        Ok(Self { field, validator })
    }

    pub fn of(field: Field) -> Result<Self, Problem> {
        let schema = field.schema(false);
        Self::new(field, &schema)
    }

    /// Brings `value` to its declared types, fills in defaults and validates it.
    pub fn admit(&self, value: &mut Value, reading: Reading) -> Result<(), Problem> {
        prepare(&self.field, value, reading)?;
        self.validate(value)
    }

    pub fn validate(&self, value: &Value) -> Result<(), Problem> {
        if self.validator.is_valid(value) {
            return Ok(());
        }
        // A misspelt key also leaves one missing; naming the misspelling helps more.
        let is_unknown_key =
            |error: &ValidationError| matches!(error.kind(), ValidationErrorKind::AdditionalProperties { .. });
        let first = self.validator.iter_errors(value).take(20).min_by_key(|error| !is_unknown_key(error));
        first.map_or(Ok(()), |error| Err(self.explain(&error)))
    }

    fn explain(&self, error: &ValidationError) -> Problem {
        let mut path: Vec<String> = error.instance_path().iter().map(|step| step.to_string()).collect();
        let given = json::describe(error.instance());
        let complaint = match error.kind() {
            ValidationErrorKind::Required { property } => {
                path.push(property.as_str().unwrap_or_default().to_owned());
                "is required".to_owned()
            }
            ValidationErrorKind::AdditionalProperties { unexpected } => {
                let parent =
                    path.iter().try_fold(&self.field, |field, step| field.fields.get(step).or(field.items.as_deref()));
                let known = parent.into_iter().flat_map(|field| field.fields.keys());
                path.push(unexpected[0].clone());
                format!("is not declared; {}", words::suggest(&unexpected[0], known))
            }
            ValidationErrorKind::Type { kind } => {
                let names: Vec<String> = match kind {
                    TypeKind::Single(name) => vec![name.to_string()],
                    TypeKind::Multiple(names) => {
                        names.iter().map(|name| name.to_string()).filter(|name| name != "null").collect()
                    }
                };
                let article = if names.concat().starts_with(['a', 'i', 'o']) { "an" } else { "a" };
                format!("must be {article} {}, not {given}", names.join(" or "))
            }
            ValidationErrorKind::Enum { options } => {
                let options = options.as_array().into_iter().flatten().filter_map(json::scalar_text);
                format!("must be {}, not {given}", words::one_of(options))
            }
            ValidationErrorKind::Format { format } if format == "date" => {
                format!("must be a date such as 2027-01-02, not {given}")
            }
            ValidationErrorKind::Format { format } if format == "date-time" => {
                format!("must be a date and time such as 2027-01-02T09:30:00Z, not {given}")
            }
            _ => format!("is invalid: {}", words::clip(&error.masked_with(given).to_string(), 300)),
        };
        Problem { path, complaint }
    }
}

/// All of [`Shape::admit`] but the validation.
pub fn prepare(field: &Field, value: &mut Value, reading: Reading) -> Result<(), Problem> {
    conform(field, value, reading)?;
    json::normalize(value)
}

fn conform(field: &Field, value: &mut Value, reading: Reading) -> Result<(), Problem> {
    match value {
        Value::Object(map) => {
            for (name, field) in &field.fields {
                match (map.get_mut(name), &field.default) {
                    (Some(item), _) => conform(field, item, reading).map_err(|problem| problem.under(name))?,
                    (None, Some(default)) => drop(map.insert(name.clone(), default.clone())),
                    (None, None) => {}
                }
            }
        }
        Value::Array(items) => {
            if let Some(field) = &field.items {
                for (index, item) in items.iter_mut().enumerate() {
                    conform(field, item, reading).map_err(|problem| problem.under(index))?;
                }
            }
        }
        scalar => {
            match reading {
                Reading::Typed(conventions) => conventions.retype(field, scalar).map_err(Problem::new)?,
                Reading::Exported if field.kind != Kind::String => {
                    Conventions::PLAIN.retype(field, scalar).map_err(Problem::new)?
                }
                Reading::Exported | Reading::Exact => {}
            }
            if field.kind == Kind::Integer && scalar.is_f64() {
                json::normalize(scalar)?;
                let whole = scalar.as_number().and_then(json::whole).and_then(serde_json::Number::from_i128);
                *scalar = whole.map_or_else(|| scalar.take(), Value::Number);
            }
        }
    }
    Ok(())
}

/// Replaces dates such as `now-3d` by what they mean at `start`. Says whether there were any.
pub fn resolve_dates(field: &Field, value: &mut Value, start: Timestamp) -> bool {
    match value {
        Value::String(text) if field.kind.is_time() => {
            let Some(at) = time::Relative::parse(text).map(|relative| relative.resolve(start)) else { return false };
            *text = if field.kind == Kind::Date { time::date_text(at) } else { at.to_string() };
            true
        }
        Value::Array(items) => field
            .items
            .as_ref()
            .is_some_and(|field| items.iter_mut().fold(false, |any, item| resolve_dates(field, item, start) | any)),
        Value::Object(map) => field.fields.iter().fold(false, |any, (name, field)| {
            map.get_mut(name).is_some_and(|item| resolve_dates(field, item, start)) | any
        }),
        _ => false,
    }
}
