"""The device that this run of the tests is for, which `--device` sets before they are collected."""

current = "cpu"


def on_gpu() -> bool:
    return current != "cpu"


def index() -> int:
    return int(current.partition(":")[2] or 0)
