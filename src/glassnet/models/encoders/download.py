"""The pretrained networks that the checks look through."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from glassnet.core.errors import Unsupported, first_line
from glassnet.core.progress import note
from glassnet.core.randomness import seeded
from glassnet.models.classifier.devices import has_bfloat16
from glassnet.models.loading.from_transformers import quiet_transformers


def fetch(name: str, files: Sequence[str], *, purpose: str, megabytes: int) -> Path:
    """The folder that holds a hub model's files. A download is announced, and happens once."""
    from huggingface_hub import hf_hub_download, is_offline_mode, try_to_load_from_cache

    paths = [try_to_load_from_cache(name, file) for file in files]
    if not all(isinstance(path, str) for path in paths):
        if is_offline_mode():
            raise Unsupported(f"{name}, which {purpose}, is not downloaded, and HF_HUB_OFFLINE is set.")
        note(f"Downloading {name} ({megabytes} MB, once), which {purpose}.")
        try:
            paths = [hf_hub_download(name, file) for file in files]
        except Exception as error:  # the hub and its HTTP client each have their own
            raise Unsupported(f"{name}, which {purpose}, cannot be downloaded: {first_line(error)}.") from error
    return Path(str(paths[0])).parent


def open_encoder(folder: Path, device: torch.device, **options: Any) -> Any:
    """In bfloat16 where the hardware has it: an encoder only searches, and it is three times as fast."""
    from transformers import AutoModel

    dtype = torch.bfloat16 if has_bfloat16(device) else torch.float32
    with quiet_transformers(), seeded(0), torch.inference_mode(False):
        return AutoModel.from_pretrained(folder, dtype=dtype, **options).requires_grad_(False).to(device)
