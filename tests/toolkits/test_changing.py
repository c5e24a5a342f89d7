import difflib
import hashlib
import json
import os
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from ai_sdk import ToolError
from ai_sdk.toolkits import file_tools
from tests.support.tool_calls import call

FORMS = [
    ("", "utf-8", "\n"),
    ("", "utf-8", "\r\n"),
    ("", "utf-8", "\r"),
    ("\ufeff", "utf-8", "\r\n"),
    ("\ufeff", "utf-16-le", "\r\n"),
    ("\ufeff", "utf-16-be", "\n"),
    ("\ufeff", "utf-32-le", "\r\n"),
]
EDITS = [
    {"mode": "replace", "old_text": "name\nZoë", "new_text": "name\nÅsa\nZoë"},
    {"mode": "replace", "old_text": "name\r\nZoë", "new_text": "name\r\nÅsa\r\nZoë"},
    {"mode": "insert", "line": 1, "position": "after", "text": "Åsa"},
    {"mode": "insert", "line": 2, "position": "before", "text": "Åsa\n"},
    {"mode": "patch", "patch": "--- a/a\n+++ b/a\n@@ -1,2 +1,3 @@\n name\n+Åsa\n Zoë\n"},
]


def short_hash(data):
    return hashlib.sha256(data).hexdigest()[:16]


@pytest.fixture
def edited(root, files):
    def edit(before, **arguments):
        (root / "a").write_bytes(before)
        files.edit(path="a", **arguments)
        return (root / "a").read_bytes()

    return edit


@pytest.mark.parametrize("final", ["\n", ""])
@pytest.mark.parametrize(("bom", "encoding", "ending"), FORMS)
def test_a_file_keeps_the_form_it_was_saved_in(root, files, edited, bom, encoding, ending, final):
    def saved(text):
        return (bom + (text + final).replace("\n", ending)).encode(encoding)

    for arguments in EDITS:
        assert edited(saved("name\nZoë"), **arguments) == saved("name\nÅsa\nZoë")
    assert files.read(path="a").endswith(f"]\nname\nÅsa\nZoë{final}")
    assert files.grep(pattern="^(name|Åsa)$") == "a:1:name\na:2:Åsa"
    files.write(path="a", content=f"one\ntwo{final}")
    assert (root / "a").read_bytes() == saved("one\ntwo")


def test_each_line_keeps_its_own_ending(edited):
    mixed = b'a\r\n"b\nc"\r\nd\r\n'
    assert edited(mixed, old_text="b\nc", new_text="B\nC") == b'a\r\n"B\nC"\r\nd\r\n'
    assert edited(mixed, mode="insert", line=2, text="new") == b'a\r\nnew\r\n"b\nc"\r\nd\r\n'
    patch = '@@ -1,4 +1,4 @@\n-a\n "b\n c"\n+e\n d\n'
    assert edited(mixed, mode="patch", patch=patch) == b'"b\nc"\r\ne\r\nd\r\n'


@pytest.mark.parametrize(
    ("before", "line", "position", "after"),
    [
        (b"", 1, "before", b"x\n"),
        (b"a\n", 0, "after", b"x\na\n"),
        (b"a\n", 2, "before", b"a\nx\n"),
        (b"a", 1, "after", b"a\nx"),
    ],
)
def test_insert_at_the_edges(edited, before, line, position, after):
    assert edited(before, mode="insert", line=line, position=position, text="x") == after


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"old_text": "aa", "new_text": "x"}, r"ambiguous.*lines 1, 1"),
        ({"old_text": "2: b", "new_text": "x"}, "without line numbers"),
        ({"old_text": "b\nc", "new_text": "x"}, "From line 2 the file has:\nb\n\tc"),
        ({"old_text": "", "new_text": "x"}, "use mode insert"),
        ({"old_text": "c"}, "needs new_text"),
        ({"old_text": "c", "new_text": "x", "expected_hash": short_hash(b"")}, "has changed"),
        ({"mode": "insert", "line": 9, "text": "x"}, "has 4 lines"),
        ({"mode": "patch", "patch": "-b\n+x\n"}, "unified diff"),
        ({"mode": "patch", "patch": "@@\n-b\n+x\n"}, "ambiguous"),
        ({"mode": "patch", "patch": "@@ -1 +1 @@\n-aaa\n+x\n@@ -3 +3 @@\n-c\n+x\n"}, "hunk 2"),
        ({"mode": "patch", "patch": "@@\n-aaa\n+x\n@@\n-aaa\n+y\n"}, "overlaps"),
        ({"mode": "patch", "patch": "@@ -1 +1 @@\naaa\n+x\n"}, "starts with a space"),
        ({"mode": "patch", "patch": "--- a\n+++ a\n@@\n-aaa\n--- b\n+++ b\n@@\n-b\n"}, "several"),
    ],
)
def test_a_refused_edit_changes_nothing(root, edited, arguments, reason):
    with pytest.raises(ToolError, match=reason):
        edited(b"aaa\nb\n\tc\nb\n", **arguments)
    assert (root / "a").read_bytes() == b"aaa\nb\n\tc\nb\n"


def test_a_miscounted_hunk_applies_where_its_text_is(edited):
    patch = "```diff\n@@ -40,9 +40,1 @@\n b\n\n-c\n+C\n```\n"
    assert edited(b"a\nb\n\nc\n", mode="patch", patch=patch) == b"a\nb\n\nC\n"


texts = st.lists(st.sampled_from(["a", "b", "-- c", "\n", "\n", "\n"]), max_size=25).map("".join)


@given(texts, texts, st.integers(0, 3))
def test_any_real_diff_applies(before, after, context):
    assume(before != after)
    diff = difflib.unified_diff(before.splitlines(True), after.splitlines(True), n=context)
    patch = "".join(
        it if it[-1] == "\n" else f"{it}\n\\ No newline at end of file\n" for it in diff
    )
    with tempfile.TemporaryDirectory() as root:
        Path(root, "a").write_text(before)
        call(file_tools(root)[2], path="a", mode="patch", patch=patch)
        assert Path(root, "a").read_text() == after


def test_write_reports_hashes_that_guard_the_next_write(root, files):
    first = files.write(path="a", content="one")
    assert first == f"Wrote 3 bytes to a. Old hash none, new hash {short_hash(b'one')}."
    second = files.write(path="a", content="two", expected_hash=short_hash(b"one"))
    assert re.findall("[0-9a-f]{16}", second) == [short_hash(b"one"), short_hash(b"two")]
    with pytest.raises(ToolError, match="has changed"):
        files.write(path="a", content="three", expected_hash=short_hash(b"one"))
    assert (root / "a").read_text() == "two"


def test_write_makes_folders_only_when_asked(root, files):
    with pytest.raises(ToolError, match="create_parents"):
        files.write(path="x/y/a", content="")
    files.write(path="x/y/a", content="text", create_parents=True)
    assert (root / "x/y/a").read_text() == "text"
    with pytest.raises(ToolError, match="is a folder"):
        files.write(path="x", content="")
    with pytest.raises(ToolError, match="not a folder"):
        files.write(path="z/", content="")


def test_permissions_are_kept_and_new_files_follow_the_umask(root, files):
    (root / "plain").touch()
    files.write(path="a", content="one")
    assert (root / "a").stat().st_mode == (root / "plain").stat().st_mode
    (root / "a").chmod(0o751)
    files.write(path="a", content="two")
    files.edit(path="a", old_text="two", new_text="three")
    assert (root / "a").stat().st_mode & 0o777 == 0o751


def test_a_full_disk_leaves_the_old_file_and_no_litter(root, files, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (root / "a").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ToolError, match="No space left"):
        files.write(path="a", content="new")
    assert {file.name: file.read_text() for file in root.iterdir()} == {"a": "old"}


def test_concurrent_edits_lose_no_write(root):
    (root / "a").write_text("".join(f"<{number}>" for number in range(40)))
    editors = [file_tools(root)[2] for _ in range(2)]

    def mark(number):
        call(editors[number % 2], path="a", old_text=f"<{number}>", new_text="x")

    with ThreadPoolExecutor(10) as pool:
        list(pool.map(mark, range(40)))
    assert (root / "a").read_text() == "x" * 40


@pytest.mark.parametrize("stored", ["Cafe\u0301 at 9", "Café\u00a0at\u202f9"])
def test_a_miss_by_characters_that_look_alike_can_be_mended(root, files, stored):
    (root / "a.txt").write_text(f"Hours\n{stored}\n", "utf-8")
    with pytest.raises(ToolError, match=r"line 2 .* look like others") as caught:
        files.edit(path="a.txt", old_text="Café at 9", new_text="Closed")
    shown = json.loads(str(caught.value).splitlines()[-1])
    files.edit(path="a.txt", old_text=shown, new_text="Closed")
    assert (root / "a.txt").read_text() == "Hours\nClosed\n"
