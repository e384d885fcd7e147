//! Composes the stages of a tokenizer.json from the parts of a pipeline.

use serde_json::{Map, Value, json};

use super::steps::{inexpressible, replace, write_normalizer, write_splitter};
use super::{longest_match, user_defined};
use crate::error::Result;
use crate::format::mistaken;
use crate::tokenizer::{
    Alphabet, Id, Kind, Model, Normalizer, Pair, PieceRules, Pipeline, Prefix, Role, SPACE, Splitter,
};

const METASPACE: Splitter = Splitter::Metaspace { prefix: Prefix::Always, split: true };

/// Sets `normalizer`, `pre_tokenizer` and `decoder`, and returns the fields of `model` other than `vocab` and `merges`.
pub(super) fn stages(pipeline: &Pipeline, stages: &mut Map<String, Value>) -> Result<Map<String, Value>> {
    let rules = pipeline.piece_rules_beside_nfc();
    let (mut normalizer, mut splitter) = (pipeline.normalizer.clone(), pipeline.splitter.clone());
    let splits_words = rules.as_ref().is_some_and(|rules| can_split_words(pipeline, rules));
    if splits_words {
        normalizer.retain(|step| matches!(step, Normalizer::Nfc | Normalizer::Charsmap(_) | Normalizer::Variant(_)));
        splitter = vec![Splitter::Whitespace, METASPACE];
    }
    // Each user-defined piece becomes a word of its own, and `ignore_merges` emits a word that is a token whole.
    let has_user_defined =
        rules.is_some() && !pipeline.model.is_unigram() && pipeline.unlisted_user_defined().next().is_some();
    if has_user_defined && !splitter.contains(&Splitter::UserDefined) {
        splitter.push(Splitter::UserDefined);
    }
    if has_user_defined && user_defined::can_cut_names(&pipeline.vocab) == Some(true) {
        splitter.push(Splitter::Pattern(user_defined::WHOLE_NAMES.into()));
    }
    if matches!(pipeline.model, Model::LongestMatch) {
        (normalizer, splitter) = (vec![longest_match::normalizer()], vec![longest_match::splitter(&pipeline.vocab)?]);
    }
    let ignore_merges = if rules.is_some() { has_user_defined } else { pipeline.model.ignores_merges() };
    let model = model(pipeline, ignore_merges)?;

    let normalizers = normalizer.iter().map(write_normalizer).collect::<Result<_>>()?;
    let splitters =
        splitter.iter().filter_map(|step| write_splitter(step, pipeline).transpose()).collect::<Result<_>>()?;
    let decoders = decoders(pipeline, splits_words, rules.is_some_and(|rules| rules.add_dummy_prefix))?;
    stages.insert("normalizer".into(), sequence("normalizers", normalizers));
    stages.insert("pre_tokenizer".into(), sequence("pretokenizers", splitters));
    stages.insert("decoder".into(), sequence("decoders", decoders));
    Ok(model)
}

pub(super) fn sequence(field: &str, mut steps: Vec<Value>) -> Value {
    if steps.len() > 1 { json!({"type": "Sequence", field: steps}) } else { steps.pop().into() }
}

/// Whether T5's and XLM-R's published form, which gives each word a prefix, has the effect of `rules`.
fn can_split_words(pipeline: &Pipeline, rules: &PieceRules) -> bool {
    let mut matched = pipeline.vocab.ids_of(Kind::Normal).chain(pipeline.unlisted_user_defined());
    pipeline.model.is_unigram()
        && rules.splits_words
        && rules.add_dummy_prefix
        && rules.remove_extra_whitespaces
        && !matched.any(|id| pipeline.vocab.spans_words(id))
}

fn model(pipeline: &Pipeline, ignore_merges: bool) -> Result<Map<String, Value>> {
    let unknown_id = pipeline.roles.get(Role::Unk);
    // Every byte has a token or is dropped, so byte-level BPE has no use for the unknown one.
    let unknown = unknown_id.filter(|_| !pipeline.is_byte_level()).map(|id| pipeline.vocab.str(id));
    // Unlike SentencePiece, tokenizers does not need all 256 byte tokens.
    let byte_fallback =
        pipeline.has_byte_fallback() || pipeline.unknowns.byte_fallback && pipeline.model.merges().is_some();
    let model = match &pipeline.model {
        Model::ScoredBpe | Model::ListedBpe(_) | Model::Character => json!({
            "type": "BPE", "dropout": null, "unk_token": unknown, "continuing_subword_prefix": null, "end_of_word_suffix": null,
            "fuse_unk": pipeline.unknowns.fused, "byte_fallback": byte_fallback, "ignore_merges": ignore_merges,
        }),
        Model::Unigram => json!({"type": "Unigram", "unk_id": unknown_id, "byte_fallback": byte_fallback}),
        Model::WordPiece => {
            json!({"type": "WordPiece", "unk_token": unknown, "continuing_subword_prefix": "##", "max_input_chars_per_word": 100})
        }
        Model::LongestMatch => json!({"type": "WordLevel", "unk_token": longest_match::NO_UNKNOWN}),
        Model::Word => return Err(inexpressible("the word model type")),
        Model::Other(label) => return Err(mistaken::unsupported_model(label)),
    };
    Ok(if let Value::Object(fields) = model { fields } else { Map::new() })
}

fn decoders(pipeline: &Pipeline, splits_words: bool, has_prefix: bool) -> Result<Vec<Value>> {
    let bytes_to_text = [json!({"type": "ByteFallback"}), json!({"type": "Fuse"})];
    Ok(match pipeline.alphabet {
        Alphabet::Pieces if splits_words => {
            let bytes_to_text = bytes_to_text.into_iter().filter(|_| pipeline.has_byte_fallback());
            write_splitter(&METASPACE, pipeline)?.into_iter().chain(bytes_to_text).collect()
        }
        Alphabet::Pieces => {
            let strip = has_prefix.then(|| json!({"type": "Strip", "content": " ", "start": 1, "stop": 0}));
            [replace("String", SPACE, " ")].into_iter().chain(bytes_to_text).chain(strip).collect()
        }
        Alphabet::Bytes => {
            Vec::from_iter(write_splitter(&Splitter::ByteLevel { prefix_space: true, gpt2_pattern: true }, pipeline)?)
        }
        Alphabet::Text if pipeline.model.is_wordpiece() => {
            vec![json!({"type": "WordPiece", "prefix": "##", "cleanup": true})]
        }
        // Patterns keep the spaces as tokens, so none is put between tokens.
        Alphabet::Text if matches!(pipeline.splitter[..], [Splitter::Pattern(_), .., Splitter::Pattern(_)]) => {
            vec![json!({"type": "Fuse"})]
        }
        Alphabet::Text => Vec::new(),
    })
}

/// The template that wraps a text or a pair, or null if nothing is added.
pub(super) fn post_processor(pipeline: &Pipeline) -> Value {
    let (bos, eos) = pipeline.wrappers();
    let (between, second_type) = match pipeline.wrapping.pair {
        Pair::Repeated => (bos, 1),
        Pair::Joined => (None, 0),
        Pair::Separated => (pipeline.roles.get(Role::Sep).or(eos), 0),
        Pair::Segments => (None, 1),
    };
    let text = |id: Id| pipeline.vocab.str(id);
    let half = |before: Option<Id>, sequence: &str, type_id: u32| {
        let special = |id: Option<Id>| id.map(|id| json!({"SpecialToken": {"id": text(id), "type_id": type_id}}));
        let parts = [special(before), Some(json!({"Sequence": {"id": sequence, "type_id": type_id}})), special(eos)];
        parts.into_iter().flatten().collect::<Vec<_>>()
    };
    let entry = |id| (text(id).to_owned(), json!({"id": text(id), "ids": [id], "tokens": [text(id)]}));
    let special_tokens: Map<String, Value> = [bos, eos, between].into_iter().flatten().map(entry).collect();
    if special_tokens.is_empty() {
        return Value::Null;
    }
    let pair = [half(bos, "A", 0), half(between, "B", second_type)].concat();
    json!({"type": "TemplateProcessing", "single": half(bos, "A", 0), "pair": pair, "special_tokens": special_tokens})
}
