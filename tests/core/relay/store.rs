//! The product's own store logic, which is TypeScript, run by Node over rows that the tests hold.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

/// By key. Each is as the memory store's table has it, with its `shard`.
pub type Rows = HashMap<String, Value>;

thread_local! {
    /// It ends when its input is closed, with the test's thread.
    static NODE: RefCell<Child> = Command::new("node")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/store-process.js"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .map(RefCell::new)
        .unwrap();
}

pub fn apply(rows: &mut Rows, batch: &Value, now: u64) -> String {
    rows.retain(|_, row| row["expires_at"].as_u64() > Some(now));
    let own: Vec<_> = rows.values().filter(|row| row["shard"] == batch["shard"]).collect();
    let request = json!({ "now": now, "rows": own, "batch": batch }).to_string();
    // Node would end a line at these too.
    let request = request.replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029") + "\n";
    let mut line = String::new();
    NODE.with_borrow_mut(|node| {
        node.stdin.as_mut().unwrap().write_all(request.as_bytes()).unwrap();
        BufReader::new(node.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    });
    let (answers, changes): (Value, HashMap<String, Value>) = serde_json::from_str(&line).unwrap();
    for (key, row) in changes {
        if row.is_null() {
            rows.remove(&key)
        } else {
            rows.insert(key, row)
        };
    }
    answers.to_string()
}
