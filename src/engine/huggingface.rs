//! The `tokenizers` library.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokenizers::{
    DecoderWrapper, NormalizerWrapper, PaddingParams, PostProcessorWrapper, PreTokenizerWrapper, TruncationParams,
};

use super::guard::guarded;
use crate::error::{Error, Result};

/// Refuses the stages of a tokenizer.json unless tokenizers loads each.
pub(crate) fn check_stages(stages: &Map<String, Value>) -> Result<()> {
    fn check<Stage: DeserializeOwned>(stages: &Map<String, Value>, name: &str) -> Result<()> {
        let loaded = guarded(|| serde_json::from_str::<Option<Stage>>(&stages[name].to_string()));
        loaded.map(drop).map_err(|cause| {
            let kind =
                stages[name]["type"].as_str().map_or(String::new(), |kind| format!(" {}", crate::text::quoted(kind)));
            Error::invalid(format!(
                "the tokenizers library cannot load its {name}{kind} ({cause}); mend that field or save the file again"
            ))
        })
    }
    check::<TruncationParams>(stages, "truncation")?;
    check::<PaddingParams>(stages, "padding")?;
    check::<NormalizerWrapper>(stages, "normalizer")?;
    check::<PreTokenizerWrapper>(stages, "pre_tokenizer")?;
    check::<PostProcessorWrapper>(stages, "post_processor")?;
    check::<DecoderWrapper>(stages, "decoder")
}
