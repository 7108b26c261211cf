"""How like the references a model's sentences are."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import zip_longest
from typing import Any, Self

import numpy as np

from glassnet.core.errors import extra
from glassnet.core.randomness import generator
from glassnet.render.text import TextResult

RESAMPLES = 200


def bleu(sentences: Sequence[str], references: Sequence[Sequence[str]], *, lowercase: bool = True) -> float:
    """sacreBLEU's corpus score. Each sentence has one reference or more."""
    return (
        _metrics().BLEU(lowercase=lowercase, force=True).corpus_score(sentences, list(zip_longest(*references))).score
    )


@dataclass(frozen=True)
class Bleu(TextResult):
    bleu: float  # 0 to 100, lower-cased
    interval: tuple[float, float]
    cased_bleu: float
    chrf: float  # by characters, so it also suits languages that are written without spaces
    n: int
    split: str
    baselines: dict[str, float]  # the BLEU of answers that know nothing
    skipped: tuple[dict[str, str], ...] = field(repr=False)

    @classmethod
    def of(
        cls,
        sentences: Sequence[str],
        references: Sequence[Sequence[str]],
        baselines: Mapping[str, float],
        split: str,
        skipped: tuple[dict[str, str], ...],
    ) -> Self:
        metric, n = _metrics().BLEU(lowercase=True, force=True, effective_order=True), len(sentences)
        scores = map(metric.sentence_score, sentences, references)
        counts = np.array([[*s.counts, *s.totals, s.sys_len, s.ref_len] for s in scores])
        draws = generator(0, "bleu")
        sums = (counts[draws.integers(n, size=n)].sum(0).tolist() for _ in range(RESAMPLES))
        resampled = [metric.compute_bleu(s[:4], s[4:8], s[8], s[9], smooth_method="exp").score for s in sums]
        low, high = np.quantile(resampled, [0.025, 0.975]).tolist()
        chrf = _metrics().CHRF().corpus_score(sentences, list(zip_longest(*references))).score
        cased = bleu(sentences, references, lowercase=False)
        return cls(bleu(sentences, references), (low, high), cased, chrf, n, split, dict(baselines), skipped)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def headline(self) -> str:
        return (
            f"BLEU on {self.split}, lower-cased: {self.bleu:.1f} (95% interval {self.interval[0]:.1f} to "
            f"{self.interval[1]:.1f}, n = {self.n:,})."
        ) + "".join(f" {name.capitalize()}: {value:.1f}." for name, value in self.baselines.items())

    def text(self) -> str:
        return f"{self.headline()}\nWith case: {self.cased_bleu:.1f}. chrF: {self.chrf:.1f}."


def _metrics() -> Any:
    return extra("sacrebleu", "text", "Scoring sentences").metrics
