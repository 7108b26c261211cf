import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from glassnet.cli.drive import drive as command
from glassnet.core.errors import InputError
from glassnet.lessons.driving import Learner, RoadEnv, drive
from glassnet.lessons.driving.result import Recovery
from glassnet.lessons.driving.rides import take_the_wheel


@pytest.fixture(scope="module")
def lesson():
    return drive(minutes=1, miles=0.5, pushes=20)


def test_recovery_views_teach_what_a_perfect_driver_cannot(lesson):
    assert (lesson.weights, lesson.mph, lesson.departures) == (3960, 70, 0)
    assert lesson.recovered >= 0.95
    assert lesson.without_views.estimate.value <= lesson.recovered - 0.3
    gap = lesson.with_views.by_size.mean(axis=1) - lesson.without_views.by_size.mean(axis=1)
    assert gap[:2].mean() + 0.3 <= gap[4:6].mean()  # it is the large pushes that part them


@pytest.mark.parametrize("first_gap, said", [(7, "No size"), (0, "Even the smallest"), (3, "up to 0.4 m")])
def test_the_remark_follows_the_figures(lesson, first_gap, said):
    always = np.ones((7, 50), dtype=bool)
    until = always & (np.arange(7) < first_gap)[:, None]
    assert (
        said in replace(lesson, with_views=Recovery(always[0], always), without_views=Recovery(always[0], until)).remark
    )


def test_the_command_writes_an_animation_and_a_chart(lesson, tmp_path, capsys, monkeypatch):
    asked, short = [], replace(lesson, film=lesson.film[::25])
    monkeypatch.setattr("glassnet.lessons.driving.drive", lambda **options: asked.append(options) or short)
    command(out=tmp_path / "van.gif", as_json=True, seed=4)
    assert asked == [{"recovery": True, "minutes": 3, "miles": 100, "pushes": 200, "seed": 4}]
    printed = json.loads(capsys.readouterr().out)
    assert [printed[key] for key in ("weights", "mph", "departures", "recovered")] == [3960, 70, 0, lesson.recovered]
    with Image.open(tmp_path / "van.gif") as gif, Image.open(tmp_path / "van.recovery.png") as chart:
        assert gif.n_frames == len(short.film) and np.asarray(chart).std() > 10
    with pytest.raises(InputError, match=r"must end in \.gif"):
        command(out=tmp_path / "van.mp4")
    assert len(asked) == 1


def test_without_recovery_the_twin_is_the_one_reported(lesson):
    assert replace(lesson, recovery=False).to_dict()["recovered"] == lesson.without_views.standard.mean()


def test_the_film_shows_a_departure():
    assert "ALVINN has left the road" in {shot.caption for shot in take_the_wheel(Learner(), seed=0)}


def test_the_learner_goes_a_frame_at_a_time_and_the_seed_fixes_it():
    def after_a_switch(seed, at):
        road, learner = RoadEnv(), Learner(recovery=False, seed=seed)
        retina, info = road.reset(seed=0)
        for frame in range(10):
            learner.recovery = frame >= at
            learner.watch(retina, info["driver"])
            retina, *_, info = road.step(info["driver"])
        assert learner.frames == 10 and learner.outputs(retina).shape == (30,)
        return learner.steer(retina)

    assert after_a_switch(1, 5) == after_a_switch(1, 5) != after_a_switch(2, 5)
    assert after_a_switch(1, 5) != after_a_switch(1, 10)


def test_bad_frames_teach_nothing():
    learner, retina = Learner(), np.zeros((1, 30, 32))
    for frame, steering in ((retina, 30), (retina, np.nan), (retina + np.nan, 0), (np.zeros((32, 30)), 0)):
        with pytest.raises(InputError):
            learner.watch(frame, steering)
    assert learner.frames == 0


@pytest.mark.parametrize("option", [{"miles": 1e9}, {"minutes": float("nan")}, {"pushes": 0}])
def test_options_past_their_limits_are_refused(option):
    with pytest.raises(InputError, match=f"--{next(iter(option))} is .* Give a number from"):
        drive(**option)
