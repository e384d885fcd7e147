//! What a template may spend. Each value is paid for by its size, and an operation whose result can
//! be far larger than its operands is paid for before it runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use minijinja::value::{Rest, ValueKind};
use minijinja::{Environment, Error, ErrorKind, State, Value, context, filters};

use super::python;
use crate::limits;

/// The names of the filters that `compile` puts into a template.
pub(super) const WEIGH: &str = "__weigh";
pub(super) const MULTIPLY: &str = "__multiply";

/// What any value weighs, beside its text and its items.
const VALUE_BYTES: usize = 16;

pub(super) fn past_limit(error: crate::Error) -> Error {
    Error::new(ErrorKind::InvalidOperation, error.cause().to_owned())
}

#[derive(Clone, Default)]
struct Budget(Arc<AtomicUsize>);

impl Budget {
    fn pay(&self, bytes: usize) -> Result<(), Error> {
        let spent = self.0.load(Ordering::Relaxed).saturating_add(bytes);
        self.0.store(spent, Ordering::Relaxed);
        limits::TEMPLATE_WORK.check_so_far(spent).map_err(past_limit)
    }

    /// Pays for an operation that can repeat any argument, or pad to its number, for each part of `subject`.
    fn pay_product(&self, name: &str, subject: &Value, arguments: &[Value]) -> Result<(), Error> {
        let mut factor = 1usize;
        for argument in arguments {
            factor = factor.saturating_add(weight(argument)?).saturating_add(largest_number(argument));
        }
        if name == "format" {
            let widths = subject.as_str().unwrap_or_default().split(|c: char| !c.is_ascii_digit());
            let widths = widths.filter(|digits| !digits.is_empty()).map(|digits| digits.parse().unwrap_or(usize::MAX));
            factor = factor.saturating_add(widths.max().unwrap_or(0));
        }
        self.pay(weight(subject)?.saturating_mul(factor))
    }
}

/// A number's value, or the largest among keyword arguments.
fn largest_number(argument: &Value) -> usize {
    if argument.kind() != ValueKind::Map {
        return argument.as_usize().unwrap_or(0);
    }
    let keys = argument.try_iter().into_iter().flatten();
    keys.filter_map(|key| argument.get_item(&key).ok()?.as_usize()).max().unwrap_or(0)
}

/// About the bytes that `value` takes when it is written out.
fn weight(value: &Value) -> Result<usize, Error> {
    fn add(value: &Value, depth: usize, total: &mut usize) -> Result<(), Error> {
        *total += VALUE_BYTES + value.as_str().map_or(0, str::len);
        limits::TEMPLATE_BYTES.check_so_far(*total).map_err(past_limit)?;
        limits::TEMPLATE_DEPTH.check_so_far(depth).map_err(past_limit)?;
        let Some(object) = value.as_object() else { return Ok(()) };
        match object.try_iter_pairs().filter(|_| value.kind() == ValueKind::Map) {
            Some(pairs) => pairs.flat_map(<[Value; 2]>::from).try_for_each(|item| add(&item, depth + 1, total)),
            None => object.try_iter().into_iter().flatten().try_for_each(|item| add(&item, depth + 1, total)),
        }
    }
    let mut total = 0;
    add(value, 0, &mut total).map(|()| total)
}

pub(super) fn install(environment: &mut Environment) {
    let budget = Budget::default();
    environment.set_fuel(Some(limits::TEMPLATE_STEPS.max as u64));
    environment.remove_global("debug");

    let shared = budget.clone();
    environment.add_filter(WEIGH, move |value: Value| shared.pay(weight(&value)?).map(|()| value));

    let shared = budget.clone();
    environment.add_filter(MULTIPLY, move |state: &State, left: Value, right: Value| {
        for (repeated, times) in [(&left, &right), (&right, &left)] {
            if !repeated.is_number() {
                shared.pay(weight(repeated)?.saturating_mul(largest_number(times)))?;
            }
        }
        // Compiling the expression costs about as much as this many bytes.
        shared.pay(1024)?;
        state.env().compile_expression("left * right")?.eval(context! {left, right})
    });

    for (name, filter) in [
        ("batch", Value::from_function(filters::batch)),
        ("format", Value::from_function(filters::format)),
        ("indent", Value::from_function(filters::indent)),
        ("join", Value::from_function(filters::join)),
        ("replace", Value::from_function(filters::replace)),
        ("slice", Value::from_function(filters::slice)),
        ("trim", Value::from_function(filters::trim)),
    ] {
        let shared = budget.clone();
        environment.add_filter(name, move |state: &State, arguments: Rest<Value>| {
            if let Some((subject, rest)) = arguments.split_first() {
                shared.pay_product(name, subject, rest)?;
            }
            filter.call(state, &arguments)
        });
    }

    environment.set_unknown_method_callback(move |state, subject, name, arguments| {
        if matches!(name, "format" | "join" | "replace" | "strip" | "lstrip" | "rstrip" | "startswith" | "endswith") {
            budget.pay_product(name, subject, arguments)?;
        }
        python::method(state, subject, name, arguments)
    });
}
