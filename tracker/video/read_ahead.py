"""Decoding the next frames while this one is tracked."""

import threading
from collections.abc import Generator, Iterator
from contextlib import closing
from queue import SimpleQueue

from tracker.video.reader import Frame

DEPTH = 6  # frames


def read_ahead(frames: Generator[Frame, None, None]) -> Iterator[Frame]:
    """The same frames and the same errors, made on a thread that stops when the reader does."""
    ready: SimpleQueue[Frame | Exception | None] = SimpleQueue()
    room, stop = threading.Semaphore(DEPTH), threading.Event()

    def decode() -> None:
        try:
            with closing(frames):
                for frame in frames:
                    ready.put(frame)
                    room.acquire()
                    if stop.is_set():
                        break
            ready.put(None)
        except Exception as error:  # raised again on the reader's thread
            ready.put(error)

    thread = threading.Thread(target=decode, daemon=True)
    thread.start()
    try:
        while isinstance(item := ready.get(), Frame):
            room.release()
            yield item
        if item is not None:
            raise item
    finally:
        stop.set()
        room.release()
        thread.join(1.0)
