//! Lists come newest first, a page at a time, from a cursor that holds still while rows come and go.

use mockyard_spec::{
    api::{Item, Page},
    words,
};
use serde::Deserialize;
use sqlx::{Any, AssertSqlSafe, FromRow, any::AnyRow};
use utoipa::IntoParams;

use super::{Workspace, timestamp};
use crate::error::{Error, Result};

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The `next` of the page before.
    pub after: Option<String>,
    /// 100 by default.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<usize>,
}

impl Workspace<'_> {
    /// `select` ends in a `WHERE` that takes `values`. `order` names a number and a text, which `place` reads from a row.
    pub(super) async fn page<R>(
        &self,
        select: &str,
        values: &[&str],
        order: [&str; 2],
        place: fn(&R) -> (i64, &str),
        paging: &Paging,
    ) -> Result<Page<R>>
    where
        R: for<'r> FromRow<'r, AnyRow> + Send + Unpin,
    {
        let limit = Some(paging.limit.unwrap_or(100)).filter(|limit| (1..=1_000).contains(limit));
        let limit = limit.ok_or_else(|| Error::invalid("`limit` must be from 1 to 1000"))?;
        let cursor = paging.after.as_deref().map_or(Some((i64::MAX, "")), |after| {
            let (number, text) = after.split_once('.').filter(|_| words::is_identifier(after))?;
            Some((number.parse().ok()?, text))
        });
        let (number, text) = cursor.ok_or_else(|| Error::invalid("`after` must be the `next` of an earlier page"))?;

        let ([first, second], bound) = (order, values.len());
        let sql = format!(
            "{select} AND ({first}, {second}) < (${}, ${}) ORDER BY {first} DESC, {second} DESC LIMIT ${}",
            bound + 1,
            bound + 2,
            bound + 3
        );
        let query = values.iter().fold(sqlx::query_as::<Any, R>(AssertSqlSafe(sql)), |query, value| query.bind(*value));
        let mut items = query.bind(number).bind(text).bind(limit as i64 + 1).fetch_all(self.database.reader()).await?;
        let has_more = items.len() > limit;
        items.truncate(limit);
        let next = items.last().filter(|_| has_more).map(place).map(|(number, text)| format!("{number}.{text}"));
        Ok(Page { items, next })
    }

    /// For a `select` of `id` and `created_at`.
    pub(super) async fn page_of_items(&self, select: &str, values: &[&str], paging: &Paging) -> Result<Page<Item>> {
        let page =
            self.page(select, values, ["created_at", "id"], |row: &(String, i64)| (row.1, &row.0), paging).await?;
        page.try_map(|(id, created_at)| Ok(Item { id, created_at: timestamp(created_at) }))
    }
}
