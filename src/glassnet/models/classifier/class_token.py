"""A transformer that answers from its class token needs its last MLP for that token alone."""

from collections.abc import Callable

from torch import Tensor, nn

from glassnet.models.classifier.layers import visiting
from glassnet.models.classifier.outputs import unless_refused
from glassnet.models.classifier.probe import alike


def spare_the_patches(twin: nn.Module, run: Callable[[], Tensor]) -> None:
    """Give the last two dense layers over tokens the first token only, if that changes no logit. The residual sum
    spreads their result to the other tokens, which nothing reads."""
    dense: list[nn.Module] = []

    def record(_name: str, module: nn.Module, _inputs: tuple, output: Tensor) -> None:
        if isinstance(module, nn.Linear) and output.ndim == 3:
            dense.append(module)

    with visiting(twin, record):
        expected = run()
    if len(dense) < 2:
        return
    hook = dense[-2].register_forward_pre_hook(_first_token)
    with unless_refused():
        if alike(run(), expected):
            return
    hook.remove()


def _first_token(_module: nn.Module, inputs: tuple) -> tuple:
    return (inputs[0][:, :1],)
