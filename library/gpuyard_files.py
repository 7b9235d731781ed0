#!/usr/bin/python
"""Write several text files of root's in one visit, making their folders."""

DOCUMENTATION = """
module: gpuyard_files
short_description: Write several text files of root's in one visit, making their folders
author: gpuyard
options:
  files:
    description:
      - Each has dest, content and mode (default 0644). A null content removes the file.
      - validate is a command, with %s for the new copy, that must pass before the file is replaced.
      - Not for secrets; use ansible.builtin.copy with no_log.
    type: list
    elements: dict
    required: true
"""

import shlex
from functools import partial
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.gpuyard.module import finish
from ansible.module_utils.gpuyard.node.changes import Changes
from ansible.module_utils.gpuyard.node.system import run

_FILE = {"dest": {"required": True}, "content": {}, "mode": {"default": "0644"}, "validate": {}}
OPTIONS = {"files": {"type": "list", "elements": "dict", "required": True, "options": _FILE}}


def _validate(command: str, copy: str) -> None:
    run(*(word.replace("%s", copy) for word in shlex.split(command)))


def main(module: Any) -> dict[str, Any]:
    changes = Changes(module.check_mode)
    for file in module.params["files"]:
        check = partial(_validate, file["validate"]) if file["validate"] else None
        changes.file(Path(file["dest"]), file["content"], check, int(file["mode"], 8))
    written = [diff["after_header"] for diff in changes.diffs]
    return {"changed": bool(written), "written": written, "diff": changes.diffs}


if __name__ == "__main__":
    ansible = AnsibleModule(OPTIONS, supports_check_mode=True)
    finish(ansible, lambda: main(ansible))
