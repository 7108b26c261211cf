"""A captioner: the decoder, attending to a frozen pretrained network's feature map."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from glassnet.core.errors import InputError
from glassnet.core.randomness import generator
from glassnet.data import Dataset, ImageStore
from glassnet.data.images.inputs import input_names, readable_files
from glassnet.data.images.photos import Source, open_photo
from glassnet.data.images.store import announce_skipped
from glassnet.data.splits import scored_split
from glassnet.models.prediction import Values
from glassnet.render.pictures import enlarged
from glassnet.tasks.attention import Attention, ImageAttention
from glassnet.tasks.backbone import Backbone
from glassnet.tasks.predictor import Predictor
from glassnet.tasks.sequence_networks import Captioner
from glassnet.tasks.text.bleu import Bleu, bleu
from glassnet.tasks.text.captions import read_captions
from glassnet.tasks.text.seq2seq import BEAM, LONGEST, check_beam
from glassnet.tasks.text.subwords import Subwords

DROPOUT = 0.3
MOST_EXPLAINED, CONSTANTS_TRIED = 50, 20


class CaptionModel(Predictor):
    task = "caption"

    def __init__(
        self, backbone: Backbone, words: Sequence, *, channels: int, longest: int, width: int, target: str | None = None
    ) -> None:
        self.backbone, self.words, self.target = backbone, Subwords(words), target
        self.sizes = {"channels": channels, "longest": min(int(longest), LONGEST), "width": width}
        self.net = Captioner(channels, self.words.count, width, DROPOUT)
        self.module = nn.ModuleDict({"backbone": backbone.module, "captioner": self.net})

    def settings(self) -> dict[str, Any]:
        return {"backbone": self.backbone.settings(), "words": self.words.merges, "target": self.target, **self.sizes}

    @classmethod
    def build(cls, settings: Mapping[str, Any]) -> Self:
        return cls(**{**settings, "backbone": Backbone.build(settings["backbone"])})

    def about(self) -> str:
        return f"From a photo, through a frozen {self.backbone.architecture['name']}, to {self.words.count:,} subwords."

    def predict(self, inputs: Any, *, beam: int = BEAM) -> Values:
        """A caption for each photo."""
        sources, clf = self._sources(inputs), self.backbone.clf
        found = [x for _, pixels in clf.batches(sources, "Captioning") for x in self._search(pixels, beam)]
        return Values(inputs=input_names(sources), values=list(map(self.words.decode, found)))

    def evaluate(self, data: Any, *, target: str | None = None, beam: int = BEAM) -> Bleu:
        splits = read_captions(data, target or self.target)
        return self.score(splits[scored_split(splits)], scored_split(splits), beam)

    def score(self, photos: Dataset, split: str, beam: int = BEAM) -> Bleu:
        images = ImageStore.of(photos, self.backbone.clf.frame)
        announce_skipped(images.data.skipped)
        batches = images.batches(self.backbone.clf.batch_size, "Captioning")
        captions = [self.words.decode(x) for _, pixels in batches for x in self._search(pixels, beam)]
        references, order = images.data.columns["captions"].tolist(), generator(0, "photos").permutation(len(images))
        commonest = [caption for caption, _ in Counter(captions).most_common(CONSTANTS_TRIED)]
        baselines = {
            "constant caption": max(bleu([caption] * len(images), references) for caption in commonest),
            "shuffled photos": bleu([captions[i] for i in np.roll(order, 1)], [references[i] for i in order]),
        }
        return Bleu.of(captions, references, baselines, split, images.data.skipped)

    def explain(self, inputs: Any, *, beam: int = BEAM) -> Attention:
        """For each photo, where the model looked for each word."""
        sources, items = self._sources(inputs), []
        if len(sources) > MOST_EXPLAINED:
            raise InputError(f"{len(sources):,} photos came, and each takes a page. Give up to {MOST_EXPLAINED}.")
        for source, name in zip(sources, input_names(sources), strict=True):
            pixels = self.backbone.clf.pixels(source)
            (caption,), maps = self._search(pixels, beam), self.backbone.maps(pixels).to(self.device)
            with self.running():
                weights = self.net.decoder.attention(self.net.memory(maps), torch.tensor([caption], device=self.device))
            words, photo = self.words.words(caption), open_photo(source).convert("RGB")
            photo.thumbnail((320, 320))
            heat = torch.stack([weights[0, run].mean(0).view(maps.shape[2:]) for _, run in words]).cpu().numpy()
            items.append(
                ImageAttention(
                    name, self.words.decode(caption), [w for w, _ in words], heat, enlarged(np.asarray(photo), 160)
                )
            )
        return Attention(items, sources)

    def _search(self, pixels: Tensor, beam: int) -> list[list[int]]:
        check_beam(beam)
        maps = self.backbone.maps(pixels).to(self.device)
        with self.running():
            return self.net.decoder.search(self.net.memory(maps), beam=beam, longest=self.sizes["longest"])

    def _sources(self, inputs: Any) -> list[Source]:
        if isinstance(inputs, list) and all(isinstance(item, str | os.PathLike) for item in inputs):
            inputs = readable_files(list(map(Path, inputs)))
        return self.backbone.clf.list_images(inputs)
