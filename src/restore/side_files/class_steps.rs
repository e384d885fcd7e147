//! What a tokenizer class and its settings do to the ids of a file and to its steps.

use super::Folder;
use crate::error::{Error, Result};
use crate::evidence::Evidence;
use crate::finding::{Code, Finding};
use crate::format::gguf::names;
use crate::format::{Labels, Origin, Reader, Reading, vocab_files};
use crate::known::architectures::Architecture;
use crate::known::classes::Recipe;
use crate::known::layouts::UnigramLayout;
use crate::known::model_labels::{BERT, GPT2};
use crate::known::vocabularies::{self, Converter, Likeness};
use crate::options::{Library, Options};
use crate::tokenizer::{Bert, Family, Id, Kind, Normalizer, Pipeline, Prefix, Role, Splitter, Vocab};

/// How many `<extra_id_N>` T5 has unless its config says.
const USUAL_SENTINELS: u64 = 100;

impl Folder {
    /// Refuses a file that gives the right ids only together with the code of its class.
    pub(crate) fn check_class(&self, format: &Reader, options: &Options) -> Result<()> {
        let is_vocab_json = format.name == vocab_files::JSON_READER.name;
        let is_vocab_txt = format.name == vocab_files::TEXT_READER.name;
        let what = match self.recipe() {
            Some(Recipe::Renumbers) if is_vocab_json || format.library == Some(Library::SentencePiece) => {
                "gives the pieces of its SentencePiece model other ids"
            }
            None | Some(Recipe::Preprocesses)
                if (self.files.class.is_some() || self.files.class_name.is_some())
                    && (is_vocab_txt || is_vocab_json && options.pre.is_none()) =>
            {
                "has steps of its own, which these files do not hold"
            }
            _ => return Ok(()),
        };
        let remedy = "pass the model's tokenizer.json, which transformers' save_pretrained writes for most classes; \
            or copy the file to an empty folder, to convert it as it is";
        Err(Error::unsupported(format!("in transformers {} {what}", self.describe_class()), remedy))
    }

    /// Supplies what a GGUF would have keys for.
    pub(crate) fn fill_labels(&self, labels: &mut Labels) {
        // vocab.json and merges.txt began with GPT-2, so without another hint its pattern is assumed.
        let has_hint = labels.is_rank_file || Architecture::named(&self.files.model_type).pre.is_some();
        labels.architecture = if has_hint { self.files.model_type.clone() } else { GPT2.name.to_owned() };
        match self.recipe() {
            Some(Recipe::ByteLevel(pre)) if !labels.is_rank_file => labels.pre = Some(pre.to_owned()),
            _ => {}
        }
        labels.lowercase = self.flag("do_lower_case").filter(|_| labels.model == BERT.name);
    }

    fn flag(&self, key: &str) -> Option<bool> {
        self.files.config[key].as_bool()
    }

    /// Applies the settings that both versions of transformers apply. The caller's flags come after, or are in `options`.
    pub(crate) fn set_steps(&mut self, reading: &mut Reading, options: &Options) -> Result<()> {
        let is_model = reading.format.library == Some(Library::SentencePiece);
        let is_json = reading.origin.json().is_some();
        if is_model {
            self.renumber(reading)?;
        }
        let pipeline = &mut reading.pipeline;
        match pipeline.family() {
            Family::WordPiece => self.set_bert_normalizer(pipeline, is_json),
            Family::ByteLevelBpe if options.add_dummy_prefix.is_none() => self.set_prefix_space(pipeline, is_json),
            _ if pipeline.has_pieces() => self.set_piece_prefix(reading, options, is_json),
            _ => {}
        }
        if let Some(stored) = reading.origin.json().and_then(|old| old.with_flags_of(&reading.pipeline)) {
            reading.origin = Origin::Json(stored.into());
        }
        Ok(())
    }

    /// XLM-R's shift, and T5's sentinels.
    fn renumber(&mut self, reading: &mut Reading) -> Result<()> {
        let pipeline = &mut reading.pipeline;
        let mut appended: Vec<String> = Vec::new();
        match self.recipe() {
            Some(Recipe::XlmR) if UnigramLayout::of(&pipeline.vocab).is_none() => {
                if !["<unk>", "<s>", "</s>"].iter().zip(0..).all(|(text, id)| pipeline.vocab.has_at(id, text)) {
                    let cause = format!("{} needs a model that starts with <unk>, <s> and </s>", self.describe_class());
                    return Err(Error::unsupported(cause, "pass the model's tokenizer.json"));
                }
                let pad = pipeline.vocab.push(b"<pad>", 0.0, Kind::Control);
                pipeline.vocab.select(&[1, pad, 2, 0].into_iter().chain(3..pad).collect::<Vec<Id>>());
                for (role, id) in [(Role::Bos, 0), (Role::Pad, 1), (Role::Eos, 2), (Role::Unk, 3)] {
                    pipeline.roles.set(role, Some(id));
                }
                // The stored specs name the special tokens by their ids before the shift, so they cannot be written
                // back.
                reading.origin = Origin::None;
                appended.push("<mask>".to_owned());
            }
            Some(Recipe::Preprocesses) => self.unheeded.push(format!("{} changes a text first", self.describe_class())),
            None if self.files.class_name.is_some() => {
                let message = format!("{} is not known, so the file is followed", self.describe_class());
                reading.findings.push(Finding::note(Code::ConfigIgnored, message));
            }
            _ => {}
        }
        let usual = (self.recipe() == Some(Recipe::T5)).then_some(USUAL_SENTINELS);
        let count = self.files.config["extra_ids"].as_u64().or(usual).unwrap_or(0);
        if count > 0 && ["<extra_id_0>", "▁<extra_id_0>"].iter().all(|text| pipeline.vocab.find(text).is_none()) {
            appended.extend((0..crate::limits::ID_GAPS.check(count)?).rev().map(|n| format!("<extra_id_{n}>")));
        }
        for text in appended {
            pipeline.vocab.push(text.as_bytes(), 0.0, Kind::Control);
            pipeline.tokens_after_model += 1;
            reading.provenance.has_own_added_tokens = true;
        }
        // These classes cut a text into words first, which matters beside an added token.
        if matches!(self.recipe(), Some(Recipe::T5 | Recipe::XlmR))
            && let Some(mut rules) = pipeline.piece_rules()
        {
            rules.splits_words = rules.charsmap.as_ref().is_some_and(|charsmap| charsmap.unifies_whitespace());
            pipeline.set_piece_rules(rules);
        }
        Ok(())
    }

    /// BERT's classes rebuild the normalizer from the config, with their defaults for what it leaves out.
    fn set_bert_normalizer(&mut self, pipeline: &mut Pipeline, is_json: bool) {
        let [Normalizer::Bert(bert)] = &mut pipeline.normalizer[..] else { return };
        let is_bert = self.recipe() == Some(Recipe::Bert);
        let lowercase = self.flag("do_lower_case").unwrap_or(is_bert || bert.lowercase);
        let wanted = Bert {
            lowercase,
            strip_accents: self.flag("strip_accents").unwrap_or(if is_bert { lowercase } else { bert.strip_accents }),
            isolate_chinese: self.flag("tokenize_chinese_chars").unwrap_or(is_bert || bert.isolate_chinese),
            ..*bert
        };
        if is_bert || !is_json {
            *bert = wanted;
        } else if wanted != *bert {
            let keys = ["do_lower_case", "strip_accents", "tokenize_chinese_chars"];
            let stated = keys.iter().filter_map(|key| Some(format!("{key} = {}", self.flag(key)?)));
            self.unheeded.push(stated.collect::<Vec<_>>().join(", "));
        }
    }

    fn set_prefix_space(&mut self, pipeline: &mut Pipeline, is_json: bool) {
        let is_rebuilt = !is_json || matches!(self.recipe(), Some(Recipe::ByteLevel(_)));
        let wanted = self.flag("add_prefix_space").or((is_json && is_rebuilt).then_some(false));
        match (&mut pipeline.splitter[..], wanted) {
            ([Splitter::ByteLevel { prefix_space, .. }], Some(wanted)) if is_rebuilt => *prefix_space = wanted,
            _ => self.check_flag("add_prefix_space", pipeline.has_prefix_space()),
        }
        // Version 5 gives such a class its own pattern, whatever the tokenizer.json has.
        if is_json
            && let Some(Recipe::ByteLevel("gpt-2")) = self.recipe()
            && !matches!(pipeline.splitter[..], [Splitter::ByteLevel { gpt2_pattern: true, .. }])
        {
            self.remark_on_class("splits by GPT-2's pattern alone");
        }
    }

    fn set_piece_prefix(&mut self, reading: &mut Reading, options: &Options, is_json: bool) {
        let pipeline = &mut reading.pipeline;
        let Some(mut rules) = pipeline.piece_rules() else { return };
        let is_llama = self.recipe() == Some(Recipe::Llama);
        let (legacy, had_prefix) = (self.flag("legacy"), rules.add_dummy_prefix);
        self.check_flag("do_lower_case", false);
        if is_json && matches!(self.recipe(), Some(Recipe::T5 | Recipe::XlmR)) && !rules.splits_words {
            self.remark_on_class("drops the whitespace at the end of a text and before a special token");
        }
        if options.add_dummy_prefix.is_some() || options.legacy.is_some() {
            return;
        }
        let is_rebuilt = is_llama && self.flag("add_prefix_space") == Some(!had_prefix) || !is_json;
        let has_own_code = !is_json && self.has_unknown_class();
        if has_own_code && self.flag("add_prefix_space") == Some(!had_prefix) {
            reading.findings.push(self.prefix_is_not_applied(&pipeline.vocab, had_prefix));
        } else if is_rebuilt && (is_llama || self.files.class.is_none()) {
            rules.add_dummy_prefix = self.flag("add_prefix_space").unwrap_or(had_prefix);
            pipeline.set_piece_rules(rules.clone());
            if legacy == Some(false) && rules.add_dummy_prefix {
                pipeline.prefix_first_part_only();
                reading.provenance.has_own_added_tokens = true;
            }
        } else {
            self.check_flag("add_prefix_space", had_prefix);
        }
        // Version 5 builds Llama's steps anew, with a prefix unless told otherwise, and takes `legacy` for false.
        let is_first_only = matches!(pipeline.splitter[..], [Splitter::Metaspace { prefix: Prefix::First, .. }, ..]);
        match (rules.add_dummy_prefix, self.flag("add_prefix_space")) {
            _ if !is_llama => {}
            (false, None) => self.remark_on_class("puts a space before the text"),
            (true, _) if legacy != Some(true) && !is_first_only => {
                self.remark_on_class("puts no space after a special token or before another space (see --legacy)");
            }
            (true, _) if legacy == Some(true) && is_first_only => self.unheeded.push("legacy = true".to_owned()),
            (true, _) if !is_first_only => {
                let message = "transformers 5 gives no prefix to a text that starts with a space; SentencePiece does";
                reading.findings.push(Finding::note(Code::ConfigIgnored, message));
            }
            _ => {}
        }
    }

    /// A class with code of its own need not heed `add_prefix_space`, and InternLM3's does so only in decoding.
    fn prefix_is_not_applied(&self, vocab: &Vocab, in_model: bool) -> Finding {
        let is_known = matches!(
            vocabularies::recognise(vocab, None, false),
            Some(Likeness::Same(row)) if row.is_written_regardless(names::PREFIX, Converter::LlamaCpp)
        );
        let (evidence, verb) = if is_known { (Evidence::Known, "ignores") } else { (Evidence::Guessed, "may ignore") };
        let message = format!(
            "the model file is followed, because {} has its own code, which {verb} add_prefix_space = {}",
            self.describe_class(),
            !in_model
        );
        Finding::believed(evidence, Code::ConfigIgnored, message).with_flag("--add-dummy-prefix")
    }

    pub(super) fn remark_on_class(&mut self, what: &str) {
        self.unheeded.push(format!("in version 5 {} {what}", self.describe_class()));
    }

    /// Notes a setting that says otherwise than the tokenizer does.
    pub(super) fn check_flag(&mut self, key: &str, actual: bool) {
        if self.flag(key) == Some(!actual) {
            self.unheeded.push(format!("{key} = {}", !actual));
        }
    }
}
