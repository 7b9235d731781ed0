#!/usr/bin/python
"""Install gpuyard's own code under /usr/local/lib/gpuyard."""

DOCUMENTATION = """
module: gpuyard_runtime
short_description: Install gpuyard's own code under /usr/local/lib/gpuyard
author: gpuyard
options:
  archive: {description: The code, as the lookup gpuyard_code gives it., type: str, required: true}
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.gpuyard.module import finish
from ansible.module_utils.gpuyard.node import runtime

OPTIONS = {"archive": {"type": "str", "required": True, "no_log": True}}  # not secret, only long


def main(module: Any) -> dict[str, Any]:
    files = runtime.converge(module.params["archive"], module.check_mode)
    return {"changed": bool(files), "diff": {"prepared": f"{runtime.HOME}: {len(files)} files"}}


if __name__ == "__main__":
    ansible = AnsibleModule(OPTIONS, supports_check_mode=True)
    finish(ansible, lambda: main(ansible))
