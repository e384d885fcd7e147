//! How Python writes a value as text: `str`, `repr` and `json.dumps`.

use std::fmt::Write;

use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Error, Value};

use super::budget;
use super::python::invalid;

/// Python's `str`.
pub(super) fn text(value: &Value) -> Value {
    match value.kind() {
        ValueKind::String => value.clone(),
        ValueKind::Undefined => "".into(),
        _ => repr(value).into(),
    }
}

fn items(value: &Value) -> impl Iterator<Item = Value> {
    value.try_iter().into_iter().flatten()
}

fn pairs(map: &Value) -> impl Iterator<Item = (Value, Value)> {
    map.as_object().and_then(|object| object.try_iter_pairs()).into_iter().flatten()
}

fn repr(value: &Value) -> String {
    match value.kind() {
        ValueKind::String => string_repr(value.as_str().unwrap_or_default()),
        ValueKind::Number => number(value),
        ValueKind::Seq | ValueKind::Iterable => {
            format!("[{}]", items(value).map(|item| repr(&item)).collect::<Vec<_>>().join(", "))
        }
        ValueKind::Map => {
            let pairs = pairs(value).map(|(key, item)| format!("{}: {}", repr(&key), repr(&item)));
            format!("{{{}}}", pairs.collect::<Vec<_>>().join(", "))
        }
        _ => value.to_string(),
    }
}

fn string_repr(text: &str) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let mut shown = String::from(quote);
    for c in text.chars() {
        match (c, c as u32) {
            ('\n' | '\r' | '\t' | '\\', _) => shown.extend(c.escape_default()),
            _ if c == quote => shown.extend(['\\', c]),
            _ if is_printable(c) => shown.push(c),
            (_, code @ ..0x100) => _ = write!(shown, "\\x{code:02x}"),
            (_, code @ ..0x10000) => _ = write!(shown, "\\u{code:04x}"),
            (_, code) => _ = write!(shown, "\\U{code:08x}"),
        }
    }
    shown.push(quote);
    shown
}

/// Rust took its table of printable characters from Python, and shows it only through `escape_debug`.
/// That also escapes a combining mark, unless a character comes before it.
fn is_printable(c: char) -> bool {
    if c.is_ascii() { !c.is_ascii_control() } else { format!("a{c}").escape_debug().count() == 2 }
}

/// Both languages write a float's shortest digits, and use an exponent for the same sizes. Python's has a sign and
/// two digits.
fn number(value: &Value) -> String {
    let Some(float) = f64::try_from(value.clone()).ok().filter(|_| !value.is_integer()) else {
        return value.to_string();
    };
    let shown = format!("{float:?}");
    match shown.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None => shown,
    }
}

/// `json.dumps`, which transformers puts in the place of Jinja's filter.
pub(super) fn tojson(value: &Value, ensure_ascii: Option<Value>, options: Kwargs) -> Result<String, Error> {
    let is_set = |name| options.get::<Option<Value>>(name).map(|flag| flag.is_some_and(|flag| flag.is_true()));
    let indent = options.get::<Option<Value>>("indent")?.map(|indent| match indent.as_str() {
        Some(text) => Ok(text.to_owned()),
        None => indent.as_usize().map_or(Ok(String::new()), |width| budget::hold(width).map(|()| " ".repeat(width))),
    });
    let separators = match options.get::<Option<Vec<String>>>("separators")? {
        Some(given) => given.try_into().map_err(|_| invalid("separators takes two strings"))?,
        None => [if indent.is_some() { "," } else { ", " }, ": "].map(String::from),
    };
    let mut writer = Json {
        out: String::new(),
        is_ascii: is_set("ensure_ascii")? || ensure_ascii.is_some_and(|flag| flag.is_true()),
        sorts_keys: is_set("sort_keys")?,
        indent: indent.transpose()?,
        separators,
    };
    options.assert_all_used()?;
    writer.value(value, 0).map(|()| writer.out)
}

struct Json {
    out: String,
    is_ascii: bool,
    sorts_keys: bool,
    indent: Option<String>,
    /// After an item, and after a key.
    separators: [String; 2],
}

impl Json {
    fn value(&mut self, value: &Value, depth: usize) -> Result<(), Error> {
        match value.kind() {
            ValueKind::None => self.out += "null",
            ValueKind::Bool => self.out += if value.is_true() { "true" } else { "false" },
            ValueKind::Number => self.out += &number(value),
            ValueKind::String => self.string(value.as_str().unwrap_or_default()),
            ValueKind::Seq | ValueKind::Iterable => {
                self.container(['[', ']'], items(value).map(|item| (None, item)).collect(), depth)?;
            }
            ValueKind::Map => {
                let mut pairs: Vec<_> = pairs(value).map(|(key, item)| (Some(key), item)).collect();
                if self.sorts_keys {
                    pairs.sort_by(|a, b| a.0.cmp(&b.0));
                }
                self.container(['{', '}'], pairs, depth)?;
            }
            kind => return Err(invalid(format!("a value that is {kind} cannot be written as JSON"))),
        }
        Ok(())
    }

    fn container(&mut self, ends: [char; 2], items: Vec<(Option<Value>, Value)>, depth: usize) -> Result<(), Error> {
        self.out.push(ends[0]);
        for (at, (key, item)) in items.iter().enumerate() {
            if at > 0 {
                self.out += &self.separators[0];
            }
            self.new_line(depth + 1)?;
            if let Some(key) = key {
                self.string(&text(key).to_string());
                self.out += &self.separators[1];
            }
            self.value(item, depth + 1)?;
        }
        if !items.is_empty() {
            self.new_line(depth)?;
        }
        self.out.push(ends[1]);
        Ok(())
    }

    fn new_line(&mut self, depth: usize) -> Result<(), Error> {
        if let Some(indent) = &self.indent {
            self.out.push('\n');
            self.out.extend(std::iter::repeat_n(&**indent, depth));
        }
        budget::hold(self.out.len())
    }

    fn string(&mut self, text: &str) {
        let json = serde_json::Value::from(text).to_string();
        if !self.is_ascii {
            return self.out.push_str(&json);
        }
        for unit in json.encode_utf16() {
            match unit {
                ..0x7f => self.out.push(char::from(unit as u8)),
                _ => _ = write!(self.out, "\\u{unit:04x}"),
            }
        }
    }
}
