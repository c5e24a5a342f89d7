"""Every kind of record, with every field set, is stored as it is and shows in the listing."""

from dataclasses import is_dataclass, replace
from enum import Enum
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import pytest
from pydantic import BaseModel

from ai_sdk import Attachment
from ai_sdk.core import records as r
from ai_sdk.core.doubts import Doubt
from ai_sdk.stores.codec import decode, encode
from tests.stores.samples import started, whole_run, write

SAMPLES = {str: "é\x00", int: 7, float: 0.25, bool: True, Any: {"a": [1, None]}}
SAMPLES[Attachment] = Attachment(b"pixels", "image/png", "a.png")


def sample(kind):
    origin, parts = get_origin(kind), [part for part in get_args(kind) if part is not NoneType]
    if origin is Literal:
        return parts[-1]
    if origin in (Union, UnionType):
        return sample(parts[0])
    if origin is dict:
        return {sample(parts[0]): sample(parts[1])}
    if origin:
        return origin(sample(part) for part in parts if part is not ...)
    if kind in SAMPLES:
        return SAMPLES[kind]
    if issubclass(kind, Enum):
        return list(kind)[-1]
    if issubclass(kind, BaseModel):
        return kind(**{name: sample(field.annotation) for name, field in kind.model_fields.items()})
    assert is_dataclass(kind)
    return kind(**{name: sample(hint) for name, hint in get_type_hints(kind).items()})


@pytest.mark.parametrize("kind", get_args(r.Record))
def test_a_record_with_every_field_set_comes_back_as_it_was(kind):
    record, attachments = sample(kind), {}
    assert decode(encode(record, attachments), attachments) == record


def test_a_listing_sums_up_a_run_with_its_children(store):
    def step(run_id, tool, **ids):
        ids = {"run_id": run_id, **ids}
        call = {**ids, "step": 1, "call_id": "c", "tool": tool}
        return [
            replace(whole_run("s")[1], **ids),
            r.CallChecked(**call, confidence=0.5, doubts=(Doubt(f"{tool}_doubt", "Why?"),)),
            r.ToolStarted(**call, arguments={}),
            r.ToolFinished(**call | {"call_id": "d"}, observation="No.", outcome="held"),
        ]

    records = [
        started("s"),
        *step("s.1", "delegate"),
        started("s", "2", parent_id="s.1", call_id="c"),
        *step("s.2", "pay", parent_id="s.1"),
        r.HandedOff(run_id="s.1", step=1, tool="to_billing", agent_name="billing"),
        r.FeedbackGiven(run_id="s.1", success=False),
    ]
    write(store, "s", records)
    [run] = store.list_sessions()[0].runs
    assert (run.doubt_codes, run.tools) == (("delegate_doubt", "pay_doubt"), ("delegate", "pay"))
    assert (run.effects, run.held, run.feedback, run.answered_by) == (("pay",), 2, False, "billing")

    write(store, "s", [r.FeedbackWithdrawn(run_id="s.1")])
    assert store.list_sessions()[0].runs == [replace(run, feedback=None)]
