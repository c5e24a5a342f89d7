"""Models that run in this process. Only `backend` can be imported without loading torch."""
