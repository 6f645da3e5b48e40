//! What a URL says about who can reach it, and which of its parts may be secret.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::OnceLock;

use url::{Host, ParseError, Url};

use super::secret::{is_secret_name, looks_like_key};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Loopback,
    Private,
    Public,
}

static ASCII_FORM: OnceLock<fn(&str) -> Option<String>> = OnceLock::new();

/// Takes the function that writes a URL's international host in ASCII. Without it, such a URL is
/// refused. Unicode's tables are a large download, and every JavaScript runtime has its own.
pub fn use_ascii_form(ascii_form: fn(&str) -> Option<String>) {
    _ = ASCII_FORM.set(ascii_form);
}

/// Parses an `http` or `https` URL. The error completes "The URL …" and never quotes it.
pub fn parse(text: &str) -> Result<Url, String> {
    // Parsing takes many times the text's size, and no server accepts a URL this long.
    const LONGEST: usize = 64 << 10;
    if text.len() > LONGEST {
        return Err(format!("is longer than {} KiB", LONGEST >> 10));
    }
    // The WHATWG parser forgives these; the providers' parsers do not.
    if text.contains(char::is_whitespace) {
        return Err("holds a space or a line break".into());
    }
    match text.split_once("://") {
        None => Err("must start with `https://`".into()),
        Some((scheme, _)) if !["http", "https"].contains(&scheme.to_ascii_lowercase().as_str()) => {
            Err("must use `https` or `http`".into())
        }
        Some(_) => parse_any_host(text).map_err(|error| format!("is not valid: {error}")),
    }
}

fn parse_any_host(text: &str) -> Result<Url, ParseError> {
    let parsed = Url::parse(text);
    let is_international = match &parsed {
        Ok(url) => url.domain().is_some_and(|name| name.contains("xn--")),
        Err(error) => *error == ParseError::IdnaError,
    };
    match ASCII_FORM.get().filter(|_| is_international) {
        Some(ascii_form) => Url::parse(&ascii_form(text).ok_or(ParseError::IdnaError)?),
        None => parsed,
    }
}

pub fn reach(url: &Url) -> Reach {
    match url.host() {
        Some(Host::Ipv4(address)) => reach_v4(address),
        Some(Host::Ipv6(address)) => reach_v6(address),
        Some(Host::Domain(name)) => reach_name(name.trim_end_matches('.')),
        None => Reach::Private,
    }
}

/// False for text that is no IP address.
pub fn is_public_address(address: &str) -> bool {
    match address.parse() {
        Ok(IpAddr::V4(address)) => reach_v4(address) == Reach::Public,
        Ok(IpAddr::V6(address)) => reach_v6(address) == Reach::Public,
        Err(_) => false,
    }
}

fn reach_v4(address: Ipv4Addr) -> Reach {
    match address.octets() {
        [0 | 127, ..] => Reach::Loopback,
        // Carrier-grade NAT (Tailscale too), benchmarking, multicast and reserved ranges.
        [100, 64..=127, ..] | [198, 18..=19, ..] | [192, 0, 0, _] | [224..=255, ..] => {
            Reach::Private
        }
        _ if address.is_private() || address.is_link_local() => Reach::Private,
        _ => Reach::Public,
    }
}

fn reach_v6(address: Ipv6Addr) -> Reach {
    match (address.to_ipv4(), address.octets()) {
        (Some(embedded), _) => reach_v4(embedded),
        // NAT64 and 6to4 lead to the IPv4 address that they hold.
        (_, [0, 0x64, 0xff, 0x9b, 0, 0, .., a, b, c, d] | [0x20, 2, a, b, c, d, ..]) => {
            reach_v4(Ipv4Addr::new(a, b, c, d))
        }
        (_, [0x20..=0x3f, ..]) => Reach::Public,
        _ => Reach::Private,
    }
}

fn reach_name(name: &str) -> Reach {
    let under = |zones: &[&str]| {
        zones.iter().find_map(|zone| {
            name.strip_suffix(zone).filter(|rest| rest.is_empty() || rest.ends_with('.'))
        })
    };
    if under(&["localhost", "localhost.localdomain", "localtest.me", "lvh.me"]).is_some() {
        Reach::Loopback
    } else if !name.contains('.')
        || under(&["local", "internal", "lan", "home.arpa", "svc", "corp", "home", "localdomain"])
            .is_some()
    {
        Reach::Private
    } else if let Some(spelt) = under(&["nip.io", "sslip.io"]) {
        // These zones answer with the address that the name spells.
        let parts: Vec<_> = spelt.split(['.', '-']).collect();
        parts
            .windows(4)
            .rev()
            .find_map(|four| four.join(".").parse().ok())
            .or_else(|| {
                let hexadecimal = parts.iter().rfind(|part| part.len() == 8)?;
                u32::from_str_radix(hexadecimal, 16).ok().map(Ipv4Addr::from)
            })
            .map_or(Reach::Public, reach_v4)
    } else {
        Reach::Public
    }
}

/// The parts of a URL that look like credentials.
pub fn secret_parts(url: &Url) -> Vec<&str> {
    let user = [url.username(), url.password().unwrap_or_default()];
    let segments = url.path().split('/').filter(|segment| looks_like_key(segment));
    let pairs = url.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('='));
    let values = pairs
        .filter(|(key, value)| is_secret_name(key) || looks_like_key(value))
        .map(|(_, value)| value);
    user.into_iter().chain(segments).chain(values).filter(|part| !part.is_empty()).collect()
}
