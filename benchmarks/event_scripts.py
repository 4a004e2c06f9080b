"""What a puppet does in a conversation, with the true events. Eyes, brows, mouth and head act at once."""

import numpy as np

from tracker.analysis.blendshapes import CHANNELS, channels
from tracker.training.puppets.acting import BLINK, act, head_rotation, look_towards
from tracker.training.puppets.film import wander

SMILE = {"mouthSmile": 1, "cheekSquint": 0.8, "eyeSquint": 0.5}
TEETH = {"mouthUpperUp": 0.5, "mouthLowerDown": 0.7, "jawOpen": 0.1}
# Displays that are no event, and could be taken for one.
NO_SMILES = (
    {"jawOpen": 0.8},
    {"mouthPucker": 1},
    {"mouthPress": 1},
    {"mouthStretch": 0.8},
    {"mouthFrown": 1},
)
NO_RAISES = ({"browDown": 1}, {"eyeWide": 0.8}, {"browDown": 0.7, "noseSneer": 0.7})


class Script:
    """`partner` is the angle from the camera to the other person, positive to the picture's right."""

    def __init__(self, rng, seconds, rate, partner):
        self.rng, self.time, self.events = rng, np.arange(int(seconds * rate)) / rate, []
        self.shapes = np.zeros((len(self.time), len(CHANNELS)))
        self.head = np.radians(1.2) * wander(rng, len(self.time), 3, pace=0.4 * rate)
        self.gaze = np.zeros((len(self.time), 2))  # from the line to the camera: right, down
        self._attend(partner, self._eyes())
        self._brows()
        self._mouth()

    def acts(self):
        for angles, (right, down), shapes in zip(self.head, self.gaze, self.shapes, strict=True):
            rotation = head_rotation(*angles)
            direction = np.array([np.sin(right) * np.cos(down), np.sin(down), -np.cos(right) * np.cos(down)])
            yield act(rotation, look_towards(rotation, direction), shapes)

    def _turns(self, pause, **kinds):
        """(kind, start, end), one after another. Each kind has its odds, and its least and most seconds."""
        odds, end = np.array([kind[0] for kind in kinds.values()]), 0.5
        while True:
            kind, start = self.rng.choice(list(kinds), p=odds / odds.sum()), end + self.rng.uniform(*pause)
            if (end := start + self.rng.uniform(*kinds[kind][1:])) > self.time[-1] - 0.5:
                return
            yield str(kind), start, end

    def _rise(self, start, seconds):
        share = ((self.time - start) / seconds).clip(0, 1)
        return share**2 * (3 - 2 * share)

    def _held(self, start, end, onset=0.25, offset=0.35):
        return self._rise(start, onset) - self._rise(end - offset, offset)

    def _show(self, display, strength):
        for stem, most in display.items():
            self.shapes[:, channels(stem)] += most * strength[:, None]

    def _eyes(self):
        closures = []
        for kind, start, end in self._turns(
            (0.5, 4), blink=(8, 0.2, 0.4), closure=(1.3, 1, 2), wink=(0.7, 0.3, 0.6)
        ):
            shut = self._held(start, end, 0.08, 0.12) * self.rng.uniform(0.85, 1.1)
            self.shapes[:, BLINK[: 1 if kind == "wink" else 2]] += shut[:, None]
            self.events += [(kind, start, end)] * (kind != "wink")
            closures += [(start, end)] * (kind == "closure")
        return closures

    def _brows(self):
        for kind, start, end in self._turns((1, 5), brow_raise=(3, 0.7, 2), other=(2, 0.7, 2)):
            display = self.rng.choice(NO_RAISES) if kind == "other" else {"browInnerUp": 1, "browOuterUp": 1}
            self._show(display, self._held(start, end) * self.rng.uniform(0.45, 1))
            self.events += [(kind, start, end)] * (kind != "other")

    def _mouth(self):
        for kind, start, end in self._turns((1, 2.5), smile=(3, 1, 3), speech=(3, 1.2, 3.5), other=(2, 1, 2)):
            if kind == "speech":
                self._speak(start, end)
            else:
                display = self.rng.choice(NO_SMILES if kind == "other" else [SMILE, SMILE | TEETH])
                self._show(display, self._held(start, end, 0.35, 0.5) * self.rng.uniform(0.45, 1))
            self.events += [(kind, start, end)] * (kind != "other")

    def _speak(self, start, end):
        while (length := self.rng.uniform(0.18, 0.35)) < end - start:
            syllable = self._held(start, start + length, length / 2, length / 2) * self.rng.uniform(0.3, 1)
            self._show({"jawOpen": 0.3, self.rng.choice(["mouthLowerDown", "mouthFunnel"]): 0.4}, syllable)
            start += length + self.rng.choice([0, 0, 0, 0.15])

    def _attend(self, partner, closures):
        """The eyes jump to each target and the head follows. It may then nod or shake."""
        rng, gaze, head = self.rng, np.radians([0, 18]), np.zeros(3)
        self.gaze += gaze
        turns = list(self._turns((0, 0), look_camera=(3, 2, 4), look_person=(2, 2, 4), away=(3, 2, 4)))
        looks = [["away", 0, 0]]
        for kind, start, end in turns:
            way, far = rng.uniform(0, 2 * np.pi), np.radians(rng.uniform(18, 32))
            away = far * np.array([np.cos(way), 0.8 * np.sin(way)])
            target = {"look_camera": np.zeros(2), "look_person": np.array([partner, 0]), "away": away}[kind]
            posture = np.array([0.6 * target[1], -0.7 * target[0], 0]) + rng.normal(0, np.radians(4), 3)
            slow = rng.uniform(0.4, 0.7)
            far_jump = np.abs(target - gaze).max() > np.radians(35)  # the eyes must wait for the head
            self.gaze += np.outer(self._rise(start, 0.6 * slow if far_jump else 0.06), target - gaze)
            self.head += np.outer(self._rise(start, slow), posture - head)
            gaze, head = target, posture
            if kind != looks[-1][0]:
                looks[-1][2] = start
                looks.append([kind, start, 0])
            self._gesture(start + slow + 0.35, end - 0.35)
        looks[-1][2] = self.time[-1]
        for kind, start, end in looks:  # nobody looks with shut eyes
            edges = np.clip([start, *np.ravel(closures), end], start, end).reshape(-1, 2)
            self.events += [(kind, *part) for part in edges if kind != "away" and part[1] - part[0] > 0.3]

    def _gesture(self, start, latest):
        kind, period = self.rng.choice(["nod", "head_shake", "none"]), self.rng.uniform(0.45, 0.8)
        cycles = min(self.rng.integers(1, 4) + (kind == "head_shake"), (latest - start) // period)
        if kind == "none" or cycles < 1 + (kind == "head_shake"):
            return
        phase = 2 * np.pi * ((self.time - start) / period).clip(0, cycles)
        if kind == "nod":
            self.head[:, 0] += np.radians(self.rng.uniform(7, 15)) * (1 - np.cos(phase)) / 2
        else:
            self.head[:, 1] += np.radians(self.rng.uniform(5, 11)) * np.sin(phase)
        self.events.append((str(kind), start, start + cycles * period))
