//! An environment's revisions, and what differs between two.

use std::{collections::BTreeSet, time::Duration};

use askama::Template;
use mockyard_server::{
    Result, blocking,
    ops::{content, environments},
};
use mockyard_spec::{
    api::{Item, Page, Upload},
    words,
};
use serde::Deserialize;
use similar::{ChangeTag, TextDiff};

use super::environments::Scope;
use crate::{
    browser::{Query, Shown, render},
    show,
    visit::Visit,
};

const FILES_ON_A_PAGE: usize = 10;
const SHOWN_LINES: usize = 1_000;

#[derive(Template)]
#[template(path = "revisions.html")]
struct Revisions {
    visit: Visit,
    scope: Scope,
    page: Page<Item>,
}

pub async fn revisions(visit: Visit) -> Shown {
    let scope = Scope::of(&visit).await?;
    render(Revisions {
        page: environments::revisions(&visit.service, &visit.actor, scope.id(), &visit.paging()).await?,
        scope,
        visit,
    })
}

#[derive(Deserialize)]
pub struct Pair {
    from: String,
    to: String,
}

#[derive(Template)]
#[template(path = "diff.html")]
struct Diff {
    visit: Visit,
    scope: Scope,
    pair: Pair,
    /// Each changed file's lines, with their classes.
    files: Vec<(String, Vec<(&'static str, String)>)>,
    next: Option<String>,
}

/// A file's text, which is empty if it is absent. `None` if it is too large to show.
pub async fn text_of(visit: &Visit, upload: &Upload, path: &str) -> Result<Option<String>> {
    Ok(match upload.files.get(path).map_or(&[][..], Vec::as_slice) {
        [] => Some(String::new()),
        [only] => Some(String::from_utf8_lossy(&content::get(&visit.service, &visit.actor, only).await?).into_owned()),
        _ => None,
    })
}

pub async fn show(visit: Visit, Query(pair): Query<Pair>) -> Shown {
    let scope = Scope::of(&visit).await?;
    let revision = |id| environments::revision(&visit.service, &visit.actor, scope.id(), id);
    let (old, new) = (revision(&pair.from).await?, revision(&pair.to).await?);
    let paths: BTreeSet<&String> = old.files.keys().chain(new.files.keys()).collect();
    let changed: Vec<&String> = paths.into_iter().filter(|path| old.files.get(*path) != new.files.get(*path)).collect();
    let ((changed, next), mut files) = (visit.page_of(changed, FILES_ON_A_PAGE), Vec::new());
    for path in changed {
        let lines = match text_of(&visit, &old, path).await?.zip(text_of(&visit, &new, path).await?) {
            Some((old, new)) => blocking(move || lines(&old, &new)).await?,
            None => vec![("gap", "This file changed, and is too large to compare here.".to_owned())],
        };
        files.push((path.clone(), lines));
    }
    render(Diff { visit, scope, pair, files, next })
}

fn lines(old: &str, new: &str) -> Vec<(&'static str, String)> {
    let (diff, mut lines) =
        (TextDiff::configure().timeout(Duration::from_millis(200)).diff_lines(old, new), Vec::new());
    for hunk in diff.grouped_ops(3) {
        lines.push(("gap", format!("Line {}", hunk[0].new_range().start + 1)));
        for change in hunk.iter().flat_map(|operation| diff.iter_changes(operation)) {
            if lines.len() >= SHOWN_LINES {
                lines.push(("gap", "The rest of this file's changes are left out.".to_owned()));
                return lines;
            }
            let class = match change.tag() {
                ChangeTag::Delete => "removed",
                ChangeTag::Insert => "added",
                ChangeTag::Equal => "",
            };
            lines.push((class, format!("{} {}", change.tag(), words::clip(change.value().trim_end(), 500))));
        }
    }
    lines
}
