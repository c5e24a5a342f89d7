"""A plan of steps with dependencies, and how far each has got."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

PLAN_TOOL = "execute_plan"


class PlanStep(BaseModel):
    """One piece of work in a plan."""

    model_config = ConfigDict(frozen=True, defer_build=True, coerce_numbers_to_str=True)

    id: str = Field(min_length=1, description="A short name, unique in the plan.")
    task: str = Field(min_length=1, description="What to do, complete in itself.")
    tools: list[str] | None = Field(None, description="The tools it may use; all if left out.")
    depends_on: list[str] = Field([], description="Ids of the steps whose results it needs.")

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, given: Any) -> Any:
        """Dropping a misnamed `depends_on` or `tools` would run the step early, or unconfined."""
        if isinstance(given, dict) and (unknown := given.keys() - cls.model_fields.keys()):
            raise ValueError(f"a step has no {min(unknown)!r}, only {', '.join(cls.model_fields)}")
        return given


class PlanStepState(PlanStep):
    """A step with its progress. `execution_id` names the child run that worked on it."""

    status: Literal["pending", "running", "paused", "completed", "failed", "skipped"]
    output: str | None = None
    execution_id: str | None = None


class Plan(BaseModel):
    """The plan as it stands: the finished steps of earlier plans, then the latest one's."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    steps: list[PlanStepState]
    replans: int = 0
