"""Masked diffusion on the characters of a text file: `python examples/characters.py FILE`."""

from argparse import ArgumentParser
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from diffusion.core.hardware import choose_hardware
from diffusion.schedules import make_keep_schedule
from diffusion.settings import TrainSettings
from diffusion.tokens import TokenObjective, build_forward_process, sample_tokens
from diffusion.training import Objective, Trainer

LENGTH, WIDTH = 48, 64


@dataclass
class Characters:
    """A tokenizer needs only a length and a mask."""

    alphabet: list[str]

    @property
    def mask_token_id(self) -> int:
        return len(self.alphabet)

    def __len__(self) -> int:
        return len(self.alphabet) + 1


class Network(nn.Module):
    """Any module will do that maps ids (B, L) and times (B,) to logits (B, L, V)."""

    def __init__(self, vocabulary: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(vocabulary, WIDTH)
        self.layers = nn.ModuleList(nn.Conv1d(WIDTH, WIDTH, 7, padding=3) for _ in range(3))
        self.head = nn.Linear(WIDTH, vocabulary)

    def forward(self, ids: Tensor, t: Tensor) -> Tensor:
        h = self.embed(ids).mT
        for layer in self.layers:
            h = h + layer(h).relu()
        logits: Tensor = self.head(h.mT)
        return logits


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="UTF-8 text")
    parser.add_argument("--steps", type=int, default=2000, help="of training")
    options = parser.parse_args()
    try:
        text = " ".join(options.file.read_text("utf-8-sig").split())
    except (OSError, UnicodeError) as error:
        parser.error(f"cannot read {options.file} as UTF-8 text: {error}")
    if len(text) < LENGTH:
        parser.error(f"{options.file} must hold {LENGTH} characters or more")

    tokenizer = Characters(sorted(set(text)))
    id_of = {character: index for index, character in enumerate(tokenizer.alphabet)}
    windows = torch.tensor([id_of[character] for character in text]).unfold(0, LENGTH, 1)
    schedule = make_keep_schedule("log_linear")
    process = build_forward_process({"name": "absorbing"}, tokenizer, schedule)

    torch.manual_seed(0)
    network, loss = Network(len(tokenizer)), TokenObjective(process)
    settings = TrainSettings(steps=options.steps, batch_size=32)
    objective = Objective(loss.corrupt, loss.loss)
    Trainer(network, objective, [windows], settings, hardware=choose_hardware("cpu")).fit()
    for ids in sample_tokens(network, process, (8, LENGTH), steps=200).tolist():
        print("".join(tokenizer.alphabet[index] for index in ids))


if __name__ == "__main__":
    main()
