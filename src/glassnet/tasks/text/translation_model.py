"""A translator: an encoder and a decoder with attention, on subwords."""

import os
import re
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from glassnet.core.errors import InputError, some
from glassnet.core.progress import note, track
from glassnet.data.images.store import announce_skipped
from glassnet.data.splits import UNSPLIT, scored_split
from glassnet.data.tables.sheets import reading_text
from glassnet.models.prediction import Values
from glassnet.tasks.attention import Attention, TextAttention
from glassnet.tasks.predictor import Predictor
from glassnet.tasks.sequence_networks import Translator
from glassnet.tasks.text.bleu import Bleu, bleu
from glassnet.tasks.text.decoder import END
from glassnet.tasks.text.pairs import FILES, Pairs, read_lines, read_pairs
from glassnet.tasks.text.seq2seq import BEAM, BEAMS_AT_ONCE, LONGEST, check_beam, same_length
from glassnet.tasks.text.subwords import Subwords, tidy

MOST_EXPLAINED = 50


class TranslationModel(Predictor):
    task = "translate"

    def __init__(
        self,
        source: Sequence,
        target: Sequence,
        *,
        characters: str,
        longest: int,
        stretch: float,
        width: int,
        dropout: float,
    ) -> None:
        """`characters` are those that the sources had, `longest` is the most of them in a source that training saw
        often enough, and a translation has at most `stretch` subwords for each of its source's."""
        self.source, self.target = Subwords(source), Subwords(target)
        self.characters, self.longest, self.stretch = characters, max(int(longest), 1), float(stretch)
        self.module = self.net = Translator(self.source.count, self.target.count, width, dropout)

    def settings(self) -> dict[str, Any]:
        sizes = {"width": self.net.embedding.embedding_dim, "dropout": self.net.dropout.p}
        limits = {"characters": self.characters, "longest": self.longest, "stretch": self.stretch}
        return {"source": self.source.merges, "target": self.target.merges, **limits, **sizes}

    @classmethod
    def build(cls, settings: Mapping[str, Any]) -> Self:
        return cls(**settings)

    def about(self) -> str:
        return f"From a sentence in {self.source.count:,} subwords to one in {self.target.count:,}."

    def predict(self, inputs: Any, *, beam: int = BEAM) -> Values:
        """A translation for each sentence, or for each line of a text file."""
        lines = _lines(inputs)
        return Values(inputs=tuple(lines), values=self.translate(lines, beam))

    def evaluate(self, data: Any, *, beam: int = BEAM) -> Bleu:
        splits = read_pairs(data)
        return self.score(splits[scored_split(splits)], scored_split(splits), beam)

    def score(self, pairs: Pairs, split: str, beam: int = BEAM) -> Bleu:
        announce_skipped(pairs.skipped, unit="line")
        references = [[target] for target in pairs.targets]
        baselines = {"copying the source": bleu(pairs.sources, references)}
        return Bleu.of(self.translate(pairs.sources, beam), references, baselines, split, pairs.skipped)

    def explain(self, inputs: Any, *, beam: int = BEAM) -> Attention:
        """For each sentence, which source words each word of its translation attended to."""
        pieces = [piece for parts in self._pieces(_lines(inputs)) for piece in parts]
        if not 0 < len(pieces) <= MOST_EXPLAINED:
            raise InputError(
                f"{len(pieces):,} sentences came that the model can read. Give from 1 to {MOST_EXPLAINED}."
            )
        sources, items = self.source.encode(pieces), []
        for source, output in zip(sources, self._search(sources, beam), strict=True):
            with self.running():
                memory = self.net.memory(torch.tensor([[*source, END]], device=self.device))
                weights = (
                    self.net.decoder.attention(memory, torch.tensor([output], device=self.device))[0].cpu().numpy()
                )
            across, down = [*self.source.words(source), ("(end)", slice(-1, None))], self.target.words(output)
            by_word = np.array([[weights[rows, columns].sum(1).mean() for _, columns in across] for _, rows in down])
            items.append(
                TextAttention([w for w, _ in across], [w for w, _ in down], self.target.decode(output), by_word)
            )
        return Attention(items, inputs if isinstance(inputs, list) else [inputs])

    def translate(self, lines: Sequence[str], beam: int = BEAM) -> list[str]:
        pieces = self._pieces(lines)
        outputs = iter(self._search(self.source.encode([piece for parts in pieces for piece in parts]), beam))
        return [" ".join(self.target.decode(next(outputs)) for _ in parts) for parts in pieces]

    def _pieces(self, lines: Sequence[str]) -> list[list[str]]:
        """Each line without the characters that training never saw, and cut where it is longer than training's."""
        known = {*self.characters, " "}
        lines = [source_spelling(line) for line in lines]
        if unknown := sorted(set().union(*lines) - known):
            note(f"Leaving out characters that the model has never seen: {some(unknown, 10)}.")
        lines = [tidy("".join(filter(known.__contains__, line))) for line in lines]
        parts = [re.split(r"(?<=[.!?;。]) ", line) if len(line) > self.longest else [line] for line in lines]
        if any(len(part) > self.longest for line in parts for part in line):
            note(f"Sentences of over {self.longest} characters, longer than training's, are translated in parts.")
        return [[piece for part in line for piece in textwrap.wrap(part, self.longest)] for line in parts]

    def _search(self, sources: list[list[int]], beam: int) -> list[list[int]]:
        check_beam(beam)
        outputs: list[list[int]] = [[] for _ in sources]
        batches = same_length(np.array(list(map(len, sources)), dtype=int), max(BEAMS_AT_ONCE // beam, 1))
        with self.running():
            for rows in track(batches, "Translating"):
                memory = self.net.memory(torch.tensor([[*sources[row], END] for row in rows], device=self.device))
                longest = int(min(self.stretch * memory.shape[1] + 5, LONGEST))
                for row, output in zip(rows, self.net.decoder.search(memory, beam=beam, longest=longest), strict=True):
                    outputs[row] = output
        return outputs


def source_spelling(text: str) -> str:
    """A source is read without regard to letter case, or to a word processor's quotation marks."""
    return tidy(text).lower().translate(str.maketrans("\u2018\u2019\u201c\u201d", "''\"\""))


def _lines(inputs: Any) -> list[str]:
    """Sentences as they are. A text file gives its lines, empty ones too, and a file of pairs its sources."""
    lines: list[str] = []
    for item in [inputs] if isinstance(inputs, str | os.PathLike) else inputs:
        named = isinstance(item, os.PathLike) or os.path.isfile(item) or re.fullmatch(r"\S+\.(txt|tsv|csv|xlsx)", item)  # noqa: PTH113
        if not named:
            lines.append(str(item))
        elif (path := Path(item)).suffix.lower() in (".csv", ".xlsx"):
            rows = [cells for _, cells in read_lines(path)]
            lines += read_pairs(path)[UNSPLIT].sources if any(cells[1:] for cells in rows) else [c[0] for c in rows]
        else:
            with reading_text(path):
                text = path.read_text(encoding="utf-8-sig").removesuffix("\n").split("\n")
            paired = path.suffix.lower() in FILES and 2 * sum("\t" in line for line in text) > len(text)
            lines += read_pairs(path)[UNSPLIT].sources if paired else text
    return lines
