"""The pretrained BERT model that both encoders start from."""

from collections import Counter

import torch
from tokenizers import Tokenizer
from torch.nn import functional
from transformers import AutoModel, AutoTokenizer

from termkin.errors import InputError


class BaseModel:
    def __init__(self, name: str, device: str) -> None:
        try:
            self.device = torch.empty(0, device=device).device
        except (RuntimeError, AssertionError) as error:
            raise InputError(f"the device {device!r} is not available") from error
        try:
            self.network = AutoModel.from_pretrained(name, use_safetensors=True).to(self.device).eval()
            self.tokenizer = Tokenizer.from_str(
                AutoTokenizer.from_pretrained(name).backend_tokenizer.to_str()
            )
        except (OSError, ValueError) as error:
            raise InputError(f"{name}: not a model folder, nor a model that the hub could supply") from error
        if self.network.config.model_type != "bert":
            raise InputError(f"{name}: the base model must have BERT's architecture")
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()

    def embed(self, sequences: list[list[int]]) -> torch.Tensor:
        """The mean of the last layer.

        Names are short and uneven, so they are packed end to end, which spends no work on padding.
        """
        order = sorted(range(len(sequences)), key=lambda row: len(sequences[row]))
        counts = Counter(len(sequences[row]) for row in order)

        def by_length(packed: torch.Tensor) -> list[torch.Tensor]:
            parts = torch.split(packed, [length * count for length, count in counts.items()])
            return [
                torch.unflatten(part, 0, (-1, length)) for part, length in zip(parts, counts, strict=True)
            ]

        tokens = torch.tensor([[token for row in order for token in sequences[row]]], device=self.device)
        places = torch.tensor(
            [[at for row in order for at in range(len(sequences[row]))]], device=self.device
        )
        hidden = self.network.embeddings(tokens, torch.zeros_like(tokens), places)[0]
        for layer in self.network.encoder.layer:
            heads = layer.attention.self
            projected = torch.cat([heads.query(hidden), heads.key(hidden), heads.value(hidden)], dim=1)
            attended = [_attend(part, heads.num_attention_heads) for part in by_length(projected)]
            hidden = layer.attention.output(torch.cat(attended), hidden)
            hidden = layer.output(layer.intermediate(hidden), hidden)
        return torch.cat([part.mean(dim=1) for part in by_length(hidden)])[torch.tensor(order).argsort()]


def _attend(projected: torch.Tensor, heads: int) -> torch.Tensor:
    query, key, value = torch.unflatten(projected, 2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
    return functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2).flatten(0, 1)
