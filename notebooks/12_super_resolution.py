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
# # 12. Super-resolution and correlated sources
#
# The survey rests its case for l1-SVD on two figures, taken from Malioutov, Çetin and Willsky.
# In each, three classical methods merge a pair
# of sources and l1-SVD alone shows two sharp peaks. But each figure is one draw of random signals
# and random noise. If we ran the experiment again, would we get the same picture? We will run each
# five hundred times.
#
# **You need** chapters [10](10_sensor_arrays.ipynb) and [11](11_l1_svd.ipynb).
# **Time:** 40 minutes. **Paper:** Yang, §IV-A, Figures 2 and 3.

# %%
from functools import partial

import numpy as np

from sparsebook import doa
from sparsebook.teaching import (
    PALETTE,
    Exercise,
    Slider,
    claim,
    explore,
    say,
    show,
    subplots,
    table,
)
from sparsebook.teaching.directions import (
    STYLES,
    draw_spectra,
    legend_above,
    mark_sources,
)

array = doa.uniform_linear(8)
methods = {
    "Beamforming": doa.beamforming,
    "Capon": doa.capon,
    "MUSIC": doa.music,
    "l1-SVD": doa.l1_svd,
}

# %% [markdown]
# ## Figure 2, again and again
#
# The set-up is the survey's: 8 sensors half a wavelength apart, 200 snapshots, a grid of 1°, and
# two uncorrelated sources at 62° and 67°, each as strong as the noise. They are a third of the
# Rayleigh limit apart. Every method is told that there are two. The survey does not give the
# figure's $\lambda$, so we pick it by the rule that the survey names, the *discrepancy principle*:
# fit the data only as closely as the noise warrants. ([Chapter 13](13_choosing_lambda.ipynb)
# derives it.)
#
# As in chapter 10, a method **resolves** the pair if its two highest peaks each lie within half the
# separation of their own source, which here is 2.5°.

# %%
figure_2 = doa.Scenario(array, [62, 67], snr_db=0, n_snapshots=200)


def resolves(estimate, truth):
    return len(estimate.angles) == 2 and np.all(
        np.abs(estimate.angles - truth) < np.ptp(truth) / 2
    )


# %% [markdown]
# The slider steps through the first twelve seeds, with none left out. Which would you have put in a
# paper?


# %% tags=["hide-input"]
# Figure: the survey's Fig. 2, one draw at a time
def draw_trial(scenario, seed=0):
    Y = scenario.simulate(seed)
    found = {name: method(Y, array, 2) for name, method in methods.items()}
    figure, axes = subplots(height=3.2)
    draw_spectra(axes, found, scenario.angles, span=(40, 95))
    winners = [
        name
        for name, estimate in found.items()
        if resolves(estimate, scenario.angles)
    ]
    axes.set_title(f"Resolved by: {', '.join(winners) or 'none'}")
    legend_above(figure, axes)
    return figure


explore(
    lambda seed: draw_trial(figure_2, seed),
    seed=Slider("Draw", range(12), start=0),
    caption="The experiment of the survey's Fig. 2. The classical spectra barely change from draw to draw. The spikes of l1-SVD are always sharp, but they do not always stand on the dotted lines.",
    alt="Four spectra around two sources at 62 and 67 degrees. Three are single humps; l1-SVD has narrow spikes.",
)

# %% [markdown]
# A sparse spectrum always looks sure of itself. Its peaks are narrow because the penalty makes them
# so, and their width says nothing about their error. To learn the error we must repeat the
# experiment. We add a rival that the survey leaves out, **root-MUSIC**. On a uniform line, MUSIC's
# denominator is a polynomial in $z = e^{i\pi\cos\theta}$, and the sources are its roots nearest to
# the unit circle. Two roots can be distinct even when their two peaks have merged. We also add the
# joint-time problem, eq. (4), which l1-SVD approximates.

# %%
rivals = methods | {"Root-MUSIC": doa.root_music, "Joint-time l1": doa.l1_joint}
n_trials = 500
on_figure_2 = {
    name: row[0]
    for name, row in doa.sweep(rivals, [figure_2], n_trials=n_trials).items()
}


# %% tags=["hide-input"]
# Figure: where the peaks land
def share(trials):
    """The share of trials resolved, with its standard error."""
    error = (trials.resolved * (1 - trials.resolved) / n_trials) ** 0.5
    return f"{trials.resolved:.0%}" + (
        f" ± {100 * error:.0f}" if error >= 0.005 else ""
    )


figure, panels = subplots(1, 3, height=2.6, sharey=True)
for axes, name in zip(panels, ["MUSIC", "l1-SVD", "Root-MUSIC"], strict=True):
    peaks = on_figure_2[name].errors + figure_2.angles
    axes.hist(
        peaks.ravel(), np.arange(54.5, 75), color=STYLES[name]["color"], rwidth=0.85
    )
    mark_sources(axes, figure_2.angles)
    axes.set(title=name, xlabel="Angle (°)", xticks=[57, 62, 67, 72])
panels[0].set_ylabel("Peaks in 500 trials")
show(
    figure,
    caption="Where the two estimates land. MUSIC mostly puts one peak between the sources (its other is then far outside this view). l1-SVD splits the pair but pushes it apart. Root-MUSIC is centred on the truth.",
    alt="Three histograms of estimated angles around 62 and 67 degrees: one central clump, two wide clumps shifted outward, and two clumps on the true angles.",
)
table(
    ["Method", "Trials resolved"],
    [[name, share(trials)] for name, trials in on_figure_2.items()],
)

# %% tags=["remove-input"]
# The claim
sparse = on_figure_2["l1-SVD"]
outward = np.nanmean(sparse.errors * [-1, 1])
best_classical = max(
    on_figure_2[name].resolved for name in ("Beamforming", "Capon", "MUSIC")
)
claim(
    "yang",
    "§IV-A, Fig. 2",
    reported="At 62° and 67° and 0 dB, beamforming, Capon and MUSIC merge the sources and l1-SVD resolves them.",
    measured=f"l1-SVD resolves {share(sparse)} of trials, MUSIC {share(on_figure_2['MUSIC'])}, Capon {share(on_figure_2['Capon'])} and beamforming {share(on_figure_2['Beamforming'])}. The peaks of l1-SVD lie {outward:.1f}° too far out on average.",
    setup="The survey's set-up, with 500 draws in place of one. It does not give its λ, and a well-chosen one does far better (chapter 13). Our discrepancy principle uses the 99% quantile and an estimated noise power.",
    holds=sparse.resolved > 0.9 and best_classical < 0.25,
    partly=sparse.resolved > 2 * best_classical,
    expect="partly",
)
assert 0.35 < sparse.resolved < 0.65 and outward > 0.5
assert (
    min(on_figure_2[name].resolved for name in ("Root-MUSIC", "Joint-time l1"))
    > 0.9
)
say(f"""
So with $\\lambda$ chosen by the rule, about half of the draws look like Fig. 2. l1-SVD does beat the three spectra that it is drawn against.
But root-MUSIC, which is two decades older, resolves {on_figure_2["Root-MUSIC"].resolved:.0%}: the
information was in MUSIC's subspace all along, and picking peaks lost it. The joint-time problem also
does far better than its approximation. The next chapter traces both the outward push and this
difference to $\\lambda$.
""")

# %% [markdown]
# Now leave the survey's one setting. Where do you expect l1-SVD to gain most over MUSIC: at high
# SNR, or low?

# %% tags=["hide-input"]
# Figure: separation and SNR
explore(
    lambda separation, snr_db: draw_trial(
        doa.Scenario(array, [62, 62 + separation], snr_db=snr_db)
    ),
    separation=Slider("Separation", [3, 5, 7, 10, 15, 20], start=7, unit="°"),
    snr_db=Slider("SNR", [-10, -5, 0, 5, 10, 20], start=0, unit="dB"),
    caption="The same draw at other separations and noise levels. l1-SVD splits a pair a little before MUSIC does. With little noise, MUSIC is the more accurate on very close pairs.",
    alt="Four spectra around two sources whose separation and SNR the sliders set.",
)

# %% [markdown]
# ## Correlated sources
#
# Two sources are often one source and its echo. Their amplitudes then move together, with a
# **correlation** $\rho$ near 1; at $|\rho| = 1$ they are **coherent**. For unit powers,
#
# $$
# P = \begin{bmatrix} 1 & \rho \\ \bar\rho & 1 \end{bmatrix}
# \quad\text{has the eigenvalues}\quad 1 \pm |\rho| .
# $$
#
# As $\rho \to 1$, the array hears a single signal through the fixed pattern $a(\theta_1) + a(\theta_2)$.
# The second eigenvalue of $R$ sinks into the noise, and the signal subspace shrinks to that one
# vector, which is not the steering vector of any angle. MUSIC's premise is gone. Capon fares worse:
# it can now use one source to cancel the other. l1-SVD only asks which few atoms add up to the
# pattern, and that question still has the right answer. (Its second singular vector is then pure noise,
# and the library leaves it out.)
#
# The survey's Fig. 3 has sources at 63° and 73°, with $\rho = 0.99$ at 20 dB. Is 0.99 close enough to
# 1? Compute the eigenvalues that endless snapshots would give, in units of the noise.


# %%
def exact_eigenvalues(correlation, snr_db):
    A = array.steering([63, 73])
    P = 10 ** (snr_db / 10) * np.array([[1, correlation], [correlation, 1]])
    return np.linalg.eigvalsh(A @ P @ A.conj().T + np.eye(8))[::-1]


exact_eigenvalues(0.99, 20).round(1).tolist()

# %% [markdown]
# The second still stands well clear of the noise: a hundredth of a signal that is a hundred times the
# noise is not small. So predict what MUSIC does at the survey's setting, where the sliders start.
# Then find two different ways to break it.

# %% tags=["hide-input"]
# Figure: the survey's Fig. 3
explore(
    lambda correlation, snr_db: draw_trial(
        doa.Scenario(array, [63, 73], snr_db, correlation=correlation)
    ),
    correlation=Slider("Correlation", [0, 0.5, 0.9, 0.99, 0.999, 1], start=0.99),
    snr_db=Slider("SNR", [0, 5, 10, 20, 30], start=20, unit="dB"),
    caption="The experiment of the survey's Fig. 3. At its own setting MUSIC shows two clear peaks, and Capon two faint ones. Raise the correlation to 1, or lower the SNR, and only l1-SVD is left.",
    alt="Four spectra around correlated sources at 63 and 73 degrees.",
)

# %% [markdown]
# ### A fair rival
#
# MUSIC's trouble with coherence was known long before l1-SVD, and so was a cure, **spatial
# smoothing**. Cut the array into overlapping runs of 6 sensors. From one run to the next, each source's
# phase advances by its own step, so the two sources have a different relative phase in each.
# Averaging the runs' covariances therefore averages their correlation down. A steering vector read
# backwards and conjugated is itself again, up to a phase, so that gives as many runs again. The price is a
# shorter array, and the trick needs evenly spaced sensors, which l1-SVD does not.

# %%
Y = doa.simulate(array, [63, 73], snr_db=20, correlation=1, random_state=0)
R = Y @ Y.conj().T / 200
forward = np.mean(
    [R[first : first + 6, first : first + 6] for first in range(3)], axis=0
)
smoothed = (forward + forward[::-1, ::-1].conj()) / 2

E_n = np.linalg.eigh(smoothed).eigenvectors[:, :-2]
spectrum = (
    1 / np.linalg.norm(E_n.conj().T @ array.steering(range(180))[:6], axis=0) ** 2
)
assert np.allclose(
    spectrum / spectrum.max(), doa.music(Y, array, 2, subarray=6).spectrum
)

# %%
rivals = methods | {"Smoothed MUSIC": partial(doa.music, subarray=6)}
cases = {
    "Fig. 3: ρ = 0.99, 20 dB": doa.Scenario(
        array, [63, 73], snr_db=20, correlation=0.99
    ),
    "ρ = 1, 20 dB": doa.Scenario(array, [63, 73], snr_db=20, correlation=1),
    "ρ = 0.99, 0 dB": doa.Scenario(array, [63, 73], snr_db=0, correlation=0.99),
}
on_figure_3 = doa.sweep(rivals, list(cases.values()), n_trials=n_trials)

# %% tags=["remove-input"]
# The claims
table(
    ["Trials resolved", *cases],
    [[name, *map(share, row)] for name, row in on_figure_3.items()],
)
capon, music, sparse, smooth = (
    on_figure_3[name] for name in ("Capon", "MUSIC", "l1-SVD", "Smoothed MUSIC")
)
spectra = [
    doa.capon(cases["Fig. 3: ρ = 0.99, 20 dB"].simulate(seed), array, 2)
    for seed in range(100)
]
dip = np.median([-found.decibels[63:74].min() for found in spectra])
turned = [
    doa.Scenario(array, [63, 73], 20, correlation=0.99 * np.exp(1j * phase))
    for phase in np.radians(range(0, 360, 30))
]
any_phase = min(
    trials.resolved for trials in doa.sweep({"MUSIC": doa.music}, turned)["MUSIC"]
)
assert any_phase > 0.9
claim(
    "yang",
    "§IV-A, Fig. 3",
    reported="At 63° and 73°, correlation 0.99 and 20 dB, only l1-SVD locates both sources.",
    measured=f"l1-SVD resolves {share(sparse[0])} of trials, but MUSIC resolves {share(music[0])} and Capon {share(capon[0])}, the last with a dip of only {dip:.1f} dB between its peaks.",
    setup=f"The survey's set-up, with 500 draws. It does not define the SNR (ours is for each source at one sensor) or give the correlation's phase (ours is zero at the first sensor). At each of twelve phases, MUSIC resolves at least {any_phase:.0%} of 100 draws.",
    holds=sparse[0].resolved > 0.9
    and max(music[0].resolved, capon[0].resolved) < 0.5,
    partly=sparse[0].resolved > 0.9,
    expect="partly",
)
claim(
    "yang",
    "§II-A and §V",
    reported="The sparse formulation handles coherent sources, where MUSIC needs them uncorrelated.",
    measured=f"With correlation 1, l1-SVD resolves {share(sparse[1])} of trials and MUSIC {share(music[1])}. With 0.99 at 0 dB they resolve {share(sparse[2])} and {share(music[2])}. Spatially smoothed MUSIC resolves {share(smooth[1])} and {share(smooth[2])}.",
    setup="Fig. 3's sources, made coherent or noisier; 500 draws each. Our l1-SVD drops a singular vector that holds only noise.",
    holds=all(
        sparse[case].resolved > 0.9 and music[case].resolved < 0.25
        for case in (1, 2)
    ),
    expect="reproduced",
)

# %% [markdown]
# The survey's conclusion is right, though in our hands its example does not show it: the advantage
# needs a correlation still nearer to 1, or more noise.
#
# ## Where it fails: the echo's phase
#
# We have taken $\rho$ to be real, so that source and echo are in phase at the first sensor. Nothing
# in nature arranges that. Move the reflecting wall by a fraction of a wavelength and
# $\rho = e^{i\phi}$ takes any phase. Does it matter?

# %%
phases = np.arange(0, 361, 15)
chosen = {name: rivals[name] for name in ("l1-SVD", "Smoothed MUSIC")}
typical_error = {}
for level in (10, 30):
    turns = np.exp(1j * np.radians(phases))
    scenarios = [
        doa.Scenario(array, [63, 73], snr_db=level, correlation=turn)
        for turn in turns
    ]
    for name, row in doa.sweep(chosen, scenarios, n_trials=40).items():
        typical_error[name, level] = [
            np.nanmedian(np.abs(trials.errors)) for trials in row
        ]

# %% tags=["hide-input"]
# Figure: error against the phase of the correlation
in_step = (
    np.degrees(np.angle(np.vdot(array.steering(63), array.steering(73)))) % 360
)
figure, panels = subplots(1, 2, height=3.0, sharey=True)
for axes, level in zip(panels, (10, 30), strict=True):
    for name in chosen:
        axes.plot(
            phases,
            typical_error[name, level],
            marker="o",
            markersize=3,
            **STYLES[name],
        )
    for phase, text in [(in_step, "in step"), ((in_step + 180) % 360, "opposed")]:
        axes.text(phase, 5.1, text, ha="center", color=PALETTE["grey"])
    axes.set(title=f"SNR {level} dB", xlabel="Phase of the correlation (°)")
    axes.set(xticks=range(0, 361, 90), ylim=(-0.2, 5.6))
panels[0].set_ylabel("Median error (°)")
legend_above(figure, panels[0])
show(
    figure,
    caption="Coherent sources 10° apart, 40 trials a point. The labels mark the phases at which the two waves are in step, or opposed, at the centre of the array. The phase that we used for Fig. 3 is at the left edge. An error of exactly zero is possible because the sources stand on the grid.",
    alt="Median error against the phase of the correlation at two noise levels. l1-SVD has a hump where the waves are opposed at both levels; smoothed MUSIC stays near zero.",
)

# %% tags=["remove-input"]
# What the phase does
worst = {key: max(errors) for key, errors in typical_error.items()}
assert worst["l1-SVD", 30] >= 2 and worst["Smoothed MUSIC", 30] < 0.5
assert (
    abs(phases[np.argmax(typical_error["l1-SVD", 30])] - (in_step + 180) % 360) < 45
)
say(f"""
It does. At the worst phase l1-SVD is typically {worst["l1-SVD", 10]:.0f}° out at 10 dB, and still
{worst["l1-SVD", 30]:.0f}° out with a hundredth of the noise. When the two waves are opposed they nearly
cancel, and what remains can be made more cheaply, in l1 norm, from weaker atoms further apart. The l1 norm
only stands in for "few sources", and here the stand-in prefers a wrong answer. That is **bias**, and
better data do not cure it.
""")

# %% [markdown]
# ## Exercises
#
# ### Exercise 1 (derive): MUSIC's budget
#
# Two sources of power $p$ have a real correlation $\rho$, at $M$ sensors, and
# $g = a(\theta_1)^H a(\theta_2)$. The two non-zero eigenvalues of $APA^H$ are those of the
# $2 \times 2$ matrix $P A^H A$. Find their product and their sum. For $\rho$ near 1 the larger is
# nearly the whole sum, so derive an approximation to the smaller, and write it as a function.

# %% tags=["remove-input"]
# The check for exercise 1
exercise_1 = Exercise(
    given=(100, 0.99, 8, np.vdot(array.steering(63), array.steering(73))),
    expected=exact_eigenvalues(0.99, 20)[1] - 1,
    rtol=0.02,
    hint="The product is det(P) det(AᴴA) and the sum is the trace of P AᴴA. Divide one by the other. g is complex.",
)


# %%
def second_eigenvalue(p, rho, M, g):
    return ...


exercise_1.check(second_eigenvalue)

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The product is $p^2(1-\rho^2)(M^2 - |g|^2)$ and the sum is $2p\,(M + \rho\operatorname{Re} g)$, so
#
# $$
# \text{smaller} \approx \frac{\text{product}}{\text{sum}} = \frac{p\,(1-\rho^2)(M^2-|g|^2)}{2\,(M + \rho\operatorname{Re} g)} .
# $$
#
# Power and correlation enter almost only as $p(1-\rho^2)$. Going from $\rho = 0.99$ to $0.999$ costs
# MUSIC as much as losing 10 dB, which you can check on the sliders.
#
# </details>

# %% tags=["solution"]
# Solution
exercise_1.confirm(
    lambda p, rho, M, g: (
        p * (1 - rho**2) * (M**2 - abs(g) ** 2) / (2 * (M + rho * g.real))
    )
)

# %% [markdown]
# ### Exercise 2 (implement): root-MUSIC
#
# Let $C = E_nE_n^H$ and $z = e^{i\pi\cos\theta}$, so that entry $m$ of the steering vector is
# $z^m$. MUSIC's denominator is then $a^H C a = \sum_{\ell=-7}^{7} c_\ell z^\ell$, where
# $c_\ell = \sum_m C_{m,\,m+\ell}$ is the sum of one diagonal of $C$. Times $z^7$ it is a
# polynomial, whose roots come in pairs $z$ and $1/\bar z$. Write `root_music(Y)` for two sources
# and our 8 sensors. It takes the two roots *inside* the unit circle that are nearest to it, and
# returns their angles $\theta$ in degrees, sorted.

# %% tags=["remove-input"]
# The check for exercise 2
exercise_2 = Exercise(
    given=(figure_2.simulate(0),),
    expected=doa.root_music(figure_2.simulate(0), array, 2).angles,
    rtol=1e-4,
    hint="np.roots wants the highest power first: np.trace(C, offset) for offsets 7 down to −7. Then cos θ = arg(z) / π.",
)


# %%
def root_music(Y):
    return ...


exercise_2.check(root_music)


# %% tags=["solution"]
# Solution
def root_music(Y):
    E_n = np.linalg.eigh(Y @ Y.conj().T).eigenvectors[:, :-2]
    roots = np.roots(
        [np.trace(E_n @ E_n.conj().T, offset) for offset in range(7, -8, -1)]
    )
    nearest = sorted(roots[np.abs(roots) < 1], key=abs)[-2:]
    return np.sort(np.degrees(np.arccos(np.angle(nearest) / np.pi)))


exercise_2.confirm(root_music)

# %% [markdown]
# ### Exercise 3 (explore): what is the gain worth?
#
# Keep Fig. 2's angles and raise the SNR in steps of 1 dB. At what SNR does plain MUSIC first resolve
# half of the trials, as l1-SVD does at 0 dB? Then raise it further: which of the two reaches 95%
# first?

# %% tags=["remove-input"]
# The check for exercise 3
scenarios = [doa.Scenario(array, [62, 67], snr_db=level) for level in range(10)]
row = doa.sweep({"MUSIC": doa.music}, scenarios, n_trials=200, seed=1)["MUSIC"]
exercise_3 = Exercise(
    expected=np.argmax([trials.resolved >= 0.5 for trials in row]),
    atol=1,
    hint="Sweep doa.music over one Scenario for each SNR, with 200 trials or more, and read .resolved.",
)

# %%
snr_for_half = ...

exercise_3.check(snr_for_half)

# %% tags=["solution"]
# Solution
levels = np.arange(13)
scenarios = [doa.Scenario(array, [62, 67], snr_db=level) for level in levels]
found = doa.sweep(
    {"MUSIC": doa.music, "l1-SVD": doa.l1_svd}, scenarios, n_trials=200
)
by_music, by_l1 = (
    np.array([trials.resolved for trials in row]) for row in found.values()
)
half, nearly_all = np.argmax(by_music >= 0.5), np.argmax(by_music >= 0.95)
exercise_3.confirm(levels[half])
assert by_l1[: nearly_all + 1].max() < 0.95
say(f"""
MUSIC resolves half at {levels[half]} dB, so the advantage in Fig. 2 is worth that much and no more. It reaches 95% at
{levels[nearly_all]} dB, where l1-SVD resolves {by_l1[nearly_all]:.0%}. MUSIC's errors come from the
noise and fade with it, while part of the error of l1-SVD is bias.
""")

# %% [markdown]
# ## Takeaways
#
# - One spectrum is an anecdote, and a sharp peak is not an accurate one. `doa.sweep` turns a figure
#   into a frequency.
# - With the discrepancy principle, Fig. 2 holds in about half of the draws. At Fig. 3's setting, MUSIC
#   succeeds too.
# - l1-SVD does resolve coherent sources, with no need for even spacing, but it is biased when they are close, and how
#   badly depends on their phase. On a uniform line, `doa.root_music` and `doa.music(subarray=...)`
#   are strong rivals.
#
# [Chapter 13](13_choosing_lambda.ipynb) keeps the sparse start and removes the bias.
