"""How often the approximate SentencePiece model of a byte-level GGUF gives the ids of its tokenizer.json."""

import argparse
import subprocess
from pathlib import Path

import sentencepiece
import tokenizers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--text", nargs="+", type=Path, required=True, help="files whose non-empty lines are encoded")
    parser.add_argument("--binary", default="target/release/gguf2spm")
    args = parser.parse_args()
    texts = [[line for line in path.read_text(encoding="utf-8-sig").splitlines() if line] for path in args.text]
    print(
        "| |",
        " | ".join(f"{path.name} ({len(lines):,} lines)" for path, lines in zip(args.text, texts, strict=True)),
        "|",
    )
    for model in args.models:
        spm, json = (
            subprocess.check_output([args.binary, model, "--approximate", "--to", to, "-o", "-", "-q"])
            for to in ("spm", "json")
        )
        approximate, exact = (
            sentencepiece.SentencePieceProcessor(model_proto=spm),
            tokenizers.Tokenizer.from_buffer(json),
        )
        agreeing = [
            sum(approximate.encode(line) == exact.encode(line, add_special_tokens=False).ids for line in lines)
            for lines in texts
        ]
        print(
            f"| {model} |",
            " | ".join(f"{count / len(lines):.1%}" for count, lines in zip(agreeing, texts, strict=True)),
            "|",
        )


if __name__ == "__main__":
    main()
