from types import SimpleNamespace

import pytest

from ai_sdk import ConfigurationError
from ai_sdk.evals import load_tasks

EXPECTED = [("Capital of Peru?", "[contains('Lima')]"), ("Half of 5?", "[number(2.5)]")]


@pytest.mark.parametrize(
    "text",
    [
        "input,expected\nCapital of Peru?,Lima\nHalf of 5?,2.5\n",
        "\ufeffQuestion;Answer\r\nCapital of Peru?;Lima\r\n;\r\nHalf of 5?;2,5\r\n",
        "My tasks\n\n Input \tEXPECTED\tnotes\nCapital of Peru?\tLima\teasy\nHalf of 5?\t2.5",
        'sep=,\n"input","contains","number"\n"Capital of Peru?","Lima",\n"Half of 5?",,"2,5"\n',
        '{"input": "Capital of Peru?", "expected": "Lima"}\n\n{"Task":"Half of 5?", "number": 2.5}',
        '[\n {\n  "input": "Capital of Peru?",\n  "expected": "Lima"\n },\n'
        ' {"input": "Half of 5?", "expected": 2.5}\n]\n',
    ],
)
def test_a_file_as_people_save_it_gives_the_same_tasks(text, tmp_path):
    (path := tmp_path / "tasks.txt").write_text(text, newline="")
    assert [(it.input, repr(it.checks)) for it in load_tasks(path)] == EXPECTED


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "No column is named input"),
        (b"input,expected\n", "no tasks"),
        (b"input,expected\nName it,Lima, Peru\n", "line 2: There are more cells"),
        (b"input,expected\nName it,\n", "line 2: The task has no check"),
        (b"input,contians\nName it,Lima\n", "Did you mean 'contains'"),
        (b'input,number\nCount,"1,250"\n', "no plain number"),
        (b"input,regex\nName it,(\n", "no regular expression"),
        (b"input,judge\nName it,Is it polite?\n", "needs a model"),
        (b'{"input": "Name it", "exact": "a"}\n{"input": ', "line 2: This is not JSON"),
        (b'[{"input": "Name it", "exact": "a"},\n{"input": "b"}]', "line 2: The task has no check"),
        (b'[{"input": "Name it", "exact": "a"},', "closing ]"),
        (b"input,expected\nWhen?,03/04/2026\n", "line 2: .* may be 2026-04-03 or 2026-03-04"),
        ("input,expected\nCaf\xe9?,x".encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_explained(data, cause, tmp_path):
    (path := tmp_path / "tasks.csv").write_bytes(data)
    with pytest.raises(ConfigurationError, match=cause):
        load_tasks(path)


SAME_DAY = [
    *("2026-03-14", "14 March 2026", "March 14th, 2026", "Saturday, 14 Mar. 2026", "3/14/2026"),
    *("14.03.2026", "14-Mar-26", "2026-03-14 00:00:00", "14. März 2026", "14 de marzo de 2026"),
    *("2026年3月14日", "2026년 3월 14일", "14 de março de 2026", "**14 maart 2026**"),
]
OTHER_DAYS = [
    "15 March 2026",
    "March 14",
    "2025-03-14",
    "114 March 2026",
    "2026-03-141",
    "14",
    "14 days 2026",
]


@pytest.mark.parametrize("expected", SAME_DAY)
def test_an_expected_date_is_compared_as_a_date(expected, tmp_path):
    (path := tmp_path / "tasks.csv").write_text(f'input,expected\nWhen?,"{expected}"')
    ((check,),) = (task.checks for task in load_tasks(path))
    answers = [*SAME_DAY, *OTHER_DAYS]
    passed = [day for day in answers if check(SimpleNamespace(final_output=f"It is on {day}."))]
    assert passed == SAME_DAY
