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
# # 13. Choosing λ, and doing without it
#
# The survey ends on a complaint: the accuracy of l1-SVD "highly depends" on the penalty $\lambda$,
# the usual estimate of $\lambda$ is often not the best, and another way to use sparsity is needed.
# This chapter measures the complaint and then answers it, with a method that has no $\lambda$.
# When its model is true and the noise moderate, it is as accurate as any unbiased method can be.
#
# **You need** chapters [11](11_l1_svd.ipynb) and [12](12_super_resolution.ipynb), and the idea of a
# likelihood. **Time:** 60 minutes. **Paper:** Yang, §V, with the discrepancy principle of §III-A and
# the likelihood methods of §I.

# %%
from functools import partial

import numpy as np
from scipy.stats import chi2

from sparsebook import doa
from sparsebook.experiments import stored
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

rng = np.random.default_rng(13)
array = doa.uniform_linear(8)
grid = np.arange(180)
A = array.steering(grid)

# %% [markdown]
# ## Every λ at once
#
# Take one draw of Fig. 2's experiment and solve eq. (9) along the whole **path** of penalties, from
# $\lambda_\text{max}$, where $S = 0$, down to a hundredth of it. Each solve starts from the answer before,
# which is nearly right already. We write $Y_{SV}$ as the first two columns of $UL$, since $YV = UL$.

# %%
figure_2 = doa.Scenario(array, [62, 67], snr_db=0)
Y = figure_2.simulate(0)
U, L, _ = np.linalg.svd(Y, full_matrices=False)
Y_sv = U[:, :2] * L[:2]

fractions = np.geomspace(0.99, 0.01, 120)
path = doa.group_lasso_path(A, Y_sv, penalties=fractions * doa.max_penalty(A, Y_sv))
lengths = np.array([np.linalg.norm(step.coefficients, axis=1) for step in path])

# %% [markdown]
# A large $\lambda$ makes atoms expensive, and a small one makes misfit expensive. What goes wrong at
# each end? Predict, then slide.


# %% tags=["hide-input"]
# Figure: the path
def draw_path(fraction):
    figure, (left, right) = subplots(1, 2, height=3.1, sharex=True)
    steps, angles = np.nonzero(lengths)
    sizes = 25 * lengths[steps, angles] / lengths.max()
    left.scatter(
        angles,
        np.log10(fractions[steps]),
        sizes,
        color=PALETTE["blue"],
        linewidths=0,
    )
    left.axhline(np.log10(fraction), color=PALETTE["red"])
    mark_sources(left, figure_2.angles)
    left.set_yticks(np.log10([0.01, 0.03, 0.1, 0.3, 1]), [0.01, 0.03, 0.1, 0.3, 1])
    left.set(xlabel="Angle (°)", ylabel="λ ÷ largest λ", ylim=(-2.05, 0.05))
    found = doa.l1_svd(Y, array, 2, relative_penalty=fraction)
    draw_spectra(right, {"l1-SVD": found}, figure_2.angles, span=(48, 82))
    return figure


explore(
    draw_path,
    fraction=Slider(
        "λ ÷ largest λ",
        [0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.7],
        start=0.3,
    ),
    caption="Left: the rows in use at every λ, with dots sized by length. Right: the spectrum at the red line. From the top, one atom between the sources splits in two; the two cross the truth and drift on outward, and further atoms join to fit the noise.",
    alt="A forking diagram of active angles against the penalty, beside the sparse spectrum at the chosen penalty.",
)

# %% [markdown]
# The right answer is on the path, but only in passing. Without the dotted lines, how would we know
# where to stop?
#
# ## The discrepancy principle
#
# The classical rule says: do not fit the data more closely than the truth would. At the true $S$ the
# residual is the noise $N_{SV}$. If its $MK$ complex entries are independent with power $\sigma^2$,
# then $2\lVert N_{SV}\rVert^2/\sigma^2$ follows a $\chi^2$ law with $2MK$ degrees of freedom. Let
# $\beta^2$ be the value that $\lVert N_{SV}\rVert^2$ stays below 99% of the time, and solve
#
# $$
# \min_S\; \sum_i \lVert S_i\rVert \quad\text{subject to}\quad \lVert Y_{SV} - AS\rVert \le \beta .
# $$
#
# The residual grows steadily with $\lambda$, so this picks one point of the path. The noise power
# comes from the singular values that the reduction threw away: a fit of rank $K$ leaves
# $(M-K)(T-K)$ entries' worth of noise in them. (The $\chi^2$ law is an approximation. $V$ was computed
# from the noisy data, and leans towards the noise when a source is weak.)

# %%
noise_power = np.sum(L[2:] ** 2) / ((8 - 2) * (200 - 2))
beta = np.sqrt(noise_power * chi2.ppf(0.99, 2 * 8 * 2) / 2)
chosen = doa.group_lasso(A, Y_sv, residual=beta)

assert np.isclose(chosen.penalty, doa.l1_svd(Y, array, 2).penalty, rtol=1e-5)
round(chosen.penalty / doa.max_penalty(A, Y_sv), 3)

# %% [markdown]
# That fraction is far below the place where the path crosses the truth. Perhaps we should simply
# always use 0.3? Try each fixed fraction on Fig. 2's pair, and on an easy pair, 40° apart, of which
# one source is 20 dB stronger than the other.

# %%
unequal = doa.Scenario(array, [60, 100], snr_db=[20, 0])
fixed = [0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7]
rules = {str(f): partial(doa.l1_svd, relative_penalty=f) for f in fixed} | {
    "rule": doa.l1_svd
}
by_rule = doa.sweep(rules, [figure_2, unequal], n_trials=200)

# %% tags=["hide-input"]
# Figure: resolution against λ
shares = np.array([[trials.resolved for trials in row] for row in by_rule.values()])


def usual_fraction(method, scenario, n_columns):
    """The median λ that the discrepancy principle picks, over the largest λ."""
    picks = []
    for seed in range(30):
        Y = scenario.simulate(seed)
        U, L, _ = np.linalg.svd(Y, full_matrices=False)
        picks.append(
            method(Y, array, 2).penalty / doa.max_penalty(A, (U * L)[:, :n_columns])
        )
    return np.median(picks)


figure, panels = subplots(1, 2, height=2.9, sharey=True)
for index, (scenario, title) in enumerate(
    [(figure_2, "A close pair (Fig. 2)"), (unequal, "An unequal pair")]
):
    axes, pick = panels[index], usual_fraction(doa.l1_svd, scenario, 2)
    axes.semilogx(
        fixed,
        100 * shares[:-1, index],
        "o-",
        color=PALETTE["blue"],
        label="Fixed fraction",
    )
    axes.plot(
        pick,
        100 * shares[-1, index],
        "*",
        color=PALETTE["orange"],
        ms=14,
        label="Discrepancy principle",
    )
    axes.set_xticks([0.01, 0.03, 0.1, 0.3], [0.01, 0.03, 0.1, 0.3])
    axes.set(title=title, xlabel="λ ÷ largest λ")
panels[0].set_ylabel("Trials resolved (%)")
legend_above(figure, panels[0])
show(
    figure,
    caption="The close pair wants a fraction near 0.3, at which the weak source of the unequal pair is erased. The discrepancy principle (placed at its median choice) is safe on the right and poor on the left.",
    alt="Two curves of trials resolved against the penalty. One peaks sharply at 0.3; the other is at 100 per cent up to 0.1 and then drops to zero.",
)

# %% tags=["remove-input"]
# The claim
close = dict(zip([*fixed, "rule"], shares[:, 0], strict=True))
claim(
    "yang",
    "§V",
    reported="Localisation depends strongly on λ, and the estimated λ often does not give the best result.",
    measured=f"On Fig. 2's pair, 0.1, 0.3 and 0.5 of the largest λ resolve {close[0.1]:.0%}, {close[0.3]:.0%} and {close[0.5]:.0%} of trials. The discrepancy principle resolves {close['rule']:.0%}.",
    setup="200 trials each, so a share is uncertain by up to 4 points. The survey gives no figures.",
    holds=close[0.3] - max(close[0.5], close["rule"]) > 0.3,
    expect="reproduced",
)
reduced, joint = (
    usual_fraction(doa.l1_svd, figure_2, 2),
    usual_fraction(doa.l1_joint, figure_2, 8),
)
compromise = shares[:-1].min(axis=1).argmax()
assert shares[compromise].min() < 0.9 and joint > 3 * reduced
say(f"""
No fixed fraction serves both pairs well. The best compromise, {fixed[compromise]}, resolves
{shares[compromise, 0]:.0%} and {shares[compromise, 1]:.0%}, and we found it only by knowing the answers. The rule is not broken, either: it aims at a residual of the right
*size*, and nothing ties that to the right *angles*. This also explains why the joint-time problem did so
well in chapter 12. Its residual may hold the noise of all 200 snapshots, so the same principle picks a
fraction of {joint:.2f} for it, against {reduced:.2f} for l1-SVD, and that happens to suit this pair.
""")

# %% [markdown]
# ## A yardstick
#
# Before looking for something better, ask how good anything could be. If the sources and the noise
# are Gaussian, the snapshots have the covariance $\Sigma = A(\theta) P A(\theta)^H + \sigma^2 I$, and
# their negative log-likelihood is, in *nats* (units of the natural logarithm) and up to a constant,
#
# $$
# T\,\big[\log\det \Sigma + \operatorname{tr}(\Sigma^{-1} R)\big].
# $$
#
# Here $R$ is the sample covariance, and in this section $A$ holds only the $K$ true steering vectors.
# The more sharply this curves around the truth, the better the data pin the parameters down. Its
# expected curvature is the *Fisher information*, and the inverse of that is the **Cramér-Rao
# bound**: no unbiased estimator has a smaller variance. With $P$ and $\sigma^2$ unknown too, the
# bounds on the angles' variances are the diagonal of (Stoica and Nehorai, 1990)
#
# $$
# \frac{\sigma^2}{2T}\Big\{\operatorname{Re}\big[(D^H \Pi^\perp D) \circ (P A^H \Sigma^{-1} A P)^\top\big]\Big\}^{-1},
# $$
#
# where the columns of $D$ are the derivatives $da/d\theta$, $\Pi^\perp = I - A(A^HA)^{-1}A^H$ projects
# away from the true steering vectors, and $\circ$ multiplies entry by entry. We quote the formula without
# proof, but $D^H \Pi^\perp D$ holds the idea: a source
# can be located only by the part of its movement that the sources' amplitudes cannot imitate.

# %%
angles = np.array(figure_2.angles)
A_true = array.steering(angles)
# For each degree
D = (array.steering(angles + 1e-4) - array.steering(angles - 1e-4)) / 2e-4
away = np.eye(8) - A_true @ np.linalg.pinv(A_true)
Sigma = A_true @ A_true.conj().T + np.eye(8)  # P = I and σ² = 1
information = (
    2
    * 200
    * (
        (D.conj().T @ away @ D)
        * (A_true.conj().T @ np.linalg.solve(Sigma, A_true)).T
    ).real
)
deviations = np.sqrt(np.diag(np.linalg.inv(information)))

assert np.allclose(deviations, doa.cramer_rao_bound(array, angles, snr_db=0))
deviations.round(2)  # degrees

# %% [markdown]
# ## Three ways to do without a good λ
#
# The trouble with the l1 norm is that it charges by amplitude, so it keeps pressing on the true
# sources after it has silenced the false ones. Each remedy relieves that pressure.
#
# ### Weighted l1
#
# Charge row $i$ its own price $w_i$, low where a source is likely. MUSIC's distance from the signal
# subspace, $w_i = \lVert E_n^H a_i\rVert$, is nearly zero around the sources even when its peaks
# have merged. A weighted problem is an ordinary one whose atoms are divided by their weights.

# %%
weights = np.linalg.norm(U[:, 2:].conj().T @ A, axis=0)
rows = (
    doa.group_lasso(A / weights, Y_sv, residual=beta).coefficients
    / weights[:, None]
)
weighted = np.linalg.norm(rows, axis=1) ** 2
assert np.allclose(
    weighted / weighted.max(), doa.weighted_l1(Y, array, 2).spectrum, atol=1e-4
)

# %% [markdown]
# ### Sparse Bayesian learning
#
# Chapter 11 reduced the group lasso to minimising $\operatorname{tr}(Q^{-1}YY^H) + \sum_i p_i$, with
# $Q = A\operatorname{diag}(p)A^H + \mu I$. Put that beside the likelihood above. If each grid angle
# has an independent source of power $p_i$, and $\mu = \sigma^2$, then $Q$ *is* $\Sigma$, and the two
# costs differ in one term: the likelihood has $\log\det Q$ where the lasso has $\sum p_i$. A logarithm
# charges much for switching a source on and little for making it stronger, which is what we wanted,
# and it brings no $\lambda$. Minimising this cost is **sparse Bayesian learning**.
#
# It is not convex. But $\log\det Q$ is concave in $p$, so it lies below its tangent, whose slopes are
# $a_i^H Q^{-1} a_i$. Minimising with the tangent in its place is a weighted group lasso, and repeating
# that can only lower the true cost. In detail, call the slopes $c_i$ and take $\sigma^2$ as the unit of
# power. Each round minimises $\operatorname{tr}(Q^{-1}R) + \sum_i c_i p_i$. In the unknowns $c_i p_i$ that is
# chapter 11's problem with the atoms $a_i/\sqrt{c_i}$, with $\mu = 1$ (so $\lambda = 2$), and with any
# $Y$ for which $YY^H = R$. Its row lengths, divided by $c_i$, are the new powers.

# %%
# Factor · factorᴴ = R, in units of the noise
factor = U * L / np.sqrt(200 * noise_power)
# Start from the beamformer
p = np.linalg.norm(A.conj().T @ factor, axis=1) ** 2 / A.size
for _ in range(30):
    Q = (A * p) @ A.conj().T + np.eye(8)
    slopes = np.sum(A.conj() * np.linalg.solve(Q, A), axis=0).real
    rows = doa.group_lasso(A / np.sqrt(slopes), factor, penalty=2).coefficients
    p = np.linalg.norm(rows, axis=1) / slopes
assert np.allclose(
    p / p.max(), doa.sparse_bayesian(Y, array, 2).spectrum, atol=0.05
)

# %% [markdown]
# ### Likelihood, off the grid
#
# Both remedies are still tied to the grid, and the second assumes uncorrelated sources. So go all
# the way, and minimise the negative log-likelihood over $K$ continuous angles. For given angles,
# the best $P$ and $\sigma^2$ have closed forms: the model copies $R$ inside the span of the
# steering vectors, and spreads the remaining power evenly outside it. Then
# $\operatorname{tr}(\Sigma^{-1}R) = M$ whatever the angles, and only $\log\det\Sigma$ is left. If
# the columns of $B$ are an orthonormal basis of the span, it is
#
# $$
# \log\det(B^H R B) + (M-K)\log\frac{\operatorname{tr} R - \operatorname{tr}(B^H R B)}{M-K} .
# $$
#
# This depends on the angles alone, and its minimum is the **stochastic maximum likelihood** (SML) estimate.


# %%
def cost(angles, R):
    """The negative log-likelihood of one snapshot, on average, less a constant."""
    basis = np.linalg.qr(array.steering(angles)).Q
    inside = basis.conj().T @ R @ basis
    noise = (np.trace(R) - np.trace(inside)).real / (8 - len(angles))
    return np.linalg.slogdet(inside)[1] + (8 - len(angles)) * np.log(noise)


R = Y @ Y.conj().T / 200
best = doa.maximum_likelihood(Y, array, 2).angles
nudges = 0.05 * np.vstack([np.eye(2), -np.eye(2)])
assert all(cost(best, R) < cost(best + nudge, R) for nudge in nudges)
best.round(2)

# %% [markdown]
# (The library also keeps $P$ from having negative powers. Its `model="deterministic"` is deterministic
# maximum likelihood, DML, which treats the amplitudes as unknown numbers and minimises the residual alone.)
#
# Why did anyone bother with l1, then? The survey says that these methods need a starting point that
# is hard to come by. Here is the cost over all pairs of angles, with descents from a few starts.

# %% tags=["hide-input"]
# Figure: the cost over pairs of angles
figure, panels = subplots(1, 2, height=3.5)
least = cost(best, R)
for axes, (low, high) in zip(panels, [(0, 180), (50, 80)], strict=True):
    centres = low + (np.arange(60) + 0.5) * (high - low) / 60
    surface = np.full((60, 60), np.nan)
    for i, j in zip(*np.tril_indices(60, -1), strict=True):
        surface[i, j] = np.log10(1 + 200 * (cost(centres[[j, i]], R) - least))
    image = axes.imshow(
        surface,
        origin="lower",
        extent=(low, high, low, high),
        cmap="Blues_r",
        vmin=0,
        vmax=3.6,
    )
    axes.plot(*best, "*", color=PALETTE["red"], markersize=11)
    axes.set(xlabel="First angle (°)", xlim=(low, high), ylim=(low, high))
starts = [
    [[20, 110], [100, 150], [55, 160], [75, 125], [25, 55]],
    [[53, 60], [55, 77], [70, 78]],
]
for axes, group in zip(panels, starts, strict=True):
    for start in group:
        end = doa.maximum_likelihood(Y, array, start=start).angles
        axes.plot(*start, "ko", markersize=4)
        axes.annotate(
            "",
            end,
            start,
            arrowprops={"arrowstyle": "->", "shrinkA": 0, "shrinkB": 0},
        )
panels[0].set_ylabel("Second angle (°)")
bar = figure.colorbar(
    image, ax=panels, label="Cost above the least (nats)", shrink=0.8
)
bar.set_ticks(np.log10([1, 11, 101, 1001]), labels=[0, 10, 100, 1000])
show(
    figure,
    caption="The star is the best pair; the right panel is a close-up. Most of the map is a plateau, where a descent (from a dot) has nowhere to go. In the two valleys, one angle explains both sources and the other fits noise; a descent may slide along a valley, or stall in it. From anywhere near the star it succeeds.",
    alt="Two triangular maps of cost over pairs of angles. A horizontal and a vertical valley meet at the optimum. Some distant starts do not move or end in a valley; arrows from near starts end at the optimum.",
)


# %% [markdown]
# Let us count how often the descent arrives, from three kinds of start: two random
# angles, the peaks of l1-SVD, and the beamformer's one peak split in two.


# %%
def descent_from(start):
    return lambda Y, array, _: doa.maximum_likelihood(Y, array, start=start(Y))


descents = {
    "random": descent_from(lambda Y: rng.uniform(0, 180, 2)),
    "l1-SVD": descent_from(lambda Y: doa.l1_svd(Y, array, 2).angles),
    "split": descent_from(
        lambda Y: doa.beamforming(Y, array, 1).angles + np.r_[-5, 5]
    ),
}
starts = doa.sweep(descents, [figure_2], n_trials=200)

# %% tags=["remove-input"]
# The claim
blind, guided, split = (row[0].resolved for row in starts.values())
assert split > 0.95
claim(
    "yang",
    "§I",
    reported="Maximum likelihood performs well, given an accurate start that is hard to acquire.",
    measured=f"SML resolves Fig. 2's pair in {blind:.0%} of trials from a random start, {guided:.0%} from the peaks of l1-SVD and {split:.0%} from a split beamformer peak.",
    setup="Descent by Newton's method with the expected curvature (Fisher scoring), 200 trials. The need for a start is real, but a rough one will do, and that is not hard to acquire.",
    holds=max(blind, split) < 0.7 and guided > 0.95,
    partly=blind < 0.7 and guided > 0.95,
    expect="partly",
)

# %% [markdown]
# The biased peaks of l1-SVD are good enough: they land in the right basin, and the likelihood finds
# its bottom. But so does a much cruder guess, provided that we know which peak to split.
# `doa.locate`, the library's SML with a search for the start built in, tries both kinds. For each
# number of sources it starts from the peaks of l1-SVD, from the next smaller model with a source
# added or split, and from the next larger with one dropped, and it keeps the best.
#
# ## Against the bound
#
# Now the contest, with the sources off the grid and their number known. The bound falls as the noise
# does. Which methods will follow it?

# %%
contestants = {
    "l1-SVD": doa.l1_svd,
    "Weighted l1": doa.weighted_l1,
    "Sparse Bayesian": doa.sparse_bayesian,
    "locate": doa.locate,
}
levels = [-10, -5, 0, 5, 10, 20]
families = {
    "Uncorrelated, 5° apart": [
        doa.Scenario(array, [62.3, 67.4], level) for level in levels
    ],
    "Coherent, 10° apart": [
        doa.Scenario(array, [63.3, 73.4], level, correlation=1) for level in levels
    ],
}
contest = {
    title: doa.sweep(contestants, family, n_trials=60)
    for title, family in families.items()
}

# %% tags=["hide-input"]
# Figure: error against SNR
figure, panels = subplots(1, 2, height=3.5, sharey=True)
for axes, (title, family) in zip(panels, families.items(), strict=True):
    bounds = [scenario.bound() for scenario in family]
    axes.fill_between(levels, 0.01, bounds, color="0.88", label="Below the bound")
    for name, row in contest[title].items():
        axes.semilogy(
            levels,
            [trials.rmse for trials in row],
            marker="o",
            ms=3,
            **STYLES[name],
        )
    axes.set(title=title, xlabel="SNR (dB)", ylim=(0.02, 60), xlim=(-10.5, 20.5))
    axes.set_yticks([0.1, 1, 10], [0.1, 1, 10])
panels[0].set_ylabel("Root-mean-square error (°)")
legend_above(figure, panels[0], columns=3)
show(
    figure,
    caption="60 trials a point. The methods on the grid level off, while locate runs along the bound. In strong noise (far left) every method makes gross errors on the close pair. A biased method can dip below the bound.",
    alt="Error against SNR on a logarithmic scale for four methods above a shaded region. Only locate follows the edge of the region at high SNR.",
)
for title, family in families.items():
    ratios = {
        name: row[-1].rmse / family[-1].bound()
        for name, row in contest[title].items()
    }
    assert ratios.pop("locate") < 1.3 and min(ratios.values()) > 3

# %% tags=["remove-input"]
# Why the curves level off
floors = {
    name: row[-1].rmse for name, row in contest["Uncorrelated, 5° apart"].items()
}
rounding = np.sqrt(np.mean(np.square([0.3, 0.4])))
assert floors["l1-SVD"] > 3 * rounding
assert max(floors["Weighted l1"], floors["Sparse Bayesian"]) < 1.2 * rounding
say(f"""
The curves level off for two different reasons. The sources lie 0.3° and 0.4° from the grid, so rounding
alone costs {rounding:.2f}°. On the close pair at 20 dB, weighted l1 errs by {floors["Weighted l1"]:.2f}° and
sparse Bayesian learning by {floors["Sparse Bayesian"]:.2f}°: they are as good as this grid allows, and it is
the grid that loses them the contest. The {floors["l1-SVD"]:.1f}° of l1-SVD is mostly bias. `locate` has
neither handicap, and errs by {floors["locate"]:.2f}°.
""")

# %% [markdown]
# ## How many sources?
#
# One number is still ours to supply. The usual way to get it, the *minimum description length* (MDL)
# rule, counts the eigenvalues of $R$ that stand above the rest, and so it takes a coherent pair for
# one source. The likelihood gives a better way. Fit $K = 0, 1, 2, \dots$ sources, and see how much each
# new one lowers the cost. A source that fits only noise still gains something, about half a
# $\chi^2$ variable with a degree of freedom for each new parameter. `locate` keeps a source if it gains
# more than noise would once in two hundred times, allowing for the search over angles.

# %%
echo = doa.simulate(array, [63.3, 73.4], snr_db=5, correlation=1, random_state=rng)
R_echo = echo @ echo.conj().T / 200
costs = [8 * np.log(np.trace(R_echo).real / 8)]
costs += [
    cost(doa.maximum_likelihood(echo, array, K).angles, R_echo)
    for K in (1, 2, 3, 4)
]
gains = -200 * np.diff(costs)

assert (
    doa.count_sources(echo, array, rule="mdl") == 1
    and len(doa.locate(echo, array).angles) == 2
)
assert gains[:2].min() > 100 and gains[2:].max() < 15
gains.round().tolist()  # by the first to the fourth source

# %% [markdown]
# The first two sources gain hundreds of nats or more, and the next two almost nothing. The table tests
# `locate`, not told the count, on cases like those of this chapter and on larger arrays.
# These are stored results; `sparsebook reproduce doa-bound` makes them again.

# %% tags=["remove-input"]
# Stored results
record = stored("doa-bound")["results"]
table(
    [
        "Sensors",
        "Sources (°)",
        "SNR (dB)",
        "Correlation",
        "Right count",
        "Error (°)",
        "Error ÷ bound",
    ],
    [
        [
            case["sensors"],
            ", ".join(map(str, case["angles"])),
            case["snr_db"],
            case["correlation"],
            f"{case['counted']:.1%}",
            f"{case['rmse']:.3f}",
            f"{case['rmse'] / case['bound']:.2f}",
        ]
        for case in record["cases"]
    ],
)
assert all(
    case["rmse"] < 1.15 * case["bound"] and case["counted"] > 0.95
    for case in record["cases"]
)
say(f"""
Each row is {record["trials"]} trials of 200 snapshots, and the error is over those with the right count.
Sampling alone moves a ratio by about 0.02, which is how some fall below 1.
""")

# %% [markdown]
# ## Where it fails: a model taken too seriously
#
# `locate` has no $\lambda$ because it believes its model: white noise, and exact steering vectors.
# Take two sources that are easy to resolve, and give the sensors unknown errors of phase, as in
# chapter 10. Each column is 30 trials, headed by the errors' standard deviation.

# %%
counts = {}
for degrees in (0, 2, 5, 10):
    draws = (
        doa.simulate(array, [60, 100], snr_db=10, random_state=rng)
        for _ in range(30)
    )
    bent = [
        np.exp(1j * np.radians(degrees) * rng.normal(size=(8, 1))) * draw
        for draw in draws
    ]
    counts[degrees] = {
        rule: np.mean(
            [doa.count_sources(draw, array, rule=rule) == 2 for draw in bent]
        )
        for rule in ("likelihood", "mdl")
    }

# %% tags=["remove-input"]
# The counts
table(
    ["Right count, at a phase error of", *(f"{degrees}°" for degrees in counts)],
    [
        [name, *(f"{row[rule]:.0%}" for row in counts.values())]
        for name, rule in [("locate", "likelihood"), ("MDL", "mdl")]
    ],
)
assert (
    counts[2]["likelihood"] > 0.9
    and counts[10]["likelihood"] < 0.5 < counts[10]["mdl"]
)
say("""
The only way the model can explain a bent steering vector is by faint extra sources, coherent with the
real one. `locate` disregards such echoes when they are 25 dB below the total, which absorbs errors of a
few degrees. Beyond that it overcounts, while the eigenvalue rule, which never looks at the geometry, is
unmoved. On an uncalibrated array, pass `n_sources`.
""")

# %% [markdown]
# ## Exercises
#
# ### Exercise 1 (derive): the bias of the l1 norm
#
# Take a dictionary of one atom $a$ with $\lVert a\rVert^2 = M$, and the noiseless snapshot
# $y = a\,u$ with $u > 0$. Minimise $\lVert y - as\rVert^2 + \lambda |s|$ by hand. How far short of
# $u$ does $s$ fall, and does the shortfall fade as $u$ grows? Write the best $s$ as a function that
# accepts an array of $u$.

# %% tags=["remove-input"]
# The check for exercise 1
amplitudes = np.array([0.1, 0.5, 3.0])
exercise_1 = Exercise(
    given=(amplitudes, 4.0, 8),
    expected=[
        abs(doa.group_lasso(A[:, :1], A[:, 0] * u, penalty=4).coefficients[0])
        for u in amplitudes
    ],
    hint="For s ≥ 0 the objective is M (u − s)² + λ s. Mind the small u; np.maximum works on arrays.",
)


# %%
def lasso_amplitude(u, penalty, M):
    return ...


exercise_1.check(lasso_amplitude)

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The objective $M(u-s)^2 + \lambda s$ is least at $s = \max(u - \lambda/(2M),\ 0)$: *soft thresholding*.
# The shortfall is the same for every source that survives, and whatever is weaker than it is erased.
# With $\lambda = f\lambda_\text{max}$ it is $f$ times the strongest amplitude. The weak source of the
# unequal pair has a tenth of that amplitude, which is why it vanished just above $f = 0.1$.
#
# </details>

# %% tags=["solution"]
# Solution
exercise_1.confirm(lambda u, penalty, M: np.maximum(u - penalty / (2 * M), 0))

# %% [markdown]
# ### Exercise 2 (implement): deterministic maximum likelihood
#
# DML picks the angles whose steering vectors leave the least residual,
# $\min_S \lVert Y - A(\theta)S\rVert^2$. Write `dml(Y, start)`, which minimises that over the
# angles with `scipy.optimize.minimize` and returns them sorted.

# %% tags=["remove-input"]
# The check for exercise 2
exercise_2 = Exercise(
    given=(Y, [60.0, 70.0]),
    expected=doa.maximum_likelihood(Y, array, 2, model="deterministic").angles,
    atol=0.02,
    hint="np.linalg.lstsq(array.steering(angles), Y)[0] gives S. Sum the squared moduli of the residual, and try method='Nelder-Mead'.",
)


# %%
def dml(Y, start):
    return ...


exercise_2.check(dml)


# %% tags=["solution"]
# Solution
def dml(Y, start):
    from scipy.optimize import minimize

    def residual(angles):
        steering = array.steering(angles)
        return np.linalg.norm(Y - steering @ np.linalg.lstsq(steering, Y)[0]) ** 2

    return np.sort(minimize(residual, start, method="Nelder-Mead").x)


exercise_2.confirm(dml)

# %% [markdown]
# ### Exercise 3 (explore): the price of closeness
#
# Put two uncorrelated sources either side of broadside at 40 dB, a distance $\Delta$ apart. For
# $\Delta$ between 1° and 4°, the bound grows as $\Delta^{-n}$. Find the whole number $n$ with
# `doa.Scenario(array, angles, snr_db=40).bound()`, the least root-mean-square error in degrees.
# How many times more snapshots does it take to keep the error fixed when $\Delta$ is
# halved? And to keep it a fixed *fraction* of $\Delta$?

# %% tags=["remove-input"]
# The check for exercise 3
wide, narrow = (
    doa.Scenario(array, [90 - half, 90 + half], snr_db=40).bound()
    for half in (1, 0.5)
)
exercise_3 = Exercise(
    expected=round(np.log2(narrow / wide)),
    atol=0.2,
    hint="Compare the bounds at Δ = 1° and Δ = 2°, and take the logarithm to base 2 of their ratio.",
)

# %%
exponent = ...

exercise_3.check(exponent)

# %% tags=["solution"]
# Solution
gaps = np.array([1, 2, 4])
bounds = [
    doa.Scenario(array, [90 - gap / 2, 90 + gap / 2], snr_db=40).bound()
    for gap in gaps
]
exponent = -np.polyfit(np.log(gaps), np.log(bounds), 1)[0]
exercise_3.confirm(exponent)
assert round(exponent) == 1
say(f"""
The fit gives n = {exponent:.2f}. The bound falls as the root of the number of snapshots, so halving Δ costs
4 times the data for the same error, and 16 times for the same relative error. Super-resolution has no hard
limit, only a steep price.
""")

# %% [markdown]
# ## Takeaways
#
# - No one $\lambda$ suits every scene, and the discrepancy principle gets the residual right rather
#   than the angles (`doa.group_lasso_path`, `doa.l1_svd`).
# - `doa.weighted_l1` and `doa.sparse_bayesian` ease the bias with the same solver, but stay on the grid.
# - A sparse estimate, even a biased one, is a good *start* for a likelihood fit, though not the only one.
#   `doa.locate` makes that fit, adds a source only when the data pay for it, and reaches
#   `doa.cramer_rao_bound` when its model is true.
#
# In [chapter 14](14_real_microphones.ipynb) it is not.
