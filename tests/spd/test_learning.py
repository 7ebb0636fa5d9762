import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar

from sparsebook import spd
from sparsebook.datasets.textures import bundled_textures
from sparsebook.spd import joint, learning, updates

TRUTH = spd.random_atoms(8, rng=0)
S, FRESH = spd.random_mixtures(TRUTH, 150, rng=1), spd.random_mixtures(TRUTH, 150, rng=2)
ATOMS = spd.random_atoms(5, degrees=10, rng=3)
UPDATES = ["gradient", "parallel_sum", "joint"]


def state_of_first_atom():
    X = spd.sparse_code(S, ATOMS).coefficients
    active = X[:, 0] > 0
    return ATOMS[0], S[active], spd.reconstruct(X[active], ATOMS), X[active, 0]


def test_parallel_sum_minimises_the_surrogate_of_equation_13():
    atom, targets, mixtures, x = state_of_first_atom()
    residuals = (targets - mixtures) / x[:, None, None] + atom

    def surrogate(A):
        best_scale = 5 / np.trace(A @ np.linalg.inv(residuals).mean(axis=0))
        return spd.logdet_divergence(best_scale * A, residuals).sum()

    best = updates.parallel_sum_update(atom, targets, mixtures, x)
    assert all(surrogate(best) < surrogate(best + 0.01 * other) for other in TRUTH)


def test_coefficient_correction_solves_equation_16():
    atom, targets, mixtures, x = state_of_first_atom()
    rest, moved = mixtures - x[:, None, None] * atom, atom + 0.1 * np.eye(5)
    for penalty in (0, 30):
        found = updates.correct_coefficients(moved, targets, rest, penalty)
        for j in range(5):
            largest = 1 / np.linalg.eigvals(np.linalg.solve(targets[j] - rest[j], moved)).real.max()
            best = minimize_scalar(
                lambda c, j=j, p=penalty: (
                    spd.logdet_divergence(rest[j] + c * moved, targets[j]) + p * c
                ),
                bounds=(0, largest),
                options={"xatol": 1e-10},
            )
            assert_allclose(found[j], best.x, atol=1e-6)


@pytest.mark.parametrize("discriminative", [False, True])
def test_joint_gradient_matches_finite_differences(discriminative):
    if discriminative:
        loss = joint.discriminative_loss(S, np.arange(len(S)) % 2, 0.01, 1.0, tolerance=1e-10)
        atoms = np.array([ATOMS, spd.random_atoms(5, degrees=10, rng=4)])
    else:
        loss, atoms = joint.coding_loss(S, 0.01, tolerance=1e-10), ATOMS
    rng = np.random.default_rng(0)
    for _ in range(3):
        direction = rng.standard_normal(atoms.shape)
        direction = 1e-6 * (direction + direction.swapaxes(-1, -2))
        difference = (loss(atoms + direction)[0] - loss(atoms - direction)[0]) / 2
        assert_allclose((loss(atoms)[1] * direction).sum(), difference, rtol=2e-3)


def test_online_parallel_sum_is_the_running_sum_of_equation_18():
    atoms, weights, sums = ATOMS.copy(), np.ones(5), np.linalg.inv(ATOMS)
    for sample in S[:20]:
        x = spd.sparse_code(sample, atoms).coefficients
        residual = sample - spd.reconstruct(x, atoms)
        for i in np.flatnonzero(x):
            sums[i] += np.linalg.inv(residual / x[i] + atoms[i])
        learning.learn_from_sample(sample, atoms, weights, 1e-3, "parallel_sum")
    expected = np.linalg.inv(sums)
    assert_allclose(atoms, expected / np.einsum("kaa->k", expected)[:, None, None], atol=1e-7)


def test_online_gradient_adds_a_multiple_of_equation_17s_direction():
    atoms, x = ATOMS.copy(), spd.sparse_code(S[0], ATOMS).coefficients
    learning.learn_from_sample(S[0], atoms, np.ones(5), 1e-3, "gradient")
    direction = np.linalg.inv(spd.reconstruct(x, ATOMS)) - np.linalg.inv(S[0])
    for new, old, used in zip(atoms, ATOMS, x > 0, strict=True):
        basis = np.column_stack([old.ravel(), direction.ravel()])
        shares = np.linalg.lstsq(basis, new.ravel())[0]
        assert_allclose(basis @ shares, new.ravel(), atol=1e-9)
        assert (shares[1] > 1e-9) == used


@pytest.mark.parametrize("update", UPDATES)
@pytest.mark.parametrize("init", ["sample", "random"])
def test_learning_lowers_the_objective_with_unit_trace_atoms(update, init):
    learner = spd.DictionaryLearning(6, update=update, init=init, n_iter=4, random_state=0).fit(S)
    assert_allclose(np.einsum("kaa->k", learner.atoms_), 1)
    assert learner.code(S).objective.sum() < learner.history_[0]
    if update != "joint":
        assert len(learner.history_) == 1 + 4 * 6
    if update != "parallel_sum":
        assert (np.diff(learner.history_) < 1e-3).all()


def test_joint_update_leaves_at_most_half_the_parallel_sums_residual():
    scores = [
        spd.DictionaryLearning(8, update=u, random_state=0).fit(S).score(FRESH) for u in UPDATES
    ]
    assert scores[2] / scores[1] < 0.5


@pytest.mark.parametrize("update", UPDATES)
def test_an_unused_atom_is_replaced(update):
    samples = [np.diag([1, height]) for height in np.linspace(0.5, 2, 10)]
    start = [np.diag([1, 0.01]), np.diag([0.01, 1]), [[1, 0.9], [0.9, 1]]]
    assert not spd.sparse_code(samples, start, 0).coefficients[:, 2].any()
    learner = spd.DictionaryLearning(3, update=update, init=start, n_iter=2).fit(samples)
    assert learner.transform(samples).any(axis=0).all()


@pytest.mark.parametrize("update", UPDATES)
def test_partial_fit_ignores_how_the_stream_is_cut(update):
    whole, pieces = (spd.DictionaryLearning(update=update, random_state=0) for _ in range(2))
    whole.partial_fit(S[:1]).partial_fit(S[1:40])
    for j in range(40):
        pieces.partial_fit(S[j : j + 1])
    assert_allclose(pieces.atoms_, whole.atoms_)


@pytest.mark.parametrize("update", ["parallel_sum", "joint"])
def test_online_learning_improves_on_its_start(update):
    start = spd.DictionaryLearning(8, n_iter=0, random_state=0).fit(S)
    learner = spd.DictionaryLearning(8, update=update, random_state=0).partial_fit(S)
    assert learner.score(FRESH) > start.score(FRESH)


def online_gradient_ratio(samples, n_atoms):
    """The residual on 100 unseen samples after a stream of 300, over that at the start."""
    settings = {"n_atoms": n_atoms, "update": "gradient", "init": samples[-n_atoms:]}
    stream, unseen = samples[:300], samples[300:400]
    start = spd.DictionaryLearning(**settings, n_iter=0).fit(stream)
    return spd.DictionaryLearning(**settings).partial_fit(stream).score(unseen) / start.score(
        unseen
    )


def test_online_gradient_improves_texture_dictionaries():
    rng = np.random.default_rng(0)
    ratios = [
        online_gradient_ratio(rng.permutation(windows.reshape(-1, 5, 5)), n_atoms)
        for windows in map(spd.texture_covariances, bundled_textures().values())
        for n_atoms in (3, 8)
    ]
    assert np.mean(ratios) < 0.98
    assert max(ratios) < 1.15  # eq. (17) promises no descent, so one stream may lose a little


@pytest.mark.parametrize(("side", "n_atoms", "most"), [(2, 3, 0.95), (5, 8, 1.01), (10, 12, 1.01)])
def test_online_gradient_helps_small_mixtures_and_spares_large_ones(side, n_atoms, most):
    rng = np.random.default_rng(0)
    truths = [spd.random_atoms(n_atoms, side, degrees=side + 1, rng=rng) for _ in range(4)]
    streams = [spd.random_mixtures(truth, 420, n_active=2, rng=rng) for truth in truths]
    assert np.mean([online_gradient_ratio(stream, n_atoms) for stream in streams]) < most


def test_automatic_size_is_near_the_true_one():
    samples = spd.random_mixtures(spd.random_atoms(4, rng=0), 200, n_active=2, rng=1)
    assert 4 <= len(spd.DictionaryLearning("auto", random_state=0).fit(samples).atoms_) <= 6


def test_sample_covariances_have_wishart_moments():
    draws = spd.sample_covariances(np.tile([[2.0, 1], [1, 1]], (40_000, 1, 1)), 10, rng=0)
    assert_allclose(draws.mean(axis=0), [[2, 1], [1, 1]], rtol=0.02)
    assert_allclose(draws.var(axis=0), np.array([[8, 3], [3, 2]]) / 10, rtol=0.05)


def test_small_batches_fit_a_large_set_as_well_as_whole_passes():
    samples = spd.random_mixtures(spd.random_atoms(5, 10, rng=0), 500, n_active=2, rng=1)
    quick, slow = (
        spd.DictionaryLearning(n_iter=n, random_state=0).fit(samples) for n in (None, 40)
    )
    assert len(quick.history_) < 12 and quick.history_[-1] < 1.05 * slow.history_[-1]
