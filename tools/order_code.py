"""Writes src/code_order.ld, the linker script that puts the functions that run together side by side.

    python3 tools/order_code.py mistral.gguf t5.gguf qwen.gguf

A conversion runs a twentieth of the command's code. Linux maps code in pieces of 64 KB or more, so where that
twentieth is scattered, half of the code ends up in memory. This script converts the given models under valgrind and
lists the functions that ran. Those that only `encode` adds, with a SentencePiece model, get a list of their own.
A list that is out of date costs some memory and nothing else.
"""

import argparse
import json
import re
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# A generic function has one name for all its copies. These crates hold many copies and take no part in a conversion.
IDLE = ["clap_complete", "fancy_regex", "indicatif", "minijinja", "regex", "rustls", "tokenizers", "ureq"]
# The standard library comes compiled, with names of another form, and is small enough to take whole.
STANDARD = ["alloc-", "compiler_builtins-", "core-", "std"]
# Names end in a hash, which differs from build to build.
FUNCTION = re.compile(r"^fn=(_ZN\S+17h)[0-9a-f]{16}E", re.MULTILINE)
LINES = "A line to encode, with ünusual 文字.\n" * 100

SCRIPT = """\
/* Written by tools/order_code.py, which says what it is for. */
SECTIONS {{
  .text.idle : {{ {idle} }}
  .text.converting : {{
    *crt*.o(.text*) *(.text.main .text.*___rustc*) {standard}
    *(
{converting}
    )
  }}
  .text.encoding : {{
    *(
{encoding}
    )
  }}
}} INSERT AFTER .text;
"""


def build() -> str:
    """The path of a release build with symbols."""
    command = ["cargo", "build", "--locked", "--profile", "quick", "--message-format", "json-render-diagnostics"]
    lines = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    return next(str(path) for line in lines if (path := json.loads(line).get("executable")))


def functions_run(*command: str | Path) -> set[str]:
    with tempfile.TemporaryDirectory() as folder:
        valgrind = ["valgrind", "--quiet", "--tool=callgrind", "--demangle=no", "--compress-strings=no"]
        arguments = [*valgrind, "--callgrind-out-file=calls", *command]
        subprocess.run(arguments, cwd=folder, input=LINES.encode(), stdout=subprocess.DEVNULL, check=True)
        return set(FUNCTION.findall(Path(folder, "calls").read_text()))


def sections_of(functions: set[str]) -> str:
    return "\n".join(f"      .text.*{name}*" for name in sorted(functions))


def code_of(crates: list[str]) -> str:
    return " ".join(f"*/lib{crate}*.rlib:*(.text*)" for crate in crates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bpe", type=Path, help="a GGUF with a known SentencePiece BPE vocabulary")
    parser.add_argument("unigram", type=Path, help="a GGUF with a known SentencePiece unigram vocabulary")
    parser.add_argument("byte_level", type=Path, help="a GGUF with a known byte-level BPE vocabulary")
    args = parser.parse_args()
    binary, pieces = build(), [args.bpe.resolve(), args.unigram.resolve()]
    conversions = [(model, output) for model in pieces for output in ("tokenizer.model", "tokenizer.json")]
    conversions.append((args.byte_level.resolve(), "tokenizer.json"))
    converting = {name for model, output in conversions for name in functions_run(binary, model, "-o", output)}
    encoding = {name for model in pieces for name in functions_run(binary, "encode", model)} - converting
    script = SCRIPT.format(
        idle=code_of(IDLE),
        standard=code_of(STANDARD),
        converting=sections_of(converting),
        encoding=sections_of(encoding),
    )
    (ROOT / "src/code_order.ld").write_text(script)


if __name__ == "__main__":
    main()
