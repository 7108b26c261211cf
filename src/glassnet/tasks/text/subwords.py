"""Sentences as numbered subwords, and back."""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Self

from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers

RESERVED = 3  # the first numbers are the decoder's own, so no text can spell them
WORD = r" ?[\p{L}\p{M}]+['\x{2019}]?| ?\p{N}| ?[^\s\p{L}\p{M}\p{N}]|\s+"  # l'eau is l' and eau; digits stand alone
JOINED = re.compile(r"[\w'\u2019]\w")  # two characters of one word


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).encode(errors="ignore").decode().split())


class Subwords:
    """Byte-pair encoding (Sennrich et al., 2016) over bytes, so that every text can be written and none is changed."""

    def __init__(self, merges: Sequence[Sequence[str]]) -> None:
        self.merges = [(first, second) for first, second in merges]
        pieces = dict.fromkeys([*sorted(pre_tokenizers.ByteLevel.alphabet()), *map("".join, self.merges)])
        if not all(part in pieces for merge in self.merges for part in merge):
            raise ValueError("its subwords are not made of known pieces")
        self._tokenizer = _tokenizer(models.BPE({piece: i for i, piece in enumerate(pieces)}, self.merges))
        self.count = len(pieces) + RESERVED

    @classmethod
    def learn(cls, sentences: Iterable[str], most: int) -> Self:
        tokenizer = _tokenizer(models.BPE())
        trainer = trainers.BpeTrainer(
            vocab_size=most - RESERVED,
            min_frequency=3,
            initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
            show_progress=False,
        )
        tokenizer.train_from_iterator((f" {sentence}" for sentence in sentences), trainer)
        return cls(json.loads(tokenizer.to_str())["model"]["merges"])

    def encode(self, sentences: Sequence[str]) -> list[list[int]]:
        parts = (
            [f" {sentence}" for sentence in sentences[at : at + 10_000]] for at in range(0, len(sentences), 10_000)
        )
        return [
            [i + RESERVED for i in found.ids] for part in parts for found in self._tokenizer.encode_batch_fast(part)
        ]

    def decode(self, numbers: Sequence[int]) -> str:
        return self._text(numbers).replace("\N{REPLACEMENT CHARACTER}", "").strip()

    def words(self, numbers: Sequence[int]) -> list[tuple[str, slice]]:
        """The words and marks that these subwords spell, each with its run of subwords."""
        starts = [0]
        for at in range(1, len(numbers)):
            before, piece = self._text(numbers[starts[-1] : at]), self._text(numbers[at : at + 1])
            if "\N{REPLACEMENT CHARACTER}" not in before + piece[:1] and not JOINED.fullmatch(before[-1] + piece[0]):
                starts += [at] * bool(before.strip())
        runs = map(slice, starts, [*starts[1:], len(numbers)])
        return [(self.decode(numbers[run]), run) for run in runs]

    def _text(self, numbers: Sequence[int]) -> str:
        return self._tokenizer.decode([number - RESERVED for number in numbers])


def _tokenizer(model: models.BPE) -> Tokenizer:
    tokenizer = Tokenizer(model)
    as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Split(Regex(WORD), "isolated"), as_bytes])
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer
