import hashlib
import os
import re

import pytest

from ai_sdk import AgentBuilder, ConfigurationError, ToolError
from ai_sdk.testing import ScriptedModel
from ai_sdk.toolkits import file_tools, finding


def body(result):
    return result.partition("\n")[2]


def test_only_write_and_edit_have_side_effects(root):
    flags = {it.name: (it.side_effect, it.idempotent, it.parallel) for it in file_tools(root)}
    reads, changes = (False, True, True), (True, False, False)
    assert flags == {
        "read": reads,
        "write": changes,
        "edit": changes,
        "list_files": reads,
        "grep": reads,
    }


def test_a_missing_root_is_refused(root):
    with pytest.raises(ConfigurationError, match="not a folder"):
        file_tools(root / "missing")


def test_read_gives_the_facts_and_the_text_as_it_is(root, files):
    (root / "a.txt").write_bytes(b"one\n  two\n")
    os.utime(root / "a.txt", (0, 86400))
    digest = hashlib.sha256(b"one\n  two\n").hexdigest()
    assert files.read(path="a.txt", expected_hash=digest) == (
        f"[a.txt: lines 1-2 of 2, 10 bytes, modified 1970-01-02 00:00:00 UTC, hash {digest[:16]}]\n"
        "one\n  two\n"
    )
    with pytest.raises(ToolError, match="has changed"):
        files.read(path="a.txt", expected_hash="0" * 16)


def test_read_takes_a_range(root, files):
    (root / "a").write_text("1\n2\n3\n4")
    assert body(files.read(path="a", start_line=2, end_line=3)) == (
        "2\n3\n[For the rest, call read with start_line=4.]"
    )
    assert body(files.read(path="a", start_line=3, end_line=99)) == "3\n4"
    with pytest.raises(ToolError, match="only 4 lines"):
        files.read(path="a", start_line=5)
    with pytest.raises(ToolError, match="before start_line"):
        files.read(path="a", start_line=3, end_line=2)


def test_an_empty_file_says_so(root, files):
    (root / "a").touch()
    assert "empty" in files.read(path="a")


@pytest.mark.parametrize("max_bytes", [1000, 10**9])
def test_following_the_notices_gives_the_whole_file(root, files, max_bytes):
    text = "".join(f"{number} é\f\u2028 line\n" for number in range(3000))
    (root / "a").write_text(text, encoding="utf-8")
    pages, start = [], 1
    while start:
        result = files.read(path="a", start_line=start, max_bytes=max_bytes)
        assert len(result) < 30_000 and "of 3000," in result
        page, _, notice = body(result).partition("[For the rest")
        assert len(page.encode()) <= max_bytes
        pages.append(page)
        start = notice and int(re.search(r"start_line=(\d+)", notice)[1])
    assert "".join(pages) == text


@pytest.mark.parametrize("window", [8192, None])
def test_the_executor_never_has_to_cut_a_page(root, window):
    (root / "a").write_text("a line of text\n" * 10_000)
    read = ScriptedModel.call("read", path="a", max_bytes=10**6)
    model = ScriptedModel(read, "Done.", context_window=window)
    agent = AgentBuilder("a").with_model(model).with_tools(*file_tools(root)).build()
    page = agent.execute("Read it.").traces[0].observation
    assert page.endswith(f"start_line={page.count('a line of text') + 1}.]")


def test_one_huge_line_is_cut_and_grep_shows_any_part(root, files):
    (root / "a").write_text("x" * 3_000_000 + "NEEDLE" + "y" * 3_000_000 + "\nlast\n")
    result = files.read(path="a")
    assert len(result) < 17_000 and "Line 1 is cut" in result and "start_line=2" in result
    assert body(files.read(path="a", start_line=2)) == "last\n"
    assert re.fullmatch(r"a:1:\.\.\.x{100}NEEDLEy{194}\.\.\.", files.grep(pattern="NEEDLE"))
    assert files.grep(pattern="x$|^y") == "No matches."


def test_a_missing_file_names_the_near_ones(root, files):
    (root / "docs").mkdir()
    (root / "docs/Report.md").touch()
    with pytest.raises(ToolError, match="Near names: docs/Report.md"):
        files.read(path="reprot.md")


def sparse(file):
    file.write_bytes(b"text\n" * 2000)
    os.truncate(file, 10**10)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda file: file.write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"), "binary"),
        (lambda file: file.write_bytes("café".encode("cp1252")), "Windows-1252.*CSV UTF-8"),
        (lambda file: file.write_bytes("cafe".encode("utf-16-le")), "byte order mark"),
        (sparse, "too large"),
        (os.mkfifo, "pipe"),
    ],
)
def test_what_is_not_text_is_refused_with_the_reason(root, files, make, reason):
    make(root / "a")
    before = (root / "a").stat().st_mtime_ns
    for tool, arguments in [
        (files.read, {}),
        (files.grep, {"pattern": "caf"}),
        (files.edit, {"mode": "replace", "old_text": "caf", "new_text": "x"}),
    ]:
        with pytest.raises(ToolError, match=reason):
            tool(path="a", **arguments)
    assert (root / "a").stat().st_mtime_ns == before
    assert files.grep(pattern="caf").startswith("No matches.")


def test_list_files(root, files):
    for name in ("b.py", "src/a.py", "src/deep/c.txt", ".git/config"):
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).touch()
    assert files.list_files().split("\n") == [
        *(".git/ (not listed)", "b.py", "src/", "src/a.py", "src/deep/", "src/deep/c.txt")
    ]
    assert files.list_files(glob="*.py") == files.list_files(glob="**/*.py") == "b.py\nsrc/a.py"
    assert files.list_files(glob="src/**/*.txt") == "src/deep/c.txt"
    assert files.list_files(glob="src/**/*.{py,txt}") == "src/a.py\nsrc/deep/c.txt"
    with pytest.raises(ToolError, match="over 64 alternatives"):
        files.list_files(glob="{a,b}" * 40)
    assert files.list_files(path=".git") == ".git/config"
    with pytest.raises(ToolError, match="Use read"):
        files.list_files(path="b.py")


def test_a_long_listing_keeps_the_top_level(root, files):
    (root / "a").mkdir()
    (root / "z.txt").touch()
    for number in range(300):
        (root / f"a/{number}").touch()
    *names, notice = files.list_files().split("\n")
    assert len(names) == 200 and "z.txt" in names and "more" in notice


def test_grep(root, files):
    (root / "a.py").write_text("Émile\n\nx = 1\n" + "filler\n" * 20_000 + "émile émile", "utf-8")
    (root / "b.txt").write_text("émile\n", "utf-8")
    (root / "c.csv").write_bytes("émile\n".encode("cp1252"))
    assert files.grep(pattern="^émile", glob="*.py", ignore_case=True) == (
        "a.py:1:Émile\na.py:20004:émile émile"
    )
    assert files.grep(pattern="^$", path="a.py") == "a.py:2:"
    assert files.grep(pattern=r"1\sfiller", path="a.py") == "No matches."
    assert re.search(r"b.txt:1:émile\n\[Not searched.*c.csv\]$", files.grep(pattern="mile"))
    *matches, notice = files.grep(pattern="filler").split("\n")
    assert len(matches) == 100 and "narrow" in notice


def test_no_pattern_hangs_grep(root, files):
    (root / "a").write_text("a" * 50_000 + "!")
    assert files.grep(pattern="^(a+)+$") == "No matches."
    for pattern in ("print(", "((a{1000}){1000}){1000}", "(?<=a)b"):
        with pytest.raises(ToolError, match="not a valid regular expression"):
            files.grep(pattern=pattern)


def test_a_search_that_ran_out_of_time_does_not_say_no_matches(root, files, monkeypatch):
    (root / "a").write_text("text")
    monkeypatch.setattr(finding, "SEARCH_SECONDS", -1)
    with pytest.raises(ToolError, match="Narrow"):
        files.grep(pattern="text")


def test_a_program_gets_whole_and_plain_data(root):
    rows = "".join(f"{n},{n % 7}\r\n" for n in range(20_000))
    (root / "sales.csv").write_text("id,units\r\n" + rows, "utf-8-sig", newline="")
    (root / "huge.log").write_text(("x" * 999 + "\n") * 10_001)
    code = """
import csv
[name] = list_files(glob="*.csv")
print(sum(int(row["units"]) for row in csv.DictReader(read(path=name).splitlines())))
print(len(grep(pattern=",6$", path=name)), len(read(path="huge.log", start_line=2, end_line=3)))
read(path="huge.log")
"""
    model = ScriptedModel(ScriptedModel.call("run_code", code=code), "It failed.")
    agent = AgentBuilder("a").with_model(model).with_tools(file_tools(root)).with_code_mode()
    observation = agent.build().execute("Sum the units.").traces[0].observation
    assert "59997\n2857 2000\n" in observation and "10,000,000 bytes at a time" in observation
