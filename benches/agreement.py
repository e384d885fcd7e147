"""How often a byte-level BPE, written as a SentencePiece model, gives the ids of its tokenizer.json.

Each model is converted by gguf2spm and, if that is installed, by litert-torch. Its converter needs none of
that package's heavy dependencies: `pip install --no-deps litert-torch==0.10.0`.

The table in docs/converting.md was measured with sentencepiece 0.2.3 and tokenizers 0.23.3. Its texts are Natsume
Soseki's "Botchan" in English and "Wagahai wa Neko de Aru" in Japanese, Python 3.11's standard library, the source of
the tokenizers 0.23 crate, and the READMEs of this project's dependencies.
"""

import argparse
import glob
import importlib.metadata
import random
import runpy
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import sentencepiece
import tokenizers
import transformers
from sentencepiece import sentencepiece_model_pb2

BLOCK_LINES = 8
LONGEST_LINE = 400
PEER_FILE = "litert_torch/generative/tools/tokenizer_to_sentencepiece_lib.py"

# Takes a model's file and the folder that transformers loads it from, and gives a tokenizer.model.
Converter = Callable[[Path, str], bytes]


def blocks(pattern: str, count: int, seed: int) -> list[str]:
    """Blocks that start at random lines of the files that match."""
    texts = (Path(name).read_text(encoding="utf-8-sig") for name in sorted(glob.glob(pattern)))
    lines = [line for text in texts for line in text.splitlines(keepends=True) if len(line) < LONGEST_LINE]
    starts = range(len(lines) - BLOCK_LINES + 1)
    if not starts:
        raise SystemExit(f"{pattern}: fewer than {BLOCK_LINES} lines")
    return ["".join(lines[at : at + BLOCK_LINES]) for at in random.Random(seed).sample(starts, min(count, len(starts)))]


def converters(binary: str) -> dict[str, Converter]:
    found: dict[str, Converter] = {
        "gguf2spm": lambda model, _: (
            subprocess.run([binary, model, "--approximate", "-o", "-"], check=True, capture_output=True).stdout
        )
    }
    try:
        peer = importlib.metadata.distribution("litert-torch")
    except importlib.metadata.PackageNotFoundError:
        print("litert-torch is not installed, so it is left out.\n")
        return found
    # Importing the package would import torch.
    convert = runpy.run_path(str(peer.locate_file(PEER_FILE)))["convert"]
    found[f"litert-torch {peer.version}"] = lambda _, folder: convert(
        transformers.AutoTokenizer.from_pretrained(folder)
    )
    return found


def without_nul(file: bytes) -> bytes:
    """litert-torch writes pieces with a NUL, which sentencepiece 0.2.3 refuses. No text here has one."""
    model = sentencepiece_model_pb2.ModelProto.FromString(file)
    for number, piece in enumerate(model.pieces):
        if "\0" in piece.piece:
            piece.piece = f"<nul {number}>"
    return bytes(model.SerializeToString())


def shares(file: bytes, sets: list[list[str]], expected: list[list[list[int]]]) -> list[str]:
    try:
        processor = sentencepiece.SentencePieceProcessor(model_proto=without_nul(file))
    except RuntimeError as error:
        print(error, file=sys.stderr)
        return ["does not load"] * len(sets)
    return [
        f"{sum(a == b for a, b in zip(processor.encode(texts), ids, strict=True)) / len(texts):.1%}"
        for texts, ids in zip(sets, expected, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--text", nargs="+", required=True, help="for each column, a file or a quoted glob pattern")
    parser.add_argument("--blocks", type=int, default=1000, help="how many blocks a column has")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--binary", default="target/release/gguf2spm")
    args = parser.parse_args()
    sets = [blocks(pattern, args.blocks, args.seed) for pattern in args.text]
    contenders = converters(args.binary)
    print("| Model | Converter |", " | ".join(Path(pattern).name for pattern in args.text), "| Time |")
    print("|---|---|" + "--:|" * (len(sets) + 1))
    for model in args.models:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([args.binary, model, "--to", "hf", "-o", folder, "-q"], check=True)
            exact = tokenizers.Tokenizer.from_file(str(Path(folder) / "tokenizer.json"))
            expected = [
                [each.ids for each in exact.encode_batch_fast(texts, add_special_tokens=False)] for texts in sets
            ]
            for name, convert in contenders.items():
                start = time.perf_counter()
                file = convert(model, folder)
                seconds = time.perf_counter() - start
                cells = " | ".join(shares(file, sets, expected))
                print(f"| {model} | {name} | {cells} | {seconds:.2f} s |", flush=True)


if __name__ == "__main__":
    main()
