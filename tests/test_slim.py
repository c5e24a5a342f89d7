"""The two distributions agree. `.ci/installs` installs and runs them."""

import tomllib
from pathlib import Path

import pytest

from ai_sdk import ConfigurationError
from ai_sdk.core import extras

ROOT = Path(__file__).parents[1]
WHOLE, SLIM = (
    tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    for folder in (ROOT, ROOT / "slim")
)


def requirements(project):
    groups = [group for name, group in project["optional-dependencies"].items() if name != "dev"]
    listed = {line for group in (project["dependencies"], *groups) for line in group}
    return {line for line in listed if not line.startswith(f"{project['name']}[")}


def test_the_slim_extras_add_up_to_the_whole():
    assert requirements(SLIM) == requirements(WHOLE)
    assert SLIM["version"] == WHOLE["version"]
    assert SLIM["optional-dependencies"].keys() == extras.EXTRAS.keys()


@pytest.mark.parametrize("extra", extras.EXTRAS)
def test_an_extra_is_found_where_it_is_installed_and_else_named(extra, monkeypatch):
    extras.require.__wrapped__(extra)
    monkeypatch.setattr(extras, "find_spec", lambda _: None)
    with pytest.raises(ConfigurationError, match=rf"pip install './slim\[{extra}\]'"):
        extras.require.__wrapped__(extra)
