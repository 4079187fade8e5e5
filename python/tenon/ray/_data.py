"""Batch inference, as a stage of Ray Data."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import ray

from tenon._engine import Engine
from tenon._errors import Error, InvalidError
from tenon._pickling import Frozen
from tenon._samples import SampleRunner
from tenon.ray._workers import open_in_worker, resources_for


class Predictor:
    """What each worker runs. `columns` names the column of each input."""

    def __init__(self, reference: Any, columns: dict[str, str]) -> None:
        self.engine = open_in_worker(ray.get(reference))
        self._runner = SampleRunner(self.engine)
        self._columns = columns

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        names = [info.name for info in self.engine.outputs]
        if missing := [column for column in self._columns.values() if column not in batch]:
            raise InvalidError(f"there is no column {missing[0]!r}; the data has {list(batch)}")
        kept = {key: rows for key, rows in batch.items() if key not in self._columns.values()}
        if taken := [name for name in names if name in kept]:
            raise InvalidError(f"the output {taken[0]!r} would replace a column; rename that first")

        rows = zip(*(batch[column] for column in self._columns.values()), strict=True)
        samples = [dict(zip(self._columns, map(np.asarray, row), strict=True)) for row in rows]
        results = []
        for result in self._runner.run(samples):
            if isinstance(result, Error):
                raise result
            results.append(result)
        return kept | {name: [result[name] for result in results] for name in names}


def predict(
    dataset: Any,
    engine: Engine,
    columns: Mapping[str, str] | str | None = None,
    *,
    cpus: float = 1,
    gpus: float | None = None,
    workers: int | None = None,
    batch_size: int = 32,
) -> Any:
    """A dataset in which the engine's outputs have taken the place of the columns that it reads.

    Args:
        dataset: A `ray.data.Dataset` with one sample in each row.
        columns: The column of each input, or of the only one. By default, that of its name.
        cpus: For each worker, which runs as many threads.
        gpus: For each worker. By default 1 for an engine on a GPU.
        workers: By default, as many as the job can use.
        batch_size: Of so many rows, those of equal shapes run together, if the model has a batch.
    """
    SampleRunner(engine)  # A model that cannot serve is refused here, and not in each worker.
    sources = {info.name: info.name for info in engine.inputs}
    if isinstance(columns, str) and len(sources) == 1:
        columns = dict.fromkeys(sources, columns)
    if isinstance(columns, str) or set(columns or ()) - set(sources):
        raise InvalidError(f"columns must be a dict with keys among the inputs {list(sources)}")
    frozen = Frozen.of(engine)
    return dataset.map_batches(
        Predictor,
        fn_constructor_args=(ray.put(frozen), sources | dict(columns or {})),
        batch_size=batch_size,
        compute=ray.data.ActorPoolStrategy(size=workers),
        **resources_for(frozen, cpus, gpus),
    )
