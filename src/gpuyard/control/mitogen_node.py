"""Run on a node by mitogen.py, which supplies SOURCES: imports our code from memory."""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

SOURCES: dict[str, tuple[str, bool]]


class Memory(MetaPathFinder, Loader):
    def __init__(self) -> None:
        self.sources = SOURCES  # noqa: F821

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=self.sources[name][1]) if name in self.sources else None

    def exec_module(self, module: ModuleType) -> None:
        exec(compile(self.sources[module.__name__][0], module.__name__, "exec", dont_inherit=True), vars(module))


sys.meta_path.insert(0, Memory())
importlib.import_module("ansible.module_utils.gpuyard.module")
importlib.import_module("ansible.module_utils.gpuyard.shipped")
