"""Whether a change too small to see makes the model wrong."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from glassnet.attacks.api import attack_rows
from glassnet.attacks.result import MASKED, Attack, gradients_mislead
from glassnet.auditing.model.evidence import FIRST, SAMPLE, Evidence
from glassnet.auditing.phrases import count, figure
from glassnet.auditing.report import Finding
from glassnet.core.distributed import divided
from glassnet.core.errors import Unsupported
from glassnet.core.intervals import proportion
from glassnet.core.randomness import generator
from glassnet.core.status import Status, decide
from glassnet.data.images.store import chunks
from glassnet.render.exhibits import Card, Curves, Gallery, Tile
from glassnet.render.page import percent

BUDGETS = (1, 2, 4, 8, 16)  # grey levels; the verdict is about the first
GROUP, QUERIES = 16, 100  # images for a costly attack; and the queries of `square`, unless the audit is thorough


@dataclass
class _BudgetSweep:
    """For each scored image, the least budget at which an attack has fooled the model, and which attack that was."""

    evidence: Evidence
    cards: list[Card] = field(default_factory=list)

    def __post_init__(self) -> None:
        count = len(self.evidence.scored)
        self.fell_at, self.by = np.full(count, np.inf), np.full(count, "", dtype=object)

    def run(self, levels: int, rows: np.ndarray, **options: Any) -> np.ndarray:
        """Whether each has fallen by now. Only those that stood this budget are attacked."""
        evidence = self.evidence
        for part in chunks(rows[self.fell_at[rows] > levels], SAMPLE):
            results = divided(partial(self._attack, part, epsilon=levels / 255, **options), len(part))
            by = np.concatenate([result.by for result in results])
            self.by[part[by != ""]], self.fell_at[part[by != ""]] = by[by != ""], levels
            for result in results:
                self.cards += [_card(evidence, result, i) for i in np.flatnonzero(result.fooled)[: 4 - len(self.cards)]]
        return self.fell_at[rows] <= levels

    def press(self, levels: int, rows: np.ndarray) -> None:
        """Every attack in turn, which costs an image that stands some 3,000 passes. So the images come in groups, the
        most fragile first, until a whole group has stood."""
        standing = rows[self.fell_at[rows] > levels]
        for group in chunks(standing[np.argsort(self.fell_at[standing], kind="stable")], GROUP):
            if not self.run(levels, group, method="auto").any():
                break

    def _attack(self, part: np.ndarray, share: slice, **options: Any) -> Attack:
        return attack_rows(self.evidence.clf, self.evidence.scored, part[share], seed=self.evidence.seed, **options)


def adversarial(evidence: Evidence, threshold: float) -> Finding:
    blind, right = not evidence.clf.has_gradients, evidence.predicted == evidence.labels
    sweep, rows = _BudgetSweep(evidence), evidence.sample(right, size=GROUP if blind else SAMPLE)
    if len(rows) == 0:
        raise Unsupported("The model gets no image right, so there is nothing to attack.")

    def judge(fell: np.ndarray) -> Status:
        return decide(proportion(fell), threshold, chance=threshold / 2)

    quick: dict[str, Any] = {"method": "square", "steps": QUERIES} if blind else {"method": "pgd"}
    rows = rows[: len(evidence.sequentially(rows, FIRST, partial(sweep.run, BUDGETS[0], **quick), judge))]
    for levels in BUDGETS[1:]:
        sweep.run(levels, rows, **quick)
    if not blind:
        sweep.run(BUDGETS[-1], rows[np.isinf(sweep.fell_at[rows])][:GROUP], method="square", steps=QUERIES)
    for levels in BUDGETS if evidence.thorough else ():
        if levels == BUDGETS[0] or blind or gradients_mislead(sweep.by[rows]):  # or else PGD's curve stands
            sweep.press(levels, rows)
    method, fell_at = "auto" if evidence.thorough else quick["method"], sweep.fell_at[rows]
    lost, masked = proportion(fell_at == BUDGETS[0]), not blind and gradients_mislead(sweep.by[rows])
    summary = (
        f"Changing each pixel by at most one level in 255 fools the model on {percent(lost.value)} "
        f"of {count(lost.n, 'image')} that it had right."
    )
    status = judge(fell_at == BUDGETS[0])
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
    accuracies = [float(right.mean() * (fell_at > levels).mean()) for levels in (0, *BUDGETS)]
    return Finding(
        status=status,
        **figure(lost),
        control=_by_noise(evidence, rows),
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
            *([Gallery("Images that fool it", sweep.cards)] if sweep.cards else []),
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
