# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-all
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -jupytext.text_representation.jupytext_version
#     text_representation:
#       extension: .py
#       format_name: percent
#       format_version: '1.3'
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 14. Real microphones
#
# Two people talk in a room, and seven microphones in a cluster the size of an apple listen. Almost
# nothing that we assumed still holds. Speech is not one tone, the microphones differ, and every wall
# sends back an echo: across a room, most of the sound that arrives has bounced at least once. What
# is left of sparse direction finding when the scene is no longer sparse?
#
# **You need** chapters [10](10_sensor_arrays.ipynb) to [13](13_choosing_lambda.ipynb), and the
# discrete Fourier transform. **Time:** 45 minutes. **Paper:** this chapter goes beyond Yang, whose
# experiments are all narrowband simulations.

# %%
from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import fftconvolve, find_peaks

from sparsebook import doa
from sparsebook.datasets.microphones import STAR, read_geometry
from sparsebook.experiments import stored
from sparsebook.teaching import (
    PALETTE,
    Exercise,
    Slider,
    explore,
    say,
    show,
    subplots,
    table,
    upload,
)
from sparsebook.teaching.directions import draw_polar, legend_above, polar_figure

rate = 16000  # samples a second

# %% [markdown]
# ## A room, simulated
#
# A flat wall is a mirror for sound: its echo seems to come from an *image* of the source behind it.
# Images have images, so a rectangular room acts like a lattice of sources, each later and fainter
# than the last. Their sum at a microphone is the room's **impulse response**, which is what you would
# record after a perfect click. Any other sound arrives convolved with it. The **reverberation time** is
# how long the echoes take to fade by 60 dB: about 0.2 s in a studio and 0.5 s in a living room.
#
# Our array, `STAR`, is that of the real recordings below: one microphone at the centre, and six at
# 48 mm from it along three perpendicular axes. Each source plays two seconds of hiss, with equal
# power at every frequency. A direction in space takes two angles: the **azimuth**, around the whole
# horizontal circle, and the **elevation** above it. Our sources are level with the array.

# %%
centre = np.array([3.7, 2.4, 1.4])  # in a room of 7 × 6 × 3 metres


@cache
def response(azimuth, reverberation, distance=2.0):
    """The impulse responses (samples, microphones) from one source."""
    towards = np.array(
        [np.cos(np.radians(azimuth)), np.sin(np.radians(azimuth)), 0]
    )
    source, microphones = centre + distance * towards, centre + STAR
    return doa.room_response(
        source, microphones, size=[7, 6, 3], reverberation=reverberation, rate=rate
    )


def record(azimuths, reverberation):
    rng = np.random.default_rng(14)
    played = [
        (rng.normal(size=(3 * rate, 1)), response(a, reverberation))
        for a in azimuths
    ]
    heard = sum(
        fftconvolve(noise, h, axes=0)[rate : 3 * rate] for noise, h in played
    )
    # The microphones' own hiss
    return heard + 0.03 * heard.std() * rng.normal(size=heard.shape)


truth = [40, 75]
samples = record(truth, reverberation=0.3)
samples.shape

# %% tags=["hide-input"]
# Figure: an impulse response
h = response(40, 0.3)[:, 6]
first = int(np.argmax(np.abs(h[:100])))
direct = np.sum(h[: first + 16] ** 2) / np.sum(h**2)
figure, axes = subplots(height=2.4)
milliseconds = 1000 * np.arange(len(h)) / rate
axes.plot(milliseconds, h, color=PALETTE["grey"], linewidth=0.7, label="Echoes")
axes.plot(
    milliseconds[: first + 16],
    h[: first + 16],
    color=PALETTE["red"],
    linewidth=1.2,
    label="Direct sound",
)
axes.set(xlim=(0, 120), xlabel="Time (ms)", ylabel="Pressure")
legend_above(figure, axes)
assert direct < 0.5
show(
    figure,
    caption=f"A click, heard 2 m away in a room with a reverberation time of 0.3 s. Only the first spike comes from the source's direction, and it carries {direct:.0%} of the energy.",
    alt="One tall spike at 6 milliseconds, followed by a thickening train of smaller spikes that fades.",
)

# %% [markdown]
# ## One narrowband problem for each frequency
#
# Cut the recording into overlapping frames of 32 ms, taper each, and take its Fourier transform.
# This is the **spectrogram**: a *cell* for each frame and each frequency *bin*. Sound crosses the
# array in a third of a millisecond, far less than a frame, so within one frequency bin a delay is
# just a phase. Each bin therefore obeys eq. (1), with the frames as snapshots and a wavelength
# $c/f$ of its own, where $c$ is 343 m/s. For a microphone at $r_m$ and a source in the direction of
# the unit vector $e$,
#
# $$
# a_m(e, f) = \exp\!\big(2\pi i\, f\; r_m \cdot e \,/\, c\big).
# $$
#
# The steering vectors differ from bin to bin, but the directions do not. So the plain approach is to
# run l1-SVD in every bin and let the bins vote: each shares one vote among the azimuths, in proportion
# to its row lengths.

# %%
frequencies = np.fft.rfftfreq(512, 1 / rate)


def spectrogram(samples):
    """An array (frequencies, microphones, frames): one matrix Y for each bin."""
    frames = np.lib.stride_tricks.sliding_window_view(samples, 512, axis=0)[::256]
    return np.fft.rfft(frames * np.hanning(512)).T


bins = np.arange(16, 240, 4)  # every fourth, from 500 Hz to 7.4 kHz
arrays = [doa.SensorArray(STAR, wavelength=343 / frequencies[k]) for k in bins]


def votes(samples):
    spectra = spectrogram(samples)[bins]
    found = [
        doa.l1_svd(Y, array, 2, relative_penalty=0.3, grid=range(360))
        for Y, array in zip(spectra, arrays, strict=True)
    ]
    lengths = np.sqrt([estimate.spectrum for estimate in found])
    return lengths / lengths.sum(axis=1, keepdims=True)  # one vote for each bin


def tally(votes):
    """The votes, summed and smoothed by 3°, and their two highest peaks."""
    total = gaussian_filter1d(votes.sum(axis=0), 3, mode="wrap")
    peaks = find_peaks(np.r_[total[-1], total, total[0]])[0] - 1
    return doa.Estimate(
        np.sort(peaks[np.argsort(total[peaks])[-2:]]),
        np.arange(360),
        total / total.max(),
    )


# %% tags=["hide-input"]
# Figure: the votes of the bins
figure, panels = subplots(
    2, 2, height=4.2, sharex=True, sharey="row", height_ratios=[3, 1]
)
for (top, bottom), reverberation in zip(panels.T, (0, 0.3), strict=True):
    cast = votes(record(truth, reverberation))
    rows, angles = np.nonzero(cast)
    top.scatter(
        angles,
        frequencies[bins[rows]] / 1000,
        25 * cast[rows, angles],
        color=PALETTE["blue"],
        linewidths=0,
    )
    top.set_title(
        f"Reverberation time {reverberation} s" if reverberation else "No echoes"
    )
    bottom.plot(tally(cast).spectrum, color=PALETTE["blue"])
    bottom.set(xlabel="Azimuth (°)", xticks=range(0, 361, 90), xlim=(0, 360))
    for axes in (top, bottom):
        axes.vlines(
            truth,
            0,
            1,
            "black",
            ":",
            linewidth=0.7,
            transform=axes.get_xaxis_transform(),
        )
panels[0, 0].set_ylabel("Frequency (kHz)")
panels[1, 0].set_ylabel("Total")
show(
    figure,
    caption="The rows that l1-SVD uses in each bin, and their total, for sources at 40° and 75°. Without echoes the high bins agree, while the low ones, at which the array is a fraction of a wavelength across, merge the pair. With echoes the votes scatter, and a false peak near 280° overtakes one of the sources.",
    alt="Two scatter plots of azimuth against frequency with a summed curve below each. Left, two clean vertical lines; right, a scattered cloud with lines near the sources and at 280 degrees.",
)

# %% [markdown]
# Two things feed the false peak. The echoes from the nearest wall arrive from about there. And this
# array has a grating lobe ([chapter 10](10_sensor_arrays.ipynb)): near 5.2 kHz, the source at 75° has
# the same steering vector as one at 285°, which is why a few votes land there even without echoes.

# %%
alias = doa.SensorArray(STAR, wavelength=343 / 5230)
assert np.allclose(alias.steering(75), alias.steering(285), atol=0.01)

# %% [markdown]
# ## Put the room into the model
#
# In one bin, the echoes of a source add a fixed, arbitrary vector to its steering vector. No bin can
# tell that from a change of direction. But the vector is different in each bin, and *on average* it has
# a simple form. Late echoes come from all sides equally, and averaging $a_m \bar a_n$ over the sphere
# (exercise 1) gives the covariance of a **diffuse field**,
#
# $$
# \Gamma_{mn}(f) = \frac{\sin(2\pi f\, d_{mn}/c)}{2\pi f\, d_{mn}/c},
# $$
#
# for microphones $d_{mn}$ apart. Every method so far has assumed white noise, which would be $\Gamma = I$.
# Let us check it on the tail of our impulse responses.

# %%
# After 40 ms
tails = [spectrogram(response(azimuth, 0.3)[640:]) for azimuth in range(0, 360, 45)]
late = np.concatenate(tails, axis=2)
one, other = late[:, 0], late[:, 6]  # two microphones 48 mm apart
measured = np.sum(one * other.conj(), axis=1).real / (
    np.linalg.norm(one, axis=1) * np.linalg.norm(other, axis=1)
)
diffuse = np.sinc(2 * frequencies * 0.048 / 343)  # NumPy's sinc(x) is sin(πx) / πx

assert np.sqrt(np.mean((measured - diffuse) ** 2)) < 0.2

# %% tags=["hide-input"]
# Figure: the coherence of reverberation
figure, axes = subplots(height=2.6)
axes.plot(
    frequencies / 1000,
    measured,
    color=PALETTE["grey"],
    linewidth=1,
    label="Simulated echoes",
)
axes.plot(frequencies / 1000, diffuse, color=PALETTE["red"], label="Diffuse field")
axes.axhline(
    0, color=PALETTE["black"], linewidth=1, linestyle="--", label="White noise"
)
axes.set(xlabel="Frequency (kHz)", ylabel="Correlation")
legend_above(figure, axes)
show(
    figure,
    caption="The correlation between two microphones 48 mm apart, for the echoes alone. Below 2 kHz it is strong, and a method that expects white noise will take it for sources.",
    alt="A noisy curve that follows a sinc function from 1 at low frequencies through zero near 3.5 kilohertz.",
)

# %% [markdown]
# `doa.locate_audio` is the likelihood of chapter 13, rebuilt around that fact. In each band of 250 Hz
# it models the covariance as
#
# $$
# \Sigma(f) = \sum_k p_k(f)\, a(e_k, f)\, a(e_k, f)^H + \text{reverberation}(f) + \sigma^2(f)\, I ,
# $$
#
# where $p_k(f)$ is the power of the plane wave from the direction $e_k$, and $\sigma^2(f)$ that of
# the microphones' own noise. The reverberation is some amount of $\Gamma$, plus some of a similar
# term for sound that circles between the walls. It departs from voting in four ways.
#
# 1. **One fit for all bands.** The directions $e_k$ are shared, so evidence is pooled *before* anything
#    is decided. They range over elevation as well as azimuth.
# 2. **Sparsity by growth.** Waves are added one at a time where the likelihood rises fastest, and all
#    are then adjusted off the grid. A few spare ones soak up the strongest echoes. Those from the floor
#    and ceiling share their source's azimuth, and count towards it.
# 3. **Onsets count most.** When a cell of the spectrogram is suddenly louder than those just before it,
#    its echoes have not yet arrived. Your hearing uses the same cue.
# 4. **Little trust in the hardware.** Each channel's gain is divided out, and a floor of noise keeps the
#    fit from leaning on exact positions.

# %%
estimate = doa.locate_audio(samples, rate, STAR)
assert np.allclose(estimate.angles, truth, atol=10)
estimate.angles.round(1)

# %% [markdown]
# Both methods below get the same recording and are told that there are two sources. Which gives way
# first as the room grows livelier? And is a wide pair always easier than a close one?


# %% tags=["hide-input"]
# Figure: the two methods in a room
def both_methods(separation, reverberation):
    samples = record([40, 40 + separation], reverberation)
    return tally(votes(samples)), doa.locate_audio(samples, rate, STAR, 2)


gaps, times = [20, 35, 60, 90, 150], [0, 0.15, 0.3, 0.5, 0.8]
outcomes = {
    (gap, seconds): both_methods(gap, seconds) for gap in gaps for seconds in times
}


def draw_room(separation, reverberation):
    figure, panels = subplots(1, 2, height=3.7, subplot_kw={"polar": True})
    names = ["Per-bin l1-SVD", "locate_audio"]
    for axes, found, name in zip(
        panels, outcomes[separation, reverberation], names, strict=True
    ):
        draw_polar(axes, found, [40, 40 + separation], name=name)
    return figure


explore(
    draw_room,
    separation=Slider("Separation", gaps, start=35, unit="°"),
    reverberation=Slider("Reverberation time", times, start=0.3, unit="s"),
    caption="Dotted lines are the true directions, and dots the estimates. The small lobes on the right are the spare waves. Both methods suffer as the echoes grow, and voting is the first to report a direction far from either source.",
    alt="Two polar plots of power against azimuth, with dots at the estimated directions and dotted lines at the true ones.",
)

# %% tags=["remove-input"]
# The score over the slider's scenes
missed = np.zeros((len(gaps), 2), int)
for (gap, _), pair in outcomes.items():
    for index, found in enumerate(pair):
        errors = np.abs(doa.angle_between(found.angles[:, None], [40, 40 + gap]))
        missed[gaps.index(gap), index] += np.sum(errors.min(axis=0) > 10)
by_votes, by_fit = missed.T
assert by_fit.sum() < by_votes.sum() and by_fit.argmax() == 0
assert by_votes[-1] >= by_votes[0]
say(f"""
Call a source **missed** if no estimate lies within 10° of it. Over the slider's {len(outcomes)} scenes,
voting misses {by_votes.sum()} of the {2 * len(outcomes)} sources and `locate_audio` misses {by_fit.sum()}, of
which {by_fit[0]} are in the closest pair. A wide pair does not help voting, which misses {by_votes[-1]} at
{gaps[-1]}° apart and {by_votes[0]} at {gaps[0]}°. Its trouble is false peaks, more than merged ones.
""")

# %% [markdown]
# ## Real rooms
#
# A simulator flatters the method that was designed with it, and the constants of `locate_audio` were
# chosen on simulated rooms. So here are two public sets of real measurements.
#
# - **R3VIVAL** (Amengual Garí et al., CC BY 4.0): impulse responses from loudspeakers 2 m away, every
#   30°, to the `STAR` array in a room lined with absorbers. We play white noise through them, singly and
#   in pairs.
# - **Multi_SSL** (BrownsugarZeer, MIT licence): six recordings of one to three voices, 1.5 m away and 20°
#   to 50° above a square of four microphones, 46 mm on a side.
#
# The rival is NormMUSIC from pyroomacoustics, which sums normalised MUSIC spectra over frequency. It and
# the voting method search azimuth only, as is usual, which handicaps them on the voices from above.
# We run both over a customary speech band and over the wider band
# that `locate_audio` uses. The recordings do not
# ship with the book, so these are stored results, from `sparsebook reproduce doa-recordings`.

# %% tags=["remove-input"]
# Stored results on the real recordings
groups = stored("doa-recordings")["results"]["groups"]
order = ["One source", "Pairs 30° apart", "Pairs 90° apart", "Speech"]
misses, medians = {}, {}
for name in groups["Speech"]["errors"]:
    errors = [np.array(groups[group]["errors"][name]) for group in order]
    misses[name] = [int(np.sum(error > 10)) for error in errors]
    medians[name] = np.median(np.concatenate(errors))
table(
    [
        "Sources missed",
        *(
            f"{group} (of {len(error)})"
            for group, error in zip(order, errors, strict=True)
        ),
        "Median error",
    ],
    [[name, *row, f"{medians[name]:.1f}°"] for name, row in misses.items()],
)
narrow, wide, *_, ours = (sum(row) for row in misses.values())
counts = np.concatenate([group["counts"] for group in groups.values()])
assert ours <= wide / 2 and wide < narrow / 2
assert misses["NormMUSIC, 0.4 to 7.6 kHz"][:3] == misses["locate_audio"][:3]
say(f"""
In all, `locate_audio` misses {ours}, against {narrow} and {wide} for NormMUSIC. Notice how much of that is
bandwidth: an array this small resolves little below 4 kHz, and NormMUSIC improves greatly once it may use
what lies above. Over that band the two tie on the loudspeakers, and differ only on the voices from above, where
`locate_audio` alone may search in elevation. Every method was told the number of sources. Left to count for itself, `locate_audio` is right
in {np.sum(counts[:, 0] == counts[:, 1])} of the {len(counts)} scenes. These are few scenes, and the pairs share
twelve responses, so the table cannot rank methods that differ by a miss or two.
""")

# %% [markdown]
# ## Where it fails
#
# That real room is a quiet one. For livelier rooms we return to simulation: 180 random rooms, each with a
# pair of noises 30° or 90° apart (stored results, from `sparsebook reproduce doa-rooms`).

# %% tags=["hide-input"]
# Figure: stored results in simulated rooms
rooms = stored("doa-rooms")["results"]["groups"]
looks = {
    "NormMUSIC, 0.4 to 7.6 kHz": {
        "color": PALETTE["green"],
        "linestyle": "-.",
        "marker": "s",
    },
    "Per-bin l1-SVD, 0.4 to 7.6 kHz": {"color": PALETTE["blue"], "marker": "^"},
    "locate_audio": {"color": PALETTE["red"], "marker": "o"},
}
rates = {
    name: {
        key: np.mean(np.array(room["errors"][name]) > 10)
        for key, room in rooms.items()
    }
    for name in looks
}
figure, panels = subplots(1, 3, height=2.9, sharey=True)
for axes, seconds in zip(panels, [0.2, 0.5, 0.8], strict=True):
    for name, look in looks.items():
        axes.plot(
            [1, 2, 3],
            [100 * rates[name][f"{seconds} s, {d} m"] for d in (1, 2, 3)],
            label=name,
            **look,
        )
    axes.set(
        title=f"Reverberation {seconds} s", xlabel="Distance (m)", xticks=[1, 2, 3]
    )
panels[0].set_ylabel("Sources missed (%)")
legend_above(figure, panels[0])
show(
    figure,
    caption="40 sources a point, so each is uncertain by up to 8 percentage points. The direct sound weakens with distance and the reverberation does not. Far away in a lively room, every method misses often.",
    alt="Three panels of the share of sources missed against distance. No curve is below that of locate_audio, but it too rises in the livelier rooms.",
)

# %% tags=["remove-input"]
# What the simulated rooms show
right = {
    key: np.mean([true == found for true, found in room["counts"]])
    for key, room in rooms.items()
}
overall = {name: np.mean(list(row.values())) for name, row in rates.items()}
assert (
    rates["locate_audio"]["0.8 s, 3 m"] > 0.15
    and right["0.8 s, 3 m"] < right["0.2 s, 1 m"]
)
say(f"""
Overall `locate_audio` misses {overall["locate_audio"]:.0%} and NormMUSIC
{overall["NormMUSIC, 0.4 to 7.6 kHz"]:.0%}, but at 3 m in the liveliest rooms we miss
{rates["locate_audio"]["0.8 s, 3 m"]:.0%}. Counting gives way too, from {right["0.2 s, 1 m"]:.0%} right in the
easiest rooms to {right["0.8 s, 3 m"]:.0%} there: the echo from a bare wall *is* a plane wave, and little marks
it out from a second source. Steady noise is a hard case, since it has no true onsets.
""")

# %% [markdown]
# ## Your own recording
#
# You need a WAV or FLAC file with one channel for each microphone, and a CSV file of their positions in
# metres, one row for each channel and in the same order:
#
# ```text
# x,y,z
# 0.023,0.023,0
# -0.023,0.023,0
# -0.023,-0.023,0
# 0.023,-0.023,0
# ```
#
# Record the raw channels, with any beamforming or noise suppression switched off, while the sources stand
# still. Test first with one source at a known place: if the answer is turned or mirrored, the rows are in
# the wrong order. From a terminal, the same analysis is
# `sparsebook locate talk.wav --geometry mics.csv --plot directions.png`.


# %%
def directions(recording, geometry):
    positions = read_geometry(geometry)
    return polar_figure(doa.locate_recording(recording, positions), positions)


upload(
    directions,
    recording=".wav,.flac",
    geometry=".csv",
    alt="A plan of your microphones beside a polar plot of the directions found.",
)

# %% [markdown]
# ## Exercises
#
# ### Exercise 1 (derive): the diffuse field
#
# A plane wave at an angle $\psi$ to the line between two microphones, $d$ apart, gives them the product
# $a_m\bar a_n = e^{i k d\cos\psi}$, with $k = 2\pi f/c$. Average it over the sphere, on which $\cos\psi$ is
# uniform from $-1$ to $1$. At what frequency, in Hz, does reverberation first look uncorrelated to two
# microphones 48 mm apart? Where have you met that spacing before?

# %% tags=["remove-input"]
# The check for exercise 1
exercise_1 = Exercise(
    expected=343 / (2 * 0.048),
    rtol=0.01,
    hint="The average is half the integral of exp(i k d u) over u from −1 to 1. Find its first zero, with d in metres.",
)

# %%
first_zero = ...

exercise_1.check(first_zero)

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# $\frac12\int_{-1}^{1} e^{ikdu}\,du = \sin(kd)/kd$, which first vanishes at $kd = \pi$, that is at
# $f = c/2d \approx 3570$ Hz. There $d$ is half a wavelength. So for the uniform line of the earlier chapters
# $\Gamma = I$: it is the smallest spacing at which diffuse sound really is white noise.
#
# </details>

# %% tags=["solution"]
# Solution
exercise_1.confirm(frequencies[np.argmax(diffuse < 0)])

# %% [markdown]
# ### Exercise 2 (implement): the workhorse
#
# Many devices use a simpler method, *steered response power with the phase transform* (SRP-PHAT). Divide
# every entry of the spectrogram by its modulus, so that only phases remain. Compute the beamforming power of
# chapter 10 in each of our `bins`, and add them up. Write `srp_phat(samples)`, which returns that sum at the
# azimuths 0° to 359°. `spectrogram(samples)[bins]` holds each bin's $Y$, and `arrays` its array.
# Does it resolve our pair?

# %% tags=["remove-input"]
# The check for exercise 2
phases = np.exp(1j * np.angle(spectrogram(samples)[bins]))
steered = np.array([array.steering(range(360)) for array in arrays])
expected_power = np.sum(np.abs(steered.conj().mT @ phases) ** 2, axis=(0, 2))
exercise_2 = Exercise(
    given=(samples,),
    accept=lambda power: (
        np.shape(power) == (360,)
        and np.allclose(
            power / np.max(power), expected_power / expected_power.max(), atol=0.01
        )
    ),
    hint="Loop over zip(spectrogram(samples)[bins], arrays). array.steering(range(360)) is A; sum |AᴴY|² over the frames, and do not rescale the bins.",
)


# %%
def srp_phat(samples):
    return ...


exercise_2.check(srp_phat)


# %% tags=["solution"]
# Solution
def srp_phat(samples):
    power = np.zeros(360)
    for Y, array in zip(spectrogram(samples)[bins], arrays, strict=True):
        power += (
            np.linalg.norm(
                array.steering(range(360)).conj().T @ (Y / np.abs(Y)), axis=1
            )
            ** 2
        )
    return power


exercise_2.confirm(srp_phat)
highest = tally(srp_phat(samples)[None]).angles
assert not np.allclose(highest, truth, atol=10)
power = srp_phat(samples)
say(f"""
No: its two highest peaks are at {highest[0]}° and {highest[1]}°. It is a beamformer, and on so small an array
its lobes are wide. From 40° to 75° the curve never falls below {power[40:76].min() / power.max():.0%} of its peak.
""")

# %% [markdown]
# ### Exercise 3 (explore): a wiring mistake
#
# Someone writes the geometry with the $y$ axis pointing the wrong way, as `STAR * [1, -1, 1]`. Predict the
# two azimuths that `locate_audio` will report for `samples`, then try it. Could any method notice the mistake
# from the sound alone?

# %% tags=["remove-input"]
# The check for exercise 3
exercise_3 = Exercise(
    accept=lambda angles: (
        np.shape(angles) == (2,)
        and np.allclose(np.sort(np.mod(angles, 360)), [285, 320], atol=10)
    ),
    hint="The phases depend only on the products r · e. If every r is mirrored, what must happen to e? Give a list of two angles.",
)

# %%
mirrored = ...

exercise_3.check(mirrored)

# %% tags=["solution"]
# Solution
mirrored = doa.locate_audio(samples, rate, STAR * [1, -1, 1], 2).angles
exercise_3.confirm(mirrored)
say(f"""
It reports {mirrored[0]:.0f}° and {mirrored[1]:.0f}°: each azimuth θ becomes 360° − θ. A mirrored array in a mirrored
room makes exactly the same recording, so the fit is as good as ever and no method could object. Only a source at a
known place, off the mirror's axis, reveals the mistake.
""")

# %% [markdown]
# For something longer, try [this part's project](../docs/instructors.md#projects).
#
# ## Takeaways
#
# - A spectrogram turns sound into many narrowband problems that share their directions. Pool the evidence
#   first and decide afterwards.
# - Reverberation is not white noise. Giving it a term of its own leaves a scene that is sparse again
#   (`doa.locate_audio`, `doa.locate_recording`, `doa.room_response`).
# - Bandwidth and distance matter as much as the method, and distinct echoes can pass for sources. The
#   [reference](../docs/doa.md) lists the limits.
#
# That ends the survey's first story, in which an overcomplete representation bought resolution and the
# SVD paid for it. [Chapter 15](15_power_law.ipynb) begins its second, about images.
