"""What `--method` and `--model` select."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Self

from termkin.encoders.models import MANIFEST, SHIPPED, Model
from termkin.encoders.protocol import Encoder
from termkin.encoders.static import StaticEncoder
from termkin.encoders.transformer import TransformerEncoder
from termkin.errors import InputError
from termkin.ontology import Ontology
from termkin.ranking.ranker import Ranker
from termkin.retrieval.index import StaticIndex
from termkin.retrieval.similarity import Cosine, Levenshtein, Similarity
from termkin.retrieval.tfidf import TfIdf

METHODS = ("default", "fast", "static", "tfidf", "levenshtein")


@dataclass(frozen=True)
class Method:
    """`model` is one that termkin trained, and `outside` names any other."""

    name: str
    model: Model | None
    outside: str | None = None
    pooling: str | None = None
    device: str = "cpu"

    @classmethod
    def choose(cls, name: str, model: str | PathLike[str] | None, pooling: str | None, device: str) -> Self:
        name = name.lower()
        if name not in METHODS:
            raise InputError(f"{name}: not a method; choose from {', '.join(METHODS)}")
        is_outside = model is not None and not (Path(model) / MANIFEST).exists()
        if pooling and not is_outside:
            raise InputError("pooling applies only to a Hugging Face or ONNX model, given as the model")
        if device != "cpu" and not is_outside:
            if name in ("tfidf", "levenshtein"):
                raise InputError(f"the method {name} runs only on the CPU")
            from termkin.retrieval.gpu import torch_device

            torch_device(device)
        if model is None:
            return cls(name, Model.open(SHIPPED), device=device)
        own = None if is_outside else Model.open(Path(model))
        if name in ("tfidf", "levenshtein") or (name != "default" and not (own and own.kind == "ranker")):
            raise InputError(f"{model}: this model cannot be combined with the method {name}")
        return cls(name, own, str(model) if is_outside else None, pooling, device)

    def __str__(self) -> str:
        if self.model is None or self.model.folder != SHIPPED:
            return (
                Path(self.outside).name
                if self.outside
                else f"{self.name} with {self.model and self.model.folder.name}"
            )
        return self.name

    def ranker(self) -> Ranker | None:
        """None for the methods that only measure similarity."""
        if self.model and self.model.kind == "ranker" and self.name in ("default", "fast"):
            return Ranker(self.model, cascade=self.name == "default")
        return None

    def encoder(self) -> Encoder | None:
        """What gives the vectors that names are searched by. None for the methods that compare letters."""
        if self.name in ("tfidf", "levenshtein"):
            return None
        if self.model is None:
            from termkin.encoders.outside import load_outside_encoder

            return load_outside_encoder(str(self.outside), pooling=self.pooling, device=self.device)
        if self.model.kind == "transformer":
            return TransformerEncoder(self.model)
        is_ranker = self.model.kind == "ranker"
        return StaticEncoder(Model.open(self.model.folder / "static") if is_ranker else self.model)

    def similarity(self, ontology: Ontology) -> Similarity:
        if (encoder := self.encoder()) is None:
            return TfIdf(ontology) if self.name == "tfidf" else Levenshtein(ontology)
        return (
            StaticIndex(ontology, encoder)
            if isinstance(encoder, StaticEncoder)
            else Cosine(ontology, encoder)
        )
