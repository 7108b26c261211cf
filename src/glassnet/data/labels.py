"""Class names: their order, and which of a model's classes a name means."""

import operator
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from glassnet.core.errors import InputError, closest, some

WORDNET_ID = re.compile(r"n\d{8}")
WHOLE = re.compile(r"^(-?\d+)[.,]0+$")
ALLELES = re.compile(r"(([a-z])[/|]?\2 ?)+")
ANSWERS = frozenset(
    {"no", "ok", "up", "on", "in", "hi", "lo", "go", "y", "n", "t", "f", "m"}
)  # too short to look like words


def plain(name: str) -> str:
    """A name without the differences that people do not mean: case, accent encoding, `_` for a space."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFC", name).casefold()).strip()


def in_natural_order(names: Iterable[str]) -> tuple[str, ...]:
    """By value if all are whole numbers, else as text (torchvision's `ImageFolder` order)."""
    names = sorted(names)
    return tuple(sorted(names, key=int) if all(name.isdecimal() for name in names) else names)


def spelled_alike(cells: Sequence[str]) -> list[str]:
    """`3.0` is `3`, and `Cat` is `cat`, unless `told_by_case`."""
    commonest, apart = dict[str, str](), told_by_case(cells)
    spelled = {
        cell: cell if cell in apart else commonest.setdefault(folded(cell), WHOLE.sub(r"\1", cell))
        for cell, _ in Counter(cells).most_common()
    }
    return [spelled[cell] for cell in cells]


def folded(cell: str) -> str:
    return plain(WHOLE.sub(r"\1", cell)).rstrip(".")


def told_by_case(cells: Iterable[str]) -> set[str]:
    """The cells that differ from another in letter case alone, and mean something else: genotypes (`AA`, `Aa`), a
    handwriting set's letters, symbols (`CO`, `Co`). A column whose words vary in case too was typed loosely."""
    spellings = defaultdict(set)
    for cell in set(cells):
        spellings[plain(cell)].add(cell)
    varied = {key: group for key, group in spellings.items() if len({cell.replace("_", " ") for cell in group}) > 1}
    genotypes = {key for key, group in varied.items() if ALLELES.fullmatch(key) and any(map(_is_mixed, group))}
    symbols = {
        key
        for key, group in varied.items()
        if ALLELES.fullmatch(key)
        or (len(key) == 1 and not spellings.keys() <= ANSWERS | {""})
        or (len(key) == 2 and key not in ANSWERS and any(map(_is_mixed, group)))
    }
    loose = any(len(key) > 2 for key in varied.keys() - symbols)
    return {cell for key in (genotypes if loose else symbols) for cell in varied[key]}


def _is_mixed(cell: str) -> bool:
    return not (cell.islower() or cell.isupper())


def made_unique(names: Sequence[str]) -> tuple[str, ...]:
    """ImageNet has two classes called `crane`; the second becomes `crane (517)`."""
    seen: set[str] = set()
    unique = []
    for index, name in enumerate(names):
        unique.append(f"{name} ({index})" if name in seen else name)
        seen.add(name)
    return tuple(unique)


class ClassIndex:
    """Finds a class by its exact name, its plain name, one of its synonyms, or its WordNet id."""

    def __init__(self, classes: Sequence[str]) -> None:
        self.classes = classes
        self._exact = {name: i for i, name in enumerate(classes)}
        self._tiers: list[dict[str, set[int]]] = [defaultdict(set) for _ in range(3)]
        for i, name in enumerate(classes):
            synonyms = [plain(part) for part in re.sub(rf" \({i}\)$", "", name).split(", ")]
            self._tiers[0][", ".join(synonyms)].add(i)
            self._tiers[1][synonyms[0]].add(i)
            for synonym in synonyms:
                self._tiers[2][synonym].add(i)
        self._wordnet: dict[str, int] | None = None

    def find(self, name: str) -> int | None:
        key = plain(name)
        matches = next((tier[key] for tier in self._tiers if key in tier), set())
        twins = any(self.classes[i] == f"{name} ({i})" for i in matches)
        if name in self._exact and not twins:
            return self._exact[name]
        if ALLELES.fullmatch(key):  # `Aa` is not `AA`
            return None
        if len(matches) > 1:
            raise InputError(
                f"{name!r} could mean {some(self.classes[i] for i in sorted(matches))} (classes "
                f"{', '.join(map(str, sorted(matches)))}). Use the class's index or its WordNet id."
            )
        if not matches and WORDNET_ID.match(key):
            return self._wordnet_ids().get(key[:9])
        return next(iter(matches), None)

    def resolve(self, wanted: Any) -> int:
        """The index of a class given by name or by index."""
        if isinstance(wanted, str):
            found = self.find(wanted)
            if found is not None:
                return found
            if not wanted.isdecimal():
                hint = closest(plain(wanted), self._tiers[2]) or f" It has {some(self.classes)}."
                raise InputError(f"The model has no class named {wanted!r}.{hint}")
            wanted = int(wanted)
        try:
            index = operator.index(wanted)
        except TypeError:
            raise InputError(f"{wanted!r} is not a class. Give a class's name or its index.") from None
        if not 0 <= index < len(self.classes):
            raise InputError(f"There is no class {index}: the model's run from 0 to {len(self.classes) - 1}.")
        return index

    def listed(self, repeated: Sequence[str] | None) -> list[str]:
        """An option that may be repeated, or hold several names with commas. A class's own name may hold commas."""
        parts = ([text] if text in self._exact else text.split(",") for text in repeated or [])
        return [name.strip() for names in parts for name in names]

    def resolve_all(self, wanted: Any, count: int) -> np.ndarray:
        """A class for each of `count` images, from one class or from `count` of them."""
        wanted = wanted.tolist() if hasattr(wanted, "tolist") else wanted
        many = list(wanted) if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
        if len(many) not in (1, count):
            raise InputError(f"Got {len(many)} classes for {count} images. Give one for all, or one for each.")
        return np.array([self.resolve(one) for one in many] * (count // len(many)), dtype=np.int64)

    def _wordnet_ids(self) -> dict[str, int]:
        if self._wordnet is None:
            from timm.data import ImageNetInfo

            imagenet = ImageNetInfo()
            first_names = [plain(name.split(",")[0]) for name in imagenet.label_descriptions()]
            same = sum(i in self._tiers[1].get(name, ()) for i, name in enumerate(first_names))
            is_imagenet = len(self.classes) == 1000 and same > 950  # libraries spell a few differently
            self._wordnet = {wnid: i for i, wnid in enumerate(imagenet.label_names()) if is_imagenet}
        return self._wordnet
