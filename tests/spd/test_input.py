import threading
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sparsebook import spd
from sparsebook.compute import thread_count
from sparsebook.spd._machinery import batches

ATOMS = spd.random_atoms(4, 3, rng=0)
CLEAN = np.round(100 * spd.random_atoms(12, 3, degrees=20, rng=1))

ENTRANCES = {
    "sparse_code": lambda S: spd.sparse_code(S, ATOMS).divergence,
    "logdet": lambda S: spd.logdet_divergence(S, np.eye(3)),
    "stein": lambda S: spd.stein_divergence(np.eye(3), S),
    "geodesic": lambda S: spd.geodesic_distance(S, np.eye(3)),
    "fit": lambda S: spd.DictionaryLearning(2, n_iter=3, random_state=0).fit(S).atoms_,
    "partial_fit": lambda S: spd.DictionaryLearning(2, random_state=0).partial_fit(S).atoms_,
    "classifier": lambda S: (
        spd.DictionaryClassifier(2, n_iter=3, random_state=0).fit(S, [0, 1] * 6).residuals(S)
    ),
    "neighbours": lambda S: spd.GeodesicNeighbours(3).fit(S, [0, 1] * 6).predict(S),
}
entrances = pytest.mark.parametrize("call", ENTRANCES.values(), ids=ENTRANCES)


@entrances
def test_every_kind_of_array_gives_the_clean_answer_and_is_left_alone(call):
    read_only = CLEAN.copy()
    read_only.flags.writeable = False
    expected = call(CLEAN)
    for given in (
        CLEAN.tolist(),
        CLEAN.astype(np.float32),
        CLEAN.astype(np.int8),
        np.asfortranarray(CLEAN),
        np.repeat(CLEAN, 2, axis=0)[::2],
        read_only,
        CLEAN + 1e-13 * np.tri(3, k=-1),
    ):
        before = np.array(given)
        assert_allclose(call(given), expected, rtol=1e-5)
        assert_array_equal(given, before)


@entrances
@pytest.mark.parametrize(
    ("matrix", "fault"),
    [
        (np.diag([1, np.nan, 1]), "NaN"),
        (np.diag([1, np.inf, 1]), "infinity"),
        (np.diag([1, -1, 1]), "indefinite"),
        ([[1, 2, 0], [2, 1, 0], [0, 0, 1]], "indefinite"),
        (np.zeros((3, 3)), "singular"),
        (spd.random_atoms(1, 3, degrees=2, rng=0)[0], "singular"),
        (np.eye(3) + 0.1 * np.tri(3, k=-1), "not symmetric"),
    ],
)
def test_a_faulty_matrix_is_named_with_its_cause(call, matrix, fault):
    S = CLEAN.copy()
    S[7] = matrix
    with pytest.raises(ValueError, match=rf"^[SXY]\[7\] .*{fault}.*Likely cause"):
        call(S)


def test_the_index_is_the_callers_in_long_stacks_and_grids():
    S = np.tile(np.eye(3), (9000, 1, 1))
    S[8765] = 0
    with pytest.raises(ValueError, match=r"S\[8765\]"):
        spd.sparse_code(S, ATOMS)
    with pytest.raises(ValueError, match=r"S\[87, 65\]"):
        spd.sparse_code(S.reshape(90, 100, 3, 3), ATOMS)


@pytest.mark.parametrize(
    ("atoms", "message"),
    [
        ([np.diag([1, 1, 0]), np.diag([1, 0, 0])], "sum of atoms is singular"),
        (np.zeros((2, 3, 3)), "sum of atoms is singular"),
        ([np.eye(3), np.diag([1, -0.1, 1])], r"atoms\[1\] is indefinite"),
        ([np.eye(3), np.eye(3) - 1.0001 / 3], r"atoms\[1\] is indefinite"),
        ([np.eye(3), np.full((3, 3), np.nan)], r"atoms\[1\] contains NaN"),
        (np.eye(3), r"expected \(N, n, n\)"),
        ([np.eye(2)], "3×3 but each atom is 2×2"),
        ([np.eye(3) + 0j], "real numbers"),
        (np.tile(np.eye(3), (3000, 1, 1)), "limit"),
    ],
)
def test_faulty_atoms_are_refused(atoms, message):
    with pytest.raises(ValueError, match=message):
        spd.sparse_code(CLEAN, atoms)


@pytest.mark.parametrize("penalty", [-1, np.nan, np.inf, "0.1"])
def test_faulty_penalty_is_refused(penalty):
    with pytest.raises(ValueError, match="penalty"):
        spd.sparse_code(CLEAN, ATOMS, penalty)


def test_ctrl_c_calls_off_a_large_problem(monkeypatch):
    S, atoms = spd.random_atoms(64, 128, degrees=200, rng=0), spd.random_atoms(4, 128, rng=1)
    solve, n_steps, begun = batches.solve_batch, [], threading.Event()

    def interrupted(problems, memory, codes, gradients):
        begun.set()
        while problems[-1][0] >= 0:  # until the waiting caller has called the work off
            time.sleep(0.01)
        solve(problems, memory, codes, gradients)
        n_steps.append(codes[..., -1].max())

    def press_ctrl_c(*_, **__):
        assert begun.wait(60)
        raise KeyboardInterrupt

    monkeypatch.setattr(batches, "solve_batch", interrupted)
    monkeypatch.setattr(batches, "wait", press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        spd.sparse_code(S, atoms)
    assert 0 < len(n_steps) <= thread_count() and max(n_steps) == 0


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(), (7,), (2, 3)])
@pytest.mark.parametrize("fault", ["singular", "not symmetric"])
def test_the_remedy_in_a_message_works_when_pasted(fault, shape, dtype):
    volts = 1e-6 * np.random.default_rng(0).normal(size=(*shape, 22, 300))
    if fault == "singular":
        volts -= volts.mean(axis=-2, keepdims=True)  # an average reference
    S = (volts @ volts.mT).astype(dtype)
    S[..., 0, 1] *= 1.1 if fault == "not symmetric" else 1
    with pytest.raises(ValueError, match=fault) as error:
        spd.log_vectors(S)
    mended = eval(str(error.value).split("`")[1], {"np": np, "S": S})
    assert spd.log_vectors(mended).shape == (*shape, 253)
    assert abs(mended - S).max() < 0.02 * S.max()
