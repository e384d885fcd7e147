//! What the caller of `fix` chooses: new names for reserved tokens, and the tokens of roles.
//!
//! These edits are made before the model is checked, so that a template can use a renamed token.

use serde_json::Value;

use super::{Change, FixOptions};
use crate::engine::llama_cpp::{Runtime, stated_vocab};
use crate::error::{Error, Result};
use crate::finding::{Code, Finding};
use crate::format::gguf::{Edit, Header, names};
use crate::known::layouts::is_control_by_spelling;
use crate::ops::check::roles::{RoleKeys, find_token, is_word, stated_id};
use crate::ops::input::Input;
use crate::text::quoted;
use crate::tokenizer::{Id, Kind, Role, Vocab};

/// What models call the tokens that they keep free, in lower case.
const RESERVED_WORDS: [&str; 7] = ["reserved", "unused", "placeholder", "extra", "dummy", "special", "control"];

#[derive(Default)]
pub(super) struct Choices {
    pub(super) edits: Vec<Edit>,
    /// The id of the token to stop on, in digits. The check sets that role, because it also judges the token.
    pub(super) eos: Option<String>,
    /// Each token with its old text and its new one.
    renamed: Vec<(Id, String, String)>,
    roles: Vec<(RoleKeys, Id)>,
}

impl Choices {
    /// `template` is the one that takes the place of the file's.
    pub(super) fn new(header: &Header, template: Option<&str>, options: &FixOptions) -> Result<Self> {
        let mut choices = Self { eos: options.eos.clone(), ..Self::default() };
        // A file without tokens is left to the check, whose error says what kind of file it is.
        if options.renames.is_empty() && options.tokens.is_empty() || !header.has(names::TOKENS) {
            return Ok(choices);
        }
        let mut vocab = stated_vocab(header)?;
        for (old, new) in &options.renames {
            let id = find_token(&vocab, old, "--rename")?;
            if choices.renamed.iter().any(|&(earlier, ..)| earlier == id) {
                return Err(Error::invalid(format!("the token {id} is renamed twice"), "give it one name"));
            }
            check_reserved(header, template, &vocab, id)?;
            choices.rename(&mut vocab, id, new)?;
        }
        if !choices.renamed.is_empty() {
            choices.edits.extend([Edit::tokens(&vocab), Edit::types(&vocab)]);
            choices.rename_in_embedded(header)?;
        }
        options.tokens.iter().try_for_each(|(role, token)| choices.set_role(header, &vocab, role, token))?;
        Ok(choices)
    }

    fn rename(&mut self, vocab: &mut Vocab, id: Id, new: &str) -> Result<()> {
        if new.trim().is_empty() || new.contains(char::is_control) {
            let cause = format!("the new name {} is blank or has a control character", quoted(new));
            return Err(Error::invalid(cause, "give --rename another name"));
        }
        if let Some(other) = vocab.find(new) {
            let cause = format!("{} exists already, as the token {other}", quoted(new));
            return Err(Error::invalid(cause, "give --rename a name that no token has"));
        }
        self.renamed.push((id, vocab.str(id).to_owned(), new.to_owned()));
        vocab.set_text(id, new.as_bytes());
        // llama.cpp finds a token in a text only if it has one of these two types.
        if !matches!(vocab.kind(id), Kind::Control | Kind::UserDefined) {
            vocab.set_kind(id, if is_control_by_spelling(new) { Kind::Control } else { Kind::UserDefined });
        }
        Ok(())
    }

    /// A tokenizer.json inside the file would otherwise keep the old names.
    fn rename_in_embedded(&mut self, header: &Header) -> Result<()> {
        let Some(json) = header.text(names::EMBEDDED_JSON)? else { return Ok(()) };
        let string = |text: &str| Value::from(text).to_string();
        let json = self.renamed.iter().fold(json, |json, (_, old, new)| json.replace(&string(old), &string(new)));
        self.edits.push(Edit::set(names::EMBEDDED_JSON, &*json));
        Ok(())
    }

    fn set_role(&mut self, header: &Header, vocab: &Vocab, name: &str, token: &str) -> Result<()> {
        let (role, id) = (RoleKeys::named(name)?, find_token(vocab, token, "--token")?);
        let is_eos = role.role == Some(Role::Eos);
        if is_eos && self.eos.is_some() || self.roles.iter().any(|(earlier, _)| earlier.name == role.name) {
            return Err(Error::invalid(format!("the role {} is given twice", role.name), "give it one token"));
        }
        if is_word(vocab, id) {
            let cause =
                format!("{id} {} is an ordinary word, so it cannot be the {} token", quoted(vocab.text(id)), role.name);
            return Err(Error::invalid(cause, "give --token a special token, or --rename a reserved one"));
        }
        if is_eos {
            self.eos = Some(id.to_string());
            return Ok(());
        }
        let keys = role.keys.iter().enumerate().filter(|(at, key)| *at == 0 || header.has(key));
        self.edits.extend(keys.map(|(_, key)| Edit::set(key, id)));
        self.roles.push((role, id));
        Ok(())
    }

    /// The original with the same new names, if it has one of the old ones. It would be another model's without them.
    pub(super) fn in_original(&self, original: &Input) -> Option<Input> {
        let has_old = |(id, old, _): &&(Id, String, String)| original.main.pipeline.vocab.has_at(*id, old);
        let mut renamed: Option<Input> = None;
        for (id, _, new) in self.renamed.iter().filter(has_old) {
            renamed.get_or_insert_with(|| original.clone()).main.pipeline.vocab.set_text(*id, new.as_bytes());
        }
        renamed
    }

    /// Adds the old and the new name of each renamed token to the change of the list of tokens.
    pub(super) fn name_renamed(&self, changes: &mut [Change]) {
        let tokens = changes.iter_mut().find(|change| change.key == names::TOKENS);
        let Some(after) = tokens.and_then(|change| change.after.as_mut()) else { return };
        after
            .extend(self.renamed.iter().map(|(id, old, new)| format!("; {id} {} is now {}", quoted(old), quoted(new))));
    }

    /// A warning if the chosen pad token ends a turn. One that only ends a document, like Qwen's, is a usual choice.
    pub(super) fn warn_of_pad(&self, mended: &Header) -> Result<Option<Finding>> {
        let Some(&(_, id)) = self.roles.iter().find(|(role, _)| role.role == Some(Role::Pad)) else { return Ok(None) };
        let Some(runtime) = Runtime::load(mended)? else { return Ok(None) };
        let text = runtime.vocab.get(id).unwrap_or_default();
        let is_written = mended.text(names::TEMPLATE)?.is_some_and(|template| template.contains(text));
        Ok((runtime.stops_by_key(id) || is_written && runtime.stops_by_name(id)).then(|| {
            let message = format!(
                "the pad token {id} {} is a stop token, so a fine-tune that masks its padding does not learn to stop",
                quoted(text)
            );
            Finding::warning(Code::PadIsStop, message).with_key(&names::role(Role::Pad)).with_ids([id])
        }))
    }

    /// Fails if the check has taken a choice back, because the model's tokenizer says otherwise.
    pub(super) fn check_kept(&self, mended: &Header) -> Result<()> {
        let is_lost = |(role, id): &&(RoleKeys, Id)| mended.item(&role.keys[0]) != Some((*id).into());
        if let Some((role, id)) = self.roles.iter().find(is_lost) {
            let cause = format!("the model needs another token than {id} as its {}", role.name);
            return Err(Error::unsupported(cause, "leave that --token out"));
        }
        if self.renamed.is_empty() {
            return Ok(());
        }
        let vocab = stated_vocab(mended)?;
        let Some((id, _, new)) = self.renamed.iter().find(|(id, _, new)| !vocab.has_at(*id, new)) else {
            return Ok(());
        };
        let cause = format!("the model was trained with the token {id} under another name than {}", quoted(new));
        Err(Error::unsupported(cause, "give --rename another token"))
    }
}

/// A reserved token is one that no text reaches by accident and that nothing in the file relies on.
fn check_reserved(header: &Header, template: Option<&str>, vocab: &Vocab, id: Id) -> Result<()> {
    let text = vocab.str(id);
    let says_reserved = RESERVED_WORDS.iter().any(|word| text.to_ascii_lowercase().contains(word));
    let is_free = matches!(vocab.kind(id), Kind::Control | Kind::Unused)
        || vocab.is_padding(id)
        || vocab.looks_special(id) && says_reserved;
    let role = [Role::Bos, Role::Eos, Role::Unk, Role::Eot, Role::Eom]
        .into_iter()
        .find(|&role| stated_id(header, role) == Some(id));
    let is_kept = |key: &&str| names::template_in(key).is_some() && (template.is_none() || *key != names::TEMPLATE);
    let kept = header.names().filter(is_kept).filter_map(|key| header.text(key).ok()?);
    let why = if !is_free {
        "ordinary text can have it".to_owned()
    } else if let Some(role) = role {
        format!("it is the {} token", role.name())
    } else if !text.is_empty() && kept.chain(template.map(str::to_owned)).any(|source| source.contains(text)) {
        "a chat template writes it".to_owned()
    } else {
        return Ok(());
    };
    Err(Error::invalid(
        format!("{id} {} is not reserved: {why}", quoted(text)),
        "give --rename a token that is not in use",
    ))
}
