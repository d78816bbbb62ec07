//! The org's published knowledge articles, as documents for the corpus.

use itertools::Itertools;
use mockyard_spec::{config::Config, failure::Failure};
use reqwest::Method;
use serde_json::Value;

use super::{
    org::{self, Org},
    source::is_name,
};
use crate::{Trouble, items, text};

pub const FOLDER: &str = "rag_corpus/salesforce";
pub const OUTSIDE: &str = "rag_corpus/salesforce/out_of_audience";

pub struct Article {
    /// From the environment's folder.
    pub path: String,
    pub title: String,
    pub html: String,
    pub is_in_audience: bool,
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// It only reads, so the org need not be a sandbox.
pub async fn articles(config: &Config) -> Result<Vec<Article>, Failure> {
    let name = config
        .agent
        .name
        .as_ref()
        .filter(|name| is_name(name))
        .ok_or_else(|| Failure::usage("the config names no Agentforce agent"))?;
    let org = Org::from_environment()?;
    let is_for_employees = org::is_for_employees(&org.bot(name).await?);
    let (status, described) =
        org.send(Method::GET, &org.data_url("sobjects/Knowledge__kav/describe"), |request| request).await?;
    if !status.is_success() {
        return Err(Trouble::stop(
            "org_refused",
            org::refusal("asked for Knowledge, the org", status, &described),
            "the client app's user must be able to read articles",
        )
        .into());
    }
    let bodies = items(&described["fields"])
        .iter()
        .filter(|field| field["custom"] == true && field["type"] == "textarea" && is_name(text(&field["name"])))
        .collect_vec();
    let columns = ["UrlName", "Language", "Title", "Summary", "IsVisibleInApp", "IsVisibleInCsp", "IsVisibleInPkb"]
        .into_iter()
        .chain(bodies.iter().map(|field| text(&field["name"])))
        .join(", ");
    let article = |row: &Value| {
        let is_in_audience = if is_for_employees {
            row["IsVisibleInApp"] == true
        } else {
            row["IsVisibleInPkb"] == true || row["IsVisibleInCsp"] == true
        };
        let [name, language] = ["UrlName", "Language"]
            .map(|key| text(&row[key]).replace(|letter: char| !(letter.is_alphanumeric() || letter == '-'), "_"));
        let fields = [("Summary", false)]
            .into_iter()
            .chain(bodies.iter().map(|field| (text(&field["name"]), field["htmlFormatted"] == true)));
        let parts = fields.filter_map(|(key, is_html)| {
            row[key]
                .as_str()
                .map(|value| format!("<div>{}</div>\n", if is_html { value.to_owned() } else { escaped(value) }))
        });
        let (title, folder) = (text(&row["Title"]).to_owned(), if is_in_audience { FOLDER } else { OUTSIDE });
        Article {
            path: format!("{folder}/{name}.{language}.html"),
            html: format!("<h1>{}</h1>\n{}", escaped(&title), { parts }.join("")),
            title,
            is_in_audience,
        }
    };
    Ok(org
        .query("query", &format!("SELECT {columns} FROM Knowledge__kav WHERE PublishStatus = 'Online'"))
        .await?
        .iter()
        .map(article)
        .collect())
}
