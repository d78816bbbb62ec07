//! Dates and times: ISO 8601 text, and dates given relative to the session's clock.

use jiff::{Span, Timestamp, civil, tz::TimeZone};

/// Reads a date or a date and time. One without an offset is UTC.
pub fn instant(text: &str) -> Option<Timestamp> {
    let civil = || text.parse::<civil::DateTime>().ok()?.to_zoned_datetime(TimeZone::UTC).ok();
    text.parse().ok().or_else(|| Some(civil()?.timestamp()))
}

pub fn is_date(text: &str) -> bool {
    text.len() == "2027-01-02".len() && text.parse::<civil::Date>().is_ok()
}

pub fn is_datetime(text: &str) -> bool {
    text.len() > "2027-01-02".len() && instant(text).is_some()
}

/// `now`, `today`, or one of them moved by a span: `now-3d`, `today + 1 month`.
#[derive(Clone, Copy, Debug)]
pub struct Relative {
    from_midnight: bool,
    span: Span,
}

impl Relative {
    pub fn parse(text: &str) -> Option<Self> {
        let (from_midnight, rest) = match text.strip_prefix("now") {
            Some(rest) => (false, rest.trim()),
            None => (true, text.strip_prefix("today")?.trim()),
        };
        let span = match rest.split_at_checked(1) {
            None if rest.is_empty() => Span::new(),
            Some(("+", span)) => span.trim().parse().ok()?,
            Some(("-", span)) => span.trim().parse::<Span>().ok()?.negate(),
            _ => return None,
        };
        Some(Self { from_midnight, span })
    }

    pub fn resolve(self, start: Timestamp) -> Timestamp {
        let start = start.to_zoned_datetime(TimeZone::UTC);
        let origin = if self.from_midnight { start.start_of_day().unwrap_or(start) } else { start };
        origin.saturating_add(self.span).timestamp()
    }
}

/// By the calendar, in UTC.
pub fn add(at: Timestamp, span: Span) -> Option<Timestamp> {
    Some(at.to_zoned_datetime(TimeZone::UTC).checked_add(span).ok()?.timestamp())
}

pub fn date_text(at: Timestamp) -> String {
    at.to_zoned_datetime(TimeZone::UTC).date().to_string()
}

/// A clock setting as a file or request gives it.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(try_from = "String")]
pub struct Moment(#[schemars(with = "String")] pub Timestamp);

impl TryFrom<String> for Moment {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        instant(&text).map(Self).ok_or_else(|| "must be an ISO 8601 time, such as 2027-01-02T09:30:00Z".to_owned())
    }
}
