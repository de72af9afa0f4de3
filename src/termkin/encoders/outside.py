"""Other people's models, as encoders."""

from importlib.metadata import entry_points
from os import fspath
from pathlib import Path

from termkin.encoders import word_vectors
from termkin.encoders.model_folder import ModelFolder
from termkin.encoders.pooling import Pooling
from termkin.encoders.pretrained import PretrainedEncoder
from termkin.encoders.protocol import Encoder
from termkin.errors import InputError, MissingExtraError
from termkin.formats.files import File

_FILE_SUFFIXES = {".bin", ".bz2", ".gz", ".txt", ".vec", ".xz", ".zip"}


def load_outside_encoder(model: File, *, pooling: str | None = None, device: str = "cpu") -> Encoder:
    """Load a word-vector file, a spaCy pipeline, or a Hugging Face, sentence-transformers or ONNX model.

    `model` is a path, the name of an installed spaCy pipeline, or a name on the Hugging Face hub, tried
    in that order. `pooling` names a `Pooling`, and is the model's own by default.
    """
    name = fspath(model)
    chosen = Pooling.parse(pooling) if pooling else None
    try:
        return _load(name, chosen, device, may_be_name=isinstance(model, str))
    except MissingExtraError:
        raise
    except Exception as error:  # Each library has its own types of failure, some of them plain Exception.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{name}: {cause.removeprefix(f'{name}: ')}") from error


def _load(name: str, pooling: Pooling | None, device: str, *, may_be_name: bool) -> Encoder:
    path = Path(name).expanduser()
    if path.is_file() and path.suffix != ".onnx":
        return word_vectors.from_file(path, pooling or Pooling.MEAN)
    if (path / "config.cfg").is_file():
        return word_vectors.from_spacy(path, pooling or Pooling.MEAN)
    if path.exists():
        return PretrainedEncoder(ModelFolder.at(path), pooling, device)
    if not may_be_name or name.startswith(".") or path.suffix in _FILE_SUFFIXES:
        raise InputError("no such file or folder")
    if entry_points(group="spacy_models", name=name):
        return word_vectors.from_spacy(name, pooling or Pooling.MEAN)
    return PretrainedEncoder(ModelFolder.from_hub(name), pooling, device)
