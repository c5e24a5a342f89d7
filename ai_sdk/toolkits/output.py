"""How much a tool returns."""

DEFAULT_OUTPUT = 16_000
MAX_OUTPUT = 28_000  # with a tool's own notices, still under the executor's cap


class BoundedOutput:
    """Keeps the start and the end of a stream of any length."""

    def __init__(self, limit: int) -> None:
        self._limit = min(limit, MAX_OUTPUT)
        self._head = b""
        self._tail = b""
        self.size = 0

    def add(self, data: bytes) -> None:
        self.size += len(data)
        room = self._limit // 2 - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[self._limit // 2 - self._limit :]

    @property
    def truncated(self) -> bool:
        return self.size > self._limit

    def text(self) -> str:
        notice = f"\n[... {self.size - self._limit:,} of {self.size:,} bytes cut here ...]\n"
        gap = notice.encode() if self.truncated else b""
        return (self._head + gap + self._tail).decode(errors="replace")
