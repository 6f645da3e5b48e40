//! Values that may be secret, and the signs of a credential that warnings and the scrubber go by.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const BEARER: &str = "Bearer ";

/// A value written out, or a reference to the environment variable that holds it.
#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Secret {
    Literal(String),
    Reference(EnvReference),
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(!default)]
pub struct EnvReference {
    /// The name of the environment variable.
    pub env: String,
    /// Text to put before the variable's value, such as `Bearer `.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub prefix: String,
    /// Text to put after the variable's value.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub suffix: String,
}

/// A source of environment variables.
pub trait Env {
    fn var(&self, name: &str) -> Option<String>;
}

impl Env for HashMap<String, String> {
    fn var(&self, name: &str) -> Option<String> {
        self.get(name).cloned()
    }
}

impl Secret {
    pub fn env(name: impl Into<String>) -> Self {
        Self::Reference(EnvReference { env: name.into(), ..EnvReference::default() })
    }

    pub fn literal(&self) -> Option<&str> {
        match self {
            Self::Literal(value) => Some(value),
            Self::Reference(_) => None,
        }
    }

    pub fn variable(&self) -> Option<&str> {
        match self {
            Self::Literal(_) => None,
            Self::Reference(reference) => Some(&reference.env),
        }
    }

    /// The value, or the name of the variable that is unset or blank.
    pub fn resolve(&self, env: &dyn Env) -> Result<String, &str> {
        match self {
            Self::Literal(value) => Ok(value.clone()),
            // `echo $TOKEN | wrangler secret put` and files with CRLF both leave a line end behind.
            Self::Reference(EnvReference { env: name, prefix, suffix }) => match env.var(name) {
                Some(value) if !value.trim().is_empty() => {
                    Ok(format!("{prefix}{}{suffix}", value.trim()))
                }
                _ => Err(name),
            },
        }
    }

    /// The text that the config spells out, with `${…}` where a variable goes.
    pub fn written(&self) -> String {
        match self {
            Self::Literal(value) => value.clone(),
            Self::Reference(EnvReference { env, prefix, suffix }) => {
                format!("{prefix}${{{env}}}{suffix}")
            }
        }
    }

    /// The text that the value is known to start with.
    pub fn head(&self) -> &str {
        match self {
            Self::Literal(value) => value,
            Self::Reference(reference) => &reference.prefix,
        }
    }

    fn with_head(&self, head: String) -> Self {
        match self {
            Self::Literal(_) => Self::Literal(head),
            Self::Reference(reference) => {
                Self::Reference(EnvReference { prefix: head, ..reference.clone() })
            }
        }
    }

    pub fn has_bearer(&self) -> bool {
        strip_bearer(self.head()).is_some()
    }

    /// Whether the value starts with any authentication scheme, such as `Basic`.
    pub fn has_scheme(&self) -> bool {
        self.head().trim_start().split_once(' ').is_some_and(|(scheme, rest)| {
            !scheme.is_empty() && (self.literal().is_none() || !rest.trim().is_empty())
        })
    }

    pub fn bare(&self) -> Self {
        self.with_head(without_bearer(self.head()).to_owned())
    }

    pub fn with_bearer(&self) -> Self {
        self.with_head(format!("{BEARER}{}", without_bearer(self.head())))
    }
}

impl Default for Secret {
    fn default() -> Self {
        Self::Literal(String::new())
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Literal(_) => f.write_str("Literal(..)"),
            Self::Reference(reference) => reference.fmt(f),
        }
    }
}

/// What follows one leading `Bearer `, in any case.
pub fn strip_bearer(value: &str) -> Option<&str> {
    let (scheme, rest) = value.trim_start().split_at_checked(BEARER.len())?;
    scheme.eq_ignore_ascii_case(BEARER).then(|| rest.trim_start())
}

pub fn without_bearer(mut value: &str) -> &str {
    while let Some(rest) = strip_bearer(value) {
        value = rest;
    }
    value
}

/// Whether every runtime's `fetch` accepts this as a header value.
pub fn is_header_value(value: &str) -> bool {
    value.bytes().all(|byte| byte == b'\t' || (b' '..=b'~').contains(&byte))
}

/// Whether a word is written as variables usually are, in capitals.
pub fn is_constant_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_uppercase())
        && name
            .bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
}

/// The last word of a name such as `X-Api-Key`, `DB_PW` or `userPin`.
pub fn last_word(name: &str) -> &str {
    let starts_word = |pair: &[u8]| match pair {
        [b'a'..=b'z', b'A'..=b'Z'] => true,
        [before, _] => before.is_ascii() && !before.is_ascii_alphanumeric(),
        _ => false,
    };
    let start = name.as_bytes().windows(2).rposition(starts_word).map_or(0, |at| at + 1);
    name.get(start..).unwrap_or(name)
}

/// Whether a key, header or flag of this name usually holds a credential.
pub fn is_secret_name(name: &str) -> bool {
    const INSIDE: [&str; 10] = [
        "authoris",
        "authoriz",
        "token",
        "secret",
        "passw",
        "passphrase",
        "passcode",
        "cookie",
        "apikey",
        "bearer",
    ];
    const AT_END: [&str; 8] =
        ["key", "pass", "pwd", "auth", "credential", "credentials", "signature", "jwt"];
    const LAST_WORDS: [&str; 7] = ["sig", "pat", "pw", "pin", "otp", "psk", "creds"];
    let last = last_word(name);
    let name: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    let name = name.to_ascii_lowercase();
    INSIDE.iter().any(|word| name.contains(word))
        || AT_END.iter().any(|word| name.ends_with(word))
        || LAST_WORDS.iter().any(|word| last.eq_ignore_ascii_case(word))
}

/// Whether a value shows signs of being a credential, which is reason enough for a warning.
/// It is too little to hide by: `redact` hides all that is not plainly safe.
pub fn is_credential(name: &str, value: &str) -> bool {
    let authority = value.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    let mut pairs = value.split([';', '&', '?', ' ']).filter_map(|pair| pair.split_once('='));
    is_secret_name(name)
        || strip_bearer(value).is_some()
        || looks_like_key(value)
        || authority.is_some_and(|authority| authority.contains('@'))
        || pairs.any(|(name, _)| is_secret_name(name))
}

/// Whether the value of this header should be treated as a secret when nothing else is known.
pub fn may_be_secret_header(name: &str) -> bool {
    const PUBLIC: [&str; 5] =
        ["accept", "accept-language", "content-type", "mcp-protocol-version", "user-agent"];
    !PUBLIC.iter().any(|public| name.eq_ignore_ascii_case(public))
}

/// Whether a word starts as the keys of a well-known issuer do.
pub fn has_key_prefix(word: &str) -> bool {
    const PREFIXES: [&str; 9] =
        ["sk-", "sk_", "rk_", "ghp_", "github_pat_", "xoxb-", "xoxp-", "gsk_", "eyJ"];
    word.len() >= 12 && PREFIXES.iter().any(|prefix| word.starts_with(prefix))
}

/// Whether a word looks generated rather than written.
pub fn looks_like_key(word: &str) -> bool {
    let mixes_letters_and_digits = |run: &str| {
        run.len() >= 12
            && run.bytes().filter(u8::is_ascii_digit).count() >= 2
            && run.bytes().any(|byte| byte.is_ascii_alphabetic())
    };
    has_key_prefix(word)
        || (word.len() >= 32 && word.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-'))
        || word.split(|c: char| !c.is_ascii_alphanumeric()).any(mixes_letters_and_digits)
}
