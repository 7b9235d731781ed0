"""Time the reading of one file from shared storage, and from its copy in the node's cache.

yard run -v FILE:/shared --data FILE:/cached -v "$PWD":/work -w /work IMAGE python3 read.py
"""

import os
import time
from pathlib import Path

import common
import torch


def megabytes_per_second(path: Path) -> float:
    with path.open("rb", buffering=0) as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)  # or this would time the node's memory
        began = time.perf_counter()
        while file.read(2**22):
            pass
        return file.tell() / (time.perf_counter() - began) / 1e6


def main(_words: list[str]) -> None:
    speeds = {f"{name}_mb_per_second": megabytes_per_second(Path("/", name)) for name in ("shared", "cached")}
    common.report("read", torch.device("cpu"), **speeds)


if __name__ == "__main__":
    main([])
