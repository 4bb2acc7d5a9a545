//! The cryptography of every connection, to the API server and to a collector of traces.

use rustls::crypto::ring::{self, kx_group};

/// Call it before the first connection.
pub fn install_provider() {
    #[expect(deprecated, reason = "the Kubernetes client uses ring, and a second provider would be ambiguous")]
    let mut provider = ring::default_provider();
    // The handshake offers a key for the first. By default that is P-384, which costs 14 million instructions.
    provider.kx_groups = vec![kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];
    let _ = provider.install_default();
}
