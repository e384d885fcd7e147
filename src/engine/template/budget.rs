//! What a template may spend. Each value is paid for by its size, and an operation whose result can
//! be far larger than its operands is paid for before it runs.

use std::cell::Cell;

use minijinja::value::{Rest, ValueKind};
use minijinja::{Environment, Error, ErrorKind, State, Value, context, filters};

use super::{python, spelling};
use crate::limits::{self, Limit};

/// The names of the filters that `compile` puts into a template.
pub(super) const WEIGH: &str = "__weigh";
pub(super) const MULTIPLY: &str = "__multiply";
pub(super) const WRITE: &str = "__write";

/// What any value weighs, beside its text and its items.
const VALUE_BYTES: usize = 16;
/// How deep serde_json lets a record be.
const JSON_DEPTH: usize = 128;

/// The kind of error for every limit, and not only for that on steps.
pub(super) const PAST_LIMIT: ErrorKind = ErrorKind::OutOfFuel;

pub(super) fn past_limit(error: crate::Error) -> Error {
    Error::new(PAST_LIMIT, error.cause().to_owned())
}

/// The limits of one rendering.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    pub(super) steps: usize,
    depth: usize,
    /// The bytes of any one value.
    value: usize,
    /// The bytes of all values that are read or made.
    work: usize,
    /// The bytes that are written, also inside macros.
    written: usize,
}

impl Allowance {
    /// Enough for a chat of a few words.
    pub(super) const BASE: Self = Self {
        steps: limits::TEMPLATE_STEPS.max,
        depth: limits::TEMPLATE_DEPTH.max,
        value: limits::TEMPLATE_BYTES.max,
        work: limits::TEMPLATE_WORK.max,
        written: limits::TEMPLATE_WORK.max,
    };

    /// Real templates go through the whole chat once for each message or tool, which `turns` counts.
    /// So time may grow with that product, and text only with the chat.
    pub(super) fn for_chat(variables: &Value, turns: usize) -> Self {
        let unbounded = Self { depth: usize::MAX, value: usize::MAX, ..Self::BASE };
        let size = unbounded.weight(variables).unwrap_or(0);
        let grown = |base: usize, a: usize, b: usize| base.saturating_add(a.saturating_mul(b));
        Self {
            steps: grown(grown(Self::BASE.steps, size, 64), turns, 256 * turns).min(isize::MAX as usize),
            depth: Self::BASE.depth + JSON_DEPTH,
            value: grown(Self::BASE.value, size, 32),
            work: grown(Self::BASE.work, size, 256 * (turns + 16)),
            written: grown(Self::BASE.written, size, 64),
        }
    }

    /// Holds the rendering that this thread does next to these limits.
    pub(super) fn start(self) {
        ALLOWANCE.set(self);
        WORK.set(0);
        WRITTEN.set(0);
    }

    /// About the bytes that `value` takes when it is written out.
    fn weight(&self, value: &Value) -> Result<usize, Error> {
        let mut total = 0;
        self.add(value, 0, &mut total).map(|()| total)
    }

    fn add(&self, value: &Value, depth: usize, total: &mut usize) -> Result<(), Error> {
        *total += VALUE_BYTES + value.as_str().map_or(0, str::len);
        check(limits::TEMPLATE_BYTES, self.value, *total)?;
        check(limits::TEMPLATE_DEPTH, self.depth, depth)?;
        let Some(object) = value.as_object() else { return Ok(()) };
        let add = |item| self.add(&item, depth + 1, total);
        match object.try_iter_pairs().filter(|_| value.kind() == ValueKind::Map) {
            Some(pairs) => pairs.flat_map(<[Value; 2]>::from).try_for_each(add),
            None => object.try_iter().into_iter().flatten().try_for_each(add),
        }
    }
}

// A rendering stays on one thread, and all renderings share the filters.
thread_local! {
    static ALLOWANCE: Cell<Allowance> = const { Cell::new(Allowance::BASE) };
    static WORK: Cell<usize> = const { Cell::new(0) };
    static WRITTEN: Cell<usize> = const { Cell::new(0) };
}

fn check(limit: Limit, max: usize, count: usize) -> Result<(), Error> {
    Limit { max, ..limit }.check_so_far(count).map_err(past_limit)
}

/// Fails if one value may not have this size.
pub(super) fn hold(bytes: usize) -> Result<(), Error> {
    check(limits::TEMPLATE_BYTES, ALLOWANCE.get().value, bytes)
}

fn weight(value: &Value) -> Result<usize, Error> {
    ALLOWANCE.get().weight(value)
}

fn pay(bytes: usize) -> Result<(), Error> {
    WORK.set(WORK.get().saturating_add(bytes));
    check(limits::TEMPLATE_WORK, ALLOWANCE.get().work, WORK.get())
}

/// Pays for a value before it is made.
fn pay_ahead(bytes: usize) -> Result<(), Error> {
    check(limits::TEMPLATE_WORK, ALLOWANCE.get().written, bytes).and_then(|()| pay(bytes))
}

/// Pays for an operation that can repeat any argument, or pad to its number, for each part of `subject`.
fn pay_product(name: &str, subject: &Value, arguments: &[Value]) -> Result<(), Error> {
    let mut factor = 1usize;
    for argument in arguments {
        factor = factor.saturating_add(weight(argument)?).saturating_add(largest_number(argument));
    }
    let text = subject.as_str().unwrap_or_default();
    let repeats = match (name, arguments.first().and_then(Value::as_str)) {
        ("format", _) => {
            let widths = text.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
            factor =
                factor.saturating_add(widths.map(|digits| digits.parse().unwrap_or(usize::MAX)).max().unwrap_or(0));
            text.matches(['%', '{']).count()
        }
        ("replace", Some(old)) if subject.as_str().is_some() => text.matches(old).count(),
        ("indent", _) => python::lines(text).len(),
        // The method, whose subject is the separator.
        ("join", _) if arguments.first().is_some_and(|items| items.kind() == ValueKind::Seq) => {
            return pay_ahead(weight(subject)?.saturating_mul(arguments[0].len().unwrap_or(0)).saturating_add(factor));
        }
        ("join", _) if subject.kind() == ValueKind::Seq => subject.len().unwrap_or(0),
        // These only compare.
        ("trim" | "strip" | "lstrip" | "rstrip", _) => return pay(weight(subject)?.saturating_mul(factor)),
        _ => weight(subject)?,
    };
    pay_ahead((repeats + 1).saturating_mul(factor).saturating_add(weight(subject)?))
}

/// A number's value, or the largest among keyword arguments.
fn largest_number(argument: &Value) -> usize {
    if argument.kind() != ValueKind::Map {
        return argument.as_usize().unwrap_or(0);
    }
    let keys = argument.try_iter().into_iter().flatten();
    keys.filter_map(|key| argument.get_item(&key).ok()?.as_usize()).max().unwrap_or(0)
}

/// A lazy sequence becomes a list, as it is in Python. A long chain of them would also overflow the stack.
fn weigh(value: Value) -> Result<Value, Error> {
    pay(weight(&value)?)?;
    Ok(if value.kind() == ValueKind::Iterable { value.try_iter()?.collect() } else { value })
}

fn write(value: &Value) -> Result<Value, Error> {
    let text = spelling::text(value);
    WRITTEN.set(WRITTEN.get() + text.as_str().map_or(0, str::len));
    check(limits::TEMPLATE_WORK, ALLOWANCE.get().written, WRITTEN.get()).map(|()| text)
}

pub(super) fn install(environment: &mut Environment) {
    environment.remove_global("debug");
    environment.add_filter(WEIGH, weigh);
    environment.add_filter(WRITE, write);
    environment.add_filter(MULTIPLY, |state: &State, left: Value, right: Value| {
        for (repeated, times) in [(&left, &right), (&right, &left)] {
            if !repeated.is_number() {
                pay_ahead(weight(repeated)?.saturating_mul(largest_number(times)))?;
            }
        }
        // Compiling the expression costs about as much as this many bytes.
        pay(1024)?;
        state.env().compile_expression("left * right")?.eval(context! {left, right})
    });

    for (name, filter) in [
        ("batch", Value::from_function(filters::batch)),
        ("format", Value::from_function(filters::format)),
        ("indent", Value::from_function(python::indent)),
        ("join", Value::from_function(python::join)),
        ("replace", Value::from_function(filters::replace)),
        ("slice", Value::from_function(filters::slice)),
        ("trim", Value::from_function(python::trim)),
    ] {
        environment.add_filter(name, move |state: &State, Rest(mut arguments): Rest<Value>| {
            if let Some((subject, rest)) = arguments.split_first_mut() {
                if matches!(name, "indent" | "replace" | "trim") {
                    *subject = spelling::text(subject);
                }
                pay_product(name, subject, rest)?;
            }
            filter.call(state, &arguments)
        });
    }

    environment.set_unknown_method_callback(|state, subject, name, arguments| {
        if matches!(name, "format" | "join" | "replace" | "strip" | "lstrip" | "rstrip") {
            pay_product(name, subject, arguments)?;
        }
        python::method(state, subject, name, arguments)
    });
}
