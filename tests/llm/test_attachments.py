import base64

import pytest

from ai_sdk import AgentError, Attachment, JsonlStateStore, Model, Tool
from tests.llm.conftest import PNG
from tests.support.chat_server import ChatServer, call, calls, error

IMAGE = Attachment(PNG, "image/png", "chart.png")
IMAGE_URL = f"data:image/png;base64,{base64.b64encode(PNG).decode()}"


def test_images_and_files_go_with_the_task(builder_for):
    files = [IMAGE, Attachment(b"%PDF-1.4", "application/pdf", "bill.pdf")]
    with ChatServer(["A chart."]) as server:
        builder_for(server).build().execute("What is this?", attachments=files)
    text, image, pdf = server.requests[0]["messages"][-1]["content"]
    assert (text["text"], image["image_url"]["url"]) == ("What is this?", IMAGE_URL)
    assert pdf["file"]["filename"] == "bill.pdf"
    assert pdf["file"]["file_data"] == "data:application/pdf;base64,JVBERi0xLjQ="


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_text_file_reaches_any_model_however_it_was_saved(builder_for, encoding):
    file = Attachment("café;5 €".encode(encoding), "text/csv", "menu.csv")
    with ChatServer(["A menu."]) as server:
        builder_for(server, "gpt-3.5-turbo").build().execute("What is this?", attachments=[file])
    attached = server.requests[0]["messages"][-1]["content"][1]
    assert attached["text"] == "Attached file menu.csv:\ncafé;5 €"


def test_a_tools_image_follows_all_the_results_of_its_step(builder_for):
    tools = Tool("draw", "Draws.", lambda: IMAGE), Tool("ping", "Pings.", lambda: "Pong.")
    with ChatServer([calls(call("draw"), call("ping")), "A chart."]) as server:
        execution = builder_for(server).with_tools(*tools).build().execute("Draw.")
    messages = server.requests[1]["messages"]
    assert execution.status == "completed"
    assert [it["role"] for it in messages[-3:]] == ["tool", "tool", "user"]
    assert messages[-1]["content"][1]["image_url"]["url"] == IMAGE_URL


@pytest.mark.parametrize(
    ("model", "file"),
    [("gpt-3.5-turbo", IMAGE), ("gpt-4o", Attachment(b"PK", "application/zip", "all.zip"))],
)
def test_a_model_that_cannot_take_it_is_not_called(builder_for, model, file):
    with ChatServer() as server, pytest.raises(AgentError, match=file.name) as raised:
        builder_for(server, model).build().execute("What is this?", attachments=[file])
    assert (raised.value.code, server.requests) == ("attachments_unsupported", [])


def test_a_fallback_that_cannot_take_it_is_not_called(builder_for):
    with ChatServer([error(500)]) as server, pytest.raises(AgentError, match="cannot take"):
        builder = builder_for(server, max_retries=0, fallbacks=[Model("gpt-3.5-turbo")])
        builder.build().execute("What is this?", attachments=[IMAGE])
    assert len(server.requests) == 1


def test_an_unknown_models_own_refusal_gets_the_same_code(builder_for):
    refusal = error(400, "This is not a multimodal model.")
    with ChatServer([refusal]) as server, pytest.raises(AgentError) as raised:
        builder_for(server, "openai/mine").build().execute("What is this?", attachments=[IMAGE])
    assert raised.value.code == "attachments_unsupported"


TIFF = Attachment(b"II*\0", "image/tiff", "scan.tiff")
DAMAGED = Attachment(b"II*\0", "image/png", "scan.png")


def choosy(body):
    if "SUkqAA==" in str(body):
        return error(400, "You uploaded an unsupported image.", code="invalid_image_format")
    return calls(call("scan")) if body["messages"][-1]["content"] == "Scan." else "Done."


@pytest.mark.parametrize("model", ["openai/gpt-4o", "openai/gpt-6.2-sol", "openai/mine"])
@pytest.mark.parametrize("refused", [TIFF, DAMAGED], ids=["tiff", "damaged"])
def test_a_tools_image_that_is_refused_is_left_out_for_good(model, refused, builder_for, tmp_path):
    with ChatServer(choosy) as server:
        for task in ("Scan.", "Thanks."):
            server.requests.clear()
            builder = builder_for(server, model).with_state_store(JsonlStateStore(tmp_path))
            agent = builder.with_tools(Tool("scan", "Scans.", lambda: [refused, IMAGE])).build()
            assert agent.execute(task, session_id="s").final_output == "Done."
    (last,) = map(str, server.requests)
    assert IMAGE_URL in last and f"cannot read it: {refused.name}" in last


def test_a_tasks_own_fails_that_run_and_no_later_one(builder_for, tmp_path):
    with ChatServer(choosy) as server:
        agent = builder_for(server).with_state_store(JsonlStateStore(tmp_path)).build()
        with pytest.raises(AgentError, match="unsupported image"):
            agent.execute("What is this?", attachments=[TIFF], session_id="s")
        assert agent.execute("And so?", attachments=[IMAGE], session_id="s").status == "completed"
    assert IMAGE_URL in str(server.requests[-1])


def test_a_session_with_an_image_goes_on_with_a_model_that_cannot_see(builder_for, tmp_path):
    with ChatServer(choosy) as server:
        for model, files in (("gpt-4o", [IMAGE]), ("gpt-3.5-turbo", [])):
            agent = builder_for(server, model).with_state_store(JsonlStateStore(tmp_path)).build()
            assert agent.execute("Hi", attachments=files, session_id="s").status == "completed"
    assert IMAGE_URL not in str(server.requests[-1])


@pytest.mark.parametrize("kind", ["javascript", "sql", "toml"])
def test_source_code_is_text_whatever_its_media_type(kind, builder_for):
    source = Attachment(b"a = 1", f"application/{kind}", "source")
    with ChatServer(["It sets a."]) as server:
        builder_for(server).build().execute("Explain.", attachments=[source])
    assert "a = 1" in str(server.requests[0]["messages"])
