//! Token counts, summed over the requests of a run.

use crate::json::{Json, Raw};

/// Adds each number in `more` to its place in `total`. Any other value replaces the earlier one.
pub fn add_usage(total: &str, more: Raw) -> String {
    sum(Raw::trusted(total), more, 0).to_text()
}

fn sum<'a>(total: Raw<'a>, more: Raw<'a>, depth: usize) -> Json<'a> {
    // Real usage objects are three levels deep, with a few dozen keys.
    const DEEPEST: usize = 4;
    const MOST_KEYS: usize = 256;
    if let Some((earlier, later)) = total.u64().zip(more.u64()) {
        return earlier.saturating_add(later).into();
    }
    if !total.is_object() || !more.is_object() || depth == DEEPEST {
        return more.or(total).into();
    }
    let earlier = total.fields();
    let mut summed = Json::from(total);
    for (key, value) in more.fields().iter().take(MOST_KEYS) {
        summed.set(key, sum(earlier.get(key), value, depth + 1));
    }
    summed
}
