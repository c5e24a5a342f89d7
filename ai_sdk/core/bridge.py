"""Blocking calls over async code, and async calls over blocking code.

Blocking calls run on one long-lived loop in a thread of its own. That keeps connection pools
alive between calls, and works when the caller's thread already runs a loop, as a notebook's does.
"""

import asyncio
import contextlib
import contextvars
import functools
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

_loops: dict[threading.Thread | None, asyncio.AbstractEventLoop] = {}
_loops_lock = threading.Lock()
_idle_threads: list[queue.SimpleQueue[Callable[[], None]]] = []
_IDLE_SECONDS = 5
if hasattr(os, "register_at_fork"):  # a forked child has the loops but not their threads
    os.register_at_fork(after_in_child=_loops.clear)
    os.register_at_fork(after_in_child=_idle_threads.clear)


class _LoopThread(threading.Thread):
    pass


def _background_loop() -> asyncio.AbstractEventLoop:
    # A blocking call made on one of these loops would wait for itself, so it gets the next.
    thread = threading.current_thread()
    key = thread if isinstance(thread, _LoopThread) else None
    with _loops_lock:
        if key not in _loops:
            _loops[key] = asyncio.new_event_loop()
            _LoopThread(target=_loops[key].run_forever, name="ai-sdk-loop", daemon=True).start()
        return _loops[key]


class Caller:
    """A thread that waits for a coroutine, and meanwhile runs callbacks for it."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()

    def relay(self, callback: Callable[[T], object]) -> Callable[[T], Awaitable[object]]:
        """Wrap `callback` so that the coroutine has it run in the waiting thread."""

        async def relayed(argument: T) -> object:
            future: Future[object] = Future()
            self._jobs.put(
                functools.partial(_settle, future, lambda: callback(argument), Exception)
            )
            return await resolve(await asyncio.wrap_future(future))

        return relayed

    def wait(self, awaitable: Awaitable[T]) -> T:
        """Block for the result. On Ctrl-C, cancel it and let it clean up before raising."""
        loop = _background_loop()
        outcome: Future[T] = Future()
        outcome.add_done_callback(lambda _: self._jobs.put(None))
        task = asyncio.run_coroutine_threadsafe(_capture(awaitable, outcome), loop)
        try:
            self._serve(outcome)
        except BaseException:
            task.cancel()
            self._serve(outcome)
            raise
        return outcome.result()

    def _serve(self, outcome: Future[Any]) -> None:
        while not outcome.done() and (job := self._jobs.get()):
            job()


async def _capture(awaitable: Awaitable[T], outcome: Future[T]) -> None:
    try:
        outcome.set_result(await awaitable)
    except BaseException as error:  # SystemExit too: it must not stop the shared loop
        outcome.set_exception(error)


def _settle(future: Future[T], work: Callable[[], T], caught: type[BaseException]) -> None:
    if not future.set_running_or_notify_cancel():
        return
    try:
        future.set_result(work())
    except StopIteration as error:  # an asyncio future cannot carry it, and would never finish
        future.set_exception(RuntimeError(repr(error)))
    except caught as error:
        future.set_exception(error)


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
    try:
        with contextlib.suppress(StopAsyncIteration):
            while True:
                yield caller.wait(anext(items))
    finally:
        if threading.main_thread().is_alive():  # at exit the loop's thread no longer runs
            caller.wait(items.aclose())


async def in_thread(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Run blocking code off the loop.

    Each call has a daemon thread, idle or new, rather than a place in a bounded pool, so that one
    which hangs neither starves the others nor keeps the process from exiting.
    """
    future: Future[T] = Future()
    work = functools.partial(contextvars.copy_context().run, function, *args, **kwargs)
    try:
        jobs = _idle_threads.pop()
    except IndexError:
        jobs = queue.SimpleQueue()
        threading.Thread(target=_serve_jobs, args=[jobs], name="ai-sdk-work", daemon=True).start()
    jobs.put(functools.partial(_settle, future, work, BaseException))
    return await asyncio.wrap_future(future)


def _serve_jobs(jobs: queue.SimpleQueue[Callable[[], None]]) -> None:
    while True:
        try:
            jobs.get(timeout=_IDLE_SECONDS)()
            _idle_threads.append(jobs)
        except queue.Empty:
            with contextlib.suppress(ValueError):  # it was taken at this very moment
                _idle_threads.remove(jobs)
                return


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
