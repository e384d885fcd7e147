//! The normalizer and the splitter, of which a GGUF holds a few flags at most.

use super::Repair;
use super::settings::Sources;
use crate::error::Result;
use crate::evidence::{Evidence, Setting};
use crate::finding::{Code, Finding, Level};
use crate::format::gguf::names;
use crate::known::layouts::UnigramLayout;
use crate::known::model_labels::{GEMMA4, LLAMA, T5, WHITESPACE};
use crate::known::pre_tokenizers::{NFC, PREFIXED_WORDS, Shape};
use crate::known::vocabularies::UnicodeForm;
use crate::tokenizer::{Bert, Charsmap, Id, Kind, Normalizer, PieceRules, Prefix, Splitter};

const PREFIX_FLAG: &str = "--add-dummy-prefix";
const WHITESPACE_FLAG: &str = "--remove-extra-whitespaces";

/// Common letters that stripping accents would change.
const ACCENTED: &str = "àáâãäåçèéêëìíîïñòóôõöùúûüйά";

pub(super) fn set_piece_rules(repair: &mut Repair) -> Result<()> {
    if repair.pipeline.has_pieces() {
        let charsmap = repair.labels.charsmap.clone();
        let with_charsmap = repair.original.as_ref().or(repair.extended.as_ref()).filter(|row| row.has_charsmap);
        if let Some(row) = with_charsmap.filter(|_| charsmap.is_none()) {
            let message = format!(
                "{}'s charsmap is not in the file, so tabs, line breaks and characters that NFKC changes get other ids",
                row.name
            );
            let finding = Finding::believed(Evidence::Guessed, Code::NormalizerAssumed, message);
            repair.findings.push(finding.with_key(names::CHARSMAP));
        }
        let is_known = repair.original.as_ref().is_some_and(|row| !row.has_charsmap);
        let evidence = match (&charsmap, is_known) {
            (Some(_), _) => Evidence::Stated,
            (None, true) => Evidence::Known,
            (None, false) => Evidence::Guessed,
        };
        repair.evidence.set(Setting::Normalizer, evidence);
        let rules = PieceRules {
            add_dummy_prefix: dummy_prefix(repair),
            remove_extra_whitespaces: removes_extra_whitespaces(repair),
            splits_words: repair.is_labelled(&T5) && charsmap.as_ref().is_some_and(Charsmap::unifies_whitespace),
            charsmap,
            variant: None,
        };
        // Some models are published both with `legacy` and without, so even a recognised vocabulary does not settle it.
        if rules.add_dummy_prefix && repair.pipeline.model.is_bpe() {
            let evidence = if repair.options.legacy.is_some() { Evidence::Given } else { Evidence::Guessed };
            repair.evidence.set(Setting::Legacy, evidence);
        }
        repair.pipeline.set_piece_rules(rules);
    }
    Ok(())
}

/// With merges, llama.cpp goes by the name and by Metaspace's scheme. With scores it goes by `add_space_prefix`.
fn stated_prefix(repair: &Repair) -> Option<bool> {
    let by_name = repair.pre_has(PREFIXED_WORDS).then_some(true);
    let by_scheme = by_name.or(repair.labels.prepend_scheme.map(|scheme| scheme != Prefix::Never));
    let by_flag = repair.labels.add_space_prefix;
    if repair.is_labelled(&GEMMA4) { by_scheme.or(by_flag) } else { by_flag.or(by_scheme) }
}

/// Leaves the prefix of BPE to Metaspace, where the file says that its original does.
pub(super) fn set_metaspace(repair: &mut Repair) -> Result<()> {
    let has_merges = repair.is_labelled(&GEMMA4);
    let splits = repair.pre_has(PREFIXED_WORDS);
    let pipeline = &mut *repair.pipeline;
    let prefix = match repair.labels.prepend_scheme {
        _ if !pipeline.model.is_bpe() || !pipeline.normalizer.contains(&Normalizer::Prepend) => return Ok(()),
        _ if splits => Prefix::Always,
        Some(Prefix::First) => Prefix::First,
        // With scores there is a tokenizer.model too, which `Prepend` follows.
        Some(Prefix::Always) if has_merges => Prefix::Always,
        _ => return Ok(()),
    };
    pipeline.prefix_first_part_only();
    pipeline.splitter = vec![Splitter::Metaspace { prefix, split: splits }];
    if splits {
        pipeline.normalizer.push(Normalizer::EscapeSpaces);
        let is_line_feeds = |&id: &Id| pipeline.vocab.text(id).iter().all(|&byte| byte == b'\n');
        let runs: Vec<Id> = pipeline.vocab.ids_of(Kind::Normal).filter(is_line_feeds).collect();
        runs.into_iter().for_each(|id| pipeline.vocab.set_kind(id, Kind::UserDefined));
    }
    if repair.options.legacy.is_none() {
        repair.evidence.set(Setting::Legacy, Evidence::Stated);
    }
    Ok(())
}

/// The converter writes this key for a tokenizer.json with NFC, whatever its model.
pub(super) fn set_nfc(repair: &mut Repair) -> Result<()> {
    let Some(composes) = repair.labels.nfc else { return Ok(()) };
    let steps = &mut repair.pipeline.normalizer;
    steps.retain(|step| *step != Normalizer::Nfc);
    if composes && !steps.contains(&Normalizer::Nfkc) {
        steps.insert(0, Normalizer::Nfc);
    }
    repair.evidence.set(Setting::Normalizer, Evidence::Stated);
    Ok(())
}

/// Ollama and older converters never record the dummy prefix, and llama.cpp's does so for some architectures only.
fn dummy_prefix(repair: &mut Repair) -> bool {
    let sources = Sources {
        setting: Setting::DummyPrefix,
        key: names::PREFIX,
        flag: Some(PREFIX_FLAG),
        given: repair.options.add_dummy_prefix,
        stated: stated_prefix(repair),
        in_row: |row| row.add_dummy_prefix,
    };
    let scheme = repair.labels.prepend_scheme.filter(|_| repair.labels.add_space_prefix.is_none());
    if scheme == Some(Prefix::Never) && sources.given.is_none() {
        let message = "metaspace.prepend_scheme = never is taken for add_space_prefix = false";
        let finding = Finding::believed(Evidence::Stated, Code::DummyPrefixAssumed, message);
        repair.findings.push(finding.with_key(names::PREPEND_SCHEME).with_flag(PREFIX_FLAG));
    }
    repair.choose(&sources).unwrap_or_else(|| {
        let in_llama_cpp = sources.stated.unwrap_or(repair.label.is_some_and(|label| label.prefix));
        let usual = repair.architecture.prefix.unwrap_or(in_llama_cpp);
        let likely = repair.extended.as_ref().and_then(sources.in_row).unwrap_or(usual);
        let assumed = if repair.acts_on(Evidence::Guessed) { likely } else { in_llama_cpp };
        // There is no default to rely on where the label was wrong, or where the original's own files disagree.
        let is_doubtful = assumed != usual && assumed != in_llama_cpp
            || repair.original.is_some()
            || repair.is_relabelled && repair.architecture.prefix.is_none();
        let message = format!("the file does not say whether a space is put before the text; assuming {assumed}");
        let level = if is_doubtful { Level::Warning } else { Level::Note };
        let finding = Finding::new(level, Code::DummyPrefixAssumed, message).with_evidence(Evidence::Guessed);
        repair.findings.push(sources.attach(finding));
        assumed
    })
}

fn removes_extra_whitespaces(repair: &mut Repair) -> bool {
    let sources = Sources {
        setting: Setting::ExtraWhitespaces,
        key: names::EXTRA_SPACES,
        flag: Some(WHITESPACE_FLAG),
        given: repair.options.remove_extra_whitespaces,
        stated: repair.labels.remove_extra_whitespaces,
        in_row: |row| row.remove_extra_whitespaces,
    };
    let vocab = &repair.pipeline.vocab;
    let is_alike = |layout: &&UnigramLayout| layout.removes_spaces && vocab.len() >= layout.usual_pieces as usize;
    let by_layout = UnigramLayout::of(vocab).filter(is_alike).filter(|_| repair.is_labelled(&T5));
    let extended = repair.extended.as_ref().filter(|row| row.remove_extra_whitespaces == Some(true));
    let likeness = extended.map(|row| row.name).or(by_layout.map(|layout| layout.name));
    let like = |name| format!("the vocabulary is like {name}'s, whose tokenizer removes extra spaces");

    let (removes, finding) = match (repair.choose(&sources), likeness.filter(|_| repair.original.is_none())) {
        (Some(false), Some(name)) if sources.given.is_none() => {
            let message = format!("remove_extra_whitespaces = false is followed, but {}", like(name));
            (false, Finding::warning(Code::OriginalContradicted, message).with_evidence(Evidence::Stated))
        }
        (Some(removes), _) => return removes,
        (None, Some(name)) if repair.acts_on(Evidence::Guessed) => {
            let message = format!("{}; they are removed", like(name));
            (true, Finding::believed(Evidence::Guessed, Code::WhitespaceRestored, message))
        }
        (None, _) if repair.is_labelled(&LLAMA) && repair.labels.charsmap.is_none() => {
            let message = "the file records no normalizer; assuming none, with spaces kept as they are";
            (false, Finding::note(Code::NormalizerAssumed, message).with_evidence(Evidence::Guessed))
        }
        (None, _) => return sources.stated.unwrap_or(false),
    };
    repair.findings.push(sources.attach(finding));
    removes
}

/// The steps of BPE that is not on pieces.
pub(super) fn set_splitter(repair: &mut Repair) -> Result<()> {
    let lowercase = (repair.labels.lowercase == Some(true)).then_some(Normalizer::Lowercase);
    if let Some((pre, Shape::Text(steps))) = repair.pre.map(|pre| (pre, pre.shape)) {
        (repair.pipeline.normalizer, repair.pipeline.splitter) = (pre.normalizers(), steps.to_vec());
        return Ok(());
    }
    if repair.is_labelled(&WHITESPACE) {
        repair.pipeline.normalizer.extend(lowercase);
        repair.pipeline.splitter = vec![Splitter::Whitespace];
        return Ok(());
    }
    if !repair.pipeline.is_byte_level() {
        return Ok(());
    }
    if let Some(pre) = repair.pre {
        let by_name = pre.has(NFC).then_some(UnicodeForm::Nfc);
        let form = repair.original_with_same_steps().map_or(by_name, |row| row.normalizer).map(|form| match form {
            UnicodeForm::Nfc => Normalizer::Nfc,
            UnicodeForm::Nfkc => Normalizer::Nfkc,
        });
        repair.pipeline.normalizer.extend(form.into_iter().chain(lowercase).chain(pre.normalizers()));
        repair.pipeline.splitter = pre.steps().to_vec();
    }
    if repair.labels.add_space_prefix == Some(true) && repair.options.add_dummy_prefix.is_none() {
        let message =
            "add_space_prefix is set, which llama.cpp ignores for byte-level BPE; no space is put before the text";
        let finding = Finding::believed(Evidence::Guessed, Code::DummyPrefixAssumed, message);
        repair.findings.push(finding.with_key(names::PREFIX).with_flag(PREFIX_FLAG));
        repair.evidence.set(Setting::DummyPrefix, Evidence::Guessed);
    }
    Ok(())
}

/// Older WordPiece files do not record case. An uncased vocabulary has no capitals, and a stripped one no accents.
pub(super) fn infer_case(repair: &mut Repair) -> Result<()> {
    if !repair.pipeline.model.is_wordpiece() {
        return Ok(());
    }
    let known_case = repair.choose(&Sources {
        setting: Setting::Lowercase,
        key: names::LOWERCASE,
        flag: None,
        given: None,
        stated: repair.labels.lowercase,
        in_row: |row| row.lowercase,
    });
    let vocab = &repair.pipeline.vocab;
    let has_capital = |id| vocab.text(id).iter().any(u8::is_ascii_uppercase) && !vocab.looks_special(id);
    let original = repair.original.as_ref().and_then(|row| row.lowercase.zip(row.strip_accents));
    let lowercase = known_case.unwrap_or_else(|| !vocab.ids_of(Kind::Normal).any(has_capital));
    let has_accent = |id| vocab.str(id).contains(|c| ACCENTED.contains(c));
    let known_accents = repair.labels.strip_accents.or(original.filter(|own| own.0 == lowercase).map(|own| own.1));
    let keeps_accents = lowercase && known_accents.is_none() && vocab.ids_of(Kind::Normal).any(has_accent);
    let strip_accents = known_accents.unwrap_or(lowercase && !keeps_accents);
    let bert = Bert { clean_text: true, isolate_chinese: true, lowercase, strip_accents };
    (repair.pipeline.normalizer, repair.pipeline.splitter) = (vec![Normalizer::Bert(bert)], vec![Splitter::Bert]);
    if keeps_accents {
        let message = "lowercasing usually strips accents, but tokens have them, so they are kept";
        let finding = Finding::warning(Code::CaseInferred, message).with_evidence(Evidence::Proven);
        repair.findings.push(finding.with_key(names::STRIP_ACCENTS));
    }
    if known_case.is_none() {
        let (evidence, sign) = match lowercase {
            true => (Evidence::Guessed, "no token has a capital, so text is lowercased"),
            false => (Evidence::Proven, "tokens have capitals, so case is kept"),
        };
        repair.evidence.set(Setting::Lowercase, evidence);
        let finding = Finding::note(Code::CaseInferred, format!("the file does not record case; {sign}"));
        repair.findings.push(finding.with_evidence(evidence).with_key(names::LOWERCASE));
    }
    Ok(())
}
