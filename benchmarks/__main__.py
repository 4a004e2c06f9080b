"""Print the measures for this tracker, MediaPipe and dlib side by side, as Markdown."""

import argparse
from pathlib import Path

import cv2

from benchmarks import (
    ablation,
    accuracy,
    behaviour,
    clips,
    commands,
    events,
    extras,
    held,
    identity,
    open_pack,
    pose,
    real_events,
    repeatability,
    speed,
    steadiness,
    strangers,
)
from benchmarks.ours import Ours
from benchmarks.peers import Peer


def cell(value):
    if isinstance(value, int | str):
        return str(value)
    return f"{value:.{3 if abs(value) < 1 else 2 if abs(value) < 10 else 1}f}"


def show(title, table):
    columns = list(dict.fromkeys(column for row in table.values() for column in row))
    print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for name, row in table.items():
        values = (row.get(column, "") for column in columns)
        print(f"| {name} | {' | '.join(map(cell, values))} |", flush=True)


def in_words(rows):
    """A table of one column, for rows that have no column in common."""
    return {
        name: {"figures": "; ".join(f"{key} {cell(value)}" for key, value in row.items())}
        for name, row in rows
    }


def main():
    sections = (
        "stills",
        "tracking",
        "steadiness",
        "clips",
        "identity",
        "pose",
        "behaviour",
        "expression",
        "events",
        "open",
        "ablation",
        "speed",
        "commands",
        "extras",
    )
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder; see docs/benchmarks.md")
    parser.add_argument("--only", nargs="+", choices=sections, default=sections)
    parser.add_argument("--split", choices=("test", "tune"), default="test")
    parser.add_argument(
        "--peers", nargs="*", choices=("mediapipe", "refined", "dlib"), default=["mediapipe", "dlib"]
    )
    parser.add_argument("--every", type=int, default=5, help="animate every so many stills")
    parser.add_argument("--hour", action="store_true", help="also time an hour of 1080p")
    chosen = parser.parse_args()
    cv2.setNumThreads(1)
    data, split, peers = (chosen.data, chosen.split, [Peer(name, chosen.data) for name in chosen.peers])
    runners = [Ours(), *peers]
    if "stills" in chosen.only:
        show("NME, cold start", accuracy.cold_start(data, split, runners))
    if "tracking" in chosen.only:
        titles = ("NME while tracking", "Confidence", "Stills by confidence")
        for title, table in zip(
            titles, accuracy.while_tracking(data, split, peers, chosen.every), strict=True
        ):
            show(title, table)
    if "steadiness" in chosen.only:
        show("Steadiness, NME", steadiness.steadiness(data, split, runners, Peer("refined", data)))
    if "clips" in chosen.only:
        show("Whole clips", steadiness.whole_clips(data, split, runners, Peer("refined", data)))
    if "identity" in chosen.only:
        show("Identity", identity.identity(data, split) | strangers.strangers(data))
        show("Strangers of one group and sex", strangers.false_matches(data))
        show("Verification", identity.verification(data))
    if "pose" in chosen.only:
        show("AFLW2000", pose.on_aflw(data, Peer("landmarker", data)))
        show("London", pose.in_a_studio(data))
        show("FairFace", pose.by_group(data, Peer("landmarker", data)))
        show("Puppet videos (synthetic)", pose.on_puppets(data, split))
        show("Pose against OpenFace", pose.against_openface(data))
    if "behaviour" in chosen.only:
        labeller = Peer("labeller", data)
        show("Irises", behaviour.irises(data, split, labeller))
        show("London", behaviour.on_london(data))
        show("Puppet pictures (synthetic)", behaviour.on_puppets(data, split, labeller))
        show("Real clips", behaviour.on_clips(data, split, labeller))
    if "expression" in chosen.only:
        paths = [clip["path"] for clip in clips.listed(data, split, "one")]
        overall, each_unit = repeatability.repeatability(paths, Peer("landmarker", data))
        show("Repeatability", overall)
        show("Concordance", each_unit)
        show("At rest", repeatability.at_rest(data))
        show("Held for three seconds", held.held(data, split))
    if "events" in chosen.only:
        show("Events on real clips (model-labelled)", real_events.real_events(data, split))
        show("Events (synthetic)", events.events(data, split))
    if "open" in chosen.only:
        rows = [*open_pack.points(data, split, chosen.every), *open_pack.the_rest(data, split)]
        show("The open pack", in_words(rows))
    if "ablation" in chosen.only:
        show("Without a locator", ablation.without_locator(data, split))
        show("Cold start", ablation.cold_start(data, split))
        show("While tracking, NME", ablation.tracking(data, split, chosen.every))
        show("The second pass, NME on spoilt frames", ablation.second_pass(data, split))
        show("Short losses", ablation.short_losses(data, split))
        show("Spoilt photos, against their clean fit or the truth", ablation.photo_sets(data, split))
    if "speed" in chosen.only:
        show("Per frame", speed.per_frame(data, split, "dlib" in chosen.peers))
    if "commands" in chosen.only:
        show("Commands", commands.commands(data, chosen.hour))
    if "extras" in chosen.only:
        show("Options", extras.extras(data))


if __name__ == "__main__":
    main()
