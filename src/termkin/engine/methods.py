"""What `--method` and `--model` select."""

from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from termkin.encoders.cross import CrossEncoder
from termkin.encoders.headed import HeadedEncoder
from termkin.encoders.models import MANIFEST, SHIPPED, Model
from termkin.encoders.protocol import Encoder
from termkin.encoders.static import StaticEncoder
from termkin.encoders.transformer import TransformerEncoder
from termkin.errors import InputError
from termkin.formats.files import File
from termkin.ontology import Ontology
from termkin.ranking.effort import EFFORTS
from termkin.ranking.ranker import Ranker
from termkin.retrieval.index import StaticIndex
from termkin.retrieval.searches import Lettered
from termkin.retrieval.similarity import Cosine, Levenshtein, Similarity
from termkin.storage import digest, file_digest

_LETTERED = ("tfidf", "levenshtein")
METHODS = (*EFFORTS, "static", *_LETTERED)


@dataclass(frozen=True)
class Method:
    """`model` is one that termkin trained, and `outside` names any other."""

    name: str
    model: Model | None
    outside: str | None = None
    pooling: str | None = None
    device: str = "cpu"

    @classmethod
    def choose(cls, name: str, model: File | None, pooling: str | None, device: str) -> Self:
        name = name.lower()
        if name not in METHODS:
            raise InputError(f"{name}: not a method; choose from {', '.join(METHODS)}")
        is_outside = model is not None and not (Path(model) / MANIFEST).exists()
        if pooling and not is_outside:
            raise InputError("pooling applies only to a Hugging Face or ONNX model, given as the model")
        if device.lower() == "gpu":
            raise InputError(f"{device}: name the kind of GPU, which is cuda for NVIDIA's")
        if device != "cpu" and name in _LETTERED:
            raise InputError(f"the method {name} runs only on the CPU")
        if model is None:
            return cls(name, Model.open(SHIPPED), device=device)
        own = None if is_outside else Model.open(Path(model))
        if name in _LETTERED or (name != "default" and not (own and own.kind == "ranker")):
            raise InputError(f"{model}: this model cannot be combined with the method {name}")
        return cls(name, own, str(model) if is_outside else None, pooling, device)

    def portable(self) -> Self:
        """For a process that has another working folder, and may have termkin installed elsewhere."""
        if self.model is None:
            path = Path(str(self.outside)).expanduser()
            return replace(self, outside=str(path.absolute()) if path.exists() else self.outside)
        folder = Path() if self.model.folder == SHIPPED else self.model.folder.absolute()
        return replace(self, model=replace(self.model, folder=folder))

    def here(self) -> Self:
        """A `portable` method, with this machine's copy of its model."""
        if self.model is None:
            return self
        own = Model.open(SHIPPED / self.model.folder)
        if own.fingerprint != self.model.fingerprint:
            raise InputError(f"{own.folder}: a worker has another model there")
        return replace(self, model=own)

    @property
    def is_ranked(self) -> bool:
        return bool(self.model and self.model.kind == "ranker" and self.name in EFFORTS)

    @property
    def fingerprint(self) -> str:
        """Changes whenever the answers would."""
        if self.model is None:
            return digest(self._outside_encoder.fingerprint, self.device)
        manifests = sorted(self.model.folder.glob(f"**/{MANIFEST}"))
        return digest(self.name, self.device, *map(file_digest, manifests))

    @cached_property
    def _outside_encoder(self) -> Encoder:
        from termkin.encoders.outside import load_outside_encoder

        return load_outside_encoder(str(self.outside), pooling=self.pooling, device=self.device)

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
        return Ranker(self.model, EFFORTS[self.name]) if self.model and self.is_ranked else None

    def encoder(self) -> Encoder | None:
        """What gives the vectors that names are searched by. None for the methods that compare letters."""
        if self.name in _LETTERED:
            return None
        if self.model is None:
            return self._outside_encoder
        if self.model.kind == "transformer":
            return TransformerEncoder(self.model)
        if self.model.kind == "similarity":
            return HeadedEncoder(self.model)
        is_static = self.model.kind == "static"
        return StaticEncoder(self.model if is_static else Model.open(self.model.folder / "static"))

    def second_stage(self) -> CrossEncoder | None:
        """What scores again the pairs that the encoder finds."""
        return CrossEncoder(self.model) if self.model and self.model.kind == "distance" else None

    def lettered(self, ontology: Ontology) -> Lettered:
        """For the methods that have no encoder."""
        from termkin.retrieval.tfidf import TfIdf

        return TfIdf(ontology) if self.name == "tfidf" else Levenshtein(ontology)

    def similarity(self, ontology: Ontology, cluster: str | None = None) -> Similarity:
        if (encoder := self.encoder()) is None:
            return self.lettered(ontology)
        if isinstance(encoder, StaticEncoder):
            return StaticIndex(ontology, encoder, self.device, cluster)
        # An outside model may run on a device that only ONNX Runtime knows.
        is_shared = self.model or (self.device.startswith("cuda") and find_spec("torch"))
        return Cosine(ontology, encoder, self.device if is_shared else "cpu", cluster)
