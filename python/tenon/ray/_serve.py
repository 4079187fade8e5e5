"""A deployment of Ray Serve that runs waiting requests together."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from ray import serve
from starlette.requests import Request
from starlette.responses import Response

from tenon._arguments import by_name
from tenon._arrays import Array
from tenon._engine import Engine
from tenon._errors import Error, InvalidError
from tenon._images import read_image
from tenon._json import to_json
from tenon._pickling import Frozen
from tenon._pipeline import in_channel_order, is_image_input
from tenon._samples import Sample, SampleRunner
from tenon.ray._workers import open_in_worker, resources_for


class Replica:
    def __init__(self, frozen: Frozen, batch_size: int, batch_wait: float) -> None:
        self._engine = open_in_worker(frozen)
        self._runner = SampleRunner(self._engine)
        self._run_together.set_max_batch_size(batch_size)
        self._run_together.set_batch_wait_timeout_s(batch_wait)
        self._counts = {"samples": 0, "batches": 0}

    async def run(self, inputs: Any) -> dict[str, Array]:
        """One sample: arrays by name, or a lone one bare, without the batch's axis."""
        result = await self._run_together(
            by_name(inputs, self._engine.inputs, "input", self._array)
        )
        if isinstance(result, Error):
            raise result
        return dict(result)

    async def status(self) -> dict[str, int]:
        """The replica's threads, and the samples and batches that it has run."""
        return {"threads": self._engine.threads, **self._counts}

    async def __call__(self, request: Request) -> Response:
        try:
            outputs = await self.run(await asyncio.to_thread(self._parse, await request.body()))
            status, record = 200, {name: each.tolist() for name, each in outputs.items()}
        except InvalidError as error:
            status, record = 400, {"error": str(error)}
        return Response(to_json(record), status, media_type="application/json")

    @serve.batch
    async def _run_together(self, samples: list[Sample]) -> list[dict[str, Array] | Error]:
        self._counts["samples"] += len(samples)
        self._counts["batches"] += 1
        # On a thread, so that the next batch gathers meanwhile.
        return await asyncio.to_thread(self._runner.run, samples)

    def _parse(self, body: bytes) -> object:
        (first, *others) = self._engine.inputs
        if is_image_input(first) and not others:
            return in_channel_order(read_image(body), first)
        try:
            return json.loads(body)
        except (RecursionError, ValueError) as error:
            raise InvalidError(f"the body must be JSON, with lists by name: {error}") from error

    def _array(self, name: str, value: object) -> Array:
        """Lists take the input's type, unless that is an integer type that cannot hold them."""
        if isinstance(value, np.ndarray):
            return value
        dtype = next((info.dtype for info in self._engine.inputs if info.name == name), None)
        try:
            given = np.asarray(value)
            array = given.astype(dtype or given.dtype)
        except (OverflowError, TypeError, ValueError) as error:
            raise InvalidError(f"input {name!r} is not an array: {error}") from error
        if given.dtype.kind not in "biuf" or (array.dtype.kind != "f" and (array != given).any()):
            raise InvalidError(f"input {name!r} must hold numbers of the type {dtype}")
        return array


def deployment(
    engine: Engine,
    *,
    cpus: float = 1,
    gpus: float | None = None,
    batch_size: int = 8,
    batch_wait: float = 0.005,
    options: Mapping[str, Any] | None = None,
) -> Any:
    """An application for `ray.serve.run`.

    Args:
        cpus: For each replica, which runs as many threads.
        gpus: For each replica. By default 1 for an engine on a GPU.
        batch_size: The most requests that run together.
        batch_wait: The most seconds for which a request waits for others.
        options: For `ray.serve.deployment`, such as `num_replicas`.
    """
    SampleRunner(engine)  # A model that cannot serve is refused here, and not in each replica.
    frozen = Frozen.of(engine)
    settings = {"name": "Tenon", "max_ongoing_requests": 2 * batch_size, **(options or {})}
    resources = resources_for(frozen, cpus, gpus) | settings.pop("ray_actor_options", {})
    served = serve.deployment(Replica, ray_actor_options=resources, **settings)
    return served.bind(frozen, batch_size, batch_wait)
