//! Which backend answers a command that tries the mock.

use mockyard_spec::{api::Environment, files};

use crate::{client::Client, embedded, failure::Failure, output::Output, publish};

#[derive(clap::Args)]
pub struct Backend {
    /// Use the embedded backend under .plurai/, even if MOCKYARD_URL is set
    #[arg(long)]
    local: bool,
}

impl Backend {
    pub async fn connect(&self, output: &mut Output) -> Result<(Client, Environment), Failure> {
        let folder = output.folder()?;
        let Some(client) = (if self.local { None } else { Client::from_environment()? }) else {
            return embedded::start(&folder, output).await;
        };
        let baseline = folder.baseline()?;
        let env_id = baseline.manifest.env_id.as_deref().ok_or_else(|| {
            Failure::usage(format!("this folder has not been deployed: no {} names its environment", files::MANIFEST))
                .hint("run `mockyard deploy`, or use `--local`")
        })?;
        let environment = publish::environment(&client, env_id).await?;
        let has_moved = environment
            .deployment
            .as_ref()
            .is_some_and(|deployed| !publish::differences(&baseline.manifest, deployed).is_empty());
        if has_moved || folder.read().is_ok_and(|contents| !baseline.drift(&contents.fingerprints()).is_empty()) {
            output.note("warning: what is deployed answers, and these files differ from it; `--local` uses the files");
        }
        Ok((client, environment))
    }
}
