"""Choosing a command, and turning however it ends into one line and an exit status."""

import argparse
import io
import os
import sys
from typing import NoReturn

import cv2

from tracker.cli import align, calibrate, demo, evaluate, live, photos, track, train
from tracker.cli.common import say
from tracker.errors import TrackerError, describe
from tracker.output.files import installed_version
from tracker.pipelines.first_run import compiling_in_parallel
from tracker.signals import INTERRUPTED, interruptible


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def _parser() -> _Parser:
    parser = _Parser(
        prog="facetrack", description="Track faces in video: landmarks, head pose, gaze and expression."
    )
    parser.add_argument("--version", action="version", version=installed_version())
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (demo, track, live, photos, calibrate, align, evaluate, train):
        command = commands.add_parser(
            module.__name__.rpartition(".")[2], help=module.__doc__, description=module.__doc__
        )
        command.set_defaults(run=module.run, interrupted="interrupted")
        module.configure(command)
    return parser


def run(arguments: list[str] | None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it cannot spell every file's name
        sys.stdout.reconfigure(errors="backslashreplace")
    cv2.setNumThreads(1)  # our pictures are small, and the other cores are decoding
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    chosen = argparse.Namespace(interrupted="interrupted")
    try:
        with (
            interruptible(),
            compiling_in_parallel(lambda: say("compiling for this machine; this happens once")),
        ):
            chosen = _parser().parse_args(arguments)
            return int(chosen.run(chosen))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the exit flush complains
        return 0
    except KeyboardInterrupt:
        if not chosen.interrupted:  # it is how this command ends
            return 0
        say(chosen.interrupted)
        return INTERRUPTED
    except (TrackerError, OSError) as error:
        say(describe(error))
        return 1
