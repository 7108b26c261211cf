"""Captions: the decoder, attending to a frozen pretrained network's feature map."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from glassnet.classifier.devices import pick_device
from glassnet.data import Dataset, Decoded
from glassnet.data.captions import read_captions
from glassnet.data.decoded import announce_skipped
from glassnet.data.inputs import input_names, readable_files
from glassnet.data.photos import Source, open_photo
from glassnet.data.rows import scored_split
from glassnet.data.subwords import Subwords
from glassnet.errors import InputError
from glassnet.nets.sequences import Captioner
from glassnet.randomness import generator, seeded
from glassnet.render.pictures import enlarged
from glassnet.results.attention import Attention, Looked
from glassnet.results.bleu import Bleu, bleu
from glassnet.results.prediction import Values
from glassnet.tasks.backbone import DEFAULT, Backbone
from glassnet.tasks.predictor import Predictor
from glassnet.tasks.splitting import training_and_held_out
from glassnet.tasks.trained import Trained
from glassnet.tasks.writing import BEAM, LONGEST, check_beam, fit_writer, written

WORDS, WIDTH, DROPOUT = 2500, 256, 0.3
WORDS_SEEN = 1_500_000  # the default number of epochs shows the network about this many subwords
VALIDATION_SHARE, VALIDATION_MOST, FEWEST = 0.04, 500, 4  # photos
MOST_EXPLAINED, CONSTANTS_TRIED = 50, 20


class CaptionModel(Predictor):
    task = "caption"

    def __init__(self, backbone: Backbone, words: Sequence, *, channels: int, longest: int, width: int) -> None:
        self.backbone, self.words = backbone, Subwords(words)
        self.sizes = {"channels": channels, "longest": min(int(longest), LONGEST), "width": width}
        self.net = Captioner(channels, self.words.count, width, DROPOUT)
        self.module = nn.ModuleDict({"backbone": backbone.module, "captioner": self.net})

    def settings(self) -> dict[str, Any]:
        return {"backbone": self.backbone.settings(), "words": self.words.merges, **self.sizes}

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
        splits = read_captions(data, target)
        return self.score(splits[scored_split(splits)], scored_split(splits), beam)

    def score(self, photos: Dataset, split: str, beam: int = BEAM) -> Bleu:
        images = Decoded.of(photos, self.backbone.clf.frame)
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
                Looked(name, self.words.decode(caption), [w for w, _ in words], heat, enlarged(np.asarray(photo), 160))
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


def train(
    data: Any,
    *,
    net: str = DEFAULT,
    target: str | None = None,
    test: Any = None,
    size: int | tuple[int, int] = 192,
    epochs: int | None = None,
    learning_rate: float = 0.02,
    seed: int = 0,
    device: str | torch.device | None = None,
    on_best: Callable[[CaptionModel], None] | None = None,
) -> Trained:
    """Learn to caption photos. Each goes through `net` once, and its feature map is kept in memory."""
    photos, _, held = training_and_held_out(lambda given: read_captions(given, target), data, test)
    with seeded(seed):
        backbone = Backbone.download(net, size)
    backbone.module.to(pick_device(device))
    images = Decoded.of(photos, backbone.clf.frame)
    announce_skipped(images.data.skipped)
    if len(images) < FEWEST:
        raise InputError(f"'{photos.origin}' has only {len(images)} photos. Give at least {FEWEST}.")
    maps = torch.cat(
        [backbone.maps(p).half() for _, p in images.batches(backbone.clf.batch_size, "Looking at the photos")]
    )
    owners = np.repeat(np.arange(len(images)), [len(captions) for captions in images.data.columns["captions"]])
    texts = [caption for captions in images.data.columns["captions"] for caption in captions]
    words = Subwords.learn(texts, WORDS)
    sentences = [sentence[:LONGEST] for sentence in words.encode(texts)]
    count = sum(map(len, sentences))
    with seeded(seed):
        model = CaptionModel(
            backbone, words.merges, channels=maps.shape[1], longest=max(map(len, sentences)) + 1, width=WIDTH
        )
    model.module.to(pick_device(device))
    ranks = generator(seed, "validation").permutation(len(images))  # by photo, or its other captions would give it away
    aside = ranks[owners] < min(int(len(images) * VALIDATION_SHARE), VALIDATION_MOST)

    def examples(rows: np.ndarray) -> Any:
        return written(lambda picked: maps[owners[rows[picked]]], np.zeros(len(rows)), [sentences[row] for row in rows])

    history = fit_writer(
        model.net,
        examples(np.flatnonzero(~aside)),
        examples(np.flatnonzero(aside)) if aside.any() else None,
        epochs=epochs or int(np.clip(round(WORDS_SEEN / count), 2, 30)),
        learning_rate=learning_rate,
        batch_size=int(np.clip(count / 100, 200, 1500)),
        seed=seed,
        on_best=(lambda: on_best(model)) if on_best else None,
    )
    return Trained(model, history, None if held is None or history.interrupted else model.score(*held))
