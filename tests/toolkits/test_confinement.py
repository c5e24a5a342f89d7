import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from ai_sdk import AgentBuilder, ToolError
from ai_sdk.stores import JsonlStateStore
from ai_sdk.testing import ScriptedModel
from ai_sdk.toolkits import bash_tool, file_tools, python_tool, web_search_tool
from ai_sdk.toolkits.knowledge.documents import read_document
from tests.support.tool_calls import call


@pytest.fixture(autouse=True)
def secrets(root):
    outside = root.with_name("root-other")
    for folder in (outside, root / "state", root / "sub"):
        folder.mkdir()
    kept = [outside / "key", root / "state/key", root / ".env", root / "sub/.env.local"]
    for file in kept:
        file.write_text("hunter2")
    (root / "file_link").symlink_to(outside / "key")
    (root / "folder_link").symlink_to(outside)
    (root / "dangling").symlink_to(outside / "new")
    (root / "loop").symlink_to("loop")
    (root / "alias").symlink_to(".env")
    yield
    assert [file.read_text() for file in kept] == ["hunter2"] * 4
    assert list(outside.iterdir()) == [outside / "key"]


@pytest.mark.parametrize(
    "path",
    [
        "../root-other/key",
        "{root}-other/key",
        "missing/../../root-other/key",
        "file_link",
        "folder_link",
        "folder_link/new/file",
        "dangling",
        "loop/../file_link",
        "a\0b",
        ".env",
        ".ENV",
        "sub/.env.local",
        "alias",
        "prod.env",
        ".flaskenv",
        ".ssh/config",
        ".ai-sdk/memory/notes",
        "sub/shop.db",
        "sub/../state/key",
    ],
)
def test_no_tool_reaches_what_is_outside_or_excluded(root, files, path):
    for tool, arguments in [
        (files.read, {}),
        (files.write, {"content": "x", "create_parents": True}),
        (files.edit, {"old_text": "hunter2", "new_text": "x"}),
        (files.list_files, {}),
        (files.grep, {"pattern": "hunter"}),
    ]:
        with pytest.raises(ToolError, match="outside the workspace|excluded|not a path"):
            tool(path=path.format(root=root), **arguments)


def test_walking_finds_none_of_it(files):
    assert files.grep(pattern="hunter") == "No matches."
    listing = files.list_files()
    assert "key" not in listing and ".env" not in listing and "folder_link (link)" in listing
    with pytest.raises(ToolError, match="list_files shows"):
        files.read(path="key")


def test_links_and_absolute_paths_inside_the_root_work(root, files):
    (root / "stateless").write_text("old")
    (root / "inner").symlink_to("stateless")
    files.edit(path="inner", old_text="old", new_text="new")
    assert (root / "inner").is_symlink()
    assert files.read(path=str(root / "stateless")).endswith("\nnew")


@pytest.mark.parametrize("place", [".ai-sdk/state", "sub/chats"])
def test_no_user_reads_anothers_session(root, place):
    builder = AgentBuilder("a").with_state_store(JsonlStateStore(root / place))
    builder.with_model(ScriptedModel("Noted.")).build().execute("I earn 71,000.", session_id="ann")
    (root / "sub/records.jsonl").write_text('{"earn": "the user\'s own data"}\n')
    read, *_, grep = file_tools(root)
    assert call(grep, pattern="earn") == 'sub/records.jsonl:1:{"earn": "the user\'s own data"}'
    with pytest.raises(ToolError, match="excluded"):
        call(read, path=f"{place}/ann/records.jsonl")
    *_, grep = file_tools(root, allow=[".ai-sdk", "chats"])
    assert "71,000" in call(grep, pattern="earn")


@pytest.mark.parametrize("name", ["memory.sqlite3", "shop.data"])
def test_a_database_keeps_its_locks(root, files, name):
    with closing(sqlite3.connect(root / name, isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)")
        (root / "notes.txt").symlink_to(name)
        files.grep(pattern="notes")
        for path in (name, f"{name}-wal", f"{name}-shm", "notes.txt"):
            for tool, arguments in [(files.read, {}), (files.write, {"content": "x"})]:
                with pytest.raises(ToolError, match="database"):
                    tool(path=path, **arguments)
            with pytest.raises(ToolError, match="database"):
                read_document(root / path)
        # A process that finds no other's lock deletes the write-ahead log when it closes.
        visit = "import sqlite3, sys; it = sqlite3.connect(sys.argv[1]); "
        visit += "it.execute('SELECT * FROM notes').fetchall(); it.close()"
        subprocess.run([sys.executable, "-c", visit, root / name], check=True)
        assert (root / f"{name}-wal").exists()


def test_templates_are_open_and_the_application_opens_more(root):
    (root / ".env.example").write_text("KEY=hunter")
    *_, grep = file_tools(root, exclude=root / "state")
    assert call(grep, pattern="hunter") == ".env.example:1:KEY=hunter"
    *_, grep = file_tools(root, exclude=[root / "state", "*.example"], allow=".env")
    assert call(grep, pattern="hunter") == ".env:1:hunter2"


def test_the_workspace_tools_are_marked_as_built_in(root):
    assert all(tool.builtin for tool in [*file_tools(root), bash_tool(root), python_tool()])
    assert not web_search_tool("brave", api_key="k").builtin
