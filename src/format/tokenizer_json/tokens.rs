//! Reads tokenizer.json's vocabulary, added tokens and merges, one entry at a time.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::error::{Error, Result};
use crate::finding::{Code, Finding};
use crate::limits;
use crate::text::quoted;
use crate::tokenizer::{AddedToken, Id, Index, Kind, Merge, Merges, Vocab, flaws};

/// A string that is borrowed from the file unless it has escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize)]
pub(crate) struct AddedEntry {
    #[serde(default)]
    pub(super) id: Option<u64>,
    pub(crate) content: String,
    #[serde(default)]
    special: bool,
    normalized: Option<bool>,
    #[serde(default)]
    lstrip: bool,
    #[serde(default)]
    rstrip: bool,
    #[serde(default)]
    single_word: bool,
}

impl AddedEntry {
    pub(crate) fn kind(&self) -> Kind {
        if self.special { Kind::Control } else { Kind::UserDefined }
    }

    pub(crate) fn at(&self, id: Id) -> AddedToken {
        let &Self { special, lstrip, rstrip, single_word, .. } = self;
        AddedToken { id, special, normalized: self.normalized.unwrap_or(!special), lstrip, rstrip, single_word }
    }
}

/// The tokens of a JSON object from text to id, such as a vocab.json.
pub(crate) fn read_vocab(text: &[u8], findings: &mut Vec<Finding>) -> Result<Vocab> {
    let malformed = |error| Error::invalid(format!("it is no valid vocab.json: {error}"), "download or save it again");
    let tokens = Tokens::read(serde_json::from_slice(text).map_err(malformed)?, findings)?;
    findings.extend(flaws::note_gaps(&tokens.vocab));
    Ok(tokens.vocab)
}

/// Hands each item of an array, or each key and value of an object, to a function.
struct Each<F, K, V> {
    visit: F,
    failure: Option<Error>,
    types: PhantomData<(K, V)>,
}

impl<F: FnMut(Option<K>, V) -> Result<()>, K, V> Each<F, K, V> {
    fn pass<E: de::Error>(&mut self, key: Option<K>, value: V) -> Result<(), E> {
        self.failure = (self.visit)(key, value).err();
        self.failure.as_ref().map_or(Ok(()), |_| Err(E::custom("stopped")))
    }
}

impl<'de, F: FnMut(Option<K>, V) -> Result<()>, K: Deserialize<'de>, V: Deserialize<'de>> Visitor<'de>
    for &mut Each<F, K, V>
{
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array or an object")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            self.pass(None, item)?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while let Some((key, value)) = entries.next_entry()? {
            self.pass(Some(key), value)?;
        }
        Ok(())
    }
}

fn each<'a, V: Deserialize<'a>>(
    field: &str,
    raw: &'a RawValue,
    visit: impl FnMut(Option<Text<'a>>, V) -> Result<()>,
) -> Result<()> {
    let mut each = Each { visit, failure: None, types: PhantomData };
    let outcome = serde_json::Deserializer::from_str(raw.get()).deserialize_any(&mut each);
    outcome.map_err(|error| {
        each.failure.unwrap_or_else(|| Error::damaged(format!("its {field} is malformed: {error} of that field")))
    })
}

pub(super) fn is_list(raw: &RawValue) -> bool {
    raw.get().starts_with('[')
}

/// The tokens of a tokenizer.json, as they are being gathered.
#[derive(Default)]
pub(super) struct Tokens {
    pub(super) vocab: Vocab,
    pub(super) index: Index,
    /// A unigram model's scores.
    pub(super) scores: Vec<f64>,
}

impl Tokens {
    /// `model.vocab`: a list of texts with scores, or an object of texts with ids.
    pub(super) fn read(raw: &RawValue, findings: &mut Vec<Finding>) -> Result<Self> {
        let (mut vocab, mut scores, mut holes) = (Vocab::default(), Vec::new(), Vec::new());
        if is_list(raw) {
            each("model.vocab", raw, |_, (text, score): (Text, &RawValue)| {
                // serde_json can be off in the last digit, and a score is to be written back as it was.
                let parsed = score.get().parse().ok().filter(|score: &f64| score.is_finite());
                let score =
                    parsed.ok_or_else(|| Error::damaged(format!("its score {} is no number", quoted(score.get()))))?;
                vocab.push(text.0.as_bytes(), (score as f32).clamp(f32::MIN, f32::MAX), Kind::Normal);
                scores.push(score);
                limits::TOKENS.check_so_far(vocab.len())
            })?;
        } else {
            let hole = vocab.push(b"", 0.0, Kind::Unused);
            let mut by_id = Vec::new();
            each("model.vocab", raw, |text, id: u64| {
                let id = limits::TOKENS.check(id.saturating_add(1))? - 1;
                by_id.resize(by_id.len().max(id + 1), hole);
                let entry = vocab.push(text.as_ref().map_or(&[][..], |text| text.0.as_bytes()), 0.0, Kind::Normal);
                match std::mem::replace(&mut by_id[id], entry) {
                    other if other == hole => Ok(()),
                    other => Err(Error::damaged(format!(
                        "{} and {} both have id {id}",
                        quoted(vocab.text(other)),
                        quoted(vocab.text(entry))
                    ))),
                }
            })?;
            limits::ID_GAPS.check((by_id.len() + 1 - vocab.len()) as u64)?;
            vocab.select(&by_id);
            holes = vocab.ids_of(Kind::Unused).collect();
        }
        if vocab.len() == 0 {
            return Err(Error::damaged("its model.vocab is empty"));
        }
        let (mut index, duplicates) = Index::with_duplicates(&vocab);
        let mut shadowed = Vec::new();
        for later in duplicates.into_iter().filter(|&id| vocab.kind(id) != Kind::Unused) {
            // tokenizers gives a repeated text its last id.
            shadowed.extend(index.get(&vocab, vocab.text(later)).filter(|&id| vocab.kind(id) != Kind::Unused));
            index.insert(&vocab, later);
        }
        if !shadowed.is_empty() {
            let message = format!(
                "{} repeated under a later id: each keeps its id under a name that never matches",
                vocab.describe(&shadowed)
            );
            findings.push(Finding::warning(Code::TokenRetired, message));
        }
        for id in shadowed.into_iter().chain(holes) {
            index.retire(&mut vocab, id);
        }
        Ok(Self { vocab, index, scores })
    }

    pub(super) fn get(&self, text: &str) -> Option<Id> {
        self.index.get(&self.vocab, text.as_bytes())
    }

    /// Gives each added token the id that tokenizers gives it: its id in `model.vocab`, else the
    /// next free one. Only where the vocabulary has a gap is the stated id used.
    pub(super) fn read_added(
        &mut self,
        raw: Option<&RawValue>,
        findings: &mut Vec<Finding>,
    ) -> Result<Vec<AddedToken>> {
        let (mut added, mut moved) = (Vec::new(), Vec::new());
        let mut place = |_: Option<Text>, entry: AddedEntry| {
            if entry.content.is_empty() {
                return Ok(());
            }
            let text = entry.content.as_bytes();
            let gap = entry.id.filter(|&id| id < self.vocab.len() as u64 && self.vocab.kind(id as Id) == Kind::Unused);
            let id = match (self.get(&entry.content), gap) {
                (Some(id), _) => id,
                (None, Some(gap)) => {
                    self.index.rename(&mut self.vocab, gap as Id, text);
                    gap as Id
                }
                (None, None) => {
                    let id = self.vocab.push(text, 0.0, entry.kind());
                    self.index.insert(&self.vocab, id);
                    id
                }
            };
            self.vocab.set_kind(id, entry.kind());
            moved.extend(entry.id.is_some_and(|stated| stated != u64::from(id)).then_some(id));
            added.push(entry.at(id));
            limits::TOKENS.check_so_far(self.vocab.len().max(added.len()))
        };
        raw.map_or(Ok(()), |raw| each("added_tokens", raw, &mut place))?;
        if !moved.is_empty() {
            let message = format!(
                "added_tokens states other ids than tokenizers gives to {}; the library's are used",
                self.vocab.describe(&moved)
            );
            findings.push(Finding::warning(Code::AddedIdIgnored, message));
        }
        // Of two entries for one token the later counts.
        added.reverse();
        added.sort_by_key(|added| added.id);
        added.dedup_by_key(|added| added.id);
        Ok(added)
    }

    /// Fills `merges` from `"a b"` strings or `["a", "b"]` pairs, and says whether they were pairs.
    /// Only the first `model_tokens` tokens can take part.
    pub(super) fn read_merges(
        &self,
        raw: &RawValue,
        model_tokens: usize,
        merges: &mut Merges,
        findings: &mut Vec<Finding>,
    ) -> Result<bool> {
        let as_pairs = raw.get()[1..].trim_start().starts_with('[');
        let (mut dropped, mut first_dropped) = (0, None);
        let mut push = |left: &str, right: &str| {
            let pushed = merges.push(&self.vocab, &self.index, left.into(), right.into());
            let is_outside = |merge: &mut Merge| merge.left.max(merge.right).max(merge.result) as usize >= model_tokens;
            if pushed.is_none() || merges.list.pop_if(is_outside).is_some() {
                dropped += 1;
                first_dropped.get_or_insert_with(|| format!("{left} {right}"));
            }
            limits::MERGES.check_so_far(merges.list.len() + dropped)
        };
        if as_pairs {
            each("model.merges", raw, |_, (left, right): (Text, Text)| push(&left.0, &right.0))?;
        } else {
            each("model.merges", raw, |_, Text(line)| match line.split_once(' ') {
                // The header of a merges.txt.
                _ if line.starts_with("#version") => Ok(()),
                Some((left, right)) => push(left, right),
                None => Err(Error::damaged(format!("its merge {} has no space", quoted(&*line)))),
            })?;
        }
        findings.extend(first_dropped.map(|first| Merges::dropped(dropped, first.as_bytes())));
        Ok(as_pairs)
    }
}
