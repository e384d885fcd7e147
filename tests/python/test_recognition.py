"""Known vocabularies, on the real Mistral tokenizers that mistral-common ships."""

import base64
import json
import subprocess
import sys
import warnings
from pathlib import Path

import gguf
import gguf2spm
import mistral_common
import pytest
import sentencepiece
import tokenizers
from gguf.vocab import bytes_to_unicode
from mistral_common.tokens.tokenizers.tekken import Tekkenizer
from sentencepiece import sentencepiece_model_pb2

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(mistral_common.__file__).parent / "data"
V1, V7 = DATA / "tokenizer.model.v1", DATA / "mistral_instruct_tokenizer_241114.model.v7"
NORMAL, CONTROL, USER_DEFINED, UNUSED = 1, 3, 4, 5


def write(path, tokens, scores=None, types=None, **keys):
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_token_list(tokens)
    if scores:
        writer.add_token_scores(scores)
    if types:
        writer.add_token_types(types)
    for name, value in ({"model": "llama"} | keys).items():
        key = "tokenizer.chat_template" if name == "template" else f"tokenizer.ggml.{name}"
        writer.add_key_value(key, value, gguf.GGUFValueType.get_type(value))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    return path


def pieces(path):
    found = sentencepiece_model_pb2.ModelProto.FromString(path.read_bytes()).pieces
    return [p.piece for p in found], [p.score for p in found], [p.type for p in found]


def codes(path, level):
    return [finding["code"] for finding in gguf2spm.inspect(path)["findings"] if finding["level"] == level]


def test_lost_types_and_scores_come_back_without_a_warning(tmp_path, rows):
    path = write(tmp_path / "m.gguf", pieces(V7)[0], model="gpt2")
    ours = sentencepiece.SentencePieceProcessor(model_proto=gguf2spm.to_sentencepiece(path, strict=True))
    original = sentencepiece.SentencePieceProcessor(model_file=str(V7))
    texts = [row["text"] for row in rows] + ["see [REF]1[/REF] or [INST]"]
    assert ours.encode(texts) == original.encode(texts)
    report = gguf2spm.inspect(path)
    assert (report["recognised"], report["evidence"]["add_dummy_prefix"]) == ("Mistral v7", "known")
    assert report["assumed"] == {"merge_order": "ids", "add_dummy_prefix": True, "legacy": True, "normalizer": "none"}
    assert "original-restored" in codes(path, "note")


def test_a_fine_tune_is_recognised_and_its_tokens_are_added_tokens(tmp_path):
    tokens, scores, types = pieces(V1)
    added = {"<|im_end|>": CONTROL, "<|im_start|>": USER_DEFINED, "two words": USER_DEFINED, "[PAD32003]": UNUSED}
    path = write(tmp_path / "m.gguf", [*tokens, *added], scores + [-1000.0] * 4, [*types, *added.values()])
    ours = tokenizers.Tokenizer.from_str(gguf2spm.to_tokenizer_json(path, strict=True))
    text = "<|im_start|>user\nHi<|im_end|>two words"
    expected = [32001, 2188, 13, 23809, 32000, 32002]
    assert ours.encode(text, add_special_tokens=False).ids == expected
    assert gguf2spm.Tokenizer(path).encode(text) == expected
    assert gguf2spm.inspect(path)["recognised"] == "Mistral 7B v0.1"


def test_a_renamed_reserved_token_does_not_matter(tmp_path):
    tokens, scores, types = pieces(V7)
    tokens[100] = "<|im_start|>"
    assert gguf2spm.inspect(write(tmp_path / "m.gguf", tokens, scores, types))["recognised"] == "Mistral v7"


@pytest.mark.parametrize("change", ["text", "order", "extension"])
def test_a_vocabulary_that_only_resembles_a_known_one_is_not_recognised(tmp_path, change):
    tokens, scores, types = pieces(V1)
    if change == "text":
        tokens[20_001] = "▁nosuchword"
    elif change == "order":
        tokens[5000], tokens[5001] = tokens[5001], tokens[5000]
    else:
        tokens += [f"▁new{n}" for n in range(1000)]
        scores += [-40_000.0 - n for n in range(1000)]
        types += [NORMAL] * 1000
    report = gguf2spm.inspect(write(tmp_path / "m.gguf", tokens, scores, types))
    assert (report["recognised"], report["evidence"]["add_dummy_prefix"]) == (None, "guessed")


def test_a_key_that_contradicts_the_original_is_followed_with_a_warning(tmp_path):
    path = write(tmp_path / "m.gguf", *pieces(V1), add_space_prefix=False)
    assert codes(path, "warning") == ["original-contradicted"]
    assert gguf2spm.inspect(path)["text_handling"]["add_dummy_prefix"] is False


def test_appended_words_at_score_0_stay_ordinary_and_the_model_is_sound(tmp_path):
    model = sentencepiece_model_pb2.ModelProto.FromString(V1.read_bytes())
    for word in ["arbo", "rbour", "▁harbourmaster", "xqzjk", "ertw"]:
        model.pieces.add(piece=word, score=0)
    (tmp_path / "extended.model").write_bytes(model.SerializeToString())
    path = write(tmp_path / "m.gguf", *pieces(tmp_path / "extended.model"))
    ours = sentencepiece_model_pb2.ModelProto.FromString(gguf2spm.to_sentencepiece(path))
    assert [(p.piece, p.score, p.type) for p in ours.pieces] == [(p.piece, p.score, p.type) for p in model.pieces]
    assert gguf2spm.check(path)["sound"] and not gguf2spm.fix(path, tmp_path / "fixed.gguf")["written"]


def test_a_marker_at_score_0_is_user_defined_whatever_the_original_has(tmp_path):
    tokens, scores, types = pieces(V7)
    sound = sentencepiece.SentencePieceProcessor(model_file=str(V7))
    types[3] = NORMAL
    path = write(tmp_path / "m.gguf", [*tokens, "<tool>"], [*scores, 0.0], [*types, NORMAL])
    ours = sentencepiece.SentencePieceProcessor(model_proto=gguf2spm.to_sentencepiece(path, strict=True))
    assert ours.encode("a[INST]<tool>") == [*sound.encode("a"), 3, len(tokens)]
    assert ours.encode("[/INST]") == sound.encode("[/INST]")


def test_a_stated_flag_stands_where_no_converter_is_known_to_write_it(tmp_path):
    path = write(tmp_path / "m.gguf", *pieces(V1), add_bos_token=False, add_padding_token=False)
    assert codes(path, "warning") == ["original-contradicted"]
    with pytest.warns(gguf2spm.ConversionWarning, match="original-contradicted"):
        assert gguf2spm.check(path)["sound"]


def test_with_ignore_merges_an_appended_word_needs_no_merge(tmp_path):
    model = json.loads(gguf2spm.to_tokenizer_json(DATA / "tekken_240718.json"))["model"]
    tokens, size = [*model["vocab"], "arbourmaster", "<turn>"], len(model["vocab"])
    types = [CONTROL] * 1000 + [NORMAL] * (size - 998)
    path = write(tmp_path / "m.gguf", tokens, None, types, model="gpt2", pre="tekken", merges=model["merges"])
    with pytest.warns(gguf2spm.ConversionWarning, match="controls-restored"):
        ours = gguf2spm.Tokenizer(path)
        assert ours.encode("arbourmaster") == [size] and size not in ours.encode("harbourmaster")
        assert ours.encode("<turn>") == [size + 1]


def test_the_script_finds_the_keys_that_a_converter_writes_regardless(tmp_path):
    (tmp_path / "in").mkdir()
    config = tmp_path / "in/tokenizer_config.json"
    config.write_text('{"add_prefix_space": false, "add_bos_token": true}')
    assert add_vocabulary(tmp_path, "Small", V1, config, "--source", "here").returncode == 0
    row = json.loads((tmp_path / "small.json").read_bytes())
    assert row["written_regardless"] == {"tokenizer.ggml.add_space_prefix": "llama.cpp"}


def test_the_fingerprint_does_not_depend_on_the_template(tmp_path):
    plain = write(tmp_path / "a.gguf", *pieces(V7))
    chat = write(tmp_path / "b.gguf", *pieces(V7), template="{{ '[INST] ' + text + '[/INST]' }}")
    assert gguf2spm.inspect(plain)["fingerprint"] == gguf2spm.inspect(chat)["fingerprint"]


def test_nemo_needs_neither_a_pre_nor_merges(tmp_path, rows):
    source = DATA / "tekken_240718.json"
    original, spelled = Tekkenizer.from_file(source), bytes_to_unicode()
    ranks = json.loads(source.read_bytes())["vocab"][: original.n_words - 1000]
    tokens = [original.id_to_piece(id) for id in range(1000)]
    tokens += ["".join(spelled[byte] for byte in base64.b64decode(rank["token_bytes"])) for rank in ranks]
    types = [CONTROL] * 1000 + [NORMAL] * len(ranks)
    path = write(tmp_path / "m.gguf", tokens, None, types, model="gpt2", pre="default")
    ours = tokenizers.Tokenizer.from_str(gguf2spm.to_tokenizer_json(path, strict=True))
    for row in rows:
        assert ours.encode(row["text"], add_special_tokens=False).ids == original.encode(row["text"], False, False)
    other = write(tmp_path / "other.gguf", tokens, None, types, model="gpt2", pre="qwen2")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        gguf2spm.to_tokenizer_json(other)
    assert [warning.message.code for warning in caught] == ["original-contradicted"]
    assert gguf2spm.inspect(other)["text_handling"]["pre"] == "qwen2"


def add_vocabulary(folder, *arguments):
    (folder / "manual.md").write_text("")
    places = ["--rows", folder, "--manual", folder / "manual.md", "--command", f"'{sys.executable}' -m gguf2spm"]
    call = [sys.executable, "-B", ROOT / "tools/add_vocabulary.py", *arguments, *places]
    return subprocess.run(call, capture_output=True, text=True)


def test_the_script_makes_the_row_that_is_in_the_table(tmp_path):
    assert add_vocabulary(tmp_path, "Mistral v7", V7, "--source", "`mistral-common` 1.13.1").returncode == 0
    row = "mistral-v7.json"
    assert (tmp_path / row).read_bytes() == (ROOT / "src/known/vocabularies" / row).read_bytes()


def test_the_script_checks_the_pre_tokenizers_name(tmp_path, testdata):
    small = ["Small", testdata / "gpt2.json", "--source", "here", "--pre"]
    assert "splits" in add_vocabulary(tmp_path, *small, "deepseek-coder").stderr
    assert add_vocabulary(tmp_path, *small, "gpt-2").returncode == 0
    assert json.loads((tmp_path / "small.json").read_bytes())["merge_order"] == "ids"


def test_other_scores_under_a_known_vocabulary_give_a_warning(tmp_path):
    tokens, _, types = pieces(V1)
    path = write(tmp_path / "m.gguf", tokens, [-float(id) for id in range(len(tokens))], types)
    assert codes(path, "warning") == ["original-contradicted"]


def test_an_appended_token_that_no_text_reaches_is_an_added_token(tmp_path):
    tokens, scores, types = pieces(V1)
    path = write(tmp_path / "m.gguf", [*tokens, "xqzjk"], [*scores, -1000.0], [*types, NORMAL])
    with pytest.warns(gguf2spm.ConversionWarning, match="controls-restored"):
        assert gguf2spm.Tokenizer(path).encode("xqzjk") == [32000]


def test_cut_off_merges_under_a_known_vocabulary_give_a_warning(tmp_path):
    document = json.loads(gguf2spm.to_tokenizer_json(DATA / "tekken_240718.json"))["model"]
    for merges, expected in [(document["merges"], []), (document["merges"][:-100], ["original-contradicted"])]:
        path = write(tmp_path / "m.gguf", list(document["vocab"]), model="gpt2", merges=merges)
        assert codes(path, "warning") == expected


def test_check_holds_a_known_vocabulary_to_its_own_pre(tmp_path):
    sound, wrong = tmp_path / "sound.gguf", tmp_path / "wrong.gguf"
    with pytest.warns(gguf2spm.ConversionWarning, match="llama-cpp-differs"):
        gguf2spm.convert(DATA / "tekken_240718.json", sound)
    wrong.write_bytes(sound.read_bytes().replace(b"\x06\0\0\0\0\0\0\0tekken", b"\x06\0\0\0\0\0\0\0gpt-4o", 1))
    with pytest.warns(gguf2spm.ConversionWarning, match="original-contradicted"):
        (fault,) = gguf2spm.check(wrong)["faults"]
    assert fault["key"] == "tokenizer.ggml.pre" and fault["fix"].endswith("--pre tekken")
    assert gguf2spm.check(wrong, pre="gpt-4o")["sound"]
    with pytest.raises(gguf2spm.Error, match="pass --pre tekken"):
        gguf2spm.fix(wrong, tmp_path / "fixed.gguf")
    assert gguf2spm.fix(wrong, tmp_path / "fixed.gguf", pre="tekken")["sound"]
