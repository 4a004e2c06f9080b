"""A video's events as an ELAN annotation file."""

import mimetypes
import os
from pathlib import Path
from urllib.parse import quote

from pympi import Eaf

from tracker.analysis.events import KINDS
from tracker.output.lab.people import Observer
from tracker.output.sink import Sink


class Elan(Sink):
    """A tier for each person and kind. Ids that bear one name share their tiers."""

    def __init__(self, path: Path, seen: Observer, video: Path) -> None:
        self._path, self._seen, self._video = path, seen, video.absolute()

    def finish(self) -> None:
        document = Eaf(author="facetrack")
        document.remove_tier("default")
        self._link(document)
        for person in self._seen.people:
            who = person.name or f"face{person.face_id}"
            # Tiers are known by name alone, and someone may be called face1.
            who += "'" * (not person.name and any(other.name == who for other in self._seen.people))
            for kind in KINDS:
                if (tier := f"{kind}@{who}") not in document.tiers:
                    document.add_tier(tier, part=who, ann="facetrack")
            for event in person.events:
                start, end = round(1000 * event.start), round(1000 * event.end)
                document.add_annotation(f"{event.kind}@{who}", start, max(end, start + 1), event.kind)
        # ELAN numbers a coder's new annotations from this property.
        document.properties = [("lastUsedAnnotationId", document.maxaid)]
        self._path.unlink(missing_ok=True)  # or the library keeps a copy of what a killed run left
        document.to_file(self._path)

    def _link(self, document: Eaf) -> None:
        if self._video.is_file():  # ELAN plays no folder of pictures
            near = None
            if self._video.anchor == self._path.absolute().anchor:
                near = Path(os.path.relpath(self._video, self._path.parent)).as_posix()
                near = "./" * (not near.startswith("../")) + near
                near = near if near.isprintable() else quote(os.fsencode(near))
            kind = mimetypes.guess_file_type(self._video)[0] or "video/*"
            document.add_linked_file(self._video.as_uri(), near, kind)
