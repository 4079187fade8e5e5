"""Times whole applications on Tenon and on ONNX Runtime, and checks that their results agree."""

import argparse

from bench.applications import call, frame, libraries

_COMPARISONS = {
    "call": call.compare,
    "frame": frame.compare,
    "rapidocr": libraries.compare_rapidocr,
    "ultralytics": libraries.compare_ultralytics,
}

parser = argparse.ArgumentParser(prog="python -m bench.applications", description=__doc__)
parser.add_argument("application", choices=_COMPARISONS)
_COMPARISONS[parser.parse_args().application]()
