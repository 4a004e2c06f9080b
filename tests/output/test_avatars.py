"""Every sender is read back over loopback, by a parser that shares nothing with it."""

import socket
import struct
from contextlib import closing

import numpy as np
import pytest
from pythonosc.osc_packet import OscPacket
from scipy.spatial.transform import Rotation

from tests.output.faces import face, frames
from tracker import TrackerError
from tracker.analysis.calibration import Calibration
from tracker.output.avatars.livelink import LiveLinkSender
from tracker.output.avatars.opentrack import OpentrackSender
from tracker.output.avatars.performer import Performer
from tracker.output.avatars.vmc import VmcSender
from tracker.results import BLENDSHAPES

# Unreal's EARFaceBlendShape.
UNREAL = """EyeBlinkLeft EyeLookDownLeft EyeLookInLeft EyeLookOutLeft EyeLookUpLeft EyeSquintLeft EyeWideLeft
EyeBlinkRight EyeLookDownRight EyeLookInRight EyeLookOutRight EyeLookUpRight EyeSquintRight EyeWideRight
JawForward JawLeft JawRight JawOpen MouthClose MouthFunnel MouthPucker MouthLeft MouthRight MouthSmileLeft
MouthSmileRight MouthFrownLeft MouthFrownRight MouthDimpleLeft MouthDimpleRight MouthStretchLeft
MouthStretchRight MouthRollLower MouthRollUpper MouthShrugLower MouthShrugUpper MouthPressLeft MouthPressRight
MouthLowerDownLeft MouthLowerDownRight MouthUpperUpLeft MouthUpperUpRight BrowDownLeft BrowDownRight
BrowInnerUp BrowOuterUpLeft BrowOuterUpRight CheekPuff CheekSquintLeft CheekSquintRight NoseSneerLeft
NoseSneerRight TongueOut HeadYaw HeadPitch HeadRoll LeftEyeYaw LeftEyePitch LeftEyeRoll RightEyeYaw
RightEyePitch RightEyeRoll""".split()
RIGHT, UP, FORWARD = np.eye(3)  # Unity's axes, for an avatar
SETTLED = 15  # frames


class Receiver:
    def __init__(self, listening):
        self.socket, self.address, self.frame = listening, f"127.0.0.1:{listening.getsockname()[1]}", 0

    def play(self, sender, faces):
        """What arrives for each frame."""
        read = {VmcSender: self.vmc, LiveLinkSender: self.livelink, OpentrackSender: self.opentrack}
        arrived = []
        for result in frames(faces, first=self.frame):
            sender.write(result)
            arrived.append(read[type(sender)]())
        self.frame += len(faces)
        return arrived

    def held(self, kind, shown, **options):
        with closing(kind(self.address, neutral=False, **options)) as sender:
            return self.play(sender, [shown] * SETTLED)[-1]

    def vmc(self):
        got = {}
        while "/VMC/Ext/Blend/Apply" not in got:
            packet = self.socket.recv(65536)
            assert len(packet) <= 1400
            for timed in OscPacket(packet).messages:
                address, values = timed.message.address, timed.message.params
                if address == "/VMC/Ext/Blend/Val":
                    got[values[0]] = values[1]
                elif address == "/VMC/Ext/Bone/Pos":
                    assert [type(value) for value in values] == [str] + [float] * 7
                    got[values[0]] = np.array(values[4:])
                else:
                    got[address] = values
        return got

    def livelink(self):
        packet, got = self.socket.recv(65536), {}
        assert packet[0] == 6 and 264 <= len(packet) <= 312
        rest = packet[1:]
        for field in ("device", "subject"):
            length = int.from_bytes(rest[:4])
            got[field], rest = rest[4 : 4 + length].decode(), rest[4 + length :]
        frame, fraction, numerator, denominator, count = struct.unpack("!ifiiB", rest[:17])
        got["time"] = (frame + fraction) * denominator / numerator
        return got | dict(zip(UNREAL, struct.unpack(f"!{count}f", rest[17:]), strict=True))

    def opentrack(self):
        return struct.unpack("<6d", self.socket.recv(65536))


@pytest.fixture
def receiver():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as listening:
        listening.bind(("127.0.0.1", 0))
        listening.settimeout(10)
        yield Receiver(listening)


@pytest.fixture
def livelink(receiver):
    with closing(LiveLinkSender(receiver.address, neutral=False)) as sender:
        yield sender


def turned(quaternion, vector):
    """Unity's `Quaternion * Vector3`."""
    axis, w = quaternion[:3], quaternion[3]
    return vector + 2 * np.cross(axis, np.cross(axis, vector) + w * vector)


def towards(start, end, degrees):
    return pytest.approx(start * np.cos(np.radians(degrees)) + end * np.sin(np.radians(degrees)), abs=1e-3)


def moving(got):
    return {name: round(got[name], 3) for name in UNREAL if abs(got[name]) > 1e-4}


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("head", "start", "end", "curve", "curve_sign"),
    [
        pytest.param((20, 0, 0), FORWARD, -UP, "HeadPitch", -1, id="nose down"),
        pytest.param((0, 20, 0), FORWARD, RIGHT, "HeadYaw", -1, id="nose to the person's right"),
        pytest.param((0, 0, 20), UP, -RIGHT, "HeadRoll", -1, id="crown to the person's left"),
    ],
)
def test_each_axis_of_the_head(receiver, head, start, end, curve, curve_sign, sign, mirror):
    shown = face(head=sign * np.array(head))
    sign *= -1 if mirror and curve != "HeadPitch" else 1
    assert turned(receiver.held(VmcSender, shown, mirror=mirror)["Head"], start) == towards(
        start, end, 20 * sign
    )
    assert moving(receiver.held(LiveLinkSender, shown, mirror=mirror)) == {curve: 0.349 * sign * curve_sign}


def test_the_heads_bone_turns_by_yaw_then_pitch_then_roll(receiver):
    expected = Rotation.from_euler("YXZ", (50, -20, 30), degrees=True).as_quat()
    assert receiver.held(VmcSender, face(head=(-20, 50, 30)))["Head"] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("side", ["Left", "Right"])
@pytest.mark.parametrize("way", ["Up", "Down", "In", "Out"])
def test_each_way_of_each_eye(receiver, way, side, mirror):
    shown = face(**{f"eyeLook{way}{side}": 0.5})
    eye, other = ("Left", "Right") if (side == "Left") != mirror else ("Right", "Left")
    inwards = RIGHT if eye == "Left" else -RIGHT
    end = {"Up": UP, "Down": -UP, "In": inwards, "Out": -inwards}[way]
    bones = receiver.held(VmcSender, shown, mirror=mirror)
    assert turned(bones[f"{eye}Eye"], FORWARD) == towards(FORWARD, end, 16.5)
    assert turned(bones[f"{other}Eye"], FORWARD) == pytest.approx(FORWARD)
    angle = {f"{eye}EyeYaw": 0.288 * end[0]} if end[0] else {f"{eye}EyePitch": -0.288 * end[1]}
    assert moving(receiver.held(LiveLinkSender, shown, mirror=mirror)) == {f"EyeLook{way}{eye}": 0.5} | angle


@pytest.mark.parametrize("mirror", [False, True])
def test_every_blendshape_arrives_under_its_own_name_and_side(receiver, mirror):
    sent = {name: (n + 1) / 60 for n, name in enumerate(BLENDSHAPES) if "Look" not in name}
    vmc = receiver.held(VmcSender, face(**sent), mirror=mirror, shapes="arkit")
    curves = receiver.held(LiveLinkSender, face(**sent), mirror=mirror)
    for name, value in sent.items():
        if mirror:
            name = name.replace("Left", "Right") if "Left" in name else name.replace("Right", "Left")
        capital = name[0].upper() + name[1:]
        assert [vmc[name], vmc[capital], curves[capital]] == pytest.approx([value] * 3, abs=1e-4)
    assert set(BLENDSHAPES) < set(vmc) and vmc["/VMC/Ext/OK"] == [1]
    assert vmc["/VMC/Ext/T"] == pytest.approx([14 / 30]) and curves["time"] == pytest.approx(29 / 30)
    assert curves["subject"] == "ftrack" and len(curves["device"]) == 36


@pytest.mark.parametrize(
    ("shapes", "standard"),
    [
        ({"eyeBlinkLeft": 1}, "Blink_L"),
        ({"eyeBlinkRight": 1}, "Blink_R"),
        ({"eyeBlinkLeft": 1, "eyeBlinkRight": 1}, "Blink"),
        ({"jawOpen": 0.6}, "A"),
        ({"jawOpen": 0.6, "mouthFunnel": 1}, "O"),
        ({"mouthPucker": 1}, "U"),
        ({"jawOpen": 0.6, "mouthStretchLeft": 0.6, "mouthStretchRight": 0.6}, "E"),
        ({f"mouth{shape}{side}": 0.6 for shape in ("Smile", "LowerDown") for side in ("Left", "Right")}, "I"),
        ({"mouthSmileLeft": 1, "mouthSmileRight": 1, "jawOpen": 0.3, "mouthClose": 0.3}, None),
    ],
)
def test_vrms_own_blinks_and_vowels(receiver, shapes, standard):
    got = receiver.held(VmcSender, face(**shapes), shapes="vrm")
    names = "Blink Blink_L Blink_R A I U E O".split()
    assert [got[name] for name in names] == pytest.approx(
        [1.0 * (name == standard) for name in names], abs=1e-3
    )
    assert "jawOpen" not in got and "A" not in receiver.held(VmcSender, face(), shapes="arkit")


def test_by_default_a_model_with_both_sets_makes_each_movement_once(receiver):
    got = receiver.held(VmcSender, face(eyeBlinkLeft=1, eyeBlinkRight=1, jawOpen=0.6, browInnerUp=0.5))
    moved = {name for name, value in got.items() if isinstance(value, float) and value > 0.01}
    assert moved == {"Blink", "A", "browInnerUp", "BrowInnerUp"}


def test_the_first_second_is_neutral_despite_a_blink_and_the_key_takes_another(receiver):
    rest = {"browDownLeft": 0.2, "eyeLookDownLeft": 0.3, "eyeBlinkLeft": 0.1}
    low, blink = face(head=(-25, 0, 0), **rest), face(head=(-25, 0, 0), **rest | {"eyeBlinkLeft": 1})
    with closing(LiveLinkSender(receiver.address)) as sender:
        assert moving(receiver.play(sender, [None] * 40 + [blink] * 5 + [low] * 40)[-1]) == {}
        assert moving(receiver.play(sender, [blink] * SETTLED)[-1]) == {"EyeBlinkLeft": 1}
        aside = face(head=(0, 30, 0), jawOpen=0.3)
        assert "EyeLookUpLeft" in moving(receiver.play(sender, [aside] * SETTLED)[-1])
        sender.take_neutral()
        assert moving(receiver.play(sender, [aside] * 40)[-1]) == {}
        assert moving(receiver.play(sender, [face()] * SETTLED)[-1]) == {"HeadYaw": 0.524}


def test_a_stall_at_the_start_does_not_cut_the_neutral_second_short(receiver):
    with closing(LiveLinkSender(receiver.address)) as sender:
        receiver.play(sender, [face(head=(0, -30, 0))])
        receiver.frame += 300
        assert moving(receiver.play(sender, [face()] * 40)[-1]) == {}


def test_a_turn_seen_from_a_low_camera_is_only_a_turn(receiver):
    with closing(LiveLinkSender(receiver.address)) as sender:
        receiver.play(sender, [face(head=(-20, 0, 0))] * 40)
        seen = face(head=(-13.995, 46.781, -14.433))  # Rx(−20°)·Ry(45°)
        assert moving(receiver.play(sender, [seen] * SETTLED)[-1]) == {"HeadYaw": -0.785}


def test_smoothing_calms_noise_and_lags_under_a_frame(receiver, livelink):
    noise = np.random.default_rng(0).normal(0.5, 0.01, 150)
    calmed = [got["JawOpen"] for got in receiver.play(livelink, [face(jawOpen=value) for value in noise])]
    assert np.std(calmed[SETTLED:]) < 0.75 * noise.std()
    for speed in (0.02, 0.3, 3):  # degrees a frame
        yaw = receiver.play(livelink, [face(head=(0, speed * n, 0)) for n in range(20)])[-1]["HeadYaw"]
        assert -1e-3 < 19 + np.degrees(yaw) / speed < 1
    assert receiver.play(livelink, [face(eyeBlinkLeft=1)])[0]["EyeBlinkLeft"] == 1


def test_a_lost_face_is_held_then_eased_to_rest_and_back(receiver, livelink):
    shown = face(head=(0, 40, 0), jawOpen=1)
    arrived = receiver.play(livelink, [shown] * SETTLED + [None] * 40 + [shown] * SETTLED)
    jaw = np.array([got["JawOpen"] for got in arrived[SETTLED:]])
    assert (jaw[:10] == 1).all() and moving(arrived[SETTLED + 39]) == {} and jaw[-1] == 1
    assert np.diff(jaw).min() > -0.1 and np.diff(jaw).max() < 0.35


def test_unseen_values_rest_and_a_hidden_eye_follows_the_other(receiver, livelink):
    hidden = dict.fromkeys([name for name in BLENDSHAPES if "Look" in name and "Left" in name], np.nan)
    masked = face(jawOpen=np.nan, eyeLookOutRight=0.5, **hidden)
    assert moving(receiver.play(livelink, [face(jawOpen=1)] * SETTLED + [masked] * 40)[-1]) == {
        "EyeLookOutRight": 0.5, "EyeLookInLeft": 0.5, "LeftEyeYaw": 0.288, "RightEyeYaw": 0.288,
    }  # fmt: skip
    with closing(LiveLinkSender(receiver.address)) as sender:
        arrived = receiver.play(sender, [face(blendshapes=np.nan), face(head_angles=np.nan)] * 20)
    assert np.isfinite([[got[name] for name in UNREAL] for got in arrived]).all()


def test_opentrack_gets_yaw_then_pitch_then_roll(receiver):
    with closing(OpentrackSender(receiver.address)) as sender:
        (got,) = receiver.play(sender, [face(at=(10, 20, 600), head=(20, 45, 7))])
    assert got == pytest.approx((1, -2, 60, 45, -20, 7))


def test_the_performer_is_kept_until_gone_or_someone_is_clearly_nearer():
    def picked(*script):
        performer = Performer()
        return [getattr(performer.pick(result), "face_id", None) for result in frames(script, rate=1)]

    me, beside, behind = face(0), face(1, at=(300, 0, 550)), face(2, at=(0, 0, 1500))
    assert picked([behind, me], [beside, me], [behind], [me, behind]) == [0, 0, None, 0]
    assert picked([me], [behind], [behind], [behind, me]) == [0, None, 2, 0]
    assert picked([me], [face(7)]) == [0, 7]  # the same seat under a new id


@pytest.mark.parametrize("kind", [VmcSender, LiveLinkSender, OpentrackSender])
@pytest.mark.parametrize(
    "address", ["", "39539", "127.0.0.1", "127.0.0.1:0", "127.0.0.1:65536", ":1", "127.0.0.1:²", "udp://a:1"]
)
def test_a_bad_address_gets_one_line(kind, address):
    with pytest.raises(TrackerError, match="needs HOST:PORT, such as 127.0.0.1:"):
        kind(address)


def test_an_unknown_host_is_named(monkeypatch):
    def unknown(host):
        raise socket.gaierror

    monkeypatch.setattr(socket, "gethostbyname", unknown)
    with pytest.raises(TrackerError, match="--vmc: unknown host 'studio'"):
        VmcSender("studio:39539")


def test_a_calibration_stands_for_the_first_second_and_gives_the_range(receiver):
    reach = np.where(np.char.startswith(BLENDSHAPES, "mouthSmile"), 0.4, 1)
    with closing(
        LiveLinkSender(receiver.address, people={"Ann": Calibration(None, None, None, reach)})
    ) as sender:
        smiling = [face(person="Ann", mouthSmileLeft=0.4)] * 40
        assert receiver.play(sender, smiling)[-1]["MouthSmileLeft"] == pytest.approx(1)
        sender.take_neutral()
        assert receiver.play(sender, smiling)[-1]["MouthSmileLeft"] == pytest.approx(0, abs=1e-3)
