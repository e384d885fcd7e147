//! From a template's text to instructions that pay for each value that they make.
//!
//! minijinja's fuel counts steps, but forty steps that double a string fill any memory.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use minijinja::machinery::{CodeGenerator, Instruction, Instructions, Token, WhitespaceConfig, parse, tokenize};
use minijinja::machinery::{Vm, make_string_output};
use minijinja::{AutoEscape, Environment, Error, Value};

use super::budget::{self, Allowance, MULTIPLY, WEIGH, WRITE};
use super::python::{self, ATTRIBUTE, CONCAT, DICT_METHODS, ESCAPE_OPERANDS, MARK_SUM};
use crate::limits;

const NAME: &str = "chat template";

/// As transformers sets it.
const WHITESPACE: WhitespaceConfig =
    WhitespaceConfig { keep_trailing_newline: false, lstrip_blocks: true, trim_blocks: true };

static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    let mut environment = Environment::new();
    // An error would otherwise copy the template's variables.
    environment.set_debug(false);
    python::install(&mut environment);
    budget::install(&mut environment);
    environment
});

/// The instructions of a template, and those of its named blocks.
type Program<'s> = (Instructions<'s>, BTreeMap<&'s str, Instructions<'s>>);

self_cell::self_cell!(
    /// A template that is ready to run.
    pub(super) struct Compiled {
        owner: String,
        #[covariant]
        dependent: Program,
    }
);

impl Compiled {
    /// It needs a large stack, which rendering does not.
    pub(super) fn of(source: &str) -> Result<Self, Error> {
        Self::try_new(prepared(source)?, |source| metered(source))
    }

    pub(super) fn render(&self, variables: Value, allowance: Allowance) -> Result<String, Error> {
        let (instructions, blocks) = self.borrow_dependent();
        let (mut environment, mut text) = (ENVIRONMENT.clone(), String::new());
        environment.set_fuel(Some(allowance.steps as u64));
        allowance.start();
        Vm::new(&environment).eval(
            instructions,
            variables,
            blocks,
            &mut make_string_output(&mut text),
            AutoEscape::None,
        )?;
        Ok(text)
    }
}

/// `source` with two changes that keep its lines and its meaning. transformers' `generation` block
/// becomes a `with` block. A filter goes before each `*`, so that the compiler cannot work out `"x" * 99999999`.
fn prepared(source: &str) -> Result<String, Error> {
    let source = source.replace("\r\n", "\n");
    let (mut result, mut copied) = (String::new(), 0);
    let (mut previous, mut tag_length) = (Token::BlockEnd, 0);
    for token in tokenize(&source, false, Default::default(), WHITESPACE) {
        // The parser will report this error, with its line.
        let Ok((token, span)) = token else { break };
        tag_length = if matches!(token, Token::BlockStart | Token::VariableStart) { 0 } else { tag_length + 1 };
        limits::TEMPLATE_TAG_PARTS.check_so_far(tag_length).map_err(budget::past_limit)?;
        let replacement = match (&previous, &token) {
            (Token::BlockStart, Token::Ident("generation")) => Some("with".to_owned()),
            (Token::BlockStart, Token::Ident("endgeneration")) => Some("endwith".to_owned()),
            (Token::ParenOpen | Token::Comma, _) => None,
            (_, Token::Mul) => Some(format!("|{WEIGH} *")),
            _ => None,
        };
        if let Some(replacement) = replacement {
            result.extend([&source[copied..span.start_offset as usize], &replacement]);
            copied = span.end_offset as usize;
        }
        previous = token;
    }
    Ok(result + &source[copied..])
}

pub(super) fn fixed_texts(source: &str) -> Vec<String> {
    let tokens = tokenize(source, false, Default::default(), WHITESPACE).map_while(Result::ok);
    let text = |(token, _)| match token {
        Token::TemplateData(text) | Token::Str(text) => Some(text.to_owned()),
        Token::String(text) => Some(text.to_string()),
        _ => None,
    };
    tokens.filter_map(text).collect()
}

fn metered(source: &str) -> Result<Program<'_>, Error> {
    let mut generator = CodeGenerator::new(NAME, source);
    generator.compile_stmt(&parse(source, NAME, Default::default(), WHITESPACE)?);
    let (main, blocks) = generator.finish();
    Ok((meter(&main), blocks.iter().map(|(&name, block)| (name, meter(block))).collect()))
}

fn meter<'s>(plain: &Instructions<'s>) -> Instructions<'s> {
    use Instruction::*;
    // The last number tells the machine to look the filter up by its name.
    let filter = |name, arguments| ApplyFilter(name, Some(arguments), !0);
    let mut metered = Instructions::new(NAME, plain.source());
    // Where each plain instruction went.
    let mut places = Vec::new();
    let mut count = 0;
    let marks_safe =
        (0..).map_while(|at| plain.get(at)).any(|it| matches!(it, ApplyFilter("safe" | "e" | "escape", ..)));
    while let Some(instruction) = plain.get(places.len() as u32) {
        let line = plain.get_line(places.len() as u32).unwrap_or(1) as u16;
        places.push(count);
        let steps = match instruction {
            EmitRaw(text) => vec![LoadConst((*text).into()), filter(WRITE, 1), Emit],
            Emit => vec![filter(WRITE, 1), Emit],
            StringConcat => vec![filter(CONCAT, 2), filter(WEIGH, 1)],
            Add if marks_safe => {
                vec![filter(ESCAPE_OPERANDS, 2), UnpackList(3), Add, filter(MARK_SUM, 2), filter(WEIGH, 1)]
            }
            GetAttr(name) if DICT_METHODS.contains(name) => {
                vec![LoadConst((*name).into()), filter(ATTRIBUTE, 2), filter(WEIGH, 1)]
            }
            // Only the attribute is read, so only that is paid for.
            Lookup(_) | GetAttr(_) if matches!(plain.get(places.len() as u32), Some(GetAttr(_))) => {
                vec![instruction.clone()]
            }
            Mul => vec![filter(MULTIPLY, 2), filter(WEIGH, 1)],
            Lookup(_) | GetAttr(_) | LoadConst(_) | Add | Slice | EndCapture | ApplyFilter(..) => {
                vec![instruction.clone(), filter(WEIGH, 1)]
            }
            CallFunction(..) | CallMethod(..) | CallObject(_) => vec![instruction.clone(), filter(WEIGH, 1)],
            _ => vec![instruction.clone()],
        };
        for step in steps {
            count = metered.add_with_line(step, line) + 1;
        }
    }
    for at in 0..count {
        if let Some(
            Iterate(target)
            | Jump(target)
            | JumpIfFalse(target)
            | JumpIfFalseOrPop(target)
            | JumpIfTrueOrPop(target)
            | BuildMacro(_, target, _),
        ) = metered.get_mut(at)
        {
            *target = places.get(*target as usize).copied().unwrap_or(count);
        }
    }
    metered
}
