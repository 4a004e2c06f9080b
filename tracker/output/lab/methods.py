"""A paragraph for the methods section of a paper, from the settings that were really used."""

from typing import Any

from tracker.output.lab.people import USABLE


def methods(program: str, settings: dict[str, Any], analysed: bool) -> str:
    """`program` is its name and version, and `settings` are as in the record."""
    fitted = "by small neural networks and" if settings.get("locator", True) else "by"
    revised = settings.get("second_pass") and settings.get("locator", True)
    given = any((settings.get("camera") or {}).get(focal) for focal in ("fx", "fy"))
    sentences = [
        f"Faces were tracked with {program} (models {settings.get('models')}).",
        f"In each frame, 68 landmarks were fitted {fitted} a locality-constrained active appearance model,",
        "and given a confidence.",
        "A second pass re-fitted doubtful frames against each person's well-fitted ones." if revised else "",
        "Head pose came from a 3D head fitted to the landmarks, with",
        "the camera's own focal length." if given else "a focal length guessed from the picture's size.",
        "Gaze and action units were estimated by networks trained on rendered and model-labelled faces;"
        " intensities (0 to 5) follow the shapes of a 3D model, not FACS coders' scores."
        if analysed
        else "",
        _rest(settings) if analysed else "",
        "Events were found by fixed rules against each person's own levels, and only where the part of the",
        "face that shows them was seen; rates are per minute of that time.",
        f"Frames with a confidence of {USABLE} or more counted as usable.",
    ]
    return " ".join(filter(None, sentences))


def _rest(settings: dict[str, Any]) -> str:
    if neutral := settings.get("neutral"):
        return f"Expression was measured from each person's face between {neutral[0]:g} and {neutral[1]:g} s."
    return "Expression was measured from each person's resting face, as calibrated or else as estimated."
