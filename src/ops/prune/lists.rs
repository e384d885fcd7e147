//! The files of `--keep-ids` and `--keep-tokens`: one entry a line, a JSON array or a JSON object.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::RawValue;

use super::PruneOptions;
use crate::error::{Error, Result};
use crate::ops::files::TextFiles;
use crate::text::quoted;
use crate::tokenizer::{Id, Index, SPACE, Vocab, byte_alphabet};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Entries {
    Ids,
    Tokens,
}

struct List<'a> {
    text: &'a str,
    vocab: &'a Vocab,
    index: &'a Index,
}

/// Every id that the options list, directly or in files.
pub(super) fn ids(options: &PruneOptions, files: &dyn TextFiles, vocab: &Vocab, index: &Index) -> Result<Vec<Id>> {
    let by_id = options.keep_ids.iter().map(|&id| vocab.check_id(id.into()));
    let by_text = options.keep_tokens.iter().map(|token| find_token(token, vocab, index));
    let mut ids = by_id.chain(by_text).collect::<Result<Vec<Id>>>()?;
    for (entries, paths) in [(Entries::Ids, &options.id_files), (Entries::Tokens, &options.token_files)] {
        for path in paths {
            let (text, name) = files.read(path)?;
            let listed = List { text: &text, vocab, index }.ids(entries).map_err(|error| error.in_file(&name))?;
            if listed.is_empty() {
                return Err(Error::invalid("it lists nothing", "put one entry on each line").in_file(name));
            }
            ids.extend(listed);
        }
    }
    Ok(ids)
}

fn find_token(token: &str, vocab: &Vocab, index: &Index) -> Result<Id> {
    index.get(vocab, token).ok_or_else(|| {
        let spellings = [
            token.replace(' ', SPACE),
            token.replace(' ', &byte_alphabet::SPACE.to_string()),
            token.trim().trim_matches('"').to_owned(),
        ];
        let remedy = match spellings.iter().find(|&spelling| index.get(vocab, spelling).is_some()) {
            Some(spelling) => format!("the vocabulary spells it {}, without the quotes", quoted(spelling)),
            None => "spell it as `gguf2spm encode --pieces` shows it between the quotes, or remove it".to_owned(),
        };
        Error::invalid(format!("{} is not a token", quoted(token)), remedy)
    })
}

impl List<'_> {
    fn ids(&self, entries: Entries) -> Result<Vec<Id>> {
        if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(self.text) {
            let resolve = |item: &&RawValue| match (entries, serde_json::from_str(item.get()).unwrap_or_default()) {
                (Entries::Tokens, Value::String(text)) => self.token(&text, item.get()),
                (Entries::Tokens, _) => {
                    let error =
                        Error::invalid(format!("{} is no string", quoted(item.get())), "for ids, use --keep-ids");
                    Err(self.on_line_of(item.get(), error))
                }
                (Entries::Ids, _) => self.id(item.get().trim_matches('"')),
            };
            return items.iter().map(resolve).collect();
        }
        if let Ok(object) = serde_json::from_str::<BTreeMap<String, &RawValue>>(self.text) {
            let mut pairs: Vec<_> = object.into_iter().collect();
            pairs.sort_by_key(|(_, id)| id.get().as_ptr());
            return pairs.iter().map(|(text, id)| self.token(text, id.get())).collect();
        }
        // `[CLS]` and `{` are tokens, so a first line like that does not make the file JSON.
        let first = self.text.trim_start().lines().next().unwrap_or_default();
        if first.starts_with(['[', '{'])
            && (entries == Entries::Ids || first.contains('"') && self.find(first).is_none())
        {
            let cause =
                serde_json::from_str::<&RawValue>(self.text).err().map_or(String::new(), |error| error.to_string());
            return Err(Error::invalid(
                format!("it is malformed JSON: {cause}"),
                "mend it, or put one entry on each line",
            ));
        }
        let resolve = |line: &str| match (entries, self.find(line)) {
            // A token can be whitespace, or end in it.
            (Entries::Tokens, Some(id)) if !line.is_empty() => Some(Ok(id)),
            _ if line.trim().is_empty() => None,
            (Entries::Tokens, _) => Some(self.find(line.trim_end()).map_or_else(|| self.token(line, line), Ok)),
            (Entries::Ids, _) => Some(self.id(line.trim())),
        };
        self.text.lines().filter_map(resolve).collect()
    }

    fn find(&self, token: &str) -> Option<Id> {
        self.index.get(self.vocab, token.as_bytes())
    }

    /// `place` is a part of the file's text on the entry's line.
    fn token(&self, token: &str, place: &str) -> Result<Id> {
        find_token(token, self.vocab, self.index).map_err(|error| self.on_line_of(place, error))
    }

    fn id(&self, entry: &str) -> Result<Id> {
        self.vocab.parse_id(entry).map_err(|error| self.on_line_of(entry, error))
    }

    fn on_line_of(&self, place: &str, error: Error) -> Error {
        let offset = place.as_ptr().addr() - self.text.as_ptr().addr();
        error.within(format!("line {}", self.text[..offset].matches('\n').count() + 1))
    }
}
