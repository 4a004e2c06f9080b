"""Measure the error on a folder of pictures with .pts files."""

import argparse
from itertools import chain, count
from pathlib import Path

from tqdm import tqdm

from tracker.cli.common import add_models, options_from
from tracker.errors import TrackerError
from tracker.pipelines.evaluation import evaluate
from tracker.video.pictures import labelled_pictures


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument(
        "--plot",
        type=Path,
        metavar="FILE",
        help="the error curve, as .png, .svg or .pdf (default: error-curve.png)",
    )
    add_models(parser)


def run(arguments: argparse.Namespace) -> int:
    names = (Path(f"error-curve-{number}.png" if number > 1 else "error-curve.png") for number in count(1))
    plot = arguments.plot or next(name for name in names if not name.exists())
    if plot.suffix.lower() not in (".png", ".svg", ".pdf") or plot.with_suffix(".pts").exists():
        raise TrackerError(f"{plot}: the plot must be a .png, .svg or .pdf that is not a labelled picture")
    labelled = chain.from_iterable(map(labelled_pictures, arguments.folders))
    result = evaluate(
        options_from(arguments).tracker(), tqdm(labelled, unit="picture", leave=False, disable=None)
    )
    print(f"faces {len(result.errors)}  NME {result.nme:.2f}", end="  ")
    print(f"found {result.found:.1%}  failure {result.failure:.1%}")
    result.plot(plot)
    print(f"error curve: {plot}")
    return 0
