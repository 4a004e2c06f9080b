"""The `facetrack` command."""

import argparse
import os
import sys
from typing import NoReturn

import cv2

from tracker.cli import align, demo, evaluate, live, track, train
from tracker.cli.common import say
from tracker.errors import TrackerError, describe
from tracker.geometry.kernel import PlainInterrupts, on_first_compile
from tracker.output.files import installed_version

INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def main(arguments: list[str] | None = None) -> int:
    parser = _Parser(prog="facetrack", description="Track faces in video: 68 landmarks, pose and confidence.")
    parser.add_argument("--version", action="version", version=installed_version())
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (demo, track, live, align, evaluate, train):
        command = commands.add_parser(
            module.__name__.rpartition(".")[2], help=module.__doc__, description=module.__doc__
        )
        module.configure(command)
        command.set_defaults(run=module.run)
    chosen = parser.parse_args(arguments)
    cv2.setNumThreads(1)  # our pictures are small, and the other cores are decoding
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        with (
            on_first_compile(lambda: say("compiling for this machine; this happens once")),
            PlainInterrupts(),
        ):
            return int(chosen.run(chosen))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the exit flush complains
        return 0
    except KeyboardInterrupt:
        say("interrupted; unfinished results are in files named *.partial.csv")
        return INTERRUPTED
    except (TrackerError, OSError) as error:
        say(describe(error))
        return 1
