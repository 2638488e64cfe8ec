//! What every HTTP client of teamai's starts from.

use std::sync::Arc;

use ureq::config::ConfigBuilder;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;
use ureq::{Proxy, ProxyProtocol};

/// A client that follows no redirect, since requests carry secrets. Certificates are loaded at the
/// first handshake.
pub fn config(may_use_proxy: bool) -> ConfigBuilder<AgentScope> {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds quickly")]
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    ureq::Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(concat!("teamai/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .max_redirects(0)
        .proxy(may_use_proxy.then(|| proxy(|name| std::env::var(name).ok())).flatten())
}

/// The proxy in the order that curl and git have. ureq would take `ALL_PROXY` first, and connect
/// directly if that is SOCKS, which it does not speak.
fn proxy(variable: impl Fn(&str) -> Option<String>) -> Option<Proxy> {
    let either = |name: &str| [name.to_lowercase(), name.to_owned()].map(|it| variable(&it));
    let named = ["HTTPS_PROXY", "ALL_PROXY", "HTTP_PROXY"].into_iter().flat_map(either).flatten();
    let is_http = |it: &Proxy| matches!(it.protocol(), ProxyProtocol::Http | ProxyProtocol::Https);
    let own = named.filter_map(|address| Proxy::new(&address).ok()).find(is_http)?;
    let mut proxy = Proxy::builder(own.protocol()).host(own.host()).port(own.port());
    if let Some(user) = own.username() {
        proxy = proxy.username(user).password(own.password().unwrap_or_default());
    }
    let direct = either("NO_PROXY").into_iter().flatten().next().unwrap_or_default();
    let direct = direct.split(',').map(str::trim).filter(|host| !host.is_empty());
    direct.fold(proxy, |proxy, host| proxy.no_proxy(host)).build().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(variables: &[(&str, &str)]) -> Option<Proxy> {
        proxy(|name| variables.iter().find(|it| it.0 == name).map(|it| it.1.to_owned()))
    }

    #[test]
    fn the_proxy_for_https_comes_before_the_one_for_all() {
        let socks = ("ALL_PROXY", "socks5://all.example:1080");
        let https = ("https_proxy", "http://ana:word@web.example:3128");
        let proxy = of(&[socks, https, ("NO_PROXY", "a.example, .b.example")]).unwrap();
        assert_eq!(
            (proxy.host(), proxy.port(), proxy.password()),
            ("web.example", 3128, Some("word"))
        );
        let is_direct = |url: &str| proxy.is_no_proxy(&url.parse().unwrap());
        assert!(is_direct("https://x.b.example/") && !is_direct("https://c.example/"));
        assert_eq!(of(&[socks, ("HTTP_PROXY", "web.example:80")]).unwrap().host(), "web.example");
        assert!(of(&[("HTTPS_PROXY", "")]).is_none());
    }
}
