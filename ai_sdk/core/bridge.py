"""Blocking calls over async code, and async calls over blocking code.

Blocking calls run on one long-lived loop in a thread of its own. That keeps connection pools
alive between calls, and works when the caller's thread already runs a loop, as a notebook's does.
"""

import asyncio
import contextlib
import contextvars
import functools
import gc
import inspect
import os
import queue
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Generator, Sequence
from concurrent.futures import Future
from typing import Any, Concatenate, ParamSpec, TypeVar

P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")
_Jobs = queue.SimpleQueue[tuple[asyncio.Future[Any], Callable[[], object]]]

_loops: dict[threading.Thread | None, asyncio.AbstractEventLoop] = {}
_idle_threads: list[_Jobs] = []
_IDLE_SECONDS = 5
_open_generators: set[object] = set()
_collecting = threading.local()
gc.callbacks.append(lambda phase, _: setattr(_collecting, "now", phase == "start"))
if hasattr(os, "register_at_fork"):  # a forked child has the loops but not their threads
    os.register_at_fork(after_in_child=_loops.clear)
    os.register_at_fork(after_in_child=_idle_threads.clear)

# The event loops that stand still until this call returns, because it was made on them.
blocked_loops = contextvars.ContextVar[tuple[asyncio.AbstractEventLoop, ...]]("blocked", default=())


class _LoopThread(threading.Thread):
    pass


def _background_loop() -> asyncio.AbstractEventLoop:
    # A blocking call made on one of these loops would wait for itself, so it gets the next.
    thread = threading.current_thread()
    key = thread if isinstance(thread, _LoopThread) else None
    if key not in _loops:
        loop = asyncio.new_event_loop()
        if _loops.setdefault(key, loop) is loop:
            _LoopThread(target=loop.run_forever, name="ai-sdk-loop", daemon=True).start()
        else:
            loop.close()
    return _loops[key]


class Caller:
    """A thread that waits for a coroutine, and meanwhile runs callbacks for it."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._loop: asyncio.AbstractEventLoop | None = None  # the same for all its waits

    def relay(self, callback: Callable[[T], object]) -> Callable[[T], Awaitable[object]]:
        """Wrap `callback` so that the coroutine has it run in the waiting thread."""

        async def relayed(argument: T) -> object:
            future: Future[object] = Future()
            self._jobs.put(functools.partial(_settle, future, lambda: callback(argument)))
            # A thread that was busy until after the run's time must still hear of its end.
            return await resolve(await asyncio.shield(asyncio.wrap_future(future)))

        return relayed

    def wait(self, awaitable: Awaitable[T]) -> T:
        """Block for the result. On Ctrl-C, cancel it and let it clean up before raising."""
        loop = self._loop = self._loop or _background_loop()
        running = asyncio._get_running_loop()
        if running is loop:
            raise RuntimeError("A stream that was begun outside cannot be read in an async tool.")
        context = contextvars.copy_context()
        if running:
            context.run(blocked_loops.set, (*blocked_loops.get(), running))
        outcome: Future[T] = Future()
        outcome.add_done_callback(lambda _: self._jobs.put(None))
        task = context.run(asyncio.run_coroutine_threadsafe, _capture(awaitable, outcome), loop)
        try:
            self._serve(outcome)
        except BaseException:
            task.cancel()
            self._serve(outcome)
            raise
        return outcome.result()

    def clean_up(self, work: Callable[[], Awaitable[object]]) -> None:
        """Wait for `work` where that is safe, and elsewhere only start it.

        The garbage collector interrupts any code on any thread, and `work` may need that very
        thread, or a lock that it holds.
        """
        loop = self._loop
        if not (loop and loop in _loops.values() and threading.main_thread().is_alive()):
            return  # after a fork, and at exit, the loop's thread no longer runs
        if getattr(_collecting, "now", False) or asyncio._get_running_loop() is loop:
            asyncio.run_coroutine_threadsafe(outcome_of(work()), loop)
        else:
            self.wait(work())

    def _serve(self, outcome: Future[Any]) -> None:
        while not (outcome.done() and self._jobs.empty()):
            if job := self._jobs.get():  # `None` only wakes it, and may be an earlier wait's
                job()


async def _capture(awaitable: Awaitable[T], outcome: Future[T]) -> None:
    try:
        outcome.set_result(await awaitable)
    except BaseException as error:  # SystemExit too: it must not stop the shared loop
        outcome.set_exception(error)


def _settle(future: Future[T], work: Callable[[], T]) -> None:
    try:
        future.set_result(work())
    except Exception as error:
        future.set_exception(_carriable(error))


def _carriable(error: BaseException) -> BaseException:
    """An asyncio future cannot carry a `StopIteration`, and would never finish."""
    return RuntimeError(repr(error)) if isinstance(error, StopIteration) else error


def wait(awaitable: Awaitable[T]) -> T:
    """Block until `awaitable` is done."""
    return Caller().wait(awaitable)


def blocking(
    method: Callable[Concatenate[S, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[S, P], T]:
    """The blocking twin of an async method: `close = blocking(aclose)`."""

    @functools.wraps(method)
    def twin(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return wait(getattr(self, method.__name__)(*args, **kwargs))  # type: ignore[no-any-return]

    twin.__name__ = method.__name__.removeprefix("a")
    return twin


def iterate(items: AsyncGenerator[T, None], caller: Caller) -> Generator[T, None, None]:
    """The blocking twin of an async generator."""

    async def close() -> None:
        try:
            await items.aclose()
        finally:
            _open_generators.discard(items)

    _open_generators.add(items)  # or the collector would close it too, as part of the same garbage
    try:
        with contextlib.suppress(StopAsyncIteration):
            while True:
                yield caller.wait(anext(items))
    finally:
        caller.clean_up(close)


def start_thread(
    function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
) -> asyncio.Future[T]:
    """Begin blocking code off the loop.

    Each call has a daemon thread, idle or new, rather than a place in a bounded pool, so that one
    which hangs neither starves the others nor keeps the process from exiting.
    """
    future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
    work = functools.partial(contextvars.copy_context().run, function, *args, **kwargs)
    try:
        jobs = _idle_threads.pop()
    except IndexError:
        jobs = queue.SimpleQueue()
        threading.Thread(target=_serve_jobs, args=[jobs], name="ai-sdk-work", daemon=True).start()
    jobs.put((future, work))
    return future


async def in_thread(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Run blocking code off the loop."""
    return await start_thread(function, *args, **kwargs)


def _serve_jobs(jobs: _Jobs) -> None:
    while True:
        try:
            _do_job(jobs, *jobs.get(timeout=_IDLE_SECONDS))
        except queue.Empty:
            with contextlib.suppress(ValueError):  # it was taken at this very moment
                _idle_threads.remove(jobs)
                return


def _do_job(jobs: _Jobs, future: asyncio.Future[Any], work: Callable[[], object]) -> None:
    settle: Callable[[Any], None]
    try:
        settle, outcome = future.set_result, None if future.cancelled() else work()
    except BaseException as error:
        settle, outcome = future.set_exception, _carriable(error)
    _idle_threads.append(jobs)  # first, so that whoever is woken finds this thread free
    with contextlib.suppress(RuntimeError):  # the loop has closed
        future.get_loop().call_soon_threadsafe(_unless_cancelled, future, settle, outcome)


def _unless_cancelled(
    future: asyncio.Future[Any], settle: Callable[[Any], None], outcome: Any
) -> None:
    if not future.cancelled():
        settle(outcome)


async def resolve(value: T | Awaitable[T]) -> T:
    """The result of a callable that may or may not be async."""
    return await value if inspect.isawaitable(value) else value


async def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call the user's function, sync or async, without blocking the loop."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    return await resolve(await in_thread(function, *args, **kwargs))


async def outcome_of(awaitable: Awaitable[T]) -> Future[T]:
    """For use as a task: one that raised KeyboardInterrupt or SystemExit would stop its loop."""
    outcome: Future[T] = Future()
    await _capture(awaitable, outcome)
    return outcome


async def together(awaitables: Sequence[Awaitable[T]]) -> list[T]:
    """Run all to their end, so that no result is lost, and then raise the first failure."""
    if len(awaitables) == 1:
        return [await awaitables[0]]
    outcomes = await asyncio.gather(*map(outcome_of, awaitables), return_exceptions=True)
    return [_result(outcome) for outcome in outcomes]


def _result(outcome: Future[T] | BaseException) -> T:
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome.result()
