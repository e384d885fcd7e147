//! Making the kept ids dense, in every place that holds one.

use crate::format::{Reading, StatedGeneration};
use crate::options::Library;
use crate::tokenizer::{AddedToken, Id, Merge};

/// The tokenizer with only the tokens `old_ids`, which ascend and include every special token.
pub(super) fn keep(reading: &Reading, old_ids: &[Id]) -> Reading {
    let old = &reading.pipeline;
    let mut new_ids = vec![None; old.vocab.len()];
    for (new, &old) in (0..).zip(old_ids) {
        new_ids[old as usize] = Some(new);
    }
    let new_id = |id: Id| new_ids.get(id as usize).copied().flatten();

    let mut new = old.clone();
    new.vocab.select(old_ids);
    if let Some(merges) = new.model.merges_mut() {
        let follow = |merge: &Merge| {
            Some(Merge { left: new_id(merge.left)?, right: new_id(merge.right)?, result: new_id(merge.result)? })
        };
        merges.list = merges.list.iter().filter_map(follow).collect();
    }
    new.added = old.added.iter().filter_map(|added| Some(AddedToken { id: new_id(added.id)?, ..*added })).collect();
    for (role, id) in old.roles.iter() {
        new.roles.set(role, new_id(id));
    }
    // The map of ids lists every token, so the output must hold them all, also those that were only added tokens. The
    // exception is a tokenizer.model input, whose added tokens were never among its pieces.
    if reading.format.library != Some(Library::SentencePiece) {
        new.tokens_after_model = 0;
    }
    let stated = &reading.generation;
    let generation = StatedGeneration {
        stops: stated.stops.iter().copied().filter_map(new_id).collect(),
        fill: stated.fill.map(|id| new_id(id?)),
        ..*stated
    };
    Reading {
        origin: reading.origin.renumbered(&new, old_ids),
        configs: reading.configs.renumbered(old_ids),
        pipeline: new,
        generation,
        findings: reading.findings.clone(),
        ..*reading
    }
}
