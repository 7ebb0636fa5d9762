import joblib
import numpy as np
import pytest

from sparsebook import doa

SCENARIOS = [doa.Scenario(doa.uniform_linear(8), [62, 70], snr_db=level) for level in (0, 10)]


def errors(**options):
    methods = {"l1": doa.l1_svd, "root": doa.root_music}
    found = doa.sweep(methods, SCENARIOS, n_trials=25, **options)
    return np.array([[trials.errors for trials in row] for row in found.values()])


def test_results_depend_on_the_seed_and_not_on_the_workers():
    np.testing.assert_array_equal(errors(n_jobs=2), errors())
    assert not np.array_equal(errors(seed=1), errors())
    assert len(np.unique(errors()[1])) == 100


def test_the_same_call_runs_on_a_dask_cluster():
    distributed = pytest.importorskip("distributed")
    cluster = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": None}
    with distributed.Client(**cluster) as client, joblib.parallel_config(backend="dask"):
        with distributed.get_task_stream(client) as stream:
            found = errors()
        assert stream.data
    np.testing.assert_allclose(found, errors(), atol=1e-9)


def test_scores_match_across_zero_and_count_wrong_counts_as_failures():
    answers = iter([[1.0, 21.0], [22.0, 358.0], [20.0], [20.0, 180.0]])

    def scripted(Y, array, n_sources):
        return doa.Estimate(np.array(next(answers)), np.empty(0), np.empty(0))

    scenario = doa.Scenario(doa.uniform_circular(5), [359, 20])
    (trials,) = doa.sweep({"": scripted}, [scenario], n_trials=4)[""]
    assert trials.errors[:2].tolist() == [[1, 2], [2, -1]]
    assert (trials.counted, trials.resolved) == (0.75, 0.5)
