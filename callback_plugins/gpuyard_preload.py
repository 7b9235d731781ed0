"""Loads once, in Ansible's main process, what the worker that it forks for each task and host would load again."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "src"))

import gc
import importlib
from typing import Any

from ansible import constants
from ansible.plugins import loader
from ansible.plugins.callback import CallbackBase

from gpuyard.control import code, variables


class CallbackModule(CallbackBase):  # type: ignore[misc]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "gpuyard_preload"

    def v2_playbook_on_start(self, playbook: object) -> None:
        variables.options()
        variables.defaults()
        code.archive()
        loader.filter_loader.get("default")  # asking for one loads them all
        loader.test_loader.get("defined")
        loader.action_loader.get("normal", class_only=True)
        loader.become_loader.get("sudo", class_only=True)
        loader.lookup_loader.get("template", class_only=True)
        if "mitogen" in constants.DEFAULT_STRATEGY:
            # Mitogen would pin Ansible and all its workers to one CPU of two, and to fixed ones of more.
            affinity: Any = importlib.import_module("ansible_mitogen.affinity")
            affinity.policy = affinity.Policy()

    def v2_playbook_on_task_start(self, task: object, is_conditional: bool) -> None:
        gc.collect()
        gc.freeze()  # after a fork, a collector would touch, and so copy, every page that is shared
        if "ansible_mitogen.planner" in sys.modules:
            importlib.import_module("gpuyard.control.mitogen").install()
