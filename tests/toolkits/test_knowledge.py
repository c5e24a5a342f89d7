import os
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

from ai_sdk import AgentBuilder, ConfigurationError, ToolError
from ai_sdk.testing import ScriptedModel
from ai_sdk.toolkits import knowledge_tool


def pdf(*pages):
    """The smallest PDF with one line of text on each page."""
    kids = " ".join(f"{10 + 2 * n} 0 R" for n in range(len(pages)))
    objects = {
        1: "<</Type/Catalog/Pages 2 0 R>>",
        2: f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}/MediaBox[0 0 600 800]>>",
    }
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    for n, text in enumerate(pages):
        stream = f"BT /F 10 Tf 20 700 Td ({text}) Tj ET"
        objects[10 + 2 * n] = f"<</Type/Page/Parent 2 0 R/Contents {11 + 2 * n} 0 R{font}>>"
        objects[11 + 2 * n] = f"<</Length {len(stream)}>>stream\n{stream}\nendstream"
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in objects.items())
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


HANDBOOK = """# Handbook

## Returns
Goods may be sent back within thirty days, and the price is paid to the original card.

## Set-up
```sh
# not a heading
install --quietly
```
"""
PAGE = """<html><head><meta charset="windows-1252"><script>var hidden = 1</script></head>
<body><h1>Offices</h1><p>The caf\xe9 on the roof serves lunch from noon.</p></body></html>"""


@pytest.fixture
def docs(tmp_path):
    (folder := tmp_path / "docs" / "more").mkdir(parents=True)
    (folder.parent / "handbook.md").write_text(HANDBOOK)
    (folder / "offices.html").write_bytes(PAGE.encode("cp1252"))
    (folder / "manual.PDF").write_bytes(pdf("Welcome.", "Descale the kettle monthly with vinegar."))
    codes = [4010, 4021, 40120, 4013, 4102, 4011, 4012]
    errors = "".join(
        f"# Fault\nERR-{code} means that valve {code % 97} is stuck.\n" for code in codes
    )
    (folder.parent / "errors.md").write_text(errors)
    (folder.parent / "notes.txt").write_text("Parking\r\n\r\nBicycles go in the yard.", "utf-16")
    return folder.parent


class Words:
    """An embedder that notes what it is given."""

    def __init__(self, salt=0):
        self.texts, self.salt = [], salt

    def __call__(self, texts):
        self.texts += [text for text in texts if "\n" in text]  # passages, not queries
        slots = [{zlib.crc32(w.encode(), self.salt) % 499 for w in text.split()} for text in texts]
        return [[float(slot in taken) for slot in range(499)] for taken in slots]


def make(source, embedder=None):
    return knowledge_tool(source, path="index", embedder=embedder or Words())


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_paraphrases_and_exact_codes_are_found_with_their_places(docs):
    search = knowledge_tool(docs)
    for query, start in {
        "can I get a refund?": "[handbook.md, lines 1-4, Handbook > Returns]\n",
        "where to eat": "[more/offices.html, Offices]\n# Offices\n\nThe café on the roof",
        "cleaning a water boiler": "[more/manual.PDF, page 2]\nDescale the kettle",
        "where do I leave my bike": "[notes.txt, lines 1-3]\nParking\n\nBicycles",
        "quietly": "[handbook.md, lines 6-10, Handbook > Set-up]\n",
        "ERR-4012": "[errors.md, lines 13-14, Fault]\n# Fault\nERR-4012 means",
        "I get err4012 when I ask for my money back": "[errors.md, lines 13-14",
        "ERR-4099": "No passage has ERR-4099. These are the nearest:",
    }.items():
        assert search(query).startswith(start)
    assert "hidden" not in search("var hidden")


def test_only_what_changed_is_indexed(docs, capsys):
    make(docs)
    assert "Indexed 5 of 5 files." in capsys.readouterr().err
    os.utime(docs / "errors.md", (0, 0))
    search = make(docs, embedder := Words())
    assert (embedder.texts, capsys.readouterr().err) == ([], "")

    (docs / "handbook.md").write_text(HANDBOOK.replace("thirty", "ninety"))
    (docs / "more" / "offices.html").rename(docs / "offices.html")
    (docs / "notes.txt").unlink()
    model = ScriptedModel(ScriptedModel.call("search_knowledge", query="ninety days"), "Ninety.")
    events = list(
        AgentBuilder("a").with_model(model).with_tools(search).build().stream("How long?")
    )
    assert "within ninety days" in events[-1].execution.traces[0].observation
    assert any("Indexing handbook.md" in e.text for e in events if e.type == "tool_progress")
    assert len(embedder.texts) == 1
    for again in search, make(docs, embedder):
        assert "yard" not in again("Bicycles")
        assert again("roof").startswith("[offices.html")
    stored = b"".join(file.read_bytes() for file in Path("index").rglob("*") if file.is_file())
    assert b"ninety" in stored and b"Bicycles" not in stored
    assert len(embedder.texts) == 1


def test_sources_share_an_index_and_another_embedder_starts_anew(docs):
    make([docs / "handbook.md"])
    notes = make([docs / "notes.txt", docs / "more"])
    assert notes("thirty days") == "No results. Try other words."
    make([docs / "handbook.md", docs / "notes.txt"], same := Words())
    make([docs / "handbook.md"], other := Words(salt=1))
    assert (len(same.texts), len(other.texts)) == (0, 2)


def test_each_file_that_cannot_be_read_is_named(docs, tmp_path):
    bad = {
        "cut.pdf": (pdf("Text")[:40], "PDF"),
        "legacy.txt": ("café".encode("cp1252"), "saved as UTF-8"),
        "letter.docx": (b"PK", "Save it as"),
        "scan.pdf": (pdf(""), "OCR"),
    }
    for name, (data, _) in bad.items():
        (docs / name).write_bytes(data)
    for unmentioned in ".env", "logo.png", "empty.md":
        (docs / unmentioned).touch()
    (tmp_path / "private.txt").write_text("Salaries are high.")
    (docs / "link.txt").symlink_to(tmp_path / "private.txt")
    with pytest.warns(UserWarning) as caught:
        search = make(docs)
    reasons = dict(str(w.message).removeprefix("Cannot read ").split(": ", 1) for w in caught)
    assert reasons.keys() == {*bad, "link.txt"}
    assert all(reason in reasons[name] for name, (_, reason) in bad.items())
    found = search("Salaries thirty days")
    assert "thirty" in found and "high" not in found and "scan.pdf" in found


def test_words_are_found_in_a_script_without_spaces(tmp_path):
    (tmp_path / "a.txt").write_text("会议室在三楼。" * 200 + "\n\n退款需要五个工作日。")
    found = make(tmp_path / "a.txt")("怎么申请退款")
    assert "退款需要" in found.split("\n\n[")[0]


def test_text_without_breaks_and_tags_that_never_close_are_read(tmp_path):
    (tmp_path / "blob.txt").write_text("x" * 100_000 + "\nThe end is near.")
    (tmp_path / "old.html").write_text("<li><p>An item" * 1000 + "<p>Bring umbrellas, Zoë ✅")
    search = make([tmp_path / "blob.txt", tmp_path / "old.html"])
    assert "The end is near." in search("near")
    assert "Bring umbrellas, Zoë ✅" in search("umbrellas")


def test_the_end_of_a_passage_counts_though_the_model_reads_less(tmp_path):
    opening = (
        "Die Geschäftsführung veröffentlicht vierteljährlich Zusammenfassungen über Umsätze, "
        "Rückstellungen, Abschreibungen und Gewährleistungsfälle der Niederlassungen 4711-A. "
    ) * 4
    endings = ["Fahrräder stellt man im Hof ab.", "Das Mittagessen gibt es ab zwölf Uhr."]
    for number, ending in enumerate(endings):
        (tmp_path / f"{number}.txt").write_text(opening + ending)
    search = knowledge_tool([tmp_path / "0.txt", tmp_path / "1.txt"])
    for query, ending in zip(
        ["Wo parke ich mein Rad?", "Wann kann ich speisen?"], endings, strict=True
    ):
        assert search(query).split("\n\n[")[0].endswith(opening + ending)


def test_nothing_to_search(tmp_path):
    for source, cause in [("nowhere", "no file or folder"), ([], "needs a folder"), (3, "not 3")]:
        with pytest.raises(ConfigurationError, match=cause):
            make(source)
    (tmp_path / "empty").mkdir()
    with pytest.raises(ToolError, match="no documents"):
        make("empty")("anything")


@pytest.mark.system
def test_processes_share_an_index(docs):
    search = knowledge_tool(docs)
    (docs / "new.txt").write_text("The gate code changes on Mondays.")
    code = "from ai_sdk.toolkits import knowledge_tool; print(knowledge_tool('docs')('gate'))"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    workers = [subprocess.Popen([sys.executable, "-c", code], **pipes) for _ in range(3)]
    outputs = [search("gate"), *(worker.communicate()[0] for worker in workers)]
    assert all("Mondays" in output for output in outputs)
    assert "".join(outputs).count("Indexed") <= 1
    assert "Mondays" in knowledge_tool(docs)("gate")
