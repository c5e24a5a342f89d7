"""The `ai-sdk` command."""

import sys

from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.extras import require


def start() -> None:
    """The slim install's entry point, where the command's own libraries may be missing."""
    try:
        require("cli")
    except ConfigurationError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    from ai_sdk.cli.main import main

    main()
