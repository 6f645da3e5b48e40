//! What the model says in one turn, on its way to the log.

use super::log::RunLog;
use super::step::Writing;
use crate::relay::tool_loop::output::Stop;
use crate::relay::upstream::api::Piece;
use crate::relay::wire::text_kind::TextKind;

#[derive(Default)]
pub struct TurnBuffer {
    pub text: String,
    pub reasoning: String,
    pub has_refused: bool,
    pub used_provider_tool: bool,
    /// A client that asks for a summary, as the AI SDK does, reads no other reasoning.
    wants_summary: bool,
    /// Set for a turn whose text may turn out not to be wanted.
    is_withheld: bool,
    is_shown: bool,
    /// Whether the output has any part of this turn, after which no other model can take it over.
    pub has_output: bool,
}

impl TurnBuffer {
    pub fn new(is_withheld: bool, wants_summary: bool) -> Self {
        Self { is_withheld, wants_summary, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && !self.has_refused && !self.used_provider_tool
    }

    pub fn take(&mut self, piece: Piece, log: &RunLog) -> Result<(), Stop> {
        log.count_bytes(piece.bytes())?;
        match piece {
            Piece::Text(text) => {
                self.text.push_str(&text);
                match (self.is_shown, self.is_withheld) {
                    (true, _) => log.write(Writing::Text(TextKind::Text, &text)),
                    (false, false) if !text.trim().is_empty() => self.show(log),
                    (false, _) => Ok(()),
                }
            }
            Piece::Refusal(text) => {
                self.has_refused |= !text.is_empty();
                self.has_output |= self.has_refused;
                log.write(Writing::Text(TextKind::Refusal, &text))
            }
            Piece::Reasoning(text) => {
                self.reasoning.push_str(&text);
                self.has_output |= !text.is_empty();
                let kind = if self.wants_summary { TextKind::Summary } else { TextKind::Reasoning };
                log.write(Writing::Text(kind, &text))
            }
            Piece::TextWasReasoning => {
                if std::mem::take(&mut self.is_shown) {
                    log.write(Writing::Retraction)?;
                }
                let text = std::mem::take(&mut self.text);
                self.take(Piece::Reasoning(text), log)
            }
            Piece::Annotation(annotation) => log.write(Writing::Annotation(annotation)),
            Piece::EndOfMessage => log.write(Writing::EndOfMessage),
            Piece::ProviderItem(item) => {
                (self.used_provider_tool, self.has_output, self.is_withheld) = (true, true, false);
                log.write(Writing::ProviderItem(&item))
            }
            Piece::ProviderToolBegan => {
                self.has_output = true;
                Ok(())
            }
            Piece::Held(_) => Ok(()),
        }
    }

    /// Shows what has been held back. White space alone is not, as it would be an answer of its own.
    pub fn show(&mut self, log: &RunLog) -> Result<(), Stop> {
        if self.is_shown || self.text.trim().is_empty() {
            return Ok(());
        }
        (self.is_shown, self.has_output) = (true, true);
        log.write(Writing::Text(TextKind::Text, &self.text))
    }
}
