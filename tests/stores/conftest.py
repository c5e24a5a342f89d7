import os
import tempfile
from pathlib import Path

import pytest

from ai_sdk import InMemoryStateStore, JsonlStateStore, PostgresStateStore
from ai_sdk.cluster.services import Postgres

POSTGRES = pytest.param("postgres", marks=pytest.mark.system)


@pytest.fixture(scope="session")
def postgres():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o711)  # under root, the server runs as another account
        with Postgres(Path(folder)) as server:
            yield server


@pytest.fixture
def dsn(postgres):
    """The address of an empty schema."""
    import psycopg

    schema = f"test_{os.urandom(4).hex()}"
    with psycopg.connect(postgres.address) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
    return f"{postgres.address}?options=-csearch_path%3D{schema}"


def _store(request, tmp_path):
    if request.param == "postgres":
        store = PostgresStateStore(request.getfixturevalue("dsn"))
    else:
        store = JsonlStateStore(tmp_path / "state") if request.param == "jsonl" else None
    store = store or InMemoryStateStore()
    yield store
    store.close()


@pytest.fixture(params=["memory", "jsonl", POSTGRES])
def store(request, tmp_path):
    yield from _store(request, tmp_path)


@pytest.fixture(params=["jsonl", POSTGRES])
def durable_store(request, tmp_path):
    yield from _store(request, tmp_path)
