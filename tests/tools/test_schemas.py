import pytest
from pydantic import BaseModel, ConfigDict, Field, RootModel, field_validator

from ai_sdk import ConfigurationError, Tool, ToolError

TRIP = {
    "type": "object",
    "properties": {
        "days": {"type": "integer", "minimum": 1},
        "stops": {"type": "array", "items": {"$ref": "#/$defs/stop"}},
        "note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
    },
    "required": ["days"],
    "$defs": {"stop": {"type": "object", "properties": {"by": {"enum": ["car", "bus"]}}}},
}


def make(**schema):
    return Tool("trip", "Plan a trip.", dict, **schema)


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ({}, '"days" is a required property'),
        ({"days": "2"}, 'days: "2" is not of type "integer"'),
        ({"days": 0}, "days: 0 is less than the minimum of 1"),
        ({"days": 1, "dys": 1}, "dys: no such argument"),
        ({"days": 1, "stops": [{"by": "air"}]}, 'stops[0].by: "air" is not one of "car" or'),
        ({"days": 1, "note": 5}, '5 is not of type "string"'),
        ({"days": "x" * 9999}, 'xxx... is not of type "integer"'),
    ],
)
def test_a_json_schema_says_what_was_wrong(arguments, fault):
    with pytest.raises(ToolError) as caught:
        make(parameters=TRIP).validate(arguments)
    assert fault in str(caught.value)


@pytest.mark.parametrize(
    "schema",
    [
        {},
        {"type": "object", "properties": {}},
        {"properties": {"a": {}}, "additionalProperties": True},
        {"properties": {"a": {}}, "allOf": [{"properties": {"b": {}}}]},
        {"properties": {"b": {"items": [{"type": "integer"}]}}},
    ],
)
async def test_a_schema_that_allows_an_argument_passes_it_on(schema):
    made = make(parameters=schema)
    assert await made.invoke(made.validate({"b": [1]})) == {"b": [1]}


def test_a_schema_that_refers_to_itself_for_ever_does_not_crash():
    assert make(parameters={"$ref": "#"}).validate({}) == {}


@pytest.mark.parametrize(
    ("pattern", "fits", "does_not"),
    [
        (r"^\p{L}+$", "Zoë", "Z0e"),
        (r"^(?<twice>\d)\k<twice>$", "11", "12"),
        (r"^[\w-.]+@[.-\w]+$", "a-b.c@d-e", "a b@c"),
        (r"^[[a&&]{2}{$", "[&{", "b&{"),
        (r"^\u{1F600}[^]$", "😀\n", "ab"),
        (r"\A(?P<python>a)\Z", "a", "ab"),
        (r"^(a+)+$", "aa", "a" * 100 + "!"),
    ],
)
def test_a_pattern_is_read_as_javascript_reads_it(pattern, fits, does_not):
    made = make(parameters={"properties": {"a": {"type": "string", "pattern": pattern}}})
    assert made.validate({"a": fits}) == {"a": fits}
    assert made.parameters["properties"]["a"]["pattern"] == pattern
    with pytest.raises(ToolError, match="does not match"):
        made.validate({"a": does_not})


@pytest.mark.parametrize("draft", ["http://json-schema.org/draft-04/schema#", "urn:own", None])
def test_a_schema_of_an_old_or_unknown_draft_is_read(draft):
    schema = {"properties": {"a": {"minimum": 1, "exclusiveMinimum": True}}}
    made = make(parameters=schema | ({"$schema": draft} if draft else {}))
    with pytest.raises(ToolError, match="minimum of 1"):
        made.validate({"a": 1})


def test_a_tool_without_a_function_is_external():
    assert Tool("pick", "Pick a date.", None, parameters=TRIP).is_external
    assert not make(parameters=TRIP).is_external
    with pytest.raises(ConfigurationError, match="an external tool needs parameters"):
        Tool("pick", "Pick a date.", None)


@pytest.mark.parametrize(
    ("schema", "reason"),
    [
        ({"parameters": {"properties": {"a": {"type": "float"}}}}, r"at \$.properties.a.type"),
        ({"parameters": {"properties": {"a": {"pattern": "("}}}}, 'not a "regex"'),
        ({"parameters": {"type": "string"}}, "must describe an object"),
        ({"parameters": {"city": {"type": "string"}}}, 'under "properties"'),
        ({"parameters": {"properties": {"a": str}}}, "not a JSON Schema"),
        ({"parameters": {"properties": {"a": {"$ref": "#/$defs/a"}}}}, "is not in the schema"),
        ({"parameters": {"properties": {"a": {"$ref": "other.json"}}}}, "nothing is fetched"),
        ({"args_schema": TRIP}, "parameters="),
        ({"args_schema": RootModel[int]}, "must describe an object"),
        ({"args_schema": BaseModel, "parameters": TRIP}, "not both"),
    ],
)
def test_an_invalid_schema_is_refused_when_the_tool_is_made(schema, reason):
    with pytest.raises(ConfigurationError, match=f"Tool 'trip'.*{reason}"):
        make(**schema)


def test_a_reference_to_a_file_that_exists_is_not_followed(tmp_path):
    (target := tmp_path / "a.json").write_text("{}")
    with pytest.raises(ConfigurationError, match="nothing is fetched"):
        make(parameters={"properties": {"a": {"$ref": target.as_uri()}}})


class Leg(BaseModel):
    model_config = ConfigDict(strict=True)

    start: str = Field(alias="from")
    days: int = 1
    then: "Leg | None" = None

    @field_validator("start")
    @classmethod
    def is_known(cls, town):
        if town != "York":
            raise ValueError("no such town")
        return town


def test_a_pydantic_model_gives_keywords():
    made = make(args_schema=Leg)
    assert list(made.parameters["properties"]) == ["from", "days", "then"]
    keywords = made.validate({"from": "York", "then": {"from": "York"}})
    assert keywords == {"start": "York", "days": 1, "then": Leg(**{"from": "York"})}


def test_a_pydantic_model_says_what_was_wrong():
    with pytest.raises(ToolError, match=r"to: no such argument; then\.from: .*no such town"):
        make(args_schema=Leg).validate({"from": "York", "to": 1, "then": {"from": "Yrok"}})
