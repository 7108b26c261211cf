"""Whether a change too small to see makes the model wrong."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from glassnet.attacks.api import attack_rows
from glassnet.attacks.result import MASKED, Attack, gradients_mislead
from glassnet.auditing.model.evidence import SAMPLE, Evidence
from glassnet.auditing.phrases import count, figure
from glassnet.auditing.report import Finding
from glassnet.core.distributed import divided
from glassnet.core.errors import Unsupported
from glassnet.core.intervals import proportion
from glassnet.core.randomness import generator
from glassnet.core.status import decide
from glassnet.data.images.store import chunks
from glassnet.render.exhibits import Card, Curves, Gallery, Tile
from glassnet.render.page import percent

BUDGETS = (1, 2, 4, 8, 16)  # grey levels; the verdict is about the first
BLIND_SAMPLE, QUERIES = 16, 100  # for the attack that needs no gradients, unless the audit is thorough


@dataclass
class _BudgetSweep:
    """Each attack is tried on the images that have stood so far."""

    evidence: Evidence
    rows: np.ndarray
    cards: list[Card] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.fell_at, self.by = np.full(len(self.rows), np.inf), np.full(len(self.rows), "", dtype=object)

    def run(self, levels: int, most: int | None = None, **options: Any) -> None:
        evidence = self.evidence
        for part in chunks(np.flatnonzero(self.by == "")[:most], SAMPLE):
            results = divided(partial(self._attack, part, epsilon=levels / 255, **options), len(part))
            self.by[part] = np.concatenate([result.by for result in results])
            self.fell_at[part[self.by[part] != ""]] = levels
            for result in results:
                self.cards += [_card(evidence, result, i) for i in np.flatnonzero(result.fooled)[: 4 - len(self.cards)]]

    def _attack(self, part: np.ndarray, share: slice, **options: Any) -> Attack:
        evidence, rows = self.evidence, self.rows[part[share]]
        return attack_rows(evidence.clf, evidence.scored, rows, seed=evidence.seed, **options)


def adversarial(evidence: Evidence, threshold: float) -> Finding:
    blind, right = not evidence.clf.has_gradients, evidence.predicted == evidence.labels
    siege = _BudgetSweep(evidence, evidence.sample(right, size=BLIND_SAMPLE if blind else SAMPLE))
    if len(siege.rows) == 0:
        raise Unsupported("The model gets no image right, so there is nothing to attack.")
    method = "auto" if evidence.thorough else "square" if blind else "pgd"
    for levels in BUDGETS:
        siege.run(levels, method=method, steps=QUERIES if method == "square" else None)
    if method == "pgd":
        siege.run(BUDGETS[-1], BLIND_SAMPLE, method="square", steps=QUERIES)
    lost, masked = proportion(siege.fell_at == BUDGETS[0]), not blind and gradients_mislead(siege.by)
    summary = (
        f"Changing each pixel by at most one level in 255 fools the model on {percent(lost.value)} "
        f"of {count(lost.n, 'image')} that it had right."
    )
    status = decide(lost, threshold, chance=threshold / 2)
    advice = {
        "problem": (
            "Nearly every undefended model fails this. It matters if someone gains by fooling yours; "
            "if so, use glassnet train --adversarial."
        ),
        "inconclusive": "Audit on more images, or with --thorough.",
    }.get(status, "")
    if status == "ok" and (blind or masked):  # the attack was too weak to have measured anything
        status, advice = "inconclusive", "Attack a version of the model without the step that blocks its gradient."
    summary += f" {MASKED}" * masked + " No gradient reaches its input, so only a weaker attack could run." * blind
    accuracies = [float(right.mean() * (siege.fell_at > levels).mean()) for levels in (0, *BUDGETS)]
    return Finding(
        status=status,
        **figure(lost),
        control=_by_noise(evidence, siege.rows),
        summary=summary,
        advice=advice,
        measure="Images lost",
        rule=(
            f"A problem if the attack ({method}) at 1/255 fools it on {percent(threshold)} or more. "
            "The control is random noise of the same size."
        ),
        split=evidence.evaluation.split,
        details={
            "method": method,
            "epsilon": BUDGETS[0] / 255,
            "curve": [{"epsilon": x / 255, "accuracy": y} for x, y in zip((0, *BUDGETS), accuracies, strict=True)],
            "masked_gradients": masked,
        },
        exhibits=[
            *([Gallery("Images that fool it", siege.cards)] if siege.cards else []),
            Curves(
                "Accuracy against budget", "grey levels of 255", ["0", *map(str, BUDGETS)], {"accuracy": accuracies}
            ),
        ],
    )


def _by_noise(evidence: Evidence, rows: np.ndarray) -> float:
    wrong = []
    for part in chunks(rows, SAMPLE):
        pixels, names = evidence.scored.pixels(part), evidence.scored.data.names[part]
        signs = np.stack([generator(evidence.seed, "noise", name).choice((-1, 1), pixels.shape[1:]) for name in names])
        noisy = (pixels + BUDGETS[0] / 255 * pixels.new_tensor(signs)).clamp(0, 1)
        wrong.append(evidence.clf.logits(noisy).argmax(1).numpy() != evidence.labels[part])
    return float(np.concatenate(wrong).mean())


def _card(evidence: Evidence, result: Attack, i: int) -> Card:
    original, change, fooling = result.panels(i)
    return Card(
        [
            evidence.tile(original, "original", result.labels[i], result.before[i]),
            Tile(change, "The attack's change, magnified. It looks like noise.", "the change, magnified"),
            evidence.tile(fooling, f"changed by {result.epsilon * 255:.0f}/255", result.labels[i], result.after[i]),
        ]
    )
