"""What `inspect` returns."""

from __future__ import annotations

from typing import TypedDict

from ._shared import Evidence, Finding


class Token(TypedDict):
    id: int
    text: str


class Prospect(TypedDict):
    possible: bool
    reason: str | None
    findings: list[Finding]


class TiktokenArguments(TypedDict):
    pat_str: str
    special_tokens: dict[str, int]


class Inspection(TypedDict):
    input: str
    format: str
    family: str
    recognised: str | None
    assumed: dict[str, bool | str]
    evidence: dict[str, Evidence]
    fingerprint: str
    tokens: int
    token_types: dict[str, int]
    merges: int | None
    special_tokens: dict[str, Token]
    stop_tokens: list[Token]
    fill_in_the_middle: dict[str, Token]
    text_handling: dict[str, bool | str]
    max_length: int | None
    chat_templates: dict[str, str]
    outputs: dict[str, Prospect]
    tiktoken: TiktokenArguments | None
    findings: list[Finding]
