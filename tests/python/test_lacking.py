"""tools/lacking.py, on a source tree with one known and one new thing of each kind."""

import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "tools/lacking.py"


def run(tree, label="llama", pre="mmbert", key="ggml.eos_token_id", stop="[e~[", code=43):
    files = {
        "src/llama-vocab.cpp": f"""tokenizer_model == "{label}"; tokenizer_pre == "{pre}";
            if (false
                || t.first == "{stop}" // a model
            ) {{
                special_eog_ids.insert(t.second);""",
        "src/llama-arch.cpp": f'"tokenizer.{key}"',
        "gguf-py/gguf/constants.py": '"tokenizer.chat_template.{name}"',
        "ggml/include/ggml.h": f"enum ggml_type {{\n// GGML_TYPE_OLD = 4,\nGGML_TYPE_A = {code},\nGGML_TYPE_COUNT",
    }
    for name, content in files.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(content)
    done = subprocess.run([sys.executable, SCRIPT, tree], capture_output=True, text=True)
    return done.returncode, done.stdout.splitlines()


def test_it_lists_what_is_new(tmp_path):
    assert run(tmp_path) == (0, ["nothing is lacking"])
    expected = ["model label: a", "pre name: b", "key: tokenizer.c", "stop text: <d>", "tensor type: 99"]
    assert run(tmp_path, "a", "b", "c", "<d>", 99) == (1, expected)


def test_a_layout_that_it_cannot_read_is_an_error(tmp_path):
    assert run(tmp_path, code="NEXT") == (2, [])
