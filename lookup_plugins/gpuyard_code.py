"""lookup('gpuyard_code', 'nvml' or 'archive'): code for a module to use or to install on a node."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "src"))

from ansible.plugins.lookup import LookupBase

from gpuyard.control import code


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: object, **_: object) -> list[str]:
        return [code.archive() if term == "archive" else code.nvml_source() for term in terms]
