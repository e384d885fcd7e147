"""Encoding, comparing, pruning and batches from Python."""

import itertools
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys

import gguf2spm
import pytest
import tokenizers


def command(*arguments):
    return subprocess.run([sys.executable, "-m", "gguf2spm", *map(str, arguments)], capture_output=True).stdout


@pytest.mark.parametrize("name", ["llama", "t5", "gpt2", "bert"])
def test_a_tokenizer_gives_the_originals_ids(testdata, rows, name):
    tokenizer = gguf2spm.Tokenizer(testdata / f"{name}.gguf")
    assert [tokenizer.encode(row["text"]) for row in rows] == [row[name] for row in rows]
    assert tokenizer.encode_batch(row["text"] for row in rows) == [row[name] for row in rows]
    assert tokenizer.decode(iter(tokenizer.encode("the sea"))) == "the sea"


def test_bos_eos_and_the_engine_can_be_chosen(testdata):
    tokenizer = gguf2spm.Tokenizer(testdata / "llama.gguf")
    assert tokenizer.encode_batch(["the"], bos=True, eos=True) == [[1, 262, 2]]
    assert tokenizer.encode("</s>") == [2]
    assert len(gguf2spm.Tokenizer(testdata / "llama.gguf", engine="sentencepiece").encode("</s>")) > 1
    assert gguf2spm.Tokenizer(testdata / "llama.gguf", engine="tokenizers").encode("</s>") == [2]
    for name, engine, message in [("llama", "novel", "unknown engine"), ("gpt2", "sentencepiece", "byte-level")]:
        with pytest.raises(gguf2spm.Error, match=message):
            gguf2spm.Tokenizer(testdata / f"{name}.gguf", engine=engine)
    with pytest.raises(gguf2spm.Error, match="no bos token"):
        gguf2spm.Tokenizer(testdata / "t5.gguf").encode("a", bos=True)
    for wrong in (700, -1, 2**40):
        with pytest.raises(gguf2spm.Error, match="out of range"):
            tokenizer.decode([wrong])
    with pytest.raises(TypeError, match="iterable of texts"):
        tokenizer.encode_batch("the sea")


@pytest.mark.parametrize("name", ["llama.gguf", "llama.model"])
def test_a_tokenizer_outlives_its_file_and_never_replaces_it(testdata, tmp_path, name):
    path = shutil.copy(testdata / name, tmp_path)
    tokenizer = gguf2spm.Tokenizer(path)
    with pytest.raises(gguf2spm.Error, match="same file"):
        tokenizer.save(path, "spm")
    os.truncate(path, 0)
    assert (tokenizer.encode("the"), tokenizer.inspect()["tokens"]) == ([262], 700)
    tokenizer.save(tmp_path / "a.model")
    assert (tmp_path / "a.model").read_bytes() == gguf2spm.to_sentencepiece(testdata / name)


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_an_input_can_be_bytes(testdata, tmp_path, kind):
    content = kind((testdata / "llama.gguf").read_bytes())
    assert gguf2spm.to_sentencepiece(content) == gguf2spm.to_sentencepiece(testdata / "llama.gguf")
    assert gguf2spm.Tokenizer(content).encode("the") == [262]
    assert gguf2spm.compare(content, (testdata / "llama.model").read_bytes())["same"]
    assert 262 in gguf2spm.prune(content, tmp_path / "small.model", corpus=["the"])


def test_compare_returns_the_commands_json(testdata):
    a, b = testdata / "llama.gguf", testdata / "llama.model"
    report = gguf2spm.compare(a, b, add_dummy_prefix=False)
    assert report == json.loads(command("compare", a, b, "--add-dummy-prefix", "false", "--json"))
    assert not report["same"]
    tried = [gguf2spm.compare(gguf2spm.Tokenizer(a), b, texts=texts)["texts"]["tried"] for texts in ([], ["x", "y"])]
    assert tried[1] == tried[0] + 2


def test_batch_returns_the_reports_rows(testdata, tmp_path):
    sources = [testdata, tmp_path / "absent.gguf"]
    report = command("batch", *sources, "-o", tmp_path / "out", "--report", "-", "--dry-run")
    assert gguf2spm.batch(sources, tmp_path / "out") == [json.loads(line) for line in report.splitlines()]
    assert (tmp_path / "out" / "gpt2" / "tokenizer.json").is_file()
    assert [row["status"] for row in gguf2spm.batch(str(sources[1]), tmp_path / "out")] == ["failed"]


def test_prune_takes_any_iterable_and_returns_the_map(testdata, tmp_path):
    texts = ["the harbour\n\nwakes", "the sea"]
    # A cursor works on its own thread only.
    cursor = sqlite3.connect(":memory:").execute("select ? union all select ?", texts)
    old_ids = gguf2spm.prune(testdata / "gpt2.gguf", tmp_path / "small.json", corpus=(row[0] for row in cursor))
    small, whole = (tokenizers.Tokenizer.from_file(str(p)) for p in (tmp_path / "small.json", testdata / "gpt2.json"))
    assert len(old_ids) == small.get_vocab_size() < whole.get_vocab_size()
    for text in texts:
        assert [old_ids[id] for id in small.encode(text).ids] == whole.encode(text).ids
    kept = gguf2spm.prune(testdata / "llama.gguf", tmp_path / "listed.model", keep_ids=[334], keep_tokens=["▁the"])
    assert {262, 334} <= set(kept)


def test_prune_reads_records(testdata, tmp_path):
    model, text, data = testdata / "gpt2.gguf", "the harbour\n\nwakes 🐉", tmp_path / "data.jsonl"
    data.write_text(json.dumps({"text": text}) + "\n")
    with pytest.raises(gguf2spm.Error, match="--jsonl"):
        gguf2spm.prune(model, tmp_path / "small.json", corpus_files=data)
    with pytest.raises(gguf2spm.Error, match="corpus_files"):
        gguf2spm.prune(model, tmp_path / "small.json", corpus=[text], jsonl="text")
    by_text = gguf2spm.prune(model, tmp_path / "small.json", corpus=[text])
    assert gguf2spm.prune(model, tmp_path / "small.json", corpus_files=data, jsonl="text") == by_text


def test_a_hyphen_is_a_file_name_in_every_function(testdata, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = testdata / "llama.gguf"
    for call in [
        lambda: gguf2spm.prune(model, "out.model", corpus_files="-"),
        lambda: gguf2spm.prune("-", "out.model", corpus=["a"]),
        lambda: gguf2spm.count(model, "-"),
        lambda: gguf2spm.Tokenizer("-"),
        lambda: gguf2spm.convert("-", "out.model"),
        lambda: gguf2spm.compare(model, "-"),
        lambda: gguf2spm.check("-"),
        lambda: gguf2spm.check(model, against="-"),
        lambda: gguf2spm.fix("-", "out.gguf"),
        lambda: gguf2spm.fix(model, "out.gguf", original="-"),
        lambda: gguf2spm.fix(model, "out.gguf", chat_template="-"),
    ]:
        with pytest.raises(FileNotFoundError):
            call()
    (tmp_path / "-").write_text("the")
    assert 262 in gguf2spm.prune(model, "out.model", corpus_files="-")


def test_a_corpus_that_fails_leaves_no_output(testdata, tmp_path):
    def broken():
        yield from itertools.repeat("the sea " * 50, 2000)
        raise ZeroDivisionError

    for corpus, error in [(broken(), ZeroDivisionError), ([1], TypeError), ("a.txt", TypeError), ([], gguf2spm.Error)]:
        with pytest.raises(error):
            gguf2spm.prune(testdata / "llama.gguf", tmp_path / "small.model", corpus=corpus)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs signals and named pipes")
@pytest.mark.parametrize(
    "call",
    [
        "gguf2spm.prune(model, 'out', corpus=itertools.repeat('the sea'))",
        "gguf2spm.Tokenizer(model).encode_batch(itertools.repeat('the sea'))",
        "gguf2spm.compare(model, model, texts=['the sea ' * 1000] * 10_000)",
        "gguf2spm.batch(['pipe.gguf'], 'zoo')",
        "gguf2spm.Tokenizer('pipe.gguf')",
        "gguf2spm.convert(model, 'pipe.gguf', 'spm')",
    ],
)
def test_ctrl_c_stops_work_that_would_not_end(testdata, tmp_path, call):
    os.mkfifo(tmp_path / "pipe.gguf")
    script = f"""
import itertools, os, signal, sys, threading, gguf2spm
model = sys.argv[1]
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
{call}
"""
    arguments = [sys.executable, "-c", script, testdata / "llama.gguf"]
    done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (-signal.SIGINT, b"KeyboardInterrupt")
    assert not (tmp_path / "out").exists()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_worker_can_use_all_cores_after_its_parent_has(testdata):
    script = """
import multiprocessing, sys, gguf2spm
tokenizer = gguf2spm.Tokenizer(sys.argv[1])
def work():
    return tokenizer.encode_batch(["the"] * 8)[7], gguf2spm.compare(tokenizer, tokenizer)["same"]
work()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(work).get(timeout=60))
"""
    assert subprocess.check_output([sys.executable, "-c", script, testdata / "llama.gguf"]).strip() == b"([262], True)"
