"""The networks that translate, caption and watch."""

import torch
from torch import Tensor, nn

from glassnet.tasks.text.decoder import Decoder


class Translator(nn.Module):
    """An LSTM reads the source in both directions, and the decoder attends to what it read."""

    def __init__(self, source_words: int, target_words: int, width: int, dropout: float) -> None:
        super().__init__()
        self.embedding = nn.Embedding(source_words, width)
        nn.init.normal_(self.embedding.weight, std=width**-0.5)
        self.encoder = nn.LSTM(width, width // 2, num_layers=2, batch_first=True, bidirectional=True)
        self.norm, self.dropout = nn.LayerNorm(width), nn.Dropout(dropout)
        self.decoder = Decoder(target_words, width, dropout)

    def memory(self, sources: Tensor) -> Tensor:
        embedded = self.dropout(self.embedding(sources) * self.embedding.embedding_dim**0.5)
        return self.norm(self.encoder(embedded)[0] + embedded * 0.25)


class Captioner(nn.Module):
    """The decoder attends to the places of a CNN's last feature map."""

    def __init__(self, channels: int, words: int, width: int, dropout: float) -> None:
        super().__init__()
        self.standardise = nn.BatchNorm1d(channels, affine=False)
        self.project = nn.Sequential(nn.Dropout(dropout), nn.Linear(channels, width), nn.LayerNorm(width))
        self.decoder = Decoder(words, width, dropout)

    def memory(self, maps: Tensor) -> Tensor:
        return self.project(self.standardise(maps.flatten(2).float()).mT)


class VideoClassifier(nn.Module):
    """A GRU reads a clip's frames in both directions. Each frame then votes, and the clip's logits are the mean."""

    def __init__(self, channels: int, measures: int, classes: int, width: int, dropout: float) -> None:
        super().__init__()
        self.channels = channels  # of a frame's features, the CNN's come first, and then the measures of motion
        self.standardise = nn.BatchNorm1d(channels + measures, affine=False)
        self.looks = nn.Sequential(nn.Dropout(dropout), nn.Linear(channels, width))
        self.motion = nn.Linear(measures, width)
        self.rnn = nn.GRU(width, width // 2, batch_first=True, bidirectional=True)
        self.output = nn.Sequential(nn.Dropout(dropout), nn.Linear(width, classes))

    def votes(self, frames: Tensor) -> Tensor:
        """N x T x classes, of N x T x features."""
        looks, motion = torch.tensor_split(self.standardise(frames.float().mT).mT, [self.channels], dim=2)
        stream = self.looks(looks) + self.motion(motion.clamp(-5, 5))
        return self.output(self.rnn(stream)[0] + stream * 0.25)

    def forward(self, frames: Tensor) -> Tensor:
        return self.votes(frames).mean(1)
