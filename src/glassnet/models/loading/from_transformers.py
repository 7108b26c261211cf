"""hf:NAME, a Hugging Face image classifier or a local folder that holds one"""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import nn

from glassnet.core.errors import InputError, extra, some
from glassnet.core.randomness import generator
from glassnet.data.dataset import Kind
from glassnet.data.images.inputs import to_pixels
from glassnet.models.classifier import Preprocess
from glassnet.models.loading import zero_shot
from glassnet.models.loading.checkpoints import read_weights
from glassnet.models.loading.from_timm import preprocess_of
from glassnet.models.loading.loaded_model import LoadedModel, downloading
from glassnet.models.loading.weights import load_weights

PROBLEMS: dict[Any, Kind] = {"multi_label_classification": "multi-label", "regression": "regression"}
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


def described(name: str, config: Any = None) -> LoadedModel:
    """All that the configs say: the preprocessing, the classes, and what the outputs are."""
    from transformers import AutoConfig, AutoImageProcessor

    with quiet_transformers(), downloading(f"hf:{name}", "name a local folder"):
        config = config or AutoConfig.from_pretrained(name, trust_remote_code=False)
        try:
            if config.model_type == "timm_wrapper" and getattr(config, "pretrained_cfg", None):
                preprocess: Preprocess | None = preprocess_of(config)
            else:
                preprocess = _preprocess_of(AutoImageProcessor.from_pretrained(name, trust_remote_code=False))
        except (OSError, ValueError):  # it has no preprocessing config that ours can express, so the user is asked
            preprocess = None
    classes, outputs = [config.id2label[i] for i in range(config.num_labels)], PROBLEMS.get(config.problem_type)
    unnamed = (len(classes) == 1 and not outputs) or classes[:1] in ([], ["LABEL_0"])
    return LoadedModel(nn.Identity(), preprocess, None if unnamed else classes, outputs=outputs)


def from_transformers(name: str, weights: Path | None, classes: Sequence[str] | None) -> LoadedModel:
    from transformers import AutoConfig

    if Path(name, "adapter_config.json").is_file():
        return _with_adapter(Path(name), weights)
    with quiet_transformers(), downloading(f"hf:{name}", "name a local folder"):
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        built_as = "".join(config.architectures or ())
        if re.search("Detection|Segmentation", built_as):
            raise InputError(
                f"hf:{name} is a detector or a segmenter ({built_as}), which is not supported. Name a classifier."
            )
        if config.model_type in zero_shot.TYPES and "Classification" not in built_as:
            model = zero_shot.ZeroShot(name, classes)
            if weights is not None:
                load_weights(model, read_weights(weights), weights)
            return replace(described(name, config), model=model, classes=classes, outputs=None)
        model, missing = _pretrained(name, config) if weights is None else (_with_weights(config, weights), [])
    loaded = _classifier(model, missing, name)
    return replace(loaded, classes=None) if weights is not None and not Path(name).is_dir() else loaded


def _pretrained(name: str, config: Any, *, other_head: bool = False) -> tuple[Any, list[str]]:
    """The model, and the keys that it has no weights for."""
    from transformers import AutoModelForImageClassification

    safely: dict[str, Any] = {"trust_remote_code": False, "weights_only": True, "dtype": torch.float32}
    model, info = AutoModelForImageClassification.from_pretrained(
        name, config=config, ignore_mismatched_sizes=other_head, output_loading_info=True, **safely
    )
    missing = [*info["missing_keys"], *(each[0] for each in info["mismatched_keys"])]
    return model, sorted(key for key in missing if not key.endswith("num_batches_tracked"))


def _classifier(model: Any, missing: list[str], name: str) -> LoadedModel:
    if missing:
        raise InputError(
            f"{name} has no weights for {some(missing, 3)}, so its answers would be random. "
            "Use a model that was fine-tuned for image classification."
        )
    architecture = {"kind": "hf", "config": model.config.to_json_string(use_diff=False)}
    rebuilt = None if model.config.model_type in WRAPPERS else architecture
    return replace(described(name, model.config), model=model, architecture=rebuilt)


def _with_adapter(folder: Path, weights: Path | None) -> LoadedModel:
    """A LoRA folder, merged into the base model that it names."""
    from transformers import AutoConfig

    peft = extra("peft", "lora", "Opening a LoRA adapter")
    with quiet_transformers(), downloading(f"the base model of '{folder}'", "correct adapter_config.json"):
        base = peft.PeftConfig.from_pretrained(str(folder)).base_model_name_or_path
        own = (folder / "config.json").is_file()
        config = AutoConfig.from_pretrained(str(folder) if own else base, trust_remote_code=False)
        adapter = read_weights(min(folder.glob("adapter_model.*"), key=lambda file: file.suffix != ".safetensors"))
        heads = [
            value for key, value in adapter.items() if "classifier" in key and "lora_" not in key and value.ndim == 2
        ]
        if heads and not own:  # the base's names are of other classes
            config.id2label = {i: f"LABEL_{i}" for i in range(len(heads[-1]))}
        model, missing = _pretrained(base, config, other_head=bool(heads))
        with warnings.catch_warnings():
            warnings.filterwarnings("error", message=".*missing adapter keys")
            model = peft.PeftModel.from_pretrained(model, str(folder), torch_device="cpu").merge_and_unload()
    model = model if weights is None else with_state(model, read_weights(weights), weights)
    has_processor = (folder / "preprocessor_config.json").is_file()
    return _classifier(
        model, [key for key in missing if not (heads and "classifier" in key)], str(folder) if has_processor else base
    )


def _with_weights(config: Any, path: Path) -> Any:
    from transformers import AutoModelForImageClassification

    state = read_weights(path)
    heads = [value for key, value in state.items() if "classifier" in key and value.ndim == 2]
    if heads and len(heads[-1]) != config.num_labels:
        config.num_labels = len(heads[-1])
    model = AutoModelForImageClassification.from_config(config, trust_remote_code=False, dtype=torch.float32)
    return with_state(model, state, path)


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
