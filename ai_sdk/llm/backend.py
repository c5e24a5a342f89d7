"""What the built-in back ends know beyond the public interface."""

from collections.abc import Awaitable, Callable, Iterable
from typing import TypeAlias

from ai_sdk.core.attachments import Attachment
from ai_sdk.core.errors import AgentError
from ai_sdk.core.messages import estimate_tokens, text_tokens
from ai_sdk.core.model import ModelBackend, ModelRequest
from ai_sdk.llm.model import Model

# An empty text says that the reply is still arriving, which holds off the timeout.
OnText: TypeAlias = Callable[[str], Awaitable[None]]


class Backend(ModelBackend):
    is_remote = True  # the manager's timeout is for servers

    def __init__(self, model: Model, name: str) -> None:
        self.name = name
        self.context_window = model.context_window
        self.prices = model.prices

    async def prepare(self) -> None:
        """Load what is needed to know the model's window and abilities. Cheap once done."""

    def has_prices(self) -> bool:
        return self.prices is not None

    def takes(self, media_type: str) -> bool:
        """False only if the model is known not to take this kind of attachment."""
        return True

    def check_attachments(self, attachments: Iterable[Attachment]) -> None:
        for it in attachments:
            if not self.takes(it.media_type):
                raise AgentError(
                    f"{self.name} cannot take {it.name or 'the attachment'} ({it.media_type}): "
                    "choose a model that can, or pass the content as text.",
                    code="attachments_unsupported",
                )


def request_tokens(request: ModelRequest) -> int:
    """A cautious guess at the size of a request."""
    return estimate_tokens(request.messages) + sum(text_tokens(repr(it)) for it in request.tools)
