import torch

from glassnet.tasks.driving.alvinn import Alvinn, bump, bump_loss, centre_of_mass


def test_it_has_the_well_known_shape():
    net = Alvinn()
    assert [tuple(p.shape) for p in net.parameters() if p.ndim > 1] == [(4, 960), (30, 4)]
    assert net(torch.rand(3, 1, 30, 32)).shape == (3, 30)


def test_a_bump_is_read_back_as_its_steering_and_has_the_least_loss():
    steering = torch.linspace(-1, 1, 41)
    logits = bump(steering).logit(eps=1e-7)
    error = (centre_of_mass(logits) - steering).abs()
    assert error[8:-8].max() < 1e-3 and error.max() < 0.03
    assert bump_loss(logits, steering) < bump_loss(logits, steering + 0.05) < bump_loss(logits, steering + 0.5)


def test_silent_outputs_steer_straight():
    assert centre_of_mass(torch.full((1, 30), -500.0)).abs() < 1e-6


def test_brightness_and_contrast_change_nothing():
    net, retinas = Alvinn(), torch.rand(2, 1, 30, 32)
    torch.testing.assert_close(net(0.5 * retinas + 0.3), net(retinas), atol=1e-4, rtol=0)
    assert net(torch.zeros(1, 1, 30, 32)).isfinite().all()
