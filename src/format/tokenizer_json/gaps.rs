//! Where tokenizers cannot do quite what sentencepiece does with the same pieces. Each gap is a warning.

use crate::finding::{Code, Finding};
use crate::tokenizer::bpe::{Tracer, unreached_tokens};
use crate::tokenizer::{Id, Index, Kind, Merge, PieceRules, Pipeline, SPACE};

/// sentencepiece also merges through characters that are no pieces, and through UNUSED pieces.
pub(super) fn warn_of_lost_merges(pipeline: &Pipeline, index: &Index, merges: &[Merge], findings: &mut Vec<Finding>) {
    let vocab = &pipeline.vocab;
    let mut merged = vec![false; vocab.len()];
    for merge in merges {
        merged[merge.result as usize] = true;
    }
    let unmerged =
        vocab.ids_of(Kind::Normal).filter(|&id| !merged[id as usize] && vocab.str(id).chars().nth(1).is_some());
    let mut tracer = Tracer::new(vocab, index, None);
    let lost: Vec<Id> = unmerged.chain(vocab.ids_of(Kind::Unused)).filter(|&id| tracer.trace(id).reached).collect();
    if !lost.is_empty() {
        let message = format!(
            "text with {} can get other ids: they are unused, or made of parts that are no tokens",
            vocab.describe(&lost)
        );
        findings.push(Finding::warning(Code::EnginesDiffer, message));
    }
}

/// `ignore_merges` is set for the user-defined pieces' sake, but it also emits a token that merging never reaches.
pub(super) fn warn_of_whole_words(pipeline: &Pipeline, findings: &mut Vec<Finding>) {
    let vocab = &pipeline.vocab;
    if super::user_defined::can_cut_names(vocab) == Some(false) {
        let message = "a text that is just the name of a byte token or of padding, such as <0x41>, will get that token";
        findings.push(Finding::warning(Code::EnginesDiffer, message));
    }
    let unreachable = unreached_tokens(pipeline);
    if !unreachable.is_empty() {
        let tokens = vocab.describe(&unreachable);
        let message =
            format!("{tokens} that merging never produces will be emitted for a text that is just that token");
        findings.push(Finding::warning(Code::EnginesDiffer, message));
    }
}

/// sentencepiece exempts USER_DEFINED pieces from the charsmap, and tokenizers does not.
pub(super) fn warn_of_normalized_user_defined(pipeline: &Pipeline, rules: &PieceRules, findings: &mut Vec<Finding>) {
    let (vocab, Some(charsmap)) = (&pipeline.vocab, &rules.charsmap) else { return };
    // Under most charsmaps `▁` becomes a space, which is then spelled `▁` again.
    let is_changed = |&id: &Id| charsmap.changes(&vocab.str(id).replace(SPACE, " "));
    let sees_normalized = |&id: &Id| pipeline.added(id).is_none_or(|added| added.normalized);
    let changed: Vec<Id> = vocab.ids_of(Kind::UserDefined).filter(sees_normalized).filter(is_changed).collect();
    if !changed.is_empty() {
        let message = format!(
            "the charsmap changes the text of {}, which tokenizer.json matches only afterwards",
            vocab.describe(&changed)
        );
        findings.push(Finding::warning(Code::EnginesDiffer, message));
    }
}

/// tokenizers takes CRLF for one character, and replaces all of it by what the charsmap has for CR.
pub(super) fn warn_of_crlf(rules: &PieceRules, findings: &mut Vec<Finding>) {
    let Some(charsmap) = &rules.charsmap else { return };
    let Some((1, for_cr)) = charsmap.longest_rule(b"\r\n") else { return };
    let for_lf = charsmap.longest_rule(b"\n").map_or(&b"\n"[..], |(_, replacement)| replacement);
    let is_collapsed = rules.remove_extra_whitespaces && for_cr == b" " && for_lf == b" ";
    if !for_lf.is_empty() && !is_collapsed {
        let message = "text with CRLF gets other ids: tokenizers applies the charsmap to the pair, and SentencePiece to each half";
        findings.push(Finding::warning(Code::EnginesDiffer, message));
    }
}
