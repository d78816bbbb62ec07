//! `/api/v1/…`, and the OpenAPI document that describes it.

mod chunks;
mod environments;
mod runs;
mod sets;
mod shares;
mod team;
mod tokens;

use axum::{Extension, Json, Router, routing::get};
use mockyard_spec::{sets::SetKind, wire::ErrorReply};
use utoipa::{
    Modify, OpenApi,
    openapi::{
        self, Content, Ref, ResponseBuilder,
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::App;

#[derive(OpenApi)]
#[openapi(
    info(title = "Mockyard", description = "Environments, the sets that are deployed with them, runs, and the team."),
    components(schemas(ErrorReply))
)]
struct Document;

pub fn router() -> Router<App> {
    let routes = OpenApiRouter::new()
        .routes(routes!(chunks::missing))
        .routes(routes!(chunks::get, chunks::add))
        .routes(routes!(environments::list, environments::create))
        .routes(routes!(environments::get, environments::delete))
        .routes(routes!(environments::stop))
        .routes(routes!(environments::redeploy))
        .routes(routes!(environments::roll_back))
        .routes(routes!(environments::history, environments::deploy))
        .routes(routes!(environments::revisions, environments::add_revision))
        .routes(routes!(environments::revision))
        .routes(routes!(runs::list, runs::create))
        .routes(routes!(runs::get, runs::delete))
        .routes(routes!(runs::open_session))
        .routes(routes!(runs::add_attempt))
        .routes(routes!(runs::attempt))
        .routes(routes!(runs::end))
        .routes(routes!(shares::list))
        .routes(routes!(shares::share, shares::unshare))
        .routes(routes!(team::identity))
        .routes(routes!(team::usage))
        .routes(routes!(team::audit))
        .routes(routes!(team::members))
        .routes(routes!(team::set_role, team::remove))
        .routes(routes!(team::invitations, team::invite))
        .routes(routes!(team::revoke_invitation))
        .routes(routes!(tokens::list, tokens::create))
        .routes(routes!(tokens::revoke))
        .routes(routes!(sets::search));
    let routes = SetKind::ALL
        .into_iter()
        .fold(routes, |routes, kind| routes.nest(&format!("/{}", kind.collection()), set_routes(kind)));
    let (router, mut document) =
        OpenApiRouter::with_openapi(Document::openapi()).nest("/api/v1", routes).split_for_parts();
    TokensAndErrors.modify(&mut document);
    router.route("/api/v1/openapi.json", get(async move || Json(document.clone())))
}

fn set_routes(kind: SetKind) -> OpenApiRouter<App> {
    let mut routes = OpenApiRouter::new()
        .routes(routes!(sets::list, sets::create))
        .routes(routes!(sets::get, sets::delete))
        .routes(routes!(sets::versions, sets::add_version))
        .routes(routes!(sets::version))
        .layer(Extension(kind));
    for operation in operations(routes.get_openapi_mut()) {
        operation.operation_id = operation.operation_id.take().map(|action| format!("{}_{action}", kind.key()));
    }
    routes
}

/// Says of every operation that it needs a token, and how it refuses.
struct TokensAndErrors;

impl Modify for TokensAndErrors {
    fn modify(&self, document: &mut openapi::OpenApi) {
        document
            .components
            .get_or_insert_default()
            .add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
        let refusal = ResponseBuilder::new()
            .description("An error")
            .content("application/json", Content::new(Some(Ref::from_schema_name("ErrorReply"))));
        let refusal = refusal.build();
        for operation in operations(document) {
            operation.security = Some(vec![openapi::SecurityRequirement::new("token", [""; 0])]);
            operation.responses.responses.insert("default".to_owned(), refusal.clone().into());
        }
    }
}

fn operations(document: &mut openapi::OpenApi) -> impl Iterator<Item = &mut openapi::path::Operation> {
    document
        .paths
        .paths
        .values_mut()
        .flat_map(|path| [&mut path.get, &mut path.post, &mut path.put, &mut path.delete])
        .flatten()
}
