"""Track a camera, in a window."""

import argparse
import re
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from tracker.cli.common import STDOUT, add_tracking, options_from, positive, say, stdout_rows
from tracker.errors import TrackerError
from tracker.output.opentrack import OpentrackSender
from tracker.pipelines.live import Recorder, run_live
from tracker.results import FrameResult
from tracker.video.camera import CameraChoice


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([1-9]\d{1,3})[xX]([1-9]\d{1,3})", text)):
        raise argparse.ArgumentTypeError(f"must be like 1280x720, not {text!r}")
    return int(match[1]), int(match[2])


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--camera",
        dest="source",
        default="0",
        metavar="INDEX_OR_FILE",
        help="a file plays at its own speed (default: 0)",
    )
    add("--size", type=_size, metavar="WxH", help="ask the camera for this size")
    add("--fps", dest="rate", type=positive, help="ask the camera for this rate")
    add("-o", "--output", type=Path, help="record from the start to NAME.csv, or - for stdout")
    add("--no-window", dest="window", action="store_false", help="run without a display; Ctrl-C stops")
    add("--opentrack", metavar="HOST:PORT", help="send head pose by UDP")
    add_tracking(parser)
    parser.set_defaults(second_pass=False)


def run(arguments: argparse.Namespace) -> int:
    options, output = options_from(arguments), arguments.output
    recorder = Recorder(options, say)
    sinks: list[Callable[[FrameResult], None]] = []
    with ExitStack() as stack:
        if arguments.opentrack:
            sender = stack.enter_context(closing(OpentrackSender(arguments.opentrack)))
            sinks.append(sender.write)
        if output == STDOUT:
            sinks.append(stdout_rows())
        elif output and output.suffix.lower() != ".csv":
            raise TrackerError(f"{output}: the output's name must end in .csv")
        elif output:
            recorder.start(output)
        run_live(
            CameraChoice(arguments.source, arguments.size, arguments.rate),
            options,
            recorder,
            sinks,
            arguments.window,
        )
    return 0
