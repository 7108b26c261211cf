import numpy as np
import pytest
import torch
from scipy.stats import spearmanr

import glassnet as gn
from glassnet.attribution import METHODS
from glassnet.attribution.faithfulness import ranks, similarity
from glassnet.attribution.methods import Method

DIGITS = gn.read_data("digits").sources[:24]


def test_the_default_beats_a_random_map_and_a_blind_method_is_exposed(digits_model, monkeypatch):
    monkeypatch.setitem(METHODS, "ink", Method(lambda clf, pixels, targets: pixels[:, 0]))
    monkeypatch.setitem(METHODS, "backwards", Method(lambda *given: -METHODS["occlusion"].maps(*given, window=3)))
    ranking = gn.compare_methods(digits_model.classifier, DIGITS, methods="ink,backwards,occlusion", window=3)
    rows = {row["method"]: row for row in ranking.to_dict()["methods"]}
    assert list(rows) == ["occlusion", "backwards", "ink"]
    assert rows["occlusion"]["interval"][0] > 0 > rows["backwards"]["interval"][1]
    assert rows["ink"]["randomisation"] == pytest.approx(1) and rows["occlusion"]["randomisation"] < 0.3


@pytest.mark.parametrize(
    ("maps", "expected"),
    [
        (lambda clf, pixels, targets, layer: METHODS["occlusion"].maps(clf, pixels, targets, window=3), "ok ok ok"),
        (
            lambda clf, pixels, targets, layer: -METHODS["occlusion"].maps(clf, pixels, targets, window=3),
            "problem problem ok",
        ),
        (lambda clf, pixels, targets, layer: pixels[:, 0], "problem"),
    ],
)
def test_the_audit_tells_good_maps_from_bad(digits_model, monkeypatch, maps, expected):
    monkeypatch.setitem(METHODS, "hires-cam", Method(maps))
    checks = [f"explanation.{name}" for name in ("deletion", "insertion", "randomisation")][-len(expected.split()) :]
    report = gn.audit(digits_model.classifier, "digits", only=checks)
    assert [report[check].status for check in checks] == expected.split()


def test_ranks_break_ties_by_the_control_and_similarity_is_spearmans():
    maps, ties = torch.tensor([[[0.0, 5], [0, 1]]]), torch.tensor([[[1.0, 0], [2, 9]]])
    assert ranks(maps, ties).flatten().tolist() == [0.75, 0, 0.5, 0.25]
    first, second = np.random.default_rng(0).integers(0, 5, (2, 1, 6, 6))
    assert similarity(first, second)[0] == pytest.approx(spearmanr(first.ravel(), second.ravel()).statistic)
    assert similarity(first, 0 * second)[0] == 0
