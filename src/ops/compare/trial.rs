//! Encoding one text on both sides, and telling a difference of the files from one of the libraries.

use foldhash::HashSet;

use super::stages::steps_of;
use super::{CompareOptions, DecodedExample, Example, Side};
use crate::error::Result;
use crate::ops::cancel::Cancel;
use crate::tokenizer::{Charsmap, Id, Kind, SPACE};

/// Why other ids for a text, or another text for its ids, are not counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum KnownCause {
    #[serde(rename = "unigram-tie")]
    Tie,
    #[serde(rename = "charsmap-graphemes")]
    Charsmap,
    #[serde(rename = "special-token-in-text")]
    Control,
    LeadingSpace,
    DecodedSpaces,
}

impl KnownCause {
    pub(crate) fn describe(self) -> &'static str {
        match self {
            Self::Tie => "two segmentations score the same, and rounding picks one",
            Self::Charsmap => "the two libraries apply the same charsmap to combining characters in their own ways",
            Self::Control => "the text spells a special token, which only tokenizers matches",
            Self::LeadingSpace => {
                "one side uses Metaspace, which unlike SentencePiece gives no prefix to a text that starts with a space \
                 or follows a special token (--strict counts these)"
            }
            Self::DecodedSpaces => {
                "the ids are the same, and decode alike but for spaces, of which one side has no record (--strict counts these)"
            }
        }
    }
}

pub(super) enum Verdict {
    Same,
    Explained(KnownCause),
    Differs(Example),
    /// The ids are the same.
    DecodesOtherwise(DecodedExample),
}

pub(super) struct Trial<'a> {
    sides: &'a [Side<'a>; 2],
    cancel: &'a Cancel,
    libraries_differ: bool,
    /// Exactly one side has Metaspace's prefix in place of SentencePiece's, and that is not to count.
    ignores_prefix: bool,
    /// The charsmap of both sides, if it is the same.
    charsmap: Option<Charsmap>,
    /// On each side, the tokens that only tokenizers finds in text.
    controls: [HashSet<Id>; 2],
    /// Both sides have the same decoder in the same library.
    decodes_alike: bool,
    /// A side's decoder is not its file's own but is made up from the rest, and its spaces are not to count.
    ignores_decoded_spaces: bool,
}

impl<'a> Trial<'a> {
    pub(super) fn new(sides: &'a [Side<'a>; 2], options: &'a CompareOptions) -> Self {
        let pipelines = sides.each_ref().map(Side::pipeline);
        let pieces = pipelines.map(|pipeline| pipeline.piece_rules());
        let both_prefix = pieces.iter().all(|pieces| pieces.as_ref().is_some_and(|pieces| pieces.add_dummy_prefix));
        let charsmaps = pieces.map(|pieces| pieces.and_then(|pieces| pieces.charsmap));
        let decoders = sides.each_ref().map(|side| steps_of(side, "decoder"));
        let state_decoders = sides.iter().all(|side| side.reading.origin.json().is_some());
        Self {
            decodes_alike: decoders[0].is_some() && decoders[0] == decoders[1],
            ignores_decoded_spaces: !options.strict && !state_decoders,
            sides,
            cancel: &options.cancel,
            libraries_differ: sides[0].library != sides[1].library,
            ignores_prefix: !options.strict
                && both_prefix
                && pipelines[0].has_metaspace_prefix() != pipelines[1].has_metaspace_prefix(),
            charsmap: charsmaps[0].clone().filter(|_| charsmaps[0] == charsmaps[1]),
            controls: pipelines
                .map(|pipeline| pipeline.added.iter().filter(|added| added.special).map(|added| added.id).collect()),
        }
    }

    fn encode(&self, text: &str) -> Result<[Vec<Id>; 2]> {
        Ok([self.sides[0].engine.encode(text)?, self.sides[1].engine.encode(text)?])
    }

    pub(super) fn judge(&self, text: &str) -> Result<Verdict> {
        self.cancel.check()?;
        let ids = self.encode(text)?;
        if ids[0] == ids[1] {
            return Ok(self.judge_decoding(text, &ids[0]));
        }
        let spells_control = |at: usize| {
            let vocab = &self.sides[at].pipeline().vocab;
            ids[at].iter().any(|id| self.controls[at].contains(id) && text.contains(vocab.str(*id)))
        };
        let spells_control = spells_control(0) || spells_control(1);
        let cause = if self.libraries_differ && spells_control {
            KnownCause::Control
        } else if self.ignores_prefix && (spells_control || text.starts_with(' ') || text.starts_with(SPACE)) {
            KnownCause::LeadingSpace
        } else if self.is_tie(&ids) {
            KnownCause::Tie
        } else if self.agrees_once_normalized(text)? {
            KnownCause::Charsmap
        } else {
            return Ok(Verdict::Differs(Example { text: text.to_owned(), ids }));
        };
        Ok(Verdict::Explained(cause))
    }

    fn judge_decoding(&self, text: &str, ids: &[Id]) -> Verdict {
        // Each library has its own way to show an unknown or a special token.
        let is_shown_alike = |side: &Side, id: Id| {
            let vocab = &side.pipeline().vocab;
            (id as usize) < vocab.len() && matches!(vocab.kind(id), Kind::Normal | Kind::UserDefined | Kind::Byte)
        };
        let is_comparable = |&id: &Id| !self.libraries_differ || self.sides.iter().all(|side| is_shown_alike(side, id));
        if self.decodes_alike || !ids.iter().all(is_comparable) {
            return Verdict::Same;
        }
        let decoded = self.sides.each_ref().map(|side| side.engine.decode(ids).ok());
        let without_spaces = |at: usize| decoded[at].as_ref().map(|text| text.replace(' ', ""));
        if decoded[0] == decoded[1] {
            Verdict::Same
        } else if self.ignores_decoded_spaces && without_spaces(0) == without_spaces(1) {
            Verdict::Explained(KnownCause::DecodedSpaces)
        } else {
            Verdict::DecodesOtherwise(DecodedExample { text: text.to_owned(), ids: ids.to_vec(), decoded })
        }
    }

    /// Whether both paths spell the same text and score the same, on both sides.
    fn is_tie(&self, ids: &[Vec<Id>; 2]) -> bool {
        self.sides.iter().all(|side| side.pipeline().is_tie(&ids[0], &ids[1]))
    }

    fn agrees_once_normalized(&self, text: &str) -> Result<bool> {
        let Some(charsmap) = self.charsmap.as_ref().filter(|_| self.libraries_differ && !text.is_ascii()) else {
            return Ok(false);
        };
        let ids = self.encode(&charsmap.apply(text))?;
        Ok(ids[0] == ids[1] || self.is_tie(&ids))
    }

    /// Cuts ever smaller stretches out of a text for as long as it still differs in the same way.
    /// Returns the verdict on the shortest one, if any was shorter.
    pub(super) fn shrink(&self, text: &str, differs: fn(&Verdict) -> bool) -> Result<Option<Verdict>> {
        // Bounds the work on a long line whose difference needs all of it.
        let mut budget = 2000_usize;
        let (mut text, mut last) = (text.to_owned(), None);
        let mut stretch = text.chars().count() / 2;
        while stretch > 0 {
            let mut start = 0;
            while start < text.chars().count() && budget > 0 {
                budget -= 1;
                let shorter: String = text.chars().take(start).chain(text.chars().skip(start + stretch)).collect();
                match Some(self.judge(&shorter)?).filter(differs) {
                    Some(verdict) => (text, last) = (shorter, Some(verdict)),
                    None => start += stretch,
                }
            }
            stretch /= 2;
        }
        Ok(last)
    }
}
