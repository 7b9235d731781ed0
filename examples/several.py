"""Run several examples in one process, which loads PyTorch once.

python3 several.py "train --epochs 5" infer kernels
"""

import importlib
import shlex
import sys

from torch import distributed

if __name__ == "__main__":
    for name, *words in map(shlex.split, sys.argv[1:]):
        importlib.import_module(name).main(words)
    if distributed.is_initialized():
        distributed.destroy_process_group()
