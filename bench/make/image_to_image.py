"""Two networks from images to images, of kinds that torchvision and timm lack."""

from itertools import pairwise

import torch
from torch import Tensor, nn


def _two_layers(inputs: int, outputs: int) -> nn.Module:
    layers: list[nn.Module] = []
    for channels in (inputs, outputs):
        layers += [nn.Conv2d(channels, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    """Three levels down by pooling, and up again by transposed convolutions. Any size will do."""

    def __init__(self, widths: tuple[int, ...] = (24, 48, 96, 192), classes: int = 5) -> None:
        super().__init__()
        self.down = nn.ModuleList(_two_layers(*pair) for pair in pairwise((3, *widths)))
        rising = list(pairwise(reversed(widths)))
        self.enlarge = nn.ModuleList(nn.ConvTranspose2d(*pair, 2, stride=2) for pair in rising)
        self.up = nn.ModuleList(_two_layers(*pair) for pair in rising)
        self.head = nn.Conv2d(widths[0], classes, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for layers in self.down:
            x = layers(nn.functional.max_pool2d(x, 2, ceil_mode=True) if skips else x)
            skips.append(x)
        for enlarge, layers, skip in zip(self.enlarge, self.up, reversed(skips[:-1]), strict=True):
            height, width = map(int, skip.shape[2:])
            x = layers(torch.cat([skip, enlarge(x)[..., :height, :width]], 1))
        x = self.head(x)
        return x


class SuperResolution(nn.Module):
    """Residual blocks at the input's size and then a pixel shuffle, as in EDSR."""

    def __init__(self, width: int = 48, blocks: int = 4, factor: int = 3) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, width, 5, padding=2)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(width, width, 3, padding=1),
                nn.PReLU(width),
                nn.Conv2d(width, width, 3, padding=1),
            )
            for _ in range(blocks)
        )
        self.head = nn.Conv2d(width, 3 * factor**2, 3, padding=1)
        self.factor = factor

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        for block in self.blocks:
            x = x + block(x)
        return nn.functional.pixel_shuffle(self.head(x), self.factor)


NETWORKS = {"unet": UNet, "super-resolution": SuperResolution}
