"""The one interface of every output."""

from collections.abc import Iterable
from contextlib import ExitStack

from tracker.results import FrameResult


class Sink:
    """Takes a stream's results in order. `pipelines/outputs.py` lists the sinks that a user can ask for."""

    def write(self, result: FrameResult) -> None:
        """Called for every frame, with or without a face."""

    def take_neutral(self) -> None:
        """Called when a live user says that their present pose and face are the ones at rest."""

    def finish(self) -> None:
        """Called after the last frame, unless something failed."""

    def close(self) -> None:
        """Called last, whatever happened."""


def pour(results: Iterable[FrameResult], sinks: Iterable[Sink]) -> list[Sink]:
    """Give every result to every sink, then finish and close them. Returns the sinks."""
    with ExitStack() as stack:
        opened = []
        for sink in sinks:
            stack.callback(sink.close)
            opened.append(sink)
        for result in results:
            for sink in opened:
                sink.write(result)
        for sink in opened:
            sink.finish()
    return opened
