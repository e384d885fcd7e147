//! Makes the library's normalizers and decoders from the steps of a tokenizer.json.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tk_encode::decoders::{self, Decoder};
use tk_encode::normalizers::{self, ReplacePattern};
use tk_encode::piece_normalizers::PrependScheme;
use tk_encode::pipeline::Normalizer;

use super::stages::{self, Pattern};

fn replaced(pattern: Pattern) -> ReplacePattern {
    match pattern {
        Pattern::String(text) => ReplacePattern::String(text),
        Pattern::Regex(pattern) => ReplacePattern::Regex(stages::regex(&pattern)),
    }
}

pub(super) fn normalizer(step: stages::Normalizer) -> tk_encode::Result<Normalizer> {
    use stages::Normalizer as Step;
    Ok(match step {
        Step::BertNormalizer { clean_text, handle_chinese_chars, strip_accents, lowercase } => Normalizer::Bert(
            normalizers::BertNormalizer::new(clean_text, handle_chinese_chars, strip_accents, lowercase),
        ),
        Step::Strip { strip_left, strip_right } => Normalizer::Strip(normalizers::Strip::new(strip_left, strip_right)),
        Step::StripAccents => Normalizer::StripAccents(normalizers::StripAccents::new()),
        Step::NFC => Normalizer::NFC(normalizers::NFC),
        Step::NFD => Normalizer::NFD(normalizers::NFD),
        Step::NFKC => Normalizer::NFKC(normalizers::NFKC),
        Step::NFKD => Normalizer::NFKD(normalizers::NFKD),
        Step::Lowercase => Normalizer::Lowercase(normalizers::Lowercase),
        Step::Nmt => Normalizer::Nmt(normalizers::Nmt),
        Step::Precompiled { precompiled_charsmap } => {
            let charsmap = BASE64_STANDARD.decode(precompiled_charsmap)?;
            Normalizer::Precompiled(normalizers::PrecompiledNormalizer::from_charsmap(&charsmap)?)
        }
        Step::Replace { pattern, content } => {
            Normalizer::Replace(normalizers::Replace::new(replaced(pattern), content)?)
        }
        Step::Prepend { prepend } => Normalizer::Prepend(normalizers::Prepend::new(prepend)),
        Step::ByteLevel => Normalizer::ByteLevel(normalizers::ByteLevel),
    })
}

pub(super) fn decoder(step: stages::Decoder) -> tk_encode::Result<Decoder> {
    use stages::Decoder as Step;
    Ok(match step {
        Step::BPEDecoder { suffix } => Decoder::BPE(decoders::BPEDecoder::new(suffix)),
        Step::ByteLevel(_) => Decoder::ByteLevel(decoders::ByteLevelDecoder::new()),
        Step::WordPiece { prefix, cleanup } => Decoder::WordPiece(decoders::WordPiece::new(prefix, cleanup)),
        Step::Metaspace(metaspace) => {
            // A decoder treats `first` as `always`.
            let is_never = metaspace.prepend_scheme == stages::PrependScheme::Never;
            let scheme = if is_never { PrependScheme::Never } else { PrependScheme::Always };
            Decoder::Metaspace(decoders::MetaspaceDecoder::new(metaspace.replacement, scheme))
        }
        Step::CTC { pad_token, word_delimiter_token, cleanup } => {
            Decoder::CTC(decoders::CTC::new(pad_token, word_delimiter_token, cleanup))
        }
        Step::Replace { pattern, content } => {
            Decoder::Replace(decoders::ReplaceDecoder::new(replaced(pattern), content)?)
        }
        Step::Fuse => Decoder::Fuse(decoders::Fuse::new()),
        Step::Strip { content, start, stop } => Decoder::Strip(decoders::Strip::new(content, start, stop)),
        Step::ByteFallback => Decoder::ByteFallback(decoders::ByteFallback::new()),
    })
}
