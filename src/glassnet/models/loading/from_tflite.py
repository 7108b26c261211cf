"""A .tflite file, on LiteRT. It shows no layers and no gradients."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from glassnet.core.errors import InputError, as_input_error, extra
from glassnet.models.loading.loaded_model import LoadedModel, image_input, labels_beside, teachable


def read_tflite(path: Path) -> LoadedModel:
    runtime = extra("ai_edge_litert.interpreter", "tflite", "Opening a .tflite file")
    with as_input_error(f"Cannot open '{path}' as a TFLite model", "Export it again."):
        interpreter = runtime.Interpreter(model_content=path.read_bytes(), num_threads=torch.get_num_threads())
        interpreter.allocate_tensors()
    inputs, outputs = interpreter.get_input_details(), interpreter.get_output_details()
    if len(inputs) != 1 or inputs[0]["shape"][:1].tolist() != [1]:
        raise InputError(f"'{path}' does not take one image at a time. Export it with that as its only input.")
    (entry,) = inputs
    dtype, (step, zero) = entry["dtype"], entry["quantization"]
    whole = np.issubdtype(dtype, np.integer)
    raw = dtype == np.uint8 and not step

    def answer(image: np.ndarray) -> list[np.ndarray]:
        if whole:
            image = np.rint(image / (step or 1) + zero).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
        interpreter.set_tensor(entry["index"], image.astype(dtype).reshape(entry["shape"]))
        interpreter.invoke()
        found = ((interpreter.get_tensor(each["index"]), *each["quantization"]) for each in outputs)
        return [(values.astype(np.float32) - offset) * (scale or 1) for values, scale, offset in found]

    def tflite_model(pixels: Tensor) -> object:
        return [np.concatenate(parts) for parts in zip(*map(answer, pixels.cpu().numpy()), strict=True)]

    known = image_input(entry["shape"].tolist()) | ({"scale": 255, "mean": 0, "std": 1} if raw else {})
    classes = labels_beside(path, int(outputs[0]["shape"][-1]))
    return LoadedModel(tflite_model, teachable(path, known, classes), classes, known=known)
