"""Train a small CNN to a stated accuracy. It saves a checkpoint every epoch, so it survives being preempted.

yard run -d --gpu-mem 4G --tier scavenger -v "$PWD":/work -w /work IMAGE python3 train.py
"""

import argparse
import signal
import sys
import threading
import time
from pathlib import Path

import common
import torch


def main(words: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint", type=Path, default=Path("checkpoint.pt"))
    parser.add_argument("--accuracy", type=float, default=0.95, help="stop at this, on the held-out digits")
    parser.add_argument("--epochs", type=int, default=30, help="or after this many")
    parser.add_argument("--pause", type=float, default=0, help="seconds to wait after the first epoch")
    given = parser.parse_args(words)

    warned = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: warned.set())  # Slurm's notice that the job must give way
    on = common.device()
    (x, y), held_out = common.digits(on)
    model = common.network().to(on)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.003)
    epoch, seconds = 0, 0.0
    if given.checkpoint.exists():
        saved = torch.load(given.checkpoint, map_location=on, weights_only=True)
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        epoch, seconds = saved["epoch"], saved["seconds"]
    resumed = epoch

    while (accuracy := common.accuracy(model, held_out)) < given.accuracy and epoch < given.epochs:
        began = time.perf_counter()
        for batch in torch.randperm(len(y), generator=torch.Generator().manual_seed(epoch)).split(32):
            common.learn(optimizer, model(x[batch]), y[batch])
        epoch, seconds = epoch + 1, seconds + time.perf_counter() - began
        state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "epoch": epoch, "seconds": seconds}
        draft = given.checkpoint.with_suffix(".draft")
        torch.save(state, draft)
        draft.replace(given.checkpoint)  # in one step, so that a kill never leaves half a file
        print(f"epoch {epoch} is saved", flush=True)
        if warned.wait(given.pause if epoch == 1 else 0):
            sys.exit(128 + signal.SIGTERM)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    common.report("train", on, accuracy=accuracy, seconds_to_quality=seconds, epochs=epoch, resumed_from=resumed)


if __name__ == "__main__":
    main(sys.argv[1:])
