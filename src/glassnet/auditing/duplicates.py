"""Copies within the data, and test images that the model has met in training."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from glassnet.auditing.evidence import Evidence
from glassnet.auditing.wording import count, figure
from glassnet.data import Dataset
from glassnet.data.copies import THUMBNAIL, find_copies
from glassnet.data.photos import open_photo
from glassnet.intervals import proportion
from glassnet.render.exhibits import Card, Gallery, Tile
from glassnet.render.page import percent
from glassnet.results import Finding

MOST = 200_000  # images from the other splits, unless the audit is thorough
ENOUGH, LISTED = 20, 10_000


def duplicates(evidence: Evidence, threshold: float) -> Finding:
    scored, everything = evidence.scored.data, evidence.data
    others = everything[everything.splits != scored.splits[0]]
    left_out = 0 if evidence.thorough else max(len(others) - MOST, 0)
    others = others[np.sort(others.shuffled_rows(evidence.seed)[left_out:])] if len(others) else others
    thumbnails = evidence.decode(_joined(scored, others), THUMBNAIL)
    data, groups = thumbnails.data, find_copies(thumbnails)
    own = groups[: len(scored)]
    leaked = np.isin(own, groups[len(scored) :])
    repeated = ~np.isin(np.arange(len(own)), np.unique(own, return_index=True)[1])
    share, kept = proportion(leaked if len(others) else repeated), ~leaked & ~repeated
    right = evidence.predicted == evidence.labels
    order = np.argsort(groups, kind="stable")
    sets = [rows for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(rows) > 1]
    sets.sort(key=lambda rows: len(set(data.splits[rows])) == 1)  # those that cross a split come first
    where = "have a copy in another split" if len(others) else "repeat an earlier one"
    summary = f"No two of the {count(len(data), 'image')} are copies."
    if sets:
        summary = (
            f"{round(share.value * share.n):,} of the {count(share.n, 'scored image')} {where}; "
            f"the data has {count(len(sets), 'set')} of copies in all."
        )
        if kept.any() and not kept.all():
            summary += f" Without them accuracy is {percent(right[kept].mean())}, against {percent(right.mean())}."
    problem, unsure = share.value >= threshold and share.value > 0, share.n < ENOUGH or left_out > 0
    advice = f"{left_out:,} images were not searched; use --thorough." if left_out else "Audit on more images." * unsure
    return Finding(
        status="problem" if problem else "inconclusive" if unsure else "ok",
        **figure(share),
        summary=summary,
        advice="Keep one of each set, and split the data again. The JSON report lists them." if problem else advice,
        measure="Images with a copy",
        rule=f"A problem if {percent(threshold)} of the scored images {where}: exact, resized or recompressed.",
        split=evidence.evaluation.split,
        details={
            "searched": len(data),
            "between_splits": int(leaked.sum()),
            "within_scored": int(repeated.sum()),
            "accuracy": float(right.mean()),
            "accuracy_without": asdict(proportion(right[kept])) if kept.any() else None,
            "sets": [[_entry(data, row) for row in rows[:100]] for rows in sets[:LISTED]],
        },
        exhibits=[Gallery("Copies", [_card(evidence, data, rows) for rows in sets[:9]], shown=3)] if sets else [],
    )


def _joined(scored: Dataset, others: Dataset) -> Dataset:
    fields = "sources", "names", "labels", "splits"
    joined: dict[str, Any] = {name: np.concatenate([getattr(scored, name), getattr(others, name)]) for name in fields}
    return replace(scored, **joined, masks=None, columns={})


def _entry(data: Dataset, row: int) -> dict[str, str]:
    return {"image": str(data.names[row]), "split": str(data.splits[row]), "label": data.classes[data.labels[row]]}


def _card(evidence: Evidence, data: Dataset, rows: np.ndarray) -> Card:
    tiles, frame = [], evidence.clf.frame
    for row in rows[[0, -1]]:
        caption = f"{data.splits[row]}: {evidence.name(data.labels[row])}"
        tiles.append(
            Tile(frame.view(open_photo(data.sources[row]), frame.size), f"One of two copies ({caption}).", caption)
        )
    return Card(tiles, source=" = ".join(data.names[rows[[0, -1]]]))
