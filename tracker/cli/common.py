"""Arguments and messages that several commands share."""

import argparse
import sys
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path

from tqdm import tqdm

from tracker.analysis.pose import Camera
from tracker.output.table import csv_header, csv_rows
from tracker.pipelines.options import Options
from tracker.results import FrameResult

STDOUT = Path("-")


def say(message: str) -> None:
    tqdm.write(f"facetrack: {printable(message)}", sys.stderr)


def printable(text: str) -> str:
    """File names may hold anything; a message stays one line and sends the terminal no commands."""
    return "".join(character if character.isprintable() else "?" for character in text)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1, not {text!r}")
    return int(text)


def add_models(parser: argparse.ArgumentParser, locator: bool = True) -> None:
    parser.add_argument(
        "--models",
        type=lambda text: Path(text).absolute(),
        metavar="FOLDER",
        help="a folder made by facetrack train",
    )
    if locator:
        parser.add_argument(
            "--no-locator",
            dest="locator",
            action="store_false",
            help="LC-AAM as published: slower and less accurate",
        )


def add_tracking(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--max-faces", type=positive, metavar="N", help="stop looking once N are tracked")
    add_models(parser)
    group = parser.add_argument_group(
        "camera intrinsics, in pixels, for pose (default: guessed from the size)"
    )
    for field in fields(Camera):
        group.add_argument(f"--{field.name}", type=float)


def options_from(arguments: argparse.Namespace) -> Options:
    given = vars(arguments)
    camera = Camera(*(given.get(field.name) for field in fields(Camera)))
    return Options(
        camera=camera, **{field.name: given[field.name] for field in fields(Options) if field.name in given}
    )


def stdout_rows() -> Callable[[FrameResult], None]:
    pending = [csv_header()]  # held back, so that an input that fails at once prints nothing

    def write(result: FrameResult) -> None:
        sys.stdout.buffer.write((pending.pop() if pending else b"") + csv_rows(result))
        sys.stdout.buffer.flush()

    return write
