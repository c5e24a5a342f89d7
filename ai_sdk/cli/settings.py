"""Which agent the command line means: the built-in one or the user's, and with what."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from ai_sdk.agents import Agent, ReactAgentBuilder
from ai_sdk.cli.loading import model_name
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.policy import Decision, PolicyRequest
from ai_sdk.core.records import ApplicationRecord, Record
from ai_sdk.llm import LLMManager, Model
from ai_sdk.toolkits import bash_tool, file_tools, python_tool

RECORD = "ai_sdk.cli"
_WITHHELD = "(not stored)"


@dataclass(frozen=True)
class Settings:
    """The options that a session remembers. `None` is one that was not given."""

    agent: str | None = None
    model: str | None = None
    base_url: str | None = None
    workspace: str | None = None
    memory: str | None = None
    reflection_interval: int | None = None
    confidence_threshold: float | None = None

    def continuing(self, earlier: Settings | None) -> Settings:
        """These options, with the session's earlier ones in the gaps, checked."""
        if earlier is None or self.agent not in (None, earlier.agent):
            earlier = Settings()
        given = {name: value for name, value in asdict(self).items() if value is not None}
        merged = replace(earlier, **given)
        merged._check()
        return replace(
            merged,
            model=merged.model if merged.agent else model_name(merged.model),
            workspace=absolute(merged.workspace),
            memory=absolute(merged.memory),
        )

    def _check(self) -> None:
        for flag, value in self._addresses().items():
            if value == _WITHHELD:
                raise ConfigurationError(
                    f"Give {flag} again: this session's may hold a key, so it was not stored."
                )
        if self.agent and self.workspace:
            raise ConfigurationError(
                "--workspace is for the built-in agent: give your own its file tools in its code."
            )
        if (
            self.base_url
            and not self.model
            and (self.agent or model_name(None).startswith("local/"))
        ):
            raise ConfigurationError("--base-url needs --model, the model's name on that server.")
        if self.workspace and not Path(self.workspace).expanduser().is_dir():
            raise ConfigurationError(f"The workspace {self.workspace} is not a folder.")

    def _addresses(self) -> dict[str, str | None]:
        return {"--base-url": self.base_url, "--memory": self.memory}

    def unstored_flags(self) -> list[str]:
        return [flag for flag, value in self._addresses().items() if _may_hold_key(value)]

    def storable(self) -> Settings:
        given = asdict(self).items()
        held: dict[str, Any] = {name: _WITHHELD for name, value in given if _may_hold_key(value)}
        return replace(self, **held)


def stored_settings(records: Sequence[Record]) -> Settings | None:
    for record in reversed(records):
        if isinstance(record, ApplicationRecord) and record.name == RECORD:
            return Settings(*(record.data.get(field.name) for field in fields(Settings)))
    return None


def absolute(place: str | None) -> str | None:
    """A folder as it can be found from anywhere. An address stays as it is."""
    return str(Path(place).expanduser().resolve()) if place and "://" not in place else place


def _may_hold_key(place: object) -> bool:
    return isinstance(place, str) and "://" in place and any(mark in place for mark in "@?")


def built_in_agent(settings: Settings, state: str) -> Agent[Any]:
    """Python, and in a workspace files and a shell. It asks before every side effect."""
    tools = [python_tool()]
    if settings.workspace:
        own = [Path(place) for place in (state, settings.memory) if place and "://" not in place]
        tools += file_tools(settings.workspace, exclude=own)
        tools.append(bash_tool(settings.workspace))
    return (
        ReactAgentBuilder("assistant")
        .with_llm_manager(LLMManager(base_url=settings.base_url or None))
        .with_model(model_name(settings.model))
        .with_tools(*tools)
        .with_max_iterations(25 if settings.workspace else 10)
        .with_policy(_ask_before_side_effects)
        .build()
    )


def with_model(agent: Agent[Any], settings: Settings) -> Agent[Any]:
    """The user's agent, on the model that the command line names, if it names one."""
    if not settings.model:
        return agent
    model = Model(settings.model, base_url=settings.base_url or None)
    return agent.to_builder().with_model(model).build()


def with_gate(agent: Agent[Any], settings: Settings) -> Agent[Any]:
    builder = agent.to_builder()
    if settings.reflection_interval is not None:
        builder = builder.with_reflection_interval(settings.reflection_interval)
    if settings.confidence_threshold is not None:
        stop_after = agent._settings.stop_after
        builder = builder.with_confidence_threshold(settings.confidence_threshold, stop_after)
    return builder.build()


def _ask_before_side_effects(request: PolicyRequest) -> Decision:
    return Decision.ask() if request.side_effect else Decision.allow()
