"""Finds out what a GGUF loses of an original, by running the original.

A setting that changes no id is left out, because restoring it would only change fingerprints.
"""

import itertools
import json
import random
import re
import struct
import subprocess
import zlib
from pathlib import Path

from original import Json, Original, Unfit, load, steps

ROOT = Path(__file__).resolve().parent.parent

# Placeholders that fine-tunes rename.
RESERVED = re.compile(r"(?i:[<\[].*(unused|reserved|extra|dummy|placeholder).*[>\]]|madeupword\d+)|<MASK>|<PAD>")
CHAT_MARKER = re.compile(r"<\|.*\|>")
BYTE = re.compile(r"<0x[0-9A-F]{2}>")

# Characters on which pre-tokenizers are known to differ.
PARTS = [
    *"aAzZ019'.,!?/\\_-<>|`$(éÉßñжЖ中文あア한글कि่٣²½😀…。，\u0301\u200d\u00a0\u3000 \t\n\r",
    "'s",
    "'RE",
    "  ",
    "\n\n",
]


def row(original: Original, pre: str | None, command: list[str]) -> Json:
    """All of a row but its name and source."""
    texts, family = original.texts(), original.family()
    trained = trained_ids(original, texts)
    set_of_trained = set(trained)
    if not trained:
        raise Unfit("it has no ordinary tokens to be recognised by")
    signed = b"".join(texts[id].encode() + b"\xff" for id in trained)
    found: Json = {"family": family, "size": max(texts) + 1, "trained": ranges(trained), "crc32": zlib.crc32(signed)}
    found["last_trained"] = texts[trained[-1]]
    found["trained_are_user_defined"] = trained_type(original) == "user-defined" or None
    found |= order_checksums(original, trained, texts)
    if family == "byte-level-bpe":
        found |= byte_level_settings(original, trained, texts, pre, command)
    elif family == "wordpiece":
        found |= wordpiece_settings(original)
    else:
        found |= piece_settings(original, trained, texts)
    found |= wrapping(original, texts)
    found["written_regardless"] = written_regardless(original, found) or None
    found["tokens"] = in_runs([marker for marker in markers(original, texts) if marker["id"] not in set_of_trained])
    return {key: value for key, value in found.items() if value is not None}


def trained_type(original: Original) -> str:
    """InternLM3's makers retyped every trained piece as user-defined."""
    types = original.piece_types().values()
    return "user-defined" if types and "normal" not in types else "normal"


def trained_ids(original: Original, texts: dict[int, str]) -> list[int]:
    """The tokens that no converter respells and no fine-tune renames."""
    types, added, usual_type = original.piece_types(), original.added(), trained_type(original)
    byte_ids = [id for id, text in texts.items() if BYTE.fullmatch(text)]
    # One of Gemma's byte tokens is a tab in its tokenizer.json.
    byte_span = range(min(byte_ids), min(byte_ids) + 256) if len(byte_ids) > 128 else range(0)

    def is_trained(id: int) -> bool:
        if usual_type == "user-defined" and CHAT_MARKER.fullmatch(texts[id]):
            return False
        is_plain = types.get(id, "normal") == usual_type and id not in added and id not in byte_span
        return is_plain and texts[id] != "" and "\0" not in texts[id] and not RESERVED.fullmatch(texts[id])

    return sorted(filter(is_trained, texts))


def ranges(ids: list[int]) -> list[list[int]]:
    """Each run of consecutive ids, as its first id and the one after its last."""
    runs = [[id for _, id in run] for _, run in itertools.groupby(enumerate(ids), lambda pair: pair[1] - pair[0])]
    return [[run[0], run[-1] + 1] for run in runs]


def order_checksums(original: Original, trained: list[int], texts: dict[int, str]) -> Json:
    """Of the trained tokens' scores, and of their ids in the order in which merges first make them."""
    model = original.document["model"] if original.document else {}
    scores = [piece.score for piece in original.model.pieces] if original.model else None
    if scores is None and model.get("type") == "Unigram":
        scores = [score for _, score in model["vocab"]]
    found = {}
    if scores:
        found["scores_crc32"] = zlib.crc32(struct.pack(f"<{len(trained)}f", *(scores[id] + 0.0 for id in trained)))
    if original.family() == "byte-level-bpe":
        ids = {texts[id]: id for id in trained}
        made = [id for id, _ in itertools.groupby(ids[a + b] for a, b in model["merges"] if a + b in ids)]
        found["merges_crc32"] = zlib.crc32(struct.pack(f"<{len(made)}I", *made))
    return found


def ids_of(document: Json, texts: list[str]) -> list[list[int]]:
    return [encoding.ids for encoding in load(document).encode_batch_fast(texts, add_special_tokens=False)]


def byte_level_settings(
    original: Original, trained: list[int], texts: dict[int, str], pre: str | None, command: list[str]
) -> Json:
    document = original.document
    assert document
    normalizers = [step["type"] for step in steps(document["normalizer"])]
    if normalizers not in ([], ["NFC"], ["NFKC"]):
        raise Unfit(f"a row cannot hold the normalizer {normalizers}")
    if pre is None:
        raise Unfit("pass --pre with the name that llama.cpp's converter gives to this model")
    words = load(document).decode_batch([[id] for id in trained])
    chance = random.Random(0)
    probes = words + ["".join(chance.choices(parts, k=6)) for parts in (words, PARTS) for _ in range(10_000)]
    expected = ids_of(document, probes)

    call = [*command, str(ROOT / "testdata/gpt2.gguf"), "--pre", pre, "--to", "json", "-o", "-", "--quiet"]
    named = json.loads(subprocess.run(call, stdout=subprocess.PIPE, check=True).stdout)["pre_tokenizer"]
    for text, ours, theirs in zip(probes, ids_of(document | {"pre_tokenizer": named}, probes), expected, strict=True):
        if ours != theirs:
            raise Unfit(f"{pre} splits {text!r} otherwise; pass another --pre, or add one to pre_tokenizers.rs")

    model = document["model"]
    flipped = document | {"model": model | {"ignore_merges": not model["ignore_merges"]}}
    by_id = document | {"model": model | {"merges": all_splits([texts[id] for id in trained])}}
    if original.ranks is not None and len(original.ranks) < len(trained):
        raise Unfit("the rank file has fewer tokens than the tokenizer.json")
    return {
        "pre": pre,
        "normalizer": next(iter(normalizers), None),
        "ignore_merges": model["ignore_merges"] if ids_of(flipped, probes) != expected else None,
        "merge_order": "ids" if ids_of(by_id, probes) == expected else None,
        "has_rank_file": original.ranks is not None or None,
    }


def all_splits(tokens: list[str]) -> list[list[str]]:
    """The merges that join tokens in the order of this list."""
    known = set(tokens)
    cuts = ([text[:at], text[at:]] for text in tokens for at in range(len(text) - 1, 0, -1))
    return [cut for cut in cuts if cut[0] in known and cut[1] in known]


def wordpiece_settings(original: Original) -> Json:
    assert original.document
    normalizer = original.document["normalizer"]
    if normalizer["type"] != "BertNormalizer" or not (normalizer["clean_text"] and normalizer["handle_chinese_chars"]):
        raise Unfit("a row cannot hold this normalizer")
    lowercase, strips = normalizer["lowercase"], normalizer["strip_accents"]
    return {"lowercase": lowercase, "strip_accents": lowercase if strips is None else strips}


def piece_settings(original: Original, trained: list[int], texts: dict[int, str]) -> Json:
    if original.model:
        has_charsmap = bool(original.model.normalizer_spec.precompiled_charsmap)
    else:
        assert original.document
        has_charsmap = any(step["type"] == "Precompiled" for step in steps(original.document["normalizer"]))
    files = [Original(model=original.model), Original(document=original.document)]
    prefixes = {file.pieces_of("a")[0].startswith("▁") for file in files if file.model or file.document}
    return {
        # Where the two files disagree, nothing is known.
        "add_dummy_prefix": prefixes.pop() if len(prefixes) == 1 else None,
        "remove_extra_whitespaces": original.pieces_of("a  a") == original.pieces_of("a a"),
        "has_charsmap": has_charsmap or None,
        "merge_order": piece_order(original, trained, texts) if original.family() == "sentencepiece-bpe" else None,
    }


def piece_order(original: Original, trained: list[int], texts: dict[int, str]) -> str | None:
    """How the scores can be rebuilt from the ids, if they can."""
    if original.model:
        ranks = {piece.piece: -piece.score for piece in original.model.pieces}
    else:
        assert original.document
        merges = list(enumerate(original.document["model"]["merges"]))
        ranks = {left + right: rank for rank, (left, right) in reversed(merges)}
    merged = [texts[id] for id in trained if len(texts[id]) > 1 and texts[id] in ranks]
    words = [ranks[text] for text in merged if text.strip("▁")]
    spaces = [ranks[text] for text in merged if not text.strip("▁")]

    def rises(values: list[float]) -> bool:
        return all(a < b for a, b in itertools.pairwise(values))

    if rises(words) and all(rank > words[-1] for rank in spaces):
        return "ids-then-spaces"
    return "ids" if rises([ranks[text] for text in merged]) else None


def wrapping(original: Original, texts: dict[int, str]) -> Json:
    """What goes around a text. A tokenizer.model alone does not say."""
    config, ids = original.config or {}, {text: id for id, text in texts.items()}
    found: Json = {}
    for role in ("bos", "eos"):
        token = config.get(f"{role}_token")
        found[role] = ids.get(token["content"] if isinstance(token, dict) else token or "")
        found[f"add_{role}"] = config.get(f"add_{role}_token")
    if original.document:
        encoding = load(original.document).encode("a")
        for role, at in (("bos", 0), ("eos", -1)):
            is_added = encoding.sequence_ids[at] is None
            found[role] = encoding.ids[at] if is_added else found[role]
            if found[f"add_{role}"] is None:
                found[f"add_{role}"] = is_added
    return found


def written_regardless(original: Original, found: Json) -> dict[str, str]:
    """The keys that a converter fills from something other than what the original does, and that converter."""
    config, keys = original.config, {}
    # Ollama (convert/tokenizer.go) writes false where the config has no such field.
    for role in ("bos", "eos"):
        if config and found.get(f"add_{role}") and f"add_{role}_token" not in config:
            keys[f"add_{role}_token"] = "Ollama"
    # llama.cpp's converter copies the config's setting, also where the class of the tokenizer ignores it.
    prefixes = {(config or {}).get("add_prefix_space"), found.get("add_dummy_prefix")}
    if prefixes == {True, False}:
        keys["add_space_prefix"] = "llama.cpp"
    # From a tokenizer.json, its _xlmroberta_set_vocab takes this one from clean_up_tokenization_spaces.
    texts = original.texts()
    first_tokens = [texts.get(id) for id in range(4)]
    if found.get("remove_extra_whitespaces") and first_tokens == ["<s>", "<pad>", "</s>", "<unk>"]:
        keys["remove_extra_whitespaces"] = "llama.cpp"
    return {f"tokenizer.ggml.{key}": converter for key, converter in keys.items()}


def markers(original: Original, texts: dict[int, str]) -> list[Json]:
    """The added tokens, and the pieces that are not trained."""
    added, flags = original.added(), effective_flags(original)
    types = {
        id: kind
        for id, kind in original.piece_types().items()
        if kind in ("unknown", "control", "user-defined") or kind == "normal" and id in added
    }
    entries = []
    for id in sorted(types.keys() | added.keys()):
        entry = {"id": id, "text": texts[id], "piece": types.get(id), "special": added.get(id, {}).get("special")}
        entries.append({key: value for key, value in entry.items() if value is not None} | flags.get(id, {}))
    return entries


def effective_flags(original: Original) -> dict[int, Json]:
    """For each added token, the flags without which some text gets other ids."""
    document = original.document
    if document is None:
        return {}
    family, tokens = original.family(), document["added_tokens"]

    def usual(token: Json, flag: str) -> bool:
        return flag == "normalized" and family == "wordpiece" and not token["special"]

    found: dict[int, Json] = {}
    # gguf2spm spells a SentencePiece normalizer in its own way, which decides `normalized` there.
    for flag in ["lstrip", "rstrip", "single_word"] + ["normalized"] * (family in ("byte-level-bpe", "wordpiece")):
        unusual = [token for token in tokens if token[flag] != usual(token, flag)]
        if not unusual:
            continue
        forms = ["a {0} b", "a{0}b", "a  {0}\n\nb", "{0}\u0338", "{0}{0}", "{1}", "{2}{0}{2}"]
        # A token that takes in whitespace competes with the tokens for runs of spaces.
        strips = next((token["content"] for token in tokens if token["lstrip"] or token["rstrip"]), "")
        contents = [token["content"] for token in unusual]
        probes = [form.format(text, text.swapcase(), strips) for text in contents for form in forms]
        plain = document | {"added_tokens": [token | {flag: usual(token, flag)} for token in tokens]}
        differs = [a != b for a, b in zip(ids_of(document, probes), ids_of(plain, probes), strict=True)]
        for at, token in enumerate(unusual):
            if any(differs[at * len(forms) : (at + 1) * len(forms)]):
                found.setdefault(token["id"], {})[flag] = token[flag]
    return found


def in_runs(entries: list[Json]) -> list[Json]:
    """Joins tokens such as <unused0> to <unused98> into one entry, the first, with a count."""
    runs: list[Json] = []
    for entry in entries:
        count = runs[-1].get("count", 1) if runs else 0
        first = {key: value for key, value in runs[-1].items() if key != "count"} if runs else None
        if first and entry == first | {"id": first["id"] + count, "text": counted_on(first["text"], count)}:
            runs[-1]["count"] = count + 1
        else:
            runs.append(entry)
    return runs


def counted_on(text: str, step: int) -> str | None:
    """The text with its last number raised by `step`."""
    parts = re.fullmatch(r"(.*?)([0-9]{1,9})([^0-9]*)", text)
    return f"{parts[1]}{int(parts[2]) + step:0{len(parts[2])}}{parts[3]}" if parts else None
