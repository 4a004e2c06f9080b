"""Track the bundled clip, and write its CSV and overlay."""

import argparse
from pathlib import Path

from tracker.cli.track import run_jobs
from tracker.pipelines.options import Options
from tracker.pipelines.plan import plan
from tracker.pipelines.video import DEMO_CLIP, OVERLAY_SUFFIX


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, default=Path("facetrack-demo"), metavar="FOLDER")
    parser.add_argument("--report", action="store_true", help="also write an HTML report")


def run(arguments: argparse.Namespace) -> int:
    options = Options(overlay=True, report=arguments.report)
    jobs = plan([DEMO_CLIP], arguments.output, options)
    status = run_jobs(jobs, options, resume=False)
    print(f"\nOpen {jobs[0].csv.with_suffix(OVERLAY_SUFFIX)} to see the fit. It is animated from stills.")
    return status
