"""Measures gguf2spm beside cp, llama.cpp and the Python tools, and prints Markdown tables.

A peer that is not installed is left out. docs/performance.md explains the method.
"""

import argparse
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from pathlib import Path

import files
from encoders import ENCODERS
from timing import Contender, race

ROOT = Path(__file__).resolve().parent.parent
PARTS = ("convert", "peers", "encode", "extremes", "scale", "check", "zoo", "prune", "fix")
# For each flag that names a GGUF: the real model that it is meant for, and how one of that size is generated.
MODELS = {
    "llama": ("Mistral 7B", files.sentencepiece_bpe, 32_000),
    "large-llama": ("Gemma 2", files.sentencepiece_bpe, 256_000),
    "small-t5": ("T5", files.unigram, 32_000),
    "t5": ("XLM-R", files.unigram, 250_000),
    "gpt2": ("Qwen 2.5", files.byte_level_bpe, 152_000),
    "llama-3": ("Llama 3.2", files.byte_level_bpe, 128_000),
    "large-gpt2": ("GPT-OSS", files.byte_level_bpe, 200_000),
}
CONVERSIONS = [
    ("llama", "out.model"),
    ("t5", "out.model"),
    ("large-llama", "out.model"),
    ("gpt2", "out.json"),
    ("large-gpt2", "out.json"),
    ("large-llama", "out.json"),
]


class Benchmark:
    def __init__(self, args: argparse.Namespace, work: Path) -> None:
        self.args, self.work = args, work
        self.llama = self.model("llama")

    def model(self, label: str) -> Path:
        given: Path | None = getattr(self.args, label.replace("-", "_"))
        (_, generate, tokens), path = MODELS[label], given or self.work / f"{label}.gguf"
        return path if given or path.exists() else generate(path, tokens)

    def corpus(self, megabytes: int) -> Path:
        """Text that does not repeat, as far as it goes: the prose of `--text`, then Python's standard library."""
        library = Path(sysconfig.get_path("stdlib"))
        sources = [path for path in sorted(library.rglob("*.py")) if "site-packages" not in path.parts]
        texts = dict.fromkeys(path.read_text("utf-8-sig", "ignore") for path in [*self.args.text, *sources])
        path = self.work / f"corpus{megabytes}.txt"
        path.write_text("".join(texts).encode()[: megabytes * 10**6].decode(errors="ignore"), encoding="utf-8")
        return path

    def ours(self, source: Path, output: str, name: str = "gguf2spm") -> Contender:
        return Contender(name, [self.args.binary, source, "-o", self.work / output], self.work / output)

    def python_peer(self, name: str, peer: str, needs: str, *paths: Path) -> list[Contender]:
        is_installed = subprocess.run([self.args.python, "-c", f"import {needs}"], capture_output=True).returncode == 0
        return [Contender(name, [self.args.python, ROOT / "benches/peers.py", peer, *paths])] if is_installed else []

    def conversions(self) -> Iterator[tuple[str, Path, str]]:
        for label, output in CONVERSIONS:
            # A copy of a read-only file would be read-only, and could not be replaced in place.
            source = Path(shutil.copyfile(self.model(label), self.work / "source.gguf"))
            yield f"{label} ({source.stat().st_size / 1e6:.1f} MB) to {output}", source, output

    def convert(self) -> None:
        for title, source, output in self.conversions():
            contenders = [
                Contender("cp", ["cp", source, self.work / "copy"], self.work / "copy"),
                self.ours(source, output),
                self.ours(files.unrecognised(self.work / "other.gguf", source), output, "gguf2spm, unrecognised"),
            ]
            race(title, contenders, self.args.rounds)
            replacing = [Contender(each.name, each.command) for each in contenders[:2]]
            race(f"{title}, replacing the output", replacing, self.args.rounds)

    def peers(self) -> None:
        for title, source, output in self.conversions():
            contenders, paths = [self.ours(source, output)], (source, self.work / "peer")
            if shutil.which("llama-tokenize"):
                command: list[str | Path] = ["llama-tokenize", "-m", source, "-p", "", "--log-disable"]
                contenders.append(Contender("llama.cpp, loading the vocabulary", command))
            if output == "out.model":
                contenders += self.python_peer("gguf + protobuf", "gguf", "gguf, sentencepiece", *paths)
            else:
                contenders += self.python_peer("transformers", "transformers", "transformers, torch", *paths)
            race(title, contenders, 3)

    def encode(self) -> None:
        text, line, clock = self.corpus(17), self.work / "line.txt", self.work / "seconds"
        line.write_text("The quick brown fox jumps over the lazy dog.\n")
        for label in ("gpt2", "llama-3", "llama", "small-t5"):
            binary, model, converted = self.args.binary, self.model(label), self.work / "peer.json"
            subprocess.run([binary, model, "-o", converted], check=True, capture_output=True)
            # Each peer gets the tokenizer.json that was published, if it lies beside the GGUF.
            published = model.with_name("original.json")
            script = [self.args.encoders_python, ROOT / "benches/encoders.py"]
            for source, title in [(text, f"{text.stat().st_size / 1e6:.0f} MB"), (line, "one line")]:
                paths = [published if published.exists() else converted, source, clock]
                contenders = [
                    Contender("gguf2spm count", [binary, "count", model, source]),
                    Contender("gguf2spm encode", [binary, "encode", model], stdin=source),
                    *(Contender(name, [*script, name, *paths], clock=clock) for name in ENCODERS),
                ]
                race(f"Loading {label} and encoding {title}", contenders, self.args.rounds, fewest=5)

    def check(self) -> None:
        for label in ("llama", "t5", "gpt2"):
            counts, binary = (100_000, 1_000_000), self.args.binary
            models = {count: MODELS[label][1](self.work / f"{count}.gguf", count) for count in counts}
            for command, inputs in [("check", 1), ("compare", 2)]:
                contenders = [
                    Contender(f"{count:,} tokens", [binary, command, *[model] * inputs], codes=(0, 1))
                    for count, model in models.items()
                ]
                race(f"{command} with ten times the tokens, {label}", contenders, 5)

    def extremes(self) -> None:
        """Vocabularies on which a careless algorithm is quadratic."""
        binary, contenders = self.args.binary, []
        for count in (500, 5000):
            model = files.with_markers(self.work / f"markers{count}.gguf", count)
            contenders.append(Contender(f"{count:,} USER_DEFINED pieces", [binary, "compare", model, model]))
        race("Comparing a model with itself", contenders, 20)
        model = files.with_long_piece(self.work / "long.gguf")
        contenders = [Contender(f"{n:,} hyphens", [binary, "encode", model, "--", "-" * n]) for n in (9000, 90_000)]
        race("Encoding with a piece of 7,000 hyphens", contenders, 20)
        chains = [files.chain(self.work / f"chain{longest}.gguf", longest) for longest in (2530, 7999)]
        contenders = [self.ours(chain, "out.json", f"{chain.stat().st_size / 1e6:.1f} MB") for chain in chains]
        race('"a", "aa" and so on to out.json', contenders, 3)

    def scale(self) -> None:
        huge = files.sparse(self.work / "huge.gguf", self.llama, 40 << 30)
        race(
            "A 40 GB file",
            [self.ours(self.llama, "out.model", "bare header"), self.ours(huge, "out.model", "40 GB")],
            self.args.rounds,
        )
        sources = {count: files.unigram(self.work / f"{count}.gguf", count) for count in (250_000, 2_500_000)}
        names = {count: f"{count:,} tokens ({source.stat().st_size / 1e6:.1f} MB)" for count, source in sources.items()}
        race(
            "Ten times the tokens",
            [self.ours(sources[count], "out.model", names[count]) for count in sources],
            self.args.rounds,
        )

    def zoo(self) -> None:
        models = [files.sparse(self.work / f"zoo/{n}/model.gguf", self.llama, 4 << 30) for n in range(1000)]
        # Links spare the disk. Each still counts as a model.
        for n in range(10_000):
            (self.work / f"zoo10/{n}").mkdir(parents=True)
            os.link(models[n % 1000], self.work / f"zoo10/{n}/model.gguf")
        binary, out = self.args.binary, self.work / "zoo-out"
        loop = 'cd "$1"; for f in */model.gguf; do "$0" "$f" -o "$2/$f/tokenizer.model" || exit; done'
        contenders = [
            Contender("shell loop, 1,000 models", ["sh", "-c", loop, binary, self.work / "zoo", out], out),
            Contender("batch, 1,000 models", [binary, "batch", self.work / "zoo", "-o", out], out),
            Contender("batch, 10,000 models", [binary, "batch", self.work / "zoo10", "-o", out], out),
        ]
        race("A zoo of sparse 4 GB files", contenders, 3)

    def prune(self) -> None:
        contenders = []
        for megabytes in (2, 20):
            corpus = self.corpus(megabytes)
            command = [self.args.binary, "prune", self.llama, "--corpus", corpus, "-o", self.work / "out.model"]
            contenders.append(Contender(f"{megabytes} MB", command))
        race("Pruning by a corpus", contenders, 3)

    def fix(self) -> None:
        for label in ("llama", "gpt2"):
            self.fix_one(label)

    def fix_one(self, label: str) -> None:
        model = files.with_tensors(self.work / "model.gguf", self.model(label), 12 * 10**8)
        out = self.work / "fixed.gguf"
        template = self.work / "chat.jinja"
        template.write_text("{% for message in messages %}{{ message.content + eos_token }}{% endfor %}")
        contenders = [
            Contender("cp", ["cp", model, out], out),
            Contender("cp, then sync", ["sh", "-c", 'cp "$0" "$1" && sync "$1"', model, out], out),
            Contender("gguf2spm fix", [self.args.binary, "fix", model, "-o", out, "--chat-template", template], out),
        ]
        peer = [self.args.python, "-m", "gguf.scripts.gguf_new_metadata"]
        if subprocess.run([*peer, "--help"], capture_output=True).returncode == 0:
            command = [*peer, model, out, "--chat-template", template.read_text(), "--force"]
            contenders.append(Contender("gguf-new-metadata", command, out))
        race(f"A new chat template for a 1.2 GB model, {label}", contenders, 7, fewest=7)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="the parts to run")
    parser.add_argument("--binary", type=Path, help="the command to measure [default: build it]")
    for label, (model, _, _) in MODELS.items():
        parser.add_argument(
            f"--{label}",
            type=lambda path: Path(path).resolve(),
            help=f"a GGUF such as that of {model} [default: generate one]",
        )
    parser.add_argument(
        "--text", type=Path, nargs="+", default=[ROOT / "testdata/text.txt"], help="the prose of the corpus"
    )
    parser.add_argument("--python", default=sys.executable, help="the Python that has the peers' packages")
    parser.add_argument("--encoders-python", default=sys.executable, help="the Python with benches/requirements.txt")
    parser.add_argument("--rounds", type=int, default=200, help="the most runs of each command")
    args = parser.parse_args()
    if not args.binary:
        subprocess.run(["cargo", "build", "--release", "--locked"], cwd=ROOT, check=True)
    args.binary = (
        args.binary or Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release/gguf2spm"
    ).resolve()
    with tempfile.TemporaryDirectory() as work:
        benchmark = Benchmark(args, Path(work))
        for part in args.only:
            getattr(benchmark, part)()


if __name__ == "__main__":
    main()
