import subprocess
import sys

PROGRAM = """
import resource, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (400, 400))  # Chroma sizes its cache by this
from ai_sdk import MemoryManager
from tests.memory.runs import word_counts, wrote

with MemoryManager("a", sys.argv[1], embedder=word_counts) as memory:
    for user in range(80):
        memory.remember(wrote(f"run{user}"), scope=str(user))
    for user in [*range(80)] * 2:
        (match,) = memory.search("Who wrote Hunger?", scope=str(user))
        assert match.episode.id == f"run{user}"
"""


def test_more_scopes_than_chroma_keeps_open_are_all_recalled(tmp_path, pytestconfig):
    command = [sys.executable, "-c", PROGRAM, tmp_path]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-600:]
