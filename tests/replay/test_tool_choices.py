"""Real tool schemas: they register, accepted calls run, and corrupted ones do not."""

from ai_sdk import AgentBuilder, LLMManager, Tool
from tests.support.chat_server import ChatServer, call, calls

LEFT_OUT = ""


def chosen(allowed, pick):
    """Arguments with one allowed value each. An object's values are lists of allowed ones too."""
    values = {name: choices[pick] for name, choices in allowed.items()}
    return {name: plain(value, pick) for name, value in values.items() if value != LEFT_OUT}


def plain(value, pick):
    if isinstance(value, list):
        return [plain(item, pick) for item in value]
    return chosen(value, pick) if isinstance(value, dict) else value


def corruptions(arguments, schema):
    yield {**arguments, "no_such_argument": 1}
    for name in schema.get("required", ()):
        yield {key: value for key, value in arguments.items() if key != name}
    for name in arguments:
        if kind := schema["properties"][name].get("type"):
            yield {**arguments, name: ["a"] if kind == "object" else {"a": 1}}


async def attempt(server, case, index, attempts):
    """Have the model call tool `index`, by the name that it was told, once for each attempt."""
    ran = []

    def registered(spec):
        async def note(**arguments):
            ran.append((spec["name"], arguments))

        return Tool(spec["name"], spec["description"], note, parameters=spec["parameters"])

    def reply(body):
        if body["messages"][-1]["role"] == "tool":
            return "Done."
        name = body["tools"][index]["function"]["name"]
        return calls(*(call(name, arguments) for arguments in attempts))

    server.script = reply
    builder = AgentBuilder("a").with_llm_manager(LLMManager(base_url=server.url)).with_model("m")
    await builder.with_tools(*map(registered, case["tools"])).build().aexecute(case["task"])
    return ran


async def test_accepted_calls_run_and_corrupted_ones_do_not(real_data):
    with ChatServer() as server:
        for case in real_data("tool_choices.jsonl"):
            ((name, allowed),) = case["accepted"].items()
            index = [it["name"] for it in case["tools"]].index(name)
            accepted = [chosen(allowed, 0), chosen(allowed, -1)]
            corrupted = corruptions(accepted[0], case["tools"][index]["parameters"])
            ran = await attempt(server, case, index, [*accepted, *corrupted])
            assert ran == [(name, arguments) for arguments in accepted], case["id"]
