//! Names the family of a tokenizer.json, above all whether its stages are SentencePiece's.

use serde_json::Value;

use super::model::Model;
use super::pipeline::{OUTER_SPACES, SPACE_RUNS};
use super::tokens::Tokens;
use super::{markers, stages};
use crate::error::Result;
use crate::finding::{Code, Finding};
use crate::text::quoted;
use crate::tokenizer::{
    Added, Algorithm, ByteLevel, Casing, Charsmap, Custom, CustomModel, Family, Id, JsonRest, Kind, Merges, Pieces,
    SPACE, Splitting, byte_token_name,
};

/// What the stages do to a text, in SentencePiece's terms.
#[derive(Default)]
struct Effects {
    charsmap: Option<Charsmap>,
    collapses: bool,
    trims_start: bool,
    trims_end: bool,
    /// It trims all whitespace, not only spaces.
    strips: bool,
    /// A prefix that every text gets.
    prepends: bool,
    /// A prefix that a text gets unless it starts with a space.
    metaspace_prefix: bool,
    escapes: bool,
    splits_at_whitespace: bool,
    splits_at_spaces: bool,
    splits_characters: bool,
    markers: Vec<Id>,
}

impl Effects {
    /// Takes a normalizer in, or returns false if SentencePiece cannot do it at this point.
    fn normalize(&mut self, step: &Value, is_first: bool) -> Result<bool> {
        let untouched = !self.prepends && !self.escapes;
        let (string, regex, content) = (&step["pattern"]["String"], &step["pattern"]["Regex"], &step["content"]);
        match step["type"].as_str().unwrap_or_default() {
            "Precompiled" if is_first => self.charsmap = stages::charsmap(step)?,
            "Prepend" if step["prepend"] == SPACE && !self.prepends => self.prepends = true,
            "Replace" if string == " " && content == SPACE => self.escapes = true,
            "Replace" if untouched && regex == SPACE_RUNS && (content == " " || content == SPACE) => {
                self.collapses = true
            }
            "Replace" if untouched && regex == OUTER_SPACES && content == "" => {
                (self.trims_start, self.trims_end) = (true, true)
            }
            "Strip" if untouched => {
                self.strips = true;
                self.trims_start |= step["strip_left"] == true;
                self.trims_end |= step["strip_right"] == true;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Takes a pre-tokenizer in, or returns false if SentencePiece cannot do it at this point.
    fn pre_tokenize(&mut self, step: &Value, tokens: &Tokens, ignore_merges: bool) -> bool {
        match step["type"].as_str().unwrap_or_default() {
            "WhitespaceSplit" if !self.prepends && !self.escapes => self.splits_at_whitespace = true,
            "Metaspace" if step["replacement"] == SPACE && self.markers.is_empty() && !self.splits_characters => {
                let scheme = step["prepend_scheme"].as_str().unwrap_or("always");
                self.metaspace_prefix = scheme != "never";
                self.escapes = true;
                self.splits_at_spaces = step["split"] != false;
                // Words that lost their spaces stay apart only if each gets a prefix.
                return !self.splits_at_whitespace || scheme == "always";
            }
            // Gemma cuts at spaces when none is left.
            "Split" if self.escapes && step["pattern"]["String"] == " " && step["invert"] != true => {}
            "Split" if self.escapes && stages::splits_characters(step) => self.splits_characters = true,
            "Split" if self.escapes && ignore_merges && self.markers.is_empty() && step["behavior"] == "Isolated" => {
                let texts = step["pattern"]["Regex"].as_str().and_then(markers::texts).unwrap_or_default();
                self.markers = texts.iter().map(|text| tokens.get(text)).collect::<Option<_>>().unwrap_or_default();
                return !self.markers.is_empty();
            }
            _ => return false,
        }
        true
    }

    fn removes_extra_whitespaces(&self) -> bool {
        self.splits_at_whitespace || self.collapses
    }
}

pub(super) fn family(
    model: &Model,
    merges: Merges,
    added: &[Added],
    tokens: &mut Tokens,
    rest: &mut JsonRest,
) -> Result<Family> {
    let (normalizers, pre_tokenizers) =
        (stages::steps(&rest.stages["normalizer"]), stages::steps(&rest.stages["pre_tokenizer"]));
    let is_byte_level = normalizers.iter().chain(&pre_tokenizers).any(|step| step["type"] == "ByteLevel");
    let has_affixes = !merges.prefix.is_empty() || !merges.suffix.is_empty();
    let is_bpe = match model.kind.as_deref() {
        Some("WordPiece") => {
            let has = |kind: &str| normalizers.iter().find(|step| step["type"] == kind);
            let bert = has("BertNormalizer").map_or(&Value::Null, |step| step);
            let lowercase = bert["lowercase"] == true || has("Lowercase").is_some();
            let strip_accents =
                bert["strip_accents"].as_bool().unwrap_or(bert["lowercase"] == true) || has("StripAccents").is_some();
            return Ok(Family::WordPiece(Casing { lowercase, strip_accents }));
        }
        Some("WordLevel") => {
            return Ok(Family::Custom(Custom {
                model: CustomModel::WordLevel,
                obstacle: "a WordLevel model".into(),
                is_byte_level,
            }));
        }
        kind => kind == Some("BPE"),
    };
    if let Some(step) =
        pre_tokenizers.iter().find(|step| step["type"] == "ByteLevel").filter(|_| is_bpe && !has_affixes)
    {
        let add_prefix_space = step["add_prefix_space"] == true;
        return Ok(Family::ByteLevel(ByteLevel { merges, splitting: Splitting::Carried, add_prefix_space }));
    }

    let mut effects = Effects::default();
    let mut obstacles = Vec::new();
    let name = |step: &Value| quoted(step["type"].as_str().unwrap_or("untyped"));
    for (at, step) in normalizers.iter().enumerate() {
        if !effects.normalize(step, at == 0)? {
            obstacles.push(format!("the normalizer {}", name(step)));
        }
    }
    for step in &pre_tokenizers {
        if !effects.pre_tokenize(step, tokens, merges.ignore_merges) {
            let detail =
                if step["type"] == "Metaspace" { " with this replacement, prepend_scheme or position" } else { "" };
            obstacles.push(format!("the pre-tokenizer {}{detail}", name(step)));
        }
    }
    let is_char = is_bpe && merges.list.is_empty();
    let spans_words = |id| tokens.vocab.spans_words(id);
    let splits_words = effects.splits_at_spaces || effects.splits_at_whitespace;
    let settings = [
        (has_affixes && is_bpe, "a continuing_subword_prefix or end_of_word_suffix"),
        (model.dropout.is_some_and(|dropout| dropout > 0.0), "BPE dropout"),
        (effects.splits_characters && !is_char, "a \"Split\" into characters"),
        (
            splits_words && !is_char && tokens.vocab.ids_of(Kind::Normal).any(spans_words),
            "a \"Metaspace\" that splits the tokens that span words",
        ),
        (
            (effects.trims_start || effects.trims_end) && !effects.removes_extra_whitespaces(),
            "the normalizer \"Strip\"",
        ),
        (!effects.escapes && obstacles.is_empty(), "spaces that no \"Metaspace\" or \"Replace\" stage turns into ▁"),
    ];
    obstacles.extend(settings.into_iter().filter(|&(is_set, _)| is_set).map(|(_, name)| name.to_owned()));
    if !obstacles.is_empty() {
        obstacles.truncate(6);
        let model = if is_bpe { CustomModel::Bpe(merges) } else { CustomModel::Unigram };
        return Ok(Family::Custom(Custom { model, obstacle: obstacles.join(" and "), is_byte_level }));
    }

    let bytes: Vec<Id> =
        (0..=u8::MAX).filter_map(|byte| tokens.index.get(&tokens.vocab, &byte_token_name(byte))).collect();
    let byte_fallback = model.byte_fallback == Some(true) && bytes.len() == 256;
    rest.caveats = caveats(model, &effects, added, tokens, byte_fallback);
    for id in bytes.into_iter().filter(|_| byte_fallback) {
        tokens.vocab.set_kind(id, Kind::Byte);
    }
    for &id in &effects.markers {
        if tokens.vocab.kind(id) == Kind::Normal {
            tokens.vocab.set_kind(id, Kind::UserDefined);
        }
    }
    Ok(Family::Pieces(Pieces {
        algorithm: match (is_bpe, is_char) {
            (false, _) => Algorithm::Unigram,
            (true, true) => Algorithm::Char,
            (true, false) => Algorithm::RankedBpe(merges),
        },
        byte_fallback,
        add_dummy_prefix: effects.prepends || effects.metaspace_prefix,
        remove_extra_whitespaces: effects.removes_extra_whitespaces(),
        splits_words: effects.splits_at_whitespace,
        charsmap: effects.charsmap.or_else(|| effects.splits_at_whitespace.then(whitespace_to_spaces)),
    }))
}

/// `WhitespaceSplit` takes all whitespace for a space. SentencePiece needs rules for that.
fn whitespace_to_spaces() -> Charsmap {
    let whitespace = ('\t'..='\u{3000}').filter(|&c| c.is_whitespace() && c != ' ');
    Charsmap::compile(whitespace.map(|c| (c.to_string().into_bytes(), b" ".to_vec())))
}

/// The texts on which the SentencePiece model that these stages were made from differs from them.
fn caveats(model: &Model, effects: &Effects, added: &[Added], tokens: &Tokens, byte_fallback: bool) -> Vec<Finding> {
    let is_bpe = model.kind.as_deref() == Some("BPE");
    let (prefixes, removes) = (effects.prepends || effects.metaspace_prefix, effects.removes_extra_whitespaces());
    let trims = effects.splits_at_whitespace
        || effects.trims_end && (effects.trims_start || effects.metaspace_prefix && !effects.prepends);
    // Without a charsmap, one is made for `WhitespaceSplit`.
    let is_unified = effects.charsmap.as_ref().map_or(effects.splits_at_whitespace, Charsmap::unifies_whitespace);
    let misses_whitespace = (effects.splits_at_whitespace || effects.strips) && !is_unified;
    let joins_unknowns = tokens.vocab.ids_of(Kind::Unknown).next().is_some()
        && (!is_bpe || model.fuse_unk == Some(true))
        && !effects.splits_characters;
    let unlike_piece =
        |added: &Added| !added.special && (prefixes || removes || added.lstrip || added.rstrip || added.single_word);
    let differences = [
        (
            effects.metaspace_prefix && !effects.prepends && !removes,
            Code::LeadingSpace,
            "Metaspace gives no prefix to a text that starts with a space, and SentencePiece does, so such texts get other ids",
        ),
        (
            removes && !trims,
            Code::EnginesDiffer,
            "the tokenizer.json keeps a space at the start or end of a text, which SentencePiece removes",
        ),
        (
            misses_whitespace,
            Code::EnginesDiffer,
            "WhitespaceSplit or Strip drops tabs and line breaks, which SentencePiece keeps",
        ),
        (
            model.byte_fallback == Some(true) && !byte_fallback,
            Code::ByteFallbackOff,
            "some of the 256 byte tokens are missing, so byte fallback is off and rare characters become unknown",
        ),
        (
            !byte_fallback && !joins_unknowns,
            Code::EnginesDiffer,
            "SentencePiece gives one unknown id to a run of unknown characters, and the tokenizer.json does not",
        ),
        (
            added.iter().any(unlike_piece),
            Code::EnginesDiffer,
            "added tokens become USER_DEFINED pieces, around which SentencePiece treats spaces otherwise",
        ),
    ];
    differences
        .into_iter()
        .filter(|&(applies, ..)| applies)
        .map(|(_, code, message)| Finding::warning(code, message))
        .collect()
}
