"""Get a model's tokenizer back out of its GGUF file.

    model = sentencepiece.SentencePieceProcessor(model_proto=gguf2spm.to_sentencepiece("model.gguf"))
    ids = gguf2spm.Tokenizer("model.gguf").encode("how tall is it")

An input is a GGUF file, a tokenizer.json, a tokenizer.model, a tokenizer folder, an https:// or
hf:// URL, or a file's content as bytes. Every function takes the command's overrides as keyword
arguments, such as keep_padding=True or pre="qwen2".

A guess that can change ids is reported as a ConversionWarning. A missing input raises
FileNotFoundError, and every other failure raises Error.
"""

from . import _native
from ._batch import batch
from ._compare import compare, compare_draft
from ._convert import convert, inspect, to_sentencepiece, to_tokenizer_json
from ._count import count
from ._model import check, check_all, fix, fix_all
from ._native import Error
from ._prune import prune
from ._shared import ConversionWarning
from ._tokenizer import Tokenizer

__all__ = [
    "ConversionWarning",
    "Error",
    "Tokenizer",
    "batch",
    "check",
    "check_all",
    "compare",
    "compare_draft",
    "convert",
    "count",
    "fix",
    "fix_all",
    "inspect",
    "prune",
    "to_sentencepiece",
    "to_tokenizer_json",
]
__version__: str = _native.VERSION
