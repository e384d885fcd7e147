"""The README's Python example runs."""

import re
import shutil


def test_the_example_runs(testdata, tmp_path, monkeypatch):
    shutil.copytree(testdata, tmp_path / "testdata")
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(r"```python\n(.*?)```", (testdata.parent / "README.md").read_text(encoding="utf-8"), re.S)
    names = {}
    exec(example, names)
    assert names["model"].encode("the sea") == names["tokenizer"].encode("the sea", add_special_tokens=False).ids
    assert (tmp_path / "out" / "folder" / "tokenizer_config.json").is_file()
