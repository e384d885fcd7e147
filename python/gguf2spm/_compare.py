"""Whether two tokenizers give the same ids."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, TypedDict

from . import _native
from ._shared import Input, Overrides, Path, each_text, warn
from ._tokenizer import Tokenizer, native_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Side(TypedDict):
    input: str
    library: str
    repairs: list[str]


class TokenContrast(TypedDict):
    id: int
    a: str | None
    b: str | None
    scores: list[float] | None


class Tokens(TypedDict):
    different: int
    first: list[TokenContrast]


class Contrast(TypedDict):
    name: str
    a: object
    b: object
    counted: bool


class Example(TypedDict):
    text: str
    a: list[int]
    b: list[int]


class Texts(TypedDict):
    tried: int
    different: int
    not_counted: dict[str, int]
    shortest: Example | None


class DecodedExample(TypedDict):
    text: str
    ids: list[int]
    a: str | None
    b: str | None


class Decoded(TypedDict):
    different: int
    shortest: DecodedExample | None


class Blocks(TypedDict):
    tried: int
    different: int


class Comparison(TypedDict):
    same: bool
    a: Side
    b: Side
    tokens: Tokens
    special_ids: list[Contrast]
    settings: list[Contrast]
    texts: Texts
    decoded: Decoded
    blocks: Blocks | None
    chat_templates: list[Contrast]


class BrokenRule(TypedDict):
    rule: Literal["algorithm", "bos", "eos", "token-count", "token-text"]
    message: str


class DraftPair(TypedDict):
    accepted: bool
    a: str
    b: str
    broken: list[BrokenRule]


def compare_draft(a: Path, b: Path) -> DraftPair:
    """Tells whether llama.cpp accepts two GGUF models as draft and target, as `gguf2spm compare --draft --json` does.

    >>> compare_draft("testdata/gpt2.gguf", "testdata/llama.gguf")["broken"][0]["rule"]
    'algorithm'
    """
    report: DraftPair = json.loads(_native.compare_draft(a, b))
    return report


def compare(
    a: Input | Tokenizer, b: Input | Tokenizer, *, texts: Iterable[str] = (), **overrides: Unpack[Overrides]
) -> Comparison:
    """Returns what `gguf2spm compare --json` prints. Its "same" is the answer.

    `texts` are tried beside the built-in ones. The overrides apply to `a`, except for `strict`,
    which also counts what Metaspace does differently at a leading space, and other spaces in decoded text.
    """
    strict = overrides.pop("strict", False)
    sides = native_of(a, overrides), native_of(b, {})
    text, doubts = _native.compare(*sides, list(each_text(texts, "texts")), strict)
    for side, its_doubts in zip(sides, doubts):
        warn(side, its_doubts)
    report: Comparison = json.loads(text)
    return report
