import pytest

from ai_sdk import Tool
from ai_sdk.tools.search import search_tools

DESCRIPTIONS = {
    "createPullRequest": "Propose changes to a repository.",
    "pull": "Fetch changes. Do this before you createPullRequest.",
    "weather": "查询城市的天气预报",
    "mail": "メールを送信する",
    "invoice": "Создать счёт для клиента",
    "refund": "Rembourse une dépense",
    "train": "ट्रेन का टिकट बुक करें",
    "room": "회의실을 예약합니다",
}
TOOLS = [Tool(name, text, lambda: None) for name, text in DESCRIPTIONS.items()]


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("open pull requests", "createPullRequest"),
        ("pull", "pull"),
        ("明天北京天气怎么样", "weather"),
        ("メールを送って", "mail"),
        ("новый КЛИЕНТ", "invoice"),
        ("mes depenses", "refund"),
        ("टिकट चाहिए", "train"),
        ("회의실 예약", "room"),
    ],
)
def test_a_tool_is_found_in_any_script(query, best):
    assert search_tools(query, TOOLS)[0].name == best


def test_nothing_is_found_without_a_shared_word():
    assert search_tools("zebra", TOOLS) == search_tools("", TOOLS) == search_tools("a", []) == []


def test_the_right_one_of_all_real_tools_is_among_the_first_five(real_data):
    choices = real_data("tool_choices.jsonl")
    specs = {spec["name"]: spec for choice in choices for spec in choice["tools"]}.values()
    tools = [Tool(s["name"], s["description"], dict, parameters=s["parameters"]) for s in specs]
    hits = [
        any(tool.name in choice["accepted"] for tool in search_tools(choice["task"], tools, 5))
        for choice in choices
    ]
    assert sum(hits) >= 0.9 * len(hits)


@pytest.mark.parametrize("between", [" ", ", ", "\n", '", "', "` and `"])
def test_every_tool_that_the_query_names_is_found(between):
    found = search_tools(f"select:{between.join(DESCRIPTIONS)}.", TOOLS, limit=2)
    assert {tool.name for tool in found} == set(DESCRIPTIONS)
