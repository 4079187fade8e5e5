"""JSON that any parser takes."""

import json
import math
from collections.abc import Mapping


def to_json(record: object) -> str:
    """In ASCII. JSON has no NaN or infinity, so those become null."""
    return json.dumps(_finite(record))


def _finite(value: object) -> object:
    if isinstance(value, Mapping):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
