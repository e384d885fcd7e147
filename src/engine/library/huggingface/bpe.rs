//! BPE by a list of merges, with the ids of tokenizers.
//!
//! The library builds its tables from the text of each merge, and then runs BPE on every token. That takes most of
//! the time of a short job. Our merges are ids already, so one table of pairs is all that is needed.

use std::ops::Range;
use std::sync::OnceLock;

use foldhash::HashMap;

use super::model::Settings;
use super::splitter::Words;
use crate::engine::library::segments::{Neighbours, each_segment};
use crate::engine::library::word_cache::{PerThread, WordCache, append};
use crate::tokenizer::bpe::{Merger, Symbol};
use crate::tokenizer::{Id, Index, Merge, TokenText, Vocab, byte_alphabet, byte_token_name};

/// A longer word is cut into segments, if the model allows. Without a pre-tokenizer, a whole text is one word.
const LONG_WORD: usize = 32;

/// In the place of an id, this marks a character that needs an unknown token which the vocabulary lacks.
const MISSING_UNKNOWN: Id = Symbol::NO_TOKEN;

pub(super) struct Bpe {
    vocab: Vocab,
    index: Index,
    /// The rank and the result of each pair.
    merges: HashMap<(Id, Id), (u32, Id)>,
    settings: Settings,
    /// The words come as they are, and each of their bytes stands for a character of the byte alphabet.
    takes_bytes: bool,
    /// The token of each byte, if it takes bytes. Otherwise that of each ASCII character.
    singles: [Option<Id>; 256],
    unknown: Option<Id>,
    neighbours: OnceLock<Neighbours>,
    caches: PerThread<WordCache>,
}

impl Bpe {
    pub(super) fn new(vocab: Vocab, merges: &[Merge], settings: Settings, takes_bytes: bool) -> Self {
        let index = Index::new(&vocab);
        let find = |text: &str| index.get(&vocab, text);
        let single = |byte: usize| {
            let c = if takes_bytes {
                byte_alphabet::CHARS[byte]
            } else {
                Some(byte as u8 as char).filter(char::is_ascii)?
            };
            find(c.encode_utf8(&mut [0; 4]))
        };
        Self {
            merges: Merge::by_pair(merges),
            singles: std::array::from_fn(single),
            unknown: settings.unk_token.as_deref().map(|text| find(text).unwrap_or(MISSING_UNKNOWN)),
            vocab,
            index,
            settings,
            takes_bytes,
            neighbours: OnceLock::new(),
            caches: PerThread::default(),
        }
    }

    pub(super) fn encode(&self, words: &Words, ids: &mut Vec<Id>) -> tk_encode::Result<()> {
        let (text, mut merger, known) = (&*words.text, Merger::default(), ids.len());
        let cuts_long_words = !self.takes_bytes && !self.has_affixes() && !self.settings.ignores_merges();
        ids.reserve(text.len() / 3);
        self.caches.with(WordCache::new, |cache| {
            let mut encode = |place: Range<usize>| {
                let word = TokenText::within(text.as_bytes(), place.clone());
                append(ids, cache.get(word, |ids| self.encode_word(&text[place], &mut merger, ids)));
            };
            for word in words.places.iter().map(|word| word.range()) {
                if cuts_long_words && word.len() > LONG_WORD {
                    self.each_segment(&text[word.clone()], |part| {
                        encode(word.start + part.start..word.start + part.end)
                    });
                } else {
                    encode(word);
                }
            }
        });
        if self.unknown == Some(MISSING_UNKNOWN) && ids[known..].contains(&MISSING_UNKNOWN) {
            return Err("its unknown token is not in the vocabulary".into());
        }
        Ok(())
    }

    /// A cut needs a token on each side, since other characters are dropped or joined into one unknown token.
    fn each_segment(&self, word: &str, take: impl FnMut(Range<usize>)) {
        let neighbours = self.neighbours.get_or_init(|| Neighbours::new(self.vocab.ids().map(|id| self.vocab.str(id))));
        let is_token = |c: char| self.character(c).is_some();
        each_segment(word, |before, after| !neighbours.has(before, after) && is_token(before) && is_token(after), take);
    }

    fn has_affixes(&self) -> bool {
        !self.settings.prefix().is_empty() || !self.settings.suffix().is_empty()
    }

    fn find(&self, text: &str) -> Option<Id> {
        self.index.get(&self.vocab, text)
    }

    #[inline]
    fn character(&self, c: char) -> Option<Id> {
        let byte = if self.takes_bytes { byte_alphabet::byte_of(c) } else { c.is_ascii().then_some(c as u8) };
        byte.map_or_else(|| self.find(c.encode_utf8(&mut [0; 4])), |byte| self.singles[usize::from(byte)])
    }

    fn encode_word(&self, word: &str, merger: &mut Merger, ids: &mut Vec<Id>) {
        let spelled = self.takes_bytes.then(|| byte_alphabet::spell(word.as_bytes()));
        let word = spelled.as_deref().unwrap_or(word);
        if self.settings.ignores_merges()
            && let Some(id) = self.find(word)
        {
            return ids.push(id);
        }
        merger.clear();
        self.each_symbol(word, |id| merger.push(id, 0..0));
        merger.run(|left, right| self.merges.get(&(left.id, right.id)).copied(), drop);
        ids.extend(merger.symbols().map(|symbol| symbol.id));
    }

    /// The tokens that a word starts as, in the order of `BPE::merge_word` in tokenizers 0.23. That holds an unknown
    /// token back until the next character that is a token, so byte tokens can overtake it.
    fn each_symbol(&self, word: &str, mut push: impl FnMut(Id)) {
        let (has_affixes, mut held_back) = (self.has_affixes(), None);
        for (at, c) in word.char_indices() {
            let end = at + c.len_utf8();
            let marked = || {
                let prefix = if at == 0 { "" } else { self.settings.prefix() };
                [prefix, &word[at..end], if end == word.len() { self.settings.suffix() } else { "" }].concat()
            };
            let bytes = || {
                let byte_token = |byte| self.index.get(&self.vocab, &byte_token_name(byte));
                marked().bytes().map(byte_token).collect::<Option<Vec<Id>>>()
            };
            if let Some(id) = if has_affixes { self.find(&marked()) } else { self.character(c) } {
                held_back.take().into_iter().chain([id]).for_each(&mut push);
            } else if let Some(bytes) = self.settings.falls_back_to_bytes().then(bytes).flatten() {
                bytes.into_iter().for_each(&mut push);
            } else {
                let earlier = std::mem::replace(&mut held_back, self.unknown);
                earlier.filter(|_| self.settings.fuse_unk != Some(true)).into_iter().for_each(&mut push);
            }
        }
        held_back.into_iter().for_each(push);
    }
}
