import numpy as np
import pytest

from sparsebook import doa

LINE = doa.uniform_linear(8)


def test_steering_follows_the_phase_convention():
    expected = np.exp(1j * np.pi * np.outer(np.arange(8), np.cos(np.radians([0, 62, 90]))))
    np.testing.assert_allclose(LINE.steering([0, 62, 90]), expected, atol=1e-12)
    np.testing.assert_allclose(doa.uniform_circular(5).steering(10, elevations=90), 1)


def test_the_default_grid_covers_what_the_array_can_tell_apart():
    assert LINE.dictionary().angles.tolist() == list(range(180))
    assert LINE.dictionary().circular
    assert doa.uniform_linear(8, spacing=0.3).dictionary().angles[-1] == 180
    assert not doa.uniform_linear(8, spacing=0.3).dictionary().circular
    assert len(doa.uniform_circular(6).dictionary().angles) == 360


def test_simulation_has_the_stated_covariance():
    Y = doa.simulate(
        LINE, [50, 80], snr_db=[0, 10], n_snapshots=100_000, correlation=0.6j, random_state=0
    )
    A, cross = LINE.steering([50, 80]), 0.6j * 10**0.5
    expected = A @ np.array([[1, cross], [-cross, 10]]) @ A.conj().T + np.eye(8)
    np.testing.assert_allclose(Y @ Y.conj().T / 100_000, expected, atol=0.2)


def test_the_bound_of_one_source_has_its_closed_form():
    snr, slope = 10**0.5, np.pi * np.sin(np.radians(70))
    variance = 6 * (1 + 1 / (8 * snr)) / (200 * snr * 8 * 63 * slope**2)
    bound = doa.cramer_rao_bound(LINE, [70], snr_db=5)
    assert bound == pytest.approx([np.degrees(variance**0.5)])
    assert np.isinf(doa.cramer_rao_bound(LINE, [0, 70])).tolist() == [True, False]


def test_the_bound_inverts_the_full_fisher_information():
    array = doa.uniform_circular(6)

    def covariance(x):
        A, cross = array.steering(x[:2]), x[4] + 1j * x[5]
        P = np.array([[x[2], cross], [cross.conjugate(), x[3]]])
        return A @ P @ A.conj().T + x[6] * np.eye(6)

    x = np.array([40, 65, 1, 1, 0.3, 0.8, 1])
    slopes = [(covariance(x + step) - covariance(x - step)) / 2e-5 for step in 1e-5 * np.eye(7)]
    whitened = np.linalg.solve(covariance(x), slopes)
    fisher = 200 * np.einsum("imn,jnm->ij", whitened, whitened).real
    bound = doa.cramer_rao_bound(array, [40, 65], snr_db=0, correlation=0.3 + 0.8j)
    assert bound == pytest.approx(np.linalg.inv(fisher).diagonal()[:2] ** 0.5, rel=1e-6)


def test_room_responses_match_pyroomacoustics():
    peer = pytest.importorskip("pyroomacoustics")
    size, source, microphone = [6, 5, 3], [1.2, 3.1, 1.7], [4.1, 1.9, 1.1]
    ours = doa.room_response(source, [microphone], size=size, reverberation=0.25, rate=16000)[:, 0]
    absorption = 1 - np.exp(-24 * np.log(10) * 90 / (343 * 126 * 0.25))  # Eyring
    room = peer.ShoeBox(size, fs=16000, materials=peer.Material(absorption), max_order=20)
    room.add_source(source).add_microphone(microphone).compute_rir()
    theirs = room.rir[0][0][peer.constants.get("frac_delay_length") // 2 :]
    speech_band = [np.fft.rfft(response[:1600])[50:600] for response in (ours, theirs)]
    difference = np.linalg.norm(speech_band[0] - speech_band[1])
    assert difference < 0.1 * np.linalg.norm(speech_band[1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: doa.SensorArray(np.ones((2, 5))), "transpose"),
        (lambda: doa.SensorArray([[0, 0, 0], [0, 0, 1]]), "same x and y"),
        (lambda: doa.uniform_linear(1), "at least 2"),
        (lambda: doa.uniform_linear(8, spacing=1e6).dictionary(), "limit"),
        (lambda: doa.simulate(LINE, [1, 2], correlation=1.1), "at most 1"),
        (lambda: doa.simulate(LINE, [1, 2], snr_db=[1, 2, 3]), "one value or 2"),
        (lambda: doa.cramer_rao_bound(LINE, [60, 300]), "cannot tell apart"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
