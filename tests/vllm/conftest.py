"""These tests need the environment that `make test-vllm` sets up."""

from importlib.util import find_spec

import pytest

collect_ignore_glob = ["plugin"] if find_spec("plain_cpu") else ["*"]


@pytest.fixture(scope="package", autouse=True)
def unpinned_threads():
    """vLLM would want a core for each of its workers."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VLLM_CPU_OMP_THREADS_BIND", "nobind")
        yield
