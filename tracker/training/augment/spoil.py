"""What covers a face and what poor cameras do to it, on batches of square grey pictures."""

from collections.abc import Callable
from functools import partial
from math import log, pi

import cv2
import numpy as np
import torch
from scipy.fft import dct
from torch import Tensor
from torch.nn import functional

from tracker.training.augment.tensors import (
    DEVICE,
    any_of,
    happens,
    normal,
    pixel_grid,
    resized,
    sampled,
    smooth_noise,
    tensor,
    turned,
    uniform,
)

COVER_CHANCE = 0.3
HANDS = 0.4  # share of the covers
HAND_SIZE, HAND_TONE = 100, 128  # pixels; and the grey level that stands for the skin's own
HARM = 0.8  # scales how often each harm is done to the windows that networks learn from
SCENERY_SIZE = 224  # pixels
SHRINKS = (0.27, 0.36, 0.5, 0.7)  # the resolutions of a small face, as shares of the window's
BLOCK = 8  # pixels, of a codec's transform
_COSINES = tensor(dct(np.eye(BLOCK), axis=0, norm="ortho"))
_BLOCK_COSINES = torch.kron(_COSINES.contiguous(), _COSINES.contiguous())


class Spoiler:
    """Pictures are (N, size, size) grey levels. All chance comes from PyTorch's generator."""

    def __init__(self, backgrounds: list[np.ndarray], hands: np.ndarray) -> None:
        """`hands` are as `cut_out` gives them."""
        self._hands = torch.from_numpy(hands).to(DEVICE)
        squares = [cv2.resize(one, (SCENERY_SIZE,) * 2, interpolation=cv2.INTER_AREA) for one in backgrounds]
        self._scenery = torch.from_numpy(np.stack(squares)).to(DEVICE)

    def textures(self, count: int, size: int) -> Tensor:
        """Random squares of pictures with no face in them."""
        scale = 2 ** uniform(-3, 0, count, 1, 1, 1)
        grid = turned(pixel_grid(size), uniform(0, 2 * pi, count, 1, 1)) * scale
        grid = grid + (1 - scale) * uniform(-1, 1, count, 1, 1, 2)
        return sampled(any_of(self._scenery, count), grid, "reflection")

    def covered(self, pictures: Tensor) -> Tensor:
        return self.cover(pictures)[0]

    def cover(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """Behind a hand, a blob or a row of fingers, most often skin-toned; and that thing's opacity."""
        count, size = pictures.shape[:2]
        each = (count, 1, 1)
        places = pixel_grid(size) - uniform(-0.7, 0.8, *each, 2)
        across, along = turned(places, uniform(0, pi, *each)).unbind(-1)
        wide, long = uniform(0.12, 0.6, *each), uniform(0.12, 0.6, *each)
        fingers, pitch = happens(0.3, *each), uniform(0.08, 0.26, *each)
        nearest = torch.minimum((across / pitch).round().clamp(min=0), uniform(0, 4, *each).floor())
        across = torch.where(fingers, (across / pitch - nearest) / uniform(0.2, 0.5, *each), across / wide)
        along, power = along / (long + 0.2 * fingers), 2 + 4 * happens(0.25, *each)
        inside = 1 - (across.abs() ** power + along.abs() ** power) ** (1 / power)
        opacity = (0.5 + inside * torch.where(fingers, 0.4 * pitch, wide) * uniform(12, 60, *each)).clamp(
            0, 1
        )
        texture, third = self.textures(count, size), size // 3
        tone = pictures[:, third:-third, third:-third].mean((1, 2), keepdim=True) * uniform(0.7, 1.3, *each)
        skin = tone + (texture - texture.mean((1, 2), keepdim=True)) * uniform(0, 0.6, *each)
        for cells in (10, 28, 70):
            skin += smooth_noise(count, cells, size) * uniform(3, 25, *each) * happens(0.18, *each)
        thing, is_hand = torch.where(happens(0.65, *each), skin, texture), happens(HANDS, *each)
        grid = turned(places, normal(0.9, *each)) * uniform(0.6, 1.1, *each, 1)
        grid = torch.where(happens(0.5, *each, 1), grid, grid.flip(2))
        shade, outline = (sampled(one, grid, "zeros") for one in any_of(self._hands, count).unbind(1))
        thing = torch.where(is_hand, tone * (shade / HAND_TONE) ** uniform(0.6, 1.4, *each), thing)
        opacity = torch.where(is_hand, outline / 255, opacity)
        return pictures.lerp(thing.clamp(0, 255), opacity), opacity

    def spoilt(self, pictures: Tensor, chance: float = 1.0, may_cover: bool = True) -> Tensor:
        """As a poor camera would see them. `chance` scales how often each harm is done."""
        pictures = pictures.clone()

        def sometimes(share: float, harm: Callable[[Tensor], Tensor]) -> None:
            if count := int(share * chance * len(pictures) + torch.rand(())):
                rows = uniform(0, 1, len(pictures)).argsort()[:count]
                pictures[rows] = harm(pictures[rows])

        sometimes(COVER_CHANCE * may_cover, self.covered)
        sometimes(0.04, _cut_off)
        sometimes(0.14, _blurred)
        for share in SHRINKS:
            sometimes(0.04, partial(_shrunk, share=share))
        pictures = _lit(pictures)
        sometimes(0.1, _shadowed)
        sometimes(0.12, lambda some: _noisy(some * uniform(0.1, 0.35, len(some), 1, 1)))
        sometimes(0.25, _noisy)
        sometimes(0.14, _compressed)
        return pictures.round().clamp(0, 255)


def cut_out(photo: np.ndarray) -> np.ndarray:
    """(2, size, size) uint8: the shading and the opacity of a hand on a plain, pale ground, from BGR."""
    lab = cv2.cvtColor(cv2.resize(photo, (HAND_SIZE,) * 2, interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2Lab)
    redness = cv2.GaussianBlur(cv2.addWeighted(lab[..., 1], 0.6, lab[..., 2], 0.4, 0), (3, 3), 0)
    skin = cv2.threshold(redness, 0, 255, cv2.THRESH_OTSU)[1]
    shade = cv2.convertScaleAbs(lab[..., 0], alpha=HAND_TONE / (cv2.mean(lab[..., 0], skin)[0] + 1))
    return np.stack([shade, cv2.blur(cv2.erode(skin, np.ones((2, 2))), (2, 2))])


def on_picture(change: Callable[[Tensor], Tensor], picture: np.ndarray) -> np.ndarray:
    """Apply a batch's change to one uint8 picture."""
    return change(tensor(picture[None]))[0].round().byte().cpu().numpy()


def _cut_off(pictures: Tensor) -> Tensor:
    """Partly outside the frame, whose last pixels are then repeated."""
    count, size = pictures.shape[:2]
    depth = uniform(0, 0.7, 2, count, 1, 1, 2) * happens(0.3, 2, count, 1, 1, 2)
    return sampled(pictures, pixel_grid(size).clamp(depth[0] - 1, 1 - depth[1]))


def _blurred(pictures: Tensor) -> Tensor:
    """By motion, which is mostly sideways, and now and then by poor focus too."""
    count, size = pictures.shape[:2]
    each, reach = (count, 1, 1), size // 12
    angle = torch.where(happens(0.6, *each), normal(0.12, *each), uniform(0, pi, *each))
    along, across = (turned(pixel_grid(2 * reach + 1), angle).abs() * (reach + 0.5)).unbind(-1)
    length = uniform(0.03, 0.15, *each) * size
    width = 1 + uniform(0, 0.035, *each) * size * happens(0.25, *each)
    streak = (length / 2 + 0.5 - along).clamp(0, 1) * (1 - across / width).clamp(min=0)
    padded = functional.pad(pictures[None], (reach,) * 4, "replicate")
    return functional.conv2d(padded, (streak / streak.sum((1, 2), keepdim=True))[:, None], groups=count)[0]


def _shrunk(pictures: Tensor, share: float) -> Tensor:
    size = pictures.shape[1]
    return resized(resized(pictures, round(share * min(size, 128)), "area"), size)


def _lit(pictures: Tensor) -> Tensor:
    count, size = pictures.shape[:2]
    shading = resized(normal(1, count, 4, 4) * uniform(0, 0.35, count, 1, 1), size)
    return 255 * (torch.log(pictures / 255 + 1e-4) * normal(0.3, count, 1, 1).exp() + shading).exp()


def _shadowed(pictures: Tensor) -> Tensor:
    count, size = pictures.shape[:2]
    shadow = (smooth_noise(count, 3, size) * uniform(3, 40, count, 1, 1)).sigmoid()
    return pictures * (1 - shadow * uniform(0.2, 0.75, count, 1, 1))


def _noisy(pictures: Tensor) -> Tensor:
    count, size = pictures.shape[:2]
    fine, coarse = torch.randn_like(pictures), smooth_noise(count, size * 3 // 5, size)
    return pictures + torch.where(happens(0.7, count, 1, 1), fine, coarse) * uniform(0.5, 6, count, 1, 1)


def _compressed(pictures: Tensor) -> Tensor:
    """As a video codec short of bits leaves a face of any size: blocks rounded, their seams smoothed."""
    count, size = pictures.shape[:2]
    each, blocks = (count, 1, 1), 16
    zoom, angle = 2 ** uniform(0.2, 1.6, *each, 1), normal(0.2, *each)
    shift, side = uniform(-0.1, 0.1, *each, 2), blocks * BLOCK
    frame = sampled(pictures.clamp(0, 255), turned(pixel_grid(side) - shift, angle) * zoom)
    spectrum = frame.view(count, blocks, BLOCK, blocks, BLOCK).transpose(2, 3).flatten(3) @ _BLOCK_COSINES.T
    step = ((pictures.std((1, 2), keepdim=True) + 1) * uniform(log(0.2), log(2.2), *each).exp())[..., None]
    detail = spectrum[..., 1:] / step
    spectrum[..., 1:] = (detail + detail.sign() / 3).trunc() * step
    frame = (
        (spectrum @ _BLOCK_COSINES).unflatten(3, (BLOCK, BLOCK)).transpose(2, 3).reshape(count, side, side)
    )
    smooth = functional.avg_pool2d(frame[:, None], 3, 1, 1, count_include_pad=False)[:, 0]
    frame = frame.lerp(smooth, uniform(-0.5, 1.5, *each).clamp(0, 1))
    return sampled(frame, turned(pixel_grid(size) / zoom, -angle) + shift)
