"""An engine inside one of Ray's workers."""

from dataclasses import replace

import ray

from tenon._engine import Engine
from tenon._pickling import Frozen, thaw


def resources_for(frozen: Frozen, cpus: float, gpus: float | None) -> dict[str, float]:
    usual_gpus = 0 if frozen.settings.device == "cpu" else 1
    return {"num_cpus": cpus, "num_gpus": usual_gpus if gpus is None else gpus}


def open_in_worker(frozen: Frozen) -> Engine:
    """With a thread for each CPU that Ray has granted, and on the GPU that it has made visible."""
    granted = ray.get_runtime_context().get_assigned_resources().get("CPU", 1)
    device = frozen.settings.device.partition(":")[0]
    settings = replace(frozen.settings, device=device, threads=max(1, int(granted)))
    return thaw(replace(frozen, settings=settings))
