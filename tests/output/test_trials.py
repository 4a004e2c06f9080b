import json
import xml.etree.ElementTree as xml
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas
import pytest

from tests.output.faces import face, frames
from tracker.output.lab.elan import Elan
from tracker.output.lab.people import Observer, behaviours
from tracker.output.lab.signals import Gathered
from tracker.output.lab.study import person_rows
from tracker.output.lab.trials import Stretch, bins_of, trial_rows
from tracker.output.rows import Csv
from tracker.output.sink import pour
from tracker.pipelines.options import Options

SHUT = {"eye_open_left": 0.02, "eye_open_right": 0.02, "AU45": 5}


def observed(script, *sinks):
    return pour(frames(script), [Observer(), *sinks])[0]


def rows_of(people, *stretches):
    return pandas.DataFrame(trial_rows(people, iter(stretches)))


def lively(seed):
    rng = np.random.default_rng(seed)
    choices = [{}, SHUT, {"AU12": 4, "action_units_present": 1}, {"confidence": 0.5}, None]
    script = np.repeat(rng.integers(0, 5, 40), rng.integers(2, 20, 40))
    heads, gazes = rng.normal(0, 3, (len(script), 3)), rng.normal((0, 0, -1), 0.1, (len(script), 3))
    return [
        None if choices[k] is None else face(head=head, gaze=gaze, **choices[k])
        for k, head, gaze in zip(script, heads, gazes, strict=True)
    ]


def test_an_event_counts_where_its_peak_is_and_its_seconds_where_they_fall():
    script = [face()] * 15 + [face(AU12=3)] * 20 + [face(AU12=4)] * 10 + [face()] * 15 + [None] * 30
    table = rows_of(observed(script).people, *bins_of(Stretch(0, 3, {}), 1))
    assert table.smile_count[:2].tolist() == [0, 1] and table.bin.tolist() == [1, 2, 3]
    np.testing.assert_allclose(table.smile_seconds[:2], 0.5, atol=0.04)
    assert table.seconds_seen.tolist() == [1, 1, 0] and table.loc[2, ["face_id", "smile_count"]].isna().all()


def test_shares_means_and_spreads_are_of_usable_frames_and_angles_go_round():
    script = [face(head=(10, -5, 178), action_units_present=1)] * 10 + [face(head=(20, -5, -178))] * 10
    (row,) = person_rows(observed([*script, face(confidence=0.3, head=(60, 60, 0))]).totals()["people"])
    assert row["AU04_present"] == pytest.approx(0.5, abs=1e-3)
    degrees = np.degrees([row[f"head_{name}"] for name in ("pitch_mean", "pitch_sd", "yaw_sd", "roll_sd")])
    np.testing.assert_allclose(degrees, (15, 5, 0, 2), atol=0.02)
    assert abs(row["head_roll_mean"]) == pytest.approx(np.pi, abs=1e-3) and row["gaze_angle_x_mean"] == 0


@pytest.mark.parametrize("seed", range(4))
def test_rows_read_back_give_the_same_events_and_any_bins_add_up_to_the_whole(seed, tmp_path):
    whole = observed(lively(seed), Csv(tmp_path / "a.csv", Options().layout()))
    (rows := Gathered()).read(tmp_path / "a.csv")
    (person,) = behaviours(rows, {}, set())
    assert person.events == whole.people[0].events != []
    table = rows_of([person], *bins_of(Stretch(whole.start, whole.end, {}), 0.37 + seed))
    (total,) = person_rows(json.loads(json.dumps(whole.totals()["people"])))
    for name in (
        name for name in total if name.endswith(("_count", "_seconds")) or name.startswith("seconds")
    ):
        assert table[name].sum() == pytest.approx(total[name], abs=1e-5)
    assert (table.AU12_mean * table.seconds_usable).sum() == pytest.approx(
        total["AU12_mean"] * total["seconds_usable"]
    )


def test_elan_gets_a_tier_for_each_person_and_kind_and_a_link(tmp_path):
    (video := tmp_path / "in/a b&.mp4").parent.mkdir()
    video.touch()
    pair = [face(0, person="<Ann>", gaze=(0, 1, -1), AU12=4), face(1, at=(300, 0, 600), gaze=(0, 1, -1))]
    script = [pair] * 30 + [None] * 30 + [face(2, person="<Ann>", gaze=(0, 1, -1), AU12=4)] * 15
    pour(frames(script), [seen := Observer(), Elan(tmp_path / "a.eaf", seen, video)])
    root, tiers = xml.parse(tmp_path / "a.eaf").getroot(), defaultdict(list)
    times = {slot.get("TIME_SLOT_ID"): int(slot.get("TIME_VALUE")) for slot in root.iter("TIME_SLOT")}
    for tier in root.iter("TIER"):
        for one in tier.iter("ALIGNABLE_ANNOTATION"):
            tiers[tier.get("TIER_ID")].append([times[one.get(f"TIME_SLOT_REF{k}")] for k in (1, 2)])
    assert tiers == {"smile@<Ann>": [[0, 1000], [2000, 2500]]} and len(root.findall("TIER")) == 18
    media = root.find("HEADER/MEDIA_DESCRIPTOR").attrib
    assert Path.from_uri(media["MEDIA_URL"]) == video and media["RELATIVE_MEDIA_URL"] == "./in/a b&.mp4"
