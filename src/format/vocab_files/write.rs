//! Writes these files where a slow class gives exactly the pipeline's ids with them.

use std::io::{self, Write};

use serde_json::{Map, Value};

use super::{MERGES_TXT, VOCAB_JSON, VOCAB_TXT};
use crate::format::Content;
use crate::format::chunks::Chunks;
use crate::format::tokenizer_json::is_berts_wordpiece;
use crate::known::pre_tokenizers::PreTokenizer;
use crate::tokenizer::{Kind, Normalizer, Pipeline, Splitter};

struct File<'a> {
    pipeline: &'a Pipeline,
    write: fn(&Pipeline, &mut Chunks) -> io::Result<()>,
}

impl Content for File<'_> {
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut chunks = Chunks::new(out);
        (self.write)(self.pipeline, &mut chunks)?;
        chunks.finish()
    }
}

/// The files for `GPT2Tokenizer`, `Qwen2Tokenizer` or `BertTokenizer`, each of which has fixed steps.
/// `model` has the settings of the tokenizer.json's model.
pub(in crate::format) fn exact_files<'a>(
    pipeline: &'a Pipeline,
    model: &Map<String, Value>,
) -> Vec<(&'static str, Box<dyn Content + 'a>)> {
    let file = |name, write| (name, Box::new(File { pipeline, write }) as Box<dyn Content>);
    let vocab = &pipeline.vocab;
    let is_qwen2 = || PreTokenizer::named("qwen2").is_some_and(|pre| pre.steps() == pipeline.splitter);
    let is_plain_bpe = || {
        let merges = pipeline.model.merges();
        merges.is_some_and(|merges| !merges.ignore_merges && !merges.has_affixes() && merges.dropout.is_none())
    };
    let is_plain_wordpiece =
        || is_berts_wordpiece(model) && !vocab.ids().any(|id| vocab.str(id).contains(['\n', '\r']));
    let bpe_files = || vec![file(VOCAB_JSON, vocab_json), file(MERGES_TXT, merges_txt)];
    match (&pipeline.normalizer[..], &pipeline.splitter[..]) {
        ([], [Splitter::ByteLevel { gpt2_pattern: true, .. }]) if is_plain_bpe() => bpe_files(),
        ([Normalizer::Nfc], _) if is_qwen2() && is_plain_bpe() => bpe_files(),
        ([Normalizer::Bert(bert)], [Splitter::Bert]) if bert.clean_text && is_plain_wordpiece() => {
            vec![file(VOCAB_TXT, vocab_txt)]
        }
        _ => Vec::new(),
    }
}

/// As Python's `json.dump` writes it, which is how GPT-2's was made: on one line, and in ASCII.
fn vocab_json(pipeline: &Pipeline, out: &mut Chunks) -> io::Result<()> {
    let (vocab, mut digits) = (&pipeline.vocab, itoa::Buffer::new());
    for id in vocab.ids() {
        out.buffer.extend_from_slice(if id == 0 { b"{\"" } else { b", \"" });
        for unit in vocab.str(id).encode_utf16() {
            match unit {
                0x22 | 0x5c => out.buffer.extend([b'\\', unit as u8]),
                0x20..0x7f => out.buffer.push(unit as u8),
                _ => {
                    out.buffer.extend_from_slice(b"\\u");
                    out.buffer.extend([12, 8, 4, 0].map(|shift| b"0123456789abcdef"[usize::from(unit >> shift & 15)]));
                }
            }
        }
        out.buffer.extend_from_slice(b"\": ");
        out.buffer.extend_from_slice(digits.format(id).as_bytes());
        out.send_if_full()?;
    }
    out.buffer.write_all(b"}")
}

fn merges_txt(pipeline: &Pipeline, out: &mut Chunks) -> io::Result<()> {
    out.buffer.extend_from_slice(b"#version: 0.2\n");
    for merge in pipeline.model.merges().iter().flat_map(|merges| &merges.list) {
        for (id, after) in [(merge.left, b' '), (merge.right, b'\n')] {
            pipeline.vocab.token_text(id).append_to(&mut out.buffer);
            out.buffer.push(after);
        }
        out.send_if_full()?;
    }
    Ok(())
}

fn vocab_txt(pipeline: &Pipeline, out: &mut Chunks) -> io::Result<()> {
    for id in pipeline.vocab.ids() {
        pipeline.vocab.token_text(id).append_to(&mut out.buffer);
        out.buffer.push(b'\n');
        out.send_if_full()?;
    }
    Ok(())
}

/// Whether somebody else's file called `name` has the pipeline's tokens or merges. It may leave added tokens out.
pub(in crate::format) fn agrees(name: &str, content: &[u8], pipeline: &Pipeline) -> bool {
    let Ok(text) = std::str::from_utf8(content) else { return false };
    let (vocab, lines) = (&pipeline.vocab, text.trim_end().lines().map(str::trim_end));
    let are_tokens = |tokens: Vec<(u32, &str)>| {
        tokens.len() >= vocab.ids_of(Kind::Normal).count()
            && tokens.into_iter().all(|(id, text)| vocab.has_at(id, text))
    };
    match name {
        VOCAB_JSON => serde_json::from_str::<foldhash::HashMap<String, u32>>(text)
            .is_ok_and(|map| are_tokens(map.iter().map(|(text, &id)| (id, text.as_str())).collect())),
        VOCAB_TXT => are_tokens((0..).zip(lines).collect()),
        _ => {
            let merges = pipeline.model.merges().map_or(&[][..], |merges| &merges.list);
            let own = merges.iter().map(|merge| Some((vocab.str(merge.left), vocab.str(merge.right))));
            lines.skip(usize::from(text.starts_with("#version"))).map(|line| line.split_once(' ')).eq(own)
        }
    }
}
