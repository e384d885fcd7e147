"""The fastest tokenizers of PyPI, each in its fastest form: `encoders.py NAME TOKENIZER_JSON TEXT CLOCK`.

The seconds to load the tokenizer and to encode go to the file CLOCK. Starting Python, importing and reading the text
do not count. The text is handed over in pieces, so that each peer can use all cores.
"""

import importlib
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

ENCODERS: dict[str, Callable[[Any, str, list[str]], object]] = {
    "tokenizers": lambda module, path, texts: (
        module.Tokenizer.from_file(path).compile().encode_batch(texts, add_special_tokens=False)
    ),
    "gigatoken": lambda module, path, texts: module.Tokenizer.from_json(Path(path).read_bytes()).encode_batch(texts),
    "splintr": lambda module, path, texts: module.from_json(path).encode_batch_flat(texts),
}

if __name__ == "__main__":
    name, tokenizer, text, clock = sys.argv[1:]
    pieces = re.findall(r"(?s:.{1,65536})[^\n]*\n?", Path(text).read_text(encoding="utf-8"))
    library = importlib.import_module(name)
    start = time.perf_counter()
    ids = ENCODERS[name](library, tokenizer, pieces)
    Path(clock).write_text(str(time.perf_counter() - start))
