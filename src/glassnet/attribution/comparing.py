"""`gn.compare_methods`"""

from collections.abc import Sequence
from contextlib import suppress
from time import perf_counter
from typing import Any

import numpy as np
import torch
from torch import Tensor

from glassnet.attribution.explaining import explain
from glassnet.attribution.faithfulness import curve, random_maps, randomised, ranks, similarity
from glassnet.attribution.methods import METHODS, settings
from glassnet.classifier import Classifier
from glassnet.data.inputs import Images, input_names
from glassnet.errors import InputError, Unsupported, choose
from glassnet.layers import Stack
from glassnet.loading import as_classifier
from glassnet.progress import note
from glassnet.results.ranking import SHARES, Ranking, Trial


def compare_methods(
    clf: Classifier | Stack,
    images: Images,
    *,
    methods: str | Sequence[str] | None = None,
    target: Any = None,
    seed: int = 0,
    **options: Any,
) -> Ranking:
    """Rank the methods for this model by deletion and insertion, and try each on randomised weights.

    Each of `options` goes to the methods that take it.
    """
    clf = as_classifier(clf)
    wanted, skipped = _suitable(clf, methods, options, seed)
    sources = clf.list_images(images)
    predicted = clf.predict(sources).indices
    targets = torch.from_numpy(predicted if target is None else clf.class_index.resolve_all(target, len(sources)))
    blobs, broken = random_maps(clf.frame.size, [str(i) for i in range(len(sources))], seed), None
    with suppress(Unsupported):
        broken = randomised(clf, seed)

    def curves(maps: Tensor, shares: Sequence[float]) -> np.ndarray:  # 2 x N x shares
        parts = [
            [
                curve(clf, pixels, targets[rows], ranks(maps[rows], blobs[rows]), shares, inserting=i)
                for i in (False, True)
            ]
            for rows, pixels in clf.batches(sources, "Hiding and showing")
        ]
        return np.concatenate(parts, axis=1)

    control = curves(blobs, SHARES)
    trials = []
    for method, given in wanted.items():
        note(f"Trying {method}")
        started = perf_counter()
        result = explain(clf, sources, method=method, target=targets, seed=seed, **given)
        seconds, both = (perf_counter() - started) / len(sources), control.copy()
        both[..., 1:-1] = curves(torch.from_numpy(result.maps), SHARES[1:-1])  # the ends are the same for any map
        after = None if broken is None else explain(broken, sources, method=method, target=targets, seed=seed, **given)
        survival = None if after is None else similarity(result.maps, after.maps)
        trials.append(Trial(method, both[0], both[1], survival, seconds, result))
    return Ranking.of(trials, Trial("random", control[0], control[1]), skipped, input_names(sources))


def _suitable(
    clf: Classifier, methods: str | Sequence[str] | None, options: dict[str, Any], seed: int
) -> tuple[dict[str, dict[str, Any]], dict[str, str]]:
    """The options of each method that suits the model, and for each of the others the reason."""
    names = [name.strip() for name in (methods.split(",") if isinstance(methods, str) else methods or METHODS)]
    given = {name: {k: v for k, v in options.items() if k in choose(METHODS, name, "method").options} for name in names}
    for option, value in options.items():
        if value is not None and not any(option in taken for taken in given.values()):
            raise InputError(f"None of the methods compared takes {option}. Leave it out.")
    skipped = {}
    for name in names:
        try:
            settings(clf, name, given[name], seed)
        except Unsupported as reason:
            skipped[name] = str(reason)
    if skipped.keys() == given.keys():
        raise Unsupported(skipped[names[0]])
    return {name: given[name] for name in names if name not in skipped}, skipped
