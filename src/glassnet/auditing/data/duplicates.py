"""Copies within the data, and test images that the model has met in training."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from glassnet.auditing.data.evidence import DataEvidence
from glassnet.auditing.phrases import count, examples, figure
from glassnet.auditing.report import Finding
from glassnet.core.errors import InputError
from glassnet.core.intervals import proportion
from glassnet.core.progress import note
from glassnet.core.status import decide
from glassnet.data import Dataset
from glassnet.data.holdout import leaked_and_repeated, with_patients
from glassnet.data.images.near_duplicates import Thumbnails
from glassnet.render.exhibits import Card, Gallery, Tile
from glassnet.render.page import percent

MOST = 200_000  # images from the other splits, unless the audit is thorough
LISTED = 10_000


def duplicates(evidence: DataEvidence, threshold: float) -> Finding:
    everything, graded = evidence.data, evidence.with_model
    scored = graded.scored.data if graded else everything.scored()
    others = everything[~np.isin(everything.splits, np.unique(scored.splits))]
    left_out = 0 if evidence.thorough else max(len(others) - MOST, 0)
    others = others[np.sort(others.shuffled_rows(evidence.seed)[left_out:])] if len(others) else others
    thumbnails = evidence.thumbnails(_joined(scored, others))
    data, groups = thumbnails.data, Thumbnails.of(thumbnails).copies()
    inside = np.isin(data.splits, np.unique(scored.splits))
    for side, read in ((scored, inside), (others, ~inside)):
        if len(side) and not read.any():
            raise InputError(
                f"None of the {len(side)} {side.split_names()} images in '{side.origin}' could be read. "
                "Check the files."
            )
    leaked, repeated = leaked_and_repeated(groups[inside], groups[~inside])
    copied, patients = int(leaked.sum()), with_patients(np.arange(len(data)), data)
    met = leaked_and_repeated(patients[inside], patients[~inside])[0]
    leaked |= met
    share, kept = proportion(leaked if len(others) else repeated, of=len(leaked)), ~leaked & ~repeated
    order = np.argsort(groups, kind="stable")
    sets = [rows for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(rows) > 1]
    sets.sort(key=lambda rows: len(set(data.splits[rows])) == 1)  # those that cross a split come first
    where = "have a copy in another split" if len(others) else "repeat an earlier one"
    summary = f"No two of the {count(len(data), 'image')} are copies."
    if sets:
        summary = (
            f"{copied if len(others) else int(repeated.sum()):,} of the {count(share.n, 'scored image')} {where}; "
            f"the data has {count(len(sets), 'set')} of copies in all."
        )
    summary += f" {met.sum():,} scored images are of a patient who is in another split too." * bool(met.any())
    scores: dict[str, Any] = {}
    if graded:
        note(f"data.duplicates: {summary}")  # the model has yet to score them, which may take long
        right = graded.predicted == graded.labels
        scores = {
            "accuracy": float(right.mean()),
            "accuracy_without": asdict(proportion(right[kept])) if kept.any() else None,
        }
        if kept.any() and not kept.all():
            summary += f" Without them accuracy is {percent(right[kept].mean())}, against {percent(right.mean())}."
    # Images that were not searched may hold any number of further copies.
    status = decide(replace(share, high=1.0) if left_out else share, max(threshold, 1e-9))
    advice = {
        "problem": "Split the data again, by patient."
        if met.any()
        else "Keep one of each set, and split the data again. The JSON report lists them.",
        "inconclusive": f"{left_out:,} images were not searched; use --thorough."
        if left_out
        else "Audit on more images.",
    }
    return Finding(
        status=status,
        **figure(share),
        summary=summary,
        advice=advice.get(status, ""),
        measure="Images with a copy",
        rule=(
            f"A problem if {percent(threshold)} of the scored images {where}: exact, resized, recompressed, mirrored, "
            "turned or cropped."
        ),
        split=scored.split_names(),
        details={
            "examples": [each for turn, rows in enumerate(sets, 1) for each in examples(data, rows, note=f"set {turn}")]
            + examples(data, np.flatnonzero(inside)[met], note="shared patient"),
            **({"headline": "Some patients are on both sides of the split."} if met.any() else {}),
            "searched": len(data),
            "between_splits": copied,
            "of_shared_patients": int(met.sum()),
            "within_scored": int(repeated.sum()),
            **scores,
            "sets": [[_entry(data, row) for row in rows[:100]] for rows in sets[:LISTED]],
        },
        exhibits=[Gallery("Copies", [_card(evidence, data, rows) for rows in sets[:9]], shown=3)] if sets else [],
    )


def _joined(scored: Dataset, others: Dataset) -> Dataset:
    fields = "sources", "names", "labels", "splits", *["patients"] * (scored.patients is not None)
    joined: dict[str, Any] = {name: np.concatenate([getattr(scored, name), getattr(others, name)]) for name in fields}
    return replace(scored, **joined, masks=None, values=None, columns={})


def _entry(data: Dataset, row: int) -> dict[str, str]:
    return {"image": str(data.names[row]), "split": str(data.splits[row]), "label": data.classes[data.labels[row]]}


def _card(evidence: DataEvidence, data: Dataset, rows: np.ndarray) -> Card:
    tiles = []
    for row in rows[[0, -1]]:
        caption = f"{data.splits[row]}: {evidence.name(data.labels[row])}"
        tiles.append(Tile(evidence.whole_photo(data.sources[row]), f"One of two copies ({caption}).", caption))
    return Card(tiles, source=" = ".join(data.names[rows[[0, -1]]]))
