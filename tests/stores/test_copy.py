import math

import pytest

from ai_sdk import Attachment, JsonlStateStore
from ai_sdk.cli.loading import open_store
from tests.stores.conftest import POSTGRES
from tests.stores.samples import whole_run, write
from tests.support.command import ai_sdk  # noqa: F401


@pytest.fixture(params=["jsonl", POSTGRES])
def target(request, tmp_path):
    return request.getfixturevalue("dsn") if request.param == "postgres" else str(tmp_path / "to")


def test_sessions_are_copied_whole_and_only_once(ai_sdk, tmp_path, target):  # noqa: F811
    source, copy = JsonlStateStore(tmp_path / "from"), open_store(target)
    image = Attachment(b"\x00\xff", "image/png")
    write(source, "a", whole_run("a", task="nul\x00", scope="ann", attachments=(image,)))
    source.append("b", "score", math.nan)
    assert "copied: 2 (4 records)" in ai_sdk("copy", "from", target).out

    write(source, "a", whole_run("a", "2"))
    result = ai_sdk("copy", "from", target)
    assert (result.code, "copied: 1 (3 records). Already there: 1." in result.out) == (0, True)
    assert (copy.read("a"), copy.list_sessions()) == (source.read("a"), source.list_sessions())


def test_what_cannot_be_copied_is_named_and_the_rest_goes(ai_sdk, tmp_path, target):  # noqa: F811
    source, copy = JsonlStateStore(tmp_path / "from"), open_store(target)
    for id in ("sound", "damaged", "taken"):
        write(source, id, whole_run(id))
    with (source.path / "damaged" / "records.jsonl").open("a") as log:
        log.write("oops\n")
    copy.append("taken", "theirs")

    result = ai_sdk("copy", "from", target)
    assert result.code == 1
    assert "line 4" in result.err and "different session named 'taken'" in result.err
    assert {it.id: it.records for it in copy.list_sessions()} == {"sound": 3, "taken": 1}


def test_a_wrong_folder_is_an_error(ai_sdk):  # noqa: F811
    result = ai_sdk("copy", "typo", "to")
    assert (result.code, result.err) == (2, "Error: There are no sessions in typo.\n")
