import contextlib

import jax
import pytest


def pytest_collection_modifyitems(items):
    """The slowest file goes first, so that no worker is left alone with it at the end."""
    items.sort(key=lambda item: item.path.name != "test_examples.py")


@pytest.fixture(scope="session", autouse=True)
def private_kernel_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CTRNN_SYNERGIES_CACHE", str(tmp_path_factory.mktemp("kernels")))
        yield


@pytest.fixture
def compilations():
    """`with compilations() as seen:` lists every XLA compile inside the block."""

    @contextlib.contextmanager
    def watch():
        seen = []

        def listener(event, seconds, **details):
            if event.endswith("backend_compile_duration"):
                seen.append(details)

        jax.monitoring.register_event_duration_secs_listener(listener)
        try:
            yield seen
        finally:
            jax.monitoring.unregister_event_duration_listener(listener)

    return watch


@pytest.fixture(scope="module")
def quick_compiles():
    """For modules that compile much and run little. XLA's own optimisation takes most of it."""
    jax.config.update("jax_disable_most_optimizations", True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", "true")  # for the processes that they start
        yield
    jax.config.update("jax_disable_most_optimizations", False)
    jax.clear_caches()  # other modules compare results bit for bit
