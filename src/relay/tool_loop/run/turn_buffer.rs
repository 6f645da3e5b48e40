//! What the model says in one turn, on its way to the output.

use crate::relay::tool_loop::output::{Output, Stop, TextKind};
use crate::relay::upstream::api::Piece;

#[derive(Default)]
pub struct TurnBuffer {
    pub text: String,
    pub reasoning: String,
    pub has_refused: bool,
    pub used_provider_tool: bool,
    /// Set for a turn whose text may turn out not to be wanted.
    is_withheld: bool,
    is_shown: bool,
    /// Whether the output has any part of this turn, after which no other model can take it over.
    pub has_output: bool,
}

impl TurnBuffer {
    pub fn new(is_withheld: bool) -> Self {
        Self { is_withheld, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && !self.has_refused && !self.used_provider_tool
    }

    pub fn take(&mut self, piece: Piece, output: &mut Output) -> Result<(), Stop> {
        output.count_bytes(piece.bytes())?;
        match piece {
            Piece::Text(text) => {
                self.text.push_str(&text);
                match (self.is_shown, self.is_withheld) {
                    (true, _) => output.write(TextKind::Text, &text),
                    (false, false) if !text.trim().is_empty() => self.show(output),
                    (false, _) => Ok(()),
                }
            }
            Piece::Refusal(text) => {
                self.has_refused |= !text.is_empty();
                self.has_output |= self.has_refused;
                output.write(TextKind::Refusal, &text)
            }
            Piece::Reasoning(text) => {
                self.reasoning.push_str(&text);
                self.has_output |= !text.is_empty();
                output.write(output.reasoning, &text)
            }
            Piece::TextWasReasoning => {
                if std::mem::take(&mut self.is_shown) {
                    output.retract_text();
                }
                let text = std::mem::take(&mut self.text);
                self.take(Piece::Reasoning(text), output)
            }
            Piece::Annotation(annotation) => {
                output.annotate(annotation);
                Ok(())
            }
            Piece::EndOfMessage => {
                output.end_text("completed");
                Ok(())
            }
            Piece::ProviderItem(item) => {
                (self.used_provider_tool, self.has_output, self.is_withheld) = (true, true, false);
                output.provider_item(&item)
            }
            Piece::ProviderToolBegan => {
                self.has_output = true;
                Ok(())
            }
            Piece::Held(_) => Ok(()),
        }
    }

    /// Shows what has been held back. White space alone is not, as it would be an answer of its own.
    pub fn show(&mut self, output: &mut Output) -> Result<(), Stop> {
        if self.is_shown || self.text.trim().is_empty() {
            return Ok(());
        }
        (self.is_shown, self.has_output) = (true, true);
        output.write(TextKind::Text, &self.text)
    }
}
