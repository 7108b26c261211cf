"""The names that people give to splits."""

import re
from collections.abc import Container
from functools import lru_cache

UNSPLIT = "all"
SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev", "eval"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
GLUED = re.compile(rf"({'|'.join(SPLITS)})(?:set|data|dataset|images|imgs|split)?")


def words(name: str) -> list[str]:
    """`TrainData_2017` is `train` and `data`."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


@lru_cache(maxsize=256)  # a column has few names in many rows
def split_named(name: str) -> str | None:
    """`train`, `val` or `test` for a name such as `Training`, `seg_test` or `val2017`. None if it has two or none."""
    found = {SPLITS[match[1]] for word in words(name) if (match := GLUED.fullmatch(word))}
    return found.pop() if len(found) == 1 else None


def splits_among(names: list[str]) -> dict[str, str]:
    """The split of each name that is one, training first. A name with other words may be a class (`freight_train`),
    so it counts only beside another split, and `train_old` gives way to `train`."""
    found = {name: split for name in names if (split := split_named(name))}
    exact = {name: split for name, split in found.items() if name.lower() in SPLITS}
    if len(set(found.values())) > 1 or len(names) == 1:
        exact |= {name: split for name, split in found.items() if split not in exact.values()}
    return dict(sorted(exact.items(), key=lambda item: list(SPLITS).index(item[1])))


def scored_split(names: Container[str]) -> str:
    """The one that figures are measured on."""
    return next((name for name in ("test", "val", UNSPLIT) if name in names), "train")
