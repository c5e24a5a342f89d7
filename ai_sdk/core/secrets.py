"""Keeps keys out of text that is logged, recorded or raised."""

import os
import re

MASK = "[redacted]"

_SECRET_NAME = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(?:_|$)", re.I)
_SHORTEST_SECRET = 8  # masking a shorter value would garble ordinary words
_KEY_SHAPES = re.compile(
    r"(?:\b|(?<=\\[nrt]))(?:"  # also after a line break as JSON writes it
    r"sk-[\w-]{16,}"  # OpenAI, Anthropic, OpenRouter
    r"|AIza[\w-]{30,}"  # Google
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}\b"  # AWS
    r"|(?:gh[pousr]|github_pat|hf|gsk)_\w{20,}"  # GitHub, Hugging Face, Groq
    r"|xox[abprs]-[\w-]{10,}"  # Slack
    r")|(?<=Bearer )[\w.~+/=-]{16,}"
)
_URL_PASSWORD = re.compile(r"(://[^\s/:@]{0,200}:)[^\s/@]{1,200}(?=@)")


def is_secret_name(variable: str) -> bool:
    """Whether an environment variable of this name is likely to hold a secret."""
    return _SECRET_NAME.search(variable) is not None


def redact_keys(text: str, *known: str | None) -> str:
    """Mask the `known` keys, the environment's secrets, and what is shaped like a key."""
    from_environment = (value for name, value in os.environ.items() if is_secret_name(name))
    for secret in (*known, *from_environment):
        if secret and len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, MASK)
    return _URL_PASSWORD.sub(rf"\1{MASK}", _KEY_SHAPES.sub(MASK, text))
