"""Time the operations that deep learning is made of, as DeepBench does: matrix products and convolutions."""

import statistics
from collections.abc import Callable

import common
import torch


def main(_words: list[str]) -> None:
    on = common.device()
    size, batch = (4096, 64) if on.type == "cuda" else (256, 1)
    torch.backends.cudnn.allow_tf32 = False  # so that float32 means the same on every card

    def gflops(operations: int, work: Callable[[], object]) -> float:
        return operations / statistics.median(common.times(work, on, repeats=20)) / 1e9

    matrix = torch.randn(size, size, device=on)
    figures = {"matmul_gflops": gflops(2 * size**3, lambda: matrix @ matrix)}
    if on.type == "cuda":
        half = matrix.half()
        figures["matmul_half_gflops"] = gflops(2 * size**3, lambda: half @ half)

    # A layer of ResNet-50: 64 channels of 56 x 56, under 64 filters of 3 x 3.
    images = torch.randn(batch, 64, 56, 56, device=on, requires_grad=True)
    layer = torch.nn.Conv2d(64, 64, 3, padding=1, bias=False).to(on)
    output = layer(images)
    forward, slope = 2 * output.numel() * 64 * 9, torch.ones_like(output)
    figures["conv_forward_gflops"] = gflops(forward, lambda: layer(images))
    figures["conv_backward_gflops"] = gflops(  # to the images, and to the filters
        2 * forward, lambda: torch.autograd.grad(output, (images, layer.weight), slope, retain_graph=True)
    )
    common.report("kernels", on, **figures)


if __name__ == "__main__":
    main([])
