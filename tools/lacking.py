"""Lists what a llama.cpp source tree has and gguf2spm lacks, and exits with 1 if there is anything.

Example:
  python tools/lacking.py ../llama.cpp

It looks at `pre` names, tokenizer keys, stop texts and tensor types. A weekly workflow runs it. To catch up:
  1. Add what it lists to src/known/, or a tensor type to BLOCKS. Record the cuts of new names with
     tests/cli/pre_tokenizers/record.py.
  2. Read the changes to llama-vocab.cpp, because this script does not see a changed pattern.
  3. Raise COMMIT in src/known/llama_cpp.rs, and llama-cpp-python in tests/python/requirements-current.txt.
"""

import argparse
import re
import sys
from fnmatch import fnmatchcase
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
STRING = r'"((?:[^"\\]|\\.)*)"'


class LayoutChanged(Exception):
    """A source file no longer looks as this script expects."""


def found(pattern: str, text: str, what: str) -> list[str]:
    """Finding nothing must not pass for being up to date."""
    matches = re.findall(pattern, text, re.DOTALL | re.MULTILINE)
    if not matches:
        raise LayoutChanged(f"found no {what}")
    return matches


def read(tree: Path, *names: str) -> str:
    return "\n".join((tree / name).read_text("utf-8") for name in names)


def theirs(tree: Path) -> dict[str, set[str]]:
    vocab, keys = read(tree, "src/llama-vocab.cpp"), read(tree, "src/llama-arch.cpp", "gguf-py/gguf/constants.py")
    # The condition under which a token joins `special_eog_ids` by its text.
    condition = r"if \(false((?:\s*(?:\|\||//)[^\n]*\n)+)\s*\) \{\s*special_eog_ids\.insert\(t\.second\)"
    stops = "".join(found(condition, vocab, "list of stop texts"))
    types = found(r"enum ggml_type \{(.*?)GGML_TYPE_COUNT", read(tree, "ggml/include/ggml.h"), "enum ggml_type")[0]
    return {
        "model label": set(found(f"tokenizer_model == {STRING}", vocab, "model labels")) - {"none", "no_vocab"},
        "pre name": set(found(f"tokenizer_pre == {STRING}", vocab, "pre names")),
        "key": set(found(r'"(tokenizer\.[^"]+)"', keys, "tokenizer keys")),
        "stop text": set(found(rf"t\.first == {STRING}", stops, "stop texts")),
        "tensor type": set(found(r"^\s*GGML_TYPE_\w+\s*= (\d+),", types, "tensor types")),
    }


def constant(name: str, source: str) -> str:
    """The value of a Rust constant."""
    return found(rf"const {name}:[^=]*=(.*?);$", source, f"constant {name}")[0]


def ours() -> dict[str, set[str]]:
    """A key can have a star, which stands for any name."""
    facts, labels = read(ROOT, "src/known/llama_cpp.rs"), read(ROOT, "src/known/model_labels.rs")
    names = constant("TABLE", read(ROOT, "src/known/pre_tokenizers.rs"))
    keys, roles = (re.findall(r"[\w.*]+", constant(name, facts)) for name in ("TOKENIZER_KEYS", "KEYED_ROLES"))
    keys += [f"ggml.{form.format(role)}" for role in roles for form in ("{}_token_id", "{}_token_ids", "add_{}_token")]
    stops = constant("STOP_TEXTS", facts) + constant("STOP_TEXTS_UNDER", facts)
    return {
        "model label": {*re.findall(f"name: {STRING}", labels), *re.findall(STRING, constant("UNSUPPORTED", labels))},
        "pre name": {"default", *re.findall(r'\("([\w.-]+)", [A-Z0]', names)},
        "key": {f"tokenizer.{key}" for key in keys},
        "stop text": set(re.findall(STRING, stops)),
        "tensor type": set(re.findall(r"\((\d+),", constant("BLOCKS", read(ROOT, "src/format/gguf/tensors.rs")))),
    }


def lacking(tree: Path) -> list[str]:
    known = ours()

    def is_known(kind: str, name: str) -> bool:
        return name in known[kind] or kind == "key" and any(fnmatchcase(name, key) for key in known[kind])

    return [
        f"{kind}: {name}" for kind, names in theirs(tree).items() for name in sorted(names) if not is_known(kind, name)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tree", type=Path, help="a checkout of llama.cpp")
    tree = parser.parse_args().tree
    try:
        lines = lacking(tree)
    except (OSError, LayoutChanged) as error:
        print(f"error: {error}; pass a llama.cpp source tree, or adapt this script to its layout", file=sys.stderr)
        return 2
    print("\n".join(lines) or "nothing is lacking")
    return 1 if lines else 0


if __name__ == "__main__":
    sys.exit(main())
