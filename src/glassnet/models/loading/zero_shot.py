"""CLIP or SigLIP as a classifier of any classes that are named."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from glassnet.core.errors import InputError

TYPES = ("clip", "siglip")


class ZeroShot(nn.Module):
    """The image tower, and a dense layer that holds each class's "a photo of a ..."."""

    def __init__(self, name: str, classes: Sequence[str] | None) -> None:
        from transformers import AutoModel, PreTrainedTokenizerFast

        if not classes:
            raise InputError(f"hf:{name} has no classes of its own. Name them with --classes.")
        super().__init__()
        both: Any = AutoModel.from_pretrained(name, trust_remote_code=False, weights_only=True, dtype=torch.float32)
        prompts = [f"a photo of a {each.replace('_', ' ')}." for each in classes]
        longest = both.config.text_config.max_position_embeddings  # SigLIP was trained on texts padded to this
        tokens = PreTrainedTokenizerFast.from_pretrained(name)(
            prompts, padding="max_length", max_length=longest, truncation=True, return_tensors="pt"
        )
        with torch.no_grad():
            texts = (
                F.normalize(both.eval().get_text_features(tokens["input_ids"]).pooler_output) * both.logit_scale.exp()
            )
        self.vision_model, self.projection = both.vision_model, getattr(both, "visual_projection", nn.Identity())
        self.classifier = nn.Linear(texts.shape[1], len(classes))
        bias = getattr(both, "logit_bias", torch.zeros(1)).expand(len(classes))
        self.classifier.load_state_dict({"weight": texts, "bias": bias})

    def forward(self, pixels: Tensor) -> Tensor:
        return self.classifier(F.normalize(self.projection(self.vision_model(pixels).pooler_output)))
