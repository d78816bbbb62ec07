//! Who is asking: an API token, stored hashed, or a session's token, which is signed.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use quick_cache::sync::Cache;
use serde::{Deserialize, Serialize};

use crate::{
    error::{Code, Error, Result},
    store::{Store, Token, TokenLookup},
};

const AUDIENCE: &str = "mockyard:session";
/// How long a replica trusts what the database said of a token.
const TRUST: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Actor {
    /// For a session's token, the one that opened the session.
    pub token: Arc<Token>,
    pub confined_to: Option<Arc<SessionClaims>>,
}

#[derive(Serialize, Deserialize)]
pub struct SessionClaims {
    aud: String,
    exp: i64,
    opener: String,
    pub env: String,
    pub session: String,
    /// Tells the session from a later one with the same id.
    pub instance: u64,
}

impl Actor {
    pub fn workspace_id(&self) -> &str {
        &self.token.workspace_id
    }

    /// Refuses a session's token: the agent under test must not see the state or the expectations.
    pub fn require_member(&self) -> Result<()> {
        match self.confined_to {
            None => Ok(()),
            Some(_) => Err(Code::Forbidden
                .because("a session's token can only list and call that session's tools")
                .hint("use a workspace token")),
        }
    }
}

pub fn new_token() -> String {
    crate::random_id("myd", 40)
}

pub fn hash(token: &str) -> String {
    blake3::hash(token.as_bytes()).to_hex().to_string()
}

pub struct Auth {
    encoding: EncodingKey,
    decoding: DecodingKey,
    validation: Validation,
    /// By the hash of the bearer's text.
    bearers: Cache<blake3::Hash, (Actor, Instant)>,
    /// By id. Many sessions share one opener.
    openers: Cache<String, (Arc<Token>, Instant)>,
}

impl Auth {
    pub fn new(signing_key: &str) -> jsonwebtoken::errors::Result<Self> {
        let mut validation = Validation::new(Algorithm::HS256);
        validation.set_audience(&[AUDIENCE]);
        validation.set_required_spec_claims(&["exp", "aud"]);
        validation.leeway = 0;
        let (encoding, decoding) =
            (EncodingKey::from_secret(signing_key.as_bytes())?, DecodingKey::from_secret(signing_key.as_bytes())?);
        Ok(Self { encoding, decoding, validation, bearers: Cache::new(20_000), openers: Cache::new(5_000) })
    }

    pub async fn authenticate(&self, store: &Store, bearer: &str) -> Result<Actor> {
        let key = blake3::hash(bearer.as_bytes());
        if let Some((actor, _)) = self.bearers.get(&key).filter(|(_, checked)| checked.elapsed() < TRUST) {
            return Ok(actor);
        }
        let refused = || Code::Unauthorized.because("this token is not valid here, or has expired");
        let (token, checked, confined_to) =
            match jsonwebtoken::decode::<SessionClaims>(bearer, &self.decoding, &self.validation) {
                Ok(signed) => {
                    let (token, checked) = self.opener(store, &signed.claims.opener).await?.ok_or_else(refused)?;
                    (token, checked, Some(Arc::new(signed.claims)))
                }
                Err(_) => (
                    Arc::new(store.token(TokenLookup::Hash(&hash(bearer))).await?.ok_or_else(refused)?),
                    Instant::now(),
                    None,
                ),
            };
        let actor = Actor { token, confined_to };
        self.bearers.insert(key, (actor.clone(), checked));
        Ok(actor)
    }

    async fn opener(&self, store: &Store, id: &str) -> Result<Option<(Arc<Token>, Instant)>> {
        if let Some(known) = self.openers.get(id).filter(|(_, checked)| checked.elapsed() < TRUST) {
            return Ok(Some(known));
        }
        let found = store.token(TokenLookup::Id(id)).await?.map(|token| (Arc::new(token), Instant::now()));
        Ok(found.inspect(|found| self.openers.insert(id.to_owned(), found.clone())))
    }

    pub fn session_token(
        &self,
        opener: &Actor,
        env: &str,
        session: &str,
        instance: u64,
        ends: jiff::Timestamp,
    ) -> Result<String> {
        let claims = SessionClaims {
            aud: AUDIENCE.to_owned(),
            exp: ends.as_second(),
            opener: opener.token.id.clone(),
            env: env.to_owned(),
            session: session.to_owned(),
            instance,
        };
        jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &self.encoding).map_err(Error::internal)
    }
}
