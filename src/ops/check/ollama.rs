//! What Ollama keeps beside a model's file: a template in Go's syntax, and the strings that it stops on.

use super::templates::{Review, marker_like};
use super::{Cause, Checker, Fault, Remedy};
use crate::error::Result;
use crate::known::llama_cpp::PLAIN_MARKERS;
use crate::text::quoted;

/// What a report calls the two layers, in the place of a key.
const TEMPLATE: &str = "ollama.template";
const STOP: &str = "ollama.stop";

/// A model's name and settings in an Ollama store.
pub(crate) struct OllamaModel {
    /// As Ollama spells it: `llama3:8b`.
    pub(crate) name: String,
    pub(crate) template: String,
    pub(crate) stops: Vec<String>,
}

impl Checker<'_> {
    pub(super) fn ollama(&mut self, model: &OllamaModel) -> Result<()> {
        let Some(runtime) = self.runtimes.load(&self.header)? else { return Ok(()) };
        let mut review = Review::default();
        self.markers(TEMPLATE, &[outside_actions(&model.template)], &runtime, &mut review);
        let remedy = Remedy::Other("run `ollama create` with a Modelfile that has the model's own TEMPLATE and stops");
        let lacking = review.faults.iter_mut().filter(|fault| fault.cause == Cause::TemplateMarker);
        lacking.for_each(|fault| fault.remedy = remedy);

        let is_token = |marker| runtime.encode(marker).unwrap_or_default().iter().any(|&id| runtime.is_special(id));
        let is_lacking =
            |marker: &&str| !PLAIN_MARKERS.contains(marker) && runtime.index.get(&runtime.vocab, *marker).is_none();
        let markers = model.stops.iter().flat_map(|stop| marker_like(stop));
        let listed: Vec<String> = markers.filter(is_lacking).filter(|it| !is_token(it)).take(6).map(quoted).collect();
        if !listed.is_empty() {
            let message =
                format!("Ollama stops on markers that are no tokens of this vocabulary: {}", listed.join(", "));
            review.faults.push(Fault::new(Cause::TemplateStop, STOP, message).needing(remedy));
        }
        self.faults.append(&mut review.faults);
        self.not_counted.append(&mut review.not_counted);
        self.apply(&review.edits)
    }
}

/// The text that a Go template writes as it stands, with a line break for each `{{ action }}`.
fn outside_actions(template: &str) -> String {
    let mut parts = template.split("{{");
    let first = parts.next();
    let after_actions = parts.map(|part| part.split_once("}}").map_or("", |(_, text)| text));
    first.into_iter().chain(after_actions).collect::<Vec<_>>().join("\n")
}
