"""How a kind of task is done, as a run's log keeps it. Fields are the stored format."""

from dataclasses import dataclass, field
from typing import Any, Literal

Pick = Literal["any", "only", "each", "first", "last", "lowest", "highest", "commonest", "rarest"]
Period = Literal["future", "past", "next_days", "last_days", "at_time", "by_time"]

_PICKS = {
    "any": "a row",
    "only": "the one row",
    "each": "each row",
    "first": "the first row",
    "last": "the last row",
    "lowest": "the row with the lowest `{}`",
    "highest": "the row with the highest `{}`",
    "commonest": "most rows",
    "rarest": "the fewest rows",
}
_PERIODS = {
    "future": "is not in the past",
    "past": "is in the past",
    "next_days": "is within the task's number of days from today",
    "last_days": "is within the task's number of days before today",
    "at_time": "is at the task's time",
    "by_time": "is before or after the task's time, as it says",
}
_ANCHORS = {
    "today": "today",
    "week": "this week's Monday",
    "month": "the first of this month",
    "date": "the task's date",
}


@dataclass(frozen=True)
class Constant:
    """The same in every task. `json` is the value, as JSON."""

    json: str
    kind: Literal["constant"] = "constant"

    def __str__(self) -> str:
        return self.json


@dataclass(frozen=True)
class FromTask:
    """Words of the task, as they stand or made into something else.

    Attributes:
        form: `quoted` stands in the task. `reworded` is a tool's name for what the task says, as
            `user_count` for "count the users". `completed` begins with a word of the task, as an
            address does with a name. `mixed` has pieces of the task among other words. `scaled`
            is one of the task's numbers, times `scale`. `minutes` is its length of time.
    """

    form: Literal["quoted", "reworded", "completed", "mixed", "scaled", "minutes"] = "quoted"
    scale: int = 1
    kind: Literal["task"] = "task"

    def __str__(self) -> str:
        return {
            "quoted": "a part of the task",
            "reworded": "the tool's name for what the task says",
            "completed": "the full form of a name in the task",
            "mixed": "made from parts of the task",
            "scaled": f"a number in the task, times {self.scale}",
            "minutes": "the task's length of time, in minutes",
        }[self.form]


@dataclass(frozen=True)
class FromDate:
    """A day, counted from an `anchor`.

    Attributes:
        index: Which of the task's days, earliest first.
        ahead: Whether a bare weekday means the coming one, and not the latest.
        count: 1 or -1 to also add or subtract the task's number of days.
    """

    anchor: Literal["today", "week", "month", "date"]
    days: int = 0
    index: int = 0
    count: int = 0
    ahead: bool = False
    kind: Literal["date"] = "date"

    def __str__(self) -> str:
        text = _ANCHORS[self.anchor] + f" number {self.index + 1}" * bool(self.index)
        if self.count:
            text += f" {'plus' if self.count > 0 else 'minus'} the task's number of days"
        if not self.days:
            return text
        days = "the day" if abs(self.days) == 1 else f"{abs(self.days)} days"
        return f"{days} {'after' if self.days > 0 else 'before'} {text}"


@dataclass(frozen=True)
class RowFilter:
    """Keeps the rows whose `field` the task names or, with a `period`, whose date lies in it."""

    field: str
    period: Period | None = None

    def __str__(self) -> str:
        says = _PERIODS[self.period] if self.period else "is named in the task"
        return f"`{self.field}` {says}" if self.field else f"value {says}"


@dataclass(frozen=True)
class FromResult:
    """A field of the rows that `tool` returned, or with `field=None` a piece of its text.

    Attributes:
        field: Empty for a result that is a bare value, or a list of them.
        by: The field that `lowest` and `highest` compare.
        step: The position of that call among the routine's steps.
    """

    tool: str
    field: str | None = None
    pick: Pick = "any"
    by: str = ""
    where: tuple[RowFilter, ...] = ()
    step: int = 0
    kind: Literal["result"] = "result"

    def __str__(self) -> str:
        if not self.field:
            return f"{'a value in' if self.field is None else 'from'} the result of {self.tool}"
        where = " whose " + " and whose ".join(map(str, self.where)) if self.where else ""
        return f"`{self.field}` of {_PICKS[self.pick].format(self.by)} from {self.tool}{where}"


@dataclass(frozen=True)
class FromSchedule:
    """A time that is worked out from the `field` of the rows that `tool` returned.

    Attributes:
        form: `later` and `earlier` move the chosen row's time by the task's length of time, and
            `other_day` to the task's other day. `gap` is the first time that no row takes up,
            from `opens` on the day that was searched.
    """

    tool: str
    field: str
    form: Literal["later", "earlier", "other_day", "gap"]
    opens: str = ""
    step: int = 0
    kind: Literal["schedule"] = "schedule"

    def __str__(self) -> str:
        return {
            "later": f"that row's `{self.field}` plus the task's length of time",
            "earlier": f"that row's `{self.field}` minus the task's length of time",
            "other_day": f"the time of that row's `{self.field}`, on the task's new day",
            "gap": f"the first time from {self.opens} that no row from {self.tool} takes up",
        }[self.form]


@dataclass(frozen=True)
class Composed:
    """Worked out or written by the model."""

    kind: Literal["composed"] = "composed"

    def __str__(self) -> str:
        return "worked out for the task"


Origin = Constant | FromTask | FromDate | FromResult | FromSchedule | Composed


@dataclass(frozen=True)
class RoutineStep:
    """A call: the origin of each of its `arguments`, and their values in the `example`."""

    tool: str
    arguments: dict[str, Origin] = field(default_factory=dict)
    example: dict[str, Any] = field(default_factory=dict)
    side_effect: bool = False

    @property
    def for_each(self) -> bool:
        """Whether the call is made once for each row of a result."""
        origins = self.arguments.values()
        return any(isinstance(origin, FromResult) and origin.pick == "each" for origin in origins)

    def __str__(self) -> str:
        arguments = ", ".join(f"{name}: {origin}" for name, origin in self.arguments.items())
        return f"{self.tool}({arguments})"


@dataclass(frozen=True)
class Condition:
    """What decides whether the routine's writes are made.

    Attributes:
        test: `compare`: a value of `field` passes the task's comparison. `change`: so does the
            change from its first value to its last. `outgrows`: of two series, the one that the
            task names first grew more. `found`: a row passes the filters in `where`.
        writes_if: The test's outcome on which to write.
    """

    test: Literal["compare", "change", "outgrows", "found"]
    field: str = ""
    where: tuple[RowFilter, ...] = ()
    writes_if: bool = True

    def __str__(self) -> str:
        if self.test == "found":
            where = " whose " + " and whose ".join(map(str, self.where)) if self.where else ""
            return f"{'a' if self.writes_if else 'no'} row is found{where}"
        if self.test == "outgrows":
            return f"the task's first series grew {'more' if self.writes_if else 'no more'}"
        value = f"`{self.field}`" if self.field else "value"
        subject = f"a {value}" if self.test == "compare" else f"the change in {value}"
        return f"{subject} {'passes' if self.writes_if else 'fails'} the task's comparison"


@dataclass(frozen=True)
class Habit:
    """In `confirmed` runs an argument had one of these `origins`; `failed` runs departed."""

    tool: str
    argument: str
    origins: tuple[Origin, ...]
    confirmed: int
    failed: int


@dataclass(frozen=True)
class Tally:
    """How many runs of the kind had a trait, by their marks. `trait` is only ever compared."""

    trait: str
    confirmed: int
    failed: int


@dataclass(frozen=True)
class Routine:
    """What runs with feedback taught about one kind of task.

    Attributes:
        example: The task of the run that `steps` follow.
        confirmed: How many runs of the kind were marked right; `failed`, how many wrong.
        habits: What the confirmed runs agree on; with `tallies`, what proposals are checked by.
    """

    example: str
    steps: tuple[RoutineStep, ...] = ()
    confirmed: int = 0
    failed: int = 0
    condition: Condition | None = None
    habits: tuple[Habit, ...] = ()
    tallies: tuple[Tally, ...] = ()

    def describe(self) -> str:
        """The steps as numbered lines."""
        lines = [f"{number}. {step}" for number, step in enumerate(self.steps, 1)]
        if self.condition:
            lines.append(f"These writes are made only if {self.condition}.")
        return "\n".join(lines)
