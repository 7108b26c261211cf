"""An .onnx file, on onnxruntime. It shows no layers and no gradients."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from glassnet.core.errors import InputError, as_input_error, extra, some
from glassnet.models.loading.from_transformers import described
from glassnet.models.loading.loaded_model import LoadedModel, image_input

TYPES = {
    "tensor(float)": "float32",
    "tensor(float16)": "float16",
    "tensor(double)": "float64",
    "tensor(uint8)": "uint8",
}


def read_onnx(path: Path) -> LoadedModel:
    runtime = extra("onnxruntime", "onnx", "Opening an .onnx file")
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # torch needs the cores between calls
    with as_input_error(f"Cannot open '{path}' as an ONNX model", "Export it again."):
        session = runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    inputs, names = session.get_inputs(), [output.name for output in session.get_outputs()]
    if len(inputs) != 1 or inputs[0].type not in TYPES:
        taken = some(f"{each.name}: {each.type}" for each in inputs)
        raise InputError(f"'{path}' takes {taken}, and one input of images was expected. Export it with that alone.")
    (entry,) = inputs
    dtype, fixed = TYPES[entry.type], entry.shape[0] if entry.shape and isinstance(entry.shape[0], int) else 0

    def run(batch: np.ndarray) -> dict[str, np.ndarray]:
        """An export often fixes the size of the batch, so a short one is filled up with copies."""
        filled = np.resize(batch, (fixed, *batch.shape[1:])) if fixed > 0 else batch
        outputs = zip(names, session.run(names, {entry.name: np.ascontiguousarray(filled)}), strict=True)
        arrays = {name: x for name, x in outputs if isinstance(x, np.ndarray)}
        if len(filled) == 1:  # the batch may have been squeezed away
            return {name: x if x.shape[:1] == (1,) else x[None] for name, x in arrays.items()}
        return {name: x[: len(batch)] for name, x in arrays.items() if x.shape[:1] == (len(filled),)}

    def onnx_model(pixels: Tensor) -> object:
        batch = (pixels.round().clamp(0, 255) if dtype == "uint8" else pixels).cpu().numpy().astype(dtype)
        batch = batch[..., 0] if len(entry.shape) == 3 else batch
        parts = [run(batch[at : at + fixed]) for at in range(0, len(batch), fixed)] if fixed > 0 else [run(batch)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    known = image_input(entry.shape) | ({"scale": 255, "mean": 0, "std": 1} if dtype == "uint8" else {})
    if not (entry.name == "pixel_values" and path.with_name("config.json").is_file()):
        return LoadedModel(onnx_model, known=known)
    return replace(described(str(path.parent)), model=onnx_model, known=known)  # Optimum's export
