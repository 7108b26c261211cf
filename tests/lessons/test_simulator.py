import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from glassnet.core.errors import InputError
from glassnet.core.randomness import generator
from glassnet.lessons.driving import RoadEnv
from glassnet.lessons.driving.camera import EYE, NOISE, retinas
from glassnet.lessons.driving.driver import driver
from glassnet.lessons.driving.recovery import corrected_steering, shifted_views
from glassnet.lessons.driving.road import HALF_WIDTH, TIGHTEST
from glassnet.lessons.driving.trials import journey, recoveries, standard_recoveries
from glassnet.lessons.driving.van import FPS, MILE, VERGE, Vans


def straight_on(vans):
    return np.zeros(len(vans.x))


@pytest.mark.filterwarnings("error")
def test_it_keeps_the_gymnasium_contract():
    check_env(gymnasium.make("glassnet/Road-v0", render_mode="rgb_array").unwrapped)


def test_the_van_goes_at_70_mph_and_its_steering_is_limited():
    vans = start = Vans.start(2, generator(0))
    for _ in range(FPS):
        vans = vans.steered(np.array([0.0, 50.0]))
    assert np.hypot(vans.x - start.x, vans.y - start.y)[0] * 3600 / MILE == pytest.approx(70)
    assert start.steered(np.array([0.0, 50.0])).steering.tolist() == [0, 0.5]
    centres = []
    for _ in range(100):  # at full lock it circles a fixed point, 125 m to its right
        vans = vans.steered(np.array([0.0, 50.0]))
        centres.append((vans.x[1] - 125 * np.sin(vans.heading[1]), vans.y[1] + 125 * np.cos(vans.heading[1])))
    assert np.ptp(centres, axis=0).max() < 0.01


def test_roads_bend_both_ways_within_their_limit():
    roads = Vans.start(20, generator(0)).roads
    bends = np.diff(roads.middle(np.arange(5000.0)[None]), n=2)
    assert np.abs(bends).max() <= 1 / TIGHTEST
    assert (bends.max(axis=1) > 0.5 / TIGHTEST).all() and (bends.min(axis=1) < -0.5 / TIGHTEST).all()


def test_the_camera_shows_the_road_where_it_is_even_a_hundred_miles_on():
    start = Vans.start(1, generator(1))
    van = Vans(start.roads, start.x + 100 * MILE, start.y, start.heading, start.steering)
    van = van.put_back(np.array([True])).pushed(1.5, 0.1)
    (ahead, right), cos, sin = EYE.ground, np.cos(van.heading), np.sin(van.heading)
    y, direction = van.roads.middle((x := van.x + ahead * cos - right * sin)[None])[0], van.roads.middle.slope(x[None])
    out = np.abs(van.y + ahead * sin + right * cos - y) * np.cos(np.arctan(direction[0]))
    red, green, blue = EYE.sees(van, slice(3))[0].reshape(3, -1)
    assert (blue > green)[out < HALF_WIDTH - 2].all() and (green > 1.3 * red)[out > HALF_WIDTH + 2].all()


def test_the_view_has_noise_changing_light_and_shadows():
    vans = Vans.start(50, generator(0))
    assert np.std(retinas(vans, generator(1)) - retinas(vans, generator(2))) > 0.03
    tarmac = EYE.sees(vans, slice(2, 3))[:, 0, 10:, 14:18].reshape(50, -1)
    assert tarmac.max(axis=1).max() > 1.5 * tarmac.max(axis=1).min()
    assert 0.1 < (tarmac.min(axis=1) < 0.7 * tarmac.max(axis=1)).mean() < 0.9


@pytest.mark.parametrize("sideways, turn", [(1.5, 0.0), (0.0, -0.12), (-2.0, -0.1), (1.0, -0.1)])
def test_a_recovery_example_is_what_the_camera_and_driver_would_have_given(sideways, turn):
    vans, move = Vans.start(10, generator(0)), (np.array([sideways]), np.array([turn]))
    made = np.concatenate([shifted_views(retina, *move) for retina in EYE.sees(vans, slice(2, 3))])
    errors = {
        (metres, radians): np.abs(made - EYE.sees(vans.pushed(sideways + metres, turn + radians), slice(2, 3))).mean()
        for metres in (-0.2, 0, 0.2)
        for radians in (-0.02, 0, 0.02)
    }
    assert min(errors, key=errors.get) == (0, 0) and errors[0, 0] < NOISE / 2
    corrected = np.concatenate([corrected_steering(steering, *move) for steering in driver(vans)])
    np.testing.assert_allclose(corrected, driver(vans.pushed(sideways, turn)), atol=0.03)


def test_trials_pass_the_driver_and_fail_a_van_that_does_not_steer():
    assert journey(driver, 2, generator(0)).worst_offset < 0.2
    assert journey(straight_on, 1, generator(0)).departures > 5
    assert standard_recoveries(driver, 50, generator(0)).all()
    assert not standard_recoveries(straight_on, 50, generator(0)).any()


def test_recovery_means_both_staying_on_the_road_and_coming_back():
    sideways, turn = np.full(4, 1.0), np.zeros(4)
    assert recoveries(driver, sideways, turn, generator(0)).all()
    assert not recoveries(driver, sideways * (VERGE + 0.3), turn, generator(0)).any()
    assert not recoveries(lambda vans: driver(vans.pushed(1.0, 0)), sideways, turn, generator(0)).any()


def test_an_episode_ends_at_the_verge_and_the_van_can_be_pushed_and_put_back():
    road = RoadEnv()
    before, _ = road.reset(seed=0)
    after, info = road.push(2.0, 0.1)
    assert info["offset"] == pytest.approx(2, abs=0.01) and info["driver"] == -1
    assert (
        after[..., :16].mean() - after[..., 16:].mean() > 0.05 > abs(before[..., :16].mean() - before[..., 16:].mean())
    )
    steps = [road.step(1.0) for _ in range(10)]
    assert [ended for _, _, ended, _, _ in steps] == [info["offset"] > VERGE for *_, info in steps]
    assert steps[0][1] > 0 and steps[-1][1:3] == (0, True)
    assert road.put_back()[1]["offset"] == 0


def test_bad_actions_are_refused():
    road = RoadEnv()
    with pytest.raises(gymnasium.error.ResetNeeded):
        road.step(0.0)
    road.reset(seed=0)
    for bad in (
        lambda: road.step(np.nan),
        lambda: road.step([0, 1]),
        lambda: road.push(1, 10),
        lambda: RoadEnv("human"),
    ):
        with pytest.raises(InputError):
            bad()
    assert road.step(0.0)[4]["offset"] == pytest.approx(0, abs=0.01)
