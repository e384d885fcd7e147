//! Passes calls from JavaScript to [`gguf2spm::hosted`]. web/package wraps this in its typed classes.
//!
//! A report is a JSON text, and so is what a failed call throws.

use std::rc::Rc;

use gguf2spm::hosted::{self, Refusal};
use wasm_bindgen::prelude::*;

#[wasm_bindgen(typescript_custom_section)]
const TYPES: &str = r#"
export interface Host {
    /** Some bytes of a file or a URL from `offset` on, and none at its end. It throws only a `Refusal`. */
    read(place: string, offset: number): Uint8Array;
    /** The address in the `Link: rel="next"` header of a URL that has been read. */
    nextPage(url: string): string | undefined;
}
export interface Refusal {
    readonly isMissing: boolean;
    readonly isDenied: boolean;
    readonly reason: string;
    readonly remedy: string;
}
"#;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "Host")]
    pub type JsHost;
    #[wasm_bindgen(method, catch)]
    fn read(this: &JsHost, place: &str, offset: f64) -> Result<Vec<u8>, JsValue>;
    #[wasm_bindgen(method, js_name = nextPage)]
    fn next_page(this: &JsHost, url: &str) -> Option<String>;

    type JsRefusal;
    #[wasm_bindgen(method, getter, js_name = isMissing)]
    fn is_missing(this: &JsRefusal) -> bool;
    #[wasm_bindgen(method, getter, js_name = isDenied)]
    fn is_denied(this: &JsRefusal) -> bool;
    #[wasm_bindgen(method, getter)]
    fn reason(this: &JsRefusal) -> String;
    #[wasm_bindgen(method, getter)]
    fn remedy(this: &JsRefusal) -> String;
}

struct Host {
    js: JsHost,
    files: Vec<(String, u64)>,
    hub: String,
}

impl hosted::Host for Host {
    fn files(&self) -> &[(String, u64)] {
        &self.files
    }

    fn hub(&self) -> &str {
        &self.hub
    }

    fn read(&self, place: &str, offset: u64) -> Result<Vec<u8>, Refusal> {
        self.js.read(place, offset as f64).map_err(|thrown| {
            let it: JsRefusal = thrown.unchecked_into();
            Refusal { is_missing: it.is_missing(), is_denied: it.is_denied(), cause: it.reason(), remedy: it.remedy() }
        })
    }

    fn next_page(&self, url: &str) -> Option<String> {
        self.js.next_page(url)
    }
}

fn thrown(error: gguf2spm::Error) -> String {
    hosted::describe(&error)
}

#[wasm_bindgen]
pub struct Files(hosted::Files);

#[wasm_bindgen]
impl Files {
    pub fn report(&self) -> String {
        self.0.report.clone()
    }

    /// Moves the content of one file out.
    pub fn take(&mut self, index: usize) -> Option<Vec<u8>> {
        self.0.contents.get_mut(index).map(std::mem::take)
    }
}

#[wasm_bindgen]
pub struct Session(hosted::Session);

#[wasm_bindgen]
impl Session {
    #[wasm_bindgen(constructor)]
    pub fn new(js: JsHost, paths: Vec<String>, sizes: &[f64], hub: String, name: &str) -> Self {
        let files = paths.into_iter().zip(sizes.iter().map(|&size| size as u64)).collect();
        Self(hosted::Session::new(Rc::new(Host { js, files, hub }), name))
    }

    pub fn models(&self) -> Result<Vec<String>, String> {
        self.0.models().map_err(thrown)
    }

    pub fn summary(&self) -> Result<String, String> {
        self.0.summary().map_err(thrown)
    }

    #[wasm_bindgen(js_name = canApproximate)]
    pub fn can_approximate(&self, format: &str) -> Result<bool, String> {
        format.parse().and_then(|format| self.0.can_approximate(format)).map_err(thrown)
    }

    pub fn convert(&self, format: &str, approximate: bool) -> Result<Files, String> {
        format.parse().and_then(|format| self.0.convert(format, approximate)).map(Files).map_err(thrown)
    }

    pub fn search(&self, query: &str, most: usize) -> Result<String, String> {
        self.0.search(query, most).map_err(thrown)
    }

    #[wasm_bindgen(js_name = setOriginal)]
    pub fn set_original(&mut self, original: &Session) -> Result<(), String> {
        self.0.set_original(Some(&original.0)).map_err(thrown)
    }

    #[wasm_bindgen(js_name = dropOriginal)]
    pub fn drop_original(&mut self) -> Result<(), String> {
        self.0.set_original(None).map_err(thrown)
    }

    pub fn check(&mut self) -> Result<String, String> {
        self.0.check().map_err(thrown)
    }

    pub fn fix(&self) -> Result<Files, String> {
        self.0.fix().map(Files).map_err(thrown)
    }

    pub fn tokenize(&self, text: &str) -> String {
        self.0.tokenize(text)
    }

    pub fn chat(&self, chat: &str, generation_prompt: bool) -> Result<String, String> {
        self.0.chat(chat, generation_prompt).map_err(thrown)
    }
}
