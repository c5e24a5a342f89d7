"""What the route asks of a back end, which is more than the public `ModelBackend` offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from ai_sdk.core.attachments import Attachment
from ai_sdk.core.errors import AgentError
from ai_sdk.core.messages import estimate_tokens, text_tokens
from ai_sdk.core.model import ModelReply, ModelRequest
from ai_sdk.llm.pieces import Pieces


class Backend(ABC):
    name: str
    has_timeout = True
    uses_network = False  # and so needs room among the event loop's connections

    @property
    @abstractmethod
    def context_window(self) -> int | None: ...

    @property
    @abstractmethod
    def prices(self) -> tuple[float, float] | None: ...

    @property
    @abstractmethod
    def supports_tools(self) -> bool: ...

    @abstractmethod
    async def prepare(self) -> None:
        """Load what is needed to know the model's window and abilities. Cheap once done."""

    @abstractmethod
    async def complete(self, request: ModelRequest, pieces: Pieces | None) -> ModelReply:
        """Make one attempt, streaming into `pieces` if that is given."""

    def takes(self, media_type: str) -> bool:
        """False only if the model is known not to take this kind of attachment."""
        return True

    def check_attachments(self, attachments: Iterable[Attachment]) -> None:
        for file in attachments:
            if not self.takes(file.media_type):
                raise AgentError(
                    f"{self.name} cannot take {file.name or 'the attachment'} ({file.media_type}): "
                    "choose a model that can, or pass the content as text.",
                    code="attachments_unsupported",
                )


def request_tokens(request: ModelRequest) -> int:
    """A cautious guess at the size of a request."""
    tools = sum(text_tokens(repr(tool)) for tool in request.tools)
    return estimate_tokens(request.messages) + tools
