//! Wording helpers. Text from a file passes through here before it reaches a terminal.

use std::fmt::{Display, Write};

/// How much of a token or name a message shows.
const SHOWN_CHARS: usize = 60;

/// `text` with everything escaped that could steer a terminal or reorder a line.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let steers =
            matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() || steers {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Bytes from a file, in quotes, escaped and cut to a readable length.
pub(crate) fn quoted(bytes: impl AsRef<[u8]>) -> String {
    let bytes = bytes.as_ref();
    let mut text = String::new();
    for chunk in bytes[..bytes.len().min(SHOWN_CHARS * 8)].utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02x}");
        }
    }
    if let Some((cut, _)) = text.char_indices().nth(SHOWN_CHARS) {
        text.replace_range(cut.., "…");
    }
    format!("\"{}\"", printable(&text))
}

/// `1234567` as `1,234,567`.
pub(crate) fn grouped(number: impl Display) -> String {
    let mut digits = number.to_string();
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    digits
}

/// `1 token`, `2,000 tokens`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// Two lower-case hexadecimal digits for each byte.
pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// `bytes` without the UTF-8 byte-order mark that some editors put first.
pub(crate) fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// `text` as one word of a command that a user will paste into a shell.
/// `placeholder` stands for a text that cannot be quoted.
pub(crate) fn shell_word(text: &str, placeholder: &str) -> String {
    let text = if text.starts_with('-') { format!("./{text}") } else { text.to_owned() };
    let plain = if cfg!(windows) { r"._-/:+\" } else { "._-/:@+," };
    if text.chars().all(|c| c.is_alphanumeric() || plain.contains(c)) {
        text
    } else if !cfg!(windows) {
        unix_quoted(&text)
    } else if text.contains(['"', '“', '”', '„', '$', '`', '%']) {
        // cmd.exe knows only double quotes, inside which either it or PowerShell still acts on these.
        placeholder.to_owned()
    } else {
        // A backslash before the closing quote would escape it.
        format!("\"{text}{}\"", if text.ends_with('\\') { "." } else { "" })
    }
}

/// Any text as one word for a Unix shell.
pub(crate) fn unix_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoting_escapes_and_shortens() {
        assert_eq!(quoted(b"a\x1b[2J\n\xff"), r#""a\u{1b}[2J\n\xff""#);
        assert_eq!(quoted("▁é\u{202e}"), r#""▁é\u{202e}""#);
        assert_eq!(quoted("x".repeat(9000)), format!("\"{}…\"", "x".repeat(60)));
    }

    #[test]
    fn numbers_are_grouped_in_threes() {
        let shown = [0, 999, 1000, 123_456, 1_234_567].map(grouped);
        assert_eq!(shown, ["0", "999", "1,000", "123,456", "1,234,567"]);
    }
}
