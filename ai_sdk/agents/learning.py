"""Teaches an agent's memory programs: a person's own, or those that a teacher model writes."""

import ast
import logging
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import dataclass
from textwrap import dedent
from typing import Any

from ai_sdk.agents.settings import Settings
from ai_sdk.core.bridge import in_thread
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.messages import Message
from ai_sdk.core.model import ModelRequest
from ai_sdk.core.routines import Routine
from ai_sdk.core.secrets import redact_keys
from ai_sdk.core.text import shorten
from ai_sdk.core.usage import Usage
from ai_sdk.llm import LLMManager, ModelLike, ModelRoute
from ai_sdk.memory import MemoryManager
from ai_sdk.memory.archive import Archive
from ai_sdk.memory.arguments import check_scope
from ai_sdk.memory.episode import Episode
from ai_sdk.memory.programs import StoredProgram, TaughtRun, fingerprint
from ai_sdk.memory.routines import as_routine, nearest_programs
from ai_sdk.memory.selection import SAME_KIND, is_marked, transcript_of
from ai_sdk.memory.store import digest
from ai_sdk.programs.running import tools_used
from ai_sdk.programs.sandbox import function_name
from ai_sdk.programs.signature import signature_of
from ai_sdk.routines import teaching
from ai_sdk.routines.teaching import arguments_for
from ai_sdk.routines.values import private_value
from ai_sdk.routines.verification import Mismatch, Unrecorded, Verifier, outdated_call
from ai_sdk.runtime.config import AgentConfig

_ATTEMPTS = 3
_SAME_WORDING = 0.9
_MOST_RIGHT, _MOST_WRONG = 7, 3  # runs in a request, beside the one that it is about
_MOST_SHOWN = 3  # confirmed runs whose calls the teacher sees
_MOST_KNOWN = 4  # programs that it may reuse
_MOST_TOOLS = 60  # an agent with more shows the teacher only those that the runs called

_Arguments = Mapping[str, Any]
_Run = tuple[Episode, _Arguments]
_logger = logging.getLogger("ai_sdk.learning")


@dataclass(frozen=True)
class Lesson:
    """What came of asking the teacher about one kind of task: a routine, or why there is none."""

    task: str
    routine: Routine | None
    problem: str
    usage: Usage


async def teach(
    agent: AgentConfig,
    memory: MemoryManager | None,
    source: str,
    runs: Mapping[str, _Arguments],
    scope: str | None,
) -> Routine:
    """Verify a program against confirmed runs, and store it."""
    if not isinstance(source, str):
        raise ConfigurationError(f"source is a function's text, not {source!r:.80}.")
    is_mapping = isinstance(runs, Mapping) and all(isinstance(it, Mapping) for it in runs.values())
    if not (is_mapping and runs):
        raise ConfigurationError(
            'runs maps a confirmed run\'s id to arguments: {run.id: {"a": 1}}.'
        )
    learner = Learner(agent, memory, scope)
    await learner.read(all_scopes=learner.is_shared)
    confirmed = {episode.id: episode for episode in learner.marked if is_marked(episode, True)}
    if unknown := [id for id in runs if id not in confirmed]:
        raise ConfigurationError(
            f"The scope {scope!r} has no confirmed run {unknown[0]!r:.80}. "
            "Give the run's scope, and mark it with feedback(run, True)."
        )
    taught = [(confirmed[id], arguments) for id, arguments in runs.items()]
    program = await in_thread(learner.verified, dedent(source).strip(), taught)
    learner.check_private_values(program, [episode for episode, _ in taught], taught)
    return await learner.store(program)


async def lessons(
    agent: AgentConfig,
    settings: Settings,
    teacher: ModelLike | None,
    scope: str | None,
    all_scopes: bool,
) -> AsyncIterator[Lesson]:
    """Ask the teacher about each kind that has no valid program, and store each as it comes."""
    memory = settings.memory_manager
    if all_scopes and memory is not None:
        if memory.shared_scope is None or scope is not None:
            raise ConfigurationError(
                "all_scopes stores in the memory's shared_scope: set that, and give no scope."
            )
        scope = memory.shared_scope
    learner = Learner(agent, memory, scope)
    if teacher is None and settings.reflection_engine:
        teacher = settings.reflection_engine.model
    manager = settings.llm_manager or LLMManager()
    route = agent.model if teacher is None else manager.route(teacher, beside=agent.model)
    await learner.read(all_scopes)
    waiting = learner.without_a_program()
    while waiting:
        if await learner.is_repeated_by_a_program(episode := waiting.pop(0)):
            continue
        lesson, kind = await learner.ask(route, episode, waiting)
        waiting = [other for other in waiting if other.id not in kind]
        if lesson.routine is None:
            _logger.warning("No routine was learnt from run %s; ai-sdk learn says why.", episode.id)
        yield lesson


class Learner:
    """An agent's marked runs and valid programs, for teaching one scope."""

    def __init__(self, agent: AgentConfig, memory: MemoryManager | None, scope: str | None) -> None:
        if memory is None:
            raise ConfigurationError(
                f"{agent.name} has no memory to teach: use with_memory_manager."
            )
        check_scope(scope)
        self._agent, self._memory, self._scope = agent, memory, scope
        self._instructions = agent.system_prompt if isinstance(agent.system_prompt, str) else ""
        every_name = "\n".join(map(function_name, agent.tools))
        self._callable = [tool.spec for tool in tools_used(agent, every_name)]
        self.is_shared = scope is not None and scope == memory.shared_scope
        self.marked: list[Episode] = []
        self._programs: dict[str, StoredProgram] = {}
        self._withdrawn: list[StoredProgram] = []

    async def read(self, all_scopes: bool) -> None:
        memory, scope = self._memory, self._scope
        self.marked = await memory._run(lambda it: it.marked(... if all_scopes else [scope]))
        stored = await memory._run(
            lambda it: [
                one for each in memory._readable(scope) for one in it.routines.programs(each)
            ]
        )
        self._programs = {it.id: it for it in stored if it.is_valid_for(self._agent.tools)}
        self._withdrawn = [it for it in stored if it.withdrawn and it.scope == scope]

    def without_a_program(self) -> list[Episode]:
        """Return the confirmed runs that a program could repeat, those that wrote first."""
        episodes = {
            episode.id: episode
            for episode in self.marked
            if is_marked(episode, True) and (run := transcript_of(episode)).path
            if not outdated_call(run, self._agent.tools)
            if not any(program.covers(episode) for program in self._programs.values())
        }
        return sorted(episodes.values(), key=lambda episode: not transcript_of(episode).writes)

    async def is_repeated_by_a_program(self, episode: Episode) -> bool:
        """Add a run to the program that already repeats it, which needs no teacher."""
        for program in self._programs.values():
            guesses = (arguments_for(episode.task, it.task, it.arguments) for it in program.taught)
            arguments = next((guess for guess in guesses if guess is not None), None)
            repeats = self._verifier(program.source).repeats
            if arguments is not None and await in_thread(
                repeats, transcript_of(episode), arguments
            ):
                if program.scope == self._scope:
                    runs = program.runs | self._kept([(episode, arguments)])
                    await self.store(program.model_copy(update={"runs": runs}))
                return True
        return False

    async def ask(
        self, teacher: ModelRoute, first: Episode, waiting: Sequence[Episode]
    ) -> tuple[Lesson, set[str]]:
        """Have the teacher write a program for a run's kind. Also return that kind's runs."""
        wrong = [episode for episode in self.marked if is_marked(episode, False)]
        right = await self._nearest(first.task, waiting, _MOST_RIGHT)
        shown = [first, *right, *await self._nearest(first.task, wrong, _MOST_WRONG)]
        messages, usage, problem = await self._request(shown), Usage(), ""
        # Until the teacher says which runs are of the kind, only those in the same words are.
        alike = await self._nearest(first.task, waiting, len(waiting), _SAME_WORDING)
        kind = {episode.id for episode in alike if _tools_of(episode) == _tools_of(first)}
        await teacher.prepare()
        for _ in range(_ATTEMPTS):
            completion = await teacher.complete(ModelRequest(tuple(messages)))
            usage, reply = usage + completion.usage, completion.reply
            try:
                if (read := teaching.read_reply(reply.content, len(shown))) is None:
                    return Lesson(first.task, None, shorten(reply.content, 300), usage), kind
                runs = [(shown[index], arguments) for index, arguments in read[1].items()]
                listed = {episode.id for episode, _ in runs}
                kind |= listed
                program = await in_thread(self._verified_reply, read[0], runs)
                self.check_private_values(program, shown, runs)
                return Lesson(first.task, await self.store(program), "", usage), listed
            except Mismatch as error:
                problem = error.message
            messages += [Message("assistant", reply.content or "..."), teaching.refusal(problem)]
        return Lesson(first.task, None, problem, usage), kind

    def verified(self, source: str, runs: Sequence[_Run], is_strict: bool = True) -> StoredProgram:
        """Return the program as it is stored, or raise an error that says what differed.

        Unless `is_strict`, a run after the first may have looked things up in another way.
        """
        verifier = self._verifier(source)
        verifier.check_form()
        if redact_keys(source) != source:
            raise Mismatch("The program holds a key. Leave keys to the tools.")
        right = [run for run in runs if is_marked(run[0], True)]
        repeated, untested = [], []
        for episode, arguments in right:
            others = [transcript_of(other) for other, _ in right if other.task != episode.task]
            try:
                verifier.check_repeats(transcript_of(episode), arguments, others)
                repeated.append((episode, arguments))
            except Mismatch as error:
                if is_strict or not (repeated and isinstance(error, Unrecorded)):
                    raise Mismatch(f"For {episode.task!r:.200}: {error.message}") from None
                untested.append(digest(episode.id))
        self._check_against_wrong_runs(verifier, runs, repeated)
        return StoredProgram(
            source=source,
            scope=self._scope,
            is_shared=self.is_shared,
            tools={tool.name: fingerprint(tool) for tool in tools_used(self._agent, source)},
            runs=self._kept(repeated),
            untested=untested,
            takes_today=all(
                it.today and given.get("today") == str(it.today) for it, given in repeated
            ),
        )

    async def store(self, program: StoredProgram) -> Routine:
        """Store a program, in place of any withdrawn one for the same runs."""
        replaced = [it for it in self._withdrawn if it.runs.keys() & program.runs.keys()]
        self._withdrawn = [it for it in self._withdrawn if it not in replaced]

        def write(archive: Archive) -> None:
            for old in replaced:
                archive.routines.forget(old.id, old.scope)
            archive.routines.add([program])

        await self._memory._run(write)
        self._programs[program.id] = program
        return as_routine(program, [it for it in self.marked if it.scope == self._scope])

    def _verified_reply(self, source: str, runs: Sequence[_Run]) -> StoredProgram:
        """A program that takes a valid one's name must also repeat that one's runs."""
        try:
            name = signature_of(source).name
        except ConfigurationError as error:
            raise Mismatch(error.message) from None
        own = (it for it in self._programs.values() if it.scope == self._scope)
        if (old := next((it for it in own if it.signature.name == name), None)) is None:
            return self.verified(source, runs, is_strict=False)
        if ast.dump(ast.parse(source)) == ast.dump(ast.parse(old.source)):
            new = self.verified(old.source, runs, is_strict=False)
            merged = {"runs": old.runs | new.runs, "untested": old.untested + new.untested}
            return old.model_copy(update=merged)
        if not all(old.runs.values()):
            raise Mismatch(f"{name} is shared, and cannot be changed. Choose another name.")
        episodes = {episode.id: episode for episode in self.marked}
        earlier = [(episodes[it.id], it.arguments) for it in old.taught if it.id in episodes]
        return self.verified(source, [*runs, *earlier], is_strict=False)

    def _check_against_wrong_runs(
        self, verifier: Verifier, runs: Sequence[_Run], repeated: Sequence[_Run]
    ) -> None:
        """A wrong run whose writes a confirmed one made too was wrong in some other way."""
        right = [_writes_of(episode) for episode, _ in repeated]
        for episode in self.marked:
            if is_marked(episode, False) and _writes_of(episode) not in ([], *right):
                for arguments in _possible_arguments(episode, runs):
                    if verifier.repeats(transcript_of(episode), arguments):
                        raise Mismatch(
                            f"For {episode.task!r:.200}, the program makes the writes "
                            "of a run that was marked wrong."
                        )

    def check_private_values(
        self, program: StoredProgram, seen: Sequence[Episode], runs: Sequence[_Run]
    ) -> None:
        """Refuse a value from another scope, in any run that the program's author has `seen`."""
        given = {episode.id: arguments for episode, arguments in runs}
        foreign = [
            (transcript_of(it), given.get(it.id, {}), it.feedback.note if it.feedback else "")
            for it in seen
            if it.scope != self._scope
        ]
        public = self._verifier(program.source).public_text
        if value := private_value(program.source, foreign, public):
            raise Mismatch(
                f"The program would be shared, and holds {value!r} from a user's run. Take it "
                "from a parameter or a result, and leave it out of comments and the docstring."
            )

    def _kept(self, runs: Sequence[_Run]) -> dict[str, TaughtRun | None]:
        """Nothing of a run is kept outside its own scope."""
        return {
            digest(it.id): TaughtRun(id=it.id, task=it.task, arguments=dict(arguments))
            if it.scope == self._scope
            else None
            for it, arguments in runs
        }

    def _verifier(self, source: str) -> Verifier:
        return Verifier(source, self._agent.tools, self._callable, self._instructions)

    async def _nearest(
        self, task: str, episodes: Sequence[Episode], count: int, floor: float = SAME_KIND
    ) -> list[Episode]:
        tasks = [episode.task for episode in episodes]
        scores = await self._memory._run(lambda archive: archive.similarities(task, tasks))
        ranked = sorted(zip(scores, episodes, strict=True), key=lambda pair: -pair[0])
        return [episode for score, episode in ranked[:count] if score >= floor]

    async def _request(self, episodes: Sequence[Episode]) -> list[Message]:
        """A confirmed run that called the same tools as an earlier one is held back as a test."""
        runs = []
        seen: list[set[str]] = []
        for episode in episodes:
            is_right, called = is_marked(episode, True), _tools_of(episode)
            is_held_back = is_right and (called in seen or len(seen) == _MOST_SHOWN)
            seen += [called] if is_right and not is_held_back else []
            note = episode.feedback.note if episode.feedback else ""
            runs.append(teaching.Shown(transcript_of(episode), is_right, note, is_held_back))
        is_few = len(self._callable) <= _MOST_TOOLS
        tools = [it for it in self._callable if is_few or any(it.name in each for each in seen)]
        fitting = [it for it in self._programs.values() if seen[0] <= it.tools.keys()]
        known = await self._memory._run(
            lambda archive: nearest_programs(archive, episodes[0].task, fitting, SAME_KIND)
        )
        sources = [program.source for program in known[:_MOST_KNOWN]]
        failed = [it.source for it in self._withdrawn if it.covers(episodes[0])]
        return teaching.request(tools, self._instructions, runs, sources, failed)


def _possible_arguments(episode: Episode, runs: Sequence[_Run]) -> Iterator[_Arguments]:
    for other, arguments in runs:
        if other.task == episode.task:
            yield arguments
        elif (guess := arguments_for(episode.task, other.task, arguments)) is not None:
            yield guess


def _tools_of(episode: Episode) -> set[str]:
    return set(transcript_of(episode).route)


def _writes_of(episode: Episode) -> list[str]:
    return sorted(call.key for call in transcript_of(episode).writes)
