"""Runs samples that arrive one by one, together where the model allows."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from tenon._arrays import Array
from tenon._engine import Engine, TensorInfo
from tenon._errors import Error, InvalidError
from tenon._pipeline import is_image_input

Sample = Mapping[str, Array]


class SampleRunner:
    """A sample has an array for each input, without the batch's axis, and so has its result."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._has_batch = {info.name: _has_batch(info) for info in engine.inputs}
        batches = [info.shape[0] for info in engine.inputs if self._has_batch[info.name]]
        if wide := [size for size in batches if isinstance(size, int) and size != 1]:
            raise InvalidError(f"the model's batch is fixed at {wide[0]}; it must be free, or 1")

        def is_batch(dim: int | str) -> bool:
            return any(re.search(rf"(?<!\w){re.escape(str(b))}(?!\w)", str(dim)) for b in batches)

        self._has_rows = {i.name: any(map(is_batch, i.shape[:1])) for i in engine.outputs}
        # Otherwise there is no telling which part of an output belongs to which sample.
        self._stacks = 1 not in batches and all(
            [*self._has_batch.values(), *self._has_rows.values()]
        )

    def run(self, samples: Sequence[Sample]) -> list[dict[str, Array] | Error]:
        """In order. A sample that fails gives its error, and does not harm the others."""
        groups: dict[object, list[int]] = defaultdict(list)
        for index, sample in enumerate(samples):
            kind = frozenset((name, each.dtype, each.shape) for name, each in sample.items())
            groups[kind if self._stacks else index].append(index)
        results: dict[int, dict[str, Array] | Error] = {}
        for indices in groups.values():
            outcomes = self._run_alike([samples[index] for index in indices])
            results.update(zip(indices, outcomes, strict=True))
        return [results[index] for index in range(len(samples))]

    def _run_alike(self, samples: list[Sample]) -> list[dict[str, Array] | Error]:
        feed = {
            name: np.stack([each[name] for each in samples]) if self._has_batch.get(name) else first
            for name, first in samples[0].items()
        }
        try:
            outputs = self._engine.run(feed)
        except Error as error:
            if len(samples) == 1:
                return [error]
        else:
            is_split = {n: self._has_rows[n] and len(a) == len(samples) for n, a in outputs.items()}
            if len(samples) == 1 or all(is_split.values()):
                return [
                    {name: each[row] if is_split[name] else each for name, each in outputs.items()}
                    for row in range(len(samples))
                ]
        return [result for sample in samples for result in self._run_alike([sample])]


def _has_batch(info: TensorInfo) -> bool:
    return len(info.shape) > (3 if is_image_input(info) else 0)
