#!/usr/bin/python
"""Install the Debian packages that are missing."""

DOCUMENTATION = """
module: gpuyard_packages
short_description: Install the Debian packages that are missing
author: gpuyard
options:
  names: {description: "Packages, as name or name=version.", type: list, elements: str, required: true}
  start: {description: Whether new services may start., type: bool, default: true}
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.gpuyard.module import finish
from ansible.module_utils.gpuyard.node import packages

OPTIONS = {
    "names": {"type": "list", "elements": "str", "required": True},
    "start": {"type": "bool", "default": True},
}


def main(module: Any) -> dict[str, Any]:
    wanted = {each: each.partition("=")[::2] for each in module.params["names"]}
    have = packages.installed(*(name for name, _ in wanted.values()))
    missing = [each for each, (name, version) in wanted.items() if name not in have or version not in ("", have[name])]
    if missing and not module.check_mode:
        packages.install(missing, module.params["start"])
    return {"changed": bool(missing), "diff": {"prepared": "\n".join(f"install {each}" for each in missing)}}


if __name__ == "__main__":
    ansible = AnsibleModule(OPTIONS, supports_check_mode=True)
    finish(ansible, lambda: main(ansible))
