//! The mocking map: tools on the left, record types on the right, and a line for each read and write.

use askama::Template;
use mockyard_server::ops::environments;
use mockyard_spec::{wire::ToolReport, words};

use super::environments::Scope;
use crate::{
    browser::{Shown, render},
    show,
    visit::{PAGE_LENGTH, Visit},
};

const ROW: usize = 52;

#[derive(Template)]
#[template(path = "map.html")]
struct Map {
    visit: Visit,
    scope: Scope,
    /// Each with the height of its middle.
    tools: Vec<(usize, ToolReport)>,
    /// The height of its middle, its name, and its number of default records.
    types: Vec<(usize, String, usize)>,
    /// The class, and the heights of both ends.
    lines: Vec<(&'static str, usize, usize)>,
    height: usize,
    next: Option<String>,
}

pub async fn show(visit: Visit) -> Shown {
    let scope = Scope::of(&visit).await?;
    let (mut tools, mut types, mut next) = (Vec::new(), Vec::new(), None);
    if let Some(deployed) = &scope.row.deployment {
        let revision =
            &environments::loaded(&visit.service, &visit.actor, scope.id(), &deployed.revision).await?.revision;
        (tools, next) = visit.page_of(revision.tools.values().map(|served| served.report.clone()), PAGE_LENGTH);
        types =
            revision.pack.types().map(|of| (revision.pack.entity(of).name.clone(), revision.pack.count(of))).collect();
    }
    let users = |name: &String| -> Vec<usize> {
        (0..tools.len())
            .filter(|index| tools[*index].reads.contains(name) || tools[*index].writes.contains(name))
            .collect()
    };
    // Each type goes beside the tools that use it, so that few lines cross.
    types.sort_by_cached_key(|(name, _)| {
        Some(users(name))
            .and_then(|users| (users.iter().sum::<usize>() * 100).checked_div(users.len()))
            .unwrap_or(usize::MAX)
    });
    types.truncate(types.iter().filter(|(name, _)| !users(name).is_empty()).count().max(PAGE_LENGTH));

    let height = ROW * tools.len().max(types.len());
    let middle = |index: usize, count: usize| (2 * index + 1) * height / (2 * count);
    let types: Vec<_> = types
        .iter()
        .enumerate()
        .map(|(index, (name, records))| (middle(index, types.len()), name.clone(), *records))
        .collect();
    let tools: Vec<_> =
        tools.iter().enumerate().map(|(index, tool)| (middle(index, tools.len()), tool.clone())).collect();
    let line =
        |(from, tool): &(usize, ToolReport), (to, name, _): &(usize, String, usize)| match tool.writes.contains(name) {
            true => Some(("writes", *from, *to)),
            false => tool.reads.contains(name).then_some(("reads", *from, *to)),
        };
    let lines = tools.iter().flat_map(|tool| types.iter().filter_map(move |of| line(tool, of))).collect();
    render(Map { visit, scope, tools, types, lines, height, next })
}
