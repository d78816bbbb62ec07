//! Copies one database into another. The tables and columns are read from SQLite's own catalogue,
//! so a migration needs nothing added here.

use futures_util::TryStreamExt;
use itertools::Itertools;
use sqlx::{AnyConnection, AssertSqlSafe, Row, any::AnyRow};

use super::{Database, rows_of};

const BATCH_ROWS: usize = 200;
const BATCH_BYTES: usize = 4 << 20;
/// Sessions are copied through the log's own interface, or not at all.
const NOT_COPIED: [&str; 3] = ["sessions", "session_entries", "session_marks"];

pub struct Table {
    name: String,
    /// Names and types.
    columns: Vec<(String, String)>,
}

enum Cell {
    Number(Option<i64>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
}

impl Database {
    /// Of a SQLite database, in the order of their creation, so each follows those that it refers to.
    pub async fn tables(&self) -> sqlx::Result<Vec<Table>> {
        let columns: Vec<(String, String, String)> = sqlx::query_as(
            "SELECT t.name, c.name, c.type FROM sqlite_master t, pragma_table_info(t.name) c
            WHERE t.type = 'table' AND t.name NOT IN ('_sqlx_migrations', 'sqlite_stat1') ORDER BY t.rowid, c.cid",
        )
        .fetch_all(self.reader())
        .await?;
        let tables = columns.into_iter().chunk_by(|(table, ..)| table.clone());
        let quoted = |name: String| format!("\"{}\"", name.replace('"', "\"\""));
        let tables = tables.into_iter().map(|(name, columns)| Table {
            name: quoted(name),
            columns: columns.map(|(_, name, kind)| (quoted(name), kind)).collect(),
        });
        Ok(tables.collect())
    }

    /// Makes this database what `source` is at one instant, in one transaction.
    pub async fn replace_with(&self, source: &Self, tables: &[Table]) -> anyhow::Result<()> {
        let (mut reading, mut writing) = (source.snapshot().await?, self.write().await?);
        for table in tables.iter().rev() {
            sqlx::query(AssertSqlSafe(format!("DELETE FROM {}", table.name))).execute(writing.unhurried()).await?;
        }
        for table in tables.iter().filter(|table| !NOT_COPIED.contains(&table.name.trim_matches('"'))) {
            let select = format!("SELECT {} FROM {}", table.column_names(), table.name);
            let mut rows = sqlx::query(AssertSqlSafe(select)).fetch(&mut *reading);
            let (mut cells, mut bytes) = (Vec::new(), 0);
            while let Some(row) = rows.try_next().await? {
                for (index, (_, kind)) in table.columns.iter().enumerate() {
                    let cell = Cell::read(&row, index, kind)?;
                    bytes += cell.bytes();
                    cells.push(cell);
                }
                if bytes >= BATCH_BYTES || cells.len() == BATCH_ROWS * table.columns.len() {
                    table.insert(writing.unhurried(), std::mem::take(&mut cells)).await?;
                    bytes = 0;
                }
            }
            table.insert(writing.unhurried(), cells).await?;
        }
        Ok(writing.commit().await?)
    }
}

impl Table {
    fn column_names(&self) -> String {
        self.columns.iter().map(|(name, _)| name).join(", ")
    }

    async fn insert(&self, connection: &mut AnyConnection, cells: Vec<Cell>) -> sqlx::Result<()> {
        if cells.is_empty() {
            return Ok(());
        }
        let rows = rows_of(cells.len() / self.columns.len(), self.columns.len());
        let insert =
            sqlx::query(AssertSqlSafe(format!("INSERT INTO {} ({}) VALUES {rows}", self.name, self.column_names())));
        let insert = cells.into_iter().fold(insert.persistent(false), |insert, cell| match cell {
            Cell::Number(number) => insert.bind(number),
            Cell::Text(text) => insert.bind(text),
            Cell::Bytes(bytes) => insert.bind(bytes),
        });
        insert.execute(connection).await.map(drop)
    }
}

impl Cell {
    fn read(row: &AnyRow, index: usize, kind: &str) -> anyhow::Result<Self> {
        Ok(match kind {
            "BIGINT" => Self::Number(row.try_get(index)?),
            "TEXT" => Self::Text(row.try_get(index)?),
            "BYTEA" => Self::Bytes(row.try_get(index)?),
            _ => anyhow::bail!("a column of the type {kind} cannot be copied"),
        })
    }

    fn bytes(&self) -> usize {
        match self {
            Self::Text(Some(text)) => text.len(),
            Self::Bytes(Some(bytes)) => bytes.len(),
            _ => 8,
        }
    }
}
