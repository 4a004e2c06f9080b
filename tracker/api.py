"""The public names, which `tracker` gives as its own."""

import cv2  # noqa: F401  # must load before PyAV, or OpenCV's windows hang under X11

from tracker.analysis.pose import Camera
from tracker.errors import DamagedVideoError, TrackerError
from tracker.output.crops import Crop, Cropper
from tracker.output.drawing import draw_faces
from tracker.output.loading import load_results
from tracker.output.summary import Summary
from tracker.output.table import to_arrays, to_dataframe
from tracker.pipelines.calibration import calibrate
from tracker.pipelines.faces import PhotoResult, find_faces, photos_to_dataframe
from tracker.pipelines.photos import align_photos, enrol
from tracker.pipelines.video import DEMO_CLIP, process_video, track_video
from tracker.results import AlignedPhoto, Face, FrameResult, HeadAngles, Pose
from tracker.tracking.tracker import FaceTracker

__all__ = [
    "DEMO_CLIP",
    "AlignedPhoto",
    "Camera",
    "Crop",
    "Cropper",
    "DamagedVideoError",
    "Face",
    "FaceTracker",
    "FrameResult",
    "HeadAngles",
    "PhotoResult",
    "Pose",
    "Summary",
    "TrackerError",
    "align_photos",
    "calibrate",
    "draw_faces",
    "enrol",
    "find_faces",
    "load_results",
    "photos_to_dataframe",
    "process_video",
    "to_arrays",
    "to_dataframe",
    "track_video",
]
