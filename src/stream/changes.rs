//! What has changed in a reply since a UI last looked.

use crate::json::Json;

/// Where one kind of delta goes.
pub struct Channel {
    pub item: &'static str,
    /// For text inside a part: the item's list, and the part's type.
    pub part: Option<(&'static str, &'static str)>,
    pub field: &'static str,
}

/// One field of one item.
#[derive(Clone, Copy)]
pub struct Destination {
    pub position: usize,
    pub channel: &'static Channel,
    pub part: usize,
}

impl PartialEq for Destination {
    fn eq(&self, other: &Self) -> bool {
        (self.position, self.part) == (other.position, other.part)
            && std::ptr::eq(self.channel, other.channel)
    }
}

#[derive(Default)]
pub struct Changes {
    /// The first item that has changed in some other way than by `growth`. Past the last item, it
    /// stands for the reply's own fields.
    pub from: Option<usize>,
    /// Text that was added to a string, or a value to a list, in the items before that one.
    pub growth: Vec<(Destination, Json<'static>)>,
    /// Whether the answer has changed anywhere but at its end.
    pub is_text_rewritten: bool,
}

impl Changes {
    pub fn mark(&mut self, position: usize) {
        self.from = Some(self.from.unwrap_or(position).min(position));
    }

    pub fn covers(&self, position: usize) -> bool {
        self.from.is_some_and(|from| from <= position)
    }

    pub fn add_text(&mut self, to: Destination, text: &str) {
        match self.growth.last_mut() {
            _ if self.from.is_some_and(|from| from <= to.position) => {}
            Some((last, grown)) if *last == to => grown.text_mut().push_str(text),
            _ => self.growth.push((to, text.to_owned().into())),
        }
    }

    pub fn take(&mut self) -> Option<Self> {
        (self.from.is_some() || !self.growth.is_empty()).then(|| std::mem::take(self))
    }
}
