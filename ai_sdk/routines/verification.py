"""Tests a program against recorded runs. No tool runs: each call is answered from the record."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError

from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.messages import ToolSpec
from ai_sdk.core.text import shorten
from ai_sdk.programs.sandbox import Finished, ProgramError, Sandbox, function_name
from ai_sdk.programs.signature import names_in, signature_of
from ai_sdk.routines.transcript import Call, Transcript, stands_in
from ai_sdk.routines.values import constants_in, hard_coded, numbers_in, other_amounts, replacements
from ai_sdk.runtime.effects import effect_of
from ai_sdk.tools import Tool

_RAN = ("ok", "empty", "failed")


class Mismatch(ConfigurationError):
    """A program does not repeat a run. The message says what differed, for its author."""


class Unrecorded(Mismatch):
    """The program made a look-up that the run did not, so the record cannot say what follows."""


class Crashed(Mismatch):
    """The program raised an exception."""


@dataclass(frozen=True)
class Verifier:
    """Tests one program. Of the agent's `tools`, it may call those in `callable`."""

    source: str
    tools: Mapping[str, Tool[..., Any]]
    callable: Sequence[ToolSpec]
    instructions: str

    def check_form(self) -> None:
        """Refuse a program that could not be offered, or that ignores one of its parameters."""
        signature, names = signature_of(self.source), names_in(self.source)
        if signature.name in map(function_name, self.tools):
            raise Mismatch(f"{signature.name} is a tool's name. Give the function another.")
        if not re.fullmatch(r"[A-Za-z]\w{0,63}", signature.name, re.ASCII):
            raise Mismatch("The function's name may have up to 64 ASCII letters, digits and _.")
        if names.isdisjoint(function_name(spec.name) for spec in self.callable):
            raise Mismatch(f"{signature.name} calls none of the agent's tools.")
        for field in signature.parameters.model_fields.values():
            if field.alias not in names:
                raise Mismatch(f"The parameter {field.alias} is never used.")

    def check_repeats(
        self, run: Transcript, arguments: Mapping[str, Any], others: Sequence[Transcript]
    ) -> None:
        """Raise unless the program repeats `run`, also with other ids and names in it.

        `others` are further runs of the kind: a value that all of them have may be a constant.
        """
        if outdated := outdated_call(run, self.tools):
            raise Mismatch(f"The run called {outdated}, which the agent's tools no longer take.")
        arguments = self._validated(arguments)
        self._check_answer(run, self._repeat(run, arguments))
        amounts = other_amounts(self.source, run, self.public_text, others)
        sent = (
            it
            for it, source, other in amounts
            if replace(self, source=source).repeats(other, arguments)
        )
        if value := hard_coded(self.source, run, self.public_text, others) or next(sent, ""):
            raise Mismatch(f"The program has {value} written into it, which only this run has.")
        changes = replacements(self.source, run, arguments, self.public_text, others)
        for value, is_passed_on, variants in changes:
            problems = [self._problem_with(*variant) for variant in variants]
            # A word that the program interprets, such as a weekday, may also stand in a text.
            is_interpreted = not is_passed_on and any(isinstance(it, Crashed) for it in problems)
            if all(problems) and not is_interpreted:
                raise Mismatch(
                    f"The program depends on {value!r}. Take such a value from a result or a "
                    "parameter, and make a fixed choice a Literal. With another value in its "
                    f"place throughout the run: {problems[0]}"
                )

    def repeats(self, run: Transcript, arguments: Mapping[str, Any]) -> bool:
        """Whether the program would have made just the writes that `run` made."""
        return self._problem_with(run, arguments) is None

    @property
    def public_text(self) -> str:
        """What the application itself says, and so is no run's own."""
        described = (f"{it.name} {it.description} {it.parameters}" for it in self.callable)
        return " ".join([self.instructions, *described])

    def _problem_with(self, run: Transcript, arguments: Mapping[str, Any]) -> Mismatch | None:
        try:
            self._repeat(run, self._validated(arguments))
        except Mismatch as problem:
            return problem
        return None

    def _validated(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        parameters = signature_of(self.source).parameters
        try:
            values = parameters.model_validate(arguments, extra="forbid")
        except ValidationError as error:
            causes = (f"{'.'.join(map(str, it['loc']))}: {it['msg']}" for it in error.errors())
            raise Mismatch(f"The arguments do not fit ({'; '.join(causes)}).") from None
        return values.model_dump(by_alias=True)

    def _repeat(self, run: Transcript, arguments: dict[str, Any]) -> str:
        """Return the program's output, or raise unless its writes are exactly the run's."""
        made: list[Call] = []
        with Sandbox(self.callable, run.clock) as sandbox:
            try:
                step = sandbox.start(self.source, signature_of(self.source).name, arguments)
                while not isinstance(step, Finished):
                    made.append(call := self._recorded(Call(step.tool, step.arguments), run, made))
                    step = sandbox.resume(call.result, call.is_error)
            except ProgramError as error:
                raise Crashed(f"The program failed.\n{error}") from None
        due = (call for call in run.calls if call.worked and self._may_write(call))
        if missing := [call for call in due if call not in made]:
            raise Mismatch(f"The program did not call {_listed(missing)}, as the run did.")
        if run.path and not made:
            raise Mismatch(f"The program made no call. The run began with {run.path[0]}.")
        return step.output

    def _recorded(self, call: Call, run: Transcript, made: Sequence[Call]) -> Call:
        """Return the run's call that asks the same. A look-up may be repeated, and a write not."""
        candidates = [it for it in run.calls if it.tool == call.tool and it.outcome in _RAN]
        may_write, asked = self._may_write(call), self._asked(call)
        same = [it for it in candidates if self._asked(it) == asked]
        if not (same or may_write):
            same = [it for it in candidates if self._asked(it).casefold() == asked.casefold()]
        unused = [it for it in same if it not in made]
        if unused or (same and not may_write):
            return next((it for it in unused if it.worked), (unused or same[::-1])[0])
        theirs = [it for it in candidates if it.worked] or run.path
        message = f"The program called {call}, {'once more than' if same else 'unlike'} the run"
        message += f", which called {_listed(theirs)}." if theirs else ", which made no call."
        raise Mismatch(message) if may_write else Unrecorded(message)

    def _asked(self, call: Call) -> str:
        """An argument at its default asks the same as one that is left out."""
        schemas = self.tools[call.tool].spec.parameters.get("properties", {})
        defaults = {name: it.get("default") for name, it in schemas.items() if isinstance(it, dict)}
        arguments = call.arguments.items()
        return replace(call, arguments={n: v for n, v in arguments if v != defaults.get(n)}).key

    def _may_write(self, call: Call) -> bool:
        tool = self.tools.get(call.tool)
        return call.is_write if tool is None else effect_of(tool) != "read" and not tool.terminate

    def _check_answer(self, run: Transcript, output: str) -> None:
        """A program that can only read is right by what it returns: something that the run said."""
        names = names_in(self.source)
        used = (tool for name, tool in self.tools.items() if function_name(name) in names)
        if any(effect_of(tool) == "write" for tool in used):
            return
        found = [
            value for call in run.path for value in call.fields if stands_in(value, run.answer)
        ]
        facts = [it for it in (*numbers_in(run.answer), *found) if not stands_in(it, run.task)]
        given = [it for it in facts if stands_in(it, output) or it in numbers_in(output)]
        spelt = numbers_in(" ".join(constants_in(ast.parse(self.source))))
        if given and all(len(it) > 2 and it in spelt for it in given):
            raise Mismatch(f"The program has the answer, {given[0]}, written into it.")
        if facts and not given:
            raise Mismatch(
                f"The program returned {shorten(output, 300)!r}, "
                f"and the run answered {shorten(run.answer, 300)!r}."
            )


def outdated_call(run: Transcript, tools: Mapping[str, Tool[..., Any]]) -> Call | None:
    """Return a call of the run whose tool is gone, or now has other parameters."""
    for call in run.path:
        if call.tool not in tools:
            return call
        schema = tools[call.tool].spec.parameters
        known = schema.get("properties") or call.arguments
        if not set(schema.get("required", ())) <= call.arguments.keys() <= known.keys():
            return call
    return None


def _listed(calls: Sequence[Call]) -> str:
    more = f" and {len(calls) - 5} more" if len(calls) > 5 else ""
    return "; ".join(shorten(str(call), 600) for call in calls[:5]) + more
