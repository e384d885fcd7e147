"""Many models, special tokens and draft pairs through the package."""

import shutil
from pathlib import Path

import gguf2spm
import pytest
from test_report_types import assert_typed

pytestmark = pytest.mark.filterwarnings("ignore::gguf2spm.ConversionWarning")


def test_the_quants_of_a_folder_are_mended_and_then_agree(testdata: Path, tmp_path: Path) -> None:
    repo, fixed = tmp_path / "repo", tmp_path / "fixed"
    gguf2spm.fix(testdata / "llama.gguf", repo / "m-Q8_0.gguf", tokens={"mask": 0})
    shutil.copy(testdata / "llama.gguf", repo / "m-Q4_0.gguf")
    faults = [fault["code"] for row in gguf2spm.check_all(repo, strict=True) for fault in row["faults"]]
    assert "quants-differ" in faults

    rows = gguf2spm.fix_all(repo, fixed, tokens={"mask": "<unk>"}, dry_run=True)
    assert [row["status"] for row in rows] == ["fixed", "sound"] and not fixed.exists()
    (output,) = gguf2spm.fix_all(repo, fixed, tokens={"mask": "<unk>"})[0]["outputs"]
    shutil.move(output, repo / "m-Q4_0.gguf")
    assert [row["sound"] for row in gguf2spm.check_all(repo, strict=True)] == [True, True]


def test_a_name_that_exists_is_refused(testdata: Path, tmp_path: Path) -> None:
    with pytest.raises(gguf2spm.Error, match="not reserved|exists already"):
        gguf2spm.fix(testdata / "llama.gguf", tmp_path / "out.gguf", rename={1: "</s>"})


def test_each_report_is_what_its_type_says(testdata: Path, tmp_path: Path) -> None:
    sources = [testdata / "llama.gguf", testdata / "gpt2.gguf", tmp_path / "missing.gguf"]
    assert_typed(gguf2spm.check_all, sources)
    assert_typed(gguf2spm.fix_all, sources, tmp_path / "out")
    assert_typed(gguf2spm.compare_draft, *sources[:2])
