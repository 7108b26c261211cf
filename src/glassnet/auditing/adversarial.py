"""Whether a change too small to see makes the model wrong."""

import numpy as np

from glassnet.attacks import attack
from glassnet.auditing.evidence import SAMPLE, Evidence
from glassnet.auditing.wording import count, figure
from glassnet.data.decoded import chunks
from glassnet.errors import Unsupported
from glassnet.intervals import proportion
from glassnet.randomness import generator
from glassnet.render.exhibits import Card, Gallery, Tile
from glassnet.render.page import percent
from glassnet.results import Attack, Finding
from glassnet.results.report import Status

EPSILON = 1 / 255


def adversarial(evidence: Evidence, threshold: float) -> Finding:
    clf, rows = evidence.clf, evidence.sample(evidence.predicted == evidence.labels)
    if len(rows) == 0:
        raise Unsupported("The model gets no image right, so there is nothing to attack.")
    fooled, by_noise = [], []
    cards: list[Card] = []
    for part in chunks(rows, SAMPLE):
        pixels, labels = evidence.scored.pixels(part), evidence.labels[part]
        result = attack(clf, pixels, labels, epsilon=EPSILON, seed=evidence.seed)
        fooled.append(result.after != labels)
        signs = [
            generator(evidence.seed, "noise", name).choice((-1, 1), pixels.shape[1:])
            for name in evidence.scored.data.names[part]
        ]
        noisy = (pixels + EPSILON * pixels.new_tensor(np.stack(signs))).clamp(0, 1)
        by_noise.append(clf.logits(noisy).argmax(1).numpy() != labels)
        cards += [_card(evidence, result, i) for i in np.flatnonzero(result.fooled)[: 4 - len(cards)]]
    lost = proportion(np.concatenate(fooled))
    undecided = lost.low < threshold <= lost.high and lost.n < SAMPLE
    status: Status = "inconclusive" if undecided else "problem" if lost.value >= threshold else "ok"
    advice = {
        "problem": (
            "Nearly every undefended model fails this. It matters if someone gains by fooling yours; "
            "if so, train it on such images."
        ),
        "inconclusive": f"Audit on at least {SAMPLE} images.",
    }
    return Finding(
        status=status,
        **figure(lost),
        control=float(np.concatenate(by_noise).mean()),
        summary=(
            f"Changing each pixel by at most one level in 255 fools the model on {percent(lost.value)} "
            f"of {count(lost.n, 'image')} that it had right."
        ),
        advice=advice.get(status, ""),
        measure="Images lost",
        rule=(
            f"A problem if PGD at 1/255 fools it on {percent(threshold)} or more. "
            "The control is random noise of the same size."
        ),
        split=evidence.evaluation.split,
        details={"method": "pgd", "epsilon": EPSILON},
        exhibits=[Gallery("Images that fool it", cards)] if cards else [],
    )


def _card(evidence: Evidence, result: Attack, i: int) -> Card:
    original, change, fooling = result.panels(i)
    return Card(
        [
            evidence.tile(original, "original", result.labels[i], result.before[i]),
            Tile(change, "The attack's change, magnified. It looks like noise.", "the change, magnified"),
            evidence.tile(fooling, "changed", result.labels[i], result.after[i]),
        ]
    )
