"""Training an encoder from ontologies and curated mappings, into a model folder."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Literal

from termkin.encoders.models import Model
from termkin.errors import needs_extra
from termkin.learning.triples import Triples
from termkin.ranking.popularity import Popularity
from termkin.storage import digest
from termkin.training.folders import CHECKPOINT, check_folder, write_card
from termkin.training.material import Material

with needs_extra("train"):
    from termkin.training.base_model import BaseModel
    from termkin.training.contrastive import Contrastive
    from termkin.training.loop import train
    from termkin.training.static import StaticLearner, new_table
    from termkin.training.transformer import TransformerLearner

_SCHEDULES = {
    "static": Contrastive(
        steps=5000,
        batch_size=1024,
        rate=6e-3,
        scale=12,
        shares={"synonym": 0.48, "loose": 0.1, "parent": 0.28, "definition": 0.08, "curated": 0.06},
    ),
    "transformer": Contrastive(
        steps=500,
        batch_size=256,
        rate=1.5e-4,
        scale=16,
        shares={"synonym": 0.38, "loose": 0.14, "parent": 0.33, "definition": 0, "curated": 0.15},
    ),
}
# The transformer's time goes with the number of words, and short names teach as much.
_LONGEST = {"static": 32, "transformer": 8}


def train_encoder(
    material: Material,
    output: Path,
    *,
    base: str,
    kind: Literal["static", "transformer"] = "static",
    weights: Mapping[str, float] | None = None,
    steps: int | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    device: str = "cpu",
) -> Model:
    """Train into the folder `output`. The same call resumes a run that was interrupted."""
    check_folder(output, kind, [base])
    schedule = _SCHEDULES[kind].given(steps, batch_size, seed)
    settings = {"base": base, **asdict(schedule), "weights": dict(weights or {}), **material.describe()}
    triples = Triples(material.ontology, material.curated, material.exclusions, weights or {}, _LONGEST[kind])
    network = BaseModel(base, device)
    learner = (
        StaticLearner(new_table(network, seed), network.tokenizer)
        if kind == "static"
        else TransformerLearner(network)
    )
    run = digest(kind, settings, material.ontology.fingerprint)
    train(learner, partial(schedule.loss, learner, triples), schedule, output, run)
    learner.save(output)
    if kind == "static":
        Popularity.save(output, material.ontology, material.curated["term"])
    write_card(output, kind, settings)
    (output / CHECKPOINT).unlink()
    return Model.seal(output, kind, settings)
