//! The read-only dashboard. Each page is rendered from one pass, and a script fetches it again.
//!
//! Addresses are one level deep and links are relative, so a proxy can serve it under any path.

mod course;
mod courses;
mod funding;
mod grants;
mod guard;
mod maintenance;
mod money;
mod now;
mod page;
mod parts;
mod past;
mod plot;
mod settings;
mod source;
mod visit;
mod week;
mod words;

use std::sync::Arc;

use axum::{
    Router,
    extract::State,
    http::{HeaderMap, StatusCode, Uri, header::CONTENT_TYPE},
    middleware::from_fn_with_state,
    response::{IntoResponse, Response},
    routing::get,
};
use tokio::sync::Mutex;

use self::{page::Refusal, visit::Visit};
pub use self::{settings::Settings, source::Source};

struct Dashboard {
    source: Source,
    settings: Settings,
    /// Pages are rendered one at a time, so that viewers cannot take more than one core.
    turn: Arc<Mutex<()>>,
}

type Render = fn(&Visit<'_>) -> Result<Response, Refusal>;

pub fn router(source: Source, settings: Settings) -> Router {
    let dashboard = Arc::new(Dashboard {
        source,
        settings,
        turn: Arc::default(),
    });
    let page = |render: Render| get(move |it, uri, headers| serve(it, uri, headers, render));
    let asset = |kind: &'static str, text: &'static str| {
        get(move || async move { ([(CONTENT_TYPE, kind)], text) })
    };
    Router::new()
        .route("/", page(week::page))
        .route("/now", page(|visit| Ok(now::page(visit))))
        .route("/courses", page(|visit| Ok(courses::page(visit))))
        .route("/course", page(course::page))
        .route("/money", page(money::page))
        .route("/spend.csv", page(money::download))
        .route(
            "/style.css",
            asset("text/css; charset=utf-8", include_str!("assets/style.css")),
        )
        .route(
            "/live.js",
            asset(
                "text/javascript; charset=utf-8",
                include_str!("assets/live.js"),
            ),
        )
        .route(
            "/icon.svg",
            asset("image/svg+xml", include_str!("assets/icon.svg")),
        )
        .fallback(async || Refusal::not_found("There is no such page."))
        .layer(from_fn_with_state(
            dashboard.settings.hosts.clone().into(),
            guard::check,
        ))
        .with_state(dashboard)
}

async fn serve(
    State(dashboard): State<Arc<Dashboard>>,
    uri: Uri,
    headers: HeaderMap,
    render: Render,
) -> Response {
    let Some(pass) = dashboard.source.pass().await else {
        let why = "The cluster has not been read yet. If this lasts, the operator's log says why.";
        return Refusal(StatusCode::SERVICE_UNAVAILABLE, why.into()).into_response();
    };
    let turn = dashboard.turn.clone().lock_owned().await;
    let rendered = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        let visit = Visit::new(&pass, &dashboard.settings, &uri, &headers)?;
        render(&visit)
    });
    let broken = || {
        Refusal(
            StatusCode::INTERNAL_SERVER_ERROR,
            "This page could not be made. The operator's log says why.".into(),
        )
    };
    rendered
        .await
        .unwrap_or_else(|_| Err(broken()))
        .into_response()
}
