import re
from collections import Counter
from pathlib import Path

import pytest

import ai_sdk
from ai_sdk import AgentBuilder
from ai_sdk.evals import evaluate, hard, smoke
from ai_sdk.evals.suites.hard import cases
from ai_sdk.testing import ScriptedModel

call = ScriptedModel.call


def solver(*turns):
    return AgentBuilder("solver").with_model(ScriptedModel(list(turns)))


def test_a_seed_gives_the_same_tasks_and_learning_shares_only_kinds():
    def inputs(*args, **options):
        return {it.input for it in hard(*args, **options)}

    assert len(inputs(3)) == 36
    assert inputs(3) == inputs(3) != inputs(4)
    test, learning = cases(3, 3), cases(3, 3, learning=True)
    assert {it.kind for it in test} == {it.kind for it in learning}
    for ours, theirs in zip(test, learning, strict=True):
        assert set(ours.facts.values()).isdisjoint(theirs.facts.values())


@pytest.mark.parametrize("case", cases(5, 1), ids=lambda it: it.kind.name)
def test_each_kind_is_solved_by_its_route_and_by_no_shorter_one(case):
    lookups = {it.name: it for it in case.domain.lookups}
    route = [lookups[name] for name in case.kind.route.split()]
    calls = [call(it.name, **{it.key: case.facts[it.accepts or it.key]}) for it in route]

    def passes(calls):
        agent = solver(*calls, lambda request: request.messages[-1].content + " Else unknown.")
        return evaluate(agent, [case.task]).results[0].passed

    assert passes(calls)
    assert not passes(calls[:-1] if case.kind.answer else [])


@pytest.mark.parametrize("tasks", [smoke(), hard(rounds=1)], ids=["smoke", "hard"])
def test_saying_the_question_back_passes_nothing(tasks):
    report = evaluate(solver(*(it.input for it in tasks)), tasks)
    assert report.summaries["solver"].pass_rate == 0


def test_the_smoke_suite_has_five_tasks_of_four_kinds():
    assert list(Counter(it.kind for it in smoke()).values()) == [5] * 4


def test_only_the_suites_know_their_tools_and_subjects():
    words = {tool.name for task in hard(rounds=1) for tool in task.tools}
    pattern = re.compile(rf"\b({'|'.join(words)}|parcel|depot|enclosure|kernel|otter|lynx)\b")
    sources = [it for it in Path(ai_sdk.__file__).parent.rglob("*.py") if "suites" not in it.parts]
    assert [it.name for it in sources if pattern.search(it.read_text())] == []
