//! A test root, and loopback listeners whose certificate it signs.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

pub struct Authority {
    /// The usual roots, then the test root.
    pub bundle: PathBuf,
    acceptor: TlsAcceptor,
}

impl Authority {
    pub fn new(usual_roots: &str) -> Result<Self> {
        let mut root = CertificateParams::default();
        root.distinguished_name
            .push(DnType::CommonName, "lambda-release benchmark root");
        root.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        root.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let root = CertifiedIssuer::self_signed(root, KeyPair::generate()?)?;
        let bundle = std::path::absolute("target/bench/roots.pem")?;
        std::fs::write(&bundle, format!("{usual_roots}\n{}", root.pem()))?;

        let key = KeyPair::generate()?;
        let mut server = CertificateParams::new(["127.0.0.1".to_owned()])?;
        server.use_authority_key_identifier_extension = true;
        let chain = vec![server.signed_by(&key, &root)?.der().clone()];
        // One key exchange for all, so that this unoptimised server does the same work for every client.
        let provider = CryptoProvider {
            kx_groups: vec![aws_lc_rs::kx_group::X25519],
            ..aws_lc_rs::default_provider()
        };
        let mut config = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
        // On AWS the API and the reply address are different hosts, so no session is resumed from one to the other.
        config.send_tls13_tickets = 0;
        Ok(Self {
            bundle,
            acceptor: Arc::new(config).into(),
        })
    }

    /// Serves `router` on a port of its own, and gives its address.
    pub async fn serve(&self, router: axum::Router) -> Result<String> {
        let socket = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("https://{}", socket.local_addr()?);
        tokio::spawn(
            axum::serve(
                Listener {
                    socket,
                    acceptor: self.acceptor.clone(),
                },
                router,
            )
            .into_future(),
        );
        Ok(url)
    }
}

struct Listener {
    socket: TcpListener,
    acceptor: TlsAcceptor,
}

impl Listener {
    async fn handshake(&self) -> io::Result<(TlsStream<TcpStream>, SocketAddr)> {
        let (stream, peer) = self.socket.accept().await?;
        stream.set_nodelay(true)?;
        Ok((self.acceptor.accept(stream).await?, peer))
    }
}

impl axum::serve::Listener for Listener {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            // A client that is stopped in mid-handshake is no fault of the server.
            if let Ok(accepted) = self.handshake().await {
                return accepted;
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }
}
