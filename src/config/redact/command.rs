//! Secrets among a program's arguments. Any of them may be one, whatever comes before it.

use super::marks::Marks;
use super::plain::{
    Words, hide_secret, hide_value, is_ordinary, is_path, is_plain_header, is_plain_name,
    is_plain_value, list,
};
use super::url::hide_in_url;
use crate::config::model::{is_constant_name, is_secret_name};

/// Words after which the next is still a program, a package or an image.
static LAUNCHERS: Words = Words::new(|| {
    list(
        "npx npm pnpm pnpx yarn bun bunx node deno uv uvx pipx python python3 java dotnet docker \
         podman cmd c wsl env mise volta fnm run exec dlx tool x",
    )
});
/// A launcher's flags that take no value, or take the program.
static SWITCHES: Words = Words::new(|| list("-y --yes -i -t -it --rm --init -m -q --quiet -jar"));
/// A launcher's flags that take one value. After any other, it is unknown which word is the program.
static OPTIONS: Words = Words::new(|| {
    list("-e --env --env-file -v --volume --mount --name --network --directory --from --with")
});

/// A command line, as far as it has been read.
#[derive(Clone, Default)]
pub struct Command {
    is_program_due: bool,
    /// The flag whose value may come next.
    flag: String,
}

impl Command {
    pub fn start() -> Self {
        Self { is_program_due: true, flag: String::new() }
    }

    /// Reads an argument that is no string, and says whether it can be shown.
    pub fn keeps_number(&mut self, digits: &str) -> bool {
        is_plain_value(&std::mem::take(&mut self.flag), digits)
    }

    pub fn read(&mut self, word: &str, marks: &mut Marks) {
        let before = std::mem::take(&mut self.flag);
        let (flag, joined) = word.split_once('=').map_or((word, None), |(a, b)| (a, Some(b)));
        if self.is_program_due && SWITCHES.has(word) {
            return;
        }
        if is_flag(flag) {
            self.is_program_due &= joined.is_some() || OPTIONS.has(flag);
            match joined {
                Some(value) => hide_argument(flag, value, marks),
                None => self.flag = flag.to_owned(),
            }
        } else if self.is_program_due && before.is_empty() {
            let file = word.rsplit(['/', '\\']).next().unwrap_or(word);
            let is_assignment = joined.is_some() && is_constant_name(flag);
            self.is_program_due = is_assignment || LAUNCHERS.has(file.trim_end_matches(".exe"));
            if !is_program(word) {
                hide_argument("", word, marks);
            }
        } else {
            hide_argument(&before, word, marks);
        }
    }
}

/// A long flag in lower case, or one letter. In `-psecret`, the rest is a value.
pub fn is_flag(word: &str) -> bool {
    match word.as_bytes() {
        [b'-', b'-', name @ ..] => {
            name.iter().all(|byte| matches!(byte, b'a'..=b'z' | b'-' | b'_'))
        }
        [b'-', letter] => letter.is_ascii_alphabetic(),
        _ => false,
    }
}

/// Such as `server.js`, `@scope/name@1.2`, `name==1.2` or `ghcr.io/org/image:v1`.
fn is_program(word: &str) -> bool {
    let split = word.split_once("==").or(word.trim_start_matches('@').split_once(['@', ':']));
    let (name, release) = split.unwrap_or((word.trim_start_matches('@'), "latest"));
    let is_release = release == "latest"
        || release.trim_start_matches(['v', '^']).starts_with(|c: char| c.is_ascii_digit());
    !name.starts_with('-') && is_ordinary(name) && is_release && is_ordinary(release)
}

fn hide_argument(flag: &str, word: &str, marks: &mut Marks) {
    let is_header = flag == "-H" || flag.ends_with("-header");
    let is_variable = matches!(flag, "-e" | "--env");
    let named = word.split_once(if is_header { ':' } else { '=' });
    match named.filter(|(name, _)| is_plain_name(name)) {
        Some((name, value)) if is_header => {
            if !is_plain_header(name, value.trim()) {
                hide_secret(value.trim(), marks);
            }
        }
        _ if is_secret_name(flag) => hide_value(flag, word, marks),
        // Base64 ends in `=`, and is no name.
        Some((name, value))
            if (is_variable || is_constant_name(name)) && !value.trim_matches('=').is_empty() =>
        {
            hide_value(name, value, marks)
        }
        _ if word.contains("://") => hide_in_url(word, marks),
        _ if is_path(word) || (is_variable && is_constant_name(word) && is_plain_name(word)) => {}
        _ => hide_value(flag, word, marks),
    }
}
