//! What a template finds in Python and in transformers, and minijinja lacks or does otherwise.

use minijinja::value::{Kwargs, ValueKind, from_args};
use minijinja::{Environment, Error, ErrorKind, State, Value, filters};
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};

pub(super) fn install(environment: &mut Environment) {
    environment.add_function("raise_exception", |message: String| Err::<(), _>(invalid(message)));
    environment.add_function("strftime_now", strftime_now);
    environment.add_filter("tojson", tojson);
    for name in ["length", "count"] {
        environment.add_filter(name, |value: &Value| if value.is_undefined() { Ok(0) } else { filters::length(value) });
    }
    for name in ["iterable", "sequence"] {
        environment.add_test(name, |value: &Value| !value.is_none() && value.try_iter().is_ok());
    }
}

fn invalid(detail: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, detail.to_string())
}

/// A fixed day, so that the same file always gives the same result.
fn strftime_now(format: &str) -> String {
    let fields = [("%Y", "2025"), ("%y", "25"), ("%m", "01"), ("%d", "15"), ("%-d", "15"), ("%H", "12")];
    let names = [("%M", "00"), ("%S", "00"), ("%B", "January"), ("%b", "Jan"), ("%A", "Wednesday"), ("%a", "Wed")];
    fields.iter().chain(&names).fold(format.to_owned(), |text, (field, value)| text.replace(field, value))
}

/// Python's `json.dumps`, which transformers puts in the place of Jinja's filter.
fn tojson(value: &Value, _ensure_ascii: Option<bool>, options: Kwargs) -> Result<String, Error> {
    let indent: Option<usize> = options.get("indent")?;
    let spaces = " ".repeat(indent.unwrap_or(0).min(8));
    let mut json = Vec::new();
    let mut serializer = Serializer::with_formatter(&mut json, PrettyFormatter::with_indent(spaces.as_bytes()));
    value.serialize(&mut serializer).map_err(invalid)?;
    let json = String::from_utf8(json).map_err(invalid)?;
    // A line break inside a JSON string is escaped, so those that remain are layout.
    Ok(if indent.is_some() { json } else { json.replace(",\n", ", ").replace('\n', "") })
}

/// The methods of Python's strings, lists and dictionaries that change nothing. transformers forbids the others.
pub(super) fn method(state: &State, subject: &Value, name: &str, arguments: &[Value]) -> Result<Value, Error> {
    let others = || minijinja_contrib::pycompat::unknown_method_callback(state, subject, name, arguments);
    let Some(text) = subject.as_str().filter(|_| subject.kind() == ValueKind::String) else { return others() };
    let part = || from_args(arguments).map(|(part,): (&str,)| part);
    let parts = |parts: [&str; 3]| parts.into_iter().collect();
    Ok(match name {
        "count" => text.matches(part()?).count().into(),
        "index" => text.find(part()?).ok_or_else(|| invalid("substring not found"))?.into(),
        "removeprefix" => text.strip_prefix(part()?).unwrap_or(text).into(),
        "removesuffix" => text.strip_suffix(part()?).unwrap_or(text).into(),
        "partition" => {
            let part = part()?;
            parts(text.split_once(part).map_or([text, "", ""], |(before, after)| [before, part, after]))
        }
        "rpartition" => {
            let part = part()?;
            parts(text.rsplit_once(part).map_or(["", "", text], |(before, after)| [before, part, after]))
        }
        "rsplit" => {
            let (separator, most): (&str, Option<usize>) = from_args(arguments)?;
            let pieces: Vec<&str> = text.rsplitn(most.unwrap_or(usize::MAX).saturating_add(1), separator).collect();
            pieces.into_iter().rev().collect()
        }
        _ => return others(),
    })
}
