"""Counting from Python, judged by the real libraries."""

import json
import math
import random
import subprocess
import sys

import gguf2spm
import pytest
import sentencepiece
import tokenizers
from sentencepiece import sentencepiece_model_pb2


def real_count(testdata, original, text):
    if original.endswith(".model"):
        return len(sentencepiece.SentencePieceProcessor(model_file=str(testdata / original)).encode(text))
    return len(tokenizers.Tokenizer.from_file(str(testdata / original)).encode(text, add_special_tokens=False).ids)


@pytest.mark.parametrize("original", ["llama.model", "t5.model", "gpt2.json", "bert.json"])
def test_a_long_file_has_the_count_that_the_original_gives_it_whole(testdata, tmp_path, original):
    words = (testdata / "text.txt").read_text(encoding="utf-8").split(" ") + ["\r\n", "   ", "\t", "1234567"]
    text = " ".join(random.Random(16).choices(words, k=25_000))
    assert len(text.encode()) > 2 * 65_536
    (tmp_path / "long.txt").write_bytes(text.encode())
    model = testdata / (original.split(".")[0] + ".gguf")
    assert gguf2spm.count(model, tmp_path / "long.txt")["total"] == real_count(testdata, original, text)


def encoded(model, path, *flags):
    done = subprocess.run(
        [sys.executable, "-m", "gguf2spm", "encode", model, "--file", path, *flags], capture_output=True, check=True
    )
    return [json.loads(line)["input_ids"] for line in done.stdout.splitlines()]


def tied_unigram(testdata, path):
    """A run of x or y can be cut into the same pieces in several orders, so only rounding picks its path."""
    model = sentencepiece_model_pb2.ModelProto.FromString((testdata / "t5.model").read_bytes())
    for text, score in [("xx", -7.3), ("xxx", -9.1), ("yy", -6.7), ("yyy", -8.9)]:
        model.pieces.add(piece=text, score=score)
    path.write_bytes(model.SerializeToString())
    return sentencepiece.SentencePieceProcessor(model_file=str(path))


@pytest.mark.parametrize("seed", range(3))
def test_rounding_in_a_long_text_picks_the_paths_that_sentencepiece_picks(testdata, tmp_path, seed):
    original, rng = tied_unigram(testdata, tmp_path / "tied.model"), random.Random(seed)
    words = [*(testdata / "text.txt").read_text(encoding="utf-8").split(" ")[:40], "xxxxx", "yyyyyyy", "𠮷𠮷", "  "]
    # The long runs reach across windows: one has no place to cut, and the other is a single unknown id.
    parts = [*rng.choices(words, k=50_000), "x" * 70_001, "𠮷" * 300_000]
    rng.shuffle(parts)
    text = " ".join(parts)
    (tmp_path / "long.txt").write_bytes(text.encode())
    expected = original.encode(text)
    assert expected != [id for part in parts for id in original.encode(part)]
    assert encoded(tmp_path / "tied.model", tmp_path / "long.txt") == [expected]

    # A special token starts a new text, and so does a record.
    gguf2spm.convert(tmp_path / "tied.model", tmp_path / "tied.gguf")
    (tmp_path / "long.jsonl").write_text(2 * (json.dumps({"text": f"{text}</s><unk>𠮷{text}"}) + "\n"))
    expected += [original.eos_id(), original.unk_id(), *original.encode("𠮷" + text)]
    assert encoded(tmp_path / "tied.gguf", tmp_path / "long.jsonl", "--jsonl", "text") == [expected] * 2


def test_each_record_is_a_text(testdata, rows, tmp_path):
    path = tmp_path / "data.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    tokens, size = sum(len(row["llama"]) for row in rows), sum(len(row["text"].encode()) for row in rows)
    ordered = sorted(len(row["llama"]) for row in rows)
    shares = {"median": 50, "p90": 90, "p99": 99, "longest": 100}
    lengths = {name: ordered[math.ceil(share * len(rows) / 100) - 1] for name, share in shares.items()}
    file = {"file": str(path), "tokens": tokens, "texts": len(rows), "bytes": size, **lengths}
    report = gguf2spm.count(testdata / "llama.gguf", [path, path], jsonl="text")
    assert report == {"files": [file, file], "total": 2 * tokens, **lengths}
    with pytest.raises(gguf2spm.Error, match='line 1: the record has no field "body"'):
        gguf2spm.count(testdata / "llama.gguf", path, jsonl="body")


def test_a_tokenizer_keeps_its_engine_and_a_hyphen_is_a_file(testdata, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "-").write_text("</s>")
    tokenizer = gguf2spm.Tokenizer(testdata / "llama.gguf", engine="tokenizers")
    assert gguf2spm.count(tokenizer, "-")["total"] == 1
    assert gguf2spm.count(testdata / "llama.gguf", "-")["total"] == 1
    assert gguf2spm.count(gguf2spm.Tokenizer(testdata / "llama.gguf", engine="sentencepiece"), "-")["total"] > 1
    assert gguf2spm.count(tokenizer, "-", engine="sentencepiece")["total"] > 1
    with pytest.raises(FileNotFoundError):
        gguf2spm.count(tokenizer, "absent")
    with pytest.raises(TypeError, match="paths"):
        gguf2spm.count(tokenizer, b"text")
