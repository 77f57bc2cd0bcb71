import pytest
from hypothesis import settings

from nvptx_isel.emulator import run

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def native_code():
    """Fill the cache, or the first command to run a kernel would say on standard error that it compiles."""
    run(".version 9.0\n.target sm_90\n.address_size 64\n.entry empty() { ret; }", [])
