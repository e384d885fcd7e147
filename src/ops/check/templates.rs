//! Chat templates: their syntax, their markers, the token that ends an answer, tools, and the original's.

use super::{Cause, Checker, Fault, Remedy};
use crate::engine::llama_cpp::Runtime;
use crate::engine::template::{Failure, Template};
use crate::error::Result;
use crate::format::gguf::target::template_keys;
use crate::format::gguf::{Edit, Item, names};
use crate::known::llama_cpp::PLAIN_MARKERS;
use crate::limits;
use crate::text::quoted;
use crate::tokenizer::{ChatTemplate, Id, Kind};

const ANOTHER_TEMPLATE: Remedy = Remedy::Flag("--chat-template FILE");

/// No real marker is longer.
const MARKER_BYTES: usize = 64;

/// What was found in one template.
#[derive(Default)]
pub(super) struct Review {
    pub(super) faults: Vec<Fault>,
    pub(super) not_counted: Vec<Fault>,
    pub(super) edits: Vec<Edit>,
}

impl Checker<'_> {
    pub(super) fn templates(&mut self) -> Result<()> {
        let originals = self.goal.original.map_or(&[][..], |original| &original.main.pipeline.chat_templates);
        let chosen = self.goal.template.map(|text| ChatTemplate::new(ChatTemplate::DEFAULT, text.to_owned()));
        let is_default = |template: &&ChatTemplate| template.name == ChatTemplate::DEFAULT;
        let wanted = chosen.iter().chain(originals.iter().filter(|template| chosen.is_none() || !is_default(template)));
        let wanted: Vec<ChatTemplate> = wanted.cloned().collect();

        let is_template = |key: &&str| names::template_in(key).is_some();
        let mut keys: Vec<String> = self.header.names().filter(is_template).map(str::to_owned).collect();
        keys.extend(wanted.iter().map(|template| names::template(&template.name)).filter(|key| !self.header.has(key)));
        limits::TEMPLATES.check(keys.len() as u64)?;
        for key in keys {
            self.goal.cancel.check()?;
            let own = self.header.text(&key).ok().flatten().filter(|text| !text.is_empty());
            let new =
                wanted.iter().find(|template| names::template(&template.name) == key).map(|template| &*template.text);
            self.template(&key, own.as_deref(), new, key == names::TEMPLATE && chosen.is_some())?;
        }
        self.list_templates(&wanted)
    }

    /// `new` is the caller's choice, or else the original's.
    fn template(&mut self, key: &str, own: Option<&str>, new: Option<&str>, is_chosen: bool) -> Result<()> {
        let runtime = self.runtime()?;
        let clean = |text: &str| text.trim().replace("\r\n", "\n");
        let replacement =
            new.filter(|&new| if is_chosen { own != Some(new) } else { own.map(clean) != Some(clean(new)) });
        if let Some(new) = replacement.filter(|_| !is_chosen) {
            self.faults.push(difference(key, own, new, &runtime));
            let faults = own.into_iter().flat_map(|own| self.review(key, own, &runtime).faults);
            let mended: Vec<Fault> = faults.map(|fault| fault.needing(Remedy::Fix)).collect();
            self.faults.extend(mended);
        }
        let Some(source) = replacement.or(own) else { return Ok(()) };
        let mut review = self.review(key, source, &runtime);
        for fault in review.faults.iter_mut().filter(|fault| is_chosen && fault.remedy == ANOTHER_TEMPLATE) {
            fault.remedy = Remedy::Other("that is the template from --chat-template, so mend its file or pass another");
        }
        if new.is_some() && !is_chosen {
            // The model was trained with this very template, whatever it looks like.
            review.not_counted.extend(review.faults.extract_if(.., |fault| fault.remedy != Remedy::Fix));
        }
        self.faults.extend(
            review.faults.into_iter().filter(|fault| replacement.is_none() || is_chosen || fault.remedy != Remedy::Fix),
        );
        self.not_counted.append(&mut review.not_counted);
        review.edits.extend(replacement.map(|new| Edit::set(key, new)));
        self.apply(&review.edits)
    }

    /// Adds the names of new templates to the key that lists them.
    fn list_templates(&mut self, new: &[ChatTemplate]) -> Result<()> {
        let listing = template_keys(new).into_iter().find(|edit| edit.key == names::TEMPLATE_NAMES);
        let Some(Edit { item: Some(Item::Texts(mut added)), .. }) = listing else { return Ok(()) };
        let listed =
            if let Some(Item::Texts(listed)) = self.header.item(names::TEMPLATE_NAMES) { listed } else { Vec::new() };
        added.retain(|name| !listed.contains(name));
        self.apply(&[Edit::set(names::TEMPLATE_NAMES, Item::Texts([listed, added].concat()))])
    }

    fn review(&self, key: &str, source: &str, runtime: &Runtime) -> Review {
        let mut review = Review::default();
        // Without a tag it is the name of one of llama.cpp's own templates.
        if !source.contains('{') {
            return review;
        }
        let template = runtime.template(source);
        match template.chats() {
            Ok(chats) => {
                self.markers(key, &chats, runtime, &mut review);
                stop(key, template, runtime, &mut review);
            }
            Err(Failure::Syntax(why)) => {
                let fault = Fault::new(Cause::TemplateSyntax, key, format!("it is not valid Jinja: {why}"));
                review.faults.push(fault.needing(ANOTHER_TEMPLATE));
            }
            Err(Failure::Stopped(why) | Failure::Unsupported(why)) => {
                let message = format!("its syntax alone was checked, because it gives no text for a plain chat: {why}");
                review.not_counted.push(Fault::new(Cause::Unchecked, key, message));
            }
            Err(failure @ Failure::NotRun(_)) => {
                review.not_counted.push(Fault::new(Cause::Unchecked, key, format!("it was not checked: {failure}")));
            }
        }
        tools(key, template, &mut review);
        review
    }

    pub(super) fn markers(&self, key: &str, chats: &[String], runtime: &Runtime, review: &mut Review) {
        let mut markers: Vec<&str> = chats.iter().flat_map(|chat| marker_like(chat)).collect();
        markers.sort_unstable();
        markers.dedup();
        let trained = self.goal.original.map_or(0, |original| original.main.pipeline.vocab.len());
        let (mut lacking, mut vocab) = (Vec::new(), runtime.vocab.clone());
        for marker in markers {
            let ids = runtime.encode(marker).unwrap_or_default();
            match runtime.index.get(&runtime.vocab, marker) {
                // It can also be a part of a longer token, or hold one.
                None if !ids.iter().any(|&id| runtime.is_special(id)) => lacking.push((marker, ids)),
                Some(id) if !ids.contains(&id) && id as usize >= trained => {
                    let message = format!(
                        "the template's marker {} is typed as no special token, so it is split",
                        quoted(marker)
                    );
                    review.faults.push(Fault::new(Cause::MarkerSplit, names::TYPES, message).showing(
                        marker,
                        [ids, vec![id]],
                        &vocab,
                    ));
                    vocab.set_kind(id, Kind::Control);
                }
                _ => {}
            }
        }
        if !review.faults.is_empty() {
            review.edits.push(Edit::types(&vocab));
        }
        let Some((first, ids)) = lacking.first() else { return };
        let listed: Vec<String> = lacking.iter().take(6).map(|(marker, _)| quoted(marker)).collect();
        let message = format!("it writes markers that are no tokens of this vocabulary: {}", listed.join(", "));
        let fault = Fault::new(Cause::TemplateMarker, key, message).showing(first, [ids.clone(), Vec::new()], &vocab);
        if lacking.iter().all(|(marker, _)| PLAIN_MARKERS.contains(marker)) {
            review.not_counted.push(fault);
        } else {
            review.faults.push(fault.needing(ANOTHER_TEMPLATE));
        }
    }
}

/// The parts of a text that are spelled as only special tokens are: `<|user|>`, `<start_of_turn>`, `</s>`.
/// `[INST]` and `<think>` are plain text to many models.
pub(super) fn marker_like(text: &str) -> impl Iterator<Item = &str> {
    let bracketed = text.match_indices('<').filter_map(|(start, _)| {
        let len = text[start + 1..].bytes().take(MARKER_BYTES).position(|byte| b"<>\n ".contains(&byte))?;
        Some(&text[start..start + len + 2]).filter(|part| part.ends_with('>'))
    });
    bracketed.filter(|part| {
        let inner = &part[1..part.len() - 1];
        let has_bar = inner.starts_with(['|', '｜']) || inner.ends_with(['|', '｜']);
        let is_usual = ["s", "/s", "bos", "eos", "start_of_turn", "end_of_turn"].contains(&inner);
        is_usual || has_bar && inner.contains(char::is_alphabetic)
    })
}

/// A model learns to write what follows its answer, and llama.cpp must stop on a token of that.
fn stop(key: &str, template: Template, runtime: &Runtime, review: &mut Review) {
    // Some templates leave the last answer open, and the model ends it by starting the next turn.
    let or_next_turn = |text: String| if text.trim().is_empty() { template.text_between_turns() } else { Ok(text) };
    let closing = match template.closing_text().and_then(or_next_turn) {
        Ok(closing) => closing,
        Err(failure) => {
            let message = format!("the token that ends an answer was not checked: {failure}");
            return review.not_counted.push(Fault::new(Cause::Unchecked, key, message));
        }
    };
    let (vocab, ids) = (&runtime.vocab, runtime.encode(&closing).unwrap_or_default());
    if ids.iter().any(|&id| runtime.stops_by_key(id)) {
        return;
    }
    if let Some(&id) = ids.iter().find(|&&id| runtime.stops_by_name(id)) {
        let message = format!(
            "an answer ends in {}, which no key names as a stop token; llama.cpp knows it by its text, and other programs may not",
            quoted(vocab.text(id))
        );
        return review.not_counted.push(Fault::new(Cause::TemplateStop, key, message));
    }
    let markers: Vec<Id> = marker_like(&closing)
        .filter_map(|text| runtime.index.get(vocab, text))
        .chain(ids.iter().copied().filter(|&id| vocab.kind(id) == Kind::Control))
        .collect();
    let says_end =
        |id: &&Id| ["end", "eo", "stop"].iter().any(|word| vocab.str(**id).to_ascii_lowercase().contains(word));
    let message =
        format!("an answer ends in {}, which has no stop token, so the model does not stop", quoted(&closing));
    match (markers.iter().find(says_end).or(markers.first()), runtime.free_stop_role()) {
        (Some(&id), Some(role)) => {
            let message = format!("{message}; it should be {id} {}", quoted(vocab.text(id)));
            review.faults.push(Fault::new(Cause::TemplateStop, &names::role(role), message));
            review.edits.push(Edit::set(&names::role(role), id));
        }
        (Some(_), None) => {
            review.faults.push(Fault::new(Cause::TemplateStop, key, message).needing(Remedy::Flag("--eos TOKEN")))
        }
        (None, _) => review.faults.push(Fault::new(Cause::TemplateStop, key, message).needing(ANOTHER_TEMPLATE)),
    }
}

/// A template that takes tools must render their descriptions, a call and its answer.
fn tools(key: &str, template: Template, review: &mut Review) {
    match template.tool_chats() {
        Err(Failure::Stopped(why)) => {
            let message = format!("it takes tools, and fails on a chat with a tool, its call and its answer: {why}");
            review.faults.push(Fault::new(Cause::TemplateTools, key, message).needing(ANOTHER_TEMPLATE));
        }
        Err(Failure::Unsupported(why) | Failure::NotRun(why)) => {
            review.not_counted.push(Fault::new(Cause::Unchecked, key, format!("it was not checked with tools: {why}")));
        }
        // Wrong syntax is reported already.
        Ok(_) | Err(Failure::Syntax(_)) => {}
    }
}

fn difference(key: &str, own: Option<&str>, original: &str, runtime: &Runtime) -> Fault {
    let Some(own) = own else {
        return Fault::new(Cause::TemplateDiffers, key, "it is missing, and the original has one");
    };
    let line = own.lines().zip(original.lines()).take_while(|(a, b)| a == b).count() + 1;
    let chats = [own, original].map(|source| runtime.template(source).chats().unwrap_or_default());
    let with_tools = [own, original].map(|source| runtime.template(source).tool_chats());
    let mut message = format!("it differs from the original's, from line {line} on");
    if let Some(contrast) = contrast(&chats[0], &chats[1]) {
        message += &format!("; {contrast}");
    } else if let [Ok(Some(ours)), Ok(Some(theirs))] = &with_tools
        && let Some(contrast) = contrast(ours, theirs)
    {
        message += &format!("; with tools {contrast}");
    } else if let [Ok(None), Ok(Some(_))] = with_tools {
        message += "; it ignores tools, and that takes them";
    } else if chats[0] == chats[1] && !chats[0].is_empty() {
        message += ", though not on a plain chat";
    }
    Fault::new(Cause::TemplateDiffers, key, message)
}

/// Where the texts of the same chats first differ.
fn contrast(ours: &[String], theirs: &[String]) -> Option<String> {
    let (ours, theirs) = ours.iter().zip(theirs).find(|(a, b)| a != b)?;
    let same: usize = ours.chars().zip(theirs.chars()).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum();
    Some(format!("it writes {} where that writes {}", quoted(&ours[same..]), quoted(&theirs[same..])))
}
