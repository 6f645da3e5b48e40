//! A reply that is one JSON document rather than a stream.

use super::failure::{Failure, Fault};
use super::formats::Format;
use super::reply::Reply;
use crate::json::{Fields, Raw};

/// Leaves the reply open if the body does not parse, since it was most likely cut.
pub fn read(body: &str, reply: &mut Reply) {
    let Some(fields) = Fields::parse(body) else { return };
    if Format::read_body(&fields, reply) {
        return;
    }
    if Failure::is_stated(fields.get("error")) {
        reply.fail_with(fields.get("error"));
    } else if fields.has("detail") || fields.get("message").is_string() {
        // As FastAPI, OCI and AWS word an error.
        reply.fail_with(Raw::trusted(body.trim_ascii()));
    } else {
        reply.fail(Failure::new(
            Fault::Provider,
            "The reply is JSON, but not a response, a message or a session.",
            "Check the URL.",
        ));
    }
}
