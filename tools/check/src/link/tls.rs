//! TLS for `--ca-file`, trusting what curl and Node trust.
//!
//! rustls refuses two things that a plain `openssl req -x509` produces and that they accept: a
//! server certificate that is marked as an authority, and a host named only by the Common Name.
//! ureq cannot be given another verifier, so this is also its connector.

use std::io::{Read, Write};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, ClientConnection, DigitallySignedStruct, Error, RootCertStore,
    SignatureScheme, StreamOwned,
};
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, Either, LazyBuffers, NextTimeout, Transport,
    TransportAdapter,
};

pub fn provider() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "ring lacks post-quantum keys, but the runtime already builds it")]
    Arc::new(rustls::crypto::ring::default_provider())
}

/// The certificates that the user trusts, in place of Mozilla's.
#[derive(Clone, Debug)]
pub struct Trust(Arc<ClientConfig>);

impl Trust {
    pub fn from_pem(pem: &str) -> Result<Trust, String> {
        let given: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
        let given = given.map_err(|error| error.to_string())?;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(given.iter().cloned());
        let standard = WebPkiServerVerifier::builder_with_provider(roots.into(), provider());
        let standard = standard.build().map_err(|_| "it holds no PEM certificate")?;
        let config = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Verifier { standard, given }));
        Ok(Trust(config.with_no_client_auth().into()))
    }
}

#[derive(Debug)]
struct Verifier {
    standard: Arc<WebPkiServerVerifier>,
    given: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let refusal = match self.standard.verify_server_cert(leaf, chain, host, ocsp, now) {
            Err(Error::InvalidCertificate(refusal)) => refusal,
            other => return other,
        };
        // webpki checks the dates before either of these, and the chain before the name.
        match &refusal {
            CertificateError::NotValidForNameContext { .. } => {}
            CertificateError::Other(error)
                if matches!(error.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
                    && self.given.contains(leaf) => {}
            _ => return Err(refusal.into()),
        }
        if !has_only_common_name(leaf, host) {
            verify_server_name(&ParsedCertificate::try_from(leaf)?, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.standard.verify_tls12_signature(message, leaf, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.standard.verify_tls13_signature(message, leaf, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.standard.supported_verify_schemes()
    }
}

/// Whether the certificate lists no DNS names, and its subject's Common Name is `host`.
fn has_only_common_name(leaf: &CertificateDer<'_>, host: &ServerName<'_>) -> bool {
    /// The object identifier 2.5.4.3, in DER.
    const COMMON_NAME: &[u8] = &[6, 3, 0x55, 4, 3];
    let (Ok(leaf), ServerName::DnsName(host)) = (webpki::EndEntityCert::try_from(leaf), host)
    else {
        return false;
    };
    let host = host.as_ref().as_bytes();
    // After the identifier come the string's tag, its length and its text.
    let is_host = |attribute: &[u8]| match attribute.strip_prefix(COMMON_NAME) {
        Some([_, length, name @ ..]) => {
            usize::from(*length) == name.len() && name.eq_ignore_ascii_case(host)
        }
        _ => false,
    };
    leaf.valid_dns_names().next().is_none()
        && leaf.subject().windows(COMMON_NAME.len() + 2 + host.len()).any(is_host)
}

impl<Socket: Transport> Connector<Socket> for Trust {
    type Out = Either<Socket, Encrypted>;

    fn connect(
        &self,
        details: &ConnectionDetails,
        socket: Option<Socket>,
    ) -> Result<Option<Self::Out>, ureq::Error> {
        let socket = match socket {
            Some(socket) if details.needs_tls() => socket,
            plain => return Ok(plain.map(Either::A)),
        };
        let host = details.uri.host().unwrap_or_default().trim_matches(['[', ']']).to_owned();
        let host = host.try_into().map_err(|_| ureq::Error::Tls("the host's name is invalid"))?;
        let session = ClientConnection::new(Arc::clone(&self.0), host)?;
        let socket = TransportAdapter::new(socket.boxed(), details.current_time.clone());
        let config = details.config;
        Ok(Some(Either::B(Encrypted {
            stream: StreamOwned::new(session, socket),
            buffers: LazyBuffers::new(config.input_buffer_size(), config.output_buffer_size()),
        })))
    }
}

/// A connection with no timeouts of its own: the caller's deadline covers it.
pub struct Encrypted {
    stream: StreamOwned<ClientConnection, TransportAdapter>,
    buffers: LazyBuffers,
}

impl std::fmt::Debug for Encrypted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Encrypted").finish_non_exhaustive()
    }
}

impl Transport for Encrypted {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, length: usize, _: NextTimeout) -> Result<(), ureq::Error> {
        self.stream.write_all(&self.buffers.output()[..length])?;
        Ok(self.stream.flush()?)
    }

    fn await_input(&mut self, _: NextTimeout) -> Result<bool, ureq::Error> {
        let length = self.stream.read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(length);
        Ok(length > 0)
    }

    fn is_open(&mut self) -> bool {
        self.stream.sock.get_mut().is_open()
    }

    fn is_tls(&self) -> bool {
        true
    }
}
