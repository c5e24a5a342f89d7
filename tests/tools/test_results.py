import dataclasses
import datetime
import decimal
import itertools
import json
import pathlib
import sqlite3
import types
from xml.etree import ElementTree

import pytest
from pydantic import BaseModel, SecretStr

from ai_sdk import AgentBuilder, Attachment, ConfigurationError, tool
from ai_sdk.testing import ScriptedModel
from ai_sdk.tools import render_result

DAY = datetime.date(2026, 1, 2)


@dataclasses.dataclass
class Visit:
    day: datetime.date


class Account(BaseModel):
    key: SecretStr


class Hostile:
    def __repr__(self):
        raise RuntimeError


def circular():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ('a "b"', 'a "b"'),
        (None, "null"),
        (DAY, "2026-01-02"),
        (decimal.Decimal("1.10"), "1.10"),
        (pathlib.PurePosixPath("a/b"), "a/b"),
        (Visit(DAY), '{"day": "2026-01-02"}'),
        (Account(key="hush"), '{"key": "**********"}'),
        ({1: {"é"}}, '{"1": ["é"]}'),
        ({"a": 1}.keys(), '["a"]'),
        (types.MappingProxyType({"a": 1}), '{"a": 1}'),
        (range(10**12), "range(0, 1000000000000)"),
        (float("nan"), "NaN"),
        ([float("inf")], "[Infinity]"),
        ("é".encode(), "é"),
        (b"\xff\xfe", "[2 bytes of binary data]"),
        ([b"\xff"], '["[1 bytes of binary data]"]'),
        ("a\ud800", "a\ufffd"),
        (["a\ud800"], '["a\ufffd"]'),
        (KeyError("a"), "KeyError: 'a'"),
        (circular(), '["..."]'),
        (Hostile(), "[a Hostile that cannot be shown]"),
    ],
    ids=lambda it: type(it).__name__,
)
def test_any_value_becomes_text(value, text):
    assert render_result(value) == (text, ())


def test_attachments_are_taken_out():
    chart = Attachment(b"png", "image/png", "chart.png")
    assert render_result(chart) == ("[attached: chart.png]", (chart,))
    assert render_result(("Sales", chart)) == ("Sales\n[attached: chart.png]", (chart,))


def test_an_attachment_is_found_however_deep_it_lies():
    class Report(BaseModel):
        chart: Attachment

    chart = Attachment(b"\x89PNG", "image/png", "chart.png")
    for value in {"chart": chart}, Report(chart=chart), types.MappingProxyType({"chart": chart}):
        assert render_result(value) == ('{"chart": "[attached: chart.png]"}', (chart,))


def test_an_attachment_needs_bytes():
    with pytest.raises(ConfigurationError, match="from_path"):
        Attachment("chart.png", "image/png")


def seen(function):
    """What the model is shown of a call, and whether it is an error."""
    model = ScriptedModel(ScriptedModel.call("work"), "Done.")
    agent = AgentBuilder("a").with_model(model).with_tools(tool(function, name="work")).build()
    trace = agent.execute("Go").traces[0]
    return trace.observation if trace.is_error else json.loads(trace.observation)


def test_a_table_keeps_every_value_and_label():
    pandas = pytest.importorskip("pandas")
    columns = {
        f"c{n}": [f"{'long ' * 20 if n == 0 else ''}{r}" for r in range(61)] for n in range(12)
    }
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    assert seen(lambda: pandas.DataFrame(columns)) == {"columns": list(columns), "rows": rows}

    sales = pandas.DataFrame(
        {"shop": ["a", "a"], "day": pandas.to_datetime([DAY, None]), "n": [1, 2]}
    )
    assert seen(
        lambda: {"by shop": sales.set_index(["shop", "n"]), "n": sales.set_index("shop").n}
    ) == {
        "by shop": {
            "columns": ["shop", "n", "day"],
            "rows": [["a", 1, "2026-01-02T00:00:00"], ["a", 2, "NaT"]],
        },
        "n": {"columns": ["shop", "n"], "rows": [["a", 1], ["a", 2]]},
    }


def test_an_array_keeps_every_value():
    numpy = pytest.importorskip("numpy")
    assert seen(lambda: numpy.arange(2000)) == list(range(2000))
    assert seen(lambda: numpy.array([DAY], "datetime64[ns]")) == ["2026-01-02T00:00:00.000000000"]


def query(sql="select 1 as id, 'Ana' as name"):
    database = sqlite3.connect(":memory:")
    database.row_factory = sqlite3.Row
    return database.execute(sql)


async def query_on_the_loop():
    return query()


async def people():
    yield {"id": 1, "name": "Ana"}


class Person:
    def __init__(self):
        self.id, self.name, self._notes = 1, "Ana", "private"


class Page:
    def __iter__(self):
        yield Person()


async def forgets_to_await():
    return query_on_the_loop()


@pytest.mark.parametrize(
    "function",
    [
        lambda: query(),
        lambda: query().fetchall(),
        query_on_the_loop,
        forgets_to_await,
        lambda: people(),
        lambda: map(dict, query()),
        lambda: Page(),
        lambda: [Person()],
    ],
)
def test_rows_and_lazy_results_show_their_contents(function):
    assert seen(function) == [{"id": 1, "name": "Ana"}]


def test_objects_that_all_know_each_other_are_shown_in_bounded_space():
    crowd = [Person() for _ in range(30)]
    for person in crowd:
        person.friends = list(crowd)
    assert len(seen(lambda: crowd[0])["friends"]) == 30


def test_no_result_is_an_address_and_a_lazy_error_is_an_error():
    assert seen(lambda: [object(), seen, iter([1])]) == [
        "[an object of type object]",
        "[the function seen]",
        [1],
    ]
    assert seen(lambda: query("select 1 as id, 2 as id")) == [[["id", 1], ["id", 2]]]
    assert seen(lambda: itertools.groupby("aab")) == [["a", ["a", "a"]], ["b", ["b"]]]
    assert seen(lambda: [ElementTree.fromstring('<a b="1">c</a>')]) == ['<a b="1">c</a>']
    assert "ZeroDivisionError" in seen(lambda: {"rows": (1 / n for n in (1, 0))})
