//! What surrounds every page, and the page of a refusal.

use axum::{
    http::StatusCode,
    response::{Html, IntoResponse, Response},
};
use maud::{DOCTYPE, Markup, html};

const TABS: [(&str, &str); 4] = [
    ("", "Week"),
    ("now", "Now"),
    ("courses", "Courses"),
    ("money", "Money"),
];

pub struct Refusal(pub StatusCode, pub String);

impl Refusal {
    pub fn bad(why: impl Into<String>) -> Self {
        Self(StatusCode::BAD_REQUEST, why.into())
    }

    pub fn not_found(why: impl Into<String>) -> Self {
        Self(StatusCode::NOT_FOUND, why.into())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self(status, why) = self;
        let title = status.canonical_reason().unwrap_or_default();
        let content = html! { h1 { (title) } p { (why) } };
        (
            status,
            frame(title, "", |page| format!("./{page}"), &content),
        )
            .into_response()
    }
}

pub(super) fn frame(
    title: &str,
    tab: &str,
    link: impl Fn(&str) -> String,
    content: &Markup,
) -> Html<String> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Schoolbell" }
                link rel="icon" href="./icon.svg";
                link rel="stylesheet" href="./style.css";
                script type="module" src="./live.js" {}
            }
            body {
                a.skip href="#main" { "Skip to the content" }
                header {
                    span.brand { img src="./icon.svg" alt="" width="22" height="22"; "Schoolbell" }
                    nav aria-label="Pages" {
                        @for (page, name) in TABS {
                            a href=(link(page)) aria-current=[(name == tab).then_some("page")] { (name) }
                        }
                    }
                    label.live hidden { input #live type="checkbox" checked; " Live" }
                }
                p #lost .trouble role="status" {}
                main #main tabindex="-1" { (content) }
            }
        }
    };
    Html(page.into_string())
}
