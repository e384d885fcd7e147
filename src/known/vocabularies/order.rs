//! Whether a recognised vocabulary also has its original's scores or merges.

use super::Vocabulary;
use crate::tokenizer::{Merge, Vocab};

fn checksum(numbers: impl Iterator<Item = u32>) -> u32 {
    let (mut sum, mut block, mut used) = (crc32fast::Hasher::new(), [[0; 4]; 1024], 0);
    numbers.for_each(|number| {
        block[used] = number.to_le_bytes();
        used = (used + 1) % block.len();
        if used == 0 {
            sum.update(block.as_flattened());
        }
    });
    sum.update(block[..used].as_flattened());
    sum.finalize()
}

impl Vocabulary {
    pub(crate) fn has_other_scores(&self, vocab: &Vocab) -> bool {
        let scores = self.trained.iter().flat_map(|&(start, end)| &vocab.scores()[start as usize..end as usize]);
        // Adding 0 turns -0 into 0.
        self.scores_crc32.is_some_and(|own| own != checksum(scores.map(|score| (score + 0.0).to_bits())))
    }

    /// Whether `merges` are the original's, if the row tells.
    /// Some converters list one merge for a token and others all its splits, so only the order of the results counts.
    pub(crate) fn has_merges(&self, merges: &[Merge]) -> Option<bool> {
        let results = merges.iter().map(|merge| merge.result).filter(|&id| self.is_trained(id));
        let mut previous = None;
        self.merges_crc32.map(|own| own == checksum(results.filter(|&id| previous.replace(id) != Some(id))))
    }
}
