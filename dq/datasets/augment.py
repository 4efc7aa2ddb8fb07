"""What differs between two images of a place without being damage."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float32]


def relight(pixels: Pixels, rng: Generator) -> Pixels:
    """Another day's light and another sensor's colours: gain, gamma, haze, saturation."""
    strength = 1.0 if rng.random() < 0.3 else 0.4
    levels = np.linspace(0, 1, 256)[:, None] ** np.exp(rng.normal(0, 0.25 * strength))
    levels = levels * np.exp(rng.normal(0, 0.3 * strength) + rng.normal(0, 0.07 * strength, 3))
    if rng.random() < 0.15:
        haze = rng.uniform(0, 0.45)
        levels = levels * (1 - haze) + haze * rng.uniform(0.5, 0.95)
    elif rng.random() < 0.2:
        levels = (levels - 0.35) * rng.uniform(1, 1.6) + 0.35
    table = np.clip(levels * 255, 0, 255).astype(np.uint8)
    pixels = np.asarray(cv2.LUT(pixels, table[None]), np.uint8)
    return saturate(pixels, float(np.exp(rng.normal(0, 0.4 * strength))))


def saturate(pixels: Pixels, factor: float) -> Pixels:
    """0 gives grey, 1 changes nothing."""
    grey = np.tile([0.299, 0.587, 0.114], (3, 1))
    return np.asarray(cv2.transform(pixels, factor * np.eye(3) + (1 - factor) * grey), np.uint8)


def wither(pixels: Pixels, rng: Generator) -> Pixels:
    """Another season: plants turn brown."""
    red, green, blue = cv2.split(pixels)
    leaf = cv2.subtract(green, cv2.addWeighted(red, 0.5, blue, 0.5, 0))
    shift = leaf[..., None] * (rng.uniform(0.6, 1.4) * np.array([1.1, -0.1, 0.4], np.float32))
    return np.asarray(np.clip(pixels + shift, 0, 255), np.uint8)


def coarsen(pixels: Pixels, factor: float) -> Pixels:
    """The picture of a sensor with pixels `factor` times as large, on the same grid."""
    height, width = pixels.shape[:2]
    size = (round(width / factor), round(height / factor))
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.resize(small, (width, height), interpolation=cv2.INTER_CUBIC), np.uint8)


def compress(pixels: Pixels, quality: int) -> Pixels:
    """A round trip through JPEG."""
    _, data = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR_RGB), np.uint8)


def degrade(pixels: Pixels, rng: Generator) -> Pixels:
    """Sometimes blur or sharpening, noise and compression."""
    if rng.random() < 0.12:
        pixels = np.asarray(cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.5, 1.8)), np.uint8)
    elif rng.random() < 0.1:
        amount, soft = rng.uniform(0.3, 1.5), cv2.GaussianBlur(pixels, (0, 0), 1.2)
        pixels = np.asarray(cv2.addWeighted(pixels, 1 + amount, soft, -amount, 0), np.uint8)
    if rng.random() < 0.1:
        grain = rng.standard_normal((*pixels.shape[:2], 1), np.float32) * rng.uniform(1, 7)
        pixels = np.clip(pixels + grain, 0, 255).astype(np.uint8)
    return compress(pixels, int(rng.integers(18, 75))) if rng.random() < 0.12 else pixels


def veil(pixels: Pixels, rng: Generator) -> tuple[Pixels, NDArray[np.float32]]:
    """Draws synthetic cloud or smoke over a square crop. Also returns its opacity."""
    side = len(pixels)
    shape = billows(side, rng) + rng.normal(0.2, 0.7)
    opacity = np.clip(0.5 + shape * rng.uniform(0.5, 3), 0, rng.uniform(0.93, 1))
    tone = rng.uniform(200, 270) if rng.random() < 0.65 else rng.uniform(130, 200)
    shading = 1 + rng.uniform(0, 0.12) * billows(side, rng)
    colour = tone * shading[..., None] * np.exp(rng.normal(0, 0.025, 3))
    mixed = pixels + opacity[..., None] * (np.minimum(colour, 255) - pixels)
    return np.clip(mixed, 0, 255).astype(np.uint8), opacity.astype(np.float32)


def darken(pixels: Pixels, rng: Generator) -> tuple[Pixels, Floats]:
    """Draws a cloud's shadow or dusk over a square crop. Also returns the share of light left."""
    side, least = len(pixels), np.exp(rng.uniform(np.log(0.06), np.log(0.6)))
    dusk = rng.random() < 0.35
    edge = (billows(side, rng) + rng.normal(0.4, 0.7)) * rng.uniform(0.6, 4)
    depth = np.clip(0.5 + edge, 1 if dusk else 0, 1)[..., None]
    if not dusk:
        least = np.maximum(least, rng.uniform(0.15, 0.35))
    # The sky still lights what the sun does not, and the air itself glows.
    gains = least * np.exp(rng.normal(0.08, 0.15) * np.array([-1, 0, 1]))
    glow = rng.uniform(0, 10 if dusk else 35) * np.exp(rng.normal([0, 0.1, 0], 0.15))
    dark = pixels * gains + glow + rng.uniform(0, 2) * rng.standard_normal(pixels.shape, np.float32)
    mixed = np.clip(pixels + depth * (dark - pixels), 0, 255).astype(np.uint8)
    return mixed, np.asarray(1 + depth[..., 0] * (least - 1), np.float32)


def blurred(layer: NDArray[np.generic], sigma_px: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(layer.astype(np.float32), (0, 0), sigma_px), np.float32)


def billows(side: int, rng: Generator) -> NDArray[np.float32]:
    """Fractal noise of roughly unit spread."""
    octaves = ((128, 0.9), (48, 0.35), (20, 0.14), (8, 0.05))
    layers = [weight * noise(side, size_px, rng) for size_px, weight in octaves]
    return np.asarray(np.sum(layers, axis=0), np.float32)


def noise(side: int, size_px: int, rng: Generator, channels: int = 1) -> NDArray[np.float32]:
    """A smooth square field of about unit spread, with bumps of `size_px`."""
    cells = side // size_px + 2
    coarse = rng.standard_normal((cells, cells, channels), np.float32)
    return np.asarray(cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC), np.float32)


def displace[Level: (np.uint8, np.float32)](
    source: NDArray[Level], offsets_px: NDArray[np.float32], method: int = cv2.INTER_LINEAR
) -> NDArray[Level]:
    """Each pixel comes from its own place plus its offset (x, y). The source is mirrored beyond."""
    places = np.indices(offsets_px.shape[:2], np.float32)[::-1].transpose(1, 2, 0) + offsets_px
    moved = cv2.remap(source, places[..., 0], places[..., 1], method, None, cv2.BORDER_REFLECT)
    return np.asarray(moved, source.dtype)
