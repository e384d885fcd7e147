//! A pipeline in llama.cpp's terms: the keys with which it comes closest to the pipeline's ids.

use std::borrow::Cow;

use super::item::{Edit, Item};
use super::{Header, names, pre_names};
use crate::error::{Error, Result};
use crate::format::mistaken;
use crate::known::llama_cpp;
use crate::known::model_labels::{BERT, GEMMA4, GPT2, LLAMA, ModelLabel, RWKV, T5};
use crate::known::pre_tokenizers::{BOS, PREFIXED_WORDS, PreTokenizer, Shape};
use crate::limits;
use crate::tokenizer::bpe::Tracer;
use crate::tokenizer::{
    ChatTemplate, Family, Id, Index, Kind, Merge, Model, Normalizer, PieceRules, Pipeline, Prefix, Role, SPACE,
    Splitter, Vocab, byte_alphabet, derive, longest_match,
};

pub(crate) struct Target<'a> {
    pub(crate) pipeline: &'a Pipeline,
    pub(crate) label: &'static ModelLabel,
    /// `None` for byte-level BPE whose steps no name stands for.
    pub(crate) pre: Option<PreTokenizer>,
    pub(super) rules: Option<PieceRules>,
}

impl<'a> Target<'a> {
    /// `hints` are names of pre-tokenizers that the tokenizer is known under.
    pub(crate) fn new(pipeline: &'a Pipeline, hints: &[&str]) -> Result<Self> {
        let rules = pipeline.has_pieces().then(|| nearest_rules(pipeline));
        let has_prefix = rules.as_ref().is_some_and(|rules| rules.add_dummy_prefix);
        let hinted =
            || hints.iter().filter_map(|name| PreTokenizer::named(name)).filter(|pre| pre.shape == Shape::Pieces);
        let by_rank = hinted().find(|pre| !pre.has(PREFIXED_WORDS));
        // A tokenizer that BPE by scores can run keeps that label, which every release loads.
        let prefixes_words = pipeline.metaspace() == Some((Prefix::Always, true))
            && (hinted().next().is_some() || pipeline.piece_rules().is_none());
        let prefixes_start = pipeline.metaspace() == Some((Prefix::First, false));
        let on_text = PreTokenizer::all().find(
            |pre| matches!(pre.shape, Shape::Text(steps) if steps == pipeline.splitter && !pipeline.has_pieces()),
        );
        let refuse = |what: &str| Error::unsupported(format!("{what}, which llama.cpp cannot run"), mistaken::USE_JSON);
        let (label, pre) = match (&pipeline.model, pipeline.family()) {
            (_, Family::Other(label)) => return Err(mistaken::unsupported_model(label)),
            (_, Family::ByteLevelBpe) => (&GPT2, pre_names::matching(pipeline, hints)),
            (Model::WordPiece, _) => (&BERT, None),
            (Model::LongestMatch, _) => (&RWKV, None),
            (Model::ListedBpe(merges), _) if merges.has_affixes() => {
                return Err(refuse("its tokens mark a word's start or end"));
            }
            (Model::ListedBpe(_), _) if on_text.is_some() => (&GPT2, on_text),
            _ if rules.is_none() => return Err(refuse("it is neither byte-level nor spells spaces as ▁")),
            (Model::ListedBpe(_), _) if prefixes_words => {
                (&GPT2, PreTokenizer::all().find(|pre| pre.has(PREFIXED_WORDS)))
            }
            (Model::ListedBpe(_), _) if by_rank.is_some() && (!has_prefix || prefixes_start) => match by_rank {
                Some(pre) if !pre.has(BOS) => (&GPT2, by_rank),
                _ => (&GEMMA4, PreTokenizer::named(GEMMA4.name)),
            },
            (Model::ScoredBpe | Model::ListedBpe(_), _) => (&LLAMA, None),
            // llama.cpp has no character model. Its unigram model gives the same ids when every token is one character,
            // and unlike its BPE it has an unknown token.
            (Model::Unigram | Model::Character, _) => (&T5, None),
            _ => return Err(refuse("it has one token for each word")),
        };
        Ok(Self { pipeline, label, pre, rules })
    }

    pub(crate) fn lacks_pre(&self) -> bool {
        self.label.is(&GPT2) && self.pre.is_none()
    }

    pub(super) fn has_prefix(&self) -> bool {
        self.rules.as_ref().is_some_and(|rules| rules.add_dummy_prefix)
    }

    fn is_scored(&self) -> bool {
        self.label.is(&LLAMA) || self.label.is(&T5)
    }

    /// As in InternLM3, where the longest match wins and nothing is merged.
    pub(super) fn has_only_user_defined_pieces(&self) -> bool {
        self.is_scored() && self.pipeline.vocab.ids_of(Kind::Normal).next().is_none()
    }

    /// The tokens, spelled, scored and typed for llama.cpp.
    pub(crate) fn vocab(&self) -> Vocab {
        let (pipeline, mut vocab) = (self.pipeline, self.pipeline.vocab.clone());
        let mut index = Index::new(&vocab);
        if let Some(merges) = pipeline.model.merges().filter(|_| self.is_scored()) {
            derive::scores_from_merges(&mut vocab, &index, merges);
        }
        self.type_unlisted_user_defined(&mut vocab, &index);
        for added in &pipeline.added {
            if matches!(vocab.kind(added.id), Kind::Normal | Kind::UserDefined | Kind::Control) {
                vocab.set_kind(added.id, if added.special { Kind::Control } else { Kind::UserDefined });
            }
            // llama.cpp's converter (`_create_vocab_sentencepiece`) gives this score to added tokens. Our reader tells
            // them from user-defined pieces by it.
            if self.is_scored() && vocab.kind(added.id) == Kind::UserDefined && (self.has_prefix() || !added.normalized)
            {
                vocab.set_score(added.id, llama_cpp::ADDED_SCORE);
            }
        }
        // llama.cpp would search a text for each of them in turn. Merging them is nearer, and far quicker.
        if self.has_only_user_defined_pieces() {
            let words: Vec<Id> = vocab.ids_of(Kind::UserDefined).filter(|&id| !vocab.looks_special(id)).collect();
            words.into_iter().for_each(|id| vocab.set_kind(id, Kind::Normal));
        }
        for id in vocab.ids() {
            let text = || pipeline.vocab.str(id);
            match vocab.kind(id) {
                Kind::Normal if self.label.is(&RWKV) => {
                    vocab.set_text(id, &longest_match::escaped(&pipeline.vocab, id))
                }
                Kind::Normal if self.label.is(&BERT) => {
                    let marked = text().strip_prefix("##").filter(|rest| !rest.is_empty());
                    vocab.set_text(id, marked.map_or_else(|| [SPACE, text()].concat(), str::to_owned).as_bytes());
                }
                // llama.cpp looks for these in the text as it was given, where a space is a space.
                Kind::UserDefined if (self.is_scored() || pipeline.metaspace().is_some()) && text().contains(SPACE) => {
                    let is_literal = pipeline.added(id).is_some_and(|added| !added.normalized);
                    if !is_literal || text().split(SPACE).all(str::is_empty) {
                        index.rename(&mut vocab, id, text().replace(SPACE, " ").as_bytes());
                    }
                }
                _ => {}
            }
        }
        if self.label.is(&BERT) {
            // Without its `##`, a token can be spelled as a special one is.
            let (mut index, duplicates) = Index::with_duplicates(&vocab);
            duplicates.into_iter().for_each(|id| index.retire(&mut vocab, id));
        }
        vocab
    }

    /// llama.cpp puts a prefix after a USER_DEFINED token, and SentencePiece does not. So such a
    /// token is typed NORMAL, with the highest score, wherever the algorithm then finds it.
    fn type_unlisted_user_defined(&self, vocab: &mut Vocab, index: &Index) {
        let pieces: Vec<Id> = self.pipeline.unlisted_user_defined().collect();
        if pieces.is_empty() || !self.has_prefix() {
            return;
        }
        let mut plain = vocab.clone();
        for &id in &pieces {
            plain.set_kind(id, Kind::Normal);
            plain.set_score(id, 0.0);
        }
        let mut tracer = Tracer::new(&plain, index, None);
        for id in pieces.into_iter().filter(|&id| self.label.is(&T5) || tracer.trace(id).reached) {
            vocab.set_kind(id, Kind::Normal);
            vocab.set_score(id, 0.0);
        }
    }

    /// The keys that decide the ids of a text, with `vocab` for the tokens.
    pub(crate) fn id_keys(&self, vocab: &Vocab) -> Vec<Edit> {
        self.keys(vocab, None)
    }

    /// Those of the [`id_keys`](Self::id_keys) that `header` does not have yet.
    pub(crate) fn lacking_id_keys(&self, vocab: &Vocab, header: &Header) -> Vec<Edit> {
        let mut keys = self.keys(vocab, Some(header));
        keys.retain(|edit| header.item(&edit.key) != edit.item);
        keys
    }

    fn has_merges(&self, header: &Header) -> bool {
        let (Some(merges), Ok(stated)) = (self.pipeline.model.merges(), header.texts(names::MERGES, limits::MERGES))
        else {
            return false;
        };
        let is_stated = |(merge, at): (&Merge, Id)| {
            let text = stated.token_text(at);
            let Some(cut) = text.position(b' ') else { return false };
            let (vocab, right) = (&self.pipeline.vocab, text.slice(cut + 1..text.len()));
            text.slice(0..cut).equals(vocab.token_text(merge.left))
                && right.equals(vocab.token_text(merge.right))
                && right.position(b' ').is_none()
        };
        stated.len() > 0 && stated.len() == merges.list.len() && merges.list.iter().zip(0..).all(is_stated)
    }

    /// The tokens and the merges are left out if `header` has them. Spelling them out would take a third of a check.
    fn keys(&self, vocab: &Vocab, header: Option<&Header>) -> Vec<Edit> {
        let pipeline = self.pipeline;
        let mut keys = vec![Edit::set(names::MODEL, self.label.name)];
        keys.extend(self.pre.map(|pre| Edit::set(names::PRE, pre.name)));
        keys.extend(header.is_none_or(|header| !has_tokens(header, vocab)).then(|| Edit::tokens(vocab)));
        keys.push(Edit::types(vocab));
        if let Some(rules) = self.rules.as_ref().filter(|_| self.is_scored()) {
            keys.push(Edit::scores(vocab));
            keys.push(Edit::set(names::PREFIX, rules.add_dummy_prefix));
            keys.push(Edit::set(names::EXTRA_SPACES, rules.remove_extra_whitespaces));
            let charsmap = rules.charsmap.as_ref().map(|charsmap| Item::bytes(charsmap.as_bytes()));
            keys.push(Edit { item: charsmap, ..Edit::remove(names::CHARSMAP) });
        } else if let Some(merges) = pipeline.model.merges() {
            // A space separates the halves, so llama.cpp's converter (`SpecialVocab`) spells one inside a half as `Ġ`.
            let half = |id| match pipeline.vocab.token_text(id) {
                text if text.position(b' ').is_none() => Cow::Borrowed(text.bytes()),
                _ => pipeline.vocab.str(id).replace(' ', &byte_alphabet::SPACE.to_string()).into_bytes().into(),
            };
            let texts = merges.list.iter().map(|merge| [half(merge.left), half(merge.right)].join(&b' '));
            let are_lacking = header.is_none_or(|header| !self.has_merges(header));
            keys.extend(are_lacking.then(|| Edit::set(names::MERGES, Item::Texts(texts.collect()))));
        } else if self.label.is(&BERT) {
            keys.push(Edit::set(names::LOWERCASE, pipeline.lowercases()));
            keys.push(Edit::set(names::STRIP_ACCENTS, pipeline.strips_accents()));
        }
        let nfc = pipeline.composes_unicode().then_some(Item::from(true));
        keys.push(Edit { item: nfc, ..Edit::remove(names::NFC) });
        // Of the other schemes, `never` is the default and `always` does not load with merges.
        let is_first = pipeline.prefixes_start_only();
        keys.push(Edit { item: is_first.then(|| Prefix::First.name().into()), ..Edit::remove(names::PREPEND_SCHEME) });
        keys.extend(pipeline.roles.get(Role::Unk).map(|id| Edit::set(&names::role(Role::Unk), id)));
        keys
    }
}

fn has_tokens(header: &Header, vocab: &Vocab) -> bool {
    let Ok(stated) = header.texts(names::TOKENS, limits::TOKENS) else { return false };
    let is_stated = |id| stated.token_text(id).equals(vocab.token_text(id));
    stated.len() > 0 && stated.len() == vocab.len() && vocab.ids().all(is_stated)
}

/// The pipeline's rules, or what can be told of steps that SentencePiece cannot take.
fn nearest_rules(pipeline: &Pipeline) -> PieceRules {
    let prefixes = |step: &Splitter| matches!(step, Splitter::Metaspace { prefix, .. } if *prefix != Prefix::Never);
    let add_dummy_prefix = pipeline.normalizer.contains(&Normalizer::Prepend) || pipeline.splitter.iter().any(prefixes);
    pipeline.piece_rules_beside_nfc().unwrap_or(PieceRules { add_dummy_prefix, ..PieceRules::default() })
}

/// A special token that llama.cpp stops on by its name, for a tokenizer that names no EOS.
pub(crate) fn stop_by_name(vocab: &Vocab) -> Option<Id> {
    let stops = |&id: &Id| llama_cpp::stops_by_name(vocab.str(id), |other| vocab.find(other).is_some());
    vocab.ids_of(Kind::Control).find(stops)
}

/// The keys of some chat templates, and the list of their names.
pub(crate) fn template_keys(templates: &[ChatTemplate]) -> Vec<Edit> {
    let each = templates.iter().map(|template| Edit::set(&names::template(&template.name), &*template.text));
    let named = templates.iter().filter(|template| template.name != ChatTemplate::DEFAULT);
    let listed: Vec<Vec<u8>> = named.map(|template| template.name.clone().into_bytes()).collect();
    each.chain((!listed.is_empty()).then(|| Edit::set(names::TEMPLATE_NAMES, Item::Texts(listed)))).collect()
}
