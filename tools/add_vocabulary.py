"""Adds a model to the table of known vocabularies, from its original tokenizer files.

Example:
  python tools/add_vocabulary.py "Qwen 3" tokenizer.json tokenizer_config.json --pre qwen2 --source Qwen/Qwen3-8B
"""

import argparse
import json
import re
import shlex
import sys
from pathlib import Path

import measure
from original import Json, Original, Unfit

ROWS = measure.ROOT / "src/known/vocabularies"
MANUAL = measure.ROOT / "docs/vocabularies.md"
WRAPPING = ["bos", "eos", "add_bos", "add_eos", "written_regardless"]
TABLE_HEAD = "| Recognised as | Family | Tokens | Also | Made from |\n|---|---|--:|---|---|\n"


def add(name: str, source: str, facts: Json, rows: Path) -> Path:
    """Writes a new row, or names the model in a row that says the same."""
    path = rows / (re.sub(r"[^a-z0-9.]+", "-", name.lower()).strip("-") + ".json")
    for other_path in sorted(set(rows.glob("*.json")) - {path}):
        other = json.loads(other_path.read_bytes())
        if appearance(other) != appearance(facts):
            continue
        differing = [key for key in facts.keys() | other.keys() if facts.get(key) != other.get(key)]
        # A GGUF has keys of its own for the wrapping.
        if set(differing) - {"name", "source", "also", "has_rank_file", *WRAPPING}:
            raise Unfit(f"it has the tokens of {other['name']} but other settings, and no file could tell them apart")
        other["also"] = other.get("also", {}) | {name: source}
        write(other_path, other | {key: facts[key] for key in facts.keys() & {"has_rank_file"}})
        return other_path
    write(path, {"name": name, "source": source} | facts)
    return path


def appearance(row: Json) -> list[object]:
    """What a GGUF shows of a row."""
    tokens = {
        (token["id"] + step, measure.counted_on(token["text"], step) or token["text"])
        for token in row["tokens"]
        for step in range(token.get("count", 1))
    }
    return [row["trained"], row["crc32"], row.get("pre"), tokens]


def write(path: Path, row: Json) -> None:
    def compact(value: object) -> str:
        return json.dumps(value, ensure_ascii=False)

    fields = [f"{compact(key)}: {compact(value)}" for key, value in row.items() if key != "tokens"]
    tokens = ",".join(f"\n    {compact(token)}" for token in row["tokens"])
    path.write_text("{\n  " + ",\n  ".join([*fields, f'"tokens": [{tokens}\n  ]']) + "\n}\n", "utf-8", newline="\n")


def list_rows(rows: Path, manual: Path) -> None:
    """Renews the index that the program reads, and the table in the manual."""
    index, table = "// tools/add_vocabulary.py writes this list.\n&[\n", TABLE_HEAD
    for path in sorted(rows.glob("*.json"), key=lambda path: path.stem):
        row = json.loads(path.read_bytes())
        last = "".join(c if c.isascii() and c.isalnum() else f"\\u{{{ord(c):x}}}" for c in row["last_trained"])
        index += f'    ({row["trained"][-1][1] - 1}, "{last}", include_str!("{path.name}")),\n'
        also = ", ".join(row.get("also", {}))
        table += f"| {row['name']} | {row['family']} | {row['size']:,} | {also} | {row['source']} |\n"
    (rows / "index.rs").write_text(index + "]\n", "utf-8", newline="\n")
    manual.write_text(manual.read_text("utf-8").partition(TABLE_HEAD)[0] + table, "utf-8", newline="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", help="what reports call the model")
    parser.add_argument("files", nargs="+", type=Path, help="tokenizer.json, tokenizer.model, a config, a rank file")
    parser.add_argument("--source", required=True, help="where the files are published")
    parser.add_argument("--pre", help="for byte-level BPE: its tokenizer.ggml.pre, which is checked against the files")
    parser.add_argument("--command", default="cargo run --quiet --", help="how to run gguf2spm")
    parser.add_argument("--rows", type=Path, default=ROWS, help="the folder of rows")
    parser.add_argument("--manual", type=Path, default=MANUAL, help="the page that lists them")
    args = parser.parse_args()
    try:
        facts = measure.row(Original.read(args.files), args.pre, shlex.split(args.command))
        path = add(args.name, args.source, facts, args.rows)
    except Unfit as error:
        sys.exit(f"error: {args.name}: {error}")
    list_rows(args.rows, args.manual)
    print(f"wrote {path}")


if __name__ == "__main__":
    main()
