//! The differences that show without encoding anything.

use serde::Serialize;
use serde_json::Value;

use super::agreement::is_approximate;
use super::report::as_sides;
use super::{Side, stages};
use crate::finding::{Code, Finding};
use crate::format::Reading;
use crate::ops::inspect::text_handling;
use crate::options::Library;
use crate::tokenizer::{Id, Kind, Role, SPACE};

/// A special id or a setting that is not the same on both sides.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Contrast {
    pub(crate) name: String,
    #[serde(flatten, serialize_with = "as_sides")]
    pub(crate) values: [Value; 2],
    /// It makes the inputs different by itself. Otherwise a side only guesses it, or the texts decide.
    #[serde(rename = "counted")]
    pub(crate) counts: bool,
}

/// An id that has another token on each side.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct TokenContrast {
    pub(crate) id: Id,
    #[serde(flatten, serialize_with = "as_sides")]
    pub(crate) texts: [Option<String>; 2],
    /// Set if the texts are equal and a unigram score is what differs.
    pub(crate) scores: Option<[f32; 2]>,
}

/// A token's text, unless its slot is only padding or a placeholder.
fn token<'a>(side: &'a Side, id: Id) -> Option<&'a str> {
    let vocab = &side.pipeline().vocab;
    let is_blank = || vocab.is_padding(id) || vocab.kind(id) == Kind::Unused && vocab.text(id).contains(&b' ');
    ((id as usize) < vocab.len() && !is_blank()).then(|| vocab.str(id))
}

pub(super) fn tokens(sides: &[Side; 2]) -> Vec<TokenContrast> {
    let pipelines = sides.each_ref().map(Side::pipeline);
    let both_unigram = pipelines.iter().all(|pipeline| pipeline.model.is_unigram());
    // A tokenizer.model never holds tokens such as T5's `<extra_id_N>`, so their absence is no difference.
    let is_after_model = |at: usize, id: Id| {
        let pipeline = pipelines[at];
        sides[1 - at].library == Library::SentencePiece
            && id as usize >= pipeline.vocab.len() - pipeline.tokens_after_model
    };
    // An approximate model ends with its unknown piece and its guards, which are no tokens of the original.
    let are_approximate = pipelines.map(is_approximate);
    let is_appended =
        |at: usize, id: Id| are_approximate[at] && matches!(pipelines[at].vocab.kind(id), Kind::Unknown | Kind::Unused);
    let contrast = |id: Id| {
        let texts = sides.each_ref().map(|side| token(side, id));
        let scores = match texts {
            [None, None] => return None,
            [Some(_), None] if is_after_model(0, id) || is_appended(0, id) => return None,
            [None, Some(_)] if is_after_model(1, id) || is_appended(1, id) => return None,
            [Some(a), Some(b)] if a == b || a.replace(' ', SPACE) == b.replace(' ', SPACE) => {
                let scores = pipelines.map(|pipeline| pipeline.vocab.score(id));
                // Both libraries give a user-defined piece a score of its own, which is 0 or more.
                let is_trained = |at: usize| pipelines[at].vocab.kind(id) == Kind::Normal && scores[at] < 0.0;
                Some(
                    Some(scores)
                        .filter(|[a, b]| both_unigram && is_trained(0) && is_trained(1) && (a - b).abs() > 1e-5)?,
                )
            }
            _ => None,
        };
        Some(TokenContrast { id, texts: texts.map(|text| text.map(str::to_owned)), scores })
    };
    (0..pipelines[0].vocab.len().max(pipelines[1].vocab.len()) as Id).filter_map(contrast).collect()
}

/// Whether a side is a file of `library` that came without a config.
fn is_bare(side: &Side, library: Library) -> bool {
    side.reading.format.library == Some(library)
        && side.reading.configs.tokenizer.is_none()
        && !side.reading.provenance.is_embedded
}

/// A bare tokenizer.json states only the special tokens that its stages use.
fn states_role(side: &Side, role: Role) -> bool {
    let pipeline = side.pipeline();
    let is_bare = is_bare(side, Library::Tokenizers);
    let is_used = match role {
        Role::Bos => pipeline.wrapping.add_bos,
        Role::Eos => pipeline.wrapping.add_eos,
        _ => role == Role::Unk,
    };
    pipeline.roles.get(role).is_some() && (!is_bare || is_used)
}

pub(super) fn special_ids(sides: &[Side; 2]) -> Vec<Contrast> {
    let contrast = |role: Role| {
        let ids = sides.each_ref().map(|side| side.pipeline().roles.get(role));
        let counts = sides.iter().all(|side| states_role(side, role));
        (ids[0] != ids[1]).then(|| Contrast { name: role.name().into(), values: ids.map(Value::from), counts })
    };
    Role::COMMON.into_iter().filter_map(contrast).collect()
}

pub(super) fn settings(sides: &[Side; 2]) -> Vec<Contrast> {
    let [a, b] = sides.each_ref().map(|side| {
        let mut settings = text_handling(side.reading);
        settings.insert("family".into(), side.pipeline().family().name().into());
        settings
    });
    // A bare tokenizer.model does not say what wraps a text.
    let state_wrapping = sides.iter().all(|side| !is_bare(side, Library::SentencePiece));
    let contrast = |(name, value): (String, Value)| {
        let other = b.get(&name).filter(|&other| *other != value)?.clone();
        Some(Contrast {
            counts: state_wrapping && matches!(name.as_str(), "add_bos" | "add_eos"),
            name,
            values: [value, other],
        })
    };
    a.into_iter().filter_map(contrast).chain(stages::contrasts(sides)).collect()
}

/// The chat templates that are not the same. A file without a config has no place for one.
pub(super) fn chat_templates(sides: &[Side; 2]) -> Vec<Contrast> {
    let templates = sides.each_ref().map(|side| &side.pipeline().chat_templates);
    let is_silent =
        |at: usize| templates[at].is_empty() && Library::ALL.iter().any(|&library| is_bare(&sides[at], library));
    let mut names: Vec<&String> = templates.iter().flat_map(|all| all.iter().map(|template| &template.name)).collect();
    names.sort_unstable();
    names.dedup();
    let contrast = |name: &String| {
        let texts =
            templates.map(|all| all.iter().find(|template| template.name == *name).map(|template| &*template.text));
        (texts[0] != texts[1]).then(|| Contrast { name: name.clone(), values: texts.map(Value::from), counts: false })
    };
    names.into_iter().filter(|_| !is_silent(0) && !is_silent(1)).filter_map(contrast).collect()
}

/// The codes of the repairs that changed a GGUF's ids. A program that runs the file itself goes without them.
pub(super) fn repairs(reading: &Reading) -> Vec<String> {
    const CERTAIN: [Code; 8] = [
        Code::BytesRetyped,
        Code::CharsmapDecoded,
        Code::FamilyRelabelled,
        Code::MergesDerived,
        Code::OriginalRestored,
        Code::PreInferred,
        Code::ScoresRebuilt,
        Code::UserDefinedRestored,
    ];
    let changes_ids = |finding: &&Finding| {
        finding.is_warning() && !finding.is(Code::OverrideUnused) || CERTAIN.iter().any(|&code| finding.is(code))
    };
    let findings = reading.findings.iter().filter(|_| reading.origin.gguf().is_some());
    let mut codes: Vec<String> = findings.filter(changes_ids).map(|finding| finding.code().to_owned()).collect();
    codes.dedup();
    codes
}
