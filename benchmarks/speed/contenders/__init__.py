"""Each contender takes the mock's address, and has a blocking `run` and an async `arun`."""
