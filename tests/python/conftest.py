import json
from pathlib import Path

import pytest

TESTDATA = Path(__file__).resolve().parents[2] / "testdata"


@pytest.fixture
def testdata():
    return TESTDATA


@pytest.fixture
def rows():
    """Each text with its ids under every original."""
    return json.loads((TESTDATA / "ids.json").read_text(encoding="utf-8"))
