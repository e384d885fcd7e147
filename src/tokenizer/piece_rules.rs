//! SentencePiece's handling of text is a few flags. This turns them into steps, and finds them in steps.

use std::collections::BTreeSet;

use super::{AddedToken, Charsmap, Id, Kind, Model, Normalizer, PieceVariant, Pipeline, Prefix, Splitter};
use crate::finding::{Code, Finding};
use crate::text::quoted;

/// What the steps of a pipeline come to in SentencePiece's terms.
#[derive(Clone, Default)]
pub(crate) struct PieceRules {
    pub(crate) charsmap: Option<Charsmap>,
    pub(crate) add_dummy_prefix: bool,
    pub(crate) remove_extra_whitespaces: bool,
    /// The text is cut into words first, as it is for T5 and XLM-R.
    pub(crate) splits_words: bool,
    pub(crate) variant: Option<PieceVariant>,
}

impl PieceRules {
    /// Whether both make the same of every text.
    pub(crate) fn treats_text_as(&self, other: &Self) -> bool {
        let flags = |rules: &Self| (rules.add_dummy_prefix, rules.remove_extra_whitespaces, rules.variant);
        flags(self) == flags(other) && self.charsmap == other.charsmap
    }
}

impl Pipeline {
    /// `None` unless SentencePiece can run this pipeline.
    pub(crate) fn piece_rules(&self) -> Option<PieceRules> {
        let effects = self.has_pieces().then(|| Effects::of(self)).filter(|effects| effects.obstacles.is_empty())?;
        Some(PieceRules {
            add_dummy_prefix: effects.has_prefix(),
            remove_extra_whitespaces: effects.removes_extra_whitespaces(),
            splits_words: effects.splits_at_whitespace || self.splitter.contains(&Splitter::Words),
            charsmap: effects.charsmap.cloned().or_else(|| effects.splits_at_whitespace.then(whitespace_to_spaces)),
            variant: effects.variant,
        })
    }

    /// The [`piece_rules`](Self::piece_rules) of the steps other than NFC. A GGUF has a key for that, with any model.
    pub(crate) fn piece_rules_beside_nfc(&self) -> Option<PieceRules> {
        if !(self.has_pieces() && self.composes_unicode()) {
            return self.piece_rules();
        }
        let mut rest = self.clone();
        rest.normalizer.retain(|step| *step != Normalizer::Nfc);
        rest.piece_rules()
    }

    /// Replaces all steps by those that do exactly what SentencePiece does under `rules`.
    pub(crate) fn set_piece_rules(&mut self, rules: PieceRules) {
        let steps = [
            rules.charsmap.map(Normalizer::Charsmap),
            rules.variant.map(Normalizer::Variant),
            rules.remove_extra_whitespaces.then_some(Normalizer::CollapseSpaces),
            rules.remove_extra_whitespaces.then_some(Normalizer::TrimSpaces),
            rules.add_dummy_prefix.then_some(Normalizer::Prepend),
            Some(Normalizer::EscapeSpaces),
        ];
        self.normalizer = steps.into_iter().flatten().collect();
        self.splitter = Vec::from_iter(rules.splits_words.then_some(Splitter::Words));
        self.unknowns.fused = true;
    }

    /// Leaves the prefix to Metaspace, as transformers does under `legacy = false`: there is then none after an
    /// added token, or before a text that starts with a space.
    pub(crate) fn prefix_first_part_only(&mut self) {
        if self.normalizer.contains(&Normalizer::Prepend) {
            self.normalizer.retain(|step| !matches!(step, Normalizer::Prepend | Normalizer::EscapeSpaces));
            // tokenizers 0.23 gives no prefix to a text whose start was removed. A space there serves as the prefix.
            let trimming = self.normalizer.iter_mut().filter(|step| **step == Normalizer::TrimSpaces);
            trimming.for_each(|step| *step = Normalizer::TrimEnd);
            self.splitter = vec![Splitter::Metaspace { prefix: Prefix::First, split: false }];
        }
    }

    /// Whether the text after an added token gets no prefix, where SentencePiece would give it one.
    pub(crate) fn prefixes_start_only(&self) -> bool {
        matches!(self.metaspace(), Some((Prefix::First, _)))
    }

    /// Whether all 256 byte tokens stand in for unknown characters. SentencePiece takes no fewer.
    pub(crate) fn has_byte_fallback(&self) -> bool {
        self.unknowns.byte_fallback && self.vocab.ids_of(Kind::Byte).next().is_some()
    }

    /// Whether the prefix is Metaspace's, which unlike SentencePiece's skips a text that starts with a space.
    pub(crate) fn has_metaspace_prefix(&self) -> bool {
        let effects = Effects::of(self);
        effects.metaspace_prefix && !effects.prepends && !effects.removes_extra_whitespaces()
    }

    /// For a message: the parts that keep SentencePiece from running this pipeline.
    pub(crate) fn describe_piece_obstacles(&self) -> String {
        let obstacles = Effects::of(self).obstacles;
        obstacles.iter().take(6).map(Obstacle::describe).collect::<Vec<_>>().join(" and ")
    }

    /// A warning for each kind of text that SentencePiece, under [`piece_rules`](Self::piece_rules), tokenizes otherwise.
    pub(crate) fn piece_differences(&self) -> Vec<Finding> {
        let effects = Effects::of(self);
        let removes = effects.removes_extra_whitespaces();
        let trims = effects.splits_at_whitespace
            || effects.trims_end && (effects.trims_start || effects.metaspace_prefix && !effects.prepends);
        // Without a charsmap, one is made for the split at whitespace.
        let is_unified = effects.charsmap.map_or(effects.splits_at_whitespace, Charsmap::unifies_whitespace);
        let fuses =
            self.vocab.ids_of(Kind::Unknown).next().is_some() && self.unknowns.fused && !effects.splits_characters;
        let differences = [
            (!effects.obstacles.is_empty(), Code::EnginesDiffer, "SentencePiece lacks some of its steps"),
            (
                self.has_metaspace_prefix(),
                Code::LeadingSpace,
                "Metaspace gives no prefix to a text that starts with a space, and SentencePiece does, so such texts get other ids",
            ),
            (
                removes && !trims,
                Code::EnginesDiffer,
                "the tokenizer.json keeps a space at the start or end of a text, which SentencePiece removes",
            ),
            (
                (effects.splits_at_whitespace || effects.strips) && !is_unified,
                Code::EnginesDiffer,
                "WhitespaceSplit or Strip drops tabs and line breaks, which SentencePiece keeps",
            ),
            (
                self.unknowns.byte_fallback && !self.has_byte_fallback(),
                Code::ByteFallbackOff,
                "some of the 256 byte tokens are missing, so byte fallback is off and rare characters become unknown",
            ),
            (
                !self.has_byte_fallback() && !fuses,
                Code::EnginesDiffer,
                "SentencePiece gives one unknown id to a run of unknown characters, and the tokenizer.json does not",
            ),
        ];
        let found = differences.into_iter().filter(|&(applies, ..)| applies);
        found.map(|(_, code, message)| Finding::warning(code, message)).chain(self.added_token_differences()).collect()
    }

    /// Those of the differences that come from added tokens. SentencePiece never matches special ones.
    pub(crate) fn added_token_differences(&self) -> Vec<Finding> {
        let (effects, pieces) = (Effects::of(self), (self.vocab.len() - self.tokens_after_model) as Id);
        let treats_spaces = effects.has_prefix() || effects.removes_extra_whitespaces();
        let difference = |added: &AddedToken| match self.vocab.kind(added.id) {
            Kind::UserDefined if added.id < pieces => {
                (!added.special && (treats_spaces || added.lstrip || added.rstrip || added.single_word)).then_some(
                    "added tokens become USER_DEFINED pieces, around which SentencePiece treats spaces otherwise",
                )
            }
            Kind::Normal | Kind::UserDefined if !(added.special && self.vocab.looks_special(added.id)) => Some(
                "the side files have added tokens that are no USER_DEFINED pieces, and SentencePiece does not match them",
            ),
            _ => None,
        };
        let messages: BTreeSet<&str> = self.added.iter().filter_map(difference).collect();
        messages.into_iter().map(|message| Finding::warning(Code::EnginesDiffer, message)).collect()
    }
}

/// The split at whitespace takes tabs and line breaks for spaces. SentencePiece needs rules for that.
fn whitespace_to_spaces() -> Charsmap {
    let whitespace = ('\t'..='\u{3000}').filter(|&c| c.is_whitespace() && c != ' ');
    Charsmap::compile(whitespace.map(|c| (c.to_string().into_bytes(), b" ".to_vec())))
}

/// A part of a pipeline that SentencePiece has no equivalent for.
enum Obstacle<'a> {
    Normalizer(&'a Normalizer),
    Splitter(&'a Splitter),
    Affixes,
    Dropout,
    SplitIntoCharacters,
    SplitOfTokens,
    StripAlone,
    PlainSpaces,
}

impl Obstacle<'_> {
    fn describe(&self) -> String {
        match self {
            Self::Normalizer(step) => format!("the normalizer {}", quoted(step.name())),
            Self::Splitter(step) if step.name() == "Metaspace" => {
                "the pre-tokenizer \"Metaspace\" with this replacement, prepend_scheme or position".into()
            }
            Self::Splitter(step) => format!("the pre-tokenizer {}", quoted(step.name())),
            Self::Affixes => "a continuing_subword_prefix or end_of_word_suffix".into(),
            Self::Dropout => "BPE dropout".into(),
            Self::SplitIntoCharacters => "a \"Split\" into characters".into(),
            Self::SplitOfTokens => "a \"Metaspace\" that splits the tokens that span words".into(),
            Self::StripAlone => "the normalizer \"Strip\"".into(),
            Self::PlainSpaces => "spaces that no \"Metaspace\" or \"Replace\" stage turns into ▁".into(),
        }
    }
}

/// What the steps do to a text, gathered step by step.
#[derive(Default)]
struct Effects<'a> {
    charsmap: Option<&'a Charsmap>,
    variant: Option<PieceVariant>,
    collapses: bool,
    trims_start: bool,
    trims_end: bool,
    /// It trims all whitespace, not only spaces.
    strips: bool,
    /// A prefix that every text gets.
    prepends: bool,
    /// A prefix that a text gets unless it starts with a space.
    metaspace_prefix: bool,
    escapes: bool,
    splits_at_whitespace: bool,
    splits_at_spaces: bool,
    splits_characters: bool,
    splits_user_defined: bool,
    obstacles: Vec<Obstacle<'a>>,
}

impl<'a> Effects<'a> {
    fn of(pipeline: &'a Pipeline) -> Self {
        let mut effects = Self::default();
        for (at, step) in pipeline.normalizer.iter().enumerate() {
            if !effects.normalize(step, at == 0) {
                effects.obstacles.push(Obstacle::Normalizer(step));
            }
        }
        for step in &pipeline.splitter {
            if !effects.split(step) {
                effects.obstacles.push(Obstacle::Splitter(step));
            }
        }
        let (vocab, merges) = (&pipeline.vocab, pipeline.model.merges());
        let by_character =
            matches!(pipeline.model, Model::Character) || merges.is_some_and(|merges| merges.list.is_empty());
        let splits_words = effects.splits_at_spaces || effects.splits_at_whitespace;
        let settings = [
            (merges.is_some_and(|merges| merges.has_affixes()), Obstacle::Affixes),
            (merges.is_some_and(|merges| merges.dropout.is_some()), Obstacle::Dropout),
            (effects.splits_characters && !by_character, Obstacle::SplitIntoCharacters),
            (
                splits_words && !by_character && vocab.ids_of(Kind::Normal).any(|id| vocab.spans_words(id)),
                Obstacle::SplitOfTokens,
            ),
            ((effects.trims_start || effects.trims_end) && !effects.removes_extra_whitespaces(), Obstacle::StripAlone),
            (!effects.escapes && effects.obstacles.is_empty(), Obstacle::PlainSpaces),
        ];
        effects.obstacles.extend(settings.into_iter().filter_map(|(is_set, obstacle)| is_set.then_some(obstacle)));
        effects
    }

    /// Takes a step in, or returns false if SentencePiece cannot do it at this point.
    fn normalize(&mut self, step: &'a Normalizer, is_first: bool) -> bool {
        let has_plain_spaces = !self.prepends && !self.escapes;
        match step {
            Normalizer::Charsmap(charsmap) if is_first => self.charsmap = Some(charsmap),
            Normalizer::Variant(variant) => self.variant = Some(*variant),
            Normalizer::Prepend if !self.prepends => self.prepends = true,
            Normalizer::EscapeSpaces => self.escapes = true,
            Normalizer::CollapseSpaces if has_plain_spaces => self.collapses = true,
            Normalizer::TrimSpaces if has_plain_spaces => (self.trims_start, self.trims_end) = (true, true),
            Normalizer::TrimEnd if has_plain_spaces => self.trims_end = true,
            Normalizer::Strip { left, right } if has_plain_spaces => {
                self.strips = true;
                self.trims_start |= left;
                self.trims_end |= right;
            }
            _ => return false,
        }
        true
    }

    /// Takes a step in, or returns false if SentencePiece cannot do it at this point.
    fn split(&mut self, step: &Splitter) -> bool {
        match *step {
            Splitter::Whitespace if !self.prepends && !self.escapes => self.splits_at_whitespace = true,
            Splitter::Metaspace { prefix, split } if !self.splits_user_defined && !self.splits_characters => {
                (self.metaspace_prefix, self.escapes, self.splits_at_spaces) = (prefix != Prefix::Never, true, split);
                // Words that lost their spaces stay apart only if each gets a prefix.
                return !self.splits_at_whitespace || prefix == Prefix::Always;
            }
            Splitter::Characters if self.escapes => self.splits_characters = true,
            Splitter::UserDefined if self.escapes && !self.splits_user_defined => self.splits_user_defined = true,
            Splitter::Words => {}
            _ => return false,
        }
        true
    }

    fn has_prefix(&self) -> bool {
        self.prepends || self.metaspace_prefix
    }

    fn removes_extra_whitespaces(&self) -> bool {
        self.splits_at_whitespace || self.collapses
    }
}
