"""hf:NAME, a Hugging Face image classifier or a local folder that holds one"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import nn

from glassnet.core.errors import InputError, some
from glassnet.core.randomness import generator
from glassnet.data.images.inputs import to_pixels
from glassnet.models.classifier import Preprocess
from glassnet.models.loading.from_timm import preprocess_of
from glassnet.models.loading.loaded_model import LoadedModel, downloading
from glassnet.models.loading.weights import load_weights, read_weights

# Their configs name further models, which would be fetched.
WRAPPERS = ("timm_wrapper", "shieldgemma2")


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Without its loading bars and reports; whatever matters in them is raised as an error instead."""
    from transformers.utils import logging

    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


def from_transformers(name: str, weights: Path | None, size: tuple[int, int] | None) -> LoadedModel:
    from transformers import AutoConfig, AutoImageProcessor, AutoModelForImageClassification

    with quiet_transformers(), downloading(f"hf:{name}", "name a local folder"):
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        if config.problem_type == "multi_label_classification":
            raise InputError(
                f"hf:{name} is a multi-label model, which is not supported. Use one with one label an image."
            )
        if config.problem_type == "regression":
            raise InputError(f"hf:{name} predicts a number, not a class. Name an image classifier.")
        if weights is None:
            model, info = AutoModelForImageClassification.from_pretrained(
                name, trust_remote_code=False, weights_only=True, dtype=torch.float32, output_loading_info=True
            )
        else:
            model, info = _with_weights(config, weights)
        try:
            if config.model_type == "timm_wrapper" and getattr(config, "pretrained_cfg", None):
                preprocess: Preprocess | None = preprocess_of(config)
            else:
                preprocess = _preprocess_of(AutoImageProcessor.from_pretrained(name, trust_remote_code=False))
        except (OSError, ValueError):  # it has no preprocessing config that ours can express, so the user is asked
            preprocess = None
    if missing := sorted(key for key in info["missing_keys"] if not key.endswith("num_batches_tracked")):
        raise InputError(
            f"{weights or name} has no weights for {some(missing, 3)}, so its answers would be random. "
            "Use a model that was fine-tuned for image classification."
        )
    classes = [model.config.id2label[i] for i in range(model.config.num_labels)]
    unnamed = len(classes) == 1 or classes[0] == "LABEL_0" or (weights is not None and not Path(name).is_dir())
    architecture = {"kind": "hf", "config": model.config.to_json_string(use_diff=False)}
    return LoadedModel(
        model, preprocess, None if unnamed else classes, None if config.model_type in WRAPPERS else architecture
    )


def _with_weights(config: Any, path: Path) -> tuple[Any, dict[str, Any]]:
    from transformers import AutoModelForImageClassification

    state = read_weights(path)
    heads = [value for key, value in state.items() if "classifier" in key and value.ndim == 2]
    if heads and len(heads[-1]) != config.num_labels:
        config.num_labels = len(heads[-1])
    model = AutoModelForImageClassification.from_config(config, trust_remote_code=False, dtype=torch.float32)
    return with_state(model, state, path), {"missing_keys": []}


def checkpoint_state(model: Any) -> dict[str, torch.Tensor]:
    """The weights under the names that `save_pretrained` writes. transformers renames its modules from release to
    release, and always maps from these."""
    from transformers.core_model_loading import revert_weight_conversion

    return revert_weight_conversion(model, model.state_dict())


def with_state(model: Any, state: dict[str, torch.Tensor], origin: object) -> Any:
    """The model, or another like it, holding weights under its own names or a checkpoint's."""
    try:
        load_weights(model, state, origin)
    except InputError:
        with quiet_transformers():
            model, info = type(model).from_pretrained(
                None, config=model.config, state_dict=state, dtype=torch.float32, output_loading_info=True
            )
        if info["missing_keys"] or info["unexpected_keys"]:
            raise
    return model


def build_transformers(architecture: Mapping[str, Any]) -> nn.Module:
    import json

    from transformers import AutoConfig, AutoModelForImageClassification
    from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING_NAMES as CLASSIFIERS

    settings = json.loads(architecture["config"], parse_int=_modest, object_hook=_inert)
    # Checked first: the config of a detector asks the hub about its backbone as soon as it is made.
    if (kind := settings["model_type"]) not in CLASSIFIERS or kind in WRAPPERS:
        raise InputError(
            f"A model file cannot hold a transformers model of the type {some([kind])}. "
            "Load it as hf:NAME, with this file as --weights."
        )
    config = AutoConfig.for_model(**settings)
    return AutoModelForImageClassification.from_config(config, trust_remote_code=False, dtype=torch.float32)


def _inert(settings: dict[str, Any]) -> dict[str, Any]:
    """Without the entries that could name code or another repository to fetch."""
    return {k: v for k, v in settings.items() if not (k.startswith("_") or "implementation" in k or k == "auto_map")}


def _modest(text: str) -> int:
    """A config makes lists as long as some of its numbers before any layer is built."""
    if abs(int(text)) > 1_000_000:
        raise ValueError(f"its config holds a size of {text[:20]}")
    return int(text)


def _preprocess_of(processor: Any) -> Preprocess | None:
    """The processor's settings as ours, or None if they then do not reproduce its output."""

    def setting(name: str, default: Any = None) -> Any:
        value = getattr(processor, name, None)
        return default if value is None else value

    def sides(size: Any) -> Any:
        return size.get("shortest_edge") or (size.get("height"), size.get("width"))

    if setting("size") is None:
        return None
    size = resize = sides(processor.size)
    if setting("do_center_crop"):
        size = sides(processor.crop_size)
    if setting("crop_pct") and isinstance(resize, int):  # ConvNeXt's and ResNet's rule
        resize = int(resize / processor.crop_pct) if resize < 384 else None
    if type(processor).__name__.startswith("Levit") and isinstance(resize, int):
        resize = int(256 / 224 * resize)
    mean, std = (processor.image_mean, processor.image_std) if setting("do_normalize") else (0, 1)
    if setting("rescale_offset") and setting("do_rescale"):  # this and the next are EfficientNet's
        mean = np.add(mean, 1)
    if setting("include_top"):
        std = np.multiply(std, processor.image_std)
    preprocess = Preprocess(
        size=size,
        resize=resize,
        mean=mean,
        std=std,
        scale=round(255 * (processor.rescale_factor if setting("do_rescale") else 1), 6),
        order="bgr" if setting("do_flip_channel_order") else "rgb",
        interpolation=Image.Resampling(int(setting("resample", Image.Resampling.BILINEAR))).name.lower(),
        floor_crop=True,
    )
    blotches = generator(0, "processor").integers(0, 256, (9, 12, 3), dtype=np.uint8)
    photo = Image.fromarray(blotches).resize((400, 300), Image.Resampling.BICUBIC)
    theirs = processor(photo, return_tensors="pt")["pixel_values"]
    ours = preprocess(to_pixels([photo], preprocess.frame))
    return preprocess if ours.shape == theirs.shape and (ours - theirs).abs().mean() < 0.02 * theirs.std() else None
