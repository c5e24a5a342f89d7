import dataclasses
import datetime
import decimal
import pathlib
import types

import pytest
from pydantic import BaseModel, SecretStr

from ai_sdk import Attachment, ConfigurationError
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
