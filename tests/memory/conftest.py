import pytest

from ai_sdk import MemoryManager


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One database for a module's tests, because opening one takes longer than a test."""
    path = tmp_path_factory.mktemp("memory")
    with MemoryManager("keeps it open", path):
        yield path


@pytest.fixture
def memory(folder, request):
    with MemoryManager(request.node.name, folder) as manager:
        yield manager
