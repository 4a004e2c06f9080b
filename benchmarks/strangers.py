"""Strangers in one studio, which is every lab's set-up; and whom the embedding confuses, by group."""

from collections import defaultdict

import cv2
import numpy as np
import pandas

from benchmarks.ours import one_and_two_passes
from tracker import FaceTracker, enrol
from tracker.tracking.identity import SURE, pair_odds
from tracker.video.pictures import pictures_in, read_picture

SECOND, EMPTY = 30, 10  # frames of each person, and of the empty seat between


def views_of(data):
    """Each person's pictures, by the name of the view."""
    people = defaultdict(dict)
    for path in pictures_in(data / "london_views"):
        person, _, view = path.stem.partition(".")
        people[person][view] = read_picture(path)
    return people


def named(people, **settings):
    """A fifth are enrolled from their neutral fronts, and sought in everyone's other views."""
    known = enrol({name: people[name]["neutral_front"] for name in list(people)[::5]}, **settings)
    tracker, found, wrong = FaceTracker(1, people=known, analyse=False, **settings), [], 0
    for name, views in people.items():
        for view, picture in views.items():
            tracker.reset()
            given = [face.person for face in tracker.update(picture)][:1]
            wrong += given not in ([], [None], [name])
            if name in known and view != "neutral_front" and "profile" not in view:
                found.append(given == [name])
    return {"trials": len(found), "named %": 100 * np.mean(found), "wrong names": wrong}


def swaying(picture):
    height, width = picture.shape[:2]
    for phase in np.linspace(0, 2 * np.pi, SECOND):
        sway = cv2.getRotationMatrix2D((width / 2, height), 2 * np.sin(phase), 1)
        yield cv2.warpAffine(picture, sway, (width, height), borderMode=cv2.BORDER_REPLICATE)
    yield from [np.full_like(picture, np.median(picture[:9]))] * EMPTY


def in_turn(*rounds, **settings):
    """Each round has a picture of every person. Judged after the second pass."""
    frames = (frame for pictures in rounds for picture in pictures for frame in swaying(picture))
    results = one_and_two_passes(FaceTracker(analyse=False, **settings), frames)[1]
    owners, ids = defaultdict(set), defaultdict(list)
    for number, faces in enumerate(results):
        for face in faces:
            owners[face.face_id].add(number // (SECOND + EMPTY) % len(rounds[0]))
            ids[number // (SECOND + EMPTY)].append(face.face_id)
    count, row = (
        len(rounds[0]),
        {"trials": len(rounds[0]), "wrong merges": sum(len(o) > 1 for o in owners.values())},
    )
    if len(rounds) > 1:
        kept = [bool(ids[who]) and ids[who][-1:] == ids[who + count][-1:] for who in range(count)]
        row["returns kept %"] = 100 * np.mean(kept)
    return row


def strangers(data, **settings):
    people = views_of(data)
    rounds = (
        [views[view] for views in people.values()] for view in ("neutral_front", "smiling_left_3quarter")
    )
    return {
        "studio: names from one photo": named(people, **settings),
        "studio: in turn, and back smiling at three-quarters": in_turn(*rounds, **settings),
        "studio: fronts in colour, in turn": in_turn(
            [*map(read_picture, pictures_in(data / "london"))], **settings
        ),
    }


def false_matches(data, **settings):
    """The share of pairs of one group and sex that would be given one name."""
    tracker, groups = FaceTracker(1, analyse=False, **settings), defaultdict(list)
    for label in pandas.read_csv(data / "fairface/test/labels.csv").query("balanced == 1").itertuples():
        tracker.reset()
        if tracker.update(read_picture(data / "fairface/test" / label.file)):
            groups[label.race, label.gender].append(tracker.tracks[0].person.trusted)
    matches = defaultdict(list)
    for (race, _), samples in sorted(groups.items()):
        odds = pair_odds(*[np.vstack(samples)] * 2, tracker.people.odds)[0]
        matches[race] += list(odds[np.triu_indices(len(odds), 1)] >= SURE)
    return {
        race: {"pairs": len(each), "false matches %": 100 * np.mean(each)} for race, each in matches.items()
    }
