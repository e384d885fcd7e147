//! The `<0xHH>` tokens of byte fallback.

use super::Repair;
use crate::error::Result;
use crate::evidence::Evidence;
use crate::finding::{Code, Finding};
use crate::format::gguf::names;
use crate::text::counted;
use crate::tokenizer::{Id, Kind, Span, byte_token_name};

/// A merge can join only tokens. So if one has a tab for a half and only `<0x09>` is a token, that was the tab.
pub(super) fn respell_merged(repair: &mut Repair) -> Result<()> {
    let is_used = repair.pipeline.has_pieces() && repair.pipeline.model.merges().is_some();
    let Some(merges) = repair.labels.merges.as_ref().filter(|_| is_used) else { return Ok(()) };
    let (vocab, index) = (&mut repair.pipeline.vocab, &mut repair.index);
    let Some(id) = index.get(vocab, &byte_token_name(b'\t')).filter(|_| index.get(vocab, "\t").is_none()) else {
        return Ok(());
    };
    let joins_tab = |span: &Span| matches!(merges.file[span.range()], [b'\t', b' ', ..] | [.., b' ', b'\t']);
    if (merges.spans)(0..merges.count).iter().any(joins_tab) {
        index.rename(vocab, id, b"\t");
        vocab.set_kind(id, Kind::Normal);
        let message = "the token <0x09> is spelled as a tab, because the merges have that";
        let finding = Finding::believed(Evidence::Proven, Code::BytesRetyped, message);
        repair.findings.push(finding.with_key(names::TOKENS).with_ids([id]));
    }
    Ok(())
}

/// Byte fallback needs all 256 tokens, typed BYTE and spelled in upper case. Otherwise none may be BYTE.
pub(super) fn restore_fallback(repair: &mut Repair) -> Result<()> {
    if !repair.pipeline.has_pieces() {
        return Ok(());
    }
    let (vocab, index) = (&mut repair.pipeline.vocab, &mut repair.index);
    let find = |byte| {
        let name = byte_token_name(byte);
        let spellings = [name, name.map(|byte| byte.to_ascii_lowercase()), name.map(|byte| byte.to_ascii_uppercase())];
        spellings.iter().find_map(|text| index.get(vocab, text))
    };
    let found: Vec<Id> = (0..=u8::MAX).filter_map(find).collect();
    // Gemma 2's tokenizer.json has a tab in the place of `<0x09>`. BPE by merges can do without such a byte token.
    let is_covered = |byte: u8| find(byte).is_some() || byte.is_ascii() && index.get(vocab, &[byte]).is_some();
    if found.len() < 256 && repair.pipeline.model.merges().is_some() && (0..=u8::MAX).all(is_covered) {
        repair.pipeline.unknowns.byte_fallback = true;
        found.into_iter().for_each(|id| vocab.set_kind(id, Kind::Normal));
        return Ok(());
    }
    repair.pipeline.unknowns.byte_fallback = found.len() == 256;

    let mut strays: Vec<Id> = vocab.ids_of(Kind::Byte).collect();
    if repair.pipeline.unknowns.byte_fallback {
        let mut sorted = found.clone();
        sorted.sort_unstable();
        strays.retain(|id| sorted.binary_search(id).is_err());
        let mut mended = Vec::new();
        for (byte, id) in (0..=u8::MAX).zip(found) {
            let renamed = index.rename(vocab, id, &byte_token_name(byte));
            mended.extend((renamed || vocab.kind(id) != Kind::Byte).then_some(id));
            vocab.set_kind(id, Kind::Byte);
        }
        let retyped = |message| Finding::believed(Evidence::Proven, Code::BytesRetyped, message).with_key(names::TYPES);
        if !mended.is_empty() {
            let message = format!("{} typed BYTE and spelled <0xHH>", counted(mended.len(), "byte token"));
            repair.findings.push(retyped(message).with_ids(mended));
        }
        if !strays.is_empty() {
            let message = format!("{} typed BYTE without being a byte; now unused", vocab.describe(&strays));
            repair.findings.push(retyped(message).with_ids(&*strays));
        }
    } else if !strays.is_empty() || found.len() > 128 {
        let message = format!(
            "only {} of the 256 byte tokens exist, so byte fallback is off and rare characters become unknown",
            found.len()
        );
        let finding = Finding::warning(Code::ByteFallbackOff, message).with_evidence(Evidence::Proven);
        repair.findings.push(finding.with_key(names::TOKENS).with_ids(&*found));
        strays.extend(found);
    }
    for id in strays {
        repair.pipeline.vocab.set_kind(id, Kind::Unused);
    }
    Ok(())
}
