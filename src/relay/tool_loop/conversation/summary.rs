//! A compaction item's content: a summary, encoded and not encrypted. The model reads it as the
//! user's words, so a client gains nothing by writing its own.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::json::Fields;
use crate::relay::wire::error::ApiError;

const PREFIX: &str = "mcpwire.summary.";

pub fn encode(summary: &str) -> String {
    format!("{PREFIX}{}", URL_SAFE_NO_PAD.encode(summary))
}

/// What the model is told of a compaction item.
pub fn recall(item: &Fields) -> Result<String, ApiError> {
    let content = item.string("encrypted_content");
    let bytes =
        content.strip_prefix(PREFIX).and_then(|encoded| URL_SAFE_NO_PAD.decode(encoded).ok());
    let summary = bytes.and_then(|bytes| String::from_utf8(bytes).ok()).ok_or_else(|| {
        ApiError::invalid(
            "input",
            "This compaction item was not made by this relay, so it cannot be read.",
        )
    })?;
    Ok(format!("The conversation up to here has been replaced by this summary:\n\n{summary}"))
}
