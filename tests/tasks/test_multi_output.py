"""Multi-label and regression models of images, through the whole loop."""

import json

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.metrics import average_precision_score, roc_auc_score
from torch import nn

import glassnet as gn

PLAIN = {"size": 16, "mean": 0, "std": 1}
SPOTS = {"left": np.s_[6:11, 3:7], "right": np.s_[6:11, 9:13], "tag": np.s_[1:4, 12:15]}


def written(folder, levels, header, rows):
    """`levels` has the brightness of each spot in each image."""
    folder.mkdir(exist_ok=True)
    for i, row in enumerate(levels):
        image = np.random.default_rng(i).integers(0, 30, (16, 16, 3))
        for spot, level in zip(SPOTS.values(), row, strict=True):
            image[spot] += int(level)
        Image.fromarray(image.astype(np.uint8)).save(folder / f"{i}.png")
    (folder / "labels.csv").write_text(f"image,{header}\n" + "".join(f"{i}.png,{r}\n" for i, r in enumerate(rows)))
    return folder / "labels.csv"


class Spots(nn.Module):
    """A dense layer on the mean of each spot."""

    def __init__(self, weight, bias):
        super().__init__()
        self.head = nn.Linear(3, len(bias))
        self.head.load_state_dict({"weight": torch.tensor(weight).float(), "bias": torch.tensor(bias).float()})

    def forward(self, x):
        return self.head(torch.stack([x[(..., *spot)].mean((1, 2, 3)) for spot in SPOTS.values()], 1))


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    """Each image with `right` also has a tag."""
    flags = np.random.default_rng(0).integers(2, size=(200, 2))
    levels = np.column_stack([150 * flags, 220 * flags[:, 1]])
    return written(tmp_path_factory.mktemp("findings"), levels, "left,right", [f"{a},{b}" for a, b in flags]), flags


@pytest.fixture(scope="module")
def ages(tmp_path_factory):
    """The left spot is twice the age, and those over 50 have a tag."""
    years = np.random.default_rng(0).integers(20, 80, 200)
    levels = np.column_stack([2 * years, 0 * years, 220 * (years >= 50)])
    return written(tmp_path_factory.mktemp("ages"), levels, "age", years), years


def labeller(tag=0.0, **options):
    return gn.load(Spots([[12, 0, 0], [0, 12 * (1 - tag), 9 * tag]], [-4, -4]), **PLAIN, **options)


def ager(tag=0.0, **options):
    return gn.load(Spots([[127.5 * (1 - tag), 0, 35 * tag]], [-7 + 40 * tag]), **PLAIN, **options)


@pytest.mark.parametrize(
    ("text", "target", "kind", "classes", "targets"),
    [
        ("a,b\n1,0\n0,1\n0,1", None, "classes", ("a", "b"), None),
        ("a,b\n1,1\n0,-1\n0,", None, "multi-label", ("a", "b"), [[1, 1], [0, np.nan], [0, np.nan]]),
        ("a,b\n1,1\n-1,-1\n-1,1", None, "multi-label", ("a", "b"), [[1, 1], [0, 0], [0, 1]]),
        ("a,b,c\nTRUE,1.0,x\nfalse,0.0,y\nfalse,1.0,z", "b,a", "multi-label", ("b", "a"), [[1, 1], [0, 0], [1, 0]]),
        ("label\ncat|dog\nDog\ncat; dog", None, "multi-label", ("cat", "dog"), [[1, 1], [0, 1], [1, 1]]),
        ('label\n"[1, 1]"\n"[0.0, 0.0]"\n"[0, 1]"', None, "multi-label", ("0", "1"), [[1, 1], [0, 0], [0, 1]]),
        ("label\n2 10\n2\n10", None, "multi-label", ("2", "10"), [[1, 1], [1, 0], [0, 1]]),
        ("label\nred fox\nfox\nred wolf", None, "classes", ("fox", "red fox", "red wolf"), None),
        ("price\n1.5\n2.25\n7", "price", "regression", ("price",), [[1.5], [2.25], [7]]),
        ("grade\n1\n2\n5", "grade", "classes", ("1", "2", "5"), None),
    ],
)
def test_the_data_decides_its_kind(tmp_path, text, target, kind, classes, targets):
    header, *rows = text.split("\n")
    data = gn.read_data(written(tmp_path, np.zeros((3, 3)), header, rows), target=target)
    assert (data.kind, tuple(map(str.lower, data.classes))) == (kind, classes)
    np.testing.assert_equal(data.targets, targets and np.array(targets, dtype=float))


@pytest.mark.parametrize(
    ("header", "rows", "target"),
    [("a,b,c", ["1,1,0", "#REF!,1,1", "0,0,1", "1,0,0"], None), ("price", ["1.5", "about 2", "3.5", "7"], "price")],
)
def test_a_dirty_cell_is_named_and_changes_no_kind(tmp_path, header, rows, target):
    with pytest.raises(gn.InputError, match=r"Line 3 .* not a number"):
        gn.read_data(written(tmp_path, np.zeros((4, 3)), header, rows), target=target)


def test_numbers_that_may_be_classes_are_asked_about(tmp_path):
    data = written(tmp_path, np.zeros((60, 3)), "sign", np.arange(60) % 30)
    with pytest.raises(gn.InputError, match="--outputs classes, or --outputs regression"):
        gn.train(data, target="sign")
    assert len(gn.train(data, target="sign", outputs="classes", net="4", epochs=1).classifier.classes) == 30


def test_each_label_has_its_own_sigmoid_and_scores(findings):
    (data, flags), clf = findings, labeller(0.5, outputs="multi-label", classes=["right", "left"][::-1])
    said = clf.predict([data.with_name(f"{i}.png") for i in range(200)])
    np.testing.assert_allclose(said.probabilities, 1 / (1 + np.exp(-said.logits)), rtol=1e-5)
    assert said.labels == [[name for name, flag in zip(clf.classes, row, strict=True) if flag] for row in flags]
    swapped = gn.evaluate(labeller(classes=["right", "left"]), data).to_dict()  # the data says that it is multi-label
    assert swapped["macro_auc"] == pytest.approx(
        roc_auc_score(flags[:, ::-1], labeller().read_as("multi-label").predict(said.inputs).logits)
    )
    assert gn.evaluate(clf, data).by_output["left"]["average_precision"] == average_precision_score(
        flags[:, 0], said.logits[:, 0]
    )


def test_several_sigmoids_are_read_as_labels_and_saved_so(findings, tmp_path):
    clf = gn.load(nn.Sequential(Spots([[12, 0, 0], [0, 12, 0]], [-4, -4]), nn.Sigmoid()), **PLAIN)
    assert clf.kind == "multi-label" and gn.evaluate(clf, findings[0]).macro_auc == 1
    with pytest.raises(gn.InputError, match="one class an image"):
        gn.attack(clf, findings[0].with_name("0.png"))


def test_a_number_is_no_class(ages):
    (data, years), image = ages, ages[0].with_name("0.png")
    with pytest.raises(gn.InputError, match="--outputs regression"):
        ager().predict(image)
    clf = ager(outputs="regression")
    assert clf.predict(image).values[0] == pytest.approx(years[0], abs=2)
    assert gn.evaluate(ager(), data, target="age").to_dict()["r2"] > 0.99
    maps = gn.explain(clf, image, method="integrated-gradients", baseline="black").maps
    assert maps[0][SPOTS["left"]].sum() == pytest.approx(clf.predict(image).values[0] + 7, rel=1e-3)


def test_training_gives_labels_and_numbers(run, findings, ages):
    assert (
        run("train", findings[0], "--net", "32", "--epochs", 12, "--no-augment", "--out", "labels.safetensors")[0] == 0
    )
    assert json.loads(run("evaluate", "labels.safetensors", findings[0], "--json")[1])["macro_auc"] > 0.99
    options = "--target", "age", "--net", "32", "--epochs", 30, "--no-augment"
    assert run("train", ages[0], *options, "--out", "age.safetensors")[0] == 0
    (row,) = json.loads(run("predict", "age.safetensors", ages[0].with_name("0.png"), "--json")[1])
    assert row["value"] == pytest.approx(ages[1][0], abs=6)
    assert run("explain", "age.safetensors", ages[0].with_name("0.png"))[0] == 0


@pytest.mark.parametrize(("tag", "decision"), [(1, "fail"), (0, "pass")])
def test_a_planted_tag_is_found_for_its_label_and_the_twin_is_not_accused(findings, tag, decision):
    report = gn.audit(labeller(tag), findings[0], only="shortcut.mark,accuracy", words=False)
    assert (report.decision, report["shortcut.mark"].classes) == (decision, ("right",) * tag)
    assert report["shortcut.mark"].details["by_output"]["left"]["status"] == "ok"


@pytest.mark.parametrize(("tag", "decision"), [(1, "fail"), (0, "pass")])
def test_a_planted_tag_is_found_for_a_number(ages, tag, decision):
    assert gn.audit(ager(tag), ages[0], target="age", only="shortcut.mark,accuracy", words=False).decision == decision


def test_the_data_alone_is_audited_for_each_label(findings):
    assert set(gn.audit(None, findings[0], words=False)["shortcut.confound"].details["by_output"]) == {"left", "right"}


def test_the_repair_changes_only_the_row_of_the_label_that_cheats(findings):
    clf, allow = labeller(1), "colour,texture,background,confound"
    result = gn.repair(clf, findings[0], allow=allow)
    old, new = (each.module().head.weight for each in (clf, result.classifier))
    assert result.changed and result.classifier.kind == "multi-label" and torch.equal(old[0], new[0])
    assert new[1, 1] > 4 * abs(new[1, 2])


def test_a_number_is_repaired_on_new_images_and_keeps_its_scale(ages, tmp_path):
    years = np.random.default_rng(1).integers(20, 80, 120)
    new = written(tmp_path, np.column_stack([2 * years, 0 * years, 220 * (np.arange(120) % 2)]), "age", years)
    data = gn.read_data(ages[0], target="age")
    assert gn.audit(ager(1), data, new=new, only="shift.accuracy", teacher=False).decision == "fail"
    result = gn.repair(ager(1), data, new=tmp_path, labels=new, teacher=False)
    assert (
        gn.evaluate(ager(1), new, target="age").rmse > 20 and gn.evaluate(result.classifier, new, target="age").rmse < 8
    )


def test_numbers_on_the_right_side_of_the_median_can_still_be_wrong(ages, tmp_path):
    years = np.random.default_rng(1).integers(20, 80, 60)
    new = written(tmp_path, np.column_stack([2 * years, 0 * years, 0 * years]), "age", 50 + 4 * (years - 50))
    found = gn.audit(ager(), ages[0], target="age", new=new, only="shift.accuracy", teacher=False)["shift.accuracy"]
    assert found.status == "problem" and found.details["rmse"] > 40


def test_compare_calls_a_larger_error_on_new_images_worse(ages, tmp_path):
    years, reports = np.random.default_rng(1).integers(20, 80, 60), []
    for off in (30, 90):
        new = written(tmp_path / str(off), np.column_stack([2 * years, 0 * years, 0 * years]), "age", years + off)
        reports.append(gn.audit(ager(), ages[0], target="age", new=new, only="shift.accuracy", teacher=False))
    assert [gn.compare(*pair).changes[0].verdict for pair in (reports, reports[::-1])] == ["worse", "better"]


def test_unnamed_outputs_in_another_order_are_told(findings):
    with pytest.raises(gn.InputError, match="--classes 'left,right'"):
        gn.evaluate(labeller(), findings[0], target=["right", "left"])


def test_our_weights_bring_their_kind_and_preprocessing(ages, tmp_path):
    file = gn.save(ager(outputs="regression", classes=["age"]), tmp_path / "w.safetensors")
    assert gn.evaluate(gn.load(Spots([[0, 0, 0]], [0]), weights=file), ages[0]).r2 > 0.99


def test_arrays_may_hold_rows_of_flags(findings):
    images = np.stack([Image.open(findings[0].with_name(f"{i}.png")) for i in range(200)])
    assert gn.evaluate(labeller(), (images, findings[1])).macro_auc == 1
