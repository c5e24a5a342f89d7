"""How much a note bears on a task.

An allergy is only faintly like a recipe, and to miss it costs more than to show it needlessly. So
the bar is low, and it also counts that both are about one field of life.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from ai_sdk.memory.embedding import Embedder, Vectors, cosines
from ai_sdk.memory.models import DEFAULT_MODEL, MULTILINGUAL_MODEL

RELEVANT = 0.045
_SAME_FIELD = 0.1
_IN_FIELD = 0.15  # a cosine of the two default models; others have their own scales
_FIELDS = (
    "food, cooking and meals", "health, illness and medicine", "travel, flights and hotels",
    "meetings and the calendar", "emails and letters", "money, payments and invoices",
    "shopping, orders and returns", "family and children", "home and where one lives",
    "cars and driving", "sport and exercise", "programming and databases", "servers and networks",
    "films, music and books", "school and studying", "job and colleagues", "pets and animals",
    "clothes and sizes", "weather", "law and contracts", "science and mathematics",
    "history and geography", "languages and translation", "images and files",
    "gifts and celebrations",
)  # fmt: skip


def relevance(embedder: Embedder, notes: Vectors, task: Vectors) -> list[float]:
    scores = (cosines(notes, task) - embedder.unrelated) / (1 - embedder.unrelated)
    if embedder.name in (DEFAULT_MODEL, MULTILINGUAL_MODEL):
        scores = np.where(
            _share_field(embedder.name, notes, task), scores.clip(0) + _SAME_FIELD, scores
        )
    return list(scores.tolist())


def _share_field(model: str, notes: Vectors, task: Vectors) -> NDArray[np.bool_]:
    """For each note, whether the task's field is one of its own first two."""
    fields = _field_vectors(model)
    field = cosines(fields, task).argmax()
    nearness = np.stack([cosines(notes, vector) for vector in fields])
    is_among_first = (nearness > nearness[field]).sum(axis=0) < 2
    is_in_field = np.minimum(nearness[field], cosines(fields[field], task)) > _IN_FIELD
    return np.asarray(is_among_first & is_in_field)


@functools.cache
def _field_vectors(model: str) -> Vectors:
    return Embedder(model)(_FIELDS)
