import io
import json
import tracemalloc

import numpy as np
import pytest
import soundfile
from PIL import Image
from scipy.signal import resample_poly

from sparsebook import doa
from sparsebook.cli import main
from sparsebook.datasets import microphones
from sparsebook.datasets.microphones import SQUARE, STAR
from sparsebook.doa.arrays import unit_vectors
from sparsebook.experiments.doa import wideband

RATE = 16000
pytestmark = pytest.mark.filterwarnings("error")


def plane_waves(positions, angles, elevation=0, bands=((0, 8000),) * 3, noise=0.05):
    rng, frequencies = np.random.default_rng(0), np.fft.rfftfreq(2 * RATE, 1 / RATE)[:, None]
    samples = np.zeros((2 * RATE, len(positions)))
    for angle, (low, high) in zip(angles, bands, strict=False):
        spectrum = np.fft.rfft(rng.normal(size=(2 * RATE, 1)), axis=0)
        spectrum *= (frequencies >= low) & (frequencies <= high)
        lead = positions @ unit_vectors(angle, elevation) / 343
        sound = np.fft.irfft(spectrum * np.exp(2j * np.pi * frequencies * lead), axis=0)
        samples += sound / sound.std()
    return 0.1 * (samples + noise * rng.normal(size=samples.shape))


PAIR = plane_waves(STAR, [70, 200])


@pytest.mark.parametrize(
    ("positions", "angles", "elevation"),
    [
        (STAR, [40, 70, 300], 0),
        (STAR, [130], -30),
        (SQUARE, [180, 250], 45),
        (np.outer(np.arange(5), [0.04, 0, 0]), [50, 120], 0),
        (np.outer(np.arange(2), [0.15, 0, 0]), [65], 0),
        (0.5 * unit_vectors(np.arange(12) * 30), [100, 110], 0),
    ],
)
def test_plane_waves_are_counted_and_found(positions, angles, elevation):
    estimate = doa.locate_audio(plane_waves(positions, angles, elevation), RATE, positions)
    assert estimate.angles == pytest.approx(angles, abs=2)
    if elevation:
        assert estimate.elevations == pytest.approx(elevation, abs=5)


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("bands", [[(400, 2000), (3000, 6000)], [(1030, 1030), (2500, 2500)]])
def test_sources_need_not_share_a_spectrum(bands, noise):
    samples = plane_waves(STAR, [50, 130], bands=bands, noise=noise)
    assert doa.locate_audio(samples, RATE, STAR, 2).angles == pytest.approx([50, 130], abs=3)


def test_a_close_pair_is_resolved_in_a_lively_room():
    rng, centre = np.random.default_rng(0), np.array([3.7, 2.4, 1.4])
    samples = 0
    for source in centre + 1.5 * unit_vectors([35, 65]):
        room = doa.room_response(
            source, centre + STAR, size=[7, 6, 3], reverberation=0.5, rate=RATE
        )
        samples += wideband.steady_noise(room, RATE, rng)
    found = doa.locate_audio(samples, RATE, STAR, 2).angles
    assert found == pytest.approx([35, 65], abs=wideband.MISS_DEGREES)


@pytest.mark.parametrize(
    "samples",
    [
        PAIR * 1e-12,
        PAIR * 1e12,
        PAIR.tolist(),
        np.asfortranarray(PAIR, "f4"),
        (PAIR * 30000).astype("i2"),
        (PAIR * 120 + 128).astype("u1"),
        PAIR * [1, 1, 0.5, 1, 1, 2, 4],
        PAIR * [1, 1, 1, 0, 1, 1, 1],
        np.pad(PAIR, [(50_000, 20_000), (0, 0)]),
        np.vstack([1e-20 * plane_waves(STAR, []), PAIR]),
    ],
)
def test_unit_type_gain_a_dead_channel_and_pauses_do_not_matter(samples):
    assert doa.locate_audio(samples, RATE, STAR).angles == pytest.approx([70, 200], abs=1.5)


@pytest.mark.parametrize(
    ("form", "subtype", "rate"),
    [
        ("WAV", "PCM_16", 8000),
        ("WAV", "PCM_24", 44100),
        ("WAV", "FLOAT", 96000),
        ("FLAC", "PCM_16", 22050),
    ],
)
def test_file_format_and_rate_do_not_matter(form, subtype, rate):
    file = io.BytesIO()
    soundfile.write(file, resample_poly(PAIR, rate, RATE), rate, subtype, format=form)
    file.seek(0)
    assert doa.locate_recording(file, STAR).angles == pytest.approx([70, 200], abs=1.5)


@pytest.mark.parametrize("n_sources", [None, 2])
@pytest.mark.parametrize("samples", [0 * PAIR, 0 * PAIR + 0.3, plane_waves(STAR, [])])
def test_silence_and_hiss_have_no_sources(samples, n_sources):
    estimate = doa.locate_audio(samples, RATE, STAR, n_sources)
    assert len(estimate.angles) == 0 and not estimate.spectrum.any()


def test_memory_does_not_grow_with_the_recording(tmp_path):
    peaks = []
    for repeats in (2, 30):
        soundfile.write(tmp_path / "long.wav", np.tile(PAIR, (repeats, 1)), RATE)
        tracemalloc.start()
        doa.locate_recording(tmp_path / "long.wav", STAR)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((PAIR.T, RATE, STAR), "transposed"),
        ((PAIR, RATE, STAR.T), "transpose"),
        ((PAIR, RATE, SQUARE), "each of the 4 positions"),
        ((PAIR, RATE, 100 * STAR), "not centimetres"),
        ((PAIR, 16, STAR), "not kHz"),
        ((PAIR[:100], RATE, STAR), "too short"),
        ((PAIR, RATE, STAR, 7), "more sources than can be found"),
        ((PAIR[:, [0] * 7], RATE, STAR), "the same sound"),
        ((PAIR * np.eye(7)[2], RATE, STAR), "Only channel 3"),
        ((np.insert(PAIR, 20_000, np.nan, axis=0), RATE, STAR), r"samples\[20000, 0\] is NaN"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        doa.locate_audio(*arguments)


def test_the_command_prints_directions_and_saves_a_plot(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("pair.flac", PAIR, RATE)
    rows = "\r\n".join(";".join(f"{x:f}".replace(".", ",") for x in row) for row in STAR)
    (tmp_path / "star.csv").write_text(f"X;Y;Z\r\n{rows}", encoding="utf-8-sig")
    assert main(["locate", "pair.flac", "--geometry", "star.csv", "--plot", "plot.png"]) == 0
    printed = [float(line.split()[1]) for line in capsys.readouterr().out.splitlines()]
    assert printed == pytest.approx([70, 200], abs=1.5)
    with Image.open("plot.png") as plot:
        assert np.std(plot) > 0
    assert main(["locate", "star.csv", "--geometry", "star.csv"]) == 1
    assert "star.csv cannot be read as sound" in capsys.readouterr().err


def test_loaders_agree_with_the_notes_of_the_data(benchmark_data):
    for name, recordings, positions in [
        ("r3vival7", microphones.room_responses(), STAR),
        ("respeaker4", microphones.speech_recordings(), SQUARE),
    ]:
        notes = json.loads((benchmark_data / name / "meta.json").read_text())
        expected = {file["file"]: tuple(file["azimuth_deg"]) for file in notes["files"]}
        assert {one.path.name: one.azimuths for one in recordings} == expected
        np.testing.assert_allclose(positions, notes["mics_m"], atol=1e-6)


@pytest.mark.filterwarnings("ignore")
def test_real_rooms_cost_half_the_misses_of_norm_music(benchmark_data):
    pytest.importorskip("pyroomacoustics")
    ours = theirs = 0
    for _, samples, rate, positions, truth in wideband.real_scenes():
        scene = samples, rate, positions, len(truth)
        ours += sum(wideband.errors(doa.locate_audio(*scene).angles, truth) > 10)
        theirs += sum(wideband.errors(wideband.norm_music(*scene, band=[400, 7600]), truth) > 10)
    assert ours <= theirs / 2
