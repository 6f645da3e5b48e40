//! The cookies that one server sets, such as the one by which a load balancer pins a replica.

use super::message::Headers;

/// Of all cookies together. Many servers refuse a longer header.
const MOST_BYTES: usize = 6 << 10;
const YEAR_MS: u64 = 31_556_952_000;

/// They go back only to the URL that set them, so `Domain`, `Path` and `Secure` have nothing to decide.
#[derive(Clone, Default)]
pub struct CookieJar(Vec<(String, String)>);

impl CookieJar {
    /// Takes a reply's `Set-Cookie` headers. `now` is in milliseconds since 1970.
    pub fn keep(&mut self, headers: &Headers, now: u64) {
        for line in headers.all("set-cookie") {
            let mut parts = line.split(';').map(name_and_value);
            let Some((name, value)) = parts.next().flatten() else { continue };
            let size = name.len() + value.len();
            let is_sendable = name.bytes().chain(value.bytes()).all(|b| matches!(b, b' '..=b'~'));
            if name.is_empty() || size > MOST_BYTES || !is_sendable {
                continue;
            }
            self.0.retain(|(own, _)| own != name);
            if !is_removal(parts.flatten(), now) {
                self.0.push((name.into(), value.into()));
            }
            while self.size() > MOST_BYTES {
                self.0.remove(0);
            }
        }
    }

    /// From `Set-Cookie` lines, or from the pairs that [`Self::pairs`] gave.
    pub fn of<'a>(lines: impl Iterator<Item = &'a str>, now: u64) -> Self {
        let mut jar = Self::default();
        jar.keep(&Headers(lines.map(|line| ("set-cookie".into(), line.into())).collect()), now);
        jar
    }

    /// Each as `name=value`.
    pub fn pairs(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(name, value)| format!("{name}={value}"))
    }

    /// Adds them to a request. As in a browser, the server's value replaces one of the same name.
    pub fn add_to(&self, headers: &mut Headers) {
        if self.0.is_empty() {
            return;
        }
        let is_replaced = |pair: &str| {
            name_and_value(pair).is_some_and(|(name, _)| self.0.iter().any(|(own, _)| own == name))
        };
        let given = headers.get("cookie").unwrap_or_default().split(';').map(str::trim);
        let pairs: Vec<_> = given
            .filter(|pair| !pair.is_empty() && !is_replaced(pair))
            .map(String::from)
            .chain(self.pairs())
            .collect();
        headers.set("cookie", pairs.join("; "));
    }

    fn size(&self) -> usize {
        self.0.iter().map(|(name, value)| name.len() + value.len() + "=; ".len()).sum()
    }
}

fn name_and_value(pair: &str) -> Option<(&str, &str)> {
    pair.split_once('=').map(|(name, value)| (name.trim(), value.trim()))
}

/// A server removes a cookie with an age of zero or a date long past, so a date's year is enough.
fn is_removal<'a>(attributes: impl Iterator<Item = (&'a str, &'a str)>, now: u64) -> bool {
    let mut has_expired = false;
    for (name, value) in attributes {
        if name.eq_ignore_ascii_case("max-age")
            && let Ok(seconds) = value.parse::<i64>()
        {
            return seconds <= 0;
        }
        if name.eq_ignore_ascii_case("expires") {
            let mut years = value.split([' ', '-']).filter(|word| word.len() == 4);
            let year = years.find_map(|word| word.parse::<u64>().ok());
            has_expired = year.is_some_and(|year| year + 1 < 1970 + now / YEAR_MS);
        }
    }
    has_expired
}
