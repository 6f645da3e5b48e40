//! Splits a shell script into commands and words, as a POSIX shell would before it expands them.
//!
//! A full parser is larger than all the rest, and loses where in a word each character came from.

use super::root::unparsable;
use crate::config::model::{Limit, is_variable_name, is_word_character};
use crate::config::read::{Language, Span, Unparsable};

/// Stands for an expansion. JSON takes it inside a string and as a value.
const HOLE: char = '0';

/// A word without its quotes.
#[derive(Default)]
pub struct Word {
    pub text: String,
    /// For each byte, where its character is written.
    origins: Vec<(u32, u32)>,
    /// The offset of each expansion, with the name of its variable or nothing.
    pub holes: Vec<(usize, String)>,
}

impl Word {
    pub fn place(&self, span: Span) -> Span {
        let origin = |offset: usize| {
            self.origins.get(offset).or(self.origins.last()).copied().unwrap_or_default()
        };
        let start = origin(span.start).0 as usize;
        start..if span.is_empty() { start } else { origin(span.end - 1).1 as usize }
    }

    fn push(&mut self, character: char, written: Span) {
        self.text.push(character);
        self.origins.resize(self.text.len(), (written.start as u32, written.end as u32));
    }
}

/// A pipeline.
#[derive(Default)]
pub struct Command {
    pub span: Span,
    pub words: Vec<Word>,
    /// Its here-documents and here-strings.
    pub inputs: Vec<Word>,
}

/// The commands, and where the comments are.
pub fn split(text: &str) -> Result<(Vec<Command>, Vec<Span>), Unparsable> {
    let at = text.len() - text.trim_start_matches('\u{feff}').len();
    let mut lexer = Lexer { text, at, depth: 0, commands: Vec::new(), comments: Vec::new() };
    lexer.commands_until(None)?;
    Ok((lexer.commands, lexer.comments))
}

type Read<T = ()> = Result<T, Unparsable>;

struct Lexer<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    commands: Vec<Command>,
    comments: Vec<Span>,
}

/// A here-document whose lines start after the next line end.
struct Awaited {
    command: usize,
    delimiter: String,
    is_quoted: bool,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn take(&mut self, mark: &str) -> bool {
        let is_there = self.rest().starts_with(mark);
        self.at += if is_there { mark.len() } else { 0 };
        is_there
    }

    fn next(&mut self) -> Option<char> {
        self.rest().chars().next().inspect(|character| self.at += character.len_utf8())
    }

    /// A shell takes no blanks after the backslash, but a command copied from a page has them.
    fn take_continuation(&mut self) -> bool {
        let after =
            self.rest().strip_prefix('\\').map(|rest| rest.trim_start_matches([' ', '\t', '\r']));
        let next_line = after.and_then(|rest| rest.strip_prefix('\n'));
        next_line.inspect(|rest| self.at = self.text.len() - rest.len()).is_some()
    }

    fn skip_blanks(&mut self) {
        while self.take(" ") || self.take("\t") || self.take("\r") || self.take_continuation() {}
    }

    /// The text up to `mark`, which is passed too.
    fn take_until(&mut self, mark: &str, opened: usize) -> Read<&'a str> {
        let (inside, _) = self.rest().split_once(mark).ok_or_else(|| unclosed(opened))?;
        self.at += inside.len() + mark.len();
        Ok(inside)
    }

    /// Reads to the end, or to the `)` of the substitution that was `opened`.
    fn commands_until(&mut self, opened: Option<usize>) -> Read {
        let (mut current, mut awaited, mut parentheses) = (None, Vec::new(), 0_usize);
        loop {
            self.skip_blanks();
            let start = self.at;
            match self.rest().chars().next() {
                None => return opened.map_or(Ok(()), |opened| Err(unclosed(opened))),
                Some('#') => {
                    self.at += self.rest().find('\n').unwrap_or(self.rest().len());
                    self.comments.push(start..self.at);
                }
                Some('(') if self.take("((") => _ = self.take_until("))", start)?,
                Some(mark @ ('\n' | ';' | '&' | '(' | ')')) => {
                    (self.at, current) = (self.at + 1, None);
                    match mark {
                        ')' if parentheses == 0 && opened.is_some() => return Ok(()),
                        ')' => parentheses = parentheses.saturating_sub(1),
                        '(' => parentheses += 1,
                        '\n' => awaited.drain(..).try_for_each(|next| self.here_document(&next))?,
                        _ => {}
                    }
                }
                Some(_) => {
                    let command = *current.get_or_insert_with(|| {
                        self.commands.push(Command { span: start..start, ..Command::default() });
                        self.commands.len() - 1
                    });
                    awaited.extend(self.operand(command)?);
                    self.commands[command].span.end = self.at;
                }
            }
        }
    }

    fn operand(&mut self, command: usize) -> Read<Option<Awaited>> {
        let operator = ["<<<", "<<-", "<<", "<", ">", "|"].into_iter().find(|mark| self.take(mark));
        self.skip_blanks();
        let start = self.at;
        match operator {
            None => self.word().map(|word| self.commands[command].words.push(word))?,
            Some("<<<") => self.word().map(|word| self.commands[command].inputs.push(word))?,
            Some("<<" | "<<-") => {
                let delimiter = self.word()?.text;
                let is_quoted = self.text[start..self.at].contains(['\'', '"', '\\']);
                return Ok(Some(Awaited { command, delimiter, is_quoted }));
            }
            Some(_) => {}
        }
        Ok(None)
    }

    fn word(&mut self) -> Read<Word> {
        let mut word = Word::default();
        while self.rest().starts_with(|next| !" \t\r\n;&|<>()".contains(next)) {
            let start = self.at;
            if self.take("'") {
                for (offset, character) in self.take_until("'", start)?.char_indices() {
                    let at = start + 1 + offset;
                    word.push(character, at..at + character.len_utf8());
                }
            } else if self.take("$'") {
                self.escaped(&mut word, start)?;
            } else if self.take("\"") {
                while !self.take("\"") {
                    self.character(&mut word, Some("$`\"\\"))?.ok_or_else(|| unclosed(start))?;
                }
            } else {
                self.character(&mut word, None)?;
            }
        }
        Ok(word)
    }

    /// The inside of `$'…'`.
    fn escaped(&mut self, word: &mut Word, opened: usize) -> Read {
        while !self.take("'") {
            let (start, is_escaped) = (self.at, self.take("\\"));
            match (is_escaped, self.next().ok_or_else(|| unclosed(opened))?) {
                (true, 'n') => word.push('\n', start..self.at),
                (true, 't') => word.push('\t', start..self.at),
                (false, character) | (true, character @ ('\\' | '\'' | '"')) => {
                    word.push(character, start..self.at)
                }
                (true, _) => self.hole(word, "", start),
            }
        }
        Ok(())
    }

    /// Reads one character or expansion. A backslash quotes those that are `escapable`, or any.
    fn character(&mut self, word: &mut Word, escapable: Option<&str>) -> Read<Option<()>> {
        let start = self.at;
        if self.take_continuation() {
            return Ok(Some(()));
        }
        let Some(character) = self.next() else { return Ok(None) };
        let following = self.rest().chars().next();
        match character {
            '\\' if let Some(quoted) =
                following.filter(|next| escapable.is_none_or(|all| all.contains(*next))) =>
            {
                self.at += quoted.len_utf8();
                word.push(quoted, start..self.at);
            }
            '`' => self.take_until("`", start).map(|_| self.hole(word, "", start))?,
            '$' if let Some(name) = self.expansion(start)? => self.hole(word, name, start),
            _ => word.push(character, start..self.at),
        }
        Ok(Some(()))
    }

    /// What follows a `$`: a variable's name, nothing for any other expansion, or None for none.
    fn expansion(&mut self, opened: usize) -> Read<Option<&'a str>> {
        let name = if self.take("((") {
            self.take_until("))", opened).map(|_| "")?
        } else if self.take("(") {
            if self.depth == Limit::Levels.most() {
                return Err(Unparsable::past(Limit::Levels, opened..self.at));
            }
            self.depth += 1;
            self.commands_until(Some(opened))?;
            self.depth -= 1;
            ""
        } else if self.take("{") {
            let inside = self.take_until("}", opened)?;
            inside.split_once(":?").map_or(inside, |(name, _)| name)
        } else if self
            .rest()
            .starts_with(|next: char| next.is_ascii_digit() || "@*#?!$-".contains(next))
        {
            self.at += 1;
            ""
        } else {
            let name = &self.rest()
                [..self.rest().find(|next| !is_word_character(next)).unwrap_or(self.rest().len())];
            self.at += name.len();
            return Ok(Some(name).filter(|name| !name.is_empty()));
        };
        Ok(Some(if is_variable_name(name) { name } else { "" }))
    }

    fn hole(&self, word: &mut Word, name: &str, start: usize) {
        word.holes.push((word.text.len(), name.to_owned()));
        word.push(HOLE, start..self.at);
    }

    fn here_document(&mut self, awaited: &Awaited) -> Read {
        let mut lines = Word::default();
        while let Some(line) = self.rest().split_inclusive('\n').next() {
            let end = self.at + line.len();
            if line.trim_start_matches('\t').trim_end() == awaited.delimiter {
                self.at = end;
                break;
            }
            while self.at < end {
                let start = self.at;
                if !awaited.is_quoted {
                    self.character(&mut lines, Some("$`\\"))?;
                } else if let Some(character) = self.next() {
                    lines.push(character, start..self.at);
                }
            }
        }
        self.commands[awaited.command].inputs.push(lines);
        Ok(())
    }
}

fn unclosed(opened: usize) -> Unparsable {
    unparsable(Language::Shell, "this is never closed", opened..opened + 1)
}
