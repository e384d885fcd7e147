//! BOS and EOS: which tokens they are, and whether they go around a text.

use super::align::is_ordinary;
use super::roles::{find_token, stated_id};
use super::{Cause, Checker, Fault, Remedy};
use crate::engine::llama_cpp::{Runtime, stated_vocab, unknown_pre};
use crate::engine::template::{Failure, Template};
use crate::error::Result;
use crate::finding::Code;
use crate::format::Reading;
use crate::format::gguf::target::stop_by_name;
use crate::format::gguf::{Edit, Header, names};
use crate::known::llama_cpp::{ENCODER_ARCHITECTURES, START_TEXTS};
use crate::known::model_labels::BERT;
use crate::options::Library;
use crate::text::quoted;
use crate::tokenizer::{Id, Role, Roles, Vocab};

/// The text with which a fault of wrapping is shown.
const SHOWN_TEXT: &str = "a";

fn is_implausible(vocab: &Vocab, role: Role, id: Id) -> bool {
    // RWKV has no token to end a text but `<s>`.
    let starts_text = || START_TEXTS.contains(&vocab.str(id)) && stop_by_name(vocab).is_some();
    !vocab.ids().contains(&id) || is_ordinary(vocab, id) || role == Role::Eos && starts_text()
}

/// Edits that remove a BOS or an EOS which cannot be one, so that the repairs look for the real one.
pub(super) fn implausible_keys(header: &Header) -> Result<Vec<Edit>> {
    let vocab = stated_vocab(header)?;
    let is_wrong = |&role: &Role| stated_id(header, role).is_some_and(|id| is_implausible(&vocab, role, id));
    Ok([Role::Bos, Role::Eos].into_iter().filter(is_wrong).map(|role| Edit::remove(&names::role(role))).collect())
}

/// Whether the model continues prompts. An embedding model can have a chat template too, and does need its EOS.
fn is_chat_model(header: &Header) -> bool {
    let architecture = header.text(names::ARCHITECTURE).ok().flatten().unwrap_or_default();
    let setting = |name| format!("{architecture}.{name}");
    let pooling = header.number(&setting("pooling_type")).ok().flatten().and_then(|number| number.whole::<u32>());
    let is_encoder = ENCODER_ARCHITECTURES.iter().any(|part| architecture.contains(part))
        || pooling.is_some_and(|pooling| pooling > 0)
        || header.flag(&setting("attention.causal")).is_ok_and(|causal| causal == Some(false));
    !is_encoder && header.text(names::TEMPLATE).is_ok_and(|text| text.is_some_and(|text| !text.is_empty()))
}

fn named(vocab: &Vocab, id: Option<Id>) -> String {
    match id {
        Some(id) if vocab.ids().contains(&id) => format!("{id} {}", quoted(vocab.text(id))),
        Some(id) => format!("{id}, which is no token,"),
        None => "none".to_owned(),
    }
}

fn wrapped(runtime: &Runtime, (first, last): (Option<Id>, Option<Id>)) -> Vec<Id> {
    first.into_iter().chain(runtime.encode(SHOWN_TEXT).unwrap_or_default()).chain(last).collect()
}

impl Checker<'_> {
    pub(super) fn special(&mut self, reference: &Reading, restored: Option<&Reading>) -> Result<()> {
        let runtime = self.runtime()?;
        let has = |code| reference.findings.iter().any(|finding| finding.is(code));
        // A tokenizer.model says nothing of wrapping, and without a config no file names its special tokens.
        let is_bare = self.goal.original.is_some() && reference.configs.tokenizer.is_none();
        let is_bare_model = is_bare && reference.format.library == Some(Library::SentencePiece);
        let is_guess = self.goal.original.is_some() && (is_bare_model || has(Code::SpecialInferred));
        let wrapping = restored.filter(|_| is_bare_model).unwrap_or(reference);
        let (first, last) = wrapping.pipeline.wrappers();
        // transformers puts nothing after a chat's prompt, whatever the config says. llama.cpp does.
        let last = last.filter(|_| !is_chat_model(&self.header));

        let own = |role| restored.and_then(|reading| reading.pipeline.roles.get(role));
        let theirs = |role| reference.pipeline.roles.get(role);
        // A config can add a BOS that the tokenizer.json has and does not add, as DeepSeek's does.
        let first = first.or(runtime.wrappers().0.filter(|&id| is_bare && theirs(Role::Bos) == Some(id)));
        let bos = match (is_bare_model, is_guess) {
            (true, _) => theirs(Role::Bos).or(first),
            (_, true) => first.or(own(Role::Bos)),
            _ => theirs(Role::Bos),
        };
        let mut wanted = vec![(Role::Bos, bos)];
        if runtime.label.is(&BERT) {
            wanted.push((Role::Sep, last));
        } else {
            let eos = last.or_else(|| self.stop_token(&runtime, own(Role::Eos), reference, is_guess));
            wanted.extend(self.goal.eos.is_none().then_some((Role::Eos, eos)));
        }
        let mut edits = Vec::new();
        for (role, id) in wanted {
            edits.extend(self.role(&runtime, role, id.filter(|id| runtime.vocab.ids().contains(id)), (first, last)));
        }
        // llama.cpp's default pad token depends on the algorithm, so after a change of that the key is written.
        if self.before.as_ref().is_none_or(|before| !before.label.is(runtime.label)) {
            let pad = own(Role::Pad)
                .filter(|&id| Some(id) != runtime.roles.get(Role::Pad) && runtime.vocab.ids().contains(&id));
            edits.extend(pad.map(|id| Edit::set(&names::role(Role::Pad), id)));
        }
        if let Some(token) = self.goal.eos {
            let id = find_token(&runtime.vocab, token, "--eos")?;
            if is_implausible(&runtime.vocab, Role::Eos, id) {
                let message =
                    format!("{} is an ordinary token or one that starts a text", named(&runtime.vocab, Some(id)));
                let fault = Fault::new(Cause::SpecialId, &names::role(Role::Eos), message);
                self.faults.push(fault.needing(Remedy::Other("give --eos a token that ends a text")));
            }
            edits.push(Edit::set(&names::role(Role::Eos), id));
        }
        self.apply(&edits)?;
        self.wrapping((first, last))
    }

    /// A chat model's EOS is the token that ends its turn, which need not be its tokenizer's own.
    fn stop_token(&self, runtime: &Runtime, own: Option<Id>, reference: &Reading, is_guess: bool) -> Option<Id> {
        let (vocab, theirs) = (&runtime.vocab, reference.pipeline.roles.get(Role::Eos));
        let source = self.header.text(names::TEMPLATE).ok().flatten().unwrap_or_default();
        let ends_turn = |id| match Template::new(&source, vocab, Roles::default()).closing_text() {
            Ok(text) => text.contains(vocab.str(id)),
            // A template that did not run is no evidence against the file's EOS.
            Err(failure) => matches!(failure, Failure::NotRun(_)),
        };
        let is_added = |id| id as usize >= reference.pipeline.vocab.len();
        let may_stay = |&id: &Id| {
            vocab.ids().contains(&id)
                && (theirs.is_none()
                    || theirs == Some(id)
                    || is_guess && (runtime.stops_by_name(id) || is_added(id))
                    || ends_turn(id))
        };
        own.filter(may_stay).or(theirs).or_else(|| stop_by_name(vocab))
    }

    /// The edit that gives `role` to `wanted`, if it has another token and that matters.
    fn role(
        &mut self,
        runtime: &Runtime,
        role: Role,
        wanted: Option<Id>,
        wrappers: (Option<Id>, Option<Id>),
    ) -> Option<Edit> {
        let (vocab, key, actual) = (&runtime.vocab, names::role(role), runtime.roles.get(role));
        let in_file = stated_id(&self.header, role);
        let is_used = role != Role::Bos
            || wrappers.0.is_some()
            || self.header.text(names::TEMPLATE).ok()?.is_some_and(|text| text.contains("bos_token"));
        let Some(id) = wanted else {
            if role == Role::Eos && actual.is_some_and(|id| is_implausible(vocab, role, id)) {
                let message = format!("llama.cpp stops on the token {}", named(vocab, actual));
                self.faults.push(Fault::new(Cause::SpecialId, &key, message).needing(Remedy::Flag("--eos TOKEN")));
            }
            return None;
        };
        if !is_used || actual == wanted && in_file.is_none_or(|stated| stated == id) {
            return None;
        }
        if in_file.is_some() || self.before.as_ref().is_none_or(|before| before.roles.get(role) != wanted) {
            let now = match in_file {
                Some(_) => format!("it is {}", named(vocab, in_file)),
                None => format!("it is missing, so llama.cpp takes {},", named(vocab, actual)),
            };
            let around = |id| if role == Role::Bos { (id, None) } else { (None, id) };
            let ids = [actual, wanted].map(|id| wrapped(runtime, around(id)));
            let fault = |rest: &str| {
                Fault::new(Cause::SpecialId, &key, format!("{now} and should be {}{rest}", named(vocab, wanted)))
            };
            let place = if role == Role::Bos { "; shown before a text" } else { "; shown after a text" };
            self.faults.push(if ids[0] == ids[1] { fault("") } else { fault(place).showing(SHOWN_TEXT, ids, vocab) });
        }
        Some(Edit::set(&key, id))
    }

    /// llama.cpp has two keys for the further stop tokens that a model's makers list.
    pub(super) fn further_stops(&mut self, reference: &Reading) -> Result<()> {
        let Some(stated) = Some(&reference.generation).filter(|it| !it.stops.is_empty()) else {
            return Ok(());
        };
        let mut runtime = self.runtime()?;
        for &id in stated.stops.iter().filter(|id| runtime.vocab.ids().contains(id)).collect::<Vec<_>>() {
            if runtime.stops_by_key(id) || runtime.stops_by_name(id) {
                continue;
            }
            let message = format!("llama.cpp does not stop on the stop token {}", named(&runtime.vocab, Some(id)));
            let Some(role) = runtime.free_stop_role() else {
                self.not_counted.push(Fault::new(Cause::SpecialId, "", message + ", and has no key left for it"));
                break;
            };
            self.faults.push(Fault::new(Cause::SpecialId, &names::role(role), message));
            self.apply(&[Edit::set(&names::role(role), id)])?;
            runtime = self.runtime()?;
        }
        Ok(())
    }

    fn wrapping(&mut self, (first, last): (Option<Id>, Option<Id>)) -> Result<()> {
        let flags = |runtime: &Runtime| [runtime.add_bos, runtime.add_eos];
        for (at, key, token, wanted) in
            [(0, names::ADD_BOS, "BOS before", first.is_some()), (1, names::ADD_EOS, "EOS after", last.is_some())]
        {
            let runtime = self.runtime()?;
            // The default of a key depends on the name of the pre-tokenizer.
            if flags(&runtime)[at] == wanted || !self.header.has(key) && unknown_pre(&self.header).is_some() {
                continue;
            }
            let ids = [runtime.wrappers(), (first, last)].map(|wrappers| wrapped(&runtime, wrappers));
            let (does, did) = if wanted { ("no", "one") } else { ("its", "none") };
            let message = if key == names::ADD_EOS && is_chat_model(&self.header) {
                "llama.cpp ends each prompt of this chat model with its EOS; it should be false".to_owned()
            } else {
                format!("llama.cpp puts {does} {token} a text, and the tokenizer puts {did}; it should be {wanted}")
            };
            let fault = Fault::new(Cause::Wrapping, key, message).showing(SHOWN_TEXT, ids, &runtime.vocab);
            let edit = Edit::set(key, wanted);
            // For some algorithms llama.cpp does not look at the key.
            if self.runtimes.load(&self.header.edited([&edit])?)?.is_none_or(|edited| flags(&edited)[at] != wanted) {
                self.not_counted.push(fault);
                continue;
            }
            self.faults.extend(self.before.as_ref().is_none_or(|before| flags(before)[at] != wanted).then_some(fault));
            self.apply(&[edit])?;
        }
        Ok(())
    }
}
