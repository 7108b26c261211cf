"""A drawn digit on its way through a small convolutional network."""

import copy
from functools import cache
from typing import Annotated, Any, Literal

from fastapi import APIRouter
from pydantic import Field

from glassnet.features import visualize
from glassnet.keras.neurons.convolution import KERNELS
from glassnet.keras.sequential import Sequential, feature_maps
from glassnet.lab.built_in import centred, digit_reader, pen_digits
from glassnet.lab.jobs import Jobs
from glassnet.lab.schemas import Schema, Strokes, drawn, exact
from glassnet.render.pictures import coloured, picture

PAD, BRUSH = 140, 0.07
PLAINLY: dict[str, Any] = {"parameterisation": "pixels", "transforms": "none", "steps": 48}  # shows a small filter best
Row = Annotated[list[Annotated[float, Field(ge=-10_000, le=10_000)]], Field(min_length=3, max_length=3)]
Kernel = Annotated[list[Row], Field(min_length=3, max_length=3)]


class Edited(Schema):
    kernels: dict[Annotated[int, Field(ge=0, lt=8)], Kernel] = Field(default_factory=dict)  # of the first layer


class Drawing(Edited):
    strokes: Strokes


class Filter(Edited):
    layer: Literal["conv1", "pool1", "conv2", "pool2"]
    channel: Annotated[int, Field(ge=0, lt=16)]


def routes(jobs: Jobs) -> APIRouter:
    router, reader, examples = APIRouter(prefix="/digits"), cache(digit_reader), cache(lambda: pen_digits(1))

    def edited(asked: Edited) -> Sequential:
        model = copy.deepcopy(reader())
        weights = model.get_weights()
        for channel, kernel in asked.kernels.items():
            weights[0][:, :, 0, channel] = kernel
        model.set_weights(weights)
        return model

    @router.post("")
    def open_room() -> dict[str, Any]:
        def work() -> dict[str, Any]:
            named = {name: KERNELS[name].tolist() for name in ("edge", "sharpen", "blur", "sobel-x", "sobel-y")}
            return {"kernels": reader().get_weights()[0][:, :, 0].transpose(2, 0, 1).tolist(), "named": named}

        return jobs.start("Training a small network, once", work)

    @router.post("/read")
    def read(asked: Drawing) -> dict[str, Any]:
        model, image = edited(asked), centred(drawn(asked.strokes, (PAD, PAD), BRUSH))[..., None]
        maps = feature_maps(model, image).maps
        return {
            "input": exact(picture(image.transpose(2, 0, 1))),
            "probabilities": model.predict(image[None])[0].tolist(),
            "layers": [
                {
                    "name": name,
                    "side": found.shape[1],
                    "maps": [exact(coloured(m / max(m.max(), 0.2 * found.max(), 1e-6))) for m in found],
                }
                for name, found in maps.items()
            ],
        }

    @router.post("/filter")
    def excite(asked: Filter) -> dict[str, Any]:
        def work() -> dict[str, Any]:
            found = visualize(edited(asked), layer=asked.layer, channels=asked.channel, **PLAINLY, data=examples())
            assert found.crops is not None
            crops = [exact(crop.image) for crop in found.crops[0]]
            return {"picture": exact(picture(found.images[0])), "dead": bool(found.dead[0]), "crops": crops}

        return jobs.start("Finding what excites it", work)

    return router
