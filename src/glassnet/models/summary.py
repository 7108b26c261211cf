"""A model's layers and sizes."""

from dataclasses import asdict, dataclass, field
from typing import Any

from glassnet.render.text import TextResult, aligned


@dataclass(frozen=True)
class Summary(TextResult):
    input: tuple[int, ...]  # for images: channels, height, width
    classes: int  # 0 if the answer is not a class
    parameters: int
    weights: int  # the parameters that are not biases
    layers: list[dict[str, Any]] = field(repr=False)  # name, type, shape, parameters; in running order
    about: str = ""  # what goes in and what comes out, if `input` and `classes` do not say it

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def text(self) -> str:
        rows = [[x["name"], x["type"], "×".join(map(str, x["shape"])), f"{x['parameters']:,}"] for x in self.layers]
        return (
            aligned([["Layer", "Type", "Output", "Parameters"], *rows], numeric=2)
            + "\n\n"
            + (self.about or f"Input {'×'.join(map(str, self.input))}, {self.classes:,} classes.")
            + f"\n{self.parameters:,} parameters: {self.weights:,} weights and "
            f"{self.parameters - self.weights:,} biases."
        )
