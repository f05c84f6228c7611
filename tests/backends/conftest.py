import pytest

from gat.training import fused


@pytest.fixture(scope="module")
def no_slow_path():
    """A wrong kernel would otherwise go unseen, since the definition takes over from it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fused, "_warn_once", pytest.fail)
        yield
