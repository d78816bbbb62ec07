//! Dates and times are ISO 8601 text, so they go into records as they are.

use anyhow::Context;
use jiff::{Span, Timestamp, civil::DateTime, fmt::temporal::Pieces};
use mockyard_spec::{time, words};
use starlark::{environment::GlobalsBuilder, starlark_module};

fn not_a_time(text: &str) -> String {
    format!("`{}` is not an ISO 8601 date or time", words::clip(text, 60))
}

fn instant(text: &str) -> anyhow::Result<Timestamp> {
    time::instant(text).with_context(|| not_a_time(text))
}

/// The date and time as written, and how it is to be written back.
fn local(text: &str) -> anyhow::Result<(DateTime, Pieces<'_>)> {
    let pieces = Pieces::parse(text).ok().with_context(|| not_a_time(text))?;
    Ok((pieces.date().to_datetime(pieces.time().unwrap_or_default()), pieces))
}

#[starlark_module]
pub fn register(builder: &mut GlobalsBuilder) {
    /// Keeps the form that it is given: a date stays a date unless hours, minutes or seconds are added.
    fn add_time(
        #[starlark(require = pos)] when: &str,
        #[starlark(require = named, default = 0)] years: i64,
        #[starlark(require = named, default = 0)] months: i64,
        #[starlark(require = named, default = 0)] days: i64,
        #[starlark(require = named, default = 0)] hours: i64,
        #[starlark(require = named, default = 0)] minutes: i64,
        #[starlark(require = named, default = 0)] seconds: i64,
    ) -> anyhow::Result<String> {
        let (start, pieces) = local(when)?;
        // One span has one sign, so each unit gets its own.
        let none = Span::new();
        let spans = [
            none.try_years(years)?,
            none.try_months(months)?,
            none.try_days(days)?,
            none.try_hours(hours)?,
            none.try_minutes(minutes)?,
            none.try_seconds(seconds)?,
        ];
        let end = spans.into_iter().try_fold(start, DateTime::checked_add)?;
        let is_date = pieces.time().is_none() && [hours, minutes, seconds] == [0; 3];
        Ok(if is_date {
            end.date().to_string()
        } else {
            pieces.with_date(end.date()).with_time(end.time()).to_string()
        })
    }

    fn seconds_between(start: &str, end: &str) -> anyhow::Result<i64> {
        Ok(instant(end)?.duration_since(instant(start)?).as_secs())
    }

    /// Whole days, rounded down as Python's `timedelta.days` is.
    fn days_between(start: &str, end: &str) -> anyhow::Result<i64> {
        Ok(instant(end)?.duration_since(instant(start)?).as_secs().div_euclid(24 * 60 * 60))
    }

    /// Monday is 0.
    fn weekday(when: &str) -> anyhow::Result<i32> {
        Ok(local(when)?.0.weekday().to_monday_zero_offset().into())
    }

    fn format_time(when: &str, format: &str) -> anyhow::Result<String> {
        Ok(jiff::fmt::strtime::format(format, local(when)?.0)?)
    }

    fn parse_time(text: &str, format: &str) -> anyhow::Result<String> {
        let parsed = jiff::fmt::strtime::parse(format, text)?;
        Ok(match (parsed.to_timestamp(), parsed.hour()) {
            (Ok(at), _) => at.to_string(),
            (_, Some(_)) => parsed.to_datetime()?.to_string(),
            (_, None) => parsed.to_date()?.to_string(),
        })
    }
}
