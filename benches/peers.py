"""The Python ways to get a tokenizer out of a GGUF, each run as a process of its own."""

import sys
from collections.abc import Callable
from pathlib import Path


def gguf_with_protobuf(source: Path, output: Path) -> None:
    """The least that a script does: it copies the pieces and repairs nothing."""
    from gguf import GGUFReader
    from sentencepiece import sentencepiece_model_pb2

    fields = GGUFReader(source).fields
    model = sentencepiece_model_pb2.ModelProto()
    columns = (fields[f"tokenizer.ggml.{name}"].contents() for name in ("tokens", "scores", "token_type"))
    for text, score, kind in zip(*columns, strict=True):
        model.pieces.add(piece=text, score=score, type=kind)
    output.write_bytes(model.SerializeToString())


def transformers(source: Path, output: Path) -> None:
    from transformers import AutoTokenizer

    AutoTokenizer.from_pretrained(source.parent, gguf_file=source.name).backend_tokenizer.save(str(output))


PEERS: dict[str, Callable[[Path, Path], None]] = {"gguf": gguf_with_protobuf, "transformers": transformers}

if __name__ == "__main__":
    PEERS[sys.argv[1]](Path(sys.argv[2]), Path(sys.argv[3]))
