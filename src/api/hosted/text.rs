//! The tokens of a text or a chat: as the model was trained, and as llama.cpp has them.

use std::cell::OnceCell;

use serde_json::{Value, json};

use super::{Session, cached};
use crate::engine::llama_cpp::{Runtime, unknown_pre};
use crate::engine::template::chat::Renderer;
use crate::error::{Error, Result};
use crate::format::text::chat_in;
use crate::format::{Format, Reading};
use crate::io::clock;
use crate::ops::encode::Encoder;
use crate::ops::input::Input;
use crate::ops::tokens::{Token, Tokens};
use crate::options::{Library, Options};
use crate::text::{quoted, shell_word, unix_quoted};
use crate::tokenizer::Alphabet;

/// What runs a session's texts. Each is loaded at its first use.
#[derive(Default)]
pub(super) struct Engines {
    /// What the last check held the model to, so that a text shows the same differences as its verdict.
    reference: Option<Input>,
    trained: OnceCell<Encoder>,
    /// For a text with special tokens, if `trained` would spell them out.
    matching: OnceCell<Encoder>,
    /// An error says why llama.cpp's ids cannot be told.
    llama_cpp: OnceCell<Result<Runtime>>,
}

impl Engines {
    pub(super) fn hold_to(&mut self, reference: Option<Reading>, name: &str) {
        let input = |main: Reading| Input {
            name: name.to_owned(),
            argument: None,
            format: main.format,
            options: Options::default(),
            main,
            beside_embedded: None,
        };
        *self = Self { reference: reference.map(input), ..Self::default() };
    }
}

/// The tokens, or why there are none.
fn side(tokens: Result<Vec<Token>>) -> Value {
    tokens.map_or_else(|error| json!({"refusal": error.cause()}), |tokens| json!({"tokens": tokens}))
}

impl Session {
    fn trained(&self) -> Result<&Input> {
        self.original.as_ref().or(self.engines.reference.as_ref()).map_or_else(|| self.input(), Ok)
    }

    fn trained_tokens(&self, text: &str) -> Result<Vec<Token>> {
        let input = self.trained()?;
        let mut encoder = cached(&self.engines.trained, || Encoder::new(input, None))?;
        if encoder.spelled_out(text).is_some() {
            encoder = cached(&self.engines.matching, || Encoder::new(input, Some(Library::Tokenizers)))?;
        }
        Ok(Tokens(&input.main.pipeline.vocab, input.main.pipeline.alphabet).of(&encoder.encode(text)?))
    }

    fn llama_cpp_tokens(&self, text: &str) -> Result<Vec<Token>> {
        let load = || {
            let header = self.first_shard()?.shard.header;
            Ok(match unknown_pre(&header) {
                Some(pre) => {
                    Err(Error::unsupported(format!("its pre-tokenizer {} is not known here", quoted(pre)), ""))
                }
                None => Runtime::load(&header)?.ok_or_else(|| Error::unsupported("llama.cpp does not load it", "")),
            })
        };
        let runtime = cached(&self.engines.llama_cpp, load)?.as_ref().map_err(Clone::clone)?;
        let ids = runtime.encode(text).ok_or_else(|| Error::unsupported("llama.cpp aborts on this text", ""))?;
        let alphabet = self.trained().map_or(Alphabet::Text, |input| input.main.pipeline.alphabet);
        Ok(Tokens(&runtime.vocab, alphabet).of(&ids))
    }

    fn readings(&self, text: &str, command: String) -> String {
        let is_gguf = self.input().ok().is_none_or(|input| input.format.name == Format::Gguf.name());
        let llama_cpp = is_gguf.then(|| side(self.llama_cpp_tokens(text)));
        let trained = side(self.trained_tokens(text));
        json!({"text": text, "trained": trained, "llama_cpp": llama_cpp, "command": command}).to_string()
    }

    /// Both readings of a text, with no BOS or EOS around it. Only a GGUF has llama.cpp's.
    pub fn tokenize(&self, text: &str) -> String {
        let original = self.original.as_ref().and_then(|original| original.argument.as_deref());
        let start = match original {
            Some(original) => format!("gguf2spm encode {} --pieces", shell_word(original, "ORIGINAL")),
            None => self.command("encode", "--pieces"),
        };
        self.readings(text, format!("{start} -- {}", unix_quoted(text)))
    }

    /// Both readings of the text that the model's template makes of a chat in JSON.
    pub fn chat(&self, chat: &str, generation_prompt: bool) -> Result<String, Error> {
        let chat = chat_in(chat)?;
        let record = unix_quoted(&json!(chat).to_string());
        let text = Renderer::new(&self.input()?.main.pipeline, None, clock::now()).render(chat, generation_prompt)?;
        let flags = format!("--file - --jsonl messages{}", if generation_prompt { " --generation-prompt" } else { "" });
        Ok(self.readings(&text, format!("printf '%s\\n' {record} | {}", self.command("encode", &flags))))
    }
}
