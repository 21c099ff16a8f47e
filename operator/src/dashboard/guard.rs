//! Keeps other sites from reading, framing or adding to the pages.

use std::{net::IpAddr, sync::Arc};

use axum::{
    extract::{Request, State},
    http::{HeaderValue, StatusCode, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};

/// Charts are laid out by style attributes, which can fetch nothing from elsewhere.
const POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self'; \
    style-src 'self'; style-src-attr 'unsafe-inline'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";

pub async fn check(State(hosts): State<Arc<[String]>>, request: Request, next: Next) -> Response {
    let host = request
        .headers()
        .get(header::HOST)
        .and_then(|it| it.to_str().ok());
    let host = host.unwrap_or_default();
    let mut response = if is_known(host, &hosts) {
        next.run(request).await
    } else {
        let why = format!(
            "The dashboard is not served as {host:?}. Add that name to the chart's dashboard.hosts.\n"
        );
        (StatusCode::MISDIRECTED_REQUEST, why).into_response()
    };
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Any site could otherwise read a forwarded port, by pointing a name of its own at 127.0.0.1.
fn is_known(host: &str, hosts: &[String]) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority
            .host()
            .trim_matches(['[', ']'])
            .trim_end_matches('.');
        let mut known = hosts.iter().map(String::as_str).chain(["localhost"]);
        name.parse::<IpAddr>().is_ok()
            || known.any(|it| !it.is_empty() && it.eq_ignore_ascii_case(name))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_addresses_and_listed_names_are_served() {
        let hosts = [String::new(), "gpus.campus.example".to_owned()];
        for host in [
            "localhost:8081",
            "127.0.0.1",
            "[::1]:80",
            "GPUs.campus.example.",
        ] {
            assert!(is_known(host, &hosts), "{host}");
        }
        for host in [
            "",
            ":80",
            "localhost.other.example",
            "campus.example",
            "a b",
        ] {
            assert!(!is_known(host, &hosts), "{host}");
        }
    }
}
