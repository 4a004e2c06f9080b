"""Measure one person's rest and range, for --person."""

import argparse
from pathlib import Path

from tracker.cli.common import add_models, expanded, printable, say
from tracker.pipelines.calibration import calibrate


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", nargs="+", type=Path, metavar="SOURCE",
        help="a camera's number, a clip or photos: relaxed for two seconds, or in the first, then any faces",
    )  # fmt: skip
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="NAME.json")
    parser.add_argument(
        "--no-window", dest="window", action="store_false", help="prompt in the terminal alone"
    )
    add_models(parser, locator=False)


def run(arguments: argparse.Namespace) -> int:
    output = arguments.output
    calibrate(
        expanded(arguments.source), output, models=arguments.models, window=arguments.window, announce=say
    )
    print(printable(f"wrote {output}; use it as --person NAME={output}"))
    return 0
