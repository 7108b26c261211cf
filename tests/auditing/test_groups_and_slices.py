import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from samples import write_folders

import glassnet as gn
from glassnet.core.intervals import difference


def reader(pixels):
    """Answers with the first pixel, so that a test can say which images it gets wrong."""
    return (pixels[:, :1, 0, 0] - 0.5) * 200


def scenario(wrong, brightness=None, **columns):
    count = len(wrong)
    labels, draws = np.arange(count) % 2, np.random.default_rng(0)
    levels = draws.uniform(0.1, 0.9, count) if brightness is None else brightness
    images = (levels[:, None, None] + draws.normal(0, 0.03, (count, 12, 12))).clip(0, 1)
    images[:, 0, 0] = 0.49 + 0.02 * (labels ^ wrong)
    data = replace(gn.read_data((images, labels)), columns={k: np.array(v, dtype=object) for k, v in columns.items()})
    return gn.load(reader, size=12, mean=0, std=1, channels=1, classes=["0", "1"]), data


def test_a_stereotype_is_found_though_both_groups_have_the_same_accuracy():
    rows = np.arange(400)
    sex, labels = np.where(rows < 200, "f", "m"), rows % 2
    wrong = (labels == (sex == "f")) & (rows % 10 < 4)
    finding = gn.audit(*scenario(wrong, Sex=sex), only="groups", groups="sex")["groups"]
    assert (finding.status, finding.value) == ("problem", pytest.approx(0.4))
    female = finding.details["groups"]["Sex = f"]
    assert female["accuracy"] == finding.details["groups"]["Sex = m"]["accuracy"]
    assert female["classes"]["1"]["false_negative_rate"]["value"] == pytest.approx(0.4)
    assert female["classes"]["0"]["false_positive_rate"]["value"] == pytest.approx(0.4)


def test_numbers_are_cut_into_quarters_and_spellings_merge():
    age = np.arange(400) // 5
    data = scenario(age >= 70, age=age.astype(str), site=["North", "north ", "", "SOUTH"] * 100)
    finding = gn.audit(*data, only="groups", groups=["age", "site"])["groups"]
    assert finding.details["worst_group"]["group"] == "age = 60 to 79"
    assert {name for name in finding.details["groups"] if name.startswith("site")} == {
        "site = North",
        "site = (blank)",
        "site = SOUTH",
    }


def test_chance_accuses_no_group_and_no_slice():
    accused = 0
    for seed in range(1, 13):  # seed 0 draws the images' brightness too
        draws = np.random.default_rng(seed)
        data = scenario(draws.random(300) < 0.15, site=draws.choice(list("abcdef"), 300))
        accused += sum(f.status == "problem" for f in gn.audit(*data, only="groups,slices", groups="site").findings)
    assert accused <= 1


def test_a_small_group_is_never_ok():
    data = scenario(np.zeros(200, bool), site=["a"] * 190 + ["b"] * 10)
    assert gn.audit(*data, only="groups", groups="site")["groups"].status == "inconclusive"


@pytest.mark.parametrize(
    ("right", "n", "status"),
    [
        ((26, 20), 30, "inconclusive"),
        ((26, 24), 30, "inconclusive"),
        ((520, 420), 600, "problem"),
        ((590, 588), 600, "ok"),
    ],
)
def test_a_gap_is_ok_only_where_the_interval_rules_it_out(right, n, status):
    data = scenario(np.concatenate([np.arange(n) >= count for count in right]), site=["a"] * n + ["b"] * n)
    assert gn.audit(*data, only="groups", groups="site")["groups"].status == status


def test_a_wide_interval_within_one_class_is_not_ignored():
    site = np.where(
        (np.arange(1200) % 2 == 0) & (np.arange(1200) > 20), "a", np.where(np.arange(1200) % 4 < 2, "a", "b")
    )
    finding = gn.audit(*scenario(np.zeros(1200, bool), site=site), only="groups", groups="site")["groups"]
    assert (finding.status, finding.details["worst_group"]["class"]) == ("inconclusive", "0")


def test_the_dark_images_are_found_and_named():
    draws = np.random.default_rng(1)
    brightness = draws.uniform(0.1, 0.9, 600)
    wrong = draws.random(600) < np.where(brightness < 0.22, 0.6, 0.03)
    finding = gn.audit(*scenario(wrong, brightness), only="slices")["slices"]
    assert finding.status == "problem" and "dark" in finding.summary
    members = [int(name[len("arrays[") : -1]) for name in finding.details["slices"][0]["images"]]
    assert np.mean(brightness[members] < 0.22) > 0.8


def test_groups_from_the_command_line(run, model_file):
    files = sorted(write_folders(Path("d"), gn.read_data("digits")[np.arange(120)]).glob("*/*"))
    rows = [f"{file};{file.parent.name};{'ab'[i % 2]};{'xy'[i // 2 % 2]}" for i, file in enumerate(files)]
    Path("m.csv").write_text("\n".join(["image;label;pen;hand", *rows]))
    status, out, _ = run("audit", model_file, "m.csv", "--groups", "pen", "hand", "--only", "groups", "--json")
    assert status == 0 and "pen = a and hand = y" in json.loads(out)["findings"][0]["details"]["groups"]
    status, _, err = run("audit", model_file, "m.csv", "--groups", "age")
    assert status == 2 and "'pen', 'hand'" in err
    assert run("audit", model_file, "m.csv", "--only", "groups", "--fail-on", "groups")[0] == 1


def test_the_statistics_agree_with_references():
    first, second = np.arange(70) < 56, np.arange(80) < 48
    gap = difference(first, second)  # the first example of Newcombe (1998), method 10
    assert (gap.low, gap.high) == pytest.approx((0.0524, 0.3339), abs=1e-4)


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (["1000001", "1000002"], ["1000001", "1000002"]),
        (["1,250", "1.25"], ["1.25", "1250"]),
        (["0,5", "3"], ["0.5", "3"]),
    ],
)
def test_numbers_name_their_groups_exactly(cells, names):
    finding = gn.audit(*scenario(np.zeros(40, bool), site=cells * 20), only="groups", groups="site")["groups"]
    assert sorted(finding.details["groups"]) == [f"site = {name}" for name in names]
