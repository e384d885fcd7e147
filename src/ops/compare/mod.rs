//! Whether two inputs tokenize alike.
//!
//! `tables` and `stages` find what shows without encoding. `sample`, `probes` and `aimed` make texts, and
//! `trial` runs each on both sides. `agreement` measures how close an approximate model gets. `draft` applies
//! llama.cpp's own rules for a pair of models.

pub(crate) mod agreement;
mod aimed;
pub(crate) mod draft;
mod patterns;
pub(super) mod probes;
mod report;
pub(super) mod sample;
mod stages;
mod tables;
mod trial;

use std::path::PathBuf;

use rayon::prelude::*;

use agreement::{Agreement, is_approximate};
pub use report::{Comparison, DecodedExample, Example};
use report::{Decoded, SideSummary, Texts};
pub(crate) use tables::Contrast;
use trial::{Trial, Verdict};

use super::cancel::Cancel;
use super::convert::approximated;
use crate::engine::{Engine, own_library};
use crate::error::Result;
use crate::finding::Code;
use crate::format::Reading;
use crate::format::text::Lines;
use crate::ops::cores::on_all_cores;
use crate::ops::files::TextFiles;
use crate::ops::input::Input;
use crate::options::Library;
use crate::tokenizer::Pipeline;

/// How much of a file is held at once.
const CHUNK_BYTES: usize = 1 << 20;

/// What [`Tokenizer::compare`](crate::Tokenizer::compare) tries beyond its own texts, and what it counts.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CompareOptions {
    /// Further texts to encode.
    pub texts: Vec<String>,
    /// UTF-8 files, each line of which is a further text.
    pub text_files: Vec<PathBuf>,
    /// Also count what Metaspace does differently at a leading space, and other spaces in decoded text.
    pub strict: bool,
    /// Stops the comparison.
    pub cancel: Cancel,
}

/// One of the two inputs, with the library that runs it.
struct Side<'a> {
    reading: &'a Reading,
    library: Library,
    engine: Engine,
}

impl Side<'_> {
    fn pipeline(&self) -> &Pipeline {
        &self.reading.pipeline
    }
}

pub(crate) fn compare(a: &Input, b: &Input, opener: &dyn TextFiles, options: &CompareOptions) -> Result<Comparison> {
    on_all_cores(|| compare_in_pool(a, b, opener, options))
}

fn compare_in_pool(a: &Input, b: &Input, opener: &dyn TextFiles, options: &CompareOptions) -> Result<Comparison> {
    let files = options.text_files.iter().map(|path| opener.open(path).map(Lines::of)).collect::<Result<Vec<_>>>()?;
    let inputs = [&*approximated(a)?, &*approximated(b)?];
    let own = inputs.map(|input| own_library(&input.main));
    let side = |at: usize| -> Result<Side> {
        // Where one side can run on either library it takes the other side's, so that only the files differ.
        let (input, library) = (inputs[at], own[at].or(own[1 - at]).unwrap_or(Library::SentencePiece));
        let engine = Engine::exact(&input.main, library).map_err(|error| error.in_file(&input.name))?;
        Ok(Side { reading: &input.main, library: engine.library(), engine })
    };
    let (first, second) = rayon::join(|| side(0), || side(1));
    let sides = [first?, second?];
    let mut comparison = Comparison {
        sides: [0, 1].map(|at| SideSummary {
            name: inputs[at].name.clone(),
            library: sides[at].library,
            findings: inputs[at].main.findings.clone(),
            repairs: tables::repairs(&inputs[at].main),
            tokens: sides[at].pipeline().vocab.len(),
        }),
        tokens: tables::tokens(&sides),
        special_ids: tables::special_ids(&sides),
        settings: tables::settings(&sides),
        chat_templates: tables::chat_templates(&sides),
        same: false,
        texts: Texts::default(),
        decoded: Decoded::default(),
        blocks: None,
    };
    let trial = Trial::new(&sides, options);
    let both = |_| format!("{} or {}", a.name, b.name);
    comparison.try_texts(&trial, &sample::texts(), both)?;
    comparison.try_texts(&trial, &probes::texts(sides.each_ref().map(|side| side.reading), true), both)?;
    // These are made from patterns, and one that an engine cannot take is no fault of the inputs.
    let aimed = aimed::texts(&sides).into_par_iter().filter_map(|text| trial.judge(&text).ok());
    comparison.record_all(aimed.collect());
    options.cancel.check()?;
    comparison.texts.built_in = comparison.texts.tried;
    comparison.try_texts(&trial, &options.texts, |at| format!("text {}", at + 1))?;
    let approximate = sides.iter().position(|side| is_approximate(side.pipeline()));
    for chunk in files.into_iter().flat_map(|lines| lines.chunks(CHUNK_BYTES)) {
        let chunk = chunk?;
        comparison.try_texts(&trial, &chunk.lines, |at| chunk.place(at))?;
        if approximate.is_some() {
            let blocks: &mut Agreement = comparison.blocks.get_or_insert_default();
            let added = blocks.add_lines(sides.each_ref().map(|side| &side.engine), &chunk.lines);
            added.map_err(|error| error.in_file(chunk.place(0)))?;
        }
    }
    if let (Some(at), Some(blocks)) = (approximate, comparison.blocks) {
        let findings = &mut comparison.sides[at].findings;
        findings.retain(|finding| !finding.is(Code::Approximate));
        findings.push(blocks.finding());
    }
    if let Some(example) = &mut comparison.texts.shortest
        && let Some(Verdict::Differs(shorter)) =
            trial.shrink(&example.text, |verdict| matches!(verdict, Verdict::Differs(_)))?
    {
        *example = shorter;
    }
    if let Some(example) = &mut comparison.decoded.shortest
        && let Some(Verdict::DecodesOtherwise(shorter)) =
            trial.shrink(&example.text, |verdict| matches!(verdict, Verdict::DecodesOtherwise(_)))?
    {
        *example = shorter;
    }
    if let Some(example) = &comparison.texts.shortest {
        let tokens = |at: usize| {
            example.ids[at].iter().map(|&id| sides[at].pipeline().vocab.get(id).map(str::to_owned)).collect()
        };
        comparison.texts.shortest_tokens = [0, 1].map(tokens);
    }
    let counts = comparison.special_ids.iter().chain(&comparison.settings).any(|contrast| contrast.counts);
    comparison.same =
        comparison.tokens.is_empty() && !counts && comparison.texts.different + comparison.decoded.different == 0;
    Ok(comparison)
}

impl Comparison {
    /// `place` names what is to blame if a text cannot be encoded.
    fn try_texts(&mut self, trial: &Trial, texts: &[String], place: impl Fn(usize) -> String) -> Result<()> {
        let tried = texts.par_iter().enumerate().filter(|(_, text)| !text.is_empty());
        let verdicts: Vec<_> = tried.map(|(at, text)| (at, trial.judge(text))).collect();
        let verdicts = verdicts.into_iter().map(|(at, verdict)| verdict.map_err(|error| error.in_file(place(at))));
        self.record_all(verdicts.collect::<Result<_>>()?);
        Ok(())
    }

    fn record_all(&mut self, verdicts: Vec<Verdict>) {
        self.texts.tried += verdicts.len();
        for verdict in verdicts {
            match verdict {
                Verdict::Same => {}
                Verdict::Explained(cause) => match self.texts.not_counted.iter_mut().find(|(known, _)| *known == cause)
                {
                    Some((_, count)) => *count += 1,
                    None => self.texts.not_counted.push((cause, 1)),
                },
                Verdict::Differs(example) => {
                    self.texts.different += 1;
                    self.texts.shortest =
                        self.texts.shortest.take().into_iter().chain([example]).min_by_key(|each| each.text.len());
                }
                // Other tokens decode otherwise whatever the decoders, and have been reported.
                Verdict::DecodesOtherwise(example) if self.has_other_token(&example.ids) => {}
                Verdict::DecodesOtherwise(example) => {
                    self.decoded.different += 1;
                    let both = self.decoded.shortest.take().into_iter().chain([example]);
                    self.decoded.shortest = both.min_by_key(|each| each.text.len());
                }
            }
        }
    }

    fn has_other_token(&self, ids: &[u32]) -> bool {
        ids.iter().any(|id| self.tokens.binary_search_by_key(id, |token| token.id).is_ok())
    }
}
