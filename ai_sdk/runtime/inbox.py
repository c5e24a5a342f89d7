"""Messages that reach an agent while it works."""

from collections import deque

from ai_sdk.core.records import MessageReceived
from ai_sdk.core.text import checked_text


class Inbox:
    """Pass it as `inbox`; then `send`, from any thread, speaks to the run as its user.

    A message that comes after the run has ended stays here for the next run that is given it.
    """

    def __init__(self) -> None:
        self._unread: deque[MessageReceived] = deque()

    def send(self, text: str) -> None:
        """Put a user's message into the run's next request."""
        self._unread.append(MessageReceived(text=checked_text(text, "A message")))

    def _take(self) -> MessageReceived | None:
        try:
            return self._unread.popleft()
        except IndexError:
            return None
