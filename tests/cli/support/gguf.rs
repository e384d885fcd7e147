//! Writes GGUF files of any version and byte order, with any damage, and reads sound ones.

use std::fs;

use sentencepiece_rs::SentencePieceModel;

use super::testdata;

pub const NORMAL: i32 = 1;
pub const UNKNOWN: i32 = 2;
pub const CONTROL: i32 = 3;
pub const USER_DEFINED: i32 = 4;
pub const UNUSED: i32 = 5;
pub const BYTE: i32 = 6;

/// The size of a number, by its type's code.
const SIZES: [usize; 13] = [1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8];

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// A type code, and a number to store in that type.
    Number(u32, f64),
    String(Vec<u8>),
    /// The items' type code, and the items.
    Array(u32, Vec<Value>),
}

impl From<u32> for Value {
    fn from(number: u32) -> Self {
        Self::Number(4, number.into())
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Number(7, flag.into())
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl Value {
    pub fn strings<T: AsRef<[u8]>>(texts: impl IntoIterator<Item = T>) -> Self {
        Self::Array(8, texts.into_iter().map(|text| Self::String(text.as_ref().to_vec())).collect())
    }

    pub fn numbers(code: u32, numbers: impl IntoIterator<Item = impl Into<f64>>) -> Self {
        Self::Array(code, numbers.into_iter().map(|number| Self::Number(code, number.into())).collect())
    }
}

#[derive(Clone, Debug)]
pub struct Token {
    pub text: Vec<u8>,
    pub score: f32,
    pub kind: i32,
}

/// A GGUF without tensors. `tokens` gives the three token arrays, unless `keys` has them.
#[derive(Clone, Debug)]
pub struct Gguf {
    pub version: u32,
    pub big_endian: bool,
    pub tokens: Vec<Token>,
    /// `None` leaves a key out.
    pub keys: Vec<(String, Option<Value>)>,
}

impl Gguf {
    /// A file with no keys at all.
    pub fn empty() -> Self {
        Self { version: 3, big_endian: false, tokens: Vec::new(), keys: Vec::new() }
    }

    /// A file of the family `label`, with no tokens yet.
    pub fn new(label: &str) -> Self {
        Self::empty().key("general.architecture", "llama").set("model", label)
    }

    /// The tokenizer of `testdata/llama.model`: `<unk>`, `<s>`, `</s>`, `<sep>`, 256 bytes, then trained pieces.
    pub fn llama() -> Self {
        let model = SentencePieceModel::open(testdata("llama.model")).unwrap();
        let mut gguf = Self::new("llama").set("bos_token_id", 1).set("eos_token_id", 2);
        for (id, piece) in model.pieces().iter().enumerate() {
            let kind = [UNKNOWN, CONTROL, CONTROL, USER_DEFINED].get(id).copied();
            gguf = gguf.token(&piece.piece, piece.score, kind.unwrap_or(if model.is_byte(id) { BYTE } else { NORMAL }));
        }
        gguf
    }

    /// The tokenizer of `testdata/gpt2.json`.
    pub fn gpt2() -> Self {
        let json: serde_json::Value = serde_json::from_slice(&fs::read(testdata("gpt2.json")).unwrap()).unwrap();
        let pairs: Vec<[String; 2]> = serde_json::from_value(json["model"]["merges"].clone()).unwrap();
        let mut gguf = Self::new("gpt2")
            .set("pre", "gpt-2")
            .set("merges", Value::strings(pairs.iter().map(|pair| pair.join(" "))));
        for text in json["model"]["vocab"].as_object().unwrap().keys() {
            gguf = gguf.token(text, 0.0, NORMAL);
        }
        let end = gguf.tokens.len() as u32;
        gguf.token("<|endoftext|>", 0.0, CONTROL)
            .token("<sep>", 0.0, USER_DEFINED)
            .set("eos_token_id", end)
            .without("scores")
    }

    pub fn token(mut self, text: impl AsRef<[u8]>, score: f32, kind: i32) -> Self {
        self.tokens.push(Token { text: text.as_ref().to_vec(), score, kind });
        self
    }

    pub fn edit(mut self, change: impl FnOnce(&mut Vec<Token>)) -> Self {
        change(&mut self.tokens);
        self
    }

    pub fn key(self, name: &str, value: impl Into<Value>) -> Self {
        self.put(name.to_owned(), Some(value.into()))
    }

    /// Sets `tokenizer.ggml.<name>`.
    pub fn set(self, name: &str, value: impl Into<Value>) -> Self {
        self.key(&format!("tokenizer.ggml.{name}"), value)
    }

    /// Leaves `tokenizer.ggml.<name>` out.
    pub fn without(self, name: &str) -> Self {
        self.put(format!("tokenizer.ggml.{name}"), None)
    }

    fn put(mut self, name: String, value: Option<Value>) -> Self {
        self.keys.retain(|(other, _)| *other != name);
        self.keys.push((name, value));
        self
    }

    /// Moves the token arrays into `keys`, so that all keys can be reordered.
    pub fn with_arrays(mut self) -> Self {
        let tokens = std::mem::take(&mut self.tokens);
        let arrays = [
            ("tokenizer.ggml.tokens", Value::strings(tokens.iter().map(|token| &token.text))),
            ("tokenizer.ggml.scores", Value::numbers(6, tokens.iter().map(|token| token.score))),
            ("tokenizer.ggml.token_type", Value::numbers(5, tokens.iter().map(|token| token.kind))),
        ];
        for (name, array) in arrays {
            if !tokens.is_empty() && self.keys.iter().all(|(other, _)| other != name) {
                self.keys.push((name.to_owned(), Some(array)));
            }
        }
        self
    }

    pub fn bytes(&self) -> Vec<u8> {
        let keys: Vec<_> =
            self.clone().with_arrays().keys.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        let mut out = b"GGUF".to_vec();
        self.number(&mut out, self.version.into(), 4);
        self.length(&mut out, 0);
        self.length(&mut out, keys.len());
        for (name, value) in keys {
            self.value(&mut out, &name.as_str().into());
            let code = match value {
                Value::Number(code, _) => code,
                Value::String(_) => 8,
                Value::Array(..) => 9,
            };
            self.number(&mut out, code.into(), 4);
            self.value(&mut out, &value);
        }
        out
    }

    fn number(&self, out: &mut Vec<u8>, bits: u64, size: usize) {
        let (big, little) = (bits.to_be_bytes(), bits.to_le_bytes());
        out.extend(if self.big_endian { &big[8 - size..] } else { &little[..size] });
    }

    fn length(&self, out: &mut Vec<u8>, length: usize) {
        self.number(out, length as u64, if self.version == 1 { 4 } else { 8 });
    }

    fn value(&self, out: &mut Vec<u8>, value: &Value) {
        match *value {
            Value::Number(6, number) => self.number(out, (number as f32).to_bits().into(), 4),
            Value::Number(12, number) => self.number(out, number.to_bits(), 8),
            Value::Number(code, number) => self.number(out, number as i64 as u64, SIZES[code as usize]),
            Value::String(ref text) => {
                self.length(out, text.len());
                out.extend(text);
            }
            Value::Array(code, ref items) => {
                self.number(out, code.into(), 4);
                self.length(out, items.len());
                items.iter().for_each(|item| self.value(out, item));
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    pub name: String,
    pub shape: Vec<u64>,
    pub type_code: u32,
    pub data: Vec<u8>,
}

impl Tensor {
    pub const F32: u32 = 0;
    pub const Q4_0: u32 = 2;
    pub const Q8_0: u32 = 8;

    /// Its bytes repeat only after 251, so that a row in a wrong place shows.
    pub fn new(name: &str, shape: &[u64], type_code: u32) -> Self {
        let data = (name.len()..).map(|at| (at % 251) as u8).take(Self::len(shape, type_code)).collect();
        Self { name: name.into(), shape: shape.into(), type_code, data }
    }

    fn len(shape: &[u64], type_code: u32) -> usize {
        let bytes_of_32 =
            [(Self::Q4_0, 18), (Self::Q8_0, 34)].iter().find(|row| row.0 == type_code).map_or(128, |row| row.1);
        shape.iter().product::<u64>() as usize * bytes_of_32 / 32
    }
}

fn alignment<'a>(mut keys: impl Iterator<Item = (&'a String, Option<&'a Value>)>) -> usize {
    match keys.find(|(name, _)| *name == "general.alignment") {
        Some((_, Some(&Value::Number(_, bytes)))) => bytes as usize,
        _ => 32,
    }
}

impl Gguf {
    pub fn with_tensors(&self, tensors: &[Tensor]) -> Vec<u8> {
        let alignment = alignment(self.keys.iter().map(|(name, value)| (name, value.as_ref())));
        let (mut out, mut count, mut data) = (self.bytes(), Vec::new(), Vec::new());
        self.length(&mut count, tensors.len());
        out.splice(8..8 + count.len(), count);
        for tensor in tensors {
            self.value(&mut out, &tensor.name.as_str().into());
            self.number(&mut out, tensor.shape.len() as u64, 4);
            tensor.shape.iter().for_each(|&size| self.length(&mut out, size as usize));
            self.number(&mut out, tensor.type_code.into(), 4);
            self.number(&mut out, data.len() as u64, 8);
            data.extend(&tensor.data);
            data.resize(data.len().next_multiple_of(alignment), 0);
        }
        out.resize(out.len().next_multiple_of(alignment), 0);
        [out, data].concat()
    }

    /// Reads a little-endian file of version 2 or 3. The token arrays stay among the keys.
    pub fn parse(file: &[u8]) -> (Self, Vec<Tensor>) {
        let mut rest = Rest(file.strip_prefix(b"GGUF").unwrap());
        let mut gguf = Self { version: rest.number(4) as u32, ..Self::empty() };
        let (tensors, keys) = (rest.number(8), rest.number(8));
        for _ in 0..keys {
            let (name, code) = (rest.name(), rest.number(4));
            gguf.keys.push((name, Some(rest.value(code as u32))));
        }
        let row = |_| {
            (
                rest.name(),
                (0..rest.number(4)).map(|_| rest.number(8)).collect(),
                rest.number(4) as u32,
                rest.number(8) as usize,
            )
        };
        let table: Vec<(String, Vec<u64>, u32, usize)> = (0..tensors).map(row).collect();
        let alignment = alignment(gguf.keys.iter().map(|(name, value)| (name, value.as_ref())));
        let start = (file.len() - rest.0.len()).next_multiple_of(alignment);
        let tensor = |(name, shape, type_code, offset): (String, Vec<u64>, u32, usize)| {
            assert_eq!(offset % alignment, 0, "{name}");
            Tensor { data: file[start + offset..][..Tensor::len(&shape, type_code)].to_vec(), name, shape, type_code }
        };
        (gguf, table.into_iter().map(tensor).collect())
    }

    /// Moves the token arrays of a parsed file out of `keys`, so that tokens can be added.
    pub fn with_tokens(mut self) -> Self {
        let number = |value: &Value| if let Value::Number(_, number) = value { *number } else { 0.0 };
        let rows = self.items("tokens").iter().zip(self.items("scores")).zip(self.items("token_type"));
        let token = |((text, score), kind): ((&Value, _), _)| match text {
            Value::String(text) => Token { text: text.clone(), score: number(score) as f32, kind: number(kind) as i32 },
            _ => panic!("a token is no string"),
        };
        self.tokens = rows.map(token).collect();
        self.keys.retain(|(key, _)| ![".tokens", ".scores", ".token_type"].iter().any(|end| key.ends_with(end)));
        self
    }

    /// The value of `name`, or of `tokenizer.ggml.<name>`.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.keys.iter().find(|(key, _)| key.strip_prefix("tokenizer.ggml.").unwrap_or(key) == name)?.1.as_ref()
    }

    pub fn items(&self, name: &str) -> &[Value] {
        let Some(Value::Array(_, items)) = self.get(name) else { panic!("{name} is no array") };
        items
    }
}

struct Rest<'a>(&'a [u8]);

impl Rest<'_> {
    fn number(&mut self, size: usize) -> u64 {
        self.0.split_off(..size).unwrap().iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
    }

    fn string(&mut self) -> Vec<u8> {
        let len = self.number(8) as usize;
        self.0.split_off(..len).unwrap().to_vec()
    }

    fn name(&mut self) -> String {
        String::from_utf8(self.string()).unwrap()
    }

    fn value(&mut self, code: u32) -> Value {
        let size = SIZES[code as usize];
        match code {
            8 => Value::String(self.string()),
            9 => {
                let (item, count) = (self.number(4) as u32, self.number(8));
                Value::Array(item, (0..count).map(|_| self.value(item)).collect())
            }
            6 => Value::Number(code, f32::from_bits(self.number(4) as u32).into()),
            12 => Value::Number(code, f64::from_bits(self.number(8))),
            1 | 3 | 5 | 11 => {
                Value::Number(code, ((self.number(size) << (64 - size * 8)) as i64 >> (64 - size * 8)) as f64)
            }
            _ => Value::Number(code, self.number(size) as f64),
        }
    }
}
