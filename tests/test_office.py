"""The benchmark's office behaves as the published one did, and its test is fair."""

import pytest

from benchmarks.office import data, fidelity, lessons
from benchmarks.office.applications import Office

pytestmark = pytest.mark.skipif(
    not data.FOLDER.exists(), reason="AI_SDK_TEST_DATA has no WorkBench"
)


def test_recorded_calls_get_the_recorded_results_and_grades():
    counts = fidelity.compare(every=5)
    assert counts["same results"] >= 0.99 * counts["calls"] > 400
    assert counts["same grades"] == counts["runs"]


def test_each_lesson_solves_its_task_which_is_never_tested():
    tested = [task for number in range(1, 11) for task in data.sample(number)]
    for task in data.taught().values():
        office = Office(task.domains)
        for name, arguments in lessons.calls_of(task):
            office.call(name, arguments)
        assert task.grade(office.writes) == {"solved": True, "harmful": False}
        assert task.id not in {other.id for other in tested}
