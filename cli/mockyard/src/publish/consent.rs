//! Whether uploads are anonymized: the question, and the key.

use mockyard_authoring::{
    Project,
    anonymize::{KEY_FILE, Key},
};
use mockyard_spec::{
    api::Environment,
    config::Config,
    failure::{Exit, Failure},
    sets::SetKind,
    words,
};

use crate::output::Output;

/// For a config with no answer. `None` means that nobody gave one, and raw is acceptable.
/// `private` are the kinds of customer content that are about to leave.
pub fn ask(
    config: &Config,
    environment: Option<&Environment>,
    private: &[SetKind],
    output: &Output,
) -> Result<Option<bool>, Failure> {
    let is_first_upload = environment.is_none_or(|environment| environment.posture.is_none());
    if output.can_ask(config) && (is_first_upload || !private.is_empty()) {
        let question =
            "Anonymize personal data on this machine before uploading? This environment will keep the answer. [y/n]";
        if let Some(answer) = output.ask(question) {
            return Ok(Some(answer));
        }
    }
    if private.is_empty() {
        return Ok(None);
    }
    let folders = words::all_of(private.iter().filter_map(|kind| kind.folder()));
    let message = format!(
        "{folders} may hold customers' data, and nobody has said whether to anonymize it, so nothing was uploaded"
    );
    Err(Failure::new(Exit::FellShort, "anonymize_unanswered", message)
        .hint("write `anonymize: true` or `anonymize: false` in plurai.config.yaml"))
}

/// The key, if uploads are anonymized. Refuses a posture other than the environment's before anything is sent.
pub fn key(project: &Project, anonymize: bool, environment: Option<&Environment>) -> Result<Option<Key>, Failure> {
    let stored = environment.and_then(|environment| environment.posture.as_ref());
    let key = match anonymize.then(|| Key::read(project)).transpose()? {
        Some(None) if stored.is_some_and(|stored| stored.is_anonymized()) => {
            let message = format!(
                "this environment is anonymized, and its key is not at {}",
                project.path().join(KEY_FILE).display()
            );
            return Err(Failure::new(Exit::Invalid, "posture_mismatch", message)
                .hint("get the file from a teammate; the service has no copy"));
        }
        key => key.map(|key| key.unwrap_or_else(Key::generate)),
    };
    match stored.and_then(|stored| key.as_ref().map_or_default(Key::posture).clash(stored)) {
        Some((message, hint)) => Err(Failure::new(Exit::Invalid, "posture_mismatch", message).hint(hint)),
        None => Ok(key),
    }
}
