use std::net::{SocketAddr, ToSocketAddrs};

use anyhow::{Context as _, Result};

/// `HOST:PORT`, or a port on loopback. Those of IPv4 come first.
pub(crate) fn resolve(address: &str) -> Result<Vec<SocketAddr>> {
    if let Ok(port) = address.trim_start_matches(':').parse() {
        return Ok(vec![([127, 0, 0, 1], port).into()]);
    }
    let mut found = Vec::from_iter(address.to_socket_addrs().with_context(|| {
        format!("`{address}` is no address; write a port, or one such as 127.0.0.1:8080")
    })?);
    found.sort_by_key(SocketAddr::is_ipv6);
    anyhow::ensure!(!found.is_empty(), "`{address}` has no address");
    Ok(found)
}
