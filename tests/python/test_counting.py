"""Counting from Python, judged by the real libraries."""

import json
import math
import random

import gguf2spm
import pytest
import sentencepiece
import tokenizers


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
