import jax
import pytest

from ctrnn_synergies.studies.whole_call import whole_call


@pytest.fixture
def entries(tmp_path, monkeypatch):
    monkeypatch.setenv("CTRNN_SYNERGIES_CACHE", str(tmp_path))
    return lambda: list(tmp_path.glob("xla/*"))


def compile_and_run(factor):
    return jax.jit(lambda x: x * factor)(2.0)


def test_only_the_librarys_programs_are_kept(entries):
    before = dict(jax.config.values)
    with whole_call():
        compile_and_run(3)
    assert len(entries()) == 1
    compile_and_run(4)
    assert len(entries()) == 1
    assert dict(jax.config.values) == before


@pytest.mark.filterwarnings("error")
def test_a_damaged_entry_costs_only_a_compile(entries):
    with whole_call():
        compile_and_run(5)
        entries()[0].write_bytes(b"cut short")
        assert compile_and_run(5) == 10


def test_a_callers_own_cache_is_left_alone(entries, tmp_path):
    jax.config.update("jax_compilation_cache_dir", str(tmp_path / "own"))
    try:
        with whole_call():
            assert jax.config.jax_compilation_cache_dir == str(tmp_path / "own")
    finally:
        jax.config.update("jax_compilation_cache_dir", None)
    assert not entries()
