//! The webhook's TLS listener.

use std::{net::SocketAddr, sync::Arc};

use anyhow::Context;
use axum::serve::{Listener, ListenerExt};
use tls_listener::TlsListener;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

use super::certificate::Served;

pub async fn listen(
    address: SocketAddr,
    certificate: Served,
) -> anyhow::Result<impl Listener<Addr = SocketAddr>> {
    #[expect(deprecated, reason = "it takes the provider that main has installed")]
    let config = rustls::ServerConfig::builder()
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(certificate));
    let tcp = (TcpListener::bind(address).await)
        .with_context(|| format!("cannot listen on {address}; choose another --webhook-address"))?;
    let listener = TlsListener::new(TlsAcceptor::from(Arc::new(config)), tcp);
    // Nagle's algorithm would add 40 ms to each pod.
    Ok(listener.tap_io(|stream| drop(stream.get_ref().0.set_nodelay(true))))
}
