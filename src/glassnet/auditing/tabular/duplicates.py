"""Rows that repeat, and test rows that the model has met in training."""

import numpy as np

from glassnet.auditing.phrases import count, figure
from glassnet.auditing.report import Finding
from glassnet.auditing.tabular.evidence import RowEvidence
from glassnet.core.intervals import Estimate, Z, proportion
from glassnet.core.randomness import generator
from glassnet.core.status import decide
from glassnet.data.holdout import equal_rows, leaked_and_repeated
from glassnet.render.page import percent

LISTED = 10_000
CROWDED = 0.25  # where chance alone repeats this share of the rows, copies cannot be counted


def repeats(evidence: RowEvidence, threshold: float) -> Finding:
    """A table of a few yes-or-no columns repeats by chance. The control is the same table with every column
    dealt out again within its class, which keeps chance and destroys copies."""
    parts, n = [evidence.scored, *evidence.others], len(evidence.scored)
    values, truths = np.concatenate([p.values for p in parts]), np.concatenate([p.truths for p in parts])
    strata, draws = truths if evidence.classes else np.zeros(len(truths)), generator(evidence.seed, "repeats")
    dealt, order = np.empty_like(values), np.argsort(strata, kind="stable")
    for column in range(values.shape[1]):
        dealt[order, column] = values[np.lexsort((draws.random(len(truths)), strata)), column]
    copies, chance = _copies(values, truths, n), float(_copies(dealt, truths, n).mean())
    share, where = proportion(copies), "have a copy in another split" if evidence.others else "repeat an earlier one"
    # Every row is looked at, so the count is exact; only the part of it that chance gives is uncertain.
    luck = Z * (2 * chance * (1 - chance) / n) ** 0.5
    excess = Estimate(share.value - chance, share.value - chance - luck, share.value - chance + luck, n)
    status = decide(excess if chance < CROWDED or excess.low > chance else None, threshold, chance=chance)
    problem, crowded = status == "problem", status != "problem" and chance >= CROWDED
    summary = f"{copies.sum():,} of the {count(n, 'scored row')} {where}; chance would give {percent(chance)}."
    advice = "Keep one of each, and split the table again. The JSON report lists their lines." * problem
    return Finding(
        status=status,
        **figure(share),
        control=chance,
        summary=summary + " The columns have too few values to tell copies from chance." * crowded,
        advice=advice or "Audit on more rows." * (status == "inconclusive" and not crowded),
        measure="Rows with a copy",
        rule=f"A problem if the share that {where} is twice what chance gives, and {percent(threshold)} above it.",
        split=evidence.scored.split,
        details={"lines": np.array(evidence.scored.table.lines)[copies][:LISTED].tolist()},
        exhibits=[evidence.show("The first copies", np.flatnonzero(copies)[:8])] if copies.any() else [],
    )


def _copies(values: np.ndarray, truths: np.ndarray, scored: int) -> np.ndarray:
    """For each of the first `scored` rows, whether a later split holds it; with no other split, an earlier row."""
    groups = equal_rows(np.column_stack([np.nan_to_num(values, nan=np.inf), truths]) + 0.0)  # without negative zeros
    leaked, repeated = leaked_and_repeated(groups[:scored], groups[scored:])
    return leaked if scored < len(groups) else repeated
