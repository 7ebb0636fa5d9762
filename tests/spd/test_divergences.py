import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pyriemann.geometry import distance as peer

from sparsebook import spd

INVARIANT = [
    spd.logdet_divergence,
    spd.jeffreys_divergence,
    spd.stein_divergence,
    spd.geodesic_distance,
]


@pytest.mark.parametrize("n", [2, 5, 19, 60])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (spd.logdet_divergence, lambda X, Y: 2 * peer.distance_kullback(X, Y)),
        (spd.jeffreys_divergence, peer.distance_kullback_sym),
        (spd.stein_divergence, lambda X, Y: peer.distance_logdet(X, Y) ** 2),
        (spd.geodesic_distance, peer.distance_riemann),
        (spd.log_euclidean_distance, peer.distance_logeuclid),
    ],
)
def test_all_pairs_agree_with_pyriemann(ours, theirs, n):
    X, Y = (spd.random_atoms(count, n, degrees=n + 5, rng=count) for count in (3, 11))
    assert_allclose(ours(X[:, None], Y), [[theirs(x, y) for y in Y] for x in X], rtol=1e-8)


@pytest.mark.parametrize("measure", [*INVARIANT, spd.log_euclidean_distance])
def test_a_result_does_not_depend_on_the_rest_of_the_batch(measure):
    for n in range(1, 52):  # across every side at which the route changes
        X, Y = (spd.random_atoms(9, n, degrees=n + 3, rng=seed) for seed in (0, 1))
        together = measure(X, Y)
        for count in range(8):
            assert_allclose(measure(X[:count], Y[:count]), together[:count], rtol=1e-10)


@pytest.mark.parametrize("n", [20, 64, 255])
@pytest.mark.parametrize("decades", [0, 3, 8, 11])
def test_large_logarithms_match_the_closed_form(n, decades):
    basis = np.linalg.qr(np.random.default_rng(n).normal(size=(n, n)))[0]
    logs = np.log(np.logspace(-3, decades - 3, n))
    S, logarithm = basis * np.exp(logs) @ basis.T, basis * logs @ basis.T
    rows, columns = np.triu_indices(n)
    rounding = 1e-12 + 10.0 ** (decades - 16)  # of S itself
    expected = logarithm[rows, columns] * np.where(rows == columns, 1, np.sqrt(2))
    assert_allclose(spd.log_vectors(S), expected, rtol=0, atol=rounding)
    assert_allclose(spd.geodesic_distance(S, np.eye(n)), np.linalg.norm(logs), rtol=rounding)


@pytest.mark.parametrize("measure", [*INVARIANT, spd.log_euclidean_distance])
@pytest.mark.parametrize("n", [5, 30, 67])
@pytest.mark.parametrize("fault", ["NaN", "not symmetric", "indefinite", "singular"])
def test_a_faulty_matrix_is_named_at_any_size(measure, n, fault):
    X, Y = (spd.random_atoms(10, n, degrees=2 * n, rng=seed) for seed in (0, 1))
    thin = np.random.default_rng(0).normal(size=(n, n - 1))
    skew, hole = Y[8].copy(), Y[8].copy()
    skew[1, -1], hole[-1, 0] = 0, np.nan
    faulty = {"NaN": hole, "not symmetric": skew, "indefinite": -Y[8], "singular": thin @ thin.T}
    Y[8] = faulty[fault]
    with pytest.raises(ValueError, match=rf"Y\[8\] \w+ {fault}"):
        measure(X, Y)


@given(st.integers(1, 8), st.integers(0, 2**31), st.sampled_from([1e-12, 1, 1e12]))
def test_a_change_of_basis_or_unit_changes_nothing(n, seed, unit):
    X, Y, square = spd.random_atoms(3, n, degrees=n + 3, rng=seed)
    for measure in INVARIANT:
        moved = measure(unit * square @ X @ square, unit * square @ Y @ square)
        assert_allclose(moved, measure(X, Y), rtol=1e-6, atol=1e-9)
        assert 0 <= measure(X, X) < 1e-9
    assert spd.log_euclidean_distance(X, Y) <= spd.geodesic_distance(X, Y) + 1e-12


@pytest.mark.parametrize("n", [2, 60])
def test_opposite_ill_conditioned_matrices_match_the_closed_form(n):
    turn, X, Y = np.array([[0.6, 0.8], [-0.8, 0.6]]), np.eye(n), np.eye(n)
    X[:2, :2], Y[:2, :2] = turn * [1, 1e-8] @ turn.T, turn * [1e-8, 1] @ turn.T
    for measure in (spd.geodesic_distance, spd.log_euclidean_distance):
        assert_allclose(measure(X, Y), np.sqrt(2) * np.log(1e8), rtol=1e-7)
    assert_allclose(spd.logdet_divergence(X, Y), 1e8 - 2, rtol=1e-6)


def test_large_matrices_may_mix_units():
    X, Y = spd.random_atoms(2, 60, degrees=120, rng=0)
    units = np.random.default_rng(0).permutation(np.geomspace(1e-8, 1e8, 60))
    mixed = [S * np.outer(units, units) for S in (X, Y)]
    assert_allclose(spd.geodesic_distance(*mixed), spd.geodesic_distance(X, Y), rtol=1e-9)
    diagonal = np.equal(*np.triu_indices(60))
    assert_allclose(spd.log_vectors(mixed[0])[diagonal].sum(), np.linalg.slogdet(X)[1], rtol=1e-9)


def test_stacks_of_different_lengths_are_refused():
    with pytest.raises(ValueError, match="all pairs"):
        spd.logdet_divergence(spd.random_atoms(3), spd.random_atoms(4))
