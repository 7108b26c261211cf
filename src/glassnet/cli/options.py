"""The arguments and options that commands share."""

import contextlib
import functools
import inspect
import json
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, fields
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import glassnet as gn
from glassnet.cli.process import exact_convolutions
from glassnet.core.errors import InputError, as_input_error

if TYPE_CHECKING:
    from glassnet.models.classifier import Classifier

DataArgument = Annotated[
    str,
    Argument(
        metavar="DATA", help="Class folders, a folder of splits, a manifest or table, .npz, IDX files, or 'digits'."
    ),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="Fixes every random draw.")]
Device = Annotated[str | None, Option(help="cpu, cuda, cuda:1 or mps. By default a GPU if there is one.")]
LabelColumn = Annotated[
    str | None,
    Option(
        "--target", metavar="COLUMN", help="The COLUMN of DATA that holds the truth, if not 'label'; or several: a,b,c."
    ),
]
Outputs = Annotated[
    str | None, Option(metavar="KIND", help="classes, multi-label or regression, where neither model nor data tells.")
]
Picture = Annotated[Path, Option(help="The picture: .png, .jpg, .pdf or .svg.")]
Size = Annotated[str | None, Option(help="The model's input size: 224, or HEIGHTxWIDTH.")]
Allow = Annotated[
    list[str] | None,
    Option(metavar="CUES", help="What is rightly part of the answer: background, mark, colour, texture, confound."),
]
Cues = Annotated[
    list[str] | None,
    Option(
        "--cue",
        metavar="FILE.py:NAME",
        help="A cue of your own: a function from a PIL image to one whose label should be the same.",
    ),
]
New = Annotated[
    Path | None,
    Option(metavar="FOLDER", help="Images from where the model will run: loose, in class folders or in a manifest."),
]
Labels = Annotated[Path | None, Option(metavar="FILE", help="A manifest with labels for some of --new.")]
Teacher = Annotated[bool, Option(help="Look at new images through DINOv2 (88 MB), and not the model's own features.")]
Words = Annotated[bool, Option(help="Name a confound in words, with SigLIP (a download of 815 MB).")]
MasksFolder = Annotated[
    Path | None, Option(help="A folder of object masks, laid out like the images. By default they are found.")
]
MaskValues = Annotated[str | None, Option(help="The mask values that mean object, such as 1,3 for trimaps.")]


@dataclass(frozen=True)
class Model:
    """MODEL and everything that says how to load it."""

    model: Annotated[
        str,
        Argument(
            metavar="MODEL",
            help="A model file or state dict, timm:NAME, hf:NAME, torchvision:NAME or file.py:factory.",
        ),
    ]
    weights: Annotated[Path | None, Option(help="A state dict to load into MODEL.")] = None
    classes: Annotated[
        str | None, Option(help="The model's class names in order: a,b,c or a file with one on each line.")
    ] = None
    outputs: Outputs = None
    size: Size = None
    resize: Annotated[str | None, Option(help="Scale the short side to this, then crop the centre to --size.")] = None
    letterbox: Annotated[bool, Option("--letterbox", help="Fit the whole photo inside --size, and pad it.")] = False
    mean: Annotated[str | None, Option(help="Subtracted from pixels in 0..1: one number, or r,g,b.")] = None
    std: Annotated[str | None, Option(help="Then divided by: one number, or r,g,b.")] = None
    scale: Annotated[float | None, Option(help="255 if the model wants pixels in 0..255.")] = None
    bgr: Annotated[bool, Option("--bgr", help="The model wants blue first.")] = False
    channels_last: Annotated[bool, Option("--channels-last", help="The model wants N×H×W×C.")] = False
    bits: Annotated[int | None, Option(help="How many bits of a 16-bit image are in use, such as 12.")] = None
    page: Annotated[
        str | None,
        Option(help="Behind what is transparent: white, black, none, or auto (black under a white drawing)."),
    ] = None
    trust_preprocess: Annotated[
        bool, Option("--trust-preprocess", help="Go on even if other preprocessing fits the labels better.")
    ] = False
    device: Device = None
    seed: Seed = 0

    @property
    def files(self) -> list[object]:
        """What an output must not overwrite."""
        from glassnet.models.loading.api import source_files

        return [*source_files(self.model, self.weights), self.classes]

    def load(self) -> "Classifier":
        """For the commands that only an image classifier has."""
        if (task := getattr(loaded := self.open(), "task", "image")) != "image":
            raise InputError(
                f"'{self.model}' is a {task} model, and this command needs an image classifier. "
                "Try predict, evaluate, explain or summary."
            )
        return loaded

    def open(self) -> Any:
        given: dict[str, Any] = {
            "outputs": self.outputs,
            "size": sides(self.size, "--size"),
            "resize": sides(self.resize, "--resize") or "own",
            "letterbox": self.letterbox or None,
            "mean": numbers(self.mean, "--mean") or None,
            "std": numbers(self.std, "--std") or None,
            "scale": self.scale,
            "order": "bgr" if self.bgr else None,
            "layout": "nhwc" if self.channels_last else None,
            "bits": self.bits,
            "page": self.page,
            "trust_preprocess": self.trust_preprocess or None,
        }
        exact_convolutions()
        with contextlib.redirect_stdout(sys.stderr):  # what the user's file or a download prints is no result
            return gn.load(
                self.model, weights=self.weights, classes=self._names(), device=self.device, seed=self.seed, **given
            )

    def _names(self) -> list[str] | None:
        if self.classes is None:
            return None
        if "," in self.classes and not os.path.isfile(self.classes):  # noqa: PTH113 (Path raises on a long list)
            return [name.strip() for name in self.classes.split(",")]
        with as_input_error(
            f"Cannot read class names from '{self.classes}'",
            "Give a,b,c, a UTF-8 file with a name on each line, or a JSON list.",
            OSError,
            ValueError,
        ):
            text = Path(self.classes).read_text(encoding="utf-8-sig")
            lines = (
                json.loads(text)
                if text.lstrip().startswith('["') or self.classes.endswith(".json")
                else text.splitlines()
            )
            if not isinstance(lines, list):
                raise ValueError("it is not a list")
        return [str(line).strip() for line in lines if str(line).strip()]


def takes_model(command: Callable[..., None], *, optional: bool = False) -> Callable[..., None]:
    """Show typer the fields of `Model` in place of the command's first parameter. An `optional` MODEL may be empty."""
    first, *shared = (p.replace(kind=p.KEYWORD_ONLY) for p in inspect.signature(Model).parameters.values())
    first = first.replace(default="") if optional else first
    _, *own = (p.replace(kind=p.KEYWORD_ONLY) for p in inspect.signature(command).parameters.values())

    @functools.wraps(command)
    def run(**given: Any) -> None:
        command(Model(**{field.name: given.pop(field.name) for field in fields(Model)}), **given)

    run.__signature__ = inspect.Signature([first, *own, *shared])  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in (first, *own, *shared)}
    return run


def numbers(text: str | None, option: str) -> list[float]:
    """`0.5`, `8/255`, or several with commas."""
    try:
        return [float(Fraction(part)) for part in re.split(r"[,\s]+", (text or "").strip("[]() ")) if part]
    except (ValueError, ZeroDivisionError, OverflowError):
        raise InputError(
            f"{option} is {text!r}. Give numbers such as 0.5 or 8/255, with commas between them."
        ) from None


def number(text: str, option: str) -> float:
    found = numbers(text, option)
    if len(found) != 1:
        raise InputError(f"{option} is {text!r}. Give one number, such as 0.5 or 8/255.")
    return found[0]


def whole_numbers(text: str | None, option: str) -> list[int]:
    found = numbers(text, option)
    if not all(value.is_integer() for value in found):
        raise InputError(f"{option} is {text!r}. Give whole numbers.")
    return [int(value) for value in found]


def sides(text: str | None, option: str) -> int | list[int] | None:
    found = whole_numbers(text and re.sub("[xX×]", ",", text), option)
    return found[0] if len(found) == 1 else found or None


def edits(cues: list[str] | None) -> dict[str, Any]:
    """The functions that --cue names."""
    found = {}
    for cue in cues or []:
        from glassnet.models.loading.from_python import named_in

        file, _, name = cue.rpartition(":")
        if not file.lower().endswith(".py") or name in found:
            raise InputError(f"--cue is {cue!r}. Write it as file.py:function, with another function's name each time.")
        with (
            contextlib.redirect_stdout(sys.stderr),
            named_in(Path(file), name, "function that edits an image", "be importable") as edit,
        ):
            found[name] = edit
    return found


def names(repeated: list[str] | None) -> list[str]:
    """An option that may be repeated, or hold several names with commas."""
    return [name for text in repeated or [] for name in text.split(",")]
