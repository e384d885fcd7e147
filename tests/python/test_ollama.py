"""`fix` writes a model back into a store, judged by the real Ollama on loopback."""

import json
import os
import shutil
import socket
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gguf2spm
import pytest

pytestmark = [
    pytest.mark.skipif(
        not shutil.which("ollama") and not os.environ.get("GGUF2SPM_NEEDS_OLLAMA"), reason="ollama is not on the PATH"
    ),
    pytest.mark.filterwarnings("ignore::gguf2spm.ConversionWarning"),
]

Ask = Callable[..., Any]


@pytest.fixture
def ask(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Ask]:
    """Starts a server with a home and a store of its own, and gives a function that calls its API."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{free.getsockname()[1]}"
    settings = {"HOME": tmp_path, "OLLAMA_MODELS": tmp_path / "store", "OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": 1}
    # With itself for a proxy, nothing that the server asks for leaves the machine.
    settings |= {"HTTPS_PROXY": f"http://{host}", "NO_PROXY": "127.0.0.1"}
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(path: str, **body: object) -> Any:
        with direct.open(f"http://{host}/api/{path}", json.dumps(body).encode() if body else None, timeout=60) as reply:
            return json.load(reply)

    with subprocess.Popen(["ollama", "serve"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 60
            while True:
                try:
                    call("version")
                    break
                except OSError:
                    assert server.poll() is None and time.monotonic() < deadline, "ollama did not start"
                    time.sleep(0.1)
            yield call
        finally:
            server.kill()


def test_ollama_lists_and_shows_the_mended_model(ask: Ask, testdata: Path, tmp_path: Path) -> None:
    shutil.copy(testdata / "llama.gguf", tmp_path / "model.gguf")
    lines = ["FROM ./model.gguf", "TEMPLATE {{ .Prompt }}</s>", "SYSTEM Be brief.", "PARAMETER stop </s>"]
    (tmp_path / "Modelfile").write_text("\n".join(lines))
    subprocess.run(["ollama", "create", "tiny"], cwd=tmp_path, check=True, capture_output=True)
    assert "-o ollama://tiny-fixed" in str(gguf2spm.check("ollama://tiny")["faults"][0]["fix"])

    assert gguf2spm.fix("ollama://tiny", "ollama://tiny-fixed", tokens={"pad": "<unk>"})["written"]
    assert sorted(model["name"] for model in ask("tags")["models"]) == ["tiny-fixed:latest", "tiny:latest"]
    old, new = (ask("show", model=name, verbose=True) for name in ("tiny", "tiny-fixed"))
    assert (new["template"], new["system"], new["parameters"]) == (old["template"], "Be brief.", old["parameters"])
    assert new["model_info"]["tokenizer.ggml.padding_token_id"] == 0
    assert new["model_info"]["tokenizer.ggml.token_type"] != old["model_info"]["tokenizer.ggml.token_type"]

    # The layers that the two share outlive the old model.
    subprocess.run(["ollama", "rm", "tiny"], check=True, capture_output=True)
    assert ask("show", model="tiny-fixed")["system"] == "Be brief."
    assert gguf2spm.check("ollama://tiny-fixed")["sound"]
