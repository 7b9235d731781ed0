"""Checks that change nothing, so that they can be pointed at a real site: GPUYARD_SITE=DIR pytest tests/cluster"""

import pytest
from support import current_site


@pytest.fixture(scope="session")
def site():
    return current_site()


def pytest_generate_tests(metafunc):
    """`machine` is each host of the site, and `node` each compute host, by inventory name."""
    for name, group in (("machine", "hosts"), ("node", "compute")):
        if name in metafunc.fixturenames:
            metafunc.parametrize(name, getattr(current_site(), group))
