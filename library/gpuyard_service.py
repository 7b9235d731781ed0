#!/usr/bin/python
"""Keep a daemon enabled and running on its current files, restarting it only when they are newer."""

DOCUMENTATION = """
module: gpuyard_service
short_description: Keep a daemon enabled and running on its current files, restarting it only when they are newer
author: gpuyard
options:
  name: {description: The systemd unit., type: str, required: true}
  reads: {description: The files that it reads when it starts., type: list, elements: str, default: []}
  outdated: {description: Whether this run changed or removed one of them., type: bool, default: false}
  validate: {description: A command that must pass before a restart., type: list, elements: str, default: []}
  ready: {description: A command that passes once the daemon serves., type: list, elements: str, default: []}
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.gpuyard.module import finish
from ansible.module_utils.gpuyard.node import services

_WORDS = {"type": "list", "elements": "str", "default": []}
OPTIONS = {
    "name": {"type": "str", "required": True},
    "reads": _WORDS,
    "outdated": {"type": "bool", "default": False},
    "validate": _WORDS,
    "ready": _WORDS,
}


def main(module: Any) -> dict[str, Any]:
    params = module.params
    verbs = services.needs(params["name"], params["reads"])
    if params["outdated"] and "restart" not in verbs:
        verbs.append("restart")
    if not module.check_mode:
        services.converge(params["name"], verbs, params["validate"], params["ready"])
    return {"changed": bool(verbs), "diff": {"prepared": f"{params['name']}: {', '.join(verbs)}"}}


if __name__ == "__main__":
    ansible = AnsibleModule(OPTIONS, supports_check_mode=True)
    finish(ansible, lambda: main(ansible))
