"""The network that reads lettering."""

from pathlib import Path

import torch
from alphabet import ALPHABET, FAMILIES, HEIGHT, RULES, SLANTS, WEIGHTS
from torch import Tensor, nn

# The outputs for one frame: a class of character, then each kind of style.
HEADS = (len(ALPHABET) + 1, len(WEIGHTS), len(FAMILIES), len(SLANTS), len(RULES))
CHANNELS = 160

Sides = tuple[int, int]


def layer(
    channels: Sides, kernel: Sides, stride: Sides, padding: Sides, dilation: int = 1
) -> nn.Sequential:
    convolution = nn.Conv2d(*channels, kernel, stride, padding, (1, dilation), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(channels[1]), nn.ReLU())


class Network(nn.Module):
    """Only convolutions, so that a frame depends on no more than a few letters to either side."""

    def __init__(self) -> None:
        super().__init__()
        self.shapes = nn.Sequential(
            layer((1, 24), (4, 4), (2, 2), (1, 1)),
            layer((24, 48), (3, 3), (2, 1), (1, 1)),
            layer((48, 80), (3, 4), (2, 2), (1, 1)),
            layer((80, 80), (3, 3), (1, 1), (1, 1)),
            layer((80, CHANNELS), (HEIGHT // 8, 1), (1, 1), (0, 0)),
        )
        self.context = nn.ModuleList(
            layer((CHANNELS, CHANNELS), (1, 3), (1, 1), (0, step), step) for step in (1, 2, 4, 1)
        )
        self.heads = nn.Conv2d(CHANNELS, sum(HEADS), 1)

    def forward(self, strips: Tensor) -> Tensor:
        """From strips × 1 × rows × columns to strips × frames × outputs."""
        frames = self.shapes(strips)
        for step in self.context:
            frames = frames + step(frames)
        return self.heads(frames)[:, :, 0].transpose(1, 2)


def export(trained: Network, out: Path) -> None:
    network = Network().eval()
    network.load_state_dict(trained.state_dict())
    torch.onnx.export(
        network,
        (torch.zeros(1, 1, HEIGHT, 64),),
        out,
        input_names=["strip"],
        output_names=["frames"],
        dynamic_axes={"strip": {3: "columns"}, "frames": {1: "frames"}},
        opset_version=17,
        dynamo=False,
    )
