"""Arguments and messages that several commands share."""

import argparse
import glob
import os
import sys
from dataclasses import fields
from pathlib import Path

from tqdm import tqdm

from tracker.analysis.pose import Camera
from tracker.pack.manifest import located
from tracker.pipelines.options import Options

STDOUT = Path("-")


def say(message: str) -> None:
    tqdm.write(f"facetrack: {printable(message)}", sys.stderr)


def printable(text: str) -> str:
    """File names may hold anything; a message stays one line and sends the terminal no commands."""
    return "".join(character if character.isprintable() else "?" for character in text)


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def expanded(paths: list[Path]) -> list[Path]:
    """Windows' shells leave *.mp4 to the program."""

    def matches(path: Path) -> list[str]:
        return [] if os.path.lexists(path) else sorted(glob.glob(str(path).replace("[", "[[]")))

    return [Path(match) for path in paths for match in matches(path) or [str(path)]]


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1, not {text!r}")
    return int(text)


def _person(text: str) -> tuple[str, Path]:
    name, _, photos = text.partition("=")
    if not (name.strip() and photos):
        raise argparse.ArgumentTypeError(f"must be like Ann=ann.jpg, not {text!r}")
    return name.strip(), Path(os.path.expanduser(photos))  # no shell expands a ~ in the middle of a word


def add_models(parser: argparse.ArgumentParser, locator: bool = True) -> None:
    parser.add_argument(
        "--models",
        type=lambda text: located(text).absolute(),
        metavar="PACK",
        help="research (the default: the most accurate, for non-commercial research only), open (for any use,"
        " with credit), or a folder made by facetrack train",
    )
    if locator:
        parser.add_argument(
            "--no-locator",
            dest="locator",
            action="store_false",
            help="LC-AAM as published: slower and less accurate",
        )


def add_tracking(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--max-faces", type=positive, metavar="N", help="track at most N faces, the clearly larger first"
    )
    add = parser.add_argument
    add("--landmarks-only", dest="analyse", action="store_false", help="points and pose only; faster")
    add(
        "--person", type=_person, action="append", default=[], metavar="NAME=FILE",
        help="name whoever is in this photo, folder of photos or calibration; repeat for more",
    )  # fmt: skip
    add("--blendshapes", action="store_true", help="add ARKit's 52 blendshapes to the CSV")
    add_models(parser)
    group = parser.add_argument_group(
        "camera intrinsics, in pixels, for pose (default: guessed from the size)"
    )
    for field in fields(Camera):
        group.add_argument(f"--{field.name}", type=float)


def options_from(arguments: argparse.Namespace) -> Options:
    given = vars(arguments)
    camera = Camera(*(given.get(field.name) for field in fields(Camera)))
    people: dict[str, list[Path]] = {}
    for name, photos in given.get("person", []):
        people.setdefault(name, []).extend(expanded([photos]))
    chosen = {field.name: given[field.name] for field in fields(Options) if field.name in given}
    return Options.of(chosen | {"camera": camera, "people": people})
