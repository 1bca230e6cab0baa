import errno
import io
import os
import zipfile

import jax
import numpy as np
import pytest
from comparison import assert_trees_close

import ctrnn_synergies as cs
from ctrnn_synergies.files import write_atomically
from ctrnn_synergies.storage import archive
from ctrnn_synergies.storage.controller_file import ControllerFile, load_controller, save_controller
from ctrnn_synergies.storage.run_folder import Checkpoint, RunFolder, locked


def random_controller(seed):
    task = cs.configure(cs.Position(), {"hidden_neurons": 1 + seed, "network.max_weight": 2 + seed})
    return task.controller.decode(task.controller.random_genome(jax.random.key(seed)))


@pytest.mark.parametrize("seed", range(3))
def test_a_controller_survives_a_round_trip(seed, tmp_path):
    save_controller(tmp_path / "c.npz", ControllerFile(random_controller(seed), {"note": "größe"}))
    loaded, provenance, *_ = load_controller(tmp_path / "c.npz")
    assert_trees_close(loaded, random_controller(seed))
    assert provenance == {"note": "größe"}


def test_damage_is_reported_or_harmless(tmp_path):
    path, rng = tmp_path / "c.npz", np.random.default_rng(0)
    save_controller(path, ControllerFile(random_controller(0), {}))
    whole, (original, *_) = path.read_bytes(), load_controller(path)
    refused = 0
    for attempt, place in enumerate(rng.integers(len(whole), size=400)):
        flipped = whole[:place] + bytes([whole[place] ^ rng.integers(1, 256)]) + whole[place + 1 :]
        path.write_bytes(flipped if attempt % 2 else whole[:place])
        try:
            assert_trees_close(load_controller(path)[0], original)
        except archive.DamagedFileError:
            refused += 1
    assert refused > 300


def test_an_array_that_claims_to_be_huge_is_refused_before_allocating(tmp_path):
    header = io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (2 * 10**9, 2 * 10**9)}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile(tmp_path / "c.npz", "w") as file:
        file.writestr("weights.npy", header.getvalue())
    with pytest.raises(cs.InputError, match="claims the shape"):
        archive.read_members(tmp_path / "c.npz")


def test_pickled_objects_are_never_loaded(tmp_path):
    np.savez(tmp_path / "c.npz", weights=np.array([print], object))
    with pytest.raises(cs.InputError, match="pickle"):
        archive.read_members(tmp_path / "c.npz")


def test_a_newer_format_is_refused(tmp_path):
    archive.write_archive(tmp_path / "c.npz", {"format_version": 99}, {})
    with pytest.raises(cs.InputError, match=r"version 99.*Upgrade"):
        load_controller(tmp_path / "c.npz")


def test_a_full_disk_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write_atomically(tmp_path / "file", b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*file"):
        write_atomically(tmp_path / "file", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_damaged_checkpoint_gives_way_to_the_one_before(tmp_path):
    folder = RunFolder(tmp_path)
    for generation in (1, 2, 3):
        folder.save_checkpoint(Checkpoint(generation, 0, np.zeros(1), {}, {}, {}))
    assert RunFolder(tmp_path).load_checkpoint().generation == 3
    (tmp_path / "checkpoint-a.npz").write_bytes(b"PK")
    folder = RunFolder(tmp_path)
    with pytest.warns(UserWarning, match=r"checkpoint-a.npz is damaged.*generation 2"):
        assert folder.load_checkpoint().generation == 2
    before = (tmp_path / "checkpoint-b.npz").read_bytes()
    folder.save_checkpoint(Checkpoint(4, 0, np.zeros(1), {}, {}, {}))
    assert (tmp_path / "checkpoint-b.npz").read_bytes() == before


def test_only_one_writer_holds_a_folder(tmp_path):
    with locked(tmp_path), pytest.raises(cs.InputError, match="Another process"):  # noqa: SIM117
        with locked(tmp_path):
            pass
