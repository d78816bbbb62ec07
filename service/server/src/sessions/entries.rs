//! A call as the session log holds it. A result that is a default record is only named, in `result_is`: the session's
//! revision has its text, which is most of what a read would otherwise store.

use mockyard_engine::{pack::Pack, session::Entry, world::Write};
use mockyard_spec::json::{self, Json};
use serde::{Deserialize, Serialize};

use super::{decode, encode};
use crate::error::{Error, Result};

#[derive(Serialize)]
struct Brief<'a> {
    #[serde(flatten)]
    entry: &'a Entry,
    /// An entity type and an id.
    result_is: (&'a str, &'a str),
}

/// The text to store, and what it counts for in [`super::Head::bytes`].
pub fn stored(entry: &mut Entry, pack: &Pack) -> (String, u64) {
    let result_bytes = entry.result.as_ref().map_or(0, |result| result.text().len());
    let room = 256 + entry.args.text().len() + entry.writes.iter().map(Write::weight).sum::<usize>();
    let (text, left_out) = match entry.shared {
        None => (json::text_of(entry, room + result_bytes), 0),
        Some((of, position)) => {
            let (result, result_is) = (entry.result.take(), (&*pack.entity(of).name, pack.id(of, position)));
            let text = json::text_of(&Brief { entry, result_is }, room);
            entry.result = result;
            (text, result_bytes)
        }
    };
    let text = text.expect("the log's types serialize as JSON");
    let bytes = text.len() + left_out;
    (text, bytes as u64)
}

/// What [`stored`] counted for this text.
pub fn counted_bytes(stored: &str, pack: &Pack) -> Result<u64> {
    Ok((stored.len() + named_result(stored, pack)?.map_or(0, str::len)) as u64)
}

pub fn read(stored: &str, pack: &Pack) -> Result<Entry> {
    let (entry, named) = (decode::<Entry>(stored)?, named_result(stored, pack)?);
    Ok(Entry { result: named.map(|text| Json::from_trusted(text.to_owned())).or(entry.result), ..entry })
}

/// The entry's JSON, as the journal shows it.
pub fn shown(stored: String, pack: &Pack) -> Result<String> {
    if may_name_result(&stored) { Ok(encode(&read(&stored, pack)?)) } else { Ok(stored) }
}

fn may_name_result(stored: &str) -> bool {
    stored.contains(r#""result_is":"#)
}

fn named_result<'a>(stored: &str, pack: &'a Pack) -> Result<Option<&'a str>> {
    #[derive(Deserialize)]
    struct Naming {
        result_is: Option<(String, String)>,
    }
    let naming = may_name_result(stored).then(|| decode::<Naming>(stored)).transpose()?;
    let Some((entity, id)) = naming.and_then(|naming| naming.result_is) else { return Ok(None) };
    let of = pack.type_named(&entity).map_err(Error::internal)?;
    let position = pack.position(of, &id).ok_or_else(|| Error::internal("a call names a record that is not there"))?;
    Ok(Some(pack.record(of, position).text))
}
