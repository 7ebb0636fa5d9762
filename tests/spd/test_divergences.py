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
