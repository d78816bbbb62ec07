use itertools::Itertools;
use mockyard_client::Client;
use mockyard_spec::{
    failure::Failure,
    team::{Invitation, Member, NewInvitation, Role, RoleChange},
    words,
};
use reqwest::Method;
use serde_json::json;

use crate::output::Output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a link that admits one person
    Invite {
        /// Only an account with this address can use it
        email: Option<String>,
        /// viewer, runner, editor or owner
        #[arg(long, default_value = "editor")]
        role: Role,
    },
    /// List the workspace's members
    List,
    /// Change a member's role
    Role { email: String, role: Role },
    /// Remove a member, with their tokens
    Remove { email: String },
}

pub async fn run(command: Command, output: &Output) -> Result<(), Failure> {
    let client = Client::required()?;
    let members = async || client.all::<Member>(&["api", "v1", "members"]).await;
    let request = async |method, email: &str| {
        let members = members().await?;
        let unknown = || {
            Failure::usage(format!("{email} is not a member"))
                .hint(words::suggest(email, members.iter().map(|member| &member.email)))
        };
        let member = members.iter().find(|member| member.email == email.to_lowercase()).ok_or_else(unknown)?;
        Ok::<_, Failure>(client.request(method, &["api", "v1", "members", &member.member_id]))
    };
    match command {
        Command::Invite { email, role } => {
            let made: Invitation = client.post(&["api", "v1", "invitations"], &NewInvitation { role, email }).await?;
            output.note(format_args!("This link admits one {role}, within seven days:"));
            output.result(&made, made.url.as_deref().unwrap_or_default());
        }
        Command::List => {
            let members = members().await?;
            let text =
                members.iter().map(|member| format!("{:6}  {}", member.role.to_string(), member.email)).join("\n");
            output.result(
                &json!({ "members": members }),
                if members.is_empty() {
                    "Nobody has joined yet. `mockyard member invite` makes a link."
                } else {
                    &text
                },
            );
        }
        Command::Role { email, role } => {
            let member: Member = client.fetch(request(Method::PUT, &email).await?.json(&RoleChange { role })).await?;
            output.result(&member, &format!("{email} is now {role}."));
        }
        Command::Remove { email } => {
            client.send(request(Method::DELETE, &email).await?).await?;
            output.result(&json!({ "removed": email }), "Removed.");
        }
    }
    Ok(())
}
