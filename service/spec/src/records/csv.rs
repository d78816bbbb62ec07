//! Records from CSV, as spreadsheets save it. The declared fields find the header and type the cells.

use std::ops::Range;

use csv::StringRecord;
use serde_json::Value;

use super::Intake;
use crate::{
    diagnostic::Diagnostic,
    entity::Entity,
    field::{Field, Kind},
    json::Object,
    read::Source,
    shape::{Conventions, Reading},
    words,
};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How far down a title may push the header.
const HEADER_ROWS: usize = 30;

struct Column<'a> {
    name: String,
    field: Option<&'a Field>,
}

pub(super) fn read(source: &Source, intake: &mut Intake) -> Result<(), Diagnostic> {
    let entity = intake.entity;
    let Some((separator, header_index, header)) = find_header(source, entity)? else { return Ok(()) };
    let columns = columns(source, entity, &header)?;
    let body = || rows(source, separator).skip(header_index + 1).filter(|row| row.cells != header.cells);

    let mut conventions = Conventions::default();
    for row in body() {
        for (column, cell) in columns.iter().zip(&row.cells) {
            conventions.learn(column.field.map_or(Kind::Any, |field| field.kind), cell);
        }
    }
    body().try_for_each(|row| {
        let record = record(&columns, &row.cells).map_err(|message| source.error(row.span.clone(), message))?;
        intake.offer(None, record, Reading::Typed(conventions), |_, message| source.error(row.span.clone(), message))
    })
}

struct Row {
    cells: StringRecord,
    span: Range<usize>,
}

/// The rows that hold something, without the spaces around their cells.
fn rows(source: &Source, separator: u8) -> impl Iterator<Item = Row> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(source.text.as_bytes());
    std::iter::from_fn(move || {
        let (mut cells, start) = (StringRecord::new(), reader.position().byte() as usize);
        reader.read_record(&mut cells).expect("flexible reading of UTF-8 in memory cannot fail").then(|| {
            let end = reader.position().byte() as usize;
            Row { cells, span: end - source.text[start..end].trim_start().len()..end }
        })
    })
    .filter(|row| row.cells.iter().any(|cell| !cell.is_empty()))
}

/// The separator and the row that name the most fields. `None` if the file is empty.
fn find_header(source: &Source, entity: &Entity) -> Result<Option<(u8, usize, Row)>, Diagnostic> {
    let typed_id = format!("{}_id", entity.name);
    let known: Vec<String> = entity
        .shape
        .field
        .fields
        .keys()
        .chain(&entity.key)
        .chain([&typed_id])
        .map(|name| words::squash(name))
        .collect();
    let named = |row: &Row| row.cells.iter().filter(|cell| known.contains(&words::squash(cell))).count();
    let candidates = SEPARATORS.into_iter().flat_map(|separator| {
        rows(source, separator).take(HEADER_ROWS).enumerate().map(move |(index, row)| (separator, index, row))
    });
    match candidates.min_by_key(|(_, index, row)| (std::cmp::Reverse(named(row)), *index)) {
        Some((_, _, row)) if named(&row) == 0 => {
            let message = format!("no header row names a field of `{}`", entity.name);
            Err(source
                .error(row.span, message)
                .help(format!("a header row needs at least {}", words::all_of(&entity.key))))
        }
        header => Ok(header),
    }
}

fn columns<'a>(source: &Source, entity: &'a Entity, header: &Row) -> Result<Vec<Column<'a>>, Diagnostic> {
    let mut columns: Vec<Column> = Vec::new();
    for title in &header.cells {
        let mut names = entity.shape.field.fields.keys().chain(&entity.key);
        let alike = names.find(|name| words::squash(name) == words::squash(title));
        let name = alike.filter(|_| entity.field(title).is_none()).map_or(title, String::as_str);
        if !name.is_empty() && columns.iter().any(|column| column.name == name) {
            return Err(source.error(header.span.clone(), format!("two columns are named `{name}`")));
        }
        columns.push(Column { name: name.to_owned(), field: entity.field(name) });
    }
    let is_missing = |(name, field): &(&String, &Field)| {
        field.is_required() && field.default.is_none() && !columns.iter().any(|column| column.name == **name)
    };
    match entity.shape.field.fields.iter().find(is_missing) {
        Some((name, _)) => {
            Err(source.error(header.span.clone(), format!("no column holds the required field `{name}`")))
        }
        None => Ok(columns),
    }
}

fn record(columns: &[Column], cells: &StringRecord) -> Result<Value, String> {
    let is_named = |index: usize| columns.get(index).is_some_and(|column| !column.name.is_empty());
    if let Some((index, cell)) = cells.iter().enumerate().find(|(index, cell)| !cell.is_empty() && !is_named(*index)) {
        let cell = words::clip(cell, 40);
        return Err(format!(
            "cell {} (`{cell}`) has no column name; quote a value that holds the separator",
            index + 1
        ));
    }
    let mut record = Object::new();
    for (column, cell) in columns.iter().zip(cells.iter().chain(std::iter::repeat(""))) {
        let kind = column.field.map_or(Kind::Any, |field| field.kind);
        let is_blank = cell.is_empty() || (!matches!(kind, Kind::String | Kind::Any) && is_null_word(cell));
        let value = match column.field {
            Some(field) if is_blank && field.default.is_some() => continue,
            Some(field) if is_blank && field.nullable => Value::Null,
            Some(field) if is_blank && field.is_required() && kind == Kind::String => Value::from(""),
            _ if is_blank => continue,
            _ if matches!(kind, Kind::Array | Kind::Object) => serde_json::from_str(cell).map_err(|error| {
                format!("`{}` is a list or an object, so its cell must hold JSON: {error}", column.name)
            })?,
            _ => Value::from(cell),
        };
        record.insert(column.name.clone(), value);
    }
    Ok(Value::Object(record))
}

/// How exports mark an empty cell. In a text column these are text.
fn is_null_word(cell: &str) -> bool {
    ["null", "none", "na", "n/a", "#n/a", "nan", "-", "\\n"].iter().any(|word| word.eq_ignore_ascii_case(cell))
}
