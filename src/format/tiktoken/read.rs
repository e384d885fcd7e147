//! Reads a rank file. It holds only the tokens, and `restore` supplies the rest.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::EMPTY_TOKEN;
use crate::error::{Error, Result};
use crate::finding::{Code, Finding};
use crate::format::{Detail, Labels, Origin, Reading, Stated};
use crate::known::model_labels::GPT2;
use crate::limits;
use crate::text::{grouped, quoted};
use crate::tokenizer::{Alphabet, Id, Index, Kind, Model, Pipeline, Vocab, byte_alphabet, flaws, unused_name};

/// The lines that are not blank, with their numbers. They end in LF, CRLF or CR.
fn lines(file: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let lines = file.split(|&byte| byte == b'\n');
    let lines = lines.flat_map(|line| line.strip_suffix(b"\r").unwrap_or(line).split(|&byte| byte == b'\r'));
    (1..).zip(lines.map(<[u8]>::trim_ascii)).filter(|(_, line)| !line.is_empty())
}

/// Puts a line's token into `token`, and returns its rank.
fn parse(line: &[u8], token: &mut Vec<u8>) -> Option<u64> {
    let (encoded, rank) = line.split_at(line.iter().position(u8::is_ascii_whitespace)?);
    token.clear();
    if encoded != EMPTY_TOKEN {
        BASE64_STANDARD.decode_vec(encoded, token).ok()?;
    }
    std::str::from_utf8(rank.trim_ascii_start()).ok()?.parse().ok()
}

/// A file with some other lines before its tokens counts too, so that the error can name that line.
pub(super) fn starts_like_ranks(start: &[u8]) -> bool {
    let are_entries: Vec<bool> = lines(start).take(8).map(|(_, line)| parse(line, &mut Vec::new()).is_some()).collect();
    !start.contains(&0) && (are_entries.first() == Some(&true) || are_entries.windows(3).any(|run| run == [true; 3]))
}

fn broken(cause: String) -> Error {
    Error::invalid(format!("it is no valid rank file: {cause}"), "mend or remove that line, or download the file again")
}

pub(super) fn read(file: &[u8]) -> Result<Stated> {
    // The tokens in the order of the lines, which need not be that of the ranks.
    let (mut vocab, mut ranks) = (Vocab::default(), Vec::new());
    let mut token = Vec::new();
    for (number, line) in lines(file) {
        let rank = parse(line, &mut token).ok_or_else(|| {
            broken(format!("line {number} is {}, not a token in base64, a space and a rank", quoted(line)))
        })?;
        ranks.push(limits::TOKENS.check(rank.saturating_add(1))? - 1);
        limits::TOKENS.check_so_far(ranks.len())?;
        vocab.push(byte_alphabet::spell(&token).as_bytes(), 0.0, Kind::Normal);
    }
    let len = ranks.iter().max().map_or(0, |last| last + 1);
    limits::ID_GAPS.check(len.saturating_sub(ranks.len()) as u64)?;

    let line_of = |entry: Id| lines(file).nth(entry as usize).map_or(0, |(number, _)| number);
    let mut entries: Vec<Option<Id>> = vec![None; len];
    for (entry, &rank) in vocab.ids().zip(&ranks) {
        if let Some(other) = entries[rank].replace(entry).filter(|&other| vocab.text(other) != vocab.text(entry)) {
            let (first, second) = (line_of(other), line_of(entry));
            return Err(broken(format!("lines {first} and {second} both have the rank {}", grouped(rank))));
        }
    }
    let (index, duplicates) = Index::with_duplicates(&vocab);
    for entry in duplicates.into_iter().filter(|&entry| !vocab.text(entry).is_empty()) {
        let first = index.get(&vocab, vocab.text(entry)).unwrap_or(entry);
        if ranks[first as usize] != ranks[entry as usize] {
            return Err(broken(format!("lines {} and {} give one token two ranks", line_of(first), line_of(entry))));
        }
    }

    // No text yields an empty token, so it is a gap too.
    let empty = (0..).zip(&entries).filter(|(_, entry)| entry.is_some_and(|entry| vocab.text(entry).is_empty()));
    let empty = empty.map(|(id, _)| id).collect();
    let in_order = entries.into_iter().enumerate().map(|(id, entry)| {
        let entry = entry.filter(|&entry| !vocab.text(entry).is_empty());
        entry.unwrap_or_else(|| vocab.push(unused_name(id as Id).as_bytes(), 0.0, Kind::Unused))
    });
    let in_order: Vec<Id> = in_order.collect();
    vocab.select(&in_order);

    let mut findings = Vec::from_iter(flaws::note_gaps(&vocab));
    if let Some(lack) = byte_alphabet::describe_missing(&vocab, vocab.ids_of(Kind::Normal)) {
        findings
            .push(Finding::warning(Code::ByteFallbackOff, format!("{lack}, so such bytes are dropped from a text")));
    }
    let labels = Labels { model: GPT2.name.to_owned(), has_types: true, is_rank_file: true, ..Labels::default() };
    let pipeline = Pipeline::new(vocab, Model::Other(labels.model.clone()), Alphabet::Text);
    let mut reading = Reading::new(pipeline, &super::READER, findings);
    reading.origin = Origin::Tiktoken { empty_tokens: empty };
    Ok(Stated { reading, detail: Detail::Labels(Box::new(labels)) })
}
