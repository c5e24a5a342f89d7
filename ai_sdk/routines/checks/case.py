"""A proposal, in the shape in which it is compared with the marked runs of its kind."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic_core import to_jsonable_python

from ai_sdk.checks import Proposal
from ai_sdk.checks.evidence import Evidence
from ai_sdk.core.routines import Routine, Tally
from ai_sdk.routines.demonstration import Demonstration
from ai_sdk.routines.filling import Filler
from ai_sdk.routines.history import Call, History, given
from ai_sdk.routines.toolset import Toolset
from ai_sdk.routines.traits import traits_of_ending, traits_of_write
from ai_sdk.runtime.run import Run


@dataclass(frozen=True)
class Case:
    """`write` is the proposed call, or `None` for an answer."""

    routine: Routine
    run: Run
    write: Call | None

    @classmethod
    def of(cls, proposal: Proposal[Any]) -> "Case | None":
        """`None` for a task of a new kind, and for a call that only reads."""
        recalled = proposal._state.recalled
        if not (recalled and recalled.routine) or (proposal.tool and not proposal.side_effect):
            return None
        arguments = given(to_jsonable_python(proposal.arguments, fallback=str))
        write = Call(proposal.tool, arguments, is_write=True) if proposal.tool else None
        return cls(recalled.routine, proposal._run, write)

    @cached_property
    def history(self) -> History:
        return History.of_run(self.run)

    @cached_property
    def tools(self) -> Toolset:
        return Toolset.of(self.run)

    @cached_property
    def filler(self) -> Filler:
        return Filler(self.routine, self.history, self.tools)

    @cached_property
    def as_run(self) -> Demonstration:
        """The run as it would be, if the proposal took effect."""
        calls = [*self.history.calls, *filter(None, [self.write])]
        return Demonstration(History(self.history.task, calls), is_right=False)

    @property
    def stands_alone(self) -> bool:
        """Whether the task and its results are all that the run goes by, as in an episode."""
        state = self.run.state
        is_denied = any(call.outcome == "denied" for call in self.history.calls)
        return not (state.previous or state.history or state.received or is_denied)

    def traits(self) -> list[Tally]:
        """The proposal's traits, each with the marked runs that had it too."""
        if self.write is None:
            traits = traits_of_ending(self.as_run, self.filler.condition)
        elif self.write.tool in self.tools.writing:
            traits = traits_of_write(self.as_run, self.write, self.filler.condition)
        else:
            return []
        return list(map(self.tally, traits))

    def tally(self, trait: str) -> Tally:
        known = (tally for tally in self.routine.tallies if tally.trait == trait)
        return next(known, Tally(trait, 0, 0))

    def origin_in_evidence(self, value: Any) -> str | None:
        return Evidence(self.run).source_of(str(value)).origin
