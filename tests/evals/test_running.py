import json

import pytest

from ai_sdk import AgentError, ConfigurationError, MemoryManager
from ai_sdk.evals import Report, Task, contains, evaluate, exact, judge, number, regex, tools_used
from ai_sdk.testing import ScriptedModel
from tests.support.agents import call, plain, react

CITIES = {"France": "Paris", "Peru": "Lima", "Kenya": "Nairobi", "Nepal": "Kathmandu"}
TASKS = [Task(f"Capital of {land}?", contains(city), id=land) for land, city in CITIES.items()]


def answering(*answers):
    return plain(ScriptedModel(list(answers)))


@pytest.mark.parametrize(
    ("check", "right", "wrong"),
    [
        (exact("New York"), " new  york.", "New York City"),
        (contains("4"), "There are 4.", "There are 42, or 4.5."),
        (contains("Ann", "Bo"), "bo and ann", "Anna and Bo"),
        (contains("東京"), "首都は東京です", "首都は京都です"),
        (number(1250.5), "Item 7 costs $1,250.50 for item 7.", "It was 1250.5 and is now 900."),
        (number(-3, tolerance=0.1), "About \u22123.05", "About 3"),
        (number(12.5), "12,5 %", "1,12,5"),
        (number(5), "1,2,5", "12,5"),
        (regex(r"^\d{4}$"), "2031", "in 2031"),
        (lambda run: run.final_output.isupper(), "YES", "yes"),
    ],
)
def test_a_check_tells_right_from_wrong(check, right, wrong):
    report = evaluate(answering(right, wrong), [Task("What about item 7?", check)], repeats=2)
    assert [(it.passed, it.failure) for it in report.results] == [(True, None), (False, "wrong")]


def test_a_tool_counts_as_used_only_if_it_worked():
    agent = answering(call("price", item="lamp"), "Done.", call("price", item="sofa"), "No.", "No.")
    report = evaluate(agent, [Task("Price?", tools_used("price"))], repeats=3)
    assert [it.passed for it in report.results] == [True, False, False]


def test_a_check_without_a_clear_verdict_is_no_pass():
    grader = ScriptedModel("Polite.\nPASS", "Rude. FAIL", "It would pass, were it polite.")
    tasks = [Task("Greet me.", judge("It is polite.", grader), id=str(n)) for n in range(3)]
    tasks.append(Task("Greet me.", lambda run: "FAIL"))
    report = evaluate(answering(*["Hello."] * 4), tasks)
    assert [it.failure for it in report.results] == [None, "wrong", "check_error", "check_error"]


def test_a_right_answer_that_the_gate_turned_away_does_not_pass():
    agent = react(ScriptedModel(["It costs $420."] * 3)).with_reflection_interval(0)
    report = evaluate(agent, [Task("Price of a desk?", number(420))])
    (result,) = report.results
    assert (result.passed, result.correct, result.failure) == (False, True, "low_confidence")
    assert report.summaries["clerk"].turned_away == 1


def test_configurations_are_compared_task_by_task():
    agents = {
        "guesser": answering("Paris", "Quito", "Mombasa", "Pokhara"),
        "knower": answering(*CITIES.values()),
    }
    report = evaluate(agents, TASKS)
    guesser = report.summaries["guesser"]
    assert (guesser.pass_rate, guesser.confidently_wrong) == (0.25, 0.75)
    assert guesser.interval == pytest.approx((0.0456, 0.6994), abs=1e-4)
    assert "| knower | +75 | -2 to +100 | 3 | 0 | 0.25 |" in report.markdown()


def test_the_suggested_threshold_parts_right_from_wrong():
    model = ScriptedModel(call("price", item="desk"), "$420", "$390")
    agent = react(model).with_reflection_interval(0).with_confidence_threshold(0)
    summary = evaluate(agent, [Task("Desk?", number(420))], repeats=2).summaries["clerk"]
    assert (summary.auroc, summary.threshold) == (1, 0.95)


def test_an_interrupted_evaluation_goes_on_and_retries_what_broke_down(tmp_path):
    path = tmp_path / "results.jsonl"
    first = answering("Paris", "Quito", AgentError("The provider is down."), "Kathmandu")
    assert evaluate(first, TASKS, results=path).summaries["clerk"].failures["error"] == 1
    path.write_bytes(path.read_bytes()[:-30])  # the last line was being written

    with ScriptedModel("Nairobi", "Kathmandu") as model:
        report = evaluate(plain(model), TASKS, results=path)
    assert [it.passed for it in report.results] == [True, False, True, True]
    assert Report.load(path).summaries == report.summaries


def test_results_of_a_changed_agent_or_another_file_are_refused_and_kept(tmp_path):
    path = tmp_path / "results.jsonl"
    evaluate(answering("Paris"), TASKS[:1], results=path)
    with pytest.raises(ConfigurationError, match="has changed since"):
        evaluate(answering("Paris").with_system_prompt("Be brief."), TASKS[:1], results=path)
    path.write_text(own := json.dumps({"input": "Capital of Peru?"}))
    with pytest.raises(ConfigurationError, match=r"Line 1 .* is no evaluation result"):
        evaluate(answering("Paris"), TASKS[:1], results=path)
    assert path.read_text() == own


def test_verdicts_teach_memory_and_make_a_learning_curve(tmp_path):
    with MemoryManager("clerk", tmp_path) as memory:
        agent = answering("Lyon", "Lima").with_memory_manager(memory)
        report = evaluate(agent, TASKS[:2], feedback=True)
        assert [(it.answer, it.outcome, it.verdict) for it in memory.query()] == [
            ("Lima", "success", "feedback"),
            ("Lyon", "failure", "feedback"),
        ]
    assert "| clerk | 1 | 0% |\n| clerk | 2 | 100% |" in report.markdown()


def test_an_answer_stays_text_in_every_report():
    report = evaluate(answering("<script>x()</script> | [a](b) \x1b[2J [bold]"), TASKS[:1])
    assert "<script>" not in report.html()
    assert r"\<script\>x()\</script\> \| \[a\](b)" in report.markdown()
    assert "\x1b" not in str(report)
    assert "[bold]" in str(report)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tasks": []}, "list of Task"),
        ({"tasks": TASKS[:1] * 2}, "own id"),
        ({"repeats": 0}, "repeats must be"),
        ({"feedback": True}, "needs a memory"),
        ({"agents": {}}, "no agent"),
    ],
)
def test_bad_settings_are_explained(options, cause):
    with pytest.raises(ConfigurationError, match=cause):
        evaluate(**{"agents": answering(), "tasks": TASKS, **options})


def test_a_results_file_that_cannot_be_used_is_refused_before_any_run(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "folder").mkdir()
    for place in ("folder", "file/results.jsonl"):
        with pytest.raises(ConfigurationError, match=f"Cannot .*{place}: "):
            evaluate(answering(), TASKS, results=tmp_path / place)
    with pytest.raises(ConfigurationError, match="No such file"):
        Report.load(tmp_path / "missing.jsonl")
    assert sorted(it.name for it in tmp_path.iterdir()) == ["file", "folder"]


def test_one_task_is_no_list_of_tasks():
    with pytest.raises(ConfigurationError, match="a list of Task objects"):
        evaluate(answering(), TASKS[0])


def test_the_chart_tells_long_names_apart():
    names = ["app:agent on vendor/model-mini", "app:agent on vendor/model-nano"]
    page = evaluate({it: answering("Paris") for it in names}, TASKS[:1]).html()
    assert all(f">{it}</text>" in page for it in names)
