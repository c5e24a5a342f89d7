"""Turns settings into the blueprint that the loop runs."""

import contextlib
from collections.abc import Iterable, Iterator

from pydantic import PydanticUserError
from pydantic_core import SchemaError

from ai_sdk.agents.hooks import hooks_for
from ai_sdk.agents.settings import Settings
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.llm import LLMManager, ModelRoute
from ai_sdk.protocols import check_reasoning_prompt
from ai_sdk.reflection import Judge, ReflectionEngine
from ai_sdk.runtime.blueprint import Blueprint
from ai_sdk.runtime.output import OutputType
from ai_sdk.tools import ToolRegistry


def assemble(settings: Settings, other_problems: Iterable[str]) -> Blueprint:
    """Raises one `ConfigurationError` that names every invalid setting."""
    problems = [*settings.problems(), *other_problems]
    with _noting(problems):
        tools = ToolRegistry(settings.tools)
    with _noting(problems):
        model, judge = _routes(settings)
    with _noting(problems):
        output = _output_type(settings.output_type)
    with _noting(problems):
        if isinstance(settings.reasoning_prompt, str):
            check_reasoning_prompt(settings.reasoning_prompt)
    with _noting(problems):
        makers = settings.logger, settings.metrics, settings.tracing
        observers = tuple(make() for make in makers if make)
    if problems:
        listed = problems[0] if len(problems) == 1 else "".join(f"\n- {it}" for it in problems)
        raise ConfigurationError(f"Cannot build the agent {settings.name!r:.80}: {listed}")
    return Blueprint(
        id=settings.id or settings.name,
        name=settings.name,
        model=model,
        temperature=settings.temperature,
        model_params=settings.model_params,
        protocol=settings.protocol,
        system_prompt=settings.system_prompt,
        reasoning_prompt=settings.reasoning_prompt,
        tools=tools,
        output=output,
        max_iterations=settings.max_iterations,
        confidence_threshold=settings.confidence_threshold,
        budget=settings.budget,
        policy=settings.policy,
        context_manager=settings.context_manager,
        hooks=tuple(hooks_for(settings, judge)),
        observers=observers,
    )


@contextlib.contextmanager
def _noting(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except ConfigurationError as error:
        problems.append(error.message)


def _routes(settings: Settings) -> tuple[ModelRoute, Judge]:
    if settings.model is None:
        raise ConfigurationError('No model is set: call with_model("openai/gpt-4o") or the like.')
    # A value of the wrong kind is already among the problems; the default stands in for it.
    manager, engine = settings.llm_manager, settings.reflection_engine
    manager = manager if isinstance(manager, LLMManager) else LLMManager()
    engine = engine if isinstance(engine, ReflectionEngine) else ReflectionEngine()
    model = manager.route(settings.model, settings.provider)
    judge = model if engine.model is None else manager.route(engine.model, beside=model)
    if settings.budget.cost is not None:
        for route in (model, judge):
            if problem := route.missing_prices():
                raise ConfigurationError(problem)
    return model, Judge(judge, engine.criteria)


def _output_type(annotation: object) -> OutputType[object] | None:
    try:
        return None if annotation is str else OutputType(annotation)
    except (PydanticUserError, SchemaError, NameError, SyntaxError) as error:
        raise ConfigurationError(
            f"output_type must be a type that pydantic can read from JSON, not {annotation!r:.80}."
        ) from error
