//! Byte-level BPE as a SentencePiece model.
//!
//! A charsmap spells each byte as byte-level BPE does, and a denormalizer undoes that. SentencePiece has no
//! pre-tokenizer, so a merge can cross the boundary between two words. Two things make that rare:
//! `order` scores the merges class by class, and `guards` adds a few pieces that keep neighbours apart.
//! Both learn where words end from `words`, which runs the pre-tokenizer's patterns. If a pattern cannot be run,
//! there are no classes and no guards, and only the tokens that end in a space are merged last.
//!
//! A token that the patterns would cut is typed UNUSED, so that no text gets it. GLM-4.6 has tokens such as ` 1`,
//! although its pattern cuts between a space and a digit.

mod guards;
mod order;
mod words;

use self::order::Turn;
use self::words::Words;
use super::proto::ModelProto;
use super::specs;
use crate::finding::{Code, Finding};
use crate::tokenizer::{Charsmap, Id, Kind, Merges, Model, PieceRules, Pipeline, SPACE, Vocab, byte_alphabet, flaws};

/// The output has at most one more piece for this many tokens.
const TOKENS_PER_ADDED_PIECE: usize = 100;
/// A charsmap takes a kilobyte for each byte of its rules, so only this much of the added tokens gets rules.
const MOST_RULE_BYTES: usize = 1000;

/// A token that BPE can work with: one that is spelled in the byte alphabet and is no added token.
struct Token {
    id: Id,
    /// The bytes that it stands for.
    bytes: Vec<u8>,
    /// The rank of the first merge that yields it.
    rank: Option<u32>,
}

impl Token {
    /// Its text, unless it holds part of a character.
    fn text(&self) -> Option<&str> {
        std::str::from_utf8(&self.bytes).ok()
    }
}

/// The pieces, and the specs that follow them.
pub(super) fn model(pipeline: &Pipeline, merges: &Merges, findings: &mut Vec<Finding>) -> (Vocab, ModelProto) {
    let message = "byte-level BPE is only approximated: some texts get other ids than the model was trained on; tokenizer.json is exact";
    findings.push(Finding::warning(Code::Approximate, message));

    let mut vocab = pipeline.vocab.clone();
    for id in vocab.ids() {
        // Added tokens are matched in text, which CONTROL pieces are not.
        if pipeline.added(id).is_some() {
            vocab.set_kind(id, Kind::UserDefined);
        } else if vocab.kind(id) != Kind::Unused {
            vocab.set_kind(id, Kind::Normal);
        }
    }
    let index = flaws::retire(&mut vocab, true, findings);
    let (tokens, words) = (tokens(&vocab, merges), Words::new(&pipeline.splitter));

    let mut turns = vec![Turn::LAST; vocab.len()];
    for (token, turn) in tokens.iter().zip(order::turns(&tokens, merges, words.as_ref())) {
        turns[token.id as usize] = turn;
        if turn.is_undone() {
            vocab.set_kind(token.id, Kind::Unused);
        }
    }
    // The unknown piece takes one of the places.
    let room = (vocab.ids().filter(|&id| !vocab.is_padding(id)).count() / TOKENS_PER_ADDED_PIECE).saturating_sub(1);
    let is_new = |text: &str| index.get(&vocab, byte_alphabet::spell(text.as_bytes()).as_bytes()).is_none();
    let guards = words.map_or(Vec::new(), |words| guards::choose(&tokens, &turns, merges, &words, room, &is_new));
    flaws::append_unknown(&mut vocab, findings);
    turns.push(Turn::LAST);
    for (text, turn) in guards {
        vocab.push(byte_alphabet::spell(text.as_bytes()).as_bytes(), 0.0, Kind::Unused);
        turns.push(turn);
    }
    set_scores(&mut vocab, &turns);

    let specs = specs(&vocab, pipeline, findings);
    (vocab, specs)
}

fn tokens(vocab: &Vocab, merges: &Merges) -> Vec<Token> {
    let ranks = merges.first_ranks(vocab.len());
    let token = |id: Id| {
        let bytes = vocab.str(id).chars().map(byte_alphabet::byte_of).collect::<Option<_>>()?;
        Some(Token { id, bytes, rank: ranks[id as usize] })
    };
    vocab.ids_of(Kind::Normal).filter_map(token).collect()
}

/// Scores count down from -1 without gaps, so that an `f32` holds each exactly. Equal turns get equal scores.
fn set_scores(vocab: &mut Vocab, turns: &[Turn]) {
    let mut order: Vec<(Turn, Id)> = turns.iter().copied().zip(0..).collect();
    order.sort();
    for (place, equals) in order.chunk_by(|a, b| a.0 == b.0).enumerate() {
        equals.iter().for_each(|&(_, id)| vocab.set_score(id, -1.0 - place as f32));
    }
}

fn specs(vocab: &Vocab, pipeline: &Pipeline, findings: &mut Vec<Finding>) -> ModelProto {
    // A charsmap cannot hold NUL, which therefore becomes the unknown piece.
    let spellings =
        (1..=u8::MAX).map(|byte| (vec![byte], byte_alphabet::CHARS[usize::from(byte)].to_string().into_bytes()));
    let rules = spellings.filter(|(byte, spelled)| byte != spelled);
    let pieces = PieceRules { charsmap: Some(Charsmap::compile(rules.clone())), ..PieceRules::default() };
    let mut specs = specs::assemble(vocab, vocab.len(), &Model::ScoredBpe, &pieces, pipeline.roles, findings);
    specs.normalizer_spec = Some(specs::charsmap_only(pieces.charsmap.as_ref()));

    let reversed = rules.map(|(byte, spelled)| (spelled, byte)).chain(rules_for_added_tokens(vocab));
    specs.denormalizer_spec = Some(specs::charsmap_only(Some(&Charsmap::compile(reversed))));
    specs
}

/// Added tokens are not spelled in the byte alphabet. These rules of the denormalizer bring them back as they are.
fn rules_for_added_tokens(vocab: &Vocab) -> Vec<(Vec<u8>, Vec<u8>)> {
    let added = vocab.ids_of(Kind::UserDefined).map(|id| vocab.str(id));
    // Without a rule of its own, DeepSeek Coder's `ü` would be taken for the byte 0xFC.
    let is_misread = |text: &&str| text.contains(|c: char| !c.is_ascii() && byte_alphabet::byte_of(c).is_some());
    let mut bytes = 0;
    let kept = added.clone().filter(is_misread).filter(|text| !can_spell_text(text)).take_while(|text| {
        bytes += text.len();
        bytes <= MOST_RULE_BYTES
    });
    let mut rules: Vec<_> = kept.map(|text| (text.replace(SPACE, " ").into_bytes(), text.into())).collect();
    // sentencepiece decodes the `▁` in a token such as DeepSeek's `<｜end▁of▁sentence｜>` as a space.
    // A real space is still `Ġ` at that point, unless an added token has one.
    if added.clone().any(|text| text.contains(SPACE)) && !added.clone().any(|text| text.contains(' ')) {
        rules.push((" ".into(), SPACE.into()));
    }
    rules
}

/// Whether `spelled` can be part of some UTF-8 text in the byte alphabet.
fn can_spell_text(spelled: &str) -> bool {
    let bytes: Option<Vec<u8>> = spelled.chars().map(byte_alphabet::byte_of).collect();
    bytes.is_some_and(|bytes| {
        // It can start and end in the middle of a character.
        let start = bytes.iter().take_while(|&&byte| byte & 0xc0 == 0x80).count();
        std::str::from_utf8(&bytes[start..]).err().is_none_or(|error| error.error_len().is_none())
    })
}
