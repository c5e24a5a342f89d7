import pytest

from ai_sdk import MemoryManager
from tests.memory.runs import DictStore


@pytest.fixture
def memory():
    """Routines keep nothing in the store, so these tests do without a database's start."""
    with MemoryManager("shop", store=DictStore()) as manager:
        yield manager
