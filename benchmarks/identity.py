"""Whether people keep their ids: montages of real clips, and verification on photos."""

from collections import Counter, defaultdict

import cv2
import numpy as np

from benchmarks import clips
from benchmarks.ours import Ours, one_and_two_passes
from tracker import FaceTracker
from tracker.geometry.picture import grey
from tracker.tracking.identity import VECTOR, sample_from
from tracker.tracking.people import Enrolment, People
from tracker.video.pictures import pictures_in, read_picture

MONTAGES, STRETCH, TILE = 40, 30, 200
LEFT, RIGHT = np.array([150, 170]), np.array([490, 190])


def heads(path, **settings):
    """A clip as tiles that follow the head loosely."""
    frames = list(clips.frames_of(path, 300))
    shapes = clips.track(Ours(**settings), frames)
    size, centre, tiles = (
        2 * np.nanmedian(np.ptp(shapes, axis=1).max(1)),
        np.nanmean(shapes[:10], (0, 1)),
        [],
    )
    for frame, shape in zip(frames, shapes, strict=True):
        centre = centre + 0.3 * np.nan_to_num(shape.mean(0) - centre)
        square = cv2.getRectSubPix(frame, (int(size),) * 2, (centre - (0, 0.1 * size)).tolist())
        tiles.append(
            cv2.cvtColor(cv2.resize(square, (TILE, TILE), interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2GRAY)
        )
    return tiles


def montage(people, rng):
    """Frames, and for each who is where. Two cross, one is cut to a third, and both return by cuts."""

    def stretch(who, late):
        tiles = people[who]
        if not late:
            return lambda step: tiles[min(step, len(tiles) // 2)]
        first, side = (
            rng.integers(len(tiles) // 2, len(tiles) - STRETCH + 1),
            int(TILE * rng.uniform(0.7, 1.3)),
        )
        light = rng.uniform(0.6, 1.2) * np.linspace(*rng.permutation([0.75, 1.15]), TILE)
        gamma = rng.uniform(0.75, 1.3)
        return lambda step: cv2.resize(
            (255 * light * (tiles[first + step] / 255) ** gamma).clip(0, 255).astype(np.uint8), (side, side)
        )

    a, b, c, a_again, b_again = (
        stretch(0, False),
        stretch(1, False),
        stretch(2, False),
        stretch(0, True),
        stretch(1, True),
    )
    moves = np.clip(np.linspace(-1, 1.5, 2 * STRETCH), 0, 1)[:, None] * (RIGHT - LEFT)
    script = [
        [(0, "first", a(i), LEFT + move), (1, "first", b(i), RIGHT - move)] for i, move in enumerate(moves)
    ]
    script += [[(2, "first", c(i), RIGHT)] for i in range(STRETCH)]
    script += [[(1, "return", b_again(i), RIGHT)] for i in range(STRETCH)]
    script += [[]] * 10 + [[(0, "return", a_again(i), LEFT)] for i in range(STRETCH)]
    frames = []
    for cast in script:
        frames.append(np.full((360, 640), 90, np.uint8))
        for _, _, tile, centre in cast:
            x, y = (centre - len(tile) / 2).astype(int)
            frames[-1][y : y + len(tile), x : x + len(tile)] = tile
    return frames, script


def judge(results, script):
    """Wrong merges, and returns that kept their id, out of two."""
    votes, owners = defaultdict(Counter), defaultdict(set)
    for faces, cast in zip(results, script, strict=True):
        for face in faces:
            centre = face.landmarks.mean(0)
            # Where tiles overlap, the one drawn last is the one that shows.
            shown = [
                (who, part) for who, part, tile, at in cast if np.abs(centre - at).max() < 0.4 * len(tile)
            ]
            if len(shown) == 1:
                votes[shown[0]][face.face_id] += 1
                owners[face.face_id].add(shown[0][0])
    ids = {key: counts.most_common(1)[0][0] for key, counts in votes.items()}
    kept = sum(ids.get((who, "first"), -1) == ids.get((who, "return")) for who in (0, 1))
    return sum(len(people) > 1 for people in owners.values()), kept


def cast_of(data, split, **settings):
    groups = defaultdict(list)
    for clip in clips.listed(data, split, "one"):
        if int(clip["frames"]) >= 2 * STRETCH:
            groups[clip["group"]].append(heads(clip["path"], **settings))
    return list(groups.values())


def montages(groups, **settings):
    rng, scores = np.random.default_rng(0), []
    for _ in range(MONTAGES):
        people = [groups[i][rng.integers(len(groups[i]))] for i in rng.choice(len(groups), 3, replace=False)]
        frames, script = montage(people, rng)
        scores.append(
            [
                judge(results, script)
                for results in one_and_two_passes(FaceTracker(analyse=False, **settings), frames)
            ]
        )
    totals = zip(("one pass", "second pass"), np.sum(scores, 0), strict=True)
    return {
        name: {"trials": MONTAGES, "wrong merges": int(merges), "returns kept %": 50 * kept / MONTAGES}
        for name, (merges, kept) in totals
    }


def dissolves(groups, count=100, length=30, **settings):
    """One person fades into another in the same place, for `length` frames. Each is clear for two seconds."""
    rng, merges, mixed = np.random.default_rng(0), 0, 0
    for _ in range(count):
        pair = [groups[i][rng.integers(len(groups[i]))] for i in rng.choice(len(groups), 2, replace=False)]
        tracker, total, seen = FaceTracker(analyse=False, **settings), 4 * STRETCH + length, []
        old, new = (back_and_forth(tiles, rng.integers(len(tiles)), total) for tiles in pair)
        for number, share in enumerate(((np.arange(total) - 2 * STRETCH) / length).clip(0, 1)):
            faces = tracker.update(cv2.addWeighted(old[number], 1 - share, new[number], share, 0))
            seen.append({face.face_id for face in faces})
        people = tracker.people
        people.join_all()  # as the second pass would
        first, last = (
            {people.final_id(i) for ids in part for i in ids} for part in (seen[:STRETCH], seen[-10:])
        )
        halfway = (2 * STRETCH + length / 2 + 1) / 30
        merges += bool(first & last)
        mixed += any(entry.time > halfway for i in first - last for entry in people.known[i].good.entries)
    return {"trials": count, "wrong merges": merges, "good sets mixed": mixed}


def back_and_forth(tiles, first, count):
    period = 2 * len(tiles) - 2
    return [tiles[min(i % period, -i % period)] for i in range(first, first + count)]


def in_turn(data, split, frames=3, **settings):
    """A photo of each LFW person, cut to the next one's; then the same photos again."""
    folders = sorted((data / "lfw").iterdir())
    photos = [cv2.imread(min(f.iterdir())) for f in (folders[800:] if split == "test" else folders[500:800])]
    tracker, ids = FaceTracker(1, analyse=False, **settings), []
    for photo in photos * 2:
        faces = [tracker.update(photo) for _ in range(frames)][-1]
        ids.append(faces[0].face_id if faces else None)
    first, again = ids[: len(photos)], ids[len(photos) :]
    shown = {(i, number % len(photos)) for number, i in enumerate(ids) if i is not None}
    return {
        "trials": len(photos),
        "wrong merges": len(shown) - len({i for i, _ in shown}),
        "returns kept %": 100
        * np.mean([one == other for one, other in zip(first, again, strict=True) if one is not None]),
    }


def sudden_covers(groups, **settings):
    """A plain ellipse appears in one frame over the mouth, the eyes or one side, and stays for a second."""
    splits = []
    for tiles in (tiles for group in groups for tiles in group):
        for points in (slice(48, 68), slice(36, 48), slice(0, 6)):
            tracker, ids = FaceTracker(1, analyse=False, **settings), set()
            for number, tile in enumerate(back_and_forth(tiles, 0, 3 * STRETCH)):
                if number == STRETCH:
                    shape = tracker.observations[0].shape
                    ellipse = (shape[points].mean(0), np.ptp(shape, axis=0) * (0.7, 0.5), 0)
                covered = STRETCH <= number < 2 * STRETCH
                faces = tracker.update(cv2.ellipse(tile.copy(), ellipse, 150, -1) if covered else tile)
                ids |= {face.face_id for face in faces}
            splits.append(len(ids) > 1)
    return {"trials": len(splits), "new ids": sum(splits)}


def names(data, cast=5, enrolled=3):
    """Five of LFW's test people at a time are enrolled from three photos each. Their other photos, and as
    many of strangers, are then seen one at a time. These are photos of other days: the hard case.
    """
    tracker, people = FaceTracker(1, analyse=False), []
    for folder in sorted((data / "lfw").iterdir())[800:]:
        samples = []
        for path in sorted(folder.iterdir())[: enrolled + 2]:
            tracker.reset()
            tracker.update(cv2.imread(path))
            samples += [track.person.trusted for track in tracker.tracks]
        people += [samples] * (len(samples) > enrolled)
    given = defaultdict(list)
    for first in range(0, len(people) - cast + 1, cast):
        known = {who: Enrolment(np.vstack(people[who][:enrolled])) for who in range(first, first + cast)}
        for who in range(first - cast, first + cast):
            for sample in people[who][enrolled:]:
                name = People(tracker.tuning, tracker.people.odds, known).meet(sample, [], 0).name
                given[who in known].append((name == who, name not in (who, None)))
    return {
        "trials": len(given[True]) + len(given[False]),
        "named %": 100 * np.mean(given[True], 0)[0],
        "wrong names": sum(wrong for _, wrong in given[True] + given[False]),
    }


def identity(data, split):
    groups = cast_of(data, split)
    return montages(groups) | {
        "one-second dissolves": dissolves(groups),
        "three-second dissolves": dissolves(groups, 30, 90),
        "sudden covers": sudden_covers(groups),
        "LFW's people in turn": in_turn(data, split),
        "names, on LFW's test people": names(data),
    }


def portraits(folder, detector):
    """Each photo in a folder, with a rough window on the face nearest its middle."""
    for picture in (grey(read_picture(path)) for path in pictures_in(folder)):
        if faces := detector.detect(picture):
            middle = np.array(picture.shape[::-1]) / 2
            yield (
                picture,
                min(faces, key=lambda face: np.linalg.norm(face.centre - middle) / face.size).placement,
            )


def verification(data):
    """Over all pairs of photos of LFW's test people."""
    fitter, labels, looks = FaceTracker().fitter, [], []
    models = fitter.models
    for folder in sorted((data / "lfw").iterdir())[800:]:
        for picture, rough in portraits(folder, models.detector):
            if face := models.settle(picture, rough, 0.0):
                labels.append(folder.name)
                looks.append(sample_from(models, picture, fitter.first_fit(picture, face).shape)[0, VECTOR])
    pairs = np.triu_indices(len(labels), 1)
    cosines, same = (
        (np.array(looks) @ np.array(looks).T)[pairs],
        (np.array(labels)[:, None] == np.array(labels))[pairs],
    )
    accuracy = max(
        ((cosines[same] > bar).mean() + (cosines[~same] <= bar).mean()) / 2 for bar in np.arange(0, 1, 0.01)
    )
    accepted = (cosines[same] > np.quantile(cosines[~same], 0.999)).mean()
    return {
        "LFW, folders 800 and up": {
            "balanced accuracy %": 100 * accuracy,
            "accepted at 0.1 % false %": 100 * accepted,
        }
    }
