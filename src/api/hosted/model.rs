//! Checking and mending a GGUF model.

use serde_json::{Value, json};

use super::{Files, Session};
use crate::engine::llama_cpp::stated_vocab;
use crate::error::{Error, Result};
use crate::io::host;
use crate::io::model::ShardFile;
use crate::ops::cancel::Cancel;
use crate::ops::check::{Fault, Goal, Remedy, check_with_reference};
use crate::ops::fix::{FixOptions, advice, fix};
use crate::ops::model::Stretch;
use crate::ops::tokens::Tokens;
use crate::options::Options;
use crate::text::shell_word;
use crate::tokenizer::Alphabet;

impl Session {
    pub(super) fn first_shard(&self) -> Result<ShardFile> {
        host::enter(&self.host);
        ShardFile::open_first(&self.location)
    }

    /// `flag` with the original, if there is one.
    fn naming_original(&self, flag: &str) -> Option<String> {
        Some(format!("{flag} {}", shell_word(self.original.as_ref()?.argument.as_deref()?, "ORIGINAL")))
    }

    /// What `check` reports, and for each fault the tokens of its example and what mends it if no key does.
    pub fn check(&mut self) -> Result<String, Error> {
        let (model, options, cancel) = (self.first_shard()?.model(), Options::default(), Cancel::default());
        let (checked, reference) =
            check_with_reference(&model, Goal::new(self.original.as_ref(), &options, &cancel), &Default::default())?;
        let stated = stated_vocab(&model.first.header).unwrap_or_default();
        let pipeline = reference.as_ref().map(|reference| &reference.pipeline);
        let stated = Tokens(&stated, pipeline.map_or(Alphabet::Text, |pipeline| pipeline.alphabet));
        let trained = pipeline.map_or(stated, |pipeline| Tokens(&pipeline.vocab, pipeline.alphabet));
        let shown = |fault: &Fault| {
            let mut shown = json!(fault);
            shown["readings"] = fault.example().map_or(
                Value::Null,
                |example| json!({"llama_cpp": stated.of(&example.ids[0]), "trained": trained.of(&example.ids[1])}),
            );
            shown["remedy"] = if let Remedy::Other(remedy) = fault.remedy { remedy.into() } else { Value::Null };
            shown
        };
        let mut report = json!(checked);
        report["faults"] = checked.faults().iter().map(shown).collect();
        report["not_counted"] = checked.not_counted().iter().map(shown).collect();
        report["command"] = self.command("check", &self.naming_original("--against").unwrap_or_default()).into();
        self.engines.hold_to(reference, &model.first.name);
        Ok(report.to_string())
    }

    /// What `fix --partial` reports, and the new header unless there is nothing to change. The mended model is that
    /// header, followed by the file `place` from `data_start` on.
    pub fn fix(&self) -> Result<Files, Error> {
        let file = self.first_shard()?;
        file.shard.check_whole()?;
        let (options, path) = (FixOptions { partial: true, ..FixOptions::default() }, file.model().fixed_path());
        let (repair, mut fixed) = fix(file.model(), self.original.as_ref(), None, None, &options)?;
        let stretches = repair.map(|repair| repair.stretches(&file.shard, None)).transpose()?.unwrap_or_default();
        let new = |stretch| if let Stretch::New(bytes) = stretch { Some(bytes) } else { None };
        let contents: Vec<Vec<u8>> = stretches.into_iter().filter_map(new).collect();
        fixed.bytes = contents.first().map_or(0, |header| file.shard.data_bytes().saturating_add(header.len() as u64));
        fixed.other_shards = advice(&file.shard.header, path.as_ref());

        let mut flags = vec![format!("-o {}", shell_word(&path, "FIXED"))];
        flags.extend(self.naming_original("--from").into_iter().chain((!fixed.sound).then(|| "--partial".into())));
        let mut report = json!(fixed);
        report["name"] = path.rsplit('/').next().into();
        report["place"] = host::place_of(&file.location)?.into();
        report["data_start"] = file.shard.data_start.into();
        report["command"] = self.command("fix", &flags.join(" ")).into();
        Ok(Files { report: report.to_string(), contents })
    }
}
