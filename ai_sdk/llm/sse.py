"""Server-sent events, as Chat Completions servers write them."""


class Events:
    def __init__(self) -> None:
        self._unfinished: list[bytes] = []
        self._has_failed = False

    def feed(self, piece: bytes) -> list[bytes]:
        """The data of each event that `piece` ends. That of an error is put under `error`."""
        self._unfinished.append(piece)
        if b"\n" not in piece:
            return []
        *lines, rest = b"".join(self._unfinished).split(b"\n")
        self._unfinished = [rest]
        events = []
        for line in filter(None, lines):
            field, _, data = line.partition(b":")
            if field == b"data" and (data := data.strip()):
                is_bare_error = self._has_failed and b'"error":' not in data
                events.append(b'{"error":%b}' % data if is_bare_error else data)
            elif field == b"error":
                events.append(b'{"error":%b}' % data)
            elif field == b"event":
                self._has_failed = data.strip() == b"error"
        return events
