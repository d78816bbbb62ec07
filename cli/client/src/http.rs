//! What requests to the service and to models have in common.

use std::time::Duration;

use reqwest::{RequestBuilder, Response, StatusCode, Url, header::RETRY_AFTER, redirect::Policy};

const RETRIES: u32 = 5;
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// For requests to the host of `url`.
pub fn http_client(url: &Url, read_timeout: Duration) -> reqwest::Result<reqwest::Client> {
    // A redirect would carry a key in a header of its own to another host.
    let mut builder = reqwest::Client::builder()
        .redirect(Policy::none())
        .connect_timeout(Duration::from_secs(10))
        .read_timeout(read_timeout);
    if url.scheme() == "http" {
        // Loading the system's certificates takes longer than a call does.
        builder = builder.tls_certs_only([]);
    }
    if ["127.0.0.1", "localhost", "[::1]"].contains(&url.host_str().unwrap_or_default()) {
        builder = builder.no_proxy();
    }
    builder.build()
}

/// Sends it again after a lost connection or a status that `is_passing`, waiting as `Retry-After` says or ever longer.
pub async fn retrying(request: RequestBuilder, is_passing: impl Fn(StatusCode) -> bool) -> reqwest::Result<Response> {
    for tries in 0..RETRIES {
        let Some(copy) = request.try_clone() else { break };
        let asked = match copy.send().await {
            Ok(response) if is_passing(response.status()) => response
                .headers()
                .get(RETRY_AFTER)
                .and_then(|value| Duration::try_from_secs_f64(value.to_str().ok()?.parse().ok()?).ok()),
            Err(cause) if !cause.is_builder() && (cause.is_connect() || !cause.is_timeout()) => None,
            done => return done,
        };
        let backoff = Duration::from_millis(200 << tries).mul_f64(0.5 + rand::random::<f64>());
        tokio::time::sleep(asked.unwrap_or(backoff).min(LONGEST_WAIT)).await;
    }
    request.send().await
}

/// `None` if it is longer than `most`.
pub async fn body_within(mut response: Response, most: usize) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend(chunk);
        if body.len() > most {
            return Ok(None);
        }
    }
    Ok(Some(body))
}
