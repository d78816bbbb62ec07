//! The dashboard. Pages are rendered on the server and work without scripts. They only translate:
//! the service's operations decide who may do what.

mod browser;
mod pages;
mod show;
mod visit;

use axum::{
    Router,
    http::header,
    middleware,
    routing::{get, post},
};
use mockyard_server::App;

use self::pages::{
    account, attempt, authorize, diff, environments, join, map, runs, sessions, sets, sign_in, team, tokens,
};

pub fn pages() -> Router<App> {
    let workspace = |path: &str| format!("/w/{{workspace}}{path}");
    let environment = |path: &str| workspace(&format!("/environments/{{env_id}}{path}"));
    Router::new()
        .route("/", get(account::home))
        .route("/account", get(account::show).post(account::change_password))
        .route("/sign-in", get(sign_in::form).post(sign_in::submit))
        .route("/sign-up", get(sign_in::sign_up_form).post(sign_in::sign_up))
        .route("/sign-out", post(sign_in::sign_out))
        .route("/oidc/start", get(sign_in::start_oidc))
        .route("/oidc/callback", get(sign_in::finish_oidc))
        .route("/join", get(join::form).post(join::submit))
        .route("/authorize", get(authorize::form))
        .route(&workspace(""), get(environments::list))
        .route(&workspace("/sets/{kind}"), get(sets::list))
        .route(&workspace("/sets/{kind}/{set_id}"), get(sets::show))
        .route(&workspace("/runs"), get(runs::list))
        .route(&workspace("/runs/{run_id}"), get(runs::show))
        .route(&workspace("/runs/{run_id}/compare"), get(runs::compare))
        .route(&workspace("/runs/{run_id}/attempts/{attempt_id}"), get(attempt::show))
        .route(&workspace("/members"), get(team::members))
        .route(&workspace("/members/{member_id}/role"), post(team::set_role))
        .route(&workspace("/members/{member_id}/remove"), post(team::remove))
        .route(&workspace("/invitations"), post(team::invite))
        .route(&workspace("/invitations/{invitation_id}/revoke"), post(team::revoke_invitation))
        .route(&workspace("/tokens"), get(tokens::list).post(tokens::create))
        .route(&workspace("/tokens/{token_id}/revoke"), post(tokens::revoke))
        .route(&workspace("/usage"), get(team::usage))
        .route(&workspace("/audit"), get(team::audit))
        .route(&workspace("/authorize"), post(authorize::approve))
        .route(&environment(""), get(environments::show))
        .route(&environment("/stop"), post(environments::stop))
        .route(&environment("/redeploy"), post(environments::redeploy))
        .route(&environment("/rollback"), post(environments::roll_back))
        .route(&environment("/share"), post(environments::share))
        .route(&environment("/unshare"), post(environments::unshare))
        .route(&environment("/revisions"), get(diff::revisions))
        .route(&environment("/diff"), get(diff::show))
        .route(&environment("/map"), get(map::show))
        .route(&environment("/runs"), get(runs::of_environment))
        .route(&environment("/sessions"), get(sessions::list).post(sessions::open))
        .route(&environment("/sessions/{session}"), get(sessions::show))
        .route(&environment("/sessions/{session}/tools/{tool}"), post(sessions::call))
        .route(&environment("/sessions/{session}/fork"), post(sessions::fork))
        .route(&environment("/sessions/{session}/delete"), post(sessions::delete))
        .route_layer(middleware::from_fn(browser::guard))
        .route("/static/style.css", get(asset("text/css; charset=utf-8", include_str!("../static/style.css"))))
        .route("/static/icon.svg", get(asset("image/svg+xml", include_str!("../static/icon.svg"))))
}

fn asset(kind: &'static str, content: &'static str) -> ([(header::HeaderName, &'static str); 2], &'static str) {
    ([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "max-age=300")], content)
}
