//! The content of a message or of a tool's output, as the parts of a prompt.

use crate::config::quoted;
use crate::json::Raw;
use crate::relay::upstream::api::Part;
use crate::relay::wire::error::ApiError;

pub fn parts(content: Raw) -> Result<Vec<Part>, ApiError> {
    match content.str() {
        Some(text) => Ok(vec![Part::Text(text.into())]),
        None => content.items().map(part).collect(),
    }
}

fn part(part: Raw) -> Result<Part, ApiError> {
    let [kind, text, error, url, detail, name, data] =
        part.pick(["type", "text", "refusal", "image_url", "detail", "filename", "file_data"]);
    if let Some(text) = text.or(error).str() {
        Ok(Part::Text(text.into()))
    } else if let Some(url) = url.str() {
        Ok(Part::Image { url: url.into(), detail: detail.str().map(String::from) })
    } else if let Some(data) = data.str() {
        Ok(file(&name.str().unwrap_or("file".into()), &data))
    } else if kind.is("input_file") {
        Err(ApiError::unsupported("input", "A file without `file_data`"))
    } else {
        Err(ApiError::invalid(
            "input",
            format!("A part of type {} has no content.", quoted(&kind.string())),
        ))
    }
}

/// `data` is a `data:` URL, or bare base64 whose type the name tells.
fn file(name: &str, data: &str) -> Part {
    let by_name = match &*name.rsplit('.').next().unwrap_or_default().to_ascii_lowercase() {
        "pdf" => "application/pdf",
        "json" => "application/json",
        "txt" | "md" | "csv" | "html" => "text/plain",
        // A PDF begins with `%PDF`.
        _ if data.starts_with("JVBER") => "application/pdf",
        _ => "application/octet-stream",
    };
    let (media_type, base64) = data
        .strip_prefix("data:")
        .and_then(|rest| rest.split_once(";base64,"))
        .unwrap_or((by_name, data));
    let media_type = media_type.split(';').next().unwrap_or(media_type).to_ascii_lowercase();
    Part::File { name: name.into(), media_type, base64: base64.into() }
}

pub fn only_text(parts: Vec<Part>) -> Result<String, ApiError> {
    let texts = parts.into_iter().map(|part| match part {
        Part::Text(text) => Ok(text),
        _ => Err(ApiError::unsupported(
            "input",
            "An image or a file outside a user's message or a tool's output",
        )),
    });
    Ok(texts.collect::<Result<Vec<_>, _>>()?.join("\n"))
}
