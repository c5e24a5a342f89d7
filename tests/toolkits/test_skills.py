import pytest

from ai_sdk import AgentBuilder, ConfigurationError, ToolError
from ai_sdk.testing import ScriptedModel
from tests.support.tool_calls import call

BODY = "# Refunds\n\n---\nSee references/limits.md before you pay."


def add(folder, front, body="Do it."):
    folder.mkdir(parents=True)
    text = f"---\nname: {folder.name}\n{front}\n---\n{body}\n"
    (folder / "SKILL.md").write_text(text, "utf-8-sig", newline="\r\n")


@pytest.fixture
def skills(root):
    add(root / "refunds", "description: >\n  Pay money\n  back.\nmetadata:\n  version: 1.0", BODY)
    add(root / "team/größen", "description: Use when: a size is asked for")
    add(root / "deploy", "description: Ship.\ndisable-model-invocation: true")
    (root / "refunds/references").mkdir()
    (root / "refunds/references/limits.md").write_text("At most 50. " * 3000 + "The end.")
    (root / "refunds/.env").write_text("KEY=hunter2")
    return root


def agent_with(*folders, model=None):
    return AgentBuilder("a").with_model(model or ScriptedModel("Done.")).with_skills(*folders)


@pytest.mark.parametrize("prompt", ["Be kind.", lambda context: "Be kind."])
def test_skills_are_listed_and_loaded_only_on_demand(skills, prompt):
    model = ScriptedModel(ScriptedModel.call("load_skill", name="refunds"), "Done.")
    builder = agent_with(skills, model=model).with_system_prompt(prompt).with_tool_search()
    execution = builder.build().to_builder().build().execute("Refund me.")
    system = model.requests[0].messages[0].content
    assert "Be kind." in system and "limits.md" not in system and "deploy" not in system
    assert system.count("- refunds: Pay money back.\n- größen: Use when: a size is asked for") == 1
    assert "load_skill" in [spec.name for spec in model.requests[0].tools]
    files = f"[Its other files, in {skills / 'refunds'}: references/limits.md]"
    assert execution.traces[0].observation == f"{BODY}\n\n{files}"


def test_a_skills_own_files_are_read_whole_and_no_others(skills):
    load = agent_with(skills / "refunds").build().tools["load_skill"]
    first, second = (
        call(load, name="refunds", file="references/limits.md", part=n) for n in (1, 2)
    )
    text, _, notice = first.rpartition("\n")
    assert "part=2" in notice and text + second == "At most 50. " * 3000 + "The end."
    for file in ".env", "../deploy/SKILL.md":
        with pytest.raises(ToolError, match="excluded|outside"):
            call(load, name="refunds", file=file)
    with pytest.raises(ToolError, match="There are: refunds"):
        call(load, name="größen")


@pytest.mark.parametrize(
    ("front", "cause"),
    [("license: MIT", "needs a description"), ("description: [a", "not valid YAML")],
)
def test_a_faulty_skill_is_named_and_left_out(skills, front, cause):
    add(skills / "faulty", front)
    with pytest.warns(UserWarning, match=f"faulty.SKILL.md.*{cause}"):
        agent_with(skills).build()
    with pytest.raises(ConfigurationError, match=cause):
        agent_with(skills / "faulty").build()


def test_the_first_of_two_skills_is_used_and_a_loose_name_is_accepted(skills, tmp_path):
    add(tmp_path / "mine/refunds", "description: Mine.", "Ask Ann.")
    add(tmp_path / "mine/My_Notes", "description: Notes.")
    with pytest.warns(UserWarning) as caught:
        load = agent_with(tmp_path / "mine", skills).build().tools["load_skill"]
    assert [
        word in str(it.message) for word, it in zip(["lower-case", "hides"], caught, strict=True)
    ] == [True] * 2
    assert (call(load, name="refunds"), call(load, name="My_Notes")) == ("Ask Ann.", "Do it.")


def test_a_folder_without_skills_is_an_error(root):
    for folder, cause in (root, "no SKILL.md"), (root / "missing", "takes folders"):
        with pytest.raises(ConfigurationError, match=cause):
            agent_with(folder).build()
