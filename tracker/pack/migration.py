"""Opening packs of formats 2 and 3. Their files are never changed."""

from dataclasses import fields
from typing import Any

from tracker.pack.thresholds import Thresholds

UNSTATED_TERMS = "those of the data that it was trained on"
_REPLACED = ("identity", "descriptor")
# Of format 2.
_FILES = {
    "detector": "detector.onnx",
    "confirmation": "locator.onnx",
    "frame": "follower.onnx",
    "keyframe": "expert.onnx",
    # Not its head, which was guessed from flat shapes: the shipped one serves.
    **{name: f"{name}.npz" for name in ("mesh", "gallery", "priors", "published")},
    **{f"evaluator_{kind}": f"evaluator_{kind}.npz" for kind in ("still", "tracked", "published")},
}
# Its evaluators knew their features only by position.
_REGIONS = "face eye_left eye_right brows nose mouth jaw mouth_corner_left mouth_corner_right mouth_centre"
_KINDS = "spread residual departure excess local_residual local_excess"
_FEATURES = [f"{region}.{kind}" for region in _REGIONS.split() for kind in _KINDS.split()]
_FEATURES += ["absence", "smallness", "novelty", "mean_excess"]


def migrated(manifest: dict[str, Any]) -> dict[str, Any]:
    """The shipped identity network serves in place of theirs, whose odds rested on a descriptor."""
    roles = _format_2_roles() if manifest["format"] == 2 else manifest["roles"]
    known = {field.name for field in fields(Thresholds)}
    return {
        "roles": {
            role: {"terms": UNSTATED_TERMS} | entry for role, entry in roles.items() if role not in _REPLACED
        },
        "thresholds": {
            name: value for name, value in manifest.get("thresholds", {}).items() if name in known
        },
    }


def _format_2_roles() -> dict[str, dict[str, Any]]:
    """Its manifest held only the number."""
    roles: dict[str, dict[str, Any]] = {role: {"file": file} for role, file in _FILES.items()}
    for kind in ("still", "tracked", "published"):
        roles[f"evaluator_{kind}"]["arrays"] = {"features": _FEATURES}
    return roles
