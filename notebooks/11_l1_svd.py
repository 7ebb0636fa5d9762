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
# # 11. Localisation as sparse recovery, and l1-SVD
#
# Suppose that the array gives us a single snapshot: eight complex numbers. Its sample covariance
# has rank one, so Capon cannot invert it, and MUSIC finds room in it for only one source. Yet eight
# numbers are plenty to pin down two sources, if we use what we know: that nearly every direction is
# empty. This chapter turns that knowledge into a convex problem, sees why many snapshots make it
# slow, and makes it fast twice over.
#
# **You need** [chapter 10](10_sensor_arrays.ipynb) and the singular value decomposition (SVD).
# **Time:** 50 minutes. **Paper:** Yang, §II-A and §III-A, eqs. (2) to (4), (8) and (9), which
# report the work of Malioutov, Çetin and Willsky (2005).

# %%
import time

import cvxpy as cp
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
)
from sparsebook.teaching.directions import (
    STYLES,
    draw_spectra,
    legend_above,
    mark_sources,
)

rng = np.random.default_rng(11)
array = doa.uniform_linear(8)

# %% [markdown]
# ## From unknown angles to unknown amplitudes
#
# In eq. (1), $y = A(\theta)u + n$, the angles hide inside complex exponentials, and we do not even
# know how many there are. The trick is to stop looking for them. Lay down a grid of $N_\theta = 180$
# candidate angles, put *all* their steering vectors into one matrix $A$, and ask for the amplitude
# at each. With $T$ snapshots as columns,
#
# $$
# Y = AS + N. \tag{2}
# $$
#
# Now $A$ is known and the problem is linear. $N$ is the noise. Row $i$ of $S$, written $S_i$, is the
# signal that arrives from angle $i$, and the sources are the rows that are not zero. The columns $a_i$
# of $A$ are called **atoms**, and
# since there are 180 of them in a space of 8 dimensions, $A$ is an **overcomplete** dictionary.
#
# That is also the catch. One snapshot gives 8 equations for 180 unknowns, so endlessly many $s$ fit
# exactly, and we must choose. Here are two choices, on a snapshot without noise: the $s$ of least
# energy $\sum |s_i|^2$, and the $s$ of least **l1 norm** $\sum |s_i|$.

# %%
grid = np.arange(180)
A = array.steering(grid)
truth = [62, 80]
y = array.steering(truth) @ [1, 0.7j]

least_energy = np.linalg.pinv(A) @ y

s = cp.Variable(180, complex=True)
cp.Problem(cp.Minimize(cp.norm1(s)), [A @ s == y]).solve(solver="CLARABEL")
least_l1 = s.value

assert np.allclose(A @ least_energy, y) and np.allclose(A @ least_l1, y, atol=1e-6)
assert grid[np.abs(least_l1) > 0.01].tolist() == truth

# %% tags=["hide-input"]
# Figure: two exact explanations of one snapshot
figure, (left, right) = subplots(1, 2, height=2.6)
left.vlines(grid, 0, np.abs(least_energy), color=PALETTE["grey"], linewidth=1)
right.vlines(grid, 0, np.abs(least_l1), color=PALETTE["blue"], linewidth=2.5)
for axes, title in [(left, "Least energy"), (right, "Least l1 norm")]:
    mark_sources(axes, truth)
    axes.set(
        title=title,
        xlabel="Angle (°)",
        ylabel="Amplitude",
        xlim=(0, 180),
        ylim=(0, None),
    )
show(
    figure,
    caption="Both fit the same eight numbers exactly. Least energy spreads a little amplitude over every angle (mind the scales). The least l1 norm finds the two sources, and their amplitudes of 1 and 0.7.",
    alt="Left, two broad humps of small amplitudes across all angles. Right, two spikes at 62 and 80 degrees.",
)

# %% [markdown]
# Why the difference? Share an amplitude of 1 among ten similar atoms. The energy falls to a tenth,
# so least energy loves to share. The l1 norm stays at 1, and since the ten atoms are not quite
# parallel, it takes a little *more* than 1 in total to produce the same signal. So l1 does not
# share what one atom can do alone. What we would really like is the fewest non-zero entries, the
# "l0 norm", but that means trying subsets. The l1 norm is the convex stand-in, and it finds the same
# answer when the sources are few and not too close. (The survey calls it a linear program, which it is
# for real numbers only.)
#
# With noise, an exact fit would fit the noise too. So we trade misfit against sparsity, at an
# exchange rate $\lambda$, the **penalty**: minimise $\lVert y - As\rVert^2 + \lambda \sum_i |s_i|$.
# This is the *lasso*.
#
# ## Many snapshots: sparse in space, not in time
#
# A source keeps its angle while its amplitude wanders. So we want few non-zero *rows* in $S$, and
# do not care how full those rows are. Measure each row by its length,
#
# $$
# s_i^{(\ell_2)} = \big\lVert [\,s_i(t_1), \dots, s_i(t_T)\,] \big\rVert_2 , \tag{3}
# $$
#
# and charge the l1 norm of the lengths:
#
# $$
# \min_S\; \lVert Y - AS\rVert^2 + \lambda \sum_i s_i^{(\ell_2)} . \tag{4}
# $$
#
# Here and below, the norm of a matrix is the root of the sum of its squared moduli (the Frobenius
# norm, which the survey writes $\lVert\cdot\rVert_2$). This is the *group lasso*. A row is either
# paid for as a whole or dropped as a whole. Sums of lengths make it a **second-order cone program**,
# a convex problem whose constraints say "this vector is no longer than that number". The package
# CVXPY puts it in that form and hands it to a general solver, here Clarabel.


# %%
def joint_time(Y, penalty):
    S = cp.Variable((180, Y.shape[1]), complex=True)
    objective = cp.sum_squares(Y - A @ S) + penalty * cp.sum(cp.norm(S, axis=1))
    return cp.Problem(cp.Minimize(objective)).solve(solver="CLARABEL")


Y = doa.simulate(array, truth, snr_db=3, n_snapshots=200, random_state=rng)
few = Y[:, :4]
assert np.isclose(
    joint_time(few, 15), doa.group_lasso(A, few, penalty=15).objective, rtol=1e-6
)

# %% [markdown]
# The library's `group_lasso` agrees, so we use it from here on. Above a certain penalty,
# `doa.max_penalty(A, Y)`, the answer is $S = 0$ (exercise 1), which makes that the natural unit for
# $\lambda$. In this chapter we fix $\lambda$ at 0.3 of it; [chapter 13](13_choosing_lambda.ipynb) is
# about choosing. Compare 30 snapshots solved one at a time with the same 30 solved together.


# %%
def solve(Y):
    return doa.group_lasso(A, Y, penalty=0.3 * doa.max_penalty(A, Y)).coefficients


separately = np.column_stack([solve(y) for y in Y[:, :30].T])
together = solve(Y[:, :30])

# %% tags=["hide-input"]
# Figure: the matrix S
figure, panels = subplots(1, 2, height=3.0, sharey=True)
for axes, S, title in zip(
    panels, (separately, together), ("One lasso a snapshot", "Eq. (4)"), strict=True
):
    image = axes.imshow(
        np.abs(S),
        cmap="Blues",
        aspect="auto",
        origin="lower",
        vmax=1.2,
        interpolation="nearest",
    )
    axes.set(
        title=f"{title}: {S.any(axis=1).sum()} rows in use",
        xlabel="Snapshot",
        ylim=(30, 130),
    )
panels[0].set_ylabel("Angle (°)")
figure.colorbar(image, ax=panels, label="Amplitude", extend="max")
assert together.any(axis=1).sum() < separately.any(axis=1).sum() / 5
show(
    figure,
    caption="Sources at 62° and 80°, at 3 dB. Each snapshot on its own is sparse, but the noise moves its atoms about. The row norm makes the snapshots agree.",
    alt="Two images of amplitude by angle and snapshot. The left is a scatter of dots; the right is two horizontal lines.",
)

# %% [markdown]
# ## l1-SVD: keep only the signal's columns
#
# The price is size: $S$ has $180\,T$ complex unknowns, 36,000 for the survey's $T = 200$. But most
# of those columns say nothing new. Without noise, every snapshot is a mixture of the same $K$
# steering vectors, so $Y$ has rank $K$. Take the SVD $Y = ULV^H$, with the singular values on
# the diagonal of $L$, and keep the first $K$ columns of $V$. The survey writes them $VD_K$, where $D_K$
# is the first $K$ columns of the identity. Of the $T$ ways to mix the snapshots, these $K$ hold the
# signal and the other $T - K$ little but noise. Multiplying eq. (2) by them on the right gives
#
# $$
# Y_{SV} = A\,S_{SV} + N_{SV}, \tag{8}
# $$
#
# where $Y_{SV} = Y\,VD_K$, and likewise for $S$ and $N$. The dictionary is untouched, and a row of
# $S$ that was zero is still zero. So it is the same problem
# with $K$ columns in place of $T$:
#
# $$
# \min_{S_{SV}}\; \lVert Y_{SV} - AS_{SV}\rVert^2 + \lambda \sum_i \sqrt{\textstyle\sum_{k=1}^K |s_i^{SV}(k)|^2} . \tag{9}
# $$
#
# (The survey squares the entries without taking the modulus, which is right only for real data.)
# The squared row lengths, plotted against angle, are the **l1-SVD spectrum**.

# %%
U, L, Vh = np.linalg.svd(Y, full_matrices=False)
Y_sv = Y @ Vh[:2].conj().T  # 8 × 2 in place of 8 × 200
spectrum = np.linalg.norm(solve(Y_sv), axis=1) ** 2

estimate = doa.l1_svd(Y, array, 2, relative_penalty=0.3)
assert np.allclose(spectrum / spectrum.max(), estimate.spectrum, atol=1e-5)
estimate.angles

# %% [markdown]
# We have thrown away 198 columns of 200. Predict what that costs: will l1-SVD fall behind the full
# problem when the snapshots are few, or when the noise is strong?


# %% tags=["hide-input"]
# Figure: eq. (4) against eq. (9)
def draw_reduction(n_snapshots, snr_db):
    Y = doa.simulate(array, truth, snr_db=snr_db, random_state=0)[:, :n_snapshots]
    figure, panels = subplots(1, 2, height=2.7, sharey=True)
    beam = doa.beamforming(Y, array, 2)
    for axes, name, method in zip(
        panels, ("Joint-time l1", "l1-SVD"), (doa.l1_joint, doa.l1_svd), strict=True
    ):
        found = method(Y, array, 2, relative_penalty=0.3)
        draw_spectra(axes, {"Beamforming": beam, name: found}, truth, floor=-30)
        columns = min(n_snapshots, 2) if name == "l1-SVD" else n_snapshots
        axes.set_title(f"{name}: {180 * columns:,} unknowns")
        axes.label_outer()
    return figure


explore(
    draw_reduction,
    n_snapshots=Slider("Snapshots", [1, 3, 10, 30, 200], start=30),
    snr_db=Slider("SNR", [-10, -5, 0, 10, 20], start=0, unit="dB"),
    caption="The full problem (left) and its reduction to two columns (right), over the beamformer in grey. At good SNR they agree. In strong noise the reduction is the cleaner one, since most of what it dropped was noise.",
    alt="Two sparse spectra with spikes at 62 and 80 degrees under a broad beamforming curve.",
)

# %% [markdown]
# It hardly falls behind in either case. With few snapshots in strong noise both fail. Otherwise the
# discarded columns held mostly noise, on which the full problem spends false rows.
#
# ## What the reduction saves
#
# The survey gives the cost of the cone program as $O((TN_\theta)^3)$, and so $O((KN_\theta)^3)$
# after the SVD. Let us time it. `doa.ConeProgram` is the CVXPY problem above, written in real
# numbers and compiled ahead, so that we time little but the solver. Beside it runs `doa.group_lasso`.


# %%
def seconds(repeats, function, *arguments, **options):
    """Mean processor time, which other programs disturb less than the clock."""
    function(*arguments, **options)  # the first call compiles
    start = time.process_time()
    for _ in range(repeats):
        function(*arguments, **options)
    return (time.process_time() - start) / repeats


cone_sizes, newton_sizes = [2, 4, 8, 16, 32, 64], [2, 4, 8, 16, 32, 64, 200]
cone_times, newton_times = [], []
for T in newton_sizes:
    penalty = 0.3 * doa.max_penalty(A, Y[:, :T])
    newton_times.append(
        seconds(1000, doa.group_lasso, A, Y[:, :T], penalty=penalty)
    )
    if T in cone_sizes:
        program = doa.ConeProgram(A, T)
        cone_times.append(
            seconds(
                max(32 // T, 1), program.solve, Y[:, :T], penalty, max_threads=1
            )
        )

# %% tags=["hide-input"]
# Figure: cost against snapshots
figure, axes = subplots(height=3.2)
cubic = cone_times[0] * (np.array(cone_sizes) / 2) ** 3
axes.loglog(cone_sizes, cubic, ":", color=PALETTE["grey"], label="Growth as T³")
axes.loglog(
    cone_sizes,
    cone_times,
    "o-",
    color=PALETTE["orange"],
    label="Cone program (Clarabel)",
)
axes.loglog(
    newton_sizes, newton_times, "s-", color=PALETTE["blue"], label="doa.group_lasso"
)
axes.set_xticks(newton_sizes, newton_sizes)
axes.set(xlabel="Columns T of the data", ylabel="Seconds for one solve")
legend_above(figure, axes)
show(
    figure,
    caption="Timed when this page was made. l1-SVD moves a problem to the left edge. The cone program gains much from that, though far less than the cube suggests; the library's solver hardly notices.",
    alt="A log-log plot of time against columns. The cone program rises, but far below a cubic line. The group lasso is hundreds of times lower and nearly flat.",
)

# %% tags=["remove-input"]
# The claims
saving = cone_times[-1] / cone_times[0]
fit, covariance = np.polyfit(np.log(cone_sizes), np.log(cone_times), 1, cov=True)
claim(
    "yang",
    "§V",
    reported="l1-SVD cuts the cost by at least an order of magnitude.",
    measured=f"The cone program takes {cone_times[-1]:.2f} s with 64 columns and {cone_times[0]:.3f} s with 2: {saving:.0f} times less.",
    setup="Clarabel on one thread, 8 sensors and 180 angles. We stop at 64 snapshots; the survey's 200 would widen the gap.",
    holds=saving >= 10,
    expect="reproduced",
)
claim(
    "yang",
    "§III-A",
    reported="The cone program costs O((T × N)³) for T columns and N angles.",
    measured=f"Its time grows as T to the power {fit[0]:.1f} ± {covariance[0, 0] ** 0.5:.1f}. The cube is a true upper bound, but it would predict a saving of {32**3:,} times where we find {saving:.0f}.",
    setup="We test the cube as a rate of growth, since the survey argues for the saving from it. It counts a dense factorisation. Clarabel's is sparse, and the columns are coupled only through the row norms.",
    holds=fit[0] > 2.5,
    partly=fit[0] > 0.5,
    expect="partly",
)

# %% [markdown]
# ## Why the saving can vanish
#
# The blue line needs explaining. It rests on one identity: for any length $x > 0$,
#
# $$
# x = \min_{p > 0}\; \tfrac12\left(\frac{x^2}{p} + p\right), \qquad\text{attained at } p = x .
# $$
#
# Use it on each row's length in eq. (4), with a new unknown $p_i$ for each row and $\mu = \lambda/2$:
#
# $$
# \min_{p \ge 0}\;\min_S\; \lVert Y - AS\rVert^2 + \mu \sum_i \frac{\lVert S_i\rVert^2}{p_i} + \mu\sum_i p_i .
# $$
#
# For fixed $p$ this is a quadratic in $S$ (*ridge regression*). Its gradient vanishes when
# $\mu S = \operatorname{diag}(p)\,A^H (Y - AS)$. Multiply by $A$ and solve for the residual:
#
# $$
# Y - AS = \mu\,Q^{-1}Y, \qquad S = \operatorname{diag}(p)\,A^H Q^{-1} Y, \qquad
# Q = A \operatorname{diag}(p) A^H + \mu I .
# $$
#
# The two terms in $S$ then add up to $\mu \operatorname{tr}(Y^H Q^{-1} Y)$. Divide by $\mu$, and $S$ is gone:
#
# $$
# \min_{p \ge 0}\; \operatorname{tr}\!\big(Q^{-1}\, YY^H\big) + \sum_i p_i .
# $$
#
# Look at what is left. $Q$ is only $8 \times 8$, there are 180 real unknowns whatever $T$ is, and
# the data enter **only through** $YY^H$. Alternating between $S$ and $p$ already gives a solver.


# %%
def reweighted(Y, penalty, n_steps):
    p = np.ones(180)
    for _ in range(n_steps):
        Q = (A * p) @ A.conj().T + penalty / 2 * np.eye(8)
        S = p[:, None] * (A.conj().T @ np.linalg.solve(Q, Y))
        p = np.linalg.norm(S, axis=1)
    return S


# %% [markdown]
# How do we know when to stop? Take the residual $Y - AS$ and shrink it, if need be, to a matrix $Z$
# with $\lVert a_i^H Z\rVert \le \mu$ for every atom. Write $\langle Z, Y\rangle$ for
# $\operatorname{Re}\operatorname{tr}(Z^H Y)$. For *any* $S'$, expanding
# $\lVert Y - AS' - Z\rVert^2 \ge 0$ gives
#
# $$
# \lVert Y - AS'\rVert^2 \;\ge\; 2\langle Z, Y\rangle - \lVert Z\rVert^2 - 2\langle Z, AS'\rangle ,
# $$
#
# and by Cauchy-Schwarz on each row, $2\langle Z, AS'\rangle \le \lambda \sum_i \lVert S'_i\rVert$, the
# very charge that eq. (4) adds. So no objective is below $2\langle Z, Y\rangle - \lVert Z\rVert^2$. The
# distance from ours down to this floor is the **duality gap**, which we give as a share of the
# objective. It proves how near the optimum we are, without knowing the optimum.


# %%
def relative_gap(Y, S, penalty):
    residual = Y - A @ S
    objective = (
        np.linalg.norm(residual) ** 2 + penalty * np.linalg.norm(S, axis=1).sum()
    )
    Z = residual / max(
        1, np.linalg.norm(A.conj().T @ residual, axis=1).max() / (penalty / 2)
    )
    return 1 - (2 * np.vdot(Z, Y).real - np.linalg.norm(Z) ** 2) / objective


penalty = 0.3 * doa.max_penalty(A, Y_sv)
gaps = {
    n: relative_gap(Y_sv, reweighted(Y_sv, penalty, n), penalty)
    for n in (10, 100, 1000)
}
solution = doa.group_lasso(A, Y_sv, penalty=penalty)
assert np.isclose(
    relative_gap(Y_sv, solution.coefficients, penalty), solution.gap, atol=1e-12
)

# %% tags=["remove-input"]
# What the gaps show
assert (
    solution.gap < 1e-7 < gaps[1000] < gaps[100] < gaps[10]
    and solution.iterations < 20
)
say(f"""
Our five-line solver has a gap of {gaps[10]:.1g} after 10 steps, {gaps[100]:.1g} after 100 and
{gaps[1000]:.1g} after 1000. It crawls because neighbouring atoms are almost parallel, and weight seeps
between them slowly. The library minimises the same function of $p$ by Newton's method, over the few rows
that are in use or about to be, and is certified to within one part in ten million after
{solution.iterations} steps.

So the cost that l1-SVD removes belongs to the general-purpose solver, not to the problem. What the
SVD still does for us is to drop noise.
""")

# %% [markdown]
# ## Where it fails: between the grid points
#
# Real sources do not stand on whole degrees. A source between two grid points is shared between
# them, and the peak is off by up to half a step however clean the data are. A finer grid everywhere
# is wasteful, so Malioutov and colleagues *refine* it: solve, add points around the rows in use, and
# solve again.

# %%
off_grid = [62.4, 100.7]
clean = doa.simulate(array, off_grid, snr_db=30, random_state=rng)
refined = [
    doa.l1_svd(clean, array, 2, relative_penalty=0.02, refinements=n)
    for n in (0, 1, 3)
]

# %% tags=["hide-input"]
# Figure: grid refinement
figure, panels = subplots(1, 3, height=2.5, sharey=True)
errors = [np.abs(found.angles - off_grid).max() for found in refined]
for axes, found, error in zip(panels, refined, errors, strict=True):
    axes.vlines(
        found.grid,
        0,
        found.spectrum**0.5,
        color=STYLES["l1-SVD"]["color"],
        linewidth=2.5,
    )
    axes.plot(found.grid, 0 * found.grid, "k|", markersize=7)
    mark_sources(axes, off_grid)
    axes.set(
        xlim=(60.8, 64.2),
        xlabel="Angle (°)",
        title=f"{len(found.grid)} angles, error {error:.2f}°",
    )
panels[0].set_ylabel("Relative row length")
assert errors[2] < errors[0] / 4
show(
    figure,
    caption="The source at 62.4° (dotted) after no, one and three refinements. Ticks mark the grid, and the error is the larger of the two sources'. A uniform grid as fine as the last would have 4,860 angles.",
    alt="Three close-ups of a sparse spectrum. As the grid ticks crowd together, the spikes close in on the true angle.",
)

# %% [markdown]
# ## Exercises
#
# ### Exercise 1 (derive): the penalty that silences everything
#
# Start from $S = 0$ in eq. (4) and give one row a small value. Compare what the misfit gains with
# what the penalty charges, and find the smallest $\lambda$ at which no row is worth switching on.
# Write it as a function of `A` and `Y`, without calling the library.

# %% tags=["remove-input"]
# The check for exercise 1
exercise_1 = Exercise(
    given=(A, Y),
    expected=doa.max_penalty(A, Y),
    hint="To first order, the row v at atom a lowers the misfit by 2 Re(aᴴY vᴴ). Which v of a given length lowers it most?",
)


# %%
def silencing_penalty(A, Y):
    return ...


exercise_1.check(silencing_penalty)

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# A small row $v$ at atom $a_i$ changes the objective by
# $-2\operatorname{Re}(a_i^H Y v^H) + \lambda\lVert v\rVert$ to first order. The best $v$ is parallel to
# $a_i^H Y$, and it helps only if $2\lVert a_i^H Y\rVert > \lambda$. The problem is convex, so if no
# small step helps, none does: $\lambda_\text{max} = 2\max_i \lVert a_i^H Y\rVert$. Since
# $\lVert a_i^H Y\rVert^2 = T\,a_i^H R\,a_i$, the first atom to enter is the beamformer's peak.
#
# </details>

# %% tags=["solution"]
# Solution
exercise_1.confirm(lambda A, Y: 2 * np.linalg.norm(A.conj().T @ Y, axis=1).max())

# %% [markdown]
# ### Exercise 2 (implement): a reduction that loses nothing
#
# l1-SVD is an approximation. Write `compress(Y)`, which returns a matrix of only 8 columns for which
# eq. (4) has *exactly* the same objective and row lengths as for all 200, at every $\lambda$.

# %% tags=["remove-input"]
# The check for exercise 2
covariance_of_Y = Y @ Y.conj().T
exercise_2 = Exercise(
    given=(Y,),
    accept=lambda F: (
        np.shape(F) == (8, 8) and np.allclose(F @ F.conj().T, covariance_of_Y)
    ),
    hint="Only Y Yᴴ enters the problem. Find an 8 × 8 matrix F with F Fᴴ = Y Yᴴ, and do not divide by T.",
)


# %%
def compress(Y):
    return ...


exercise_2.check(compress)


# %% tags=["solution"]
# Solution
def compress(Y):
    return np.linalg.cholesky(Y @ Y.conj().T)  # U L from the SVD would do as well


exercise_2.confirm(compress)
lengths = [np.linalg.norm(solve(data), axis=1) for data in (Y, compress(Y))]
assert np.allclose(*lengths, atol=1e-4)

# %% [markdown]
# ### Exercise 3 (explore): too few singular vectors
#
# MUSIC told that there is one source keeps a signal subspace of one dimension, and has no reason to
# find three. What of l1-SVD? The matrix `three` below holds equal sources at 60°, 78° and 96°. Keep
# only its *first* left singular vector (a column of $U$), pass it to `solve`, and give the number
# of the three sources that have a row in use within 2° of them. Explain what you find, and when it
# would fail.

# %% tags=["remove-input"]
# The check for exercise 3
three = doa.simulate(array, [60, 78, 96], snr_db=20, random_state=3)
in_use = grid[solve(np.linalg.svd(three).U[:, :1]).any(axis=1)]
exercise_3 = Exercise(
    expected=sum(np.abs(in_use - angle).min() <= 2 for angle in (60, 78, 96)),
    hint="Take np.linalg.svd(three).U[:, :1], pass it to solve to get S, and list grid[S.any(axis=1)]. Neighbouring rows count as one source.",
)

# %%
three = doa.simulate(array, [60, 78, 96], snr_db=20, random_state=3)
sources_found = ...

exercise_3.check(sources_found)

# %% tags=["solution"]
# Solution
rows = grid[solve(np.linalg.svd(three).U[:, :1]).any(axis=1)]
count = sum(np.abs(rows - angle).min() <= 2 for angle in (60, 78, 96))
exercise_3.confirm(count)
assert count > 1
say(f"""
It finds {count}, with the rows {rows.tolist()}. The first singular vector is a mixture of the true
steering vectors, and l1 takes mixtures apart, as it did the single snapshot. It fails for a source that
happens to have little weight in that mixture: a weak one, or one far from the others. The same ability
lets l1-SVD handle coherent sources in the next chapter.
""")

# %% [markdown]
# ## Takeaways
#
# - On a grid, direction finding is a linear problem with a sparse answer, and the l1 norm finds it,
#   even from one snapshot.
# - Row norms make the snapshots agree (`doa.l1_joint`), and the SVD keeps just the columns that
#   hold signal (`doa.l1_svd`).
# - The reduction saves a cone solver more than an order of magnitude. A solver that sees that only
#   $YY^H$ matters (`doa.group_lasso`) does not need it, and proves its own answer with a duality gap.
#
# Fast enough to run thousands of times, l1-SVD can now face the survey's own experiments in
# [chapter 12](12_super_resolution.ipynb).
