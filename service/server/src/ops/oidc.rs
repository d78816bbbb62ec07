//! Signing in through an OpenID Connect provider, by the authorization code flow with PKCE.

use std::time::Duration;

use futures_util::future::BoxFuture;
use jiff::Timestamp;
use openidconnect::{
    AsyncHttpClient, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet,
    EndpointSet, HttpRequest, HttpResponse, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier,
    RedirectUrl, Scope, TokenResponse,
    core::{CoreAuthenticationFlow, CoreClient, CoreProviderMetadata, CoreUserInfoClaims},
};
use serde::{Deserialize, Serialize};

use super::{accounts, links};
use crate::{
    error::{Code, Error, Result},
    service::Service,
    store::{LinkKind, User, UserLookup},
};

const AUDIENCE: &str = "mockyard:oidc";
pub const FLOW_LIFE: Duration = Duration::from_mins(10);

#[derive(Clone)]
pub struct OidcSettings {
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<String>,
}

pub(crate) struct Provider {
    settings: OidcSettings,
    issuer: IssuerUrl,
    http: Http,
}

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

/// What the browser holds, signed, while it is at the provider.
#[derive(Serialize, Deserialize)]
struct Flow {
    state: String,
    nonce: String,
    verifier: String,
    purpose: Purpose,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Purpose {
    /// Where to go afterwards.
    pub next: String,
    /// An invitation's key.
    pub key: Option<String>,
    /// The id of the signed-in account to connect it to.
    pub connect: Option<String>,
}

struct Http(reqwest::Client);

impl<'c> AsyncHttpClient<'c> for Http {
    type Error = reqwest::Error;
    type Future = BoxFuture<'c, reqwest::Result<HttpResponse>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let (mut answer, response) = (HttpResponse::default(), self.0.execute(request.try_into()?).await?);
            (*answer.status_mut(), *answer.headers_mut()) = (response.status(), response.headers().clone());
            *answer.body_mut() = response.bytes().await?.into();
            Ok(answer)
        })
    }
}

/// Only its outer sentence is logged: a cause can quote the provider's tokens.
fn failed(cause: impl std::fmt::Display) -> Error {
    tracing::error!(%cause, "the OpenID provider failed");
    Code::Unavailable
        .because("the identity provider did not complete the sign-in")
        .hint("try again; the service's log has the cause")
}

impl Provider {
    pub fn new(settings: OidcSettings) -> anyhow::Result<Self> {
        let http =
            reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).timeout(Duration::from_secs(10));
        Ok(Self { issuer: IssuerUrl::new(settings.issuer.clone())?, settings, http: Http(http.build()?) })
    }

    /// It is discovered for each sign-in, so its keys are never stale.
    async fn client(&self, callback: &str) -> Result<Client> {
        let metadata = CoreProviderMetadata::discover_async(self.issuer.clone(), &self.http).await.map_err(failed)?;
        let (id, secret) = (
            ClientId::new(self.settings.client_id.clone()),
            self.settings.client_secret.clone().map(ClientSecret::new),
        );
        let callback =
            RedirectUrl::new(callback.to_owned()).map_err(|_| Error::invalid("the service's own URL is not one"))?;
        Ok(CoreClient::from_provider_metadata(metadata, id, secret).set_redirect_uri(callback))
    }
}

fn provider(service: &Service) -> Result<&Provider> {
    service.oidc.as_ref().ok_or_else(|| Code::NotFound.because("single sign-on is not set up here"))
}

pub fn is_offered(service: &Service) -> bool {
    service.oidc.is_some()
}

/// Where to send the browser, and the cookie that it must bring back.
pub async fn start(service: &Service, callback: &str, purpose: Purpose) -> Result<(String, String)> {
    let (client, (challenge, verifier)) =
        (provider(service)?.client(callback).await?, PkceCodeChallenge::new_random_sha256());
    let (url, state, nonce) = client
        .authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random)
        .add_scope(Scope::new("email".to_owned()))
        .set_pkce_challenge(challenge)
        .url();
    let flow =
        Flow { state: state.into_secret(), nonce: nonce.secret().clone(), verifier: verifier.into_secret(), purpose };
    Ok((url.into(), service.auth.sign(AUDIENCE, Timestamp::now() + FLOW_LIFE, flow)?))
}

pub struct Callback<'a> {
    pub url: &'a str,
    pub cookie: &'a str,
    pub state: &'a str,
    pub code: String,
    pub signed_in: Option<User>,
}

/// The account, and where it was going.
pub async fn finish(service: &Service, callback: Callback<'_>) -> Result<(User, String)> {
    let provider = provider(service)?;
    let flow = service.auth.verify::<Flow>(AUDIENCE, callback.cookie).filter(|flow| flow.state == callback.state);
    let flow = flow.ok_or_else(|| {
        Error::invalid("this sign-in did not start in this browser, or took too long").hint("start it again")
    })?;
    let client = provider.client(callback.url).await?;
    let exchange = client.exchange_code(AuthorizationCode::new(callback.code)).map_err(failed)?;
    let tokens = exchange
        .set_pkce_verifier(PkceCodeVerifier::new(flow.verifier))
        .request_async(&provider.http)
        .await
        .map_err(failed)?;
    let id_token = tokens.id_token().ok_or_else(|| failed("it sent no ID token"))?;
    let claims = id_token.claims(&client.id_token_verifier(), &Nonce::new(flow.nonce)).map_err(failed)?;
    let (email, is_verified) = match claims.email() {
        Some(email) => (Some(email.clone()), claims.email_verified()),
        None => {
            let request =
                client.user_info(tokens.access_token().clone(), Some(claims.subject().clone())).map_err(failed)?;
            let about: CoreUserInfoClaims = request.request_async(&provider.http).await.map_err(failed)?;
            (about.email().cloned(), about.email_verified())
        }
    };
    let subject = serde_json::json!([claims.issuer(), claims.subject()]).to_string();
    let email = email.filter(|_| is_verified != Some(false)).map(String::from);
    let connecting = callback.signed_in.filter(|user| flow.purpose.connect.as_ref() == Some(&user.id));
    account_for(service, subject, email, connecting, flow.purpose).await
}

/// An address alone never picks an account: nobody has verified that of a password account.
async fn account_for(
    service: &Service,
    subject: String,
    email: Option<String>,
    connecting: Option<User>,
    purpose: Purpose,
) -> Result<(User, String)> {
    let known = service.store.user(UserLookup::OidcSubject(&subject)).await?;
    if let Some(user) = connecting {
        if known.is_some_and(|known| known.id != user.id) {
            return Err(Code::AccountExists.because("that identity is connected to another account"));
        }
        let user = User { oidc_subject: Some(subject), ..user };
        service.store.save_user(&user).await?;
        return Ok((user, purpose.next));
    }
    let (is_new, user) = match known {
        Some(user) => (false, user),
        None => {
            let email = super::email(
                &email.ok_or_else(|| Code::Forbidden.because("the identity provider gave no verified address"))?,
            )?;
            if service.store.user(UserLookup::Email(&email)).await?.is_some() {
                return Err(Error::account_exists(&email)
                    .hint("sign in with its password, and connect single sign-on on its Account page"));
            }
            (true, User::new(email, None, Some(subject)))
        }
    };
    if let Some(key) = &purpose.key {
        let link = Some(links::find(service, key).await?).filter(|link| link.kind == LinkKind::Invitation);
        let link =
            link.ok_or_else(|| Error::invalid("this link sets a password, so it cannot be used with single sign-on"))?;
        links::accept(service, &link, &user).await?;
        return Ok((user, format!("/w/{}", link.workspace_id)));
    }
    if is_new {
        accounts::require_open_sign_up(service)?;
        accounts::found(service, &user, &user.email).await?;
    }
    Ok((user, purpose.next))
}
