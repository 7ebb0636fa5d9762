import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparsebook import doa


def gaussian(rng, *shape):
    return rng.normal(size=shape) + 1j * rng.normal(size=shape)


def random_problem(seed, most_sensors=16, most_atoms=200):
    """Steering grids, Gaussian atoms, and real atoms that repeat and differ wildly in length."""
    rng = np.random.default_rng(seed)
    sensors, atoms = rng.integers(2, most_sensors), rng.integers(1, most_atoms)
    columns = rng.integers(1, 6)
    if seed % 4 < 2:
        A = doa.uniform_linear(sensors).steering(np.linspace(0, 180, atoms))
    else:
        A = gaussian(rng, sensors, atoms)
    if seed % 4 == 3:
        A = A.real[:, rng.integers(0, atoms, atoms)] * 10 ** rng.uniform(-2, 2, atoms)
    Y = A[:, rng.integers(0, atoms, 3)] @ gaussian(rng, 3, columns)
    return rng, A, Y + gaussian(rng, sensors, columns) * 10 ** rng.uniform(-6, 1)


def independent_gap(A, Y, S, penalty):
    residual = Y - A @ S
    primal = np.sum(abs(residual) ** 2) + penalty * np.linalg.norm(S, axis=1).sum()
    point = residual / max(1, 2 * np.linalg.norm(A.conj().T @ residual, axis=1).max() / penalty)
    return 1 - (2 * np.vdot(point, Y).real - np.sum(abs(point) ** 2)) / primal


def test_ten_thousand_random_problems_are_certified():
    for seed in range(10_000):
        rng, A, Y = random_problem(seed)
        share = 10 ** rng.uniform(-7, 0.1)
        solution = doa.group_lasso(A, Y, penalty=share * doa.max_penalty(A, Y))
        assert solution.converged and solution.gap <= 1e-7, seed
        if share > 1e-4:  # below that, forming Y − AS again loses the dual point to rounding
            assert independent_gap(A, Y, solution.coefficients, solution.penalty) < 1e-6, seed


def test_constrained_problems_are_certified_and_meet_their_residual():
    for seed in range(1000):
        rng, A, Y = random_problem(seed)
        penalty = 10 ** rng.uniform(-3, -0.05) * doa.max_penalty(A, Y)
        target = doa.group_lasso(A, Y, penalty=penalty).residual
        solution = doa.group_lasso(A, Y, residual=target)
        assert solution.converged, seed
        assert 0.999 < np.linalg.norm(Y - A @ solution.coefficients) / target < 1 + 1e-7, seed


@pytest.mark.parametrize("seed", [0, 1, 2, 4, 5, 6])
def test_objectives_match_the_cone_program(seed):
    _, A, Y = random_problem(seed, most_sensors=9, most_atoms=60)
    penalised = doa.group_lasso(A, Y, penalty=0.2 * doa.max_penalty(A, Y))
    _, objective = doa.ConeProgram(A, Y.shape[1]).solve(Y, penalised.penalty)
    assert penalised.objective == pytest.approx(objective, rel=1e-6)
    constrained = doa.group_lasso(A, Y, residual=penalised.residual)
    S, objective = doa.ConeProgram(A, Y.shape[1], constrained=True).solve(Y, penalised.residual)
    assert constrained.objective == pytest.approx(objective, rel=1e-6)
    assert constrained.penalty == pytest.approx(penalised.penalty, rel=1e-4)
    np.testing.assert_allclose(A @ S, A @ constrained.coefficients, atol=1e-3 * abs(Y).max())


@pytest.mark.parametrize("columns", [2, 40])
def test_orthonormal_atoms_give_soft_thresholding(columns):
    rng = np.random.default_rng(0)
    A, Y = np.linalg.qr(gaussian(rng, 6, 6)).Q, gaussian(rng, 6, columns)
    rows = A.conj().T @ Y
    norms = np.linalg.norm(rows, axis=1, keepdims=True)
    S = doa.group_lasso(A, Y, penalty=2 * np.median(norms)).coefficients
    np.testing.assert_allclose(S, rows * np.maximum(1 - np.median(norms) / norms, 0), atol=1e-6)


@given(st.integers(0, 1000), st.sampled_from([1e-12, 1e12]), st.sampled_from([1e-12, 1, 1e12]))
def test_units_do_not_matter(seed, data_unit, atom_unit):
    _, A, Y = random_problem(seed)
    penalty = 0.1 * doa.max_penalty(A, Y)
    scaled = doa.group_lasso(A * atom_unit, Y * data_unit, penalty=penalty * data_unit * atom_unit)
    plain = doa.group_lasso(A, Y, penalty=penalty)
    assert scaled.objective / data_unit**2 == pytest.approx(plain.objective, rel=1e-6)


def test_the_path_starts_empty_at_max_penalty_and_matches_cold_solves():
    _, A, Y = random_problem(8)
    penalties = doa.max_penalty(A, Y) * np.array([1.001, 0.999, 0.3, 0.01, 0.5, 2])
    path = doa.group_lasso_path(A, Y, penalties=penalties)
    assert [step.coefficients.any() for step in path] == [False, True, True, True, True, False]
    cold = [doa.group_lasso(A, Y, penalty=penalty).objective for penalty in penalties]
    assert [step.objective for step in path] == pytest.approx(cold, rel=1e-6)


def test_nothing_to_fit_gives_zero():
    A = np.eye(3)
    for solution in (
        doa.group_lasso(A, np.zeros(3), penalty=1),
        doa.group_lasso(A, np.zeros(3), residual=1),
        doa.group_lasso(A, np.ones(3), residual=2),
        doa.group_lasso(0 * A, np.ones(3), penalty=1),
    ):
        assert solution.converged and solution.coefficients.tolist() == [0, 0, 0]


def test_stopping_short_warns_with_the_gap():
    _, A, Y = random_problem(8)
    with pytest.warns(RuntimeWarning, match="duality gap of"):
        solution = doa.group_lasso(A, Y, penalty=1e-3, max_iterations=1)
    assert not solution.converged and solution.gap > 1e-7
    with pytest.warns(RuntimeWarning, match="cannot fit"):
        assert not doa.group_lasso([[1], [0]], [1, 1], residual=0.5).converged


@pytest.mark.parametrize(
    ("A", "Y", "options", "message"),
    [
        (np.eye(2), [1, np.nan], {"penalty": 1}, r"Y\[1\] is NaN"),
        (np.ones((2, 5)), np.ones((1, 2)), {"penalty": 1}, "transposed"),
        (np.eye(2), [1, 1], {"penalty": 0}, "positive"),
        (np.eye(2), [1, 1], {}, "exactly one"),
        (np.eye(2), ["a", "b"], {"penalty": 1}, "must hold numbers"),
        (np.ones((600, 1)), np.ones(600), {"penalty": 1}, "limit"),
    ],
)
def test_bad_input_is_refused(A, Y, options, message):
    with pytest.raises(ValueError, match=message):
        doa.group_lasso(A, Y, **options)


def objective(seed):
    return doa.group_lasso(*random_problem(seed)[1:], penalty=0.5).objective


def test_threads_agree_with_serial_calls():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(objective, range(60))) == [objective(seed) for seed in range(60)]


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork")
def test_a_forked_child_agrees_with_its_parent():
    context, expected = multiprocessing.get_context("fork"), objective(3)
    answer = context.Value("d")
    child = context.Process(target=lambda: setattr(answer, "value", objective(3)))
    child.start()
    child.join(60)
    assert answer.value == expected
