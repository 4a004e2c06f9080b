"""Make a pack of models from open data, and from your own labelled faces."""

import argparse
from dataclasses import fields
from pathlib import Path

from tracker.cli.common import say
from tracker.errors import TrackerError
from tracker.pack.migration import UNSTATED_TERMS


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="the open sets' folders, laid out as docs/training.md says")
    add("-o", "--output", type=Path, required=True, metavar="FOLDER", help="files already in it are kept")
    for name, text in (
        ("--faces", "your own pictures with .pts, for the landmark networks and the galleries"),
        ("--validation", "other pictures with .pts, for the priors and the confidence"),
        ("--boxes", "pictures with a boxes.csv that lists all their faces, for the detector"),
    ):
        add(name, type=Path, metavar="FOLDER", help=text)
    add(
        "--terms", default=UNSTATED_TERMS, metavar="TEXT", help="of those three; what they go into bears them"
    )
    add("--start", metavar="PACK", help="go on from this pack: research, open, or a folder")
    add(
        "--checkpoints", type=Path, default=Path("checkpoints"), metavar="FOLDER", help="where to resume from"
    )
    add("--effort", type=float, default=1.0, help="scales the number of steps (default: 1)")
    add("--seed", type=int, default=0)


def run(arguments: argparse.Namespace) -> int:
    try:
        from tracker.training.recipe import Recipe
    except ImportError as error:
        raise TrackerError(
            f"training needs {error.name}: install lcaam-tracker with the [train] extra"
        ) from None
    Recipe(**{field.name: getattr(arguments, field.name) for field in fields(Recipe)}).run(
        lambda name: say(f"making {name}")
    )
    return 0
