import pytest
from twins import compiling

from pywebppl.runtime.compiled.systems import is_supported


@pytest.fixture(scope="session")
def supported():
    if not is_supported():
        pytest.skip("this Python runs no machine code")


@pytest.fixture
def engine(supported):
    with compiling() as engine:
        yield engine
