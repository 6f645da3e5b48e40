//! Secrets in a command line, a comment or broken JSON, where each word says what the next one is.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::expression::{Expression, is_annotation};
use super::flags::{Next, after_flag, is_flag, is_package_runner, split_flag};
use super::marks::Marks;
use super::pairs::{hide_in_pairs, next_pair, split_pair};
use super::tokens::{Token, is_name, tokens};
use super::url::{hide_in_dsn, hide_in_url, is_release};
use super::values::{
    Holds, hide_secret, hide_value, holds, is_among, is_constant, is_path, is_shell_variable,
    is_variable, looks_like_password,
};
use crate::config::model::{looks_like_key, may_be_secret_header, without_bearer};

/// Words that follow "Bearer" in a sentence.
const PROSE: &str = "token tokens auth authentication authorization scheme prefix header headers \
    credential credentials is and or in for to with before";

#[derive(Clone, Copy, Default)]
pub struct Words {
    next: Next,
    /// Whether this is known to be a command line, where no word is prose.
    is_command: bool,
    /// Whether a map of headers or variables is open.
    in_secrets: bool,
    /// Whether the program at hand takes a package or a path after `-p`.
    is_package_runner: bool,
    depth: u8,
}

impl Words {
    pub fn command() -> Self {
        Self { is_command: true, ..Self::default() }
    }

    /// Passes over an argument that is a number, and says whether a secret was due there.
    pub fn takes_secret(&mut self) -> bool {
        std::mem::take(&mut self.next) == Next::Secret
    }

    pub fn read_text(&mut self, text: &str, marks: &mut Marks) {
        let (mut runs_on, mut expression) = (false, Expression::Other);
        for token in tokens(text) {
            let was_running_on = std::mem::take(&mut runs_on);
            let (is_due, is_fallback) = (self.next == Next::Phrase, expression.takes_secret());
            expression = if is_due { Expression::OperandDue } else { expression }.after(&token);
            match token {
                Token::Quoted(inside) if is_fallback && !is_due => {
                    self.read_credential(inside, marks)
                }
                Token::Key(name, sign) if is_due && is_annotation(name, sign) => {}
                Token::CloseBrace => self.in_secrets = false,
                Token::Key(name, sign) => self.read_key(name, sign, marks),
                Token::Quoted(inside) => self.read_argument(inside, marks),
                // An unquoted value after a colon runs on over spaces, to the next flag.
                Token::Bare(word, follows_space)
                    if !is_flag(word)
                        && (self.next == Next::Phrase || (was_running_on && follows_space)) =>
                {
                    (self.next, runs_on) = (Next::Word, true);
                    if !is_among(word, "bearer basic") && !is_shell_variable(word) {
                        hide_secret(word, marks);
                    }
                }
                Token::Bare(word, _) => self.read_argument(word, marks),
            }
        }
    }

    fn read_key(&mut self, name: &str, sign: char, marks: &mut Marks) {
        if self.next == Next::Secret || looks_like_key(name) {
            marks.hide(name);
        }
        let is_header =
            self.next == Next::Header || name.starts_with("X-") || name.starts_with("x-");
        let is_variable = sign == '=' && (self.next == Next::Variable || is_constant(name));
        self.next = match holds(name) {
            _ if is_flag(name) => after_flag(name, self.is_package_runner),
            _ if is_among(name, "headers env") => {
                self.in_secrets = true;
                Next::Word
            }
            Holds::Secret => Next::Phrase,
            _ if (self.in_secrets || is_header) && may_be_secret_header(name) => Next::Phrase,
            Holds::Unknown if is_variable => Next::Phrase,
            _ => Next::Word,
        };
    }

    /// Reads what a program gets as one argument: an item of `args`, a quoted string or a word.
    pub fn read_argument(&mut self, text: &str, marks: &mut Marks) {
        // Arguments nest, as in `sh -c "run --config='…'"`, but never this deep in earnest.
        const DEEPEST: u8 = 8;
        if self.depth == DEEPEST {
            return marks.hide(text);
        }
        self.depth += 1;
        let next = std::mem::take(&mut self.next);
        if !is_variable(text) && !is_shell_variable(text) && !self.read_announced(text, next, marks)
        {
            self.read_unannounced(text, next, marks);
        }
        self.depth -= 1;
    }

    /// Reads an argument as what the one before said it is. False if it is something else.
    fn read_announced(&mut self, text: &str, next: Next, marks: &mut Marks) -> bool {
        match next {
            // A password may start with a dash, but seldom looks like a flag.
            _ if is_flag(text)
                && (next != Next::Secret || text.len() == 2 || text.starts_with("--")) =>
            {
                return false;
            }
            Next::Secret | Next::Phrase => self.read_credential(text, marks),
            Next::Bearer
                if !is_among(text.trim_end_matches('.'), PROSE)
                    && text.contains(char::is_alphanumeric) =>
            {
                marks.hide(text)
            }
            Next::Basic if is_basic_credential(text) => marks.hide(text),
            Next::PasswordOrPort if !is_port(text) && !is_path(text) => hide_secret(text, marks),
            Next::Header if !text.starts_with('{') => match text.split_once([':', '=']) {
                Some((name, _)) if !may_be_secret_header(name) => {}
                Some((_, value)) if !value.trim().is_empty() => {
                    self.read_credential(value.trim(), marks)
                }
                // The name and the value are two arguments.
                _ if is_name(text.trim_end_matches([':', ' '])) && !looks_like_key(text) => {
                    self.next = Next::Secret
                }
                _ => return false,
            },
            Next::Variable => {
                let Some((name, value)) = split_pair(text).filter(|(name, _)| is_name(name)) else {
                    return false;
                };
                if !is_shell_variable(value) {
                    hide_value(name, value, marks);
                }
                self.next = Next::Variable;
            }
            Next::Login => match text.split_once(':') {
                Some((_, password)) if !is_port(text) && !text.contains("://") => {
                    hide_secret(password, marks)
                }
                _ => return false,
            },
            _ => return false,
        }
        true
    }

    fn read_credential(&mut self, value: &str, marks: &mut Marks) {
        if is_among(value, "bearer basic") {
            self.next = Next::Secret;
        } else if !is_shell_variable(without_bearer(value)) {
            hide_secret(value, marks);
        }
    }

    fn read_unannounced(&mut self, text: &str, next: Next, marks: &mut Marks) {
        let pair = split_pair(text).filter(|_| next != Next::Script && !text.starts_with('-'));
        let has_spaces = text.contains(char::is_whitespace);
        if let Some((flag, value)) = split_flag(text) {
            self.next = after_flag(flag, self.is_package_runner);
            if let Some(value) = value {
                if self.next == Next::Secret {
                    self.next = Next::Word;
                    self.read_credential(value, marks)
                } else {
                    self.read_argument(value, marks)
                }
            }
        } else if pair.is_some()
            && next_pair(text, if has_spaces { &[';'] } else { &[';', ',', '&'] }).is_some()
        {
            hide_in_pairs(text, &[';', ',', '&'], marks);
        } else if text.starts_with(['{', '[']) && text.contains(['"', '\'']) {
            // A whole config, whose keys could be anything.
            Self { in_secrets: true, ..*self }.read_text(text, marks);
        } else if (has_spaces && !is_spaced_url(text)) || text.starts_with(['"', '\'']) {
            let mut inner = *self;
            inner.read_text(text, marks);
            self.in_secrets |= inner.in_secrets && !self.is_command;
        } else {
            self.read_word(text, next, marks);
        }
    }

    fn read_word(&mut self, word: &str, next: Next, marks: &mut Marks) {
        if let Some((name, value)) = split_pair(word) {
            let holds = holds(name);
            if looks_like_key(name) {
                marks.hide(word);
            } else if holds == Holds::Secret || is_constant(name) {
                self.read_announced(word, Next::Variable, marks);
                self.next = Next::Word;
            } else {
                self.next = if holds == Holds::Setting { Next::Word } else { Next::Unknown };
                self.read_argument(value, marks);
            }
            return;
        }
        if word.contains("://") {
            return hide_in_url(word, marks);
        }
        if hide_in_dsn(word, marks) {
            return;
        }
        if let Some(start) = next_pair(word, &[';', '?', '&', ',', '(', ':']) {
            hide_in_pairs(&word[start + 1..], &[';', '&', ','], marks);
            return self.read_argument(&word[..start], marks);
        }
        match word.split_once(':') {
            Some((name, value))
                if is_name(name)
                    && (holds(name) == Holds::Secret
                        || self.in_secrets
                        || name.starts_with("X-")) =>
            {
                self.read_credential(value, marks)
            }
            _ => self.read_plain_word(word, next, marks),
        }
    }

    fn read_plain_word(&mut self, word: &str, next: Next, marks: &mut Marks) {
        let word = word
            .rsplit_once('@')
            .filter(|(_, end)| is_release(end))
            .map_or(word, |(package, _)| package);
        let is_suspect = (self.is_command || next == Next::Unknown) && looks_like_password(word);
        if looks_like_key(word) || is_suspect || (next == Next::Unknown && is_odd_word(word)) {
            marks.hide(word);
        }
        if next == Next::Word && !is_among(word, "run exec dlx tool") {
            self.is_package_runner = is_package_runner(word);
        }
        self.next = match word {
            "Bearer" => Next::Bearer,
            "Basic" => Next::Basic,
            "env" | "export" | "set" => Next::Variable,
            _ => Next::Word,
        };
    }
}

/// A URL whose password has a space in it, as against a command that holds a URL.
fn is_spaced_url(text: &str) -> bool {
    text.split_once("://").is_some_and(|(scheme, rest)| {
        !scheme.contains(char::is_whitespace) && rest.contains(['@', ';']) && !rest.contains(" -")
    })
}

/// A port or a mapping of ports, such as `127.0.0.1:8080:80/tcp`. A user's `1000:1000` passes too.
fn is_port(text: &str) -> bool {
    let text = text.trim_end_matches("/tcp").trim_end_matches("/udp");
    text.split([':', '.', '-']).all(|part| part.parse::<u16>().is_ok() || is_variable(part))
}

/// One run of letters and digits that is neither a word nor a small number.
fn is_odd_word(word: &str) -> bool {
    const SHORTEST: usize = 7;
    let after_first = word.as_bytes().get(1..).unwrap_or_default();
    word.len() >= SHORTEST - 1
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && !after_first.iter().all(u8::is_ascii_lowercase)
        && !word.bytes().all(|byte| byte.is_ascii_uppercase())
        && (word.len() >= SHORTEST || word.parse::<u32>().is_err())
}

/// Whether the word after "Basic" is `user:password`, in base64 or not, rather than prose.
fn is_basic_credential(word: &str) -> bool {
    let decoded = STANDARD_NO_PAD.decode(word.trim_end_matches('=')).unwrap_or_default();
    (decoded.contains(&b':') && decoded.iter().all(u8::is_ascii_graphic))
        || word.trim_end_matches(':').contains(':')
        || (is_odd_word(word)
            && word
                .trim_end_matches(|c: char| c.is_ascii_digit())
                .contains(|c: char| c.is_ascii_digit()))
        || looks_like_key(word)
}
