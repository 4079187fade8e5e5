"""`--device=cuda` runs the tests that are marked `every_device` or `gpu`, on that device."""

import functools
import os

import pytest

import devices
import tenon
from tenon import _core


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", help="cpu, cuda or cuda:N")


def pytest_configure(config):
    devices.current = config.getoption("--device")


def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        if item.get_closest_marker("gpu"):
            return devices.on_gpu()
        return not devices.on_gpu() or item.get_closest_marker("every_device")

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


@pytest.fixture(scope="session", autouse=True)
def _device(tmp_path_factory):
    """Makes the device the default of `tenon.load`, and keeps kernels out of the user's cache."""
    original = tenon.load

    @functools.wraps(original)
    def load(model, device=devices.current, *arguments, **keywords):
        return original(model, device, *arguments, **keywords)

    with pytest.MonkeyPatch.context() as patch:
        if "TENON_CACHE_DIR" not in os.environ:
            # One level up, which parallel workers share.
            patch.setenv("TENON_CACHE_DIR", str(tmp_path_factory.getbasetemp().parent / "tenon"))
        if devices.on_gpu():
            if reason := _core.why_no_gpu(devices.index()):
                pytest.skip(reason)
            patch.setattr(tenon, "load", load)
        yield
