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
# # 4. Sparse coding of covariances
#
# Chapter 1 built a signal from a few atoms. Now the signal is a covariance, and so is every atom.
# **Can a few ellipses, added together, fill a given ellipse without poking out of it?** And since learning a
# dictionary will ask this millions of times, how fast can we answer?
#
# **You need** [chapter 3](03_logdet_geometry.ipynb); for the solver, Newton's method and Lagrange multipliers.
# **Time:** 50 minutes. **Paper:** Sivalingam et al. §1.3 and eq. (2).

# %%
from time import thread_time

import cvxpy as cp
import numpy as np
from scipy.linalg import eigvalsh
from scipy.optimize import nnls

from sparsebook import spd
from sparsebook.compute import limit_threads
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
from sparsebook.teaching.covariances import (
    TEXTURE_COLOURS,
    ellipse,
    plane,
    stretched,
)
from sparsebook.teaching.pictures import outline, picture

rng = np.random.default_rng(4)

# %% [markdown]
# ## The problem
#
# The dictionary holds $K$ positive definite atoms $A_1, \dots, A_K$ of size $n \times n$, each scaled to trace 1.
# A code $x$ stands for the mixture $\hat S = \sum_i x_i A_i$, which the paper writes $x \otimes \mathcal A$. To code a
# target $S$, solve
#
# $$
# \min_{x \ge 0}\ D(\hat S, S) + \lambda \sum_i x_i
# \quad\text{subject to}\quad \hat S \preceq S . \tag{2}
# $$
#
# - $x \ge 0$ keeps the mixture a covariance, and makes $\sum_i x_i$ the $\ell_1$ norm. The **penalty** $\lambda \ge 0$ is its weight.
# - $\hat S \preceq S$ keeps the mixture inside the target, so that what is left over, $E = S - \hat S$, is a covariance too.
# - The value $D(\hat S, S)$ at the optimum is the **residual**. It says how well the dictionary knows $S$.
#
# Here are three atoms and a 2×2 target. **Predict** which atoms are used when the target points at 30°, and
# whether a very thin target can be filled.

# %% tags=["hide-input"]
# Figure: filling an ellipse
toy_angles, toy_colours = (
    (0, 60, 120),
    [PALETTE[c] for c in ("orange", "green", "purple")],
)
toy_atoms = np.array([stretched(1, 0.3, angle) for angle in toy_angles]) / 1.09


def draw_toy(angle, thinness):
    S = stretched(1, 1 / thinness, angle)
    code = spd.sparse_code(S, toy_atoms)
    figure, (left, middle, right) = subplots(1, 3, height=2.6)
    for atom, colour in zip(toy_atoms, toy_colours, strict=True):
        ellipse(left, atom, colour)
    plane(left, 1.05, "Atoms")
    ellipse(middle, S, PALETTE["black"])
    ellipse(
        middle,
        spd.reconstruct(code.coefficients, toy_atoms),
        PALETTE["blue"],
        fill=True,
    )
    plane(middle, 1.05, f"Residual {code.divergence:.2f}")
    bars = right.bar(
        [f"{a}°" for a in toy_angles], code.coefficients, color=toy_colours
    )
    right.bar_label(bars, [f"{x:.2f}" if x else "0" for x in code.coefficients])
    right.set(ylim=(0, 1.25), yticks=[0, 0.5, 1], title="Code x")
    return figure


explore(
    draw_toy,
    angle=Slider("Target's angle", range(0, 91, 10), start=30, unit="°"),
    thinness=Slider("Long over short axis", [1.1, 1.5, 2, 3, 5], start=3),
    caption="The mixture (blue) grows until it touches the target (black). A round target is matched exactly; a thin one between two atoms is not, and the third atom gets exactly zero.",
    alt="Three atom ellipses, a target ellipse with the mixture inside it, and a bar chart of three coefficients.",
)

# %% [markdown]
# A mixture is never thinner than its thinnest atom. So the mixtures form a narrower cone inside the cone of all
# covariances, with the atoms as its edges. A target inside that cone has residual zero. A target outside is
# matched from a face of the cone, and **the atoms that are not on that face get exactly zero**.
#
# ## Handing it to a solver: MAXDET
#
# Whiten by the target, $S = LL^\top$, so that the atoms become $B_i = L^{-1} A_i L^{-\top}$ and the mixture becomes
# $Z = \sum_i x_i B_i$. The target is now the identity, and eq. (1) turns problem (2) into
#
# $$
# \min_{x \ge 0}\ c^\top x - \log\det Z - n
# \quad\text{subject to}\quad Z \preceq I,
# \qquad c_i = \operatorname{tr} B_i + \lambda .
# $$
#
# A linear cost, minus a log-determinant, under a linear matrix inequality: this is a **MAXDET** problem. It is
# convex, and CVXPY accepts it almost as written.


# %%
def whiten(S, atoms, penalty):
    whitener = np.linalg.inv(np.linalg.cholesky(S))
    B = whitener @ atoms @ whitener.T
    return B, np.trace(B, axis1=1, axis2=2) + penalty


def maxdet(S, atoms, penalty=1e-3):
    (B, c), n = whiten(S, atoms, penalty), len(S)
    x = cp.Variable(len(atoms), nonneg=True)
    Z = sum(x[i] * B[i] for i in range(len(atoms)))
    problem = cp.Problem(cp.Minimize(c @ x - cp.log_det(Z) - n), [np.eye(n) >> Z])
    problem.solve("CLARABEL")
    return problem


atoms = spd.random_atoms(15, n=5, rng=rng)
# Noisy mixtures of four atoms each
targets = spd.random_mixtures(atoms, 2000, rng=rng)

code = spd.sparse_code(targets, atoms, penalty=1e-3)
problems = [maxdet(S, atoms) for S in targets[:20]]
assert np.allclose([p.value for p in problems], code.objective[:20], atol=1e-5)

# %% [markdown]
# ## How the fast solver works
#
# ### Follow a path through the interior
#
# Newton's method cannot handle walls, so we replace them with slopes. For a small $\mu > 0$, minimise
#
# $$
# c^\top x - \log\det Z \;-\; \mu \sum_i \log x_i \;-\; \mu \log\det (I - Z).
# $$
#
# The two new terms, the **barrier**, rise to infinity at the walls $x_i = 0$ and $Z = I$. As $\mu$ shrinks, the
# minimiser traces the **central path** to the optimum. With $Y = Z^{-1}$ and $U = (I - Z)^{-1}$, and the rule that
# $\log\det Z$ has derivative $\operatorname{tr}(B_i Y)$ by $x_i$, the gradient and the Hessian are
#
# $$
# \begin{aligned}
# g_i &= c_i - \operatorname{tr}(B_i Y) - \mu/x_i + \mu \operatorname{tr}(B_i U), \\
# H_{ij} &= \operatorname{tr}(B_i Y B_j Y) + \mu \operatorname{tr}(B_i U B_j U) + \delta_{ij}\, \mu / x_i^2 ,
# \end{aligned}
# $$
#
# where $\delta_{ij}$ is 1 for $i = j$ and 0 otherwise. The system is only $K \times K$. A general solver does not see that: it rewrites the
# log-determinant with dozens of extra variables and a second, larger matrix inequality.


# %%
def central_path(B, c, barriers):
    identity = np.eye(B.shape[1])
    x = np.full(len(B), 0.5 / c.sum())  # safely inside
    for mu in barriers:
        for _ in range(200):
            Z = np.tensordot(x, B, axes=1)
            BY, BU = B @ np.linalg.inv(Z), B @ np.linalg.inv(identity - Z)
            g = c - np.einsum("iaa->i", BY - mu * BU) - mu / x
            H = np.einsum("iab,jba->ij", BY, BY) + mu * np.einsum(
                "iab,jba->ij", BU, BU
            )
            step = -np.linalg.solve(H + np.diag(mu / x**2), g)
            distance = np.sqrt(-g @ step / mu)
            x = x + step / (1 + distance)  # a step this short never crosses a wall
            if distance < 1e-5:
                break
        yield x


barriers = 10.0 ** -np.arange(9)
path = np.array(list(central_path(*whiten(targets[0], atoms, 1e-3), barriers)))
assert np.allclose(path[-1], code.coefficients[0], atol=1e-4)

# %% tags=["hide-input"]
# Figure: the central path
figure, ax = subplots(height=3)
for column, final in zip(path.T, code.coefficients[0], strict=True):
    ax.plot(
        barriers,
        column,
        "-" if final else "--",
        color=PALETTE["blue" if final else "grey"],
        lw=1.3,
    )
ax.set(xscale="log", yscale="log", xlabel="Barrier weight μ", ylabel="Coefficient")
ax.invert_xaxis()
show(
    figure,
    caption="Each line is one atom. Used atoms (solid) settle. Unused ones (dashed) fall in proportion to μ, which is how the library recognises them and returns exact zeros.",
    alt="Fifteen coefficient curves against a shrinking barrier weight; some level off and the rest fall steadily.",
)

# %% [markdown]
# ### Know when to stop
#
# The solver can *prove* how close it is. Take any $W \succeq 0$, a price on breaking $Z \preceq I$, and any $Y \succ 0$.
# For every feasible $x$ we have $\operatorname{tr} W(Z - I) \le 0$, and $D \ge 0$ gives $-\log\det Z - n \ge \log\det Y - \operatorname{tr}(YZ)$.
# Adding these,
#
# $$
# c^\top x - \log\det Z - n \;\ge\; \log\det Y - \operatorname{tr} W + \sum_i x_i \big(c_i - \operatorname{tr}(B_i Y) + \operatorname{tr}(B_i W)\big).
# $$
#
# If no bracket is negative, then $\log\det Y - \operatorname{tr} W$ is a lower bound on the optimum. On the central path,
# $Y = Z^{-1}$ and $W = \mu U$ make each bracket $\mu / x_i$, which is positive. The distance from the objective down to that bound is the
# **duality gap**, here $(K + n)\mu$. The library returns it with every code, as `.gap`.
#
# ### Three more tricks
#
# 1. **Predict and correct.** The library treats $W$ and the brackets as unknowns beside $x$. A trial step shows how far
#    $\mu$ can fall, so it needs about one Newton step for each tenfold reduction.
# 2. **Eight problems at once.** A 5×5 matrix is too small to fill a processor's vector registers, so each register
#    holds the same entry of eight different problems.
# 3. **Threads** share out the batch.

# %% tags=["remove-input"]
# The race
with limit_threads(1):
    started = thread_time()
    spd.sparse_code(targets, atoms)
    ours = (thread_time() - started) / len(targets)
theirs = np.median([p.solver_stats.solve_time for p in problems])
assert code.converged.all() and theirs > 10 * ours
say(f"""
All {len(targets)} codes above are certified to a gap of {code.gap.max():.0e}, after {spread(code.iterations, ".0f")} Newton steps.
On one thread of the computer that ran this page, each took **{ours * 1e6:.0f} µs**. Clarabel, the solver behind
CVXPY, took {theirs * 1e6:.0f} µs, not counting CVXPY's own work. The [benchmarks](../docs/benchmarks.md) give other sizes.
""")

# %% [markdown]
# ## What λ really does
#
# The paper calls $\lambda$ "the regularization parameter inducing sparsity", as it would be for vectors. But the atoms have
# trace 1, so $\sum_i x_i = \operatorname{tr}\hat S$. The penalty sees only the mixture, **not how many atoms made it**.
# In fact it merges with the first term of the divergence:
#
# $$
# \operatorname{tr}(\hat S S^{-1}) + \lambda \operatorname{tr} \hat S = \operatorname{tr}\big(\hat S\,(S^{-1} + \lambda I)\big).
# $$
#
# Up to a constant, the objective is therefore $D(\hat S, S_\lambda)$ for a new target $S_\lambda = (S^{-1} + \lambda I)^{-1}$, which is
# smaller and rounder than $S$. **Predict:** does a rounder target need fewer atoms or more?

# %% tags=["hide-input"]
# Figure: the penalty moves the target
fan_angles = np.arange(0, 180, 30)
fan = np.array([stretched(1, 0.3, angle) for angle in fan_angles]) / 1.09


def draw_penalty(penalty):
    S = stretched(1, 0.3, 40)
    x = spd.sparse_code(S, fan, penalty).coefficients
    figure, (left, right) = subplots(1, 2, height=2.9)
    ellipse(left, S, PALETTE["black"], label="target")
    ellipse(
        left, spd.reconstruct(x, fan), PALETTE["blue"], fill=True, label="mixture"
    )
    ellipse(
        left,
        np.linalg.inv(np.linalg.inv(S) + penalty * np.eye(2)),
        PALETTE["red"],
        ls="--",
        label="moved target",
    )
    plane(left, 0.9)
    left.legend(loc="upper left", bbox_to_anchor=(-0.2, 1.05))
    right.bar([f"{a}°" for a in fan_angles], x / x.sum(), color=PALETTE["blue"])
    right.set(ylim=(0, 1), xlabel="Atom's angle", ylabel="Share of the code")
    right.set_title(f"{np.count_nonzero(x)} atoms used, sum {x.sum():.2f}")
    return figure


explore(
    draw_penalty,
    penalty=Slider("Penalty λ", [0, 0.001, 0.1, 0.3, 1, 3, 10, 30], start=3),
    caption="Raising λ shrinks the mixture and makes it rounder, so more atoms join in. At the paper's λ = 0.001 nothing visible happens.",
    alt="A target ellipse, a smaller dashed one that the mixture matches, and the shares of six atoms.",
)

# %% [markdown]
# Now measure it at the paper's size, with 5×5 matrices and 30 atoms. We also record the smallest eigenvalue of
# the leftover $E = S - \hat S$, about which the paper makes a second claim.

# %%
penalties = [0, 1e-3, 0.1, 1, 10, 100]
supports, gaps_left = np.zeros((2, 5, len(penalties)))
for run in range(5):
    thirty = spd.random_atoms(30, rng=rng)
    S = spd.random_mixtures(thirty, 300, rng=rng)
    for k, penalty in enumerate(penalties):
        x = spd.sparse_code(S, thirty, penalty).coefficients
        supports[run, k] = np.count_nonzero(x, axis=1).mean()
        gaps_left[run, k] = np.median(
            np.linalg.eigvalsh(S - spd.reconstruct(x, thirty))[:, 0]
        )

tolerances = [1e-4, 1e-7, 1e-10]
leftovers = [
    S
    - spd.reconstruct(spd.sparse_code(S, thirty, tolerance=t).coefficients, thirty)
    for t in tolerances
]
smallest = [np.median(np.linalg.eigvalsh(E)[:, 0]) for E in leftovers]

# %% tags=["remove-input"]
# The two claims
table(
    ["Penalty λ", "Atoms used, of 30", "Smallest eigenvalue of E (median)"],
    [
        [p, spread(supports[:, k], ".1f"), f"{gaps_left[:, k].mean():.0e}"]
        for k, p in enumerate(penalties)
    ],
)
mean_support = supports.mean(axis=0)
claim(
    "sivalingam",
    "§1.3",
    reported="λ induces sparsity in the code.",
    measured=f"Codes use {spread(supports[:, 0], '.1f')} of 30 atoms at λ = 0, {spread(supports[:, 1], '.1f')} at the paper's 0.001 and {spread(supports[:, 3], '.1f')} at 1 (five dictionaries). They are sparse, but because x ≥ 0.",
    setup="The generator of §3.1, with unit-trace atoms as §2 prescribes. Where the optimum is not unique we count the densest; exercise 3 shows that even the sparsest gains nothing.",
    holds=mean_support[1:].min() < 0.95 * mean_support[0],
    expect="not reproduced",
)
claim(
    "sivalingam",
    "§1.3",
    reported="The leftover E is in reality positive definite: its smallest eigenvalue is about 1e-8 to 1e-10, or larger when λ increases.",
    measured="The median smallest eigenvalue follows the solver's tolerance: "
    + ", ".join(
        f"{s:.0e} at {t:.0e}" for s, t in zip(smallest, tolerances, strict=True)
    )
    + f". So the exact E is singular. With λ = 10 it does open up, to {gaps_left[:, 4].mean():.0e}.",
    setup="300 synthetic matrices, 30 atoms. An interior-point method always stops just short of the wall, which is what the paper saw.",
    holds=smallest[-1] > 0.1 * smallest[0],
    partly=gaps_left[:, 4].mean() > 1e-4,
    expect="partly",
)

# %% [markdown]
# Two cautions follow.
#
# - **The code need not be unique.** A symmetric 5×5 matrix has 15 entries, so more than 15 atoms must be linearly dependent. The
#   mixture $\hat S$ is always unique, but several codes may give it, as in the last figure. The central path ends at the *densest* of them, and
#   that is the one that `sparse_code` returns.
# - **λ has a unit and $D$ has none.** Multiply the data by 1000 and the same $\lambda$ acts 1000 times as strongly.
#   `sparse_code` keeps the paper's formula; the estimators of the next chapters scale $\lambda$ to the data.
#
# ## Sparse codes of real textures
#
# We take eight windows from the top of each of three photographs (scikit-image, CC0) as 24 atoms. Then we slide a
# window along a strip made from the unseen bottoms. **Predict** the code of a window that is half brick and half grass.

# %%
photos = bundled_textures()
pools = [
    spd.texture_covariances(photo[:256]).reshape(-1, 5, 5)
    for photo in photos.values()
]
texture_atoms = np.concatenate(
    [rng.choice(pool, 8, replace=False) for pool in pools]
)
texture_atoms /= np.trace(texture_atoms, axis1=1, axis2=2)[:, None, None]

strip = np.hstack([photo[-48:, :144] for photo in photos.values()])
windows = spd.texture_covariances(strip, size=48, step=24)[0]

# %% tags=["hide-input"]
# Figure: a window and its code
atom_colours = np.repeat(list(TEXTURE_COLOURS.values()), 8)


def draw_strip(position, penalty):
    code = spd.sparse_code(windows[position // 24], texture_atoms, penalty)
    x = code.coefficients
    figure, (top, bottom) = subplots(2, 1, height=3.3, height_ratios=[1, 2])
    picture(top, strip, vmin=0, vmax=1)
    outline(top, np.array([[position, 1, position + 48, 47]]), width=2.5)
    bottom.bar(range(24), x / x.sum(), color=atom_colours)
    bottom.set_xticks([3.5, 11.5, 19.5], [f"{name} atoms" for name in photos])
    bottom.set(ylim=(0, 1), yticks=[0, 0.5, 1], ylabel="Share of the code")
    bottom.set_title(
        f"{np.count_nonzero(x)} of 24 atoms used, residual {code.divergence:.2f}"
    )
    return figure


explore(
    draw_strip,
    position=Slider("Window at x", range(0, 385, 24), start=48, unit="px"),
    penalty=Slider("Penalty λ", [0, 100, 1000], start=0),
    caption="A handful of atoms code each window, mostly from its own texture. These descriptors have a trace near 0.03, so λ must be large to act at all.",
    alt="A strip of brick, grass and gravel with a window, above a bar chart of the window's 24 coefficients.",
)

# %% tags=["remove-input"]
# How often the code points to the right texture
own_share = []
for k, photo in enumerate(photos.values()):
    x = spd.sparse_code(
        spd.texture_covariances(photo[256:]).reshape(-1, 5, 5), texture_atoms
    ).coefficients
    own_share.append(np.mean(x[:, 8 * k : 8 * k + 8].sum(axis=1) / x.sum(axis=1)))
assert min(own_share) > 0.5 and min(own_share[1:]) < 0.85
say(f"""
Over all the unseen windows, a texture's own atoms carry {own_share[0]:.0%} of the code for brick, {own_share[1]:.0%} for grass and
{own_share[2]:.0%} for gravel. Grass and gravel borrow from each other: their covariances have similar shapes, and scaling an
atom is free. Atoms picked at random are also rather ordinary, whereas a cone is spanned by its *extreme* members. Learning will fix that.
""")

# %% [markdown]
# ## Exercises
#
# ### Exercise 1 (derive): a dictionary of one atom
#
# Solve problem (2) for $K = 1$, with any $\lambda$. `eigvalsh(A, S)` gives the eigenvalues of the whitened atom.

# %% tags=["remove-input"]
# The check for exercise 1
exercise_1 = Exercise(
    given=(targets[0], atoms[0], [0, 1000]),
    expected=[
        spd.sparse_code(targets[0], atoms[:1], p, tolerance=1e-10).coefficients[0]
        for p in (0, 1000)
    ],
    rtol=1e-3,
    hint="First ignore the constraint, as in chapter 3. Then ask how large x may be before xB leaves the unit circle.",
)


# %%
def one_atom(S, A, penalties):
    return ...  # one coefficient for each penalty


exercise_1.check(one_atom)

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# Let $b_k$ be the eigenvalues of $B$. The objective $(\sum_k b_k + \lambda)x - n\log x$ is least at $x = n/(\sum_k b_k + \lambda)$,
# and the constraint says $x \le 1/\max_k b_k$. Take the smaller. For $\lambda = 0$ that is always the second, since a mean cannot exceed
# a maximum: without a penalty, the mixture always touches the target.
#
# </details>

# %% tags=["solution"]
# Solution


def closed_form(S, A, penalties):
    b = eigvalsh(A, S)
    return np.minimum(len(S) / (b.sum() + np.array(penalties)), 1 / b.max())


exercise_1.confirm(closed_form)

# %% [markdown]
# ### Exercise 2 (implement): the certificate
#
# Given a point `x` on the central path for the barrier weight `mu`, return the lower bound $\log\det Y - \operatorname{tr} W$.

# %% tags=["remove-input"]
# The check for exercise 2
B, c = whiten(targets[0], atoms, 1e-3)
on_path = c @ path[2] - np.linalg.slogdet(np.tensordot(path[2], B, axes=1))[1] - 5
exercise_2 = Exercise(
    given=(B, path[2], barriers[2]),
    expected=on_path - (15 + 5) * barriers[2],
    atol=1e-5,
    hint="Form Z with np.tensordot(x, B, axes=1). Then Y = Z⁻¹ and W = μ (I − Z)⁻¹.",
)


# %%
def lower_bound(B, x, mu):
    return ...


exercise_2.check(lower_bound)

# %% tags=["solution"]
# Solution


def dual_value(B, x, mu):
    Z = np.tensordot(x, B, axes=1)
    W = mu * np.linalg.inv(np.eye(len(Z)) - Z)
    return -np.linalg.slogdet(Z)[1] - np.trace(W)


exercise_2.confirm(dual_value)

# %% [markdown]
# ### Exercise 3 (explore): another optimum
#
# The code `dense` below uses all six atoms of the 2×2 dictionary `fan`. Find a non-negative code of the same mixture with at most three.
# Non-negative least squares, `nnls`, may help. Is its $\ell_1$ norm any smaller? Is it sparser than the code for $\lambda = 0$?

# %% tags=["remove-input"]
# The check for exercise 3
exercise_3 = Exercise(
    accept=lambda x: (
        np.min(x) >= 0
        and np.sum(np.array(x) > 1e-9) <= 3
        and np.allclose(spd.reconstruct(x, fan), spd.reconstruct(dense, fan))
    ),
    hint="Flatten each atom to a column of four numbers, and solve for the flattened mixture.",
)

# %%
dense = spd.sparse_code(stretched(1, 0.3, 40), fan, penalty=10).coefficients
sparser = ...

exercise_3.check(sparser)

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# A symmetric 2×2 matrix has three entries, so any point of the cone is a mixture of at most three atoms. All codes of one mixture have the same
# $\ell_1$ norm, its trace, so the penalty cannot prefer the sparse one. And for $\lambda = 0$ the code already had just two atoms.
#
# </details>

# %% tags=["solution"]
# Solution
vertex = nnls(fan.reshape(6, 4).T, spd.reconstruct(dense, fan).ravel())[0]
assert np.isclose(vertex.sum(), dense.sum()) and np.count_nonzero(dense) == 6
assert (
    np.count_nonzero(spd.sparse_code(stretched(1, 0.3, 40), fan, 0).coefficients)
    == 2
)
exercise_3.confirm(vertex)

# %% [markdown]
# ## Takeaways
#
# - Coding a covariance is a convex MAXDET problem. The mixture grows inside the target until it touches.
# - Sparsity comes from $x \ge 0$. With unit-trace atoms, $\lambda$ only shrinks and rounds the target.
# - An interior-point method needs about ten small Newton steps, and its duality gap certifies the answer.
# - In the library: `spd.sparse_code` and `spd.reconstruct` ([manual](../docs/spd.md)).
#
# Next: [Learning a dictionary](05_dictionary_learning.ipynb).
