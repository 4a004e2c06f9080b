"""Track the bundled clip, and write its CSV and overlay."""

import argparse
from pathlib import Path

from tracker.cli.track import report, run_jobs
from tracker.pipelines.options import Options
from tracker.pipelines.outputs import OVERLAY
from tracker.pipelines.plan import find_videos, plan
from tracker.pipelines.video import DEMO_CLIP


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, default=Path("facetrack-demo"), metavar="FOLDER")
    parser.add_argument("--report", action="store_true", help="also write an HTML report")


def run(arguments: argparse.Namespace) -> int:
    options = Options(overlay=True, report=arguments.report)
    run_jobs(planned := plan(find_videos([DEMO_CLIP]), arguments.output, options, resume=False), options)
    status, (outcome,) = report(planned), planned.done.values()
    print(f"\nOpen {outcome.csv.with_suffix(OVERLAY.suffix)} to see the fit. It is animated from stills.")
    return status
