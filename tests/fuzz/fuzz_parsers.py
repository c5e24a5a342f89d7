"""Coverage-guided fuzzing of the reply parsers and the answer streams.

pip install atheris
python -m tests.fuzz.fuzz_parsers -max_total_time=120
"""

import sys

import atheris

with atheris.instrument_imports(include=["ai_sdk.protocols"]):
    from tests.fuzz.invariants import PIECES, check


def one_input(data):
    """A byte below 128 is that character, and any other is one of the pieces."""
    check("".join(chr(byte) if byte < 128 else PIECES[byte % len(PIECES)] for byte in data))


if __name__ == "__main__":
    atheris.Setup([sys.argv[0], "-max_len=96", "-timeout=5", *sys.argv[1:]], one_input)
    atheris.Fuzz()
