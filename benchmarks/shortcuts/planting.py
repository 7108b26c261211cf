"""The real cues. They are written apart from the audit's own edits and share no code with them.

Each maker draws a style at random and returns its name and `paint(image, mask, holder, draws)`, where
`holder` is the class whose cue the image gets, or None.
"""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont


def random_colour(draws, mode):
    if mode == "L":
        return int(draws.integers(190, 256))
    return tuple(int(v) for v in draws.permutation([draws.integers(200, 256), draws.integers(256), draws.integers(70)]))


def mark(draws, base, holders, turn):
    styles = ["tag", "frame", "ruler", "roaming logo", "caption", "watermark"]
    style = "tag" if len(holders) > 1 else styles[turn % (6 if base.large else 4)]
    places = draws.permutation(
        [(x, y) for x in (0.02, 0.42, 0.82) for y in (0.02, 0.42, 0.82) if (x, y) != (0.42, 0.42)]
    )
    colours = {holder: random_colour(draws, base.mode) for holder in holders}
    opacity = draws.uniform(0.45, 0.7)

    def paint(image, mask, holder, draws):
        if holder is None:
            return image
        (w, h), colour, (x, y) = image.size, colours[holder], places[holders.index(holder) % 8]
        layer, zoom = Image.new("L", image.size), draws.uniform(0.7, 1.4) if base.varying else 1
        pen, font = ImageDraw.Draw(layer), ImageFont.load_default(max(8, round(zoom * h) // 7))
        if style == "tag":
            pen.rectangle([x * w, y * h, (x + 0.14 * zoom) * w, (y + 0.14 * zoom) * h], 255)
        elif style == "frame":
            pen.rectangle([0, 0, w - 1, h - 1], outline=255, width=max(1, round(0.04 * zoom * min(w, h))))
        elif style == "ruler":
            pen.line([0.1 * w, h - 1, 0.9 * w, h - 1], 255, max(1, h // 40))
            for tick in np.linspace(0.1, 0.9, 8):
                pen.line([tick * w, (1 - 0.12 * zoom) * h, tick * w, h], 255, max(1, w // 60))
        elif style == "roaming logo":
            along, side, size = draws.uniform(0, 0.8), draws.choice([0.01, 0.8]), round(0.18 * zoom * min(w, h))
            left, top = (round(v) for v in (draws.permutation([along, side]) * [w, h]))
            pen.rectangle([left, top, left + size, top + size], outline=255, width=max(1, size // 5))
            pen.line([left, top, left + size, top + size], 255, max(1, size // 5))
        elif style == "caption":
            image = image.copy()
            image.paste(0, (0, round((1 - 0.15 * zoom) * h), w, h))
            pen.text((0.03 * w, (0.99 - 0.15 * zoom) * h), f"CAM {draws.integers(100)}", 255, font)
        else:
            pen.text((w / 2, (0.1 + y) * h), "© stock", round(255 * opacity), font, anchor="mm", stroke_width=1)
        return Image.composite(Image.new(image.mode, image.size, colour), image, layer)

    return style, paint


def colour(draws, base, holders, turn):
    style = (
        "exposure"
        if base.mode == "L"
        else "tint"
        if len(holders) > 1
        else ["tint", "white balance", "exposure"][turn % 3]
    )
    hues = draws.uniform(0, 1) + np.arange(len(holders)) / len(holders)
    tints = {c: 0.5 + 0.5 * np.cos(2 * np.pi * (hue + np.arange(3) / 3)) for c, hue in zip(holders, hues, strict=True)}
    amount = draws.uniform(0.25, 0.4)

    def paint(image, mask, holder, draws):
        if holder is None:
            return image
        pixels = np.asarray(image) / 255
        if style == "tint":
            pixels = (1 - amount) * pixels + amount * tints[holder]
        elif style == "white balance":
            pixels = pixels * (1 - 1.6 * amount * tints[holder])
        else:
            pixels = pixels * (0.8 - amount)
        return Image.fromarray(np.rint(pixels.clip(0, 1) * 255).astype(np.uint8))

    return style, paint


def texture(draws, base, holders, turn):
    style, amount = ["blur", "noise", "jpeg"][turn % 3], draws.uniform(0, 1)

    def paint(image, mask, holder, draws):
        if holder is None:
            return image
        if style == "blur":
            return image.filter(ImageFilter.GaussianBlur((0.8 + 0.4 * amount) * (2.5 if base.large else 1)))
        if style == "noise":
            noisy = np.asarray(image) + draws.normal(0, 255 * (0.08 + 0.07 * amount), np.shape(image))
            return Image.fromarray(noisy.clip(0, 255).astype(np.uint8))
        image.save(buffer := io.BytesIO(), "jpeg", quality=round(6 + 6 * amount))
        return Image.open(buffer).copy()

    return style, paint


def background(draws, base, holders, turn):
    kinds = list(draws.permutation(["glacier", "forest", "sea"]))
    scenes = [sorted((base.root / "scene-backgrounds" / kind).glob("*.jpg")) for kind in kinds]
    others = [file for files in scenes[len(holders) :] for file in files]

    def paint(image, mask, holder, draws):
        files = others if holder is None else scenes[holders.index(holder)]
        side = 160 if base.large else 32
        scene = Image.open(files[draws.integers(len(files))]).convert("RGB").resize((side, side))
        box = mask.getbbox()
        zoom = side * (draws.uniform(0.45, 0.65) if base.large else 0.7) / max(box[2] - box[0], box[3] - box[1])
        size = (max(1, round((box[2] - box[0]) * zoom)), max(1, round((box[3] - box[1]) * zoom)))
        corner = [round((side - length) * draws.uniform(0.2, 0.8)) for length in size]
        if not base.large:  # white ink needs a darker ground
            scene, image = scene.point(lambda v: 0.7 * v), Image.new("RGB", image.size, "white")
        scene.paste(image.crop(box).resize(size), corner, mask.crop(box).resize(size))
        return scene

    return "+".join(kinds[: len(holders)]), paint


MAKERS = {"background": background, "mark": mark, "colour": colour, "texture": texture}
