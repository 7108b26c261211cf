import json

import numpy as np
import pytest
from PIL import Image

import glassnet as gn
from glassnet.core.errors import InputError
from glassnet.tasks.driving.recording import read_recordings

COUNT = 100
BENDS = 0.8 * np.sin(np.arange(COUNT) / 3)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Frames whose bottom third has a bright road, as far to the side as the bend is sharp. The rest is noise."""
    folder, draws = tmp_path_factory.mktemp("drive"), np.random.default_rng(0)
    for at, bend in enumerate(BENDS):
        frame = draws.uniform(40, 90, (45, 70))
        frame[30:] += 150 * np.exp(-(((np.linspace(-1.4, 1.4, 70) - bend) / 0.4) ** 2))
        Image.fromarray(frame.astype(np.uint8)).convert("RGB").save(folder / f"{at}.png")
    (folder / "damaged.png").write_bytes((folder / "0.png").read_bytes()[:200])
    return folder


def log(folder, steering, name="log.csv", more=""):
    (folder / name).write_text("image,steering\n" + "".join(f"{at}.png,{s}\n" for at, s in enumerate(steering)) + more)
    return folder / name


def train(path, **options):
    return gn.train(path, net="alvinn", **{"epochs": 25} | options)


@pytest.fixture(scope="module")
def trained(folder):
    return train(log(folder, 25 * BENDS))


def test_it_learns_in_the_recordings_units_and_is_scored_on_the_last_fifth(trained):
    np.testing.assert_allclose(trained.test.truths, 25 * BENDS[80:])
    assert trained.test.baseline_rmse == pytest.approx(25 * np.sqrt(np.mean(BENDS[80:] ** 2)))
    assert trained.test.rmse < 0.25 * trained.test.baseline_rmse


def test_the_last_fifth_has_no_say_in_the_model(folder):
    plain, wild = (train(log(folder, s, "two.csv"), epochs=2) for s in (BENDS, np.r_[BENDS[:80], np.full(20, 99.0)]))
    assert plain.test.predicted.tolist() == wild.test.predicted.tolist()


def test_steering_that_is_not_symmetric_about_zero_is_not_mirrored(folder, capsys):
    servo = train(log(folder, 1500 + 400 * BENDS**2, "servo.csv"))
    assert servo.test.rmse < 0.5 * servo.test.baseline_rmse < 50
    assert "Training a close fit on all 80" in capsys.readouterr().err


def test_the_commands_work_from_the_file_alone(trained, folder, run):
    trained.model.save("van.safetensors")
    damaged = log(folder, 25 * BENDS[:20], "gaps.csv", more="damaged.png,1\nlost.png,2\n3.png,NA\n")
    status, out, err = run("evaluate", "van.safetensors", damaged, "--json")
    scores = json.loads(out)
    assert (status, scores["n"], len(scores["skipped"])) == (0, 20, 3) and "damaged.png" in err
    assert scores["rmse"] < 0.25 * scores["baseline_rmse"]
    answers = json.loads(run("predict", "van.safetensors", folder / "85.png", damaged, "--json")[1])
    assert answers[0] == {"input": str(folder / "85.png"), "value": pytest.approx(trained.test.predicted[5], abs=1e-4)}
    assert len(answers) == 22
    assert run("predict", "van.safetensors", folder / "damaged.png")[0] == 2
    assert json.loads(run("summary", "van.safetensors", "--json")[1])["weights"] == 3960


def test_explain_finds_the_road_and_accounts_for_the_steering(trained, folder, tmp_path):
    found = gn.explain(trained.model, [folder / "85.png", np.asarray(Image.open(folder / "92.png"))])
    assert found.shares["bottom"] > 0.8
    np.testing.assert_allclose(found.usual + found.maps.sum(axis=(1, 2)), found.values, atol=0.2)
    assert np.asarray(Image.open(found.save(tmp_path / "why.png")[0])).std() > 10


@pytest.mark.parametrize(
    "text, target",
    [
        ("\ufeffSteering log\n\nSteering Angle (deg);Frame\n-0,5;f\\a.jpg\n\n12;f\\b.jpg\n", None),
        ("frame,left,center,steering_torque,STEERING\n1,l.jpg,f/a.jpg,7,-.5\n2,m.jpg,f/b.jpg,7,1.2e1\n", None),
        ("bild\tlenkung\nf/a.jpg\t-0.5\nf/b.jpg\t12\n", "Lenkung"),
    ],
)
def test_logs_as_people_save_them(tmp_path, text, target):
    (tmp_path / "log.csv").write_text(text, encoding="utf-8")
    (frames,) = read_recordings(tmp_path, target=target).values()
    assert frames.sources.tolist() == [tmp_path / "f/a.jpg", tmp_path / "f/b.jpg"]
    assert frames.columns["steering"].tolist() == [-0.5, 12]


@pytest.mark.parametrize(
    "text, said",
    [
        ("image,steering\n0.png,0.1\n1.png,O.2\n2.png,0.3\n", "Line 3 .* not a number"),
        ("image,speed\n0.png,1\n", "--target"),
        ("time,steering\n0,1\n", "no column of image files"),
        ("0.png,0.1\n1.png,0.2\n", "no header row"),
        ("image,steering\n0.png,\n", "No row"),
        ("image,steering\n0.png,1\n1.png,-1\n", "only 2 usable frames"),
        ("image,steering\n" + "0.png,0\n" * 20, "nothing to learn"),
    ],
)
def test_a_bad_log_gets_its_cause_named(folder, text, said):
    (folder / "bad.csv").write_text(text)
    with pytest.raises(InputError, match=said):
        train(folder / "bad.csv")


def test_a_separate_test_log_frees_every_frame_for_training(folder, capsys):
    found = train(log(folder, BENDS, "all.csv"), test=log(folder, BENDS[:7], "few.csv"), epochs=1)
    assert found.test.to_dict()["n"] == 7 and "on all 100" in capsys.readouterr().err


def test_it_beats_steering_straight_on_a_persons_drive(real_data):
    scores = gn.train(real_data / "driving-sim/log.csv", net="alvinn").test
    assert len(scores.truths) == 811 and scores.rmse < scores.baseline_rmse
