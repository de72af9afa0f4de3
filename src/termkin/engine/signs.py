"""Plain signs for or against each candidate, which the rules in `decide` act on."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from termkin.arrays import Bools, Columns, Ints
from termkin.ontology import Scope
from termkin.ranking.features import SCOPES
from termkin.ranking.name_cues import NameCues
from termkin.ranking.ranker import Ranking
from termkin.retrieval.index import StaticIndex
from termkin.retrieval.similarity import lower_case
from termkin.text.cues import about_treatment, is_acronym


@dataclass(frozen=True, eq=False)
class Signs:
    """Matrices of texts by candidates, apart from `acronym`. `scope` is that of a name equal to the text."""

    is_label: Bools
    verbatim: Bools
    identical: Bools
    scope: Ints
    contradicted: Bools
    denied: Bools
    about_relatives: Bools
    about_treatment: Bools
    acronym: Bools

    @property
    def mistaken(self) -> Bools:
        return self.contradicted | self.denied | self.about_relatives | self.about_treatment

    @classmethod
    def of(cls, ranking: Ranking, index: StaticIndex) -> Self:
        queries, candidates, columns = ranking.queries, ranking.candidates, ranking.features.columns
        scope = np.where(candidates.valid, candidates.identical[..., 0], candidates.NO_SCOPE)
        differs = scope == candidates.NO_SCOPE
        names, cues = index.names, index.derived(NameCues)
        spelled, labels = names.string_of[candidates.name], index.labels[candidates.terms]

        def only_in_text(in_text: Bools, in_names: Bools) -> Bools:
            found: Bools = in_text.reshape(-1, 1) & ~in_names[spelled] & ~in_names[labels] & differs
            return found

        # Capitals alone prove nothing: "ACNE" is a word, and "copd" is not.
        acronyms = is_acronym(
            pl.concat([queries.texts, names.ontology.names["text"][candidates.name[~differs]]])
        ).to_numpy()
        written, is_label = np.zeros_like(differs), scope == SCOPES[Scope.LABEL]
        written[~differs] = acronyms[len(queries) :]
        is_word, is_initials = (~differs & ~written).any(axis=1), written.any(axis=1)
        is_plain_label = (is_label & ~written).any(axis=1)
        # Labels that normalise alike, such as "CD4- cell" and "CD4 cell", differ as written.
        verbatim = is_label & (is_label.sum(axis=1, keepdims=True) > 1)
        if verbatim.any():
            as_written = lower_case(names.ontology.terms["label"][candidates.terms[verbatim]])
            verbatim[verbatim] = as_written.eq_missing(lower_case(queries.texts[np.nonzero(verbatim)[0]]))
        mostly_denied = columns["name_ruled_out"] > np.maximum(
            0.1, 0.4 * (1 - columns["name_weight_missed_share"])
        )
        return cls(
            is_label=is_label,
            verbatim=verbatim,
            identical=~differs,
            scope=scope,
            contradicted=columns["name_contradicts"] & differs,
            denied=(mostly_denied | columns["name_negates"]) & differs,
            about_relatives=only_in_text(columns["text_about_relatives"], cues.about_relatives),
            about_treatment=only_in_text(
                about_treatment(queries.normalised).to_numpy(), cues.about_treatment
            ),
            acronym=(is_initials & ~is_plain_label) | (acronyms[: len(queries)] & ~is_word),
        )


def says_less(columns: Columns) -> Bools:
    """Where the name lacks a type that the text gives, as "hepatitis" does for "hepatitis E"."""
    less: Bools = columns["name_omits"] & (columns["segment_is_exact"] == 0)
    return less


def says_more(columns: Columns) -> Bools:
    """Where both the name and the label give a side, a direction or a number on which the text is silent."""
    name, label = (columns[f"{side}_assumes"] | columns[f"{side}_adds_number"] for side in ("name", "label"))
    more: Bools = (
        name & label & (columns["name_weight_missed_share"] > 0.05) & (columns["segment_is_exact"] == 0)
    )
    return more
