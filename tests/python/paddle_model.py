"""Saves a small PaddlePaddle model in the folder given, with its own outputs for two inputs.

It is a program, since the format that Paddle saves is chosen by a variable that it reads once.
"""

import sys
from pathlib import Path

import numpy as np
import paddle
from paddle import nn
from paddle.nn import functional


class Segmenter(nn.Layer):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2D(3, 8, 3, stride=2, padding=1)
        self.norm = nn.BatchNorm2D(8)
        self.depthwise = nn.Conv2D(8, 8, 3, padding=1, groups=8)
        self.gate = nn.Conv2D(8, 8, 1)
        self.head = nn.Conv2D(8, 4, 1)

    def forward(self, image):
        x = functional.hardswish(self.norm(self.stem(image)))
        x = x * functional.hardsigmoid(self.gate(functional.adaptive_avg_pool2d(x, 1)))
        x = functional.interpolate(x, scale_factor=2, mode="bilinear")
        x = self.head(functional.hardswish(self.depthwise(x)))
        aligned = functional.interpolate(x, size=[9, 13], mode="bilinear", align_corners=True)
        return x, aligned, functional.interpolate(x, size=[1, 5], mode="bilinear")


def main(folder: Path) -> None:
    paddle.seed(0)
    generator = np.random.default_rng(0)
    model = Segmenter()
    model.eval()
    spec = paddle.static.InputSpec([None, 3, None, None], "float32", "image")
    paddle.jit.save(model, str(folder / "inference"), [spec])
    for index, shape in enumerate([(1, 3, 16, 16), (2, 3, 11, 14)]):
        image = generator.normal(0, 2, shape).astype(np.float32)
        outputs = [output.numpy() for output in model(paddle.to_tensor(image))]
        np.savez(folder / f"case{index}.npz", image, *outputs)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
