//! Who is asking: an API token, stored hashed; a session's token, which is signed; or a member in the dashboard.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use mockyard_spec::team::Role;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::sync::Semaphore;

use crate::{
    admission::Place,
    error::{Code, Error, Result},
    quotas::Meter,
    recent::Recent,
    service::Service,
    store::{Principal, PrincipalLookup},
};

const SESSION_AUDIENCE: &str = "mockyard:session";
/// How long a replica trusts what the database said of a token.
const TRUST: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Actor {
    /// For a session's token, whoever opened the session.
    pub principal: Arc<Principal>,
    pub(crate) confined_to: Option<Arc<SessionClaims>>,
    pub(crate) meter: Arc<Meter>,
    /// The request's place among those under way.
    pub(crate) place: Option<Arc<Place>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SessionClaims {
    opener: String,
    pub env: String,
    pub session: String,
    /// Tells the session from a later one with the same id.
    pub instance: u64,
}

#[derive(Serialize, Deserialize)]
struct Signed<T> {
    aud: String,
    exp: i64,
    claims: T,
}

impl Actor {
    pub(crate) fn new(service: &Service, principal: Principal) -> Self {
        Self { meter: service.meters.of(&principal), principal: Arc::new(principal), confined_to: None, place: None }
    }

    pub(crate) fn admitted(self, service: &Service, body_bytes: usize) -> Result<Self> {
        self.meter.admit_request()?;
        Ok(Self { place: Some(Arc::new(service.capacity.admit(&self.meter.share, body_bytes)?)), ..self })
    }

    /// Before work that is heavier than a tool call. The turn lasts as long as the request.
    pub(crate) async fn take_turn(&self) -> Result<()> {
        match &self.place {
            Some(place) => place.take_turn().await,
            None => Ok(()),
        }
    }

    pub fn workspace_id(&self) -> &str {
        &self.principal.workspace_id
    }

    /// Refuses a session's token too: the agent under test must not see the state or the expectations.
    pub fn require(&self, role: Role) -> Result<()> {
        match self.confined_to {
            None => self.require_role(role),
            Some(_) => Err(Code::Forbidden
                .because("a session's token can only list and call that session's tools")
                .hint("use a workspace token")),
        }
    }

    pub(crate) fn require_role(&self, role: Role) -> Result<()> {
        match self.principal.role {
            own if own >= role => Ok(()),
            own => Err(Code::Forbidden.because(format!("this needs the role `{role}`, and yours is `{own}`"))),
        }
    }

    /// For what concerns the whole workspace, which a token for one environment must not touch.
    pub(crate) fn require_everywhere(&self, role: Role) -> Result<()> {
        self.require(role)?;
        let confined =
            |env_id| Err(Code::Forbidden.because(format!("this token is only for the environment `{env_id}`")));
        self.principal.env_id.as_ref().map_or(Ok(()), confined)
    }
}

pub fn new_token() -> String {
    crate::random_id("myd", 40)
}

/// An API token, or a session's, which is a JWT.
pub fn looks_like_token(text: &str) -> bool {
    text.starts_with("myd_") || (text.starts_with("eyJ") && text.matches('.').count() == 2)
}

pub fn hash(secret: &str) -> String {
    blake3::hash(secret.as_bytes()).to_hex().to_string()
}

pub(crate) struct Auth {
    encoding: EncodingKey,
    decoding: DecodingKey,
    /// By the hash of the bearer's text.
    bearers: Recent<blake3::Hash, Actor>,
    /// By id. Many sessions share one opener.
    openers: Recent<String, Actor>,
    /// Turns at looking up a token that has not been seen, so that a flood of bad ones leaves the database to the rest.
    strangers: Semaphore,
}

impl Auth {
    pub fn new(signing_key: &str) -> jsonwebtoken::errors::Result<Self> {
        let (encoding, decoding) =
            (EncodingKey::from_secret(signing_key.as_bytes())?, DecodingKey::from_secret(signing_key.as_bytes())?);
        let (bearers, openers) = (Recent::new(20_000, TRUST), Recent::new(5_000, TRUST));
        Ok(Self { encoding, decoding, bearers, openers, strangers: Semaphore::new(3) })
    }

    /// What is signed for one audience is worthless for any other.
    pub fn sign(&self, audience: &str, ends: Timestamp, claims: impl Serialize) -> Result<String> {
        let signed = Signed { aud: audience.to_owned(), exp: ends.as_second(), claims };
        jsonwebtoken::encode(&Header::new(Algorithm::HS256), &signed, &self.encoding).map_err(Error::internal)
    }

    pub fn verify<T: DeserializeOwned>(&self, audience: &str, text: &str) -> Option<T> {
        let mut validation = Validation::new(Algorithm::HS256);
        validation.set_audience(&[audience]);
        validation.set_required_spec_claims(&["exp", "aud"]);
        validation.leeway = 0;
        Some(jsonwebtoken::decode::<Signed<T>>(text, &self.decoding, &validation).ok()?.claims.claims)
    }

    pub async fn authenticate(&self, service: &Service, bearer: &str) -> Result<Actor> {
        let key = blake3::hash(bearer.as_bytes());
        if let Some((actor, _)) = self.bearers.get(&key) {
            return Ok(actor);
        }
        let (actor, checked) = match self.verify::<SessionClaims>(SESSION_AUDIENCE, bearer) {
            Some(claims) => {
                let (opener, checked) = self.opener(service, &claims.opener).await?;
                (Actor { confined_to: Some(Arc::new(claims)), ..opener }, checked)
            }
            None => Box::pin(self.look_up_token(service, key)).await?,
        };
        self.bearers.insert(key, actor.clone(), checked);
        Ok(actor)
    }

    async fn look_up_token(&self, service: &Service, hash: blake3::Hash) -> Result<(Actor, Instant)> {
        let mut _turn = None;
        if !self.bearers.has_had(&hash) {
            let turn = tokio::time::timeout(TRUST, self.strangers.acquire()).await;
            _turn = Some(turn.map_err(|_| Error::unavailable("too many tokens are being checked"))?);
            if let Some(known) = self.bearers.get(&hash) {
                return Ok(known);
            }
        }
        let found = look_up(service, PrincipalLookup::TokenHash(&hash.to_hex())).await;
        if found.as_ref().is_err_and(|error| error.code == Code::Unauthorized) {
            self.bearers.forget(&hash);
        }
        found
    }

    async fn opener(&self, service: &Service, id: &str) -> Result<(Actor, Instant)> {
        if let Some(known) = self.openers.get(id) {
            return Ok(known);
        }
        look_up(service, PrincipalLookup::Id(id))
            .await
            .inspect(|(actor, checked)| self.openers.insert(id.to_owned(), actor.clone(), *checked))
    }

    pub fn session_token(
        &self,
        opener: &Actor,
        env: &str,
        session: &str,
        instance: u64,
        ends: Timestamp,
    ) -> Result<String> {
        let (opener, env, session) = (opener.principal.id.clone(), env.to_owned(), session.to_owned());
        self.sign(SESSION_AUDIENCE, ends, SessionClaims { opener, env, session, instance })
    }
}

/// With when the store was asked.
async fn look_up(service: &Service, lookup: PrincipalLookup<'_>) -> Result<(Actor, Instant)> {
    let (checked, found) = (Instant::now(), service.store.principal(lookup).await?);
    let principal = found.ok_or_else(|| Code::Unauthorized.because("this token is not valid here, or has expired"))?;
    Ok((Actor::new(service, principal), checked))
}
