"""Turns command-line words into models, agents and stores."""

import os
import sys
from importlib import import_module
from typing import Any

from ai_sdk.agents import Agent
from ai_sdk.core.errors import ConfigurationError, describe
from ai_sdk.stores import JsonlStateStore, PostgresStateStore, StateStore

_LOCAL_MODEL = "local/HuggingFaceTB/SmolLM2-1.7B-Instruct"
DEFAULT_STATE = ".ai-sdk/state"


def model_name(option: str | None) -> str:
    return option or os.environ.get("OPENAI_MODEL") or _LOCAL_MODEL


def load_object(reference: str) -> Any:
    """The object that `module:name` refers to, looked for in the working directory first."""
    module_name, _, name = reference.rpartition(":")
    if not module_name or not name:
        raise ConfigurationError(f"Write {reference!r} as module:name, such as app:agent.")
    path = os.path.relpath(module_name.removesuffix(".py") or ".")
    if path.startswith("."):
        raise ConfigurationError(f"Cannot import {module_name}: run ai-sdk in its folder or above.")
    sys.path.insert(0, os.getcwd())
    try:
        module = import_module(path.replace(os.sep, "."))
    except (Exception, SystemExit) as error:  # a script's exit code is not the command's
        raise ConfigurationError(f"Cannot import {module_name}: {describe(error)}") from error
    if not hasattr(module, name):
        raise ConfigurationError(f"The module {module_name} has nothing named {name!r}.")
    return getattr(module, name)


def load_agent(reference: str) -> Agent[Any]:
    """The agent at `module:name`, which may also be a builder or a function that makes one."""
    found = load_object(reference)
    if callable(found):
        try:
            found = found()
        except (Exception, SystemExit) as error:
            raise ConfigurationError(f"Cannot call {reference}: {describe(error)}") from error
    if hasattr(found, "build"):
        found = found.build()
    if not isinstance(found, Agent):
        raise ConfigurationError(f"{reference} is a {type(found).__name__}, not an agent.")
    return found


def open_store(place: str) -> StateStore:
    """The store in a folder, or at a PostgreSQL address."""
    if place.startswith(("postgres://", "postgresql://")):
        return PostgresStateStore(place)
    scheme, is_address, _ = place.partition("://")
    if is_address:
        raise ConfigurationError(f"A store is a folder or at postgresql://, not at {scheme}://.")
    return JsonlStateStore(place)
