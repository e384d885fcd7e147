//! Writes `tokenizer_config.json`.

use foldhash::HashSet;
use serde_json::{Value, json};

use super::checksums::RECORD;
use super::side_files::{EXTRA_TOKENS, Object, token_text};
use crate::finding::{Code, Finding};
use crate::format::Reading;
use crate::format::tokenizer_json::Document;
use crate::known::classes::{Class, GENERIC, Recipe};
use crate::known::llama_cpp::is_template_name;
use crate::known::pre_tokenizers::PreTokenizer;
use crate::options::Options;
use crate::text::quoted;
use crate::tokenizer::{ChatTemplate, Model, Normalizer, Pipeline, Role};

/// Settings with which transformers would rebuild the pipeline or look for other files.
const DROPPED_SETTINGS: [&str; 14] = [
    RECORD,
    "add_bos_token",
    "add_eos_token",
    "add_prefix_space",
    "do_lower_case",
    "extra_ids",
    "auto_map",
    "chat_template",
    "fast_tokenizer_files",
    "from_slow",
    "legacy",
    "special_tokens_map_file",
    "tokenizer_file",
    "vocab_file",
];

/// The `tokenizer_config.json` with which transformers 4 and 5 use `document` as it is.
pub(super) fn write(
    reading: &Reading,
    document: &Document,
    options: &Options,
    has_model: bool,
    findings: &mut Vec<Finding>,
) -> Vec<u8> {
    let (pipeline, vocab) = (&reading.pipeline, &reading.pipeline.vocab);
    let mut config = reading.configs.tokenizer.clone().unwrap_or_default();
    config.retain(|key, _| !DROPPED_SETTINGS.contains(&key.as_str()));
    // Every model-specific class builds a pipeline of its own from the vocabulary.
    let class = options.tokenizer_class.as_deref().unwrap_or(GENERIC);
    config.insert("tokenizer_class".into(), class.into());
    state_steps(pipeline, &mut config);
    // transformers 4 overwrites the pre-tokenizer's flag with this one.
    if let Some(flag) = document.stages["pre_tokenizer"]["add_prefix_space"].as_bool() {
        config.insert("add_prefix_space".into(), flag.into());
    }
    fit_to_class(class, pipeline, has_model, &mut config, findings);
    let added_texts: HashSet<&str> = pipeline.added.iter().map(|added| vocab.str(added.id)).collect();
    let (first, last) = pipeline.wrappers();
    for role in Role::COMMON {
        let key = format!("{}_token", role.name());
        let is_own = |entry: &Value| token_text(entry).is_some_and(|text| added_texts.contains(text));
        match pipeline.roles.get(role) {
            None if config.get(&key).is_some_and(is_own) => {}
            // The input's config can name another token than its post-processor adds.
            id if [(Role::Bos, first), (Role::Eos, last)].contains(&(role, id))
                && id.is_some_and(|id| {
                    config.get(&key).is_some_and(|entry| is_own(entry) && token_text(entry) != Some(vocab.str(id)))
                }) => {}
            Some(id) if pipeline.added(id).is_some() => drop(config.insert(key, vocab.str(id).into())),
            // transformers would start to match it in text, which changes ids.
            unlisted => {
                config.shift_remove(&key);
                // A class would add its own default.
                if options.tokenizer_class.is_some() {
                    config.insert(key.clone(), Value::Null);
                }
                let message = |id| {
                    format!("{key} is left out of the config: {id} {} is an ordinary token", quoted(vocab.text(id)))
                };
                findings.extend(unlisted.map(|id| Finding::note(Code::SpecialUnreported, message(id))));
            }
        }
    }
    // transformers would add the others, under ids of its own choosing.
    for key in EXTRA_TOKENS {
        if let Some(Value::Array(entries)) = config.get_mut(key) {
            entries.retain(|entry| token_text(entry).is_some_and(|text| added_texts.contains(text)));
        }
    }
    if let Some(length) = pipeline.max_length {
        config.insert("model_max_length".into(), length.into());
    }
    if let Some(size) = config.get_mut("vocab_size") {
        *size = vocab.len().into();
    }
    config.entry("clean_up_tokenization_spaces").or_insert(reading.cleans_spaces.unwrap_or(false).into());
    config.entry("model_input_names").or_insert(match pipeline.model {
        Model::WordPiece => json!(["input_ids", "token_type_ids", "attention_mask"]),
        _ => json!(["input_ids", "attention_mask"]),
    });
    let (names, templates): (Vec<_>, Vec<_>) =
        pipeline.chat_templates.iter().partition(|template| is_template_name(&template.text));
    for name in names {
        let message = format!("the chat template is only a name, {}, and no Jinja; it is left out", quoted(&name.text));
        findings.push(Finding::note(Code::TemplateIsName, message));
    }
    match templates.as_slice() {
        [] => {}
        [only] if only.name == ChatTemplate::DEFAULT => {
            drop(config.insert("chat_template".into(), only.text.as_str().into()))
        }
        all => drop(config.insert(
            "chat_template".into(),
            all.iter().map(|each| json!({"name": each.name, "template": each.text})).collect(),
        )),
    }
    // With this list present, transformers ignores older side files that may lie in the folder.
    let added = pipeline.added.iter().map(|added| {
        let entry = json!({
            "content": vocab.str(added.id), "lstrip": added.lstrip, "normalized": added.normalized,
            "rstrip": added.rstrip, "single_word": added.single_word, "special": added.special,
        });
        (added.id.to_string(), entry)
    });
    config.insert("added_tokens_decoder".into(), Value::Object(added.collect()));
    format!("{:#}\n", Value::Object(config)).into_bytes()
}

/// States what the tokenizer.json does, for the slow classes and for converters, which read only the config.
fn state_steps(pipeline: &Pipeline, config: &mut Object) {
    let (first, last) = pipeline.wrappers();
    let has_prefix =
        pipeline.piece_rules_beside_nfc().map_or(pipeline.has_prefix_space(), |rules| rules.add_dummy_prefix);
    let mut flags =
        vec![("add_bos_token", first.is_some()), ("add_eos_token", last.is_some()), ("add_prefix_space", has_prefix)];
    if let [Normalizer::Bert(bert)] = &pipeline.normalizer[..] {
        flags.extend([
            ("do_lower_case", bert.lowercase),
            ("strip_accents", bert.strip_accents),
            ("tokenize_chinese_chars", bert.isolate_chinese),
        ]);
    }
    if pipeline.model.is_bpe() && pipeline.has_pieces() && has_prefix {
        flags.push(("legacy", pipeline.normalizer.contains(&Normalizer::Prepend)));
    }
    config.extend(flags.into_iter().map(|(key, flag)| (key.to_owned(), flag.into())));
    if pipeline.model.is_unigram() {
        let sentinels = pipeline.added.iter().filter(|added| pipeline.vocab.text(added.id).starts_with(b"<extra_id_"));
        config.insert("extra_ids".into(), sentinels.count().into());
    }
}

/// A class that the caller chose builds its own steps, which may not be the pipeline's.
fn fit_to_class(class: &str, pipeline: &Pipeline, has_model: bool, config: &mut Object, findings: &mut Vec<Finding>) {
    let doubt = match Class::named(class).map(|row| row.recipe) {
        Some(Recipe::File) => return,
        Some(Recipe::Llama) if pipeline.model.is_bpe() && pipeline.has_pieces() => {
            // Given this setting, version 4 builds the tokenizer from the tokenizer.model.
            if !has_model && config["add_prefix_space"] == true {
                config.shift_remove("add_prefix_space");
            }
            if !pipeline.normalizer.contains(&Normalizer::Prepend) {
                return;
            }
            "puts no prefix before a text that starts with a space"
        }
        Some(Recipe::Bert) if pipeline.model.is_wordpiece() => return,
        Some(Recipe::T5 | Recipe::XlmR) if pipeline.model.is_unigram() => {
            // It is their default. Given this setting, version 4 builds T5's tokenizer from the spiece.model.
            config.retain(|key, value| key != "add_prefix_space" || *value != true);
            return;
        }
        Some(Recipe::ByteLevel(pre))
            if PreTokenizer::named(pre).is_some_and(|pre| pre.steps() == pipeline.splitter) =>
        {
            return;
        }
        _ => "may build other steps than the tokenizer.json has",
    };
    let message = format!("in transformers 5 the class {} {doubt}", quoted(class));
    findings.push(Finding::warning(Code::EnginesDiffer, message).with_flag("--tokenizer-class"));
}
