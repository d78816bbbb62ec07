//! Generates a suite, and tests one. Both work on a [`Rehearsal`](mockyard_server::Rehearsal) of the folder.

pub mod audit;
pub mod generate;

use mockyard_authoring::{Contents, documents};
use mockyard_server::{Packs, Rehearsal};
use mockyard_spec::{failure::Failure, sets::SetKind};

pub async fn rehearse(contents: &Contents) -> Result<Rehearsal, Failure> {
    let mut sets = contents.sets.clone();
    if let Some(corpus) = sets.get_mut(&SetKind::Corpus) {
        *corpus = documents::to_stored(&documents::texts(corpus)?);
    }
    Ok(Rehearsal::load(contents.revision.clone(), &sets, packs(contents)).await?)
}

/// Where the project keeps its records once they are checked, if they are many.
pub fn packs(contents: &Contents) -> Packs {
    let project = contents.project.as_ref().filter(|_| Packs::would_keep(&contents.revision));
    project.and_then(|project| project.local_state().ok()).map_or_default(|state| Packs::under(&state))
}
