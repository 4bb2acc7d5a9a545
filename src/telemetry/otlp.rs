//! The connection to the collector, as the `OTEL_EXPORTER_OTLP_*` variables describe it.
//!
//! `opentelemetry-otlp` reads some of them itself. It knows nothing of certificates, takes an empty
//! variable for a set one, and quotes a bad URL with its password.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use http::{HeaderMap, HeaderName, HeaderValue, Uri};
use opentelemetry_otlp::tonic_types::metadata::MetadataMap;
use opentelemetry_otlp::tonic_types::transport::{Certificate, ClientTlsConfig, Identity};
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig, WithHttpConfig, WithTonicConfig};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::environment::{Variable, otlp_option, variable};

const DEFAULT_TIMEOUT_MILLIS: u32 = 10_000;
const NO_ROOTS: &str = "cannot set up TLS; if the system has no CA certificates, set OTEL_EXPORTER_OTLP_CERTIFICATE";

/// Whether spans are to be exported. Unlike the specification's default, that takes an endpoint or `otlp`.
pub fn is_wanted() -> bool {
    if variable("OTEL_SDK_DISABLED").and_then(Variable::boolean) == Some(true) {
        return false;
    }
    let mut chosen = None;
    if let Some(Variable { name, value }) = variable("OTEL_TRACES_EXPORTER") {
        for word in value.split(',') {
            let word = Variable { name: name.clone(), value: word.trim().into() };
            chosen = chosen.max(word.choice(&[("otlp", true), ("none", false)]));
        }
    }
    chosen.unwrap_or_else(|| otlp_option("ENDPOINT").next().is_some())
}

/// Call it inside a Tokio runtime, in which gRPC's connections then live.
pub fn exporter() -> anyhow::Result<SpanExporter> {
    let protocols = [("grpc", Protocol::Grpc), ("http/protobuf", Protocol::HttpBinary)];
    let protocol = otlp_option("PROTOCOL").find_map(|variable| variable.choice(&protocols));
    let protocol = protocol.unwrap_or(Protocol::HttpBinary);
    let endpoint = endpoint(protocol)?;
    let tls = if endpoint.scheme_str() == Some("https") { Some(Tls::read()?) } else { None };
    let collector = Collector { endpoint, tls, headers: headers(), timeout: timeout() };
    if protocol == Protocol::Grpc { collector.over_grpc() } else { collector.over_http() }
}

struct Collector {
    endpoint: Uri,
    tls: Option<Tls>,
    headers: HeaderMap,
    timeout: Duration,
}

impl Collector {
    fn over_grpc(self) -> anyhow::Result<SpanExporter> {
        let builder = SpanExporter::builder()
            .with_tonic()
            .with_endpoint(self.endpoint.to_string())
            .with_timeout(self.timeout)
            .with_metadata(MetadataMap::from_headers(self.headers));
        let Some(tls) = self.tls else { return Ok(builder.build()?) };
        let mut config = match tls.authorities {
            Some(pem) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem)),
            None => ClientTlsConfig::new().with_native_roots(),
        };
        if let Some(client) = tls.client {
            config = config.identity(Identity::from_pem(client.certificate, client.key));
        }
        builder.with_tls_config(config).build().context(NO_ROOTS)
    }

    fn over_http(self) -> anyhow::Result<SpanExporter> {
        let mut client = reqwest::blocking::Client::builder().timeout(self.timeout).default_headers(self.headers);
        match self.tls {
            // By default the client loads the system's CA certificates, and fails if there are none.
            None => client = client.tls_certs_only([]),
            Some(tls) => {
                if let Some(pem) = tls.authorities {
                    client = client.tls_certs_only(reqwest::Certificate::from_pem_bundle(&pem)?);
                }
                if let Some(ClientIdentity { certificate, key }) = tls.client {
                    client = client.identity(reqwest::Identity::from_pem(&[certificate, key].join(&b'\n'))?);
                }
            }
        }
        let builder = SpanExporter::builder().with_http().with_protocol(Protocol::HttpBinary);
        let builder = builder.with_endpoint(self.endpoint.to_string()).with_timeout(self.timeout);
        Ok(builder.with_http_client(client.build().context(NO_ROOTS)?).build()?)
    }
}

fn endpoint(protocol: Protocol) -> anyhow::Result<Uri> {
    let Some(Variable { name, value: mut url }) = otlp_option("ENDPOINT").next() else {
        let url = if protocol == Protocol::Grpc { "http://localhost:4317" } else { "http://localhost:4318/v1/traces" };
        return Ok(Uri::from_static(url));
    };
    if protocol == Protocol::Grpc && !url.contains("://") {
        let is_insecure = otlp_option("INSECURE").find_map(Variable::boolean).unwrap_or(false);
        url.insert_str(0, if is_insecure { "http://" } else { "https://" });
    }
    if protocol != Protocol::Grpc && name == opentelemetry_otlp::OTEL_EXPORTER_OTLP_ENDPOINT {
        url = format!("{}/v1/traces", url.trim_end_matches('/'));
    }
    match url.parse::<Uri>() {
        Ok(url) if matches!(url.scheme_str(), Some("http" | "https")) => Ok(url),
        _ => bail!("{name} must be a URL that begins with http:// or https://"),
    }
}

fn headers() -> HeaderMap {
    let mut headers = HeaderMap::new();
    let Some(variable) = otlp_option("HEADERS").next() else { return headers };
    for (name, value) in variable.pairs().unwrap_or_default() {
        match (HeaderName::try_from(name), HeaderValue::try_from(value)) {
            (Ok(name), Ok(value)) => drop(headers.insert(name, value)),
            _ => variable.warn("a list of valid HTTP headers"),
        }
    }
    headers
}

/// The SDK's batch processor has no timeout of its own, so the one that is set for it applies here.
fn timeout() -> Duration {
    // Zero means no limit.
    let millis = |variable: Variable| variable.number(0..=u32::MAX).map(|it| if it == 0 { u32::MAX } else { it });
    let exporter = otlp_option("TIMEOUT").find_map(millis).unwrap_or(DEFAULT_TIMEOUT_MILLIS);
    let processor = variable("OTEL_BSP_EXPORT_TIMEOUT").and_then(millis).unwrap_or(u32::MAX);
    Duration::from_millis(exporter.min(processor).into())
}

/// The contents of PEM files.
struct Tls {
    /// They replace the system's.
    authorities: Option<Vec<u8>>,
    client: Option<ClientIdentity>,
}

struct ClientIdentity {
    certificate: Vec<u8>,
    key: Vec<u8>,
}

impl Tls {
    fn read() -> anyhow::Result<Self> {
        let certificate = read_pem::<CertificateDer>("CLIENT_CERTIFICATE", "certificate")?;
        let client = match (certificate, read_pem::<PrivateKeyDer>("CLIENT_KEY", "private key")?) {
            (Some(certificate), Some(key)) => Some(ClientIdentity { certificate, key }),
            (None, None) => None,
            _ => bail!("set both OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and OTEL_EXPORTER_OTLP_CLIENT_KEY, or neither"),
        };
        Ok(Self { authorities: read_pem::<CertificateDer>("CERTIFICATE", "certificate")?, client })
    }
}

/// The file that an option names, which must hold a `T`.
fn read_pem<T: PemObject>(option: &str, contents: &str) -> anyhow::Result<Option<Vec<u8>>> {
    let Some(Variable { name, value: path }) = otlp_option(option).next() else { return Ok(None) };
    let pem = std::fs::read(path).with_context(|| format!("{name} must be the path of a readable file"))?;
    ensure!(T::from_pem_slice(&pem).is_ok(), "{name} must name a file with a {contents} in PEM format");
    Ok(Some(pem))
}
