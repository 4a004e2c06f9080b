"""Track a camera, in a window."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

from tracker.cli.common import STDOUT, add_tracking, flag, options_from, positive, say
from tracker.errors import TrackerError
from tracker.output.rows import StdoutRows
from tracker.output.sink import Sink
from tracker.pipelines.live import run_live
from tracker.pipelines.outputs import LIVE_OUTPUTS, Avatar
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
    for output in LIVE_OUTPUTS:
        add(flag(output.option), metavar="HOST:PORT", help=output.about)
    add("--mirror", action="store_true", help="make the avatar move as your reflection does")
    add("--no-neutral", dest="capture", action="store_false", help="take no neutral face at the start")
    add("--vmc-shapes", choices=("both", "arkit", "vrm"), default="both", help="(default: both)")
    add_tracking(parser)
    parser.set_defaults(second_pass=False, interrupted=None)


def run(arguments: argparse.Namespace) -> int:
    options, output = options_from(arguments), arguments.output
    if output and output != STDOUT and output.suffix.lower() != ".csv":
        raise TrackerError(f"{output}: the output's name must end in .csv")

    avatar = Avatar(arguments.mirror, arguments.capture, arguments.vmc_shapes, options.calibrations)

    def sinks() -> Iterator[Sink]:
        for sender in LIVE_OUTPUTS:
            if (address := getattr(arguments, sender.option)) is not None:
                if sender.needs_analysis and not options.analyse:
                    raise TrackerError(f"{flag(sender.option)} cannot work with --landmarks-only")
                yield sender.sink(address, avatar)
        if output == STDOUT:
            yield StdoutRows(options.layout())

    camera = CameraChoice(arguments.source, arguments.size, arguments.rate)
    run_live(camera, options, sinks(), None if output == STDOUT else output, arguments.window, say)
    return 0
