//! What a GGUF loses or damages, and the right result for each.

use sentencepiece_rs::{ModelType, SentencePieceModel};

use crate::support::gguf::{BYTE, CONTROL, Gguf, NORMAL, UNKNOWN, UNUSED, USER_DEFINED, Value};
use crate::support::judge::Judge;
use crate::support::{Folder, testdata};

/// The id of `<0x00>`, and of the first trained piece, in [`Gguf::llama`].
const BYTES: usize = 4;
const TRAINED: usize = BYTES + 256;

struct Converted {
    model: SentencePieceModel,
    /// The tokenizer.model and the tokenizer.json.
    judges: [Judge; 2],
    warnings: Vec<String>,
    notes: Vec<String>,
}

fn convert_with(gguf: &Gguf, flags: &[&str]) -> Converted {
    let folder = Folder::new();
    folder.write("in.gguf", gguf.bytes());
    let [spm, json] =
        ["spm", "json"].map(|to| folder.run(&[&["in.gguf", "-v", "-o", "-", "--to", to], flags].concat()).ok());
    let codes = |level| spm.codes(level).into_iter().map(str::to_owned).collect();
    Converted {
        model: SentencePieceModel::from_slice(&spm.stdout).unwrap(),
        judges: [Judge::load(&spm.stdout), Judge::load(&json.stdout)],
        warnings: codes("warning"),
        notes: codes("note"),
    }
}

fn convert(gguf: &Gguf) -> Converted {
    convert_with(gguf, &[])
}

impl Converted {
    #[track_caller]
    fn keeps_ids(&self) {
        self.judges.iter().for_each(|judge| judge.agrees_with("llama"));
    }

    #[track_caller]
    fn encode(&self, text: &str) -> Vec<u32> {
        assert_eq!(self.judges[0].encode(text), self.judges[1].encode(text), "{text:?}");
        self.judges[0].encode(text)
    }

    fn notes(&self, code: &str) -> bool {
        self.notes.iter().any(|note| note == code)
    }
}

#[test]
fn a_flawed_token_keeps_its_slot_and_never_matches() {
    let llama = Gguf::llama();
    let (slot, duplicate) = (llama.tokens.len(), llama.tokens[TRAINED].text.clone());
    for text in [
        duplicate,
        b"<s>".into(),
        b"".into(),
        b"a\0b".into(),
        b"\0".into(),
        b"\xff\xfe".into(),
        b"\xe2\x96".into(),
        vec![b'a'; 8000],
    ] {
        let converted = convert(&llama.clone().token(&text, -1.0, NORMAL).token("<last>", 0.0, CONTROL));
        assert_eq!(converted.warnings, ["token-retired"]);
        assert_eq!(converted.model.try_piece_to_id("<last>"), Some(slot + 1));
        assert!(!converted.encode(converted.model.id_to_piece(slot).unwrap()).contains(&(slot as u32)));
        converted.keeps_ids();
    }
    assert!(convert(&llama.token(vec![b'a'; 7999], -1e6, NORMAL)).warnings.is_empty());
}

#[test]
fn a_thousand_flawed_tokens_are_one_finding() {
    let gguf = (0..1000).fold(Gguf::llama().token("<unused 705>", 0.0, UNUSED), |gguf, _| gguf.token("", 0.0, CONTROL));
    let converted = convert(&gguf);
    assert_eq!((converted.warnings.len(), converted.model.vocab_size()), (1, gguf.tokens.len()));
}

#[test]
fn exactly_one_token_is_unknown() {
    let none = Gguf::llama().edit(|tokens| tokens[0].kind = CONTROL);
    let untyped = Gguf::llama().edit(|tokens| tokens[0].kind = NORMAL);
    let many = (0..53).fold(Gguf::llama(), |gguf, n| gguf.token(format!("<|spare{n}|>"), 0.0, UNKNOWN));
    let misdirected = Gguf::llama().set("unknown_token_id", TRAINED as u32);
    for gguf in [none, untyped, many, misdirected] {
        let converted = convert(&gguf);
        assert_eq!((converted.model.unk_id(), converted.model.vocab_size()), (0, gguf.tokens.len()));
        assert!(converted.warnings.is_empty());
        converted.keeps_ids();
    }
}

#[test]
fn an_unknown_token_is_appended_when_no_token_can_be_one() {
    let converted = convert(&Gguf::new("llama").token("▁", -1.0, NORMAL).token("a", -2.0, NORMAL));
    assert_eq!(converted.warnings, ["unknown-added"]);
    assert_eq!(converted.encode("ab"), [0, 1, 2]);
}

#[test]
fn byte_fallback_needs_all_256_tokens() {
    let converted = convert(&Gguf::llama().edit(|tokens| tokens[BYTES + 9].text = b"<tab>".into()));
    assert_eq!(converted.warnings, ["byte-fallback-off"]);
    assert_eq!(converted.encode("🐉").last(), Some(&0));
    assert_eq!(converted.encode("the harbour"), convert(&Gguf::llama()).encode("the harbour"));
}

#[test]
fn byte_tokens_work_in_lower_case_or_typed_normal() {
    let lower = Gguf::llama()
        .edit(|tokens| tokens[BYTES..TRAINED].iter_mut().for_each(|token| token.text.make_ascii_lowercase()));
    let normal = Gguf::llama().edit(|tokens| tokens[BYTES..TRAINED].iter_mut().for_each(|token| token.kind = NORMAL));
    let stray = Gguf::llama().token(r"<b'\x00'>", 0.0, BYTE);
    for converted in [lower, normal, stray].iter().map(convert) {
        assert!(converted.notes("bytes-retyped") && converted.warnings.is_empty());
        converted.keeps_ids();
    }
}

#[test]
fn a_user_defined_run_of_spaces_is_used() {
    for prefix in [true, false] {
        let gguf = Gguf::llama().edit(|tokens| tokens.retain(|token| token.text != "▁▁".as_bytes()));
        let gguf = gguf.token("  ", -1000.0, USER_DEFINED).set("add_space_prefix", prefix);
        assert_eq!(convert(&gguf).encode("a  a")[1], gguf.tokens.len() as u32 - 1);
    }
}

#[test]
fn special_ids_are_reported_or_unset() {
    let ids = |gguf: Gguf| {
        let model = convert(&gguf).model;
        (model.bos_id(), model.eos_id(), model.pad_id())
    };
    let end = Gguf::llama().tokens.len();
    assert_eq!(ids(Gguf::llama().without("bos_token_id").without("eos_token_id")), (Some(1), Some(2), None));
    assert_eq!(ids(Gguf::llama().set("bos_token_id", end as u32).set("eos_token_id", u32::MAX)), (None, None, None));
    let stop = Gguf::llama()
        .token("<|end|>", -1000.0, USER_DEFINED)
        .set("eos_token_id", end as u32)
        .set("padding_token_id", end as u32);
    assert_eq!(ids(stop), (Some(1), Some(end), Some(end)));
    // An ordinary token stays one, whatever role it is given.
    convert(&Gguf::llama().set("padding_token_id", TRAINED as u32)).keeps_ids();
}

#[test]
fn lost_scores_are_rebuilt_from_the_ids() {
    let llama = Gguf::llama();
    let ids = 0..llama.tokens.len() as u32;
    let (equal, rising) = (Value::numbers(6, ids.clone().map(|_| -1000)), Value::numbers(6, ids));
    let sound = convert(&llama);
    for gguf in [llama.clone().set("scores", equal), llama.clone().set("scores", rising), llama.without("scores")] {
        let converted = convert(&gguf);
        assert_eq!(converted.warnings, ["scores-rebuilt"]);
        for text in ["the harbour wakes before the town", "extraordinarily, nothing"] {
            assert_eq!(converted.encode(text), sound.encode(text));
        }
        // Runs of spaces merge last, so the word keeps its own space.
        assert_eq!(converted.encode("a  the").last(), sound.encode("the").last());
    }
}

#[test]
fn scores_that_are_not_finite_are_replaced() {
    let converted = convert(&Gguf::llama().edit(|tokens| tokens.last_mut().unwrap().score = f32::NAN));
    assert_eq!(converted.warnings, ["scores-not-finite"]);
    converted.keeps_ids();
}

#[test]
fn trailing_padding_is_dropped_unless_asked_for_or_special() {
    let end = Gguf::llama().tokens.len();
    let padded = Gguf::llama().token(format!("[PAD{end}]"), 0.0, USER_DEFINED).token("<|x|>", 0.0, CONTROL);
    let padded = (end + 2..end + 5).fold(padded, |gguf, id| gguf.token(format!("[PAD{id}]"), -10000.0, UNKNOWN));
    assert_eq!(convert(&padded).model.vocab_size(), end + 2);
    let kept = convert_with(&padded, &["--keep-padding"]);
    assert_eq!(kept.judges.each_ref().map(Judge::len), [end + 5; 2]);
    assert!(kept.encode(&format!("[PAD{end}]")).len() > 2);
    assert_eq!(convert(&padded.set("eos_token_id", end as u32 + 3)).model.eos_id(), Some(end + 3));
}

#[test]
fn a_score_of_plus_zero_marks_a_user_defined_piece() {
    let lost = convert(&Gguf::llama().edit(|tokens| tokens[3].kind = NORMAL));
    assert!(lost.notes("user-defined-restored") && lost.warnings.is_empty());
    lost.keeps_ids();
    // The first merge's -0.0 may have lost its sign.
    convert(&Gguf::llama().edit(|tokens| tokens[TRAINED].score = 0.0)).keeps_ids();
    // A thousand appended ones are an extended vocabulary.
    let extended = ('\u{4e00}'..'\u{5200}').fold(Gguf::llama(), |gguf, c| gguf.token(format!("{c}{c}"), 0.0, NORMAL));
    let folder = Folder::new();
    let report = folder.write("in.gguf", extended.bytes()).run(&["inspect", "in.gguf", "--json"]).ok().json();
    assert_eq!(report["token_types"]["user_defined"], 1);
}

#[test]
fn internlm2s_markers_match_and_its_stand_in_for_nul_does_not() {
    let converted = convert(&Gguf::llama().key("general.architecture", "internlm2").token("🐉", -900.0, NORMAL).token(
        "[UNUSED_TOKEN_0]",
        0.0,
        UNUSED,
    ));
    assert_eq!(converted.encode("[UNUSED_TOKEN_0]").last(), Some(&701));
    assert!(converted.notes("nul-stand-in"));
    converted.keeps_ids();
}

fn pieces_of(name: &str, label: &str) -> Gguf {
    let model = SentencePieceModel::open(testdata(name)).unwrap();
    model.pieces().iter().enumerate().fold(Gguf::new(label), |gguf, (id, piece)| {
        gguf.token(
            &piece.piece,
            piece.score,
            if model.is_unknown(id) {
                UNKNOWN
            } else if model.is_control(id) {
                CONTROL
            } else {
                NORMAL
            },
        )
    })
}

#[test]
fn unigram_and_character_models_are_told_by_their_scores() {
    for (name, model_type) in [("t5.model", ModelType::Unigram), ("char.model", ModelType::Char)] {
        let converted = convert(&pieces_of(name, "llama"));
        assert_eq!(
            (converted.model.model_type(), &converted.warnings[..]),
            (model_type, &["model-type-inferred".to_owned()][..])
        );
        let original = Judge::load(&std::fs::read(testdata(name)).unwrap());
        assert_eq!(converted.encode("the harbour wakes"), original.encode("the harbour wakes"));
    }
    let forced = convert_with(&pieces_of("t5.model", "llama"), &["--model-type", "bpe"]);
    assert_eq!((forced.model.model_type(), forced.warnings.len()), (ModelType::Bpe, 0));
}

#[test]
fn ollamas_base64_charsmap_is_decoded() {
    let folder = Folder::new();
    let json = folder.run(&[&testdata("t5.gguf"), "--to", "json", "-o", "-"]).ok().json();
    let letters = json["normalizer"]["precompiled_charsmap"].as_str().unwrap().as_bytes().chunks(1);
    let gguf = pieces_of("t5.model", "t5").set("precompiled_charsmap", Value::strings(letters));
    let gguf = gguf.set("add_space_prefix", true).set("remove_extra_whitespaces", true);
    convert(&gguf).judges.iter().for_each(|judge| judge.agrees_with("t5"));
    // Such a model is cut into words, unless a piece spans two.
    assert_eq!(convert(&gguf.token("▁of▁the", -2.5, NORMAL)).encode("of the"), [260]);
}

#[test]
fn t5s_sentinels_and_xlm_robertas_mask_come_back_in_json() {
    let pad = |gguf: Gguf, count| (0..count).fold(gguf, |gguf, n| gguf.token(format!("[PAD{n}]"), -10000.0, UNUSED));
    let t5 = pieces_of("t5.model", "t5");
    let end = t5.tokens.len();
    let converted = convert(&pad(t5.clone(), 128));
    assert_eq!(converted.judges.each_ref().map(Judge::len), [end, end + 100]);
    assert_eq!(converted.judges[1].encode("<extra_id_99><extra_id_0>"), [end as u32, end as u32 + 99]);

    let roberta = t5.edit(|tokens| {
        tokens.insert(0, crate::support::gguf::Token { text: b"<s>".into(), score: 0.0, kind: CONTROL })
    });
    let converted = convert(&pad(roberta, 1));
    assert_eq!((converted.model.unk_id(), converted.judges[1].encode("<mask>")), (3, vec![end as u32 + 1]));
}

#[test]
fn merges_give_the_order_for_gemma4_however_it_is_labelled() {
    let folder = Folder::new();
    let json = folder.run(&[&testdata("llama.gguf"), "--to", "json", "-o", "-"]).ok().json();
    let merges =
        Value::strings(json["model"]["merges"].as_array().unwrap().iter().map(|merge| merge.as_str().unwrap()));
    let ranked =
        Gguf::llama().edit(|tokens| tokens.iter_mut().for_each(|token| token.score = -1000.0)).set("merges", merges);
    let expected = convert_with(&Gguf::llama(), &["--add-dummy-prefix", "false"]);
    for gguf in [
        ranked.clone().set("model", "gemma4"),
        ranked.clone().set("pre", "gemma4"),
        ranked.clone().set("model", "gpt2").set("pre", "gemma4"),
    ] {
        let converted = convert(&gguf);
        assert!(converted.warnings.is_empty());
        for (text, _) in crate::support::judge::expected_ids("llama") {
            assert_eq!(converted.encode(&text), expected.encode(&text));
        }
    }
    convert(&ranked).keeps_ids();
}

#[test]
fn overrides_beat_the_file() {
    let plain = convert(&Gguf::llama());
    assert_eq!(convert_with(&Gguf::llama(), &["--add-dummy-prefix", "false"]).encode(" the"), plain.encode("the"));
    assert_eq!(
        convert_with(&Gguf::llama(), &["--remove-extra-whitespaces", "TRUE"]).encode("  a   b "),
        plain.encode("a b")
    );
    assert_eq!(convert_with(&Gguf::llama(), &["--pre", "qwen2"]).warnings, ["override-unused"]);
}
