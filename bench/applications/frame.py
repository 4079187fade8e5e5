"""YOLO11n from a decoded 1080p frame to boxes, beside OpenCV with ONNX Runtime and NumPy."""

from typing import Any

import cv2
import numpy as np
import onnxruntime
import skimage.data

import tenon
from bench.applications.measuring import detector_path, matched
from bench.compare import Array
from bench.turns import Turn, take_turns

_SIDE = 640
# The weights are seeded. This leaves some 70 cells to suppress, as a trained network does; the
# usual 0.25 leaves thousands, which would cost OpenCV more than the network.
_ANSWER = tenon.Detections(min_score=0.7)


def _blob(frame: Any) -> tuple[Array, float, int]:
    """For a frame that is wider than high. Gives the scale and the padding above, too."""
    scale = _SIDE / frame.shape[1]
    small = cv2.resize(frame, (_SIDE, round(frame.shape[0] * scale)))
    top = (_SIDE - len(small)) // 2
    bottom = _SIDE - len(small) - top
    boxed = cv2.copyMakeBorder(small, top, bottom, 0, 0, cv2.BORDER_CONSTANT, value=(114,) * 3)
    return cv2.dnn.blobFromImage(boxed, 1 / 255, swapRB=True), scale, top


def _usual_way(session: Any, frame: Any) -> Array:
    blob, scale, top = _blob(frame)
    ((cells,),) = session.run(None, {"image": blob})
    cells = cells[:, cells[4:].max(0) > _ANSWER.min_score].T
    scores, classes, sizes = cells[:, 4:].max(1), cells[:, 4:].argmax(1), cells[:, 2:4]
    starts = cells[:, :2] - sizes / 2
    kept = cv2.dnn.NMSBoxesBatched(
        np.hstack([starts, sizes]), scores, classes, _ANSWER.min_score, _ANSWER.max_overlap
    )[: _ANSWER.count]
    corners = (np.hstack([starts, starts + sizes]) - (0, top, 0, top)) / scale
    corners = corners.clip(0, frame.shape[1::-1] * 2)
    rows: Array = np.column_stack([corners, scores, classes])[kept]
    return rows


def compare() -> None:
    path = detector_path()
    frame = cv2.resize(skimage.data.astronaut()[..., ::-1], (1920, 1080))
    network = tenon.load(path)
    image = tenon.ImageInput(fit="letterbox", channels="bgr")
    whole = tenon.load(path, image=image, answer=_ANSWER)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = whole.threads
    session = onnxruntime.InferenceSession(path, options)

    ours, theirs = np.column_stack(list(whole.run(frame).values())), _usual_way(session, frame)
    print(f"{matched(ours, theirs, 1)} of Tenon's {len(ours)} boxes are among their {len(theirs)}")
    blob = _blob(frame)[0]
    works = {
        "OpenCV, ONNX Runtime and NumPy": lambda: _usual_way(session, frame),
        "Tenon": lambda: whole.run(frame),
        "Tenon, the network alone": lambda: network.run(blob),
    }
    theirs_whole, ours_whole, ours_network = works
    # Neighbouring turns see the machine at one speed, so their ratio is steadier than their times.
    for first, second, turn in (
        (theirs_whole, ours_whole, Turn(runs=3, rest=0.1)),
        (ours_whole, ours_network, Turn()),
    ):
        rounds = np.array(take_turns({name: works[name] for name in (first, second)}, 31, turn))
        times = np.median(rounds, 0) * 1e3
        ratio = np.median(rounds[:, 0] / rounds[:, 1])
        print(f"{first}: {times[0]:.1f} ms. {second}: {times[1]:.1f} ms. Ratio: {ratio:.2f}")
