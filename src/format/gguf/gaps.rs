//! What llama.cpp does otherwise than a pipeline, whatever the keys say.

use super::target::Target;
use crate::known::llama_cpp::{
    CASE_CLASSES, CASELESS_PRES, MASK_STRIPPING, OLDER_RELEASE, UNSTRIPPED, as_run, ignores_merges, is_recent,
};
use crate::known::model_labels::{BERT, GPT2, LLAMA, T5};
use crate::known::pre_tokenizers::PREFIXED_WORDS;
use crate::text::quoted;
use crate::tokenizer::bpe::unreached_tokens;
use crate::tokenizer::{AddedToken, Normalizer, Splitter};

impl Target<'_> {
    /// Whether the special tokens take in whitespace just as llama.cpp makes Phi-3's do.
    pub(crate) fn strips_as_phi3(&self) -> bool {
        let (vocab, added) = (&self.pipeline.vocab, &self.pipeline.added);
        let fits = |added: &AddedToken| added.rstrip != UNSTRIPPED.contains(&vocab.str(added.id));
        let has = |text: &&str| self.pipeline.find_added(text).is_some();
        UNSTRIPPED.iter().chain(&["</s>"]).all(has) && added.iter().all(fits)
    }

    /// Each gap, as the end of a sentence that starts with "llama.cpp".
    pub(crate) fn gaps(&self) -> Vec<String> {
        let pipeline = self.pipeline;
        let mut gaps = Vec::new();
        let mut gap = |applies: bool, text: &str| gaps.extend(applies.then(|| text.to_owned()));
        if let Some(rules) = &self.rules {
            let is_modelled = self.pre.is_some_and(|pre| pre.has(PREFIXED_WORDS))
                || self.label.is(&T5) && pipeline.piece_rules_beside_nfc().is_some();
            if pipeline.piece_rules().is_none() && !is_modelled {
                gap(true, &format!("has nothing for {}", pipeline.describe_piece_obstacles()));
            }
            let is_unigram = self.label.is(&T5);
            gap(!is_unigram && rules.charsmap.is_some(), "applies no charsmap with BPE");
            gap(!is_unigram && rules.remove_extra_whitespaces, "removes no extra spaces with BPE");
            gap(
                self.has_only_user_defined_pieces(),
                "merges the pieces, of which SentencePiece takes the longest match",
            );
            gap(rules.variant.is_some(), "has only the usual way of SentencePiece to mark spaces");
            gap(is_unigram && pipeline.has_byte_fallback(), "has no byte fallback with a unigram model");
            gap(self.label.is(&LLAMA) && !pipeline.has_byte_fallback(), "crashes on a character that has no token");
            gap(
                self.pre.is_none() && pipeline.has_metaspace_prefix(),
                "puts a space before a text that starts with one or follows a special token, unlike Metaspace",
            );
            gap(
                !is_unigram && self.has_prefix() && pipeline.unlisted_user_defined().next().is_some(),
                "puts a space after a user-defined piece, unlike SentencePiece",
            );
        } else {
            let by_name = self.pre.map(|pre| pre.normalizers()).unwrap_or_default();
            let is_done = |step: &&Normalizer| {
                by_name.contains(step)
                    || self.label.is(&BERT)
                        && matches!(step, Normalizer::Bert(_) | Normalizer::Lowercase | Normalizer::StripAccents)
            };
            for step in pipeline.normalizer.iter().filter(|step| !is_done(step)).take(4) {
                gap(true, &format!("does not apply the normalizer {}", quoted(step.name())));
            }
        }
        if self.label.is(&BERT) {
            gap(true, "has its own way with Hangul, some combining marks and words of over 100 characters");
            gap(pipeline.splitter != [Splitter::Bert], "cuts words only as BERT does");
        }
        if let Some(pre) = self.pre.filter(|_| self.label.is(&GPT2)) {
            let tells_case =
                |step: &Splitter| matches!(step, Splitter::Pattern(text) if text.contains(&CASE_CLASSES[0].0[..13]));
            gap(pipeline.has_prefix_space(), "puts no space before a text with byte-level BPE");
            let is_caseless = CASELESS_PRES.contains(&pre.name);
            gap(is_caseless, "does not cut words where their case changes");
            gap(!is_caseless && pre.steps().iter().any(tells_case), "tells upper from lower case only in ASCII");
            gap(
                as_run(pre).name == pre.name && as_run(pre).shape != pre.shape,
                "cuts between a carriage return and a line feed",
            );
            gap(
                as_run(pre).name != pre.name,
                &format!("cuts by the pattern of {} under the name {}", as_run(pre).name, pre.name),
            );
        }
        let strips_mask = self.pre.is_some_and(|pre| MASK_STRIPPING.contains(&pre.name));
        let strips_left =
            |added: &AddedToken| added.lstrip && !(strips_mask && pipeline.vocab.has_at(added.id, "<mask>"));
        let has_flags = pipeline.added.iter().any(|added| strips_left(added) || added.rstrip || added.single_word);
        gap(has_flags && !self.strips_as_phi3(), "has no key for lstrip, rstrip or single_word");
        gaps
    }

    /// A gap that only the older release has.
    pub(super) fn gap_of_older_release(&self) -> Option<String> {
        if self.label.is(&BERT) && !(self.pipeline.lowercases() && self.pipeline.strips_accents()) {
            return Some(format!(
                "lowercases and strips accents whatever the keys say, in its release {OLDER_RELEASE}"
            ));
        }
        let pre = self.pre.filter(|&pre| self.label.is(&GPT2) && is_recent(pre))?;
        Some(format!("knows the pre-tokenizer {} only after its release {OLDER_RELEASE}", pre.name))
    }

    /// The gap of a name that treats whole words otherwise. Finding it takes a pass over the merges.
    pub(super) fn gap_of_whole_words(&self) -> Option<String> {
        let (pipeline, vocab) = (self.pipeline, &self.pipeline.vocab);
        self.pre.filter(|&pre| pipeline.is_byte_level() && ignores_merges(pre) != pipeline.model.ignores_merges())?;
        let unmerged = unreached_tokens(pipeline);
        let tokens = (!unmerged.is_empty()).then(|| vocab.describe(&unmerged))?;
        Some(format!("does not follow ignore_merges, which matters for {tokens}"))
    }
}
