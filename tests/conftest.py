import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("quick")

DATA = Path(os.environ.get("AI_SDK_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(autouse=True)
def no_provider_settings(monkeypatch):
    """A developer's own keys and servers must not reach a test."""
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_BASE_URL", "_API_BASE")) or name == "OPENAI_MODEL":
            monkeypatch.delenv(name)


@pytest.fixture
def real_data():
    """Reads a JSONL file of recorded runs, or skips the test if there is none."""

    def read(name):
        if not (DATA / name).exists():
            pytest.skip(f"{name} is not in {DATA}; set AI_SDK_TEST_DATA to its folder")
        return [json.loads(line) for line in (DATA / name).read_bytes().splitlines()]

    return read
