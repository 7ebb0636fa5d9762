"""Threads, stored files, images, and the rules on who imports whom."""

import ast
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import sparsebook
from sparsebook import compute, storage
from sparsebook.boxes import suppress
from sparsebook.images import as_grey, read_image

FOUNDATIONS = {"boxes", "compute", "images", "lanes", "options", "progress", "storage"}
BUILDS_ON = {"spd": set(), "doa": set(), "pyramid": set(), "detection": {"pyramid"}}
PICTURE = np.random.default_rng(0).integers(256, size=(6, 9, 3), dtype=np.uint8)


@pytest.mark.parametrize("part", BUILDS_ON)
def test_the_four_libraries_import_only_what_lies_beneath_them(part):
    imported = set()
    for file in (Path(sparsebook.__file__).parent / part).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names = [(prefix + alias.name).split(".") for alias in node.names]
                imported |= {name[1] for name in names if name[0] == "sparsebook"}
    assert part in imported and imported <= FOUNDATIONS | BUILDS_ON[part] | {part}


def test_the_four_libraries_stay_small_enough_to_read():
    root, n_lines = Path(sparsebook.__file__).parent, 0
    for file in (file for part in BUILDS_ON for file in (root / part).rglob("*.py")):
        source = file.read_text(encoding="utf-8")
        n_lines += len(source.splitlines())
        for node in ast.walk(ast.parse(source)):
            documented = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
            if documented and ast.get_docstring(node):
                n_lines -= node.body[0].end_lineno - node.body[0].lineno + 1
    assert 0 < n_lines <= 7800


def test_the_four_libraries_load_no_plotting_widgets_or_cvxpy():
    script = f"import sys; from sparsebook import {', '.join(BUILDS_ON)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "numba" in loaded and not {"matplotlib", "ipywidgets", "cvxpy"} & set(loaded)


def test_parallel_map_keeps_order_nests_and_stops_at_an_error():
    nested = compute.parallel_map(lambda k: sum(compute.parallel_map(abs, range(k))), range(30))
    assert nested == [k * (k - 1) // 2 for k in range(30)]
    started = []

    def fail_early(item):
        started.append(item)
        time.sleep(0.001)
        return 1 / (item - 3)

    with pytest.raises(ZeroDivisionError):
        compute.parallel_map(fail_early, range(5000))
    assert len(started) < 5000


def test_a_failed_write_leaves_the_old_file(tmp_path):
    storage.save_json(tmp_path / "r.json", "result", {"a": np.arange(2)})
    with pytest.raises(KeyboardInterrupt), storage.atomic_write(tmp_path / "r.json") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert storage.load_json(tmp_path / "r.json", "result") == {"a": [0, 1]}
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="no links or modes")
def test_a_replaced_file_keeps_its_links_and_permissions(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to(tmp_path / "real")
    with storage.atomic_write(tmp_path / "link") as file:
        file.write(b"new")
    assert (tmp_path / "real").read_bytes() == b"new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


def test_a_command_replaces_only_its_own_unchanged_output_and_only_on_success(tmp_path):
    def write(content, command="locate"):
        with storage.command_output(path, command) as file:
            file.write(content)

    path = tmp_path / "plot.png"
    write(b"first"), write(b"second")
    with pytest.raises(TypeError):
        write(None)
    with pytest.raises(ValueError, match="another name"):
        write(b"third", "detect")
    assert path.read_bytes() == b"second" and storage.wrote(path)
    path.write_bytes(b"retouched")
    with pytest.raises(ValueError, match="another name"):
        write(b"third")
    assert path.read_bytes() == b"retouched" and not storage.wrote(path)


def test_a_file_saved_under_numpy_2_0_opens(tmp_path):
    header = storage.encode_json("detector", {})
    np.savez(tmp_path / "a.npz", header=header, w=1)
    with zipfile.ZipFile(tmp_path / "a.npz", "a") as archive:
        archive.writestr("allow_pickle.npy", archive.read("w.npy"))
    assert storage.load_arrays(tmp_path / "a.npz", "detector") == ({"w": 1}, {})


def test_a_flipped_bit_is_harmless_or_gets_a_clear_error(tmp_path):
    storage.save_arrays(path := tmp_path / "model.npz", "detector", {}, {"a": 1})
    whole = path.read_bytes()
    for place in range(len(whole)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        try:
            assert storage.load_arrays(path, "detector") == ({}, {"a": 1})
        except ValueError as error:
            assert "damaged" in str(error)


def test_truncated_foreign_and_newer_files_get_clear_errors(tmp_path, monkeypatch):
    path = tmp_path / "model.npz"
    storage.save_arrays(path, "detector", {"w": np.arange(99)}, {})
    with pytest.raises(ValueError, match="holds a detector, not a dictionary"):
        storage.load_arrays(path, "dictionary")
    with monkeypatch.context() as older:
        older.setattr(storage, "FORMAT_VERSION", 0)
        with pytest.raises(ValueError, match="Upgrade"):
            storage.load_arrays(path, "detector")
    whole = path.read_bytes()
    for length in (0, 10, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="truncated"):
            storage.load_arrays(path, "detector")


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "CMYK", "P", "L", "LA", "1"])
def test_every_colour_mode_reads_as_rgb(tmp_path, mode):
    stored = Image.fromarray(PICTURE).convert(mode)
    stored.save(tmp_path / "a.tiff")
    assert_array_equal(read_image(tmp_path / "a.tiff"), stored.convert("RGB"))


def test_deep_rotated_and_transparent_files_read_as_a_viewer_shows_them(tmp_path):
    Image.fromarray(PICTURE[..., 0] * np.uint16(257)).save(tmp_path / "deep.png")
    assert_allclose(as_grey(read_image(tmp_path / "deep.png")), PICTURE[..., 0] / 255)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PICTURE)).save(tmp_path / "turned.png", exif=exif)
    assert_array_equal(read_image(tmp_path / "turned.png"), PICTURE)
    Image.new("RGBA", (2, 2)).save(tmp_path / "clear.png")
    assert (read_image(tmp_path / "clear.png") == 255).all()


def test_unreadable_and_oversized_pictures_are_refused(tmp_path):
    (tmp_path / "a.png").write_text("not a picture")
    with pytest.raises(ValueError, match="Cannot read"):
        read_image(tmp_path / "a.png")
    with pytest.raises(ValueError, match="megapixels"):
        as_grey(np.broadcast_to(0.0, (9000, 9000)))


def test_a_dropped_box_drops_others_unless_suppression_is_greedy():
    chain, scores = [[0, 0, 10, 10], [4, 0, 14, 10], [8, 0, 18, 10]], [3, 2, 1]
    options = {"overlap": 0, "relative_to": "centre"}
    assert suppress(chain, scores, **options).tolist() == [0, 2]
    assert suppress(chain, scores, greedy=False, **options).tolist() == [0]
