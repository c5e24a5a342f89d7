import pytest

from ai_sdk import MemoryManager


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One database for a module's tests, each of which is another agent."""
    return tmp_path_factory.mktemp("memory")


@pytest.fixture
def memory(folder, request):
    with MemoryManager(request.node.name, folder) as manager:
        yield manager
