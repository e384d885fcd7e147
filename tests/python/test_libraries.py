"""Outputs in the real sentencepiece and tokenizers."""

import json
import re
import subprocess
import sys

import gguf
import gguf2spm
import pytest
import sentencepiece
import tokenizers
from sentencepiece import sentencepiece_model_pb2


def processor(source, **overrides):
    return sentencepiece.SentencePieceProcessor(model_proto=gguf2spm.to_sentencepiece(source, **overrides))


def tokenizer(source, **overrides):
    return tokenizers.Tokenizer.from_str(gguf2spm.to_tokenizer_json(source, **overrides))


def command(*arguments):
    return subprocess.run([sys.executable, "-m", "gguf2spm", *arguments], capture_output=True, text=True)


def special_ids(model):
    return [model.unk_id(), model.bos_id(), model.eos_id(), model.pad_id()]


@pytest.mark.parametrize(("name", "special"), [("llama", [0, 1, 2, -1]), ("t5", [2, -1, 1, 0])])
def test_a_model_equals_its_original(testdata, rows, name, special):
    model = processor(testdata / f"{name}.gguf")
    ours, original = (
        sentencepiece_model_pb2.ModelProto.FromString(data)
        for data in (model.serialized_model_proto(), (testdata / f"{name}.model").read_bytes())
    )
    assert [(p.piece, p.score, p.type) for p in ours.pieces] == [(p.piece, p.score, p.type) for p in original.pieces]
    assert [model.encode(row["text"]) for row in rows] == [row[name] for row in rows]
    spec = ours.trainer_spec
    assert special_ids(model) == [spec.unk_id, spec.bos_id, spec.eos_id, spec.pad_id] == special
    for field in ("vocab_size", "model_type", "byte_fallback", "split_digits", "allow_whitespace_only_pieces"):
        assert getattr(spec, field) == getattr(original.trainer_spec, field)
    assert ours.normalizer_spec.name == original.normalizer_spec.name


@pytest.mark.parametrize(
    "file", ["llama.gguf", "llama.model", "t5.gguf", "t5.model", "char.model", "gpt2.gguf", "bert.gguf"]
)
def test_a_tokenizer_json_gives_the_originals_ids_and_text(testdata, rows, file):
    name, ours = file.split(".")[0], tokenizer(testdata / file)
    if name in ("gpt2", "bert"):
        decode = tokenizers.Tokenizer.from_file(str(testdata / f"{name}.json")).decode
    else:
        decode = sentencepiece.SentencePieceProcessor(model_file=str(testdata / f"{name}.model")).decode
    for row in rows:
        assert ours.encode(row["text"], add_special_tokens=False).ids == row[name]
        assert "⁇" in decode(row[name]) or ours.decode(row[name]) == decode(row[name])


@pytest.mark.filterwarnings("ignore::gguf2spm.ConversionWarning")
def test_every_pre_tokenizer_loads(testdata):
    names = re.search("names are (.*)", command("x", "--pre", "help").stderr).group(1).split(", ")
    assert len(names) == 101
    text = "It's 1234567 HTTPServer…\r\n\n  中文 한국어 é!"
    for name in names:
        loaded = tokenizer(testdata / "gpt2.gguf", pre=name)
        encoded = loaded.encode(text, add_special_tokens=False)
        if isinstance(loaded.decoder, tokenizers.decoders.ByteLevel):
            assert loaded.decode(encoded.ids) == text, name
        else:
            # The other names spell no bytes, so of this text the vocabulary has only the visible ASCII.
            start = "it's1234567httpserver" if name == "soprano" else "It's1234567HTTPServer"
            assert "".join(encoded.tokens).replace("<unk>", "").startswith(start), name


def test_the_approximate_model_loads_and_decodes(testdata, rows):
    with pytest.warns(gguf2spm.ConversionWarning):
        model = processor(testdata / "gpt2.gguf", approximate=True)
    assert [model.decode(model.encode(row["text"])) for row in rows] == [row["text"] for row in rows]
    assert model.encode(rows[0]["text"]) == rows[0]["gpt2"]


@pytest.mark.parametrize("label", ["llama", "t5"])
def test_every_kind_of_damage_at_once_still_loads(testdata, rows, tmp_path, label):
    original = sentencepiece_model_pb2.ModelProto.FromString((testdata / f"{label}.model").read_bytes())
    pieces = [(p.piece.encode(), p.score, 3 if p.type == 2 else p.type) for p in original.pieces]
    pieces += [(text, -20.0, 1) for text in (pieces[-1][0], b"", b"\0", b"a\0b", b"\xff", b"x" * 100_000)]
    pieces += [(b"<|nan|>", float("nan"), 1), (b"<b'\\x00'>", 0.0, 6)]
    writer = gguf.GGUFWriter(tmp_path / "damaged.gguf", label)
    writer.add_tokenizer_model(label)
    texts, scores, types = map(list, zip(*pieces, strict=True))
    writer.add_token_list(texts)
    writer.add_token_scores(scores)
    writer.add_token_types(types)
    writer.add_add_space_prefix(True)
    writer.add_eos_token_id(2**32 - 1)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    with pytest.warns(gguf2spm.ConversionWarning):
        model, fast = processor(tmp_path / "damaged.gguf"), tokenizer(tmp_path / "damaged.gguf")
    assert (len(model), fast.get_vocab_size(), model.eos_id()) == (len(pieces), len(pieces), -1)
    assert model.encode(rows[0]["text"]) == fast.encode(rows[0]["text"], add_special_tokens=False).ids == rows[0][label]


@pytest.mark.parametrize("file", ["llama.model", "t5.model", "char.model", "gpt2.json", "bert.json"])
def test_pruning_keeps_the_corpus_through_the_map(testdata, tmp_path, file):
    lines = (testdata / "text.txt").read_text(encoding="utf-8").splitlines()[::5]
    (tmp_path / "corpus").write_text("\n".join(lines), encoding="utf-8")
    done = command(
        "prune", testdata / file, "--corpus", tmp_path / "corpus", "-o", tmp_path / file, "--map", tmp_path / "map"
    )
    assert done.returncode == 0, done.stderr
    old_ids = json.loads((tmp_path / "map").read_text())
    paths = [str(testdata / file), str(tmp_path / file)]
    if file.endswith(".json"):
        before, after = (
            [each.ids for each in tokenizers.Tokenizer.from_file(path).encode_batch(lines)] for path in paths
        )
    else:
        models = [sentencepiece.SentencePieceProcessor(model_file=path) for path in paths]
        before, after = (model.encode(lines, add_eos=True) for model in models)
        spec = sentencepiece_model_pb2.ModelProto.FromString((tmp_path / file).read_bytes()).trainer_spec
        assert [spec.unk_id, spec.bos_id, spec.eos_id, spec.pad_id] == special_ids(models[1])
        assert spec.vocab_size == len(models[1]) == len(old_ids) < len(models[0])
    assert [[old_ids[i] for i in ids] for ids in after] == before
