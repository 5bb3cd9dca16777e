//! Why the server can't start, or can't reload its files.

/// Its text names the cause and, for a mistake in a file, the file and the line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) String);

/// Somebody else's text, made short and safe for a message.
pub(crate) fn quote(text: &str) -> String {
    let shown: String = text.chars().take(100).collect();
    format!("{shown:?}{}", if shown.len() < text.len() { "..." } else { "" })
}
