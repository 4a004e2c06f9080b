"""The open pack, by the measures that the default one is judged by."""

from benchmarks import accuracy, behaviour, clips, identity, pose, repeatability, steadiness, strangers
from benchmarks.ours import Ours
from benchmarks.peers import Peer

OPEN = {"models": "open"}


def points(data, split, every):
    yield "cold start", accuracy.cold_start(data, split, [Ours(**OPEN)])["ours"]
    errors, confidence, _ = accuracy.while_tracking(data, split, [], every, **OPEN)
    yield "while tracking", errors["ours"]
    for name in ("stills", "tracked frames"):
        yield f"confidence on {name}", confidence[name]
    runners, reference = [Ours(analyse=False, **OPEN)], Peer("refined", data)
    yield "steadiness", steadiness.steadiness(data, split, runners, reference)["ours"]
    yield "whole clips", steadiness.whole_clips(data, split, runners, reference)["ours"]


def the_rest(data, split):
    yield "AFLW2000", pose.on_aflw(data, **OPEN)["ours"]
    yield "London", pose.in_a_studio(data, **OPEN)["ours"] | behaviour.on_london(data, **OPEN)["ours"]
    yield "irises", behaviour.irises(data, split, Peer("labeller", data), **OPEN)["ours"]
    paths = [clip["path"] for clip in clips.listed(data, split, "one")]
    for name, row in repeatability.repeatability(paths, **OPEN)[0].items():
        yield name.replace("ours", "repeatability"), row
    yield "at rest", max(repeatability.at_rest(data, **OPEN).values(), key=lambda row: row["highest unit"])
    groups = identity.cast_of(data, split)
    yield "montages, second pass", identity.montages(groups, **OPEN)["second pass"]
    yield "one-second dissolves", identity.dissolves(groups, **OPEN)
    yield from strangers.strangers(data, **OPEN).items()
