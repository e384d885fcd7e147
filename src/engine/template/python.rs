//! What a template finds in Python and in transformers, and minijinja lacks or does otherwise.

use std::sync::Arc;

use minijinja::value::Rest;
use minijinja::value::{Kwargs, Object, ObjectRepr, ValueKind, from_args};
use minijinja::{Environment, Error, ErrorKind, State, Value, filters};

use super::spelling::{text, tojson};

/// The names of the filters that `compile` puts in the place of `~`, and around `+`.
pub(super) const CONCAT: &str = "__concat";
pub(super) const ESCAPE_OPERANDS: &str = "__escape_operands";
pub(super) const MARK_SUM: &str = "__mark_sum";
/// The name of the filter that `compile` puts in the place of an attribute that is named as one of `DICT_METHODS`.
pub(super) const ATTRIBUTE: &str = "__attribute";
pub(super) const DICT_METHODS: [&str; 5] = ["copy", "get", "items", "keys", "values"];

/// The kind of error for something that Python or Jinja has and this engine lacks.
pub(super) const LACKING: ErrorKind = ErrorKind::UnknownMethod;

/// Jinja's filters that minijinja lacks. Any other unknown filter is unknown to transformers too.
const LACKING_FILTERS: &str =
    "center filesizeformat forceescape random striptags truncate urlencode urlize wordcount wordwrap xmlattr";

pub(super) fn install(environment: &mut Environment) {
    let lacking = |name: &'static str| {
        move |_: Rest<Value>| Err::<bool, _>(Error::new(LACKING, format!("{name} is not provided here")))
    };
    LACKING_FILTERS.split(' ').for_each(|name| environment.add_filter(name, lacking(name)));
    ["cycler", "joiner", "lipsum"].into_iter().for_each(|name| environment.add_function(name, lacking(name)));
    environment.add_test("callable", lacking("callable"));
    environment.add_function("raise_exception", |message: String| Err::<(), _>(invalid(message)));
    environment.add_function("strftime_now", strftime_now);
    environment.add_filter("tojson", tojson);
    environment.add_filter(ATTRIBUTE, attribute);
    environment.add_filter("string", text);
    environment.add_filter("safe", |value: &Value| Value::from_safe_string(text(value).to_string()));
    environment.add_filter(CONCAT, |left: &Value, right: &Value| format!("{}{}", text(left), text(right)));
    environment.add_filter(ESCAPE_OPERANDS, escape_operands);
    environment
        .add_filter(MARK_SUM, |is_safe: bool, sum: Value| if is_safe { filters::safe(sum.to_string()) } else { sum });
    for name in ["e", "escape"] {
        environment.add_filter(name, escape);
    }
    for name in ["length", "count"] {
        environment.add_filter(name, |value: &Value| if value.is_undefined() { Ok(0) } else { filters::length(value) });
    }
    environment.add_filter("items", |value: &Value| {
        if value.is_undefined() { Ok(Vec::<Value>::new().into()) } else { filters::items(value) }
    });
    for name in ["iterable", "sequence"] {
        environment.add_test(name, |value: &Value| !value.is_none() && value.try_iter().is_ok());
    }
    environment.add_test("number", |value: &Value| matches!(value.kind(), ValueKind::Number | ValueKind::Bool));
}

pub(super) fn invalid(detail: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, detail.to_string())
}

/// In Python `schema.items` is the dictionary's method, also if it has such a key.
fn attribute(value: &Value, name: &str) -> Result<Value, Error> {
    // minijinja takes a namespace for a map too, and does not export its type.
    let is_namespace = value.as_object().is_some_and(|object| object.type_name().ends_with("Namespace"));
    if value.kind() != ValueKind::Map || is_namespace {
        return value.get_attr(name);
    }
    Ok(Value::from_object(Method))
}

/// A method that is named but not called. It is true, and has no items.
#[derive(Debug)]
struct Method;

impl Object for Method {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }
}

/// markupsafe's `escape`.
fn escape(value: &Value) -> Value {
    if value.is_safe() {
        return value.clone();
    }
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('\'', "&#39;"), ('"', "&#34;")];
    Value::from_safe_string(entities.iter().fold(text(value).to_string(), |text, &(c, entity)| text.replace(c, entity)))
}

/// In Python, adding a string to one that is marked as safe escapes it, and the sum is safe. This gives the two
/// operands from the right, and then whether their sum is safe.
fn escape_operands(left: Value, right: Value) -> Vec<Value> {
    if (left.is_safe() || right.is_safe()) && left.as_str().and(right.as_str()).is_some() {
        vec![escape(&right), escape(&left), true.into()]
    } else {
        vec![right, left, false.into()]
    }
}

/// Python also takes four control characters for white space.
fn is_space(c: char) -> bool {
    c.is_whitespace() || ('\x1c'..='\x1f').contains(&c)
}

fn stripped(characters: Option<&str>) -> impl Fn(char) -> bool {
    move |c| characters.map_or_else(|| is_space(c), |characters| characters.contains(c))
}

pub(super) fn trim(text: &str, characters: Option<&str>) -> String {
    text.trim_matches(stripped(characters)).to_owned()
}

/// Python's `splitlines`.
pub(super) fn lines(text: &str) -> Vec<String> {
    let ends = ['\n', '\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}'];
    text.replace("\r\n", "\n").split_terminator(ends).map(String::from).collect()
}

/// Jinja's filter, which keeps a line break at the end.
pub(super) fn indent(
    text: &str,
    width: Option<usize>,
    first: Option<bool>,
    blank: Option<bool>,
    options: Kwargs,
) -> Result<String, Error> {
    let spaces = " ".repeat(width.or(options.get("width")?).unwrap_or(4));
    let (first, blank) = (first.or(options.get("first")?), blank.or(options.get("blank")?));
    let indented = |(at, line): (usize, String)| {
        let is_indented = if at == 0 { first == Some(true) } else { blank == Some(true) || !line.is_empty() };
        if is_indented { format!("{spaces}{line}") } else { line }
    };
    let lines: Vec<String> = lines(&format!("{text}\n")).into_iter().enumerate().map(indented).collect();
    options.assert_all_used().map(|()| lines.join("\n"))
}

pub(super) fn join(items: &Value, separator: Option<&str>) -> Result<String, Error> {
    let texts: Vec<String> = items.try_iter()?.map(|item| text(&item).to_string()).collect();
    Ok(texts.join(separator.unwrap_or_default()))
}

/// A fixed day, so that the same file always gives the same result. A user's chats get today's date.
fn strftime_now(format: &str) -> String {
    let fields = [("%Y", "2025"), ("%y", "25"), ("%m", "01"), ("%d", "15"), ("%-d", "15"), ("%H", "12")];
    let names = [("%M", "00"), ("%S", "00"), ("%B", "January"), ("%b", "Jan"), ("%A", "Wednesday"), ("%a", "Wed")];
    fields.iter().chain(&names).fold(format.to_owned(), |text, (field, value)| text.replace(field, value))
}

/// The methods of Python's strings, lists and dictionaries that change nothing. transformers forbids the others.
pub(super) fn method(state: &State, subject: &Value, name: &str, arguments: &[Value]) -> Result<Value, Error> {
    let others = || minijinja_contrib::pycompat::unknown_method_callback(state, subject, name, arguments);
    let Some(text) = subject.as_str().filter(|_| subject.kind() == ValueKind::String) else { return others() };
    let part = || from_args(arguments).map(|(part,): (&str,)| part);
    let characters = || from_args(arguments).map(|(characters,): (Option<&str>,)| stripped(characters));
    // Python counts characters, not bytes.
    let place = |at: Option<usize>| at.map(|at| text[..at].chars().count() as i64);
    let parts = |parts: [&str; 3]| parts.into_iter().collect();
    Ok(match name {
        "count" => text.matches(part()?).count().into(),
        "find" => place(text.find(part()?)).unwrap_or(-1).into(),
        "rfind" => place(text.rfind(part()?)).unwrap_or(-1).into(),
        "index" => place(text.find(part()?)).ok_or_else(|| invalid("substring not found"))?.into(),
        "strip" => text.trim_matches(characters()?).into(),
        "lstrip" => text.trim_start_matches(characters()?).into(),
        "rstrip" => text.trim_end_matches(characters()?).into(),
        "splitlines" if arguments.is_empty() => lines(text).into(),
        "split" if arguments.is_empty() => text.split(is_space).filter(|word| !word.is_empty()).collect(),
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
