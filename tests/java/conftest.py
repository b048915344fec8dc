"""Every test that takes a jdk runs once for each."""
import pytest
from jvms import JDKS


@pytest.fixture(params=JDKS or [None], ids=str)
def jdk(request):
    if not request.param:
        pytest.skip("needs a JDK")
    return request.param
