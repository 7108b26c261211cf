"""The recurrent decoder that writes sentences, whatever it attends to: a source sentence, or a photo."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

PAD, START, END = 0, 1, 2


class State(NamedTuple):
    """Of both LSTMs; each 1 x N x width."""

    reader_hidden: Tensor
    reader_cell: Tensor
    writer_hidden: Tensor
    writer_cell: Tensor


class Decoder(nn.Module):
    """One LSTM reads the words so far and asks where to look (Luong et al., 2015); a second takes what was
    found there and picks the next word. Neither feeds back into the other, so training runs whole sentences at once.

    `memory` is N x places x width, with no padding: a batch holds sources of one length.
    """

    def __init__(self, words: int, width: int, dropout: float) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, width)  # also the output layer (Press and Wolf, 2017)
        nn.init.normal_(self.embedding.weight, std=width**-0.5)
        self.start = nn.Linear(width, width)
        self.reader = nn.LSTM(width, width, batch_first=True)
        self.query = nn.Linear(width, width, bias=False)
        self.writer = nn.LSTM(width, width, batch_first=True)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.bias = nn.Parameter(torch.zeros(words))
        self.dropout = nn.Dropout(dropout)

    def begin(self, memory: Tensor) -> State:
        gist = self.start(memory.mean(1))[None]
        return State(gist.tanh(), gist, torch.zeros_like(gist), torch.zeros_like(gist))

    def step(self, words: Tensor, memory: Tensor, state: State) -> tuple[Tensor, Tensor, State]:
        """For each of `words` (N x T): the features that `logits` takes, and the attention over the memory."""
        width = memory.shape[2]
        stream = self.dropout(self.embedding(words) * width**0.5)
        read, first = self.reader(stream, state[:2])
        stream = self.norms[0](read + stream * 0.25)
        attention = (self.query(stream) @ memory.mT * width**-0.5).softmax(2)  # N x T x places
        stream = self.norms[1](stream + self.dropout(attention @ memory))
        written, second = self.writer(stream, state[2:])
        return self.dropout(self.norms[2](written + stream * 0.25)), attention, State(*first, *second)

    def logits(self, features: Tensor) -> Tensor:
        return F.linear(features, self.embedding.weight, self.bias)

    def forward(self, memory: Tensor, sentences: Tensor) -> Tensor:
        """The logits for each word of `sentences` that is not padding, given the true words before it."""
        features, _, _ = self.step(shifted(sentences), memory, self.begin(memory))
        return self.logits(features[sentences != PAD])

    def attention(self, memory: Tensor, sentences: Tensor) -> Tensor:
        """N x T x places: where it looked while it chose each word."""
        return self.step(shifted(sentences), memory, self.begin(memory))[1]

    def search(self, memory: Tensor, *, beam: int, longest: int) -> list[list[int]]:
        """Feed its own words back until `END` or `longest`, keeping the `beam` sentences with the best mean
        log-probability. A beam of 1 is greedy."""
        count, device = len(memory), memory.device
        memory = memory.repeat_interleave(beam, 0)
        state, sentences = self.begin(memory), torch.full((count * beam, 1), START, device=device)
        totals = torch.full((count, beam), -torch.inf, device=device)
        totals[:, 0] = 0  # the others would be copies of the first
        ended = torch.zeros(count * beam, dtype=torch.bool, device=device)
        for turn in range(longest):
            features, _, state = self.step(sentences[:, -1:], memory, state)
            scores = self.logits(features[:, 0]).log_softmax(1)
            scores[:, [PAD, START] if turn else [PAD, START, END]] = -torch.inf
            scores[ended] = -torch.inf
            scores[ended, PAD] = 0
            candidates = totals.view(-1, 1) + scores
            lengths = (sentences != PAD).sum(1, keepdim=True) - ended[:, None].long()
            best = (candidates / lengths).view(count, -1).topk(beam).indices
            totals, words = candidates.view(count, -1).gather(1, best), (best % scores.shape[1]).view(-1)
            parents = (best // scores.shape[1] + torch.arange(count, device=device)[:, None] * beam).view(-1)
            sentences = torch.cat([sentences[parents], words[:, None]], dim=1)
            state, ended = State(*(part[:, parents] for part in state)), ended[parents] | (words == END)
            if ended.all():
                break
        return [[word for word in sentence if word > END] for sentence in sentences[::beam].tolist()]


def shifted(sentences: Tensor) -> Tensor:
    return F.pad(sentences[:, :-1], (1, 0), value=START)
