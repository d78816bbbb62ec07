//! `/api/v1/…`, and the OpenAPI document that describes it.

mod chunks;
mod environments;
mod scenario_sets;

use axum::{Json, Router, routing::get};
use mockyard_spec::wire::ErrorReply;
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
    info(title = "Mockyard", description = "Uploads and deploys mock environments."),
    components(schemas(ErrorReply))
)]
struct Document;

pub fn router() -> Router<App> {
    let routes = OpenApiRouter::new()
        .routes(routes!(chunks::missing))
        .routes(routes!(chunks::add))
        .routes(routes!(environments::create))
        .routes(routes!(environments::get))
        .routes(routes!(environments::add_revision))
        .routes(routes!(environments::deploy))
        .routes(routes!(scenario_sets::create))
        .routes(routes!(scenario_sets::add_version));
    let (router, mut document) =
        OpenApiRouter::with_openapi(Document::openapi()).nest("/api/v1", routes).split_for_parts();
    TokensAndErrors.modify(&mut document);
    router.route("/api/v1/openapi.json", get(async move || Json(document.clone())))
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
        for path in document.paths.paths.values_mut() {
            for operation in [&mut path.get, &mut path.post, &mut path.put, &mut path.delete].into_iter().flatten() {
                operation.security = Some(vec![openapi::SecurityRequirement::new("token", [""; 0])]);
                operation.responses.responses.insert("default".to_owned(), refusal.clone().into());
            }
        }
    }
}
