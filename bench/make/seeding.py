"""Seeded weights that behave like trained ones.

A freshly built network is a poor test: its signal dies out or explodes, and its zero biases,
gains and heads hide whole branches. Here every parameter is random, and one forward pass over
photographs gives every layer an output of about unit size.
"""

import copy

import torch
from torch import Tensor, nn

from bench.compare import TOLERANCE, Splitter, relative_error, whole, worst


def _randomise(network: nn.Module) -> None:
    for module in network.modules():
        for name, parameter in module.named_parameters(recurse=False):
            if not parameter.requires_grad or name == "logit_scale":
                continue  # These are constants of the architecture.
            if name == "layer_scale":
                parameter.uniform_(0.2, 0.5)
            elif parameter.ndim > 1:
                parameter.normal_(0, parameter[0].numel() ** -0.5)
            elif name == "weight":
                parameter.uniform_(0.5, 1.0)
            elif isinstance(module, nn.BatchNorm2d):
                # With half of all units switched off, each random normalised layer amplifies
                # rounding errors by about 1.2. A positive bias brings that close to 1.
                parameter.normal_(0.7, 0.3)
            else:
                parameter.normal_(0, 0.1)


def _take_statistics(norm: nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
    variance, mean = torch.var_mean(inputs[0], dim=(0, 2, 3))
    norm.running_mean = mean
    # A channel that hardly varies over a few photographs must not get a huge gain.
    norm.running_var = variance + 0.05 * inputs[0].square().mean()


def _rescale(layer: nn.Conv2d | nn.Linear, _: tuple[Tensor], output: Tensor) -> Tensor:
    size = output.square().mean().sqrt()
    for parameter in layer.parameters():
        parameter /= size
    return output / size


def seed(network: nn.Module, photographs: Tensor) -> None:
    torch.manual_seed(0)
    network.eval()
    hooks = []
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            hooks.append(module.register_forward_pre_hook(_take_statistics))
        elif isinstance(module, nn.Conv2d | nn.Linear) and module.weight.requires_grad:
            hooks.append(module.register_forward_hook(_rescale))
    with torch.no_grad():
        _randomise(network)
        network(photographs)
    for hook in hooks:
        hook.remove()


def check_conditioning(network: nn.Module, photographs: Tensor, split: Splitter = whole) -> None:
    """Raises unless rounding moves the output far less, and the input far more, than is allowed."""
    with torch.no_grad():
        first, second = (network(photograph[None]).numpy() for photograph in photographs[:2])
        exact = copy.deepcopy(network).double()(photographs[:1].double()).float().numpy()
    rounding = worst({"output": first}, {"output": exact}, split)
    if rounding.error > TOLERANCE / 10:
        raise ValueError(f"rounding to fp32 alone moves {rounding.part} by {rounding.error:.1e}")
    for label, part in split(first).items():
        if (change := relative_error(split(second)[label], part)) < TOLERANCE * 10:
            raise ValueError(f"another photograph moves {label or 'output'} by only {change:.1e}")
