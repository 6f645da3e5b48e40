//! What is known of a text besides its content.

use serde::Deserialize;

use crate::config::read::Language;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct File {
    pub language: Option<Language>,
    pub filename: Option<String>,
    /// Whether it was found in a folder, and so is most likely no config.
    pub is_unchosen: bool,
}

impl File {
    pub fn language(&self, text: &str) -> Language {
        let by_name = || Language::of_file(self.filename.as_deref()?);
        self.language.or_else(by_name).unwrap_or_else(|| Language::guess(text))
    }

    /// Whether other files can import its variables though it exports none.
    pub fn is_module(&self) -> bool {
        self.filename.as_deref().and_then(Language::of_file) == Some(Language::Python)
    }
}
