"""The pretrained models that training starts from."""

import shutil
from collections import Counter
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch.nn import functional
from transformers import AutoModel, AutoTokenizer

from termkin.encoders.model_folder import MAX_TOKENS
from termkin.errors import InputError
from termkin.retrieval.gpu import torch_device


class Pretrained:
    """`seed` decides any weights that the model lacks, such as those of a new head."""

    def __init__(self, name: str, device: str, kind: Any = AutoModel, seed: int = 0, **config: int) -> None:
        self.name, self.device = name, torch_device(device)
        try:
            with torch.random.fork_rng(devices=[]):
                torch.manual_seed(seed)
                network = kind.from_pretrained(
                    name,
                    use_safetensors=True,
                    trust_remote_code=False,
                    ignore_mismatched_sizes=True,
                    **config,
                )
            self.padding_tokenizer: Any = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"{name}: not a folder with safetensors weights, nor a model that the hub could supply"
            ) from error
        if network.config.is_encoder_decoder or self.padding_tokenizer.pad_token is None:
            raise InputError(f"{name}: the base model must be an encoder")
        self.network = network.to(self.device, torch.float32).eval()
        self.longest = min(MAX_TOKENS, getattr(network.config, "max_position_embeddings", MAX_TOKENS))

    def save(self, folder: Path, length: int) -> None:
        self.padding_tokenizer.model_max_length = length
        self.padding_tokenizer.save_pretrained(folder)
        self.network.save_pretrained(folder)
        for weights in folder.glob("model*.safetensors"):  # The library lets only their owner read them.
            shutil.copymode(folder / "config.json", weights)


class BaseModel(Pretrained):
    """One with BERT's architecture, which is what termkin can run without PyTorch."""

    def __init__(self, name: str, device: str, kind: Any = AutoModel, seed: int = 0, **config: int) -> None:
        super().__init__(name, device, kind, seed, **config)
        if self.network.config.model_type != "bert":
            raise InputError(f"{name}: the base model must have BERT's architecture")
        self.tokenizer = Tokenizer.from_str(self.padding_tokenizer.backend_tokenizer.to_str())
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
