//! From a template's text to instructions that pay for each value that they make.
//!
//! minijinja's fuel counts steps, but forty steps that double a string fill any memory.

use std::collections::BTreeMap;

use minijinja::Error;
use minijinja::machinery::{CodeGenerator, Instruction, Instructions, Token, WhitespaceConfig, parse, tokenize};

use super::budget::{self, MULTIPLY, WEIGH};
use crate::limits;

const NAME: &str = "chat template";

/// As transformers sets it.
const WHITESPACE: WhitespaceConfig =
    WhitespaceConfig { keep_trailing_newline: false, lstrip_blocks: true, trim_blocks: true };

/// `source` with two changes that keep its lines and its meaning. transformers' `generation` block
/// becomes a `with` block. A filter goes before each `*`, so that the compiler cannot work out `"x" * 99999999`.
pub(super) fn prepared(source: &str) -> Result<String, Error> {
    let source = source.replace("\r\n", "\n");
    let (mut result, mut copied) = (String::new(), 0);
    let (mut previous, mut tag_length) = (Token::BlockEnd, 0);
    for token in tokenize(&source, false, Default::default(), WHITESPACE) {
        // The parser words this failure, with its line.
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

/// The instructions of a template, and those of its named blocks.
pub(super) fn metered(source: &str) -> Result<(Instructions<'_>, BTreeMap<&str, Instructions<'_>>), Error> {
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
    while let Some(instruction) = plain.get(places.len() as u32) {
        let line = plain.get_line(places.len() as u32).unwrap_or(1) as u16;
        places.push(count);
        let steps = match instruction {
            EmitRaw(text) => vec![LoadConst((*text).into()), filter(WEIGH, 1), Emit],
            Mul => vec![filter(MULTIPLY, 2), filter(WEIGH, 1)],
            Lookup(_) | LoadConst(_) | Add | StringConcat | EndCapture | ApplyFilter(..) => {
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
