"""The Python face of the installed wheel."""

import importlib.metadata
import os
import pickle
import subprocess
import sys
import sysconfig
import threading
import warnings
from pathlib import Path

import gguf2spm
import pytest


def test_paths_can_be_strings_or_path_objects(testdata, tmp_path):
    model = gguf2spm.to_sentencepiece(testdata / "llama.gguf")
    assert gguf2spm.to_sentencepiece(str(testdata / "llama.gguf")) == model
    gguf2spm.convert(testdata / "llama.gguf", tmp_path / "a.model")
    gguf2spm.convert(testdata / "llama.gguf", str(tmp_path / "a.json"))
    assert (tmp_path / "a.model").read_bytes() == model
    assert (tmp_path / "a.json").read_text(encoding="utf-8") == gguf2spm.to_tokenizer_json(testdata / "llama.gguf")


def test_overrides_are_keyword_arguments(testdata):
    report = gguf2spm.inspect(testdata / "llama.gguf", keep_padding=True, add_dummy_prefix=False, model_type="char")
    assert (report["tokens"], report["family"], report["text_handling"]["add_dummy_prefix"]) == (704, "char", False)
    assert gguf2spm.inspect(testdata / "gpt2.gguf", pre="qwen2")["text_handling"]["nfc"]
    with pytest.raises(TypeError, match="keep_pading"):
        gguf2spm.inspect(testdata / "llama.gguf", keep_pading=True)


def test_warnings_use_the_warnings_module(testdata):
    (entry,) = (entry for entry in os.scandir(testdata) if entry.name == "gpt2.gguf")
    with pytest.warns(gguf2spm.ConversionWarning, match=r"testdata.+gpt2\.gguf") as caught:
        gguf2spm.to_sentencepiece(entry, approximate=True)
    assert [(each.message.code, each.filename) for each in caught] == [("approximate", __file__)]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        gguf2spm.to_sentencepiece(testdata / "llama.gguf")


def test_failures_raise_one_type(testdata, tmp_path):
    with pytest.raises(FileNotFoundError, match="absent.gguf"):
        gguf2spm.inspect(tmp_path / "absent.gguf")
    for source, options, message in [
        ("gpt2.gguf", {}, "tokenizer.json"),
        ("text.txt", {}, "not a GGUF"),
        ("llama.gguf", {"to": "yaml"}, "unknown format"),
        ("gpt2.gguf", {"to": "json", "pre": "novel"}, "novel"),
        ("gpt2.gguf", {"approximate": True, "strict": True}, "approximate"),
    ]:
        with pytest.raises(gguf2spm.Error, match=message) as caught:
            gguf2spm.convert(testdata / source, tmp_path / "out", **options)
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), gguf2spm.Error)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_the_gil_is_released_while_converting(testdata, tmp_path):
    # The conversion can finish only if the other thread runs during it.
    script = """
import sys, threading, pathlib, gguf2spm
pipe, source = map(pathlib.Path, sys.argv[1:])
threading.Timer(0.2, lambda: pipe.write_bytes(source.read_bytes())).start()
print(gguf2spm.inspect(pipe)["tokens"])
"""
    os.mkfifo(tmp_path / "pipe")
    command = [sys.executable, "-c", script, tmp_path / "pipe", testdata / "llama.gguf"]
    assert subprocess.check_output(command, timeout=60).strip() == b"700"


def test_threads_get_the_same_bytes(testdata):
    results = []
    threads = [
        threading.Thread(target=lambda: results.append(gguf2spm.to_tokenizer_json(testdata / "t5.gguf")))
        for _ in range(8)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(results) == 8 and len(set(results)) == 1


def test_the_wheel_has_the_command_types_and_no_dependencies(testdata):
    command = Path(sysconfig.get_path("scripts")) / "gguf2spm"
    assert subprocess.check_output([command, testdata / "llama.gguf", "-o", "-"]) == gguf2spm.to_sentencepiece(
        testdata / "llama.gguf"
    )
    assert subprocess.run([command, "--bogus"], capture_output=True).returncode == 2
    assert not importlib.metadata.requires("gguf2spm")
    assert {"py.typed", "_native.pyi"} <= {file.name for file in importlib.metadata.files("gguf2spm")}
    assert gguf2spm.__version__ == importlib.metadata.version("gguf2spm")
