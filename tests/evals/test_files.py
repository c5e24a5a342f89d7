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
        ("input,expected\nCaf\xe9?,x".encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_explained(data, cause, tmp_path):
    (path := tmp_path / "tasks.csv").write_bytes(data)
    with pytest.raises(ConfigurationError, match=cause):
        load_tasks(path)
