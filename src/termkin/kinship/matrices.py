"""Relations as sparse matrices, whose products follow one relation after another."""

from typing import TypeAlias

import numpy as np
from scipy import sparse

from termkin.arrays import Floats, Ints, Ragged

Matrix: TypeAlias = sparse.csr_array


def matrix(lists: Ragged, width: int | None = None) -> Matrix:
    """A 1 for each value of each list. It is square, unless a `width` is given."""
    shape = len(lists), len(lists) if width is None else width
    found = Matrix((np.ones(len(lists.values), bool), np.array(lists.values), np.array(lists.offsets)), shape)
    found.sum_duplicates()
    return found.astype(np.float32)


def linking(ones: Ints, others: Ints, count: int) -> Matrix:
    return matrix(Ragged.from_pairs(ones, others, count))


def listed(rows: Matrix) -> Ragged:
    """The columns that each row has."""
    return Ragged(rows.indptr, rows.indices)


def followed(lists: Ragged, further: Ragged) -> Ragged:
    """For each list, the further lists of its values, one after another."""
    taken = further.take(lists.values)
    return Ragged(taken.offsets[lists.offsets], taken.values)


def without_diagonal(square: sparse.sparray) -> Matrix:
    return Matrix(square - sparse.diags_array(square.diagonal()))


def few(relation: sparse.sparray, most: int) -> Matrix:
    """With ones for values, and the longer rows emptied."""
    lists = listed(Matrix(relation > 0))
    return matrix(lists.where((lists.lengths <= most)[lists.rows]), relation.shape[1])


def averaging(weights: sparse.sparray) -> Matrix:
    """Each row summing to 1, or to 0."""
    return Matrix(sparse.diags_array(1 / weights.sum(axis=1).clip(1e-30)) @ weights)


def with_mates(rows: Matrix, classes: Ints, mates: Ints) -> Matrix:
    """The rows of those classes, each joined with its mate's."""
    return rows[classes].maximum(rows[np.where(mates[classes] >= 0, mates[classes], classes)])


def in_order(values: sparse.sparray) -> Matrix:
    """Cells are found by bisection only in a matrix that is known to be sorted."""
    rows = values.tocsr()
    return rows if rows.has_canonical_format else rows.sorted_indices()


def cells(values: sparse.sparray, rows: Ints, columns: Ints) -> Floats:
    found: Floats = in_order(values)[rows, columns] if len(rows) else np.zeros(0)
    return found


def overlap(first: Matrix, a: Ints, second: Matrix, b: Ints) -> Floats:
    """The inner product of each pair of rows."""
    shared: Floats = (first[a] * second[b]).sum(axis=1)
    return shared
