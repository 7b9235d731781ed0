"""lookup('gpuyard_secret', NAME): one of the site's secrets, made on first use. Use it only under no_log."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "src"))

from collections.abc import Mapping
from typing import Any

from ansible.plugins.lookup import LookupBase

from gpuyard.control.inventory import site_folder
from gpuyard.control.vault import Vault


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: Mapping[str, Any], **_: object) -> list[str]:
        vault = Vault(site_folder(variables), self._loader)
        return [vault.get(name, dry=variables["ansible_check_mode"]) for name in terms]
