"""The environment variables that a tool's child process gets."""

import os
from collections.abc import Mapping

from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.secrets import is_secret_name

_ORDINARY = ("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TZ", "LANG", "LANGUAGE", "CI")
_PROXIES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")


def inherited_variables() -> dict[str, str]:
    """Return those of this process's variables that are known to hold no secret.

    A name cannot prove that (`DATABASE_URL`, `DB_PASS`), so whatever is unknown is left out.
    """
    return {name: value for name, value in os.environ.items() if _is_harmless(name, value)}


def _is_harmless(name: str, value: str) -> bool:
    if name in _ORDINARY or name.startswith("LC_"):
        return True
    if name.lower() in _PROXIES:
        return "@" not in value
    # Toolchains find themselves through paths: VIRTUAL_ENV, JAVA_HOME, PYTHONPATH, SSL_CERT_FILE.
    paths = [path for path in value.split(os.pathsep) if path]
    return (
        not is_secret_name(name)
        and all(map(os.path.isabs, paths))
        and any(os.path.isdir(path) or os.path.isfile(path) for path in paths)
    )


def checked_texts(option: str, values: Mapping[str, str]) -> dict[str, str]:
    """Copy variables or headers, and refuse the `None` that `os.getenv` gives for an unset one.

    A value may be a key, so the error quotes none.
    """
    if not isinstance(values, Mapping):
        raise ConfigurationError(f"{option} must be a dict of names and values.")
    for name, value in values.items():
        if not isinstance(value, str):
            raise ConfigurationError(
                f"{option}[{name!r}] must be text, not {type(value).__name__}."
            )
    return dict(values)
