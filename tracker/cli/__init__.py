"""The `facetrack` command."""

from tracker.signals import exit_at_once


def main(arguments: list[str] | None = None) -> int:
    with exit_at_once():
        import cv2  # noqa: F401  # must load before PyAV, or OpenCV's windows hang under X11

        from tracker.cli.commands import run
    return run(arguments)
