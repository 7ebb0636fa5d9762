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
# # 1. Sparse and overcomplete representations
#
# A recording holds two steady tones and three clicks. That is five events, so five numbers and
# their places ought to describe it. Yet the Fourier transform needs dozens of numbers, and so does
# the list of samples. **How do we get down to five?**
#
# The answer, to offer more building blocks than are needed and then use as few as possible, is the
# idea that joins this book's two papers.
#
# **You need** matrices, least squares and NumPy. **Time:** 35 minutes. **Paper:** Yang §I and the
# argument for $\ell_1$ in §II-A; the K-SVD background of Sivalingam et al. §1.1.
#
# In JupyterLab, choose **Run ▸ Run All Cells** first. Plotting code and solutions are folded: click
# a folded cell to open it.

# %%
from itertools import combinations
from math import comb

import numpy as np
from scipy.fft import idct
from scipy.optimize import linprog
from skimage.util import view_as_blocks
from sklearn.linear_model import orthogonal_mp_gram

from sparsebook.datasets.textures import bundled_textures
from sparsebook.teaching import (
    PALETTE,
    Exercise,
    Slider,
    claim,
    explore,
    say,
    show,
    spread,
    subplots,
    table,
)
from sparsebook.teaching.pictures import picture

rng = np.random.default_rng(1)

# %% [markdown]
# ## More atoms than dimensions
#
# Write the signal as a vector $y$ of $m$ samples. A **dictionary** is a matrix $A$ with $m$ rows
# whose $K$ columns, the **atoms**, are the building blocks. A **code** is a vector $x$ with
#
# $$
# y = A x = x_1 a_1 + \dots + x_K a_K .
# $$
#
# If $K = m$ and the atoms are independent, $A$ is a basis and each signal has exactly one code. If
# $K > m$ the dictionary is **overcomplete**: each signal has infinitely many codes, and we may
# choose. Here are two bases, cosines and spikes, and the overcomplete dictionary made of both.

# %%
m = 64
cosines = idct(np.eye(m), axis=0, norm="ortho")
spikes = np.eye(m)
both = np.hstack([cosines, spikes])  # 64 rows, 128 atoms

true_code = np.zeros(2 * m)
true_code[[5, 17, m + 12, m + 33, m + 50]] = [3.0, 2.0, 1.5, -1.8, 1.2]
signal = both @ true_code


def greedy_code(A, Y, n_terms):
    """Orthogonal matching pursuit: add the atom that best matches what is left, refit, repeat."""
    return orthogonal_mp_gram(A.T @ A, A.T @ Y, n_nonzero_coefs=n_terms)


# %% [markdown]
# **Predict** how many cosines it takes to draw the three clicks. Then move the sliders.

# %% tags=["hide-input"]
# Figure: the signal from a few atoms
dictionaries = {"cosines": cosines, "spikes": spikes, "both": both}
# So that there is always something left to fit
recording = signal + 1e-4 * rng.standard_normal(m)


def draw_terms(name, n_terms):
    A = dictionaries[name]
    fit = A @ greedy_code(A, recording, n_terms)
    figure, ax = subplots(height=2.8)
    ax.plot(signal, color=PALETTE["grey"], lw=4, alpha=0.45, label="signal")
    ax.plot(fit, color=PALETTE["blue"], label="approximation")
    missing = np.sum((signal - fit) ** 2) / np.sum(signal**2)
    ax.set(
        xlabel="Sample",
        ylabel="Amplitude",
        ylim=(-2.6, 2.9),
        title=f"{missing:.0%} of the energy is missing",
    )
    ax.legend(ncols=2, loc="upper right")
    return figure


explore(
    draw_terms,
    name=Slider("Dictionary", dictionaries, start="cosines"),
    n_terms=Slider("Atoms used", [1, 2, 3, 4, 5, 10, 20, 40], start=5),
    caption="Five cosines catch the tones and miss the clicks; spikes do the opposite. Five atoms from both sets are exact.",
    alt="A wavy signal with three sharp clicks, and its approximation by a few atoms.",
)

# %% [markdown]
# Each basis is good at one kind of event and wasteful at the other. Their union is good at both.
# A code with few non-zero entries is called **sparse**, and its non-zero places are its **support**.
#
# ## Which code? $\ell_0$ against $\ell_1$
#
# We would like the code with the fewest non-zeros, a count written $\lVert x\rVert_0$. The only sure way
# to find it is to try every support of one atom, then of two, and so on. The practical substitute
# is the code with the least $\ell_1$ norm, $\lVert x\rVert_1 = \sum_i |x_i|$.
#
# The smallest case shows why that works. Take one sample and two atoms, $x_1 + 2x_2 = 2$. The codes
# form a line. Grow the set $|x_1|^p + |x_2|^p \le r$ until it first touches the line: that point is
# the code of least $\ell_p$ norm. **Predict:** for which $p$ does it lie on an axis?

# %% tags=["hide-input"]
# Figure: a norm's ball meets the line of codes


def draw_ball(p):
    x1 = np.linspace(-3, 3, 1201)
    x2 = (2 - x1) / 2
    norms = (np.abs(x1) ** p + np.abs(x2) ** p) ** (1 / p)
    best = norms.argmin()
    angles = np.linspace(0, 2 * np.pi, 721)
    rim = np.array([np.cos(angles), np.sin(angles)])
    rim *= norms[best] / np.sum(np.abs(rim) ** p, axis=0) ** (1 / p)
    figure, ax = subplots(height=3)
    ax.fill(*rim, color=PALETTE["sky"], alpha=0.5)
    ax.plot(x1, x2, color=PALETTE["black"])
    ax.plot(x1[best], x2[best], "o", color=PALETTE["red"], ms=9)
    ax.text(1.15, 0.55, "all codes")
    ax.set(
        xlim=(-2.4, 2.4), ylim=(-1.2, 1.5), aspect="equal", xlabel="x₁", ylabel="x₂"
    )
    ax.set_title(f"Least-norm code: ({abs(x1[best]):.2f}, {x2[best]:.2f})")
    ax.grid(alpha=0.3)
    return figure


explore(
    draw_ball,
    p=Slider("Exponent p", [0.3, 0.5, 0.75, 1, 1.25, 1.5, 2, 4], start=1),
    caption="For p ≤ 1 the ball has corners on the axes, and a corner touches first. For p ≥ 1 it is convex. Only p = 1 is both.",
    alt="The ball of a p-norm touching a straight line at one marked point.",
)

# %% [markdown]
# Corners give exact zeros, and convexity gives an algorithm. Split $x = u - v$ with $u, v \ge 0$, and
#
# $$
# \min_x \lVert x\rVert_1 \quad\text{subject to}\quad Ax = y
# $$
#
# becomes a linear program. We compare it with the least-$\ell_2$ code, which the pseudo-inverse gives.


# %%
def least_l1(A, y):
    K = A.shape[1]
    u_and_v = linprog(np.ones(2 * K), A_eq=np.hstack([A, -A]), b_eq=y).x
    return u_and_v[:K] - u_and_v[K:]


l1_code = least_l1(both, signal)
l2_code = np.linalg.pinv(both) @ signal
assert np.allclose(l1_code, true_code, atol=1e-6)

# %% tags=["remove-input"]
# What the two codes look like
say(f"""
Both codes reproduce the signal exactly. The $\\ell_2$ code spreads over
{np.sum(np.abs(l2_code) > 1e-6)} atoms. The $\\ell_1$ code uses {np.sum(np.abs(l1_code) > 1e-6)}, and
they are the right ones. An exhaustive search would have faced {comb(2 * m, 5):,} supports of that size.
""")

# %% [markdown]
# ## How sparse is "sparse enough"?
#
# Yang's survey says that $\ell_1$ gives the exact solution when the code is "sparse enough" for the
# dictionary. The classical guarantee uses the **coherence** $\mu$, the largest absolute inner product of two
# distinct unit-length atoms: recovery is certain when the support is smaller than $(1 + 1/\mu)/2$.
# Let us plant random codes of growing support and count how often $\ell_1$ finds them.

# %%
coherence = np.abs(both.T @ both - np.eye(2 * m)).max()
guaranteed = int(np.ceil((1 + 1 / coherence) / 2) - 1)


def recovered(n_terms):
    x = np.zeros(2 * m)
    x[rng.choice(2 * m, n_terms, replace=False)] = rng.standard_normal(n_terms)
    return np.allclose(least_l1(both, both @ x), x, atol=1e-5)


sizes, n_trials = [guaranteed, 10, 16, 22, 26, 30, 34, 40], 25
rates = np.array(
    [np.mean([recovered(size) for _ in range(n_trials)]) for size in sizes]
)

# %% tags=["hide-input"]
# Figure: the recovery rate, and the claim
figure, ax = subplots(height=2.7)
ax.errorbar(
    sizes, 100 * rates, 100 * np.sqrt(rates * (1 - rates) / n_trials), marker="o"
)
ax.axvspan(0, guaranteed, color=PALETTE["green"], alpha=0.2)
ax.text(guaranteed / 2, 50, "guaranteed", rotation=90, ha="center", va="center")
ax.set(
    xlim=(0, 42),
    xlabel="Non-zeros in the planted code",
    ylabel="Recovered exactly (%)",
)
show(
    figure,
    caption="Recovery holds far beyond the guarantee, which covers the worst case, and then collapses. Bars are standard errors.",
    alt="A recovery rate that stays at 100% up to 16 non-zeros and falls to zero by 40.",
)
claim(
    "yang",
    "§II-A",
    reported="The ℓ1 norm gives the exact sparse solution when that is sparse enough for the dictionary.",
    measured=f"Of {n_trials} planted codes each, {rates[0]:.0%} are recovered at the guaranteed {guaranteed} non-zeros, {rates[2]:.0%} at {sizes[2]} and {rates[-1]:.0%} at {sizes[-1]}.",
    setup="Noiseless signals of 64 samples over cosines and spikes. Chapter 11 moves to steering vectors, which are far more coherent.",
    holds=rates[0] == 1,
    expect="reproduced",
)

# %% [markdown]
# Sparsity also fights noise. Noise is spread over all $m$ dimensions, so a fit with $k$ atoms lets
# only about $k/m$ of it through (more, if the atoms are chosen from the noisy signal). The fewer atoms a signal needs, the cleaner it comes out. To be fair
# to the single bases, each dictionary gets the number of atoms that suits it best.

# %%
noise = 0.15 * rng.standard_normal((m, 100))  # 100 noisy copies, one a column
kept_error = {}
for name, A in dictionaries.items():
    fits = [
        A @ greedy_code(A, signal[:, None] + noise, k)
        for k in (2, 5, 10, 20, 40, 60)
    ]
    errors = [
        np.sum((fit.T - signal) ** 2, axis=1) / np.sum(noise**2, axis=0)
        for fit in fits
    ]
    kept_error[name] = min(errors, key=np.mean)

# %% tags=["remove-input"]
# The claim about noise
claim(
    "yang",
    "§I",
    reported="Overcomplete representations are often robust to noise and flexible enough to match the data.",
    measured="Squared error after denoising, as a share of the noise, over 100 draws: "
    + ", ".join(f"{name} {spread(error)}" for name, error in kept_error.items())
    + ".",
    setup="The survey gives no experiment. Our signal is truly sparse in the overcomplete dictionary, which is the favourable case.",
    holds=kept_error["both"].mean()
    < 0.5 * min(kept_error["cosines"].mean(), kept_error["spikes"].mean()),
    expect="reproduced",
)

# %% [markdown]
# ## Learning the atoms: K-SVD in brief
#
# Nobody can write down the atoms of a brick wall, but we can learn them from examples. Put many
# signals in the columns of $Y$ and their codes in the columns of $X$. K-SVD (Aharon, Elad and
# Bruckstein) lowers $\lVert Y - AX\rVert^2$ by alternating two steps.
#
# 1. **Code** every signal with a few atoms, the dictionary being fixed.
# 2. **Update one atom at a time.** Take only the signals that use atom $i$, its *active set*. Subtract
#    what the other atoms explain. The best single atom for what is left is its first singular vector.
#
# Remember this outline: [chapter 5](05_dictionary_learning.ipynb) follows it step by step, with
# matrices in place of vectors. Our signals are 8×8 patches of photographs (from scikit-image, CC0).


# %%
def ksvd_sweep(A, Y, n_terms=3):
    A, X = A.copy(), greedy_code(A, Y, n_terms)
    for i in range(A.shape[1]):
        active = X[i] != 0
        if active.any():
            left = Y[:, active] - A @ X[:, active] + np.outer(A[:, i], X[i, active])
            u, s, vt = np.linalg.svd(left, full_matrices=False)
            A[:, i], X[i, active] = u[:, 0], s[0] * vt[0]
    return A


def patches(photo):
    Y = view_as_blocks(photo, (8, 8)).reshape(-1, 64).T
    return Y - Y.mean(axis=0)  # brightness is not texture


photos, learned = bundled_textures(), {}
for name, photo in photos.items():
    Y = patches(photo[:256])  # the lower half is kept for testing
    A = Y[:, rng.choice(Y.shape[1], 96, replace=False)]
    A = A + 1e-3 * rng.standard_normal(A.shape)  # start near random patches
    A = A / np.linalg.norm(A, axis=0)
    for _ in range(6):
        A = ksvd_sweep(A, Y)
    learned[name] = A

# %% [markdown]
# Now code a part of the wall that training never saw. **Predict:** will atoms learned from grass do
# much worse than atoms learned from brick?

# %% tags=["hide-input"]
# Figure: sparse codes of a photograph
wall = photos["brick"][320:416, 200:296]
cosines_8 = idct(np.eye(8), axis=0, norm="ortho")
candidates = learned | {"2-D cosines": np.kron(cosines_8, cosines_8)}


def tiled(columns, across):
    return (
        columns.T.reshape(-1, across, 8, 8).swapaxes(1, 2).reshape(-1, 8 * across)
    )


def draw_wall(source, n_terms):
    A, Y = candidates[source], patches(wall)
    error = Y - A @ greedy_code(A, Y, n_terms)
    figure, axes = subplots(1, 3, height=2.6)
    atoms = np.pad(
        A[:, :64].T.reshape(8, 8, 8, 8),
        [(0, 0), (0, 0), (0, 1), (0, 1)],
        constant_values=1,
    )
    picture(
        axes[0],
        atoms.swapaxes(1, 2).reshape(72, 72),
        "64 of the atoms",
        vmin=-0.35,
        vmax=0.35,
    )
    picture(axes[1], wall, "Photograph", vmin=0.25, vmax=0.8)
    missing = np.sum(error**2) / np.sum(Y**2)
    picture(
        axes[2],
        wall - tiled(error, 12),
        f"Coded: {missing:.0%} missing",
        vmin=0.25,
        vmax=0.8,
    )
    return figure


explore(
    draw_wall,
    source=Slider("Atoms from", candidates, start="brick"),
    n_terms=Slider("Atoms per patch", [1, 2, 3, 5, 8], start=1),
    caption="Atoms learned from brick are pieces of mortar line, and one a patch already draws the wall. The others need several.",
    alt="A grid of small atoms, a photograph of bricks, and its reconstruction from those atoms.",
)

# %% tags=["remove-input"]
# Every dictionary on every texture
missing = {}
for name, photo in photos.items():
    Y = patches(photo[256:])
    missing[name] = {
        source: np.sum((Y - A @ greedy_code(A, Y, 3)) ** 2) / np.sum(Y**2)
        for source, A in candidates.items()
    }
say(
    "Here is the share of each texture's energy that three atoms a patch miss, on the unseen halves."
)
table(
    ["Texture", *(f"Atoms: {source}" for source in candidates)],
    [[name, *(f"{v:.1%}" for v in row.values())] for name, row in missing.items()],
)
brick = missing["brick"]
assert brick["brick"] < brick["2-D cosines"] < brick["grass"]
assert abs(missing["gravel"]["gravel"] / missing["gravel"]["grass"] - 1) < 0.15
say("""
On brick, the brick atoms beat the cosines and the grass atoms lose to them. **A learned dictionary
is a specialist**, so its error tells whether a signal is of its kind: that is how chapters 7 and 8
classify textures and find faces. The table also shows the limit. Gravel is coded about as well by
grass atoms as by its own, since small patches of both look like noise. To tell such textures apart
we need their statistics, and the next chapter supplies them.
""")

# %% [markdown]
# ## A map of the book
#
# Overcompleteness buys flexibility and costs computation. Each part of the book takes one such
# representation and one way of making it affordable.
#
# | Part | What is represented | By what | What makes it affordable | Start at |
# |---|---|---|---|---|
# | I | The covariance of an image region | A few learned positive definite atoms | A small dictionary in place of the whole training set | [Chapter 2](02_region_covariances.ipynb) |
# | II | What a row of antennas or microphones hears | A few of hundreds of possible directions | Keeping a few singular vectors of the recording | [Chapter 10](10_sensor_arrays.ipynb) |
# | III | A photograph | Features at every position and dozens of scales | Computing one scale an octave and predicting the rest | [Chapter 15](15_power_law.ipynb) |
#
# Part I follows Sivalingam, Boley, Morellas and Papanikolopoulos; parts II and III follow Yang's
# survey. The parts can be read in any order. The coloured boxes are entries of the
# [claims ledger](../docs/claims.md): each verdict is computed from the measurement beside it, and not
# all are favourable.
#
# ## Exercises
#
# Replace the three dots and run the cell to have your answer checked.
#
# ### Exercise 1 (derive): soft thresholding
#
# With noise we trade fit against sparsity, minimising $\lVert y - Ax\rVert^2 + \lambda\lVert x\rVert_1$.
# Solve the scalar case, $\min_x (y - x)^2 + \lambda|x|$, and write the solution for an array of $y$.

# %% tags=["remove-input"]
# The check for exercise 1
exercise_1 = Exercise(
    given=(np.array([-2.0, -0.4, 0.0, 0.3, 0.7, 3.0]), 1.0),
    expected=[-1.5, 0, 0, 0, 0.2, 2.5],
    hint="Set the derivative to zero for x > 0 and for x < 0. When does neither have a solution? Mind the factor 2.",
)


# %%
def shrink(y, penalty):
    return ...


exercise_1.check(shrink)

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# For $x > 0$ the derivative $2(x - y) + \lambda$ vanishes at $x = y - \lambda/2$, which is positive only
# if $y > \lambda/2$. Likewise $x = y + \lambda/2$ if $y < -\lambda/2$. In between, the minimum is at the
# corner $x = 0$. So $\ell_1$ sets small values to exactly zero, and shrinks the rest.
#
# </details>

# %% tags=["solution"]
# Solution
exercise_1.confirm(
    lambda y, penalty: np.sign(y) * np.maximum(np.abs(y) - penalty / 2, 0)
)

# %% [markdown]
# ### Exercise 2 (implement): the exhaustive search
#
# Return the smallest support that reproduces $y$ exactly, as a sorted tuple of column numbers. Try
# supports in order of size, with `combinations` and `np.linalg.lstsq`.

# %% tags=["remove-input"]
# The check for exercise 2
small = rng.standard_normal((6, 12))
exercise_2 = Exercise(
    given=(small, small[:, [2, 7, 9]] @ [1.0, -2.0, 0.5]),
    expected=(2, 7, 9),
    hint="Fit y with the columns A[:, support], and return at the first fit that np.allclose accepts.",
)


# %%
def sparsest_support(A, y):
    return ...


exercise_2.check(sparsest_support)

# %% tags=["solution"]
# Solution


def search(A, y):
    for size in range(1, len(y) + 1):
        for support in combinations(range(A.shape[1]), size):
            columns = A[:, support]
            if np.allclose(columns @ np.linalg.lstsq(columns, y)[0], y):
                return support


exercise_2.confirm(search)

# %% [markdown]
# ### Exercise 3 (explore): fool $\ell_1$
#
# Build a dictionary of unit-length atoms with three rows in which the signal $a_1 - a_2$ has a
# two-atom code, but `least_l1` returns one with more atoms. What does your example say about atoms that are
# nearly parallel?

# %% tags=["remove-input"]
# The check for exercise 3


def fools_l1(A):
    A = np.asarray(A, dtype=float)
    is_dictionary = len(A) == 3 and np.allclose(np.linalg.norm(A, axis=0), 1)
    code = least_l1(A, A[:, 0] - A[:, 1])
    return is_dictionary and np.sum(np.abs(code) > 1e-6) > 2


exercise_3 = Exercise(
    accept=fools_l1,
    hint="We want a code with three non-zeros and an ℓ1 norm below 2. Make a₁ − a₂ short, and add the three spikes.",
)

# %%
my_dictionary = ...

exercise_3.check(my_dictionary)

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# If $a_1$ and $a_2$ are nearly parallel, their difference is short. Its two-atom code still has norm 2,
# while three spikes can build it for much less. High coherence breaks the link between $\ell_0$ and
# $\ell_1$. Part II meets exactly this, in sources from nearly the same direction.
#
# </details>

# %% tags=["solution"]
# Solution
atoms = np.column_stack([[1, 1.1, 0.9], [1.1, 0.8, 1], np.eye(3)])
exercise_3.confirm(atoms / np.linalg.norm(atoms, axis=0))

# %% [markdown]
# ## Takeaways
#
# - An overcomplete dictionary gives each signal many codes. Asking for the sparsest makes the choice useful.
# - Counting non-zeros is intractable. The $\ell_1$ norm is convex, and finds the same code when that is sparse enough and the atoms are not too alike.
# - Atoms can be learned by alternating between coding and updating one atom at a time.
#
# Next: [Region covariances](02_region_covariances.ipynb) turn a patch of texture into a small matrix.
