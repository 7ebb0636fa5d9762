import multiprocessing
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from maxdet import maxdet_problem
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import ortho_group

from sparsebook import spd
from sparsebook.compute import limit_threads


def conditioned(count, n, condition, rng):
    rotations = ortho_group.rvs(n, size=count, random_state=rng).reshape(count, n, n)
    return rotations * np.geomspace(1, 1 / condition, n) @ rotations.swapaxes(1, 2)


def oracle(S, atoms, penalty):
    problem = maxdet_problem(S, atoms, penalty)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Clarabel calls stopping near 1e-10 inaccurate
        return problem.solve("CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)


@pytest.fixture(scope="module")
def problem():
    atoms = spd.random_atoms(8, rng=0)
    return spd.random_mixtures(atoms, 50, rng=1), atoms


@pytest.mark.parametrize(
    ("n", "K"), [(2, 1), (2, 200), (3, 7), (5, 5), (5, 30), (5, 200), (12, 20)]
)
@pytest.mark.parametrize("kind", ["plain", "ill-conditioned", "repeated", "rank-deficient"])
def test_objective_agrees_with_cvxpy(n, K, kind):
    rng = np.random.default_rng([n, K])
    degrees = -(-n // K) if kind == "rank-deficient" else 2 * n
    atoms = spd.random_atoms(K, n, degrees=degrees, rng=rng)
    S = conditioned(2, n, 10, rng)
    if kind == "ill-conditioned":
        mixing = np.linalg.cholesky(conditioned(1, n, 1e7, rng)[0])
        S, atoms = mixing @ S @ mixing.T, mixing @ atoms @ mixing.T
    if kind == "repeated":
        atoms = atoms[np.arange(K) // 2]
    code = spd.sparse_code(S, atoms)
    assert code.converged.all()
    assert_allclose(code.objective, [oracle(s, atoms, 1e-3) for s in S], rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("n", [23, 26])
def test_large_matrices_agree_with_cvxpy_in_few_steps(n):
    atoms = spd.random_atoms(11, n, rng=0)
    S = spd.random_mixtures(atoms, 9, rng=1)
    code = spd.sparse_code(S, atoms)
    assert code.converged.all() and code.iterations.max() < 25  # a wrong Hessian would creep
    assert_allclose(code.objective[-1], oracle(S[-1], atoms, 1e-3), atol=1e-6)
    assert_array_equal(spd.sparse_code(S[3], atoms).coefficients, code.coefficients[3])


@pytest.mark.parametrize("n", [2, 5, 19, 64])
def test_one_atom_has_a_closed_form_even_when_both_are_ill_conditioned(n):
    S, atom = conditioned(2, n, 1e8, np.random.default_rng(n))
    ratio = np.linalg.solve(np.linalg.cholesky(S), np.linalg.cholesky(atom))
    x = 1 / np.linalg.norm(ratio, 2) ** 2  # the atom grows until it touches S
    code = spd.sparse_code([S], [atom], penalty=0)
    assert_allclose(code.divergence, spd.logdet_divergence(x * atom, S), rtol=1e-6)
    assert_allclose(code.coefficients, x, rtol=1e-4)


def test_large_problem_agrees_with_its_separable_closed_form():
    rng = np.random.default_rng(0)
    basis = np.linalg.cholesky(conditioned(1, 64, 1e8, rng)[0])
    atoms, variances = np.einsum("ak,bk->kab", basis, basis), rng.uniform(0.5, 2, 64)
    code = spd.sparse_code(spd.reconstruct(variances, atoms), atoms, penalty=0.5)
    assert_allclose(code.objective, np.log1p(0.5 * variances).sum(), rtol=1e-6)
    assert_allclose(code.coefficients, 1 / (1 / variances + 0.5), rtol=1e-3)


@given(
    n=st.integers(2, 9),
    K=st.integers(1, 40),
    digits=st.tuples(st.integers(0, 8), st.integers(0, 8)),
    penalty=st.sampled_from([0, 1e-3, 1, 1e6]),
    seed=st.integers(0, 2**31),
)
def test_codes_are_certified_and_feasible(n, K, digits, penalty, seed):
    rng = np.random.default_rng(seed)
    S, atoms = conditioned(20, n, 10 ** digits[0], rng), conditioned(K, n, 10 ** digits[1], rng)
    code = spd.sparse_code(S, atoms, penalty)
    assert code.converged.all() and (code.coefficients >= 0).all()
    whitener = np.linalg.inv(np.linalg.cholesky(S))
    inside = whitener @ spd.reconstruct(code.coefficients, atoms) @ whitener.swapaxes(1, 2)
    assert np.linalg.eigvalsh(inside).max() < 1 + 1e-6


def test_divergence_is_that_of_the_returned_coefficients(problem):
    code = spd.sparse_code(*problem)
    mixtures = spd.reconstruct(code.coefficients, problem[1])
    assert_allclose(code.divergence, spd.logdet_divergence(mixtures, problem[0]), atol=1e-10)


def test_unused_atoms_are_exactly_zero(problem):
    truth = np.array([0.7, 0, 0, 0.3, 0, 0, 1.5, 0])
    code = spd.sparse_code(spd.reconstruct(truth, problem[1]), problem[1], penalty=0)
    assert_array_equal(code.coefficients > 0, truth > 0)
    assert_allclose(code.coefficients, truth, atol=1e-3)
    noisy = spd.sparse_code(*problem).coefficients
    assert (noisy == 0).any() and noisy[noisy > 0].min() > 1e-6


def test_repeated_atoms_share_their_weight_and_a_zero_atom_gets_none():
    code = spd.sparse_code(np.eye(2), [np.eye(2), np.zeros((2, 2)), np.eye(2)], penalty=0)
    assert_allclose(code.coefficients, [0.5, 0, 0.5], atol=1e-3)


@pytest.mark.parametrize("steps", [0, 2, 4])
def test_stopping_short_warns_and_the_gap_still_bounds_the_error(problem, steps):
    with pytest.warns(RuntimeWarning, match="duality gap"):
        early = spd.sparse_code(*problem, max_iterations=steps)
    assert not early.converged.any()
    error = early.objective - spd.sparse_code(*problem).objective
    assert (error <= early.gap * np.maximum(1, early.objective)).all()


def test_result_ignores_batch_neighbours_threads_and_forks(problem):
    S, atoms = np.tile(problem[0], (40, 1, 1)), problem[1]
    expected = spd.sparse_code(S, atoms).coefficients
    assert_array_equal(spd.sparse_code(S[13], atoms).coefficients, expected[13])
    with limit_threads(1):
        assert_array_equal(spd.sparse_code(S, atoms).coefficients, expected)
    with ThreadPoolExecutor(3) as pool:
        for code in pool.map(spd.sparse_code, [S] * 3, [atoms] * 3):
            assert_array_equal(code.coefficients, expected)
    if "fork" in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context("fork").Pool(1) as pool:
            code = pool.apply_async(spd.sparse_code, (S, atoms)).get(timeout=120)
        assert_array_equal(code.coefficients, expected)


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_without_a_penalty_the_unit_does_not_matter(problem, unit):
    S, atoms = problem
    expected = spd.sparse_code(S, atoms, 0).coefficients
    assert_allclose(spd.sparse_code(S * unit, atoms, 0).coefficients / unit, expected, atol=1e-6)
    assert_allclose(spd.sparse_code(S, atoms * unit, 0).coefficients * unit, expected, atol=1e-6)


def test_leading_shape_is_kept(problem):
    S, atoms = problem
    assert spd.sparse_code(S.reshape(5, 10, 5, 5), atoms).coefficients.shape == (5, 10, 8)
    assert spd.sparse_code(S[:0], atoms).coefficients.shape == (0, 8)
    assert_allclose(spd.sparse_code([[[2.0]]], [[[4.0]]], 0).coefficients, 0.5, rtol=1e-3)
