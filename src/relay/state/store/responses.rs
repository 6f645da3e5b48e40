//! What takes all of an owner's shards: listing their responses, and erasing them.

use std::cell::Cell;

use super::batches::Store;
use super::operation::{Key, Operation};
use crate::json::Raw;
use crate::relay::state::records::{
    ItemOrigin, KeptSession, Kind, ProviderRun, Record, ResponseRecord, Tombstone,
};
use crate::relay::wire::error::ApiError;

pub struct Listed {
    order: u64,
    pub id: String,
    pub bytes: usize,
}

/// A new response's place in its owner's list. Those that an isolate begins within a millisecond keep their order.
pub fn next_order(now_ms: u64) -> u64 {
    thread_local!(static LAST: Cell<u64> = const { Cell::new(0) });
    let (last, first) = (LAST.get(), now_ms * 1000);
    LAST.set(if (first..first + 999).contains(&last) { last + 1 } else { first });
    LAST.get()
}

/// Reads the answer to [`Operation::Members`], or one turn of a chain.
pub fn values<R: Record>(list: Option<&str>) -> Result<Vec<R>, ApiError> {
    Raw::trusted(list.unwrap_or_default()).items().map(|value| R::decode(&value.string())).collect()
}

impl Store {
    /// The newest responses, or those that follow `after` in the list.
    pub async fn list(&self, count: usize, after: Option<&str>) -> Result<Vec<Listed>, ApiError> {
        const LAST_EXACT: u64 = 1 << 53;
        let mut before = (LAST_EXACT, String::new());
        if let Some(id) = after {
            let found =
                self.run(vec![Operation::Get(Key::of::<Tombstone>(id))]).await?.pop().flatten();
            let order =
                found.as_deref().map(Tombstone::decode).transpose()?.and_then(|found| found.order);
            before = (order.ok_or_else(|| ApiError::unknown_id("after", "response"))?, id.into());
        }
        let shards = self.run_everywhere(&[Operation::List { count, before }]).await?;
        let entries = shards
            .iter()
            .flatten()
            .flatten()
            .flat_map(|shard| Raw::trusted(shard).items())
            .filter_map(|entry| {
                let mut parts = entry.items();
                let (order, id) = (parts.next()?.u64()?, parts.next()?.str()?.into());
                Some(Listed { order, id, bytes: parts.next()?.u64()?.try_into().ok()? })
            });
        let mut listed: Vec<_> = entries.collect();
        listed.sort_unstable_by(|a, b| (b.order, &b.id).cmp(&(a.order, &a.id)));
        listed.truncate(count);
        Ok(listed)
    }

    /// Erases a response with its items and approvals, and ends its run. Returns its MCP sessions.
    pub async fn erase(
        &self,
        id: &str,
        response: &ResponseRecord,
    ) -> Result<Vec<KeptSession>, ApiError> {
        let tombstone = Tombstone { order: response.order };
        let erasing = Operation::Erase { response_id: id.into(), value: tombstone.encode() };
        match response {
            ResponseRecord { origin: ItemOrigin::Relay, shown: Some(_), .. } => {
                let found = self.run(vec![Operation::members(id, Kind::Session, None), erasing]);
                return Ok(values(found.await?.swap_remove(0).as_deref()).unwrap_or_default());
            }
            // A provider's ids need not end alike. Its own shard comes last, so that a failure can be tried again.
            ResponseRecord { servers: Some(_), .. } => {
                self.run_everywhere_ending_at(id, erasing).await?
            }
            // In version 1 no row knew its response.
            _ => _ = self.run(vec![Operation::put(id, &tombstone)]).await?,
        }
        Ok(Vec::new())
    }

    /// Erases all but the `kept` kinds and the budget, and ends every run. Returns what is left
    /// elsewhere: the runs at providers, and the MCP sessions.
    pub async fn clear(
        &self,
        kept: &[Kind],
    ) -> Result<(Vec<ProviderRun>, Vec<KeptSession>), ApiError> {
        let max_bytes = self.limits.max_body_bytes as usize;
        let all = |kind| Operation::Members { response_id: None, kind, after: None, max_bytes };
        let clearing = Operation::Clear { kept: [kept, &[Kind::Counter]].concat() };
        let shards =
            self.run_everywhere(&[all(Kind::ProviderRun), all(Kind::Session), clearing]).await?;
        Ok((values_at(&shards, 0), values_at(&shards, 1)))
    }
}

fn values_at<R: Record>(shards: &[Vec<Option<String>>], place: usize) -> Vec<R> {
    let lists = shards.iter().filter_map(|answers| answers.get(place));
    lists.flat_map(|list| values(list.as_deref()).unwrap_or_default()).collect()
}
