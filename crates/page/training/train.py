"""Trains the network that reads lettering, and saves it as ONNX.

Usage: train.py FOLDER OUT SECONDS, where FOLDER is from prepare.py. It needs PyTorch, ONNX and Pillow,
and uses a GPU if there is one. Samples are made on the other cores meanwhile.
"""

import os
import queue
import sys
import time
from multiprocessing import Process, Queue
from pathlib import Path
from random import Random

import numpy as np
import torch
from alphabet import STRIDE
from network import HEADS, Network, export
from numpy.typing import NDArray
from samples import UNLABELLED, WIDTH, sample
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from typesetting import Fonts

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
BATCH = 512 if DEVICE == "cuda" else 32
# The samples that are kept, to be used again while no new ones are ready.
KEPT = 4096 * BATCH if DEVICE == "cuda" else 256 * BATCH
# How much the reading and each kind of style count.
SHARES = (1, 0.5, 0.3, 0.3, 0.3)
REPORT_SECONDS = 120


def produce(folder: Path, seed: int, batches: "Queue[list[NDArray[np.generic]]]") -> None:
    fonts, random = Fonts(folder), Random(seed)
    while True:
        made = [sample(fonts, random) for _ in range(BATCH)]
        batches.put([np.stack(part) for part in zip(*made, strict=True)])


class Samples:
    """Gives new samples where the cores keep up, and earlier ones otherwise."""

    def __init__(self, folder: Path) -> None:
        self.batches: Queue[list[NDArray[np.generic]]] = Queue(32)
        for seed in range(max(1, len(os.sched_getaffinity(0)) - 2)):
            Process(target=produce, args=(folder, seed, self.batches), daemon=True).start()
        first = [torch.from_numpy(part).to(DEVICE) for part in self.batches.get()]
        self.kept = [part.repeat(KEPT // BATCH, *[1] * (part.dim() - 1)) for part in first]
        self.count = BATCH

    def take(self) -> list[Tensor]:
        try:
            new = self.batches.get(block=self.count < 16 * BATCH)
        except queue.Empty:
            chosen = torch.randint(min(self.count, KEPT), (BATCH,), device=DEVICE)
            return [store[chosen] for store in self.kept]
        place = slice(self.count % KEPT, self.count % KEPT + BATCH)
        for store, part in zip(self.kept, new, strict=True):
            store[place] = torch.from_numpy(part)
        self.count += BATCH
        return [store[place] for store in self.kept]


def losses(outputs: Tensor, targets: Tensor, labels: Tensor) -> Tensor:
    """One for each head. That of the reading is for each character."""
    characters, *styles = outputs.split(HEADS, dim=2)
    lengths, frames = (targets > 0).sum(1).tolist(), [WIDTH // STRIDE] * len(targets)
    likelihoods = characters.log_softmax(2).transpose(0, 1)
    reading = functional.ctc_loss(likelihoods, targets, frames, lengths, 0, "sum", True)
    of_styles = [
        functional.cross_entropy(
            style.flatten(0, 1), labels[:, at].flatten(), ignore_index=UNLABELLED
        )
        for at, style in enumerate(styles)
    ]
    return torch.stack([reading / sum(lengths), *of_styles])


def step_muon(kernel: Tensor, momentum: Tensor, rate: float) -> None:
    """One step of Muon, which moves a kernel equally far in all directions of its gradient. It needs far
    fewer samples than Adam. PyTorch's own takes only matrices, and is slow on a CPU."""
    assert kernel.grad is not None
    momentum.lerp_(kernel.grad, 0.07)
    update = kernel.grad.lerp(momentum, 0.93).flatten(1)
    update = update / (update.norm() + 1e-7)
    for _ in range(4):
        square = update @ update.T
        update = 3.4445 * update + (-4.775 * square + 2.0315 * square @ square) @ update
    kernel.data.mul_(1 - 0.03 * rate).sub_(update.reshape(kernel.shape), alpha=rate)


def main(folder: Path, out: Path, seconds: float) -> None:
    samples = Samples(folder)
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    torch.set_float32_matmul_precision("high")
    network = Network().to(DEVICE, memory_format=torch.channels_last)
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(0.99), use_buffers=True)
    inner = [it for it in network.parameters() if it.dim() == 4][1:-1]
    momenta = [torch.zeros_like(it) for it in inner]
    adam = torch.optim.Adam([it for it in network.parameters() if all(it is not k for k in inner)])
    shares = torch.tensor(SHARES, device=DEVICE)
    recent: list[Tensor] = []
    start = reported = time.monotonic()
    while (progress := (time.monotonic() - start) / seconds) < 1:
        strips, targets, labels = samples.take()
        gain = torch.empty((BATCH, 1, 1, 1), device=DEVICE).uniform_(0.8, 1.08)
        outputs = network((strips[:, None] / 255 * gain).clamp(max=1))
        each = losses(outputs, targets.long(), labels.long())
        network.zero_grad()
        (each * shares).sum().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2)
        rate = min(progress / 0.005 + 0.1, 1 - progress)
        adam.param_groups[0]["lr"] = 3e-3 * rate
        adam.step()
        for kernel, momentum in zip(inner, momenta, strict=True):
            step_muon(kernel, momentum, 0.012 * rate)
        average.update_parameters(network)
        recent = [*recent[-99:], each.detach()]
        if time.monotonic() - reported > REPORT_SECONDS:
            reported = time.monotonic()
            print(f"{progress:.0%}, {samples.count} samples:", torch.stack(recent).mean(0).cpu())
            export(average.module, out)
    print(f"{samples.count} samples:", torch.stack(recent).mean(0).cpu())
    export(average.module, out)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]))
