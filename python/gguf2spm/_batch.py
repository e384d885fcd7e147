"""Many models at once."""

from __future__ import annotations

import json
from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING, Literal, TypedDict

from . import _native
from ._shared import Finding, Format, Overrides, Path, as_json

if TYPE_CHECKING:
    from typing_extensions import Unpack


class BatchRow(TypedDict):
    input: str
    status: Literal["converted", "skipped", "failed"]
    outputs: list[str]
    fingerprint: str | None
    findings: list[Finding]
    error: str | None
    alias: str | None


def batch(
    sources: Path | Iterable[Path],
    output: Path,
    *,
    to: Format | None = None,
    jobs: int | None = None,
    dry_run: bool = False,
    **overrides: Unpack[Overrides],
) -> list[BatchRow]:
    """Converts every model in `sources`, each into a folder of its own below `output`.

    Returns the rows of the command's report. A model that fails is a row and stops nothing, and
    warnings are among each row's findings and are not issued. A file that gguf2spm did not write, or
    that was edited since, is replaced only with `force=True`.
    """
    lines = _native.batch(each_source(sources), output, to, jobs, dry_run, as_json(overrides))
    return [json.loads(line) for line in lines]


def each_source(sources: Path | Iterable[Path]) -> list[Path]:
    listed = [sources] if isinstance(sources, (str, bytes, PathLike)) else list(sources)
    if any(isinstance(source, bytes) for source in listed):
        raise TypeError("a batch names each output after its source, so it takes paths and URLs, not bytes")
    return listed
