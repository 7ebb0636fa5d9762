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
# # 3. The LogDet divergence and the geometry of covariances
#
# Is a variance of 0.001 close to a variance of 0.1? Subtraction says yes: they differ by less than
# 100 and 101 do. But the first pair are a hundredfold apart, a whisper and a shout, while the second pair
# are the same for any practical purpose. **How should we compare covariances?**
#
# **You need** eigenvalues, trace and determinant; [chapter 2](02_region_covariances.ipynb).
# **Time:** 35 minutes. **Paper:** Sivalingam et al. §1.2 and eq. (1), with the rival measures of §1.1.

# %%
import numpy as np
from scipy.linalg import eigvalsh, expm, logm
from scipy.stats import multivariate_normal

from sparsebook import spd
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
from sparsebook.teaching.covariances import ellipse, plane, stretched
from sparsebook.teaching.pictures import log_ticks

rng = np.random.default_rng(3)

# %% [markdown]
# ## The cone, and the order on it
#
# A symmetric $n \times n$ matrix $S$ is **positive definite**, written $S \succ 0$, if $v^\top S v > 0$ for every
# non-zero vector $v$. For a covariance, $v^\top S v$ is the variance along $v$, so this says that the cloud has
# some thickness in every direction. If zero is allowed, $S$ is positive **semi**definite, $S \succeq 0$.
#
# Two facts carry the next chapters.
#
# - Sums and positive multiples of such matrices are again such matrices, but differences need not be. They
#   form a **cone**, not a vector space. So a sparse code will have non-negative coefficients.
# - $X \preceq Y$ means $Y - X \succeq 0$: $X$ has no more variance than $Y$ in any direction. In a picture,
#   **$X$'s ellipse lies inside $Y$'s**. Two ellipses that cross are not ordered at all.
#
# ## One number first
#
# For two variances $x$ and $y$, what matters is the ratio $r = x/y$. The paper charges
# $r - \log r - 1$ for it, which is zero at $r = 1$ and positive elsewhere.

# %% tags=["hide-input"]
# Figure: the cost of a ratio
r = np.geomspace(0.02, 50, 300)
figure, ax = subplots(height=2.9)
ax.plot(
    r,
    r - np.log(r) - 1,
    color=PALETTE["blue"],
    lw=2.6,
    label="LogDet: r − log r − 1",
)
ax.plot(
    r,
    np.log(r) ** 2 / 2,
    "--",
    color=PALETTE["green"],
    label="half the squared geodesic: (log r)² / 2",
)
log_ticks(ax, x=[0.03, 0.1, 0.3, 1, 3, 10, 30])
ax.set(ylim=(0, 8), xlabel="Ratio r = x / y", ylabel="Cost")
ax.legend(loc="upper left", bbox_to_anchor=(0.08, 1))
show(
    figure,
    caption="Near r = 1 the two costs agree. Far from it, LogDet is lopsided: ten times too large costs almost five times as much as ten times too small.",
    alt="Two U-shaped curves with their minimum at ratio 1; the LogDet curve rises faster on the right.",
)
assert (
    4.5
    < spd.logdet_divergence([[10]], [[1]]) / spd.logdet_divergence([[1]], [[10]])
    < 5
)

# %% [markdown]
# ## From numbers to matrices
#
# Two matrices have $n$ ratios. Change coordinates so that $Y$ becomes the identity, a circle: if
# $Y = LL^\top$ (the Cholesky factorisation), multiply every vector by $L^{-1}$. This is called **whitening**.
# Then $X$ becomes $L^{-1} X L^{-\top}$, whose eigenvalues $r_1, \dots, r_n$ compare the two variances along its axes.
# They are also the eigenvalues of $XY^{-1}$. The trace adds eigenvalues and the determinant multiplies them,
# so the total cost is the **LogDet divergence**
#
# $$
# D(X, Y) = \sum_{k=1}^n (r_k - \log r_k - 1) = \operatorname{tr}(XY^{-1}) - \log\det(XY^{-1}) - n . \tag{1}
# $$


# %%
def logdet(X, Y):
    ratio = X @ np.linalg.inv(Y)
    return np.trace(ratio) - np.log(np.linalg.det(ratio)) - len(X)


X, Y = stretched(2, 0.5, 30), stretched(1.5, 1, 0)  # long axis, short axis, angle
r = eigvalsh(X, Y)
assert np.isclose(logdet(X, Y), np.sum(r - np.log(r) - 1))
assert np.isclose(logdet(X, Y), spd.logdet_divergence(X, Y))

# %% [markdown]
# Below, $X$ and $Y$ have the same shape and differ by a turn. **Predict:** does a turn of 10° matter more when
# the ellipses are round or when they are thin?

# %% tags=["hide-input"]
# Figure: two ellipses, before and after whitening


def draw_pair(angle, thinness):
    X, Y = stretched(1, 1 / thinness, angle), stretched(1, 1 / thinness, 0)
    whitener = np.linalg.inv(np.linalg.cholesky(Y))
    figure, (left, right) = subplots(1, 2, height=3.1)
    for ax, frame in ((left, np.eye(2)), (right, whitener)):
        ellipse(ax, frame @ Y @ frame.T, PALETTE["black"], fill=True, label="Y")
        ellipse(ax, frame @ X @ frame.T, PALETTE["blue"], label="X")
    plane(left, 1.1, f"Entry by entry: ‖X − Y‖ = {np.linalg.norm(X - Y):.2f}")
    plane(right, 4, f"Whitened by Y: D(X, Y) = {spd.logdet_divergence(X, Y):.2f}")
    left.legend(loc="upper left")
    return figure


explore(
    draw_pair,
    angle=Slider("Turn", [0, 5, 10, 20, 30, 45, 90], start=10, unit="°"),
    thinness=Slider("Long over short axis", [1.2, 2, 4, 8, 16], start=8),
    caption="A small turn of a thin ellipse barely changes its entries, but it puts variance where Y has almost none. Whitening makes that visible.",
    alt="Two ellipses, and the same two after the change of coordinates that makes one a circle.",
)

# %% [markdown]
# ### What the number means
#
# Suppose that data come from a zero-mean Gaussian with covariance $X$, and you model them with covariance $Y$. Your
# average loss in log-likelihood is the Kullback-Leibler divergence, and it is exactly $D(X, Y)/2$. That explains
# the lopsidedness: data far outside your model surprise you much more than data huddled inside it.

# %%
samples = rng.multivariate_normal([0, 0], X, size=200_000)
loss = multivariate_normal(cov=X).logpdf(samples) - multivariate_normal(
    cov=Y
).logpdf(samples)
assert np.isclose(loss.mean(), logdet(X, Y) / 2, rtol=0.02)

# %% [markdown]
# ## The family
#
# $D$ is not symmetric and has no triangle inequality, hence "divergence" and not "distance". It has one great
# virtue: it is convex in $X$, a linear term minus the concave $\log\det$. Its relatives are symmetric, and some are
# distances. All but the last charge for the same ratios.
#
# | Name | Formula | Symmetric | In the library |
# |---|---|---|---|
# | LogDet | $\sum_k (r_k - \log r_k - 1)$ | no | `spd.logdet_divergence` |
# | Jeffreys | $\sum_k \big((r_k + 1/r_k)/2 - 1\big)$ | yes | `spd.jeffreys_divergence` |
# | Stein | $\sum_k \log\big((1 + r_k) / (2\sqrt{r_k})\big)$ | yes; its root is a distance | `spd.stein_divergence` |
# | Geodesic | $\big(\sum_k \log^2 r_k\big)^{1/2}$ | yes; a distance | `spd.geodesic_distance` |
# | Log-Euclidean | $\lVert \log X - \log Y\rVert$ | yes; a distance | `spd.log_euclidean_distance` |
#
# Here $\log X$ is the matrix logarithm, which keeps the eigenvectors and takes the log of each eigenvalue, and
# $\lVert\cdot\rVert$ is the root of the sum of the squared entries.
#
# Changing the features' units, or mixing the features, turns $X$ into $MXM^\top$ and $Y$ into $MYM^\top$. The ratios
# $r_k$ do not change, so the first four measures are **affine invariant**. Does that matter in practice? We label
# texture windows by their nearest neighbour, and then again with the brightness measured from 0 to 255 while
# the other features keep their units.

# %%
measures = {
    "Entry by entry": lambda X, Y: np.linalg.norm(X - Y, axis=(-2, -1)),
    "LogDet": spd.logdet_divergence,
    "Jeffreys": spd.jeffreys_divergence,
    "Stein": spd.stein_divergence,
    "Geodesic": spd.geodesic_distance,
    "Log-Euclidean": spd.log_euclidean_distance,
}
grids = [
    spd.texture_covariances(photo, 24, 24) for photo in bundled_textures().values()
]
S = np.reshape(grids, (-1, 5, 5))
labels = np.repeat(range(3), len(S) // 3)
M = np.diag([255, 1, 1, 1, 1])


def error(measure, S, known, unknown):
    nearest = measure(S[unknown, None], S[known]).argmin(axis=1)
    return 100 * np.mean(labels[known][nearest] != labels[unknown])


splits = [np.split(rng.permutation(len(S))[:300], [60]) for _ in range(5)]
errors = {
    name: [
        [error(measure, data, *split) for split in splits]
        for data in (S, M @ S @ M.T)
    ]
    for name, measure in measures.items()
}

# %% tags=["remove-input"]
# The errors, and the claim of invariance
table(
    ["Measure", "Error (%), five splits", "The same, brightness × 255"],
    [[name, spread(a, ".1f"), spread(b, ".1f")] for name, (a, b) in errors.items()],
)
assert all(
    errors[name][0] == errors[name][1]
    for name in ("LogDet", "Jeffreys", "Stein", "Geodesic")
)
assert np.mean(errors["Entry by entry"][1]) > 1.5 * np.mean(
    errors["Entry by entry"][0]
)
say("""
The invariant measures do not notice the new unit. Comparing entries does: the brightness variance now
drowns the other 14 numbers. Invariance does not promise the lowest error in every unit. It promises that
nobody has to find the right unit.
""")
pairs = S[rng.integers(len(S), size=(2, 1000))]
base = spd.logdet_divergence(*pairs)
drift = max(
    np.abs(spd.logdet_divergence(*(alpha * pairs)) - base).max()
    for alpha in (1e-12, 1e12)
)
claim(
    "sivalingam",
    "§1.2, §2.2",
    reported="The LogDet divergence is non-negative, and D(αX, αY) = D(X, Y).",
    measured=f"On 1000 pairs of texture descriptors, eq. (1) as written is never below {min(logdet(*pair) for pair in pairs.swapaxes(0, 1)):.1g}, and α = 1e-12 or 1e12 changes it by at most {drift:.0e}.",
    setup="The paper also admits a singular X, where the divergence is infinite. The library refuses one.",
    holds=drift < 1e-8
    and all(logdet(*pair) > -1e-10 for pair in pairs.swapaxes(0, 1)),
    expect="reproduced",
)

# %% [markdown]
# ## What lies between two covariances?
#
# Each way of comparing brings a way of averaging: the matrix that is closest to all the given ones. There
# are three that we will meet again. With weights $1 - t$ and $t$ they are:


# %%
def arithmetic(X, Y, t):  # minimises the sum of D(given, mean)
    return (1 - t) * X + t * Y


def harmonic(X, Y, t):  # minimises the sum of D(mean, given)
    return np.linalg.inv(arithmetic(np.linalg.inv(X), np.linalg.inv(Y), t))


def logarithmic(X, Y, t):  # minimises the squared log-Euclidean distances
    return expm(arithmetic(logm(X), logm(Y), t))


# %% [markdown]
# **Predict:** halfway between two thin ellipses that cross, is the average larger or smaller than they are?

# %% tags=["hide-input"]
# Figure: three averages


def draw_means(t, angle):
    X, Y = stretched(1, 0.25, 0), stretched(1, 0.25, angle)
    figure, axes = subplots(1, 3, height=2.95)
    for ax, mean, colour in zip(
        axes,
        (arithmetic, logarithmic, harmonic),
        ("orange", "sky", "blue"),
        strict=True,
    ):
        for given in (X, Y):
            ellipse(ax, given, PALETTE["grey"], lw=1)
        between = mean(X, Y, t)
        ellipse(ax, between, PALETTE[colour], fill=True)
        plane(
            ax,
            1.05,
            f"{mean.__name__}\narea × {np.sqrt(np.linalg.det(between) / np.linalg.det(X)):.2f}",
        )
    return figure


explore(
    draw_means,
    t=Slider("Weight t", np.linspace(0, 1, 9), start=0.5),
    angle=Slider("Angle between them", [15, 30, 60, 90], start=60, unit="°"),
    caption="The arithmetic mean swells towards covering both. The harmonic mean shrinks towards their overlap. The logarithmic one keeps the area.",
    alt="Two crossing grey ellipses with a coloured average, for three kinds of average.",
)

# %% [markdown]
# The harmonic mean minimises the sum of $D(\text{mean}, \text{given})$, which makes it the paper's atom update in
# [chapter 5](05_dictionary_learning.ipynb). Divided by the number of matrices, it fits inside every one.
#
# The logarithm looks like the neatest of the three, and it turns matrices into ordinary vectors, for which
# chapter 1 already has sparse coding. Why does the paper not stop there? Because covariances **add**. When
# independent sources overlap, their covariances sum, and a window that straddles two textures holds roughly the
# average of theirs. A weighted sum of logarithms is a different thing. We can measure that by pooling half
# a window of brick with half a window of grass, and asking which kind of mixture of the two explains the result.

# %%
brick, grass, _ = map(spd.texture_features, bundled_textures().values())
linear_misfit, log_misfit = [], []
for top in range(0, 512, 32):
    halves = [z[top : top + 32, :32].reshape(-1, 5) for z in (brick, grass)]
    # Leave out the difference in brightness
    halves = [z - z.mean(axis=0) for z in halves]
    A, B, pooled = (np.cov(z.T) for z in (*halves, np.vstack(halves)))
    linear_misfit.append(spd.geodesic_distance(arithmetic(A, B, 0.5), pooled))
    logs = spd.log_vectors([A, B]).T
    # Any two weights
    best_fit = logs @ np.linalg.lstsq(logs, spd.log_vectors(pooled))[0]
    log_misfit.append(np.linalg.norm(best_fit - spd.log_vectors(pooled)))

# %% tags=["remove-input"]
# The claim about logarithms
claim(
    "sivalingam",
    "§1.1",
    reported="Sparse coding of matrix logarithms is not a linear representation of the matrices themselves.",
    measured=f"Over 16 pooled windows, the best combination of the two logarithms misses by a distance of {spread(log_misfit)}; the plain average misses by {np.mean(linear_misfit):.3f}.",
    setup="Each half is centred first. Without that, the difference of their means adds a rank-one term that neither mixture has. Chapter 7 asks whether linearity helps to classify.",
    holds=min(log_misfit) > 10 * max(linear_misfit),
    expect="reproduced",
)

# %% [markdown]
# ## Exercises
#
# ### Exercise 1 (derive): the best size
#
# We may rescale $X$ but not reshape it. Which $c > 0$ minimises $D(cX, Y)$?

# %% tags=["remove-input"]
# The check for exercise 1
scales = np.geomspace(0.1, 10, 20_001)
A, B = spd.random_atoms(2, 3, degrees=12, rng=rng)
exercise_1 = Exercise(
    given=(A, B),
    expected=scales[spd.logdet_divergence(scales[:, None, None] * A, B).argmin()],
    rtol=1e-3,
    hint="log det(cX) = n log c + log det X. Differentiate by c.",
)


# %%
def best_scale(X, Y):
    return ...


exercise_1.check(best_scale)

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# $D(cX, Y) = c \operatorname{tr}(XY^{-1}) - n\log c + \text{const}$, whose derivative vanishes at
# $c = n / \operatorname{tr}(XY^{-1})$. That makes the ratios $r_k$ average to one, so some exceed one and $cX$ pokes
# out of $Y$. The next chapter forbids that.
#
# </details>

# %% tags=["solution"]
# Solution
exercise_1.confirm(lambda X, Y: len(X) / np.trace(np.linalg.solve(Y, X)))

# %% [markdown]
# ### Exercise 2 (implement): a divergence that does not underflow
#
# Our `logdet` fails for large matrices: with 200 ratios of 0.01 the determinant is $10^{-400}$, which is zero
# in floating point. Write a version from the Cholesky factors $X = FF^\top$ and $Y = LL^\top$ that never forms
# a determinant.

# %% tags=["remove-input"]
# The check for exercise 2
large, other = spd.random_atoms(2, 200, degrees=400, rng=rng)
exercise_2 = Exercise(
    given=(0.005 * large, other),
    expected=spd.logdet_divergence(0.005 * large, other),
    hint="G = L⁻¹F is triangular, and G Gᵀ has the ratios as eigenvalues. Use its squared entries and its diagonal.",
)


# %%
def safe_logdet(X, Y):
    return ...


exercise_2.check(safe_logdet)

# %% tags=["solution"]
# Solution


def from_factors(X, Y):
    G = np.linalg.solve(np.linalg.cholesky(Y), np.linalg.cholesky(X))
    return np.sum(G**2) - 2 * np.log(np.diag(G)).sum() - len(X)


exercise_2.confirm(from_factors)

# %% [markdown]
# ### Exercise 3 (explore): break the triangle inequality
#
# Find three 2×2 covariances with $D(X, Z) > D(X, Y) + D(Y, Z)$. Can you do the same with the geodesic distance?

# %% tags=["remove-input"]
# The check for exercise 3
exercise_3 = Exercise(
    accept=lambda m: (
        logdet(m[0], m[2]) > logdet(m[0], m[1]) + logdet(m[1], m[2]) + 1e-9
    ),
    hint="D grows like a squared distance. Put Y between X and Z.",
)

# %%
three_matrices = ...  # [X, Y, Z]

exercise_3.check(three_matrices)

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# For nearby matrices $D$ is half the *squared* geodesic distance, so two half steps cost half as much as one
# whole step. The geodesic distance is the length of a shortest path, and no detour can beat it.
#
# </details>

# %% tags=["solution"]
# Solution
exercise_3.confirm([np.eye(2), 2 * np.eye(2), 4 * np.eye(2)])

# %% [markdown]
# ## Takeaways
#
# - Compare covariances by their ratios, the eigenvalues of $XY^{-1}$, and units cease to matter.
# - The LogDet divergence is twice a Kullback-Leibler divergence. It is convex in its first argument, which is the
#   one that the next chapter optimises.
# - $X \preceq Y$ means that one ellipse lies inside the other.
#
# Next: [Sparse coding of covariances](04_sparse_coding.ipynb) fills an ellipse with a few others.
