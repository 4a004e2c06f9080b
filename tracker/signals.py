"""Ctrl-C and SIGTERM, for the command and its workers. This must import quickly: it guards start-up."""

import _thread
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

INTERRUPTED = 130  # the exit status
RETRY = 0.05  # seconds until an interrupt that was swallowed is raised again


@contextmanager
def _handled(handler: Callable[..., None]) -> Iterator[None]:
    main = threading.current_thread() is threading.main_thread()
    wanted = [n for n in (signal.SIGINT, signal.SIGTERM) if main and signal.getsignal(n) != signal.SIG_IGN]
    before = {number: signal.signal(number, handler) for number in wanted}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


@contextmanager
def exit_at_once() -> Iterator[None]:
    """While libraries load there is nothing to clean up, and an exception would come out as any error."""
    with _handled(lambda *_: os._exit(INTERRUPTED)):
        yield


@contextmanager
def interruptible() -> Iterator[None]:
    """Either signal unwinds the stack and leaves as KeyboardInterrupt, whatever a library made of it."""
    arrived: list[int] = []

    def interrupt(number: int, _: object) -> None:
        arrived.append(number)
        raise KeyboardInterrupt

    def unraisable(event: Any) -> None:
        if arrived and event.exc_type is KeyboardInterrupt:  # in a finaliser or a callback from the compiler
            threading.Timer(RETRY, _thread.interrupt_main, arrived[-1:]).start()
        elif not arrived:
            hook(event)

    hook, sys.unraisablehook = sys.unraisablehook, unraisable
    try:
        with _handled(interrupt):
            yield
    except Exception:
        if not arrived:
            raise
    finally:
        sys.unraisablehook = hook
    if arrived:
        raise KeyboardInterrupt


def start_worker() -> None:
    """A worker leaves Ctrl-C to its parent, and stops when that sends SIGTERM or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def in_worker(function: Callable[..., Any], *arguments: object) -> Any:
    """Run one job. A worker that is stopped cleans up after it, and takes no other."""
    try:
        with interruptible():
            return function(*arguments)
    except KeyboardInterrupt:
        os._exit(INTERRUPTED)
