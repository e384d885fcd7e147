"""Runs the libraries of requirements-current.txt, in a Python and a process of their own: llama.cpp can abort."""

import ctypes
import json
import os
import subprocess
import sys
from collections.abc import Callable
from typing import Any

PYTHON = os.environ.get("GGUF2SPM_CURRENT_PYTHON", "")


def encode(library: str, path: object, texts: list[str], **options: object) -> Any:
    """The ids of each text, or None if the library does not load the file, or crashes."""
    job = json.dumps([library, str(path), texts, options])
    done = subprocess.run([PYTHON, __file__], input=job, capture_output=True, text=True, errors="replace")
    assert "ModuleNotFoundError" not in done.stderr, done.stderr
    return json.loads(done.stdout) if done.returncode == 0 else None


def llama_cpp(path: str, add_special: bool = False) -> Callable[[str], list[int]]:
    import llama_cpp as llama

    settings = llama.llama_model_default_params()
    settings.vocab_only = True
    model = llama.llama_model_load_from_file(os.fsencode(path), settings) or sys.exit(1)

    def ids(text: str) -> list[int]:
        data, room = text.encode(), 16 * len(text) + 16
        out = (ctypes.c_int32 * room)()
        count = llama.llama_tokenize(llama.llama_model_get_vocab(model), data, len(data), out, room, add_special, True)
        return list(out[:count])

    return ids


def tokenizers(path: str, save_as: str | None = None) -> Callable[[str], list[int]]:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(path)
    if save_as:
        tokenizer.save(save_as)
    compiled = tokenizer.compile()
    return lambda text: list(compiled.encode(text, add_special_tokens=False).ids)


def onnxruntime_genai(folder: str) -> Callable[[str], list[int]]:
    from onnxruntime_genai import Tokenizer

    model = {"type": "llama", "vocab_size": 1, "context_length": 1, "decoder": {"filename": "absent.onnx"}}
    with open(os.path.join(folder, "genai_config.json"), "w") as config:
        json.dump({"model": model | dict.fromkeys(["bos_token_id", "eos_token_id", "pad_token_id"], 0)}, config)
    tokenizer = Tokenizer(folder)
    return lambda text: tokenizer.encode(text).tolist()


if __name__ == "__main__":
    library, path, texts, options = json.load(sys.stdin)
    load = {"llama.cpp": llama_cpp, "tokenizers": tokenizers, "onnxruntime-genai": onnxruntime_genai}[library]
    print(json.dumps(list(map(load(path, **options), texts))))
