//! A JSON document that is opened only along the paths that are edited.

use std::borrow::Cow;

use super::raw::Raw;
use super::strings::quote;

#[derive(Clone, Debug)]
pub enum Json<'a> {
    /// Valid JSON text that nothing has looked into.
    Raw(Cow<'a, str>),
    Text(Cow<'a, str>),
    List(Vec<Json<'a>>),
    Object(Vec<(Cow<'a, str>, Json<'a>)>),
}

/// Builds a [`Json::Object`]: `object! { "type": "mcp", "id": id }`.
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        $crate::json::Json::Object(Vec::new())$(.and($key, $value.into()))*
    };
}
pub(crate) use object;

impl<'a> Json<'a> {
    pub const NULL: Self = Self::Raw(Cow::Borrowed("null"));

    /// Takes text that this crate wrote or has already parsed.
    pub fn trusted(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Raw(text.into())
    }

    pub fn list<T: Into<Self>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    pub fn into_owned(self) -> Json<'static> {
        let own = |text: Cow<str>| Cow::Owned(text.into_owned());
        match self {
            Self::Raw(text) => Json::Raw(own(text)),
            Self::Text(text) => Json::Text(own(text)),
            Self::List(items) => Json::List(items.into_iter().map(Self::into_owned).collect()),
            Self::Object(fields) => Json::Object(
                fields.into_iter().map(|(key, value)| (own(key), value.into_owned())).collect(),
            ),
        }
    }

    /// Parses one level of raw text.
    #[cold]
    fn open(&mut self) {
        fn opened(raw: Raw<'_>) -> Json<'_> {
            if raw.is_object() {
                Json::Object(raw.entries().map(|(key, value)| (key, value.into())).collect())
            } else if raw.is_list() {
                Json::list(raw.items())
            } else {
                raw.str().map_or(raw.into(), Json::Text)
            }
        }
        match self {
            Self::Raw(Cow::Borrowed(text)) => *self = opened(Raw::trusted(text)),
            Self::Raw(Cow::Owned(text)) => *self = opened(Raw::trusted(text)).into_owned(),
            _ => {}
        }
    }

    /// Opens the value, and replaces it if it turns out to be of another kind than `empty`.
    #[cold]
    fn coerce(&mut self, empty: Self) -> &mut Self {
        self.open();
        if std::mem::discriminant(self) != std::mem::discriminant(&empty) {
            *self = empty;
        }
        self
    }

    fn fields_mut(&mut self) -> &mut Vec<(Cow<'a, str>, Self)> {
        match self {
            Self::Object(fields) => fields,
            other => other.coerce(Self::Object(Vec::new())).fields_mut(),
        }
    }

    pub fn items_mut(&mut self) -> &mut Vec<Self> {
        match self {
            Self::List(items) => items,
            other => other.coerce(Self::List(Vec::new())).items_mut(),
        }
    }

    pub fn text_mut(&mut self) -> &mut String {
        match self {
            Self::Text(text) => text.to_mut(),
            other => other.coerce(Self::Text("".into())).text_mut(),
        }
    }

    /// The field, which is added as null if it is missing.
    pub fn field(&mut self, key: &str) -> &mut Self {
        let fields = self.fields_mut();
        let position = fields.iter().rposition(|(name, _)| name == key).unwrap_or_else(|| {
            fields.push((key.to_owned().into(), Self::NULL));
            fields.len() - 1
        });
        &mut fields[position].1
    }

    pub fn set(&mut self, key: &str, value: impl Into<Self>) {
        *self.field(key) = value.into();
    }

    #[must_use]
    pub fn with(mut self, key: &str, value: impl Into<Self>) -> Self {
        self.set(key, value);
        self
    }

    /// Adds a field that the object is known to lack. `object!` compiles smaller as calls to this.
    #[must_use]
    pub fn and(mut self, key: &'static str, value: Self) -> Self {
        self.fields_mut().push((key.into(), value));
        self
    }

    /// Whether both are the same text, which nothing has opened.
    pub fn is_raw_like(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Raw(own), Self::Raw(other)) if own == other)
    }

    pub fn remove(&mut self, key: &str) {
        self.fields_mut().retain(|(name, _)| name != key);
    }

    pub fn retain(&mut self, keep: impl Fn(&str, &Self) -> bool) {
        self.fields_mut().retain(|(key, value)| keep(key, value));
    }

    pub fn remove_nulls(&mut self) {
        self.retain(|_, value| !matches!(value, Self::Raw(text) if text == "null"));
    }

    pub fn to_text(&self) -> String {
        let mut text = String::with_capacity(self.size());
        self.write(&mut text);
        text
    }

    /// About the length of the text, so that a large document is not written by doubling.
    fn size(&self) -> usize {
        match self {
            Self::Raw(text) | Self::Text(text) => text.len() + 3,
            Self::List(items) => items.iter().map(Self::size).sum::<usize>() + 3,
            Self::Object(fields) => {
                fields.iter().map(|(key, value)| key.len() + 3 + value.size()).sum::<usize>() + 3
            }
        }
    }

    pub fn write(&self, out: &mut String) {
        match self {
            Self::Raw(text) => out.push_str(text),
            Self::Text(text) => quote(text, out),
            Self::List(items) => {
                out.push('[');
                for (index, item) in items.iter().enumerate() {
                    out.push_str(if index == 0 { "" } else { "," });
                    item.write(out);
                }
                out.push(']');
            }
            Self::Object(fields) => {
                out.push('{');
                for (index, (key, value)) in fields.iter().enumerate() {
                    out.push_str(if index == 0 { "" } else { "," });
                    quote(key, out);
                    out.push(':');
                    value.write(out);
                }
                out.push('}');
            }
        }
    }
}

impl<'a> From<Raw<'a>> for Json<'a> {
    fn from(raw: Raw<'a>) -> Self {
        Self::Raw(raw.text().into())
    }
}

impl<'a> From<Cow<'a, str>> for Json<'a> {
    fn from(text: Cow<'a, str>) -> Self {
        Self::Text(text)
    }
}

impl<'a> From<&'a str> for Json<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl<'a> From<&'a String> for Json<'a> {
    fn from(text: &'a String) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Json<'_> {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<bool> for Json<'_> {
    fn from(flag: bool) -> Self {
        Self::trusted(if flag { "true" } else { "false" })
    }
}

impl From<u64> for Json<'_> {
    fn from(number: u64) -> Self {
        Self::trusted(number.to_string())
    }
}

impl From<usize> for Json<'_> {
    fn from(number: usize) -> Self {
        Self::from(number as u64)
    }
}

impl From<serde_json::Value> for Json<'_> {
    fn from(value: serde_json::Value) -> Self {
        Self::trusted(value.to_string())
    }
}

impl<'a> From<Vec<Json<'a>>> for Json<'a> {
    fn from(items: Vec<Self>) -> Self {
        Self::List(items)
    }
}

impl<T: Into<Self>> From<Option<T>> for Json<'_> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::NULL, Into::into)
    }
}
