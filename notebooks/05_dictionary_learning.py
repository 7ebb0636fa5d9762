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
# # 5. Learning a dictionary
#
# In chapter 4 someone handed us the atoms. Now we get only the data: a pile of covariances, each a noisy
# mixture of ingredients that we never see. **Can we find atoms that code the pile well?** The paper offers two ways of
# improving an atom. We derive both, and race them.
#
# **You need** [chapter 4](04_sparse_coding.ipynb), and K-SVD's outline from [chapter 1](01_overcomplete.ipynb).
# **Time:** 50 minutes. **Paper:** Sivalingam et al. §2 to §2.3 and §3.1, eqs. (3) to (16), Figure 1.

# %%
from time import thread_time

import numpy as np
from scipy.linalg import eigvalsh

from sparsebook import spd
from sparsebook.compute import limit_threads
from sparsebook.experiments import stored
from sparsebook.spd import updates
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
    METHOD_COLOURS,
    cone_slice,
    ellipse,
    plane,
    stretched,
)

rng = np.random.default_rng(5)
inv = np.linalg.inv

# %% [markdown]
# ## The problem, in a picture
#
# Given samples $S_1, \dots, S_N$, we want the $K$ atoms with the least total coding cost:
#
# $$
# \min_{A_i \succeq 0,\ x_{ij} \ge 0}\ \sum_{j=1}^N \Big( D(\hat S_j, S_j) + \lambda \sum_i x_{ij} \Big)
# \quad\text{subject to}\quad \hat S_j = \sum_i x_{ij} A_i \preceq S_j . \tag{3}
# $$
#
# Doubling an atom and halving its coefficients changes nothing but the penalty, so atoms are kept at trace 1.
#
# For 2×2 matrices we can see everything at once. A 2×2 covariance of trace 1 has two free numbers, so it is a point
# in a disc: round ellipses lie at the centre and thin ones near the rim, and the direction from the centre is twice the ellipse's angle.
# Mixing is averaging, so **three atoms can make exactly the points of their triangle**. Samples inside it have residual zero.
#
# We start with three of the samples as atoms. **Predict** where good atoms would go, then watch the paper's updates.

# %%
hidden = np.array([stretched(1, 0.3, angle) for angle in (10, 65, 125)]) / 1.09
toy = spd.sample_covariances(
    spd.reconstruct(rng.dirichlet([0.7] * 3, 120), hidden), 200, rng
)
start = toy[np.argsort(np.linalg.cond(toy))[[30, 45, 60]]]  # three ordinary samples

# %% tags=["hide-input"]
# Figure: learning in the disc


def draw_learning(method, n_sweeps):
    learner = spd.DictionaryLearning(
        3, update=method.replace(" ", "_"), n_iter=n_sweeps, init=start
    ).fit(toy)
    figure, (left, right) = subplots(1, 2, height=3.3, width_ratios=[1.2, 1])
    cone_slice(left, toy, learner.atoms_, METHOD_COLOURS[method])
    right.plot(
        np.arange(len(learner.history_)) / 3,
        learner.history_ / learner.history_[0],
        ".-",
        color=METHOD_COLOURS[method],
    )
    right.set(
        xlim=(-0.2, 8.2),
        ylim=(0, 1.1),
        xlabel="Sweeps over the atoms",
        ylabel="Objective / its start",
    )
    return figure


explore(
    draw_learning,
    method=Slider("Update", ["gradient", "parallel sum"], start="parallel sum"),
    n_sweeps=Slider("Sweeps", [0, 1, 2, 3, 5, 8], start=3),
    caption="Dots are samples and the triangle's corners are atoms. The parallel sum pushes the corners outwards for a sweep or two, and then stalls with many samples still outside.",
    alt="A disc of sample points with a triangle of atoms, beside a falling objective curve.",
)

# %% [markdown]
# Good atoms are not typical samples. They are *extreme* ones, out beyond the corners of the cloud. The paper's updates go only part of the way, and we will see why.
#
# Problem (3) is convex in the codes and convex in the atoms, but not in both together. So, like K-SVD, the paper
# alternates: code every sample, then update the atoms one at a time. Atom $i$ affects only its **active set**
# $\omega_i$, the samples with $x_{ij} \ne 0$. Let us set up one such step on the paper's synthetic data: 300 matrices of size 5×5, each
# a mixture of four hidden atoms, blurred by estimating it from 125 Gaussian draws.

# %%
truth = spd.random_atoms(8, n=5, rng=rng)
data = spd.random_mixtures(truth, 300, rng=rng)

atoms = data[:8] / np.trace(data[:8], axis1=1, axis2=2)[:, None, None]
X = spd.sparse_code(data, atoms).coefficients

active = X[:, 0] > 0  # we update atom 0
A, S, x = atoms[0], data[active], X[active, 0]
S_hat = spd.reconstruct(X[active], atoms)

# %% [markdown]
# ## First update: follow the gradient
#
# Hold the codes and the other atoms fixed. By eq. (1), the part of the objective that depends on $A_i$ is
#
# $$
# f(A_i) = \sum_{j \in \omega_i} \big( x_{ij} \operatorname{tr}(A_i S_j^{-1}) - \log\det \hat S_j \big) . \tag{6}
# $$
#
# The derivative of $\log\det M$ by $M$ is $M^{-1}$, and $\hat S_j$ contains $x_{ij} A_i$. So the direction of steepest descent, and the step along it, are
#
# $$
# dA_i = \sum_{j \in \omega_i} x_{ij} \big(\hat S_j^{-1} - S_j^{-1}\big), \qquad A_i \leftarrow A_i + \alpha\, dA_i . \tag{7, 8}
# $$
#
# Inverting reverses the order $\hat S_j \preceq S_j$, so $dA_i \succeq 0$. The atom stays positive definite, and can only be told to *grow*.

# %%
direction = np.einsum("j,jab->ab", x, inv(S_hat) - inv(S))

assert np.allclose(direction, updates.descent_directions(S, S_hat, x).sum(axis=0))
assert np.linalg.eigvalsh(direction).min() > 0

# %% [markdown]
# But each mixture already touches its target, so a grown atom pokes out. The paper repairs that by re-choosing the atom's coefficient in each sample,
# beside the fixed rest of the mixture, $\hat S_j^{(i)} = \hat S_j - x_{ij} A_i$:
#
# $$
# \min_{x_{ij} \ge 0}\ D\big(\hat S_j^{(i)} + x_{ij} A_i,\ S_j\big) + \lambda x_{ij}
# \quad\text{subject to}\quad \hat S_j^{(i)} + x_{ij} A_i \preceq S_j . \tag{16}
# $$
#
# That is a search over one number. The paper chooses $\alpha$ by a line search, and does not say which. The library tries steps of falling size, corrects the coefficients after each, and takes
# the first that lowers the objective, or none. Here is what that line search sees.

# %%
rest = S_hat - x[:, None, None] * A
# A step of 1 roughly doubles the atom in one direction
unit = np.trace(inv(A) @ direction)
lengths = np.geomspace(1e-3, 4, 25)
promised, delivered = [], []
for length in lengths:
    grown = A + length / unit * direction
    corrected = updates.correct_coefficients(grown, S, rest, penalty=0)
    promised.append(spd.logdet_divergence(rest + x[:, None, None] * grown, S).sum())
    delivered.append(
        spd.logdet_divergence(rest + corrected[:, None, None] * grown, S).sum()
    )

# %% tags=["hide-input"]
# Figure: the line search
before = spd.logdet_divergence(S_hat, S).sum()
figure, ax = subplots(height=2.9)
ax.axhline(1, color=PALETTE["grey"], lw=0.8)
ax.plot(
    lengths,
    promised / before,
    "--",
    color=PALETTE["grey"],
    label="ignoring the constraint",
)
ax.plot(
    lengths,
    delivered / before,
    color=METHOD_COLOURS["gradient"],
    label="after the correction (16)",
)
ax.set(
    xscale="log",
    xlabel="Step length, relative to the atom",
    ylabel="Residual / its start",
)
ax.legend()
show(
    figure,
    caption="The gradient promises a large gain, nearly all of it from poking out of the targets. The correction takes that back.",
    alt="Two curves against step length: a dashed one that dips deeply and a solid one that stays near 1.",
)
assert before - min(delivered) < 0.2 * (before - min(promised))

# %% [markdown]
# ## Second update: the parallel sum
#
# K-SVD does not nudge an atom. It removes the atom, looks at the hole, and fits a new one. The hole in sample $j$ is
#
# $$
# E_j^{(i)} = S_j - \hat S_j^{(i)} = (S_j - \hat S_j) + x_{ij} A_i . \tag{10}
# $$
#
# (The paper prints $S$ for $S_j$.) We would like $x_{ij} A_i$ to fill every hole. The true cost is $D(\hat S_j^{(i)} + x_{ij} A_i,\ \hat S_j^{(i)} + E_j^{(i)})$,
# eq. (11). For squared errors the common term would cancel. For $D$ it does not, but the paper drops it anyway. Dividing both arguments by $x_{ij}$, which
# $D$ ignores, leaves a **surrogate**:
#
# $$
# \min_{A_i} \sum_{j \in \omega_i} D\big(A_i,\ E_j^{(i)} / x_{ij}\big) . \tag{13}
# $$
#
# Its derivative is $\sum_j (E_j^{(i)}/x_{ij})^{-1} - |\omega_i| A_i^{-1}$, which vanishes at the harmonic mean of the scaled holes, eq. (14). The trace
# will be normalised, so we can drop the count $|\omega_i|$:
#
# $$
# A_i = \Big( \sum_{j \in \omega_i} \big(E_j^{(i)} / x_{ij}\big)^{-1} \Big)^{-1} . \tag{15}
# $$
#
# This is how resistors add in parallel, hence the name. As there, the smallest term dominates: in each direction, the tightest hole has the most say.
#
# Notice a limit, though. Every scaled hole is $A_i + (S_j - \hat S_j)/x_{ij} \succeq A_i$, so their harmonic mean contains the old atom. This update too can
# only grow an atom. It changes the shape by growing unevenly, least where the holes are tight, and it stalls once the growth is even.

# %%
holes = S - rest
new_atom = inv(inv(holes / x[:, None, None]).sum(axis=0))
new_atom /= np.trace(new_atom)

assert eigvalsh(inv(inv(holes / x[:, None, None]).mean(axis=0)), A).min() > 1 - 1e-6
assert np.allclose(new_atom, updates.parallel_sum_update(A, S, S_hat, x), atol=1e-6)

# %% [markdown]
# **Predict:** among several thin holes that agree, one is huge and points elsewhere. How far does it pull the new atom?

# %% tags=["hide-input"]
# Figure: the harmonic mean and an outlier


def draw_outlier(size):
    given = np.array(
        [
            *(stretched(1, 0.3, angle) for angle in (-8, -3, 2, 9)),
            stretched(size, 0.4 * size, 70),
        ]
    )
    figure, axes = subplots(1, 2, height=3)
    means = {
        "Harmonic mean": inv(inv(given).mean(axis=0)),
        "Arithmetic mean": given.mean(axis=0),
    }
    for ax, (name, mean), colour in zip(
        axes, means.items(), ("blue", "orange"), strict=True
    ):
        for hole in given:
            ellipse(ax, hole, PALETTE["grey"], lw=0.8)
        ellipse(ax, mean, PALETTE[colour], fill=True)
        plane(ax, 1.9, name)
    return figure


explore(
    draw_outlier,
    size=Slider("Size of the odd hole", [0.2, 0.35, 0.5, 1, 2, 3, 5], start=3),
    caption="A huge hole hardly moves the harmonic mean, but a tiny one takes it over. That suits an atom that must fit inside every hole.",
    alt="Five grey ellipses with their harmonic mean, and the same five with their arithmetic mean.",
)

# %% [markdown]
# The new atom may be far from the old, so correcting one coefficient is not enough: the paper codes the whole active set afresh. The library's
# estimator wraps all of this. It also replaces any atom that no sample uses with the worst-coded sample, a case that the paper does not mention.

# %%
learner = spd.DictionaryLearning(
    8, update="parallel_sum", n_iter=15, random_state=0
).fit(data)

assert learner.atoms_.shape == (8, 5, 5)
assert learner.history_.shape == (1 + 15 * 8,)  # the objective, after every atom

# %% [markdown]
# ## The race: Figure 1
#
# The paper tries $K = 8$, 15 and 30: fewer atoms than the 15 entries of a 5×5 matrix, as many, and more. It divides the objective by
# that of the true dictionary, which is not zero because of the noise. (The paper calls that noise inverse Wishart. The sample covariance of $d$ Gaussian draws is a **Wishart** matrix with $d$ *degrees of freedom*; fewer draws give thinner ellipses.)
#
# It does not say how it drew the true atoms, and that turns out to matter. Ours are Wishart too, thin with 5 degrees of freedom and rounder with 25.

# %%
races, seconds = {}, {"gradient": [], "parallel_sum": []}
for degrees in (5, 25):
    for K in (8, 15, 30):
        true_atoms = spd.random_atoms(K, degrees=degrees, rng=rng)
        samples = spd.random_mixtures(true_atoms, 300, rng=rng)
        reference = (
            spd.DictionaryLearning(K, init=true_atoms, n_iter=0)
            .fit(samples)
            .history_[0]
        )
        for update in seconds:
            model = spd.DictionaryLearning(
                K, update=update, n_iter=10, random_state=0, progress=False
            )
            with limit_threads(1):
                started = thread_time()
                races[degrees, K, update] = model.fit(samples).history_ / reference
                seconds[update].append(thread_time() - started)

# %% tags=["hide-input"]
# Figure 1


def draw_race(degrees):
    figure, axes = subplots(1, 3, height=3.1, sharey=True)
    for ax, K in zip(axes, (8, 15, 30), strict=True):
        for update, style in (("gradient", ":"), ("parallel_sum", "-")):
            curve, name = races[degrees, K, update], update.replace("_", " ")
            ax.plot(
                np.arange(len(curve)) / K,
                curve,
                style,
                color=METHOD_COLOURS[name],
                label=name,
            )
        ax.axhline(1, color=PALETTE["black"], lw=0.8, label="true dictionary")
        ax.set(title=f"K = {K}", xlabel="Sweeps")
    axes[0].set(
        ylabel="Objective (truth = 1)", ylim=(0, 9 if degrees == 5 else 2.5)
    )
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3
    )
    return figure


explore(
    draw_race,
    degrees=Slider("True atoms' degrees of freedom", [5, 25], start=5),
    caption="The parallel sum beats the gradient, as in the paper's Figure 1. With thin true atoms, both stop far above the true dictionary.",
    alt="Three panels of objective against sweeps; in each the solid parallel-sum curve ends below the dotted gradient curve.",
)

# %% tags=["remove-input"]
# The same race over many data sets
record = stored("spd-figure1")


def drops(degrees, K, update):
    runs = [
        r
        for r in record["results"]["runs"]
        if (r["degrees"], r["n_atoms"], r["update"]) == (degrees, K, update)
    ]
    return np.array([100 * (1 - r["end"] / r["start"]) for r in runs])


cases = [(degrees, K) for degrees in (5, 25) for K in (8, 15, 30)]
say(
    f"One data set is an anecdote. These stored results (`{record['command']}`) give the fall of the objective over 15 sweeps, for ten data sets a row."
)
table(
    ["Degrees of freedom", "K", "Gradient (%)", "Parallel sum (%)"],
    [[*case, *(spread(drops(*case, u), ".0f") for u in seconds)] for case in cases],
)
slow, fast = (np.concatenate([drops(*case, u) for case in cases]) for u in seconds)
claim(
    "sivalingam",
    "§3.1, Figure 1",
    reported="The parallel sum lowers the residual much more than the gradient update, which achieves very little.",
    measured=f"The parallel sum removes {spread(fast, '.0f')}% of the objective and the gradient {spread(slow, '.0f')}%. The parallel sum wins on {np.sum(fast > slow)} of {len(fast)} data sets.",
    setup=record["dataset"] + " The gradient's line search is our own.",
    holds=fast.mean() > 2 * slow.mean() and np.mean(fast > slow) > 0.9,
    expect="reproduced",
)
speed_ups = np.divide(seconds["gradient"], seconds["parallel_sum"])
claim(
    "sivalingam",
    "§2.2",
    reported="The parallel-sum update is much faster than gradient descent.",
    measured=f"Over the six races above it is {spread(speed_ups, '.1f')} times as fast, re-coding included.",
    setup="We ask for 1.5 times. The ratio owes much to our compiled coder: the gradient's line search is plain NumPy.",
    holds=speed_ups.mean() > 1.5,
    expect="reproduced",
)

# %% [markdown]
# ## Two things that learning does not do
#
# The parallel sum minimises a surrogate, so nothing makes the real objective fall at every step. And a low residual is not the same as
# finding the hidden atoms. We check both on the dictionary learned above.

# %%
rises = np.diff(learner.history_) > 0


def distance_to_truth(found):
    return spd.geodesic_distance(truth[:, None], found).min(axis=1)


nearest_learned, nearest_sampled = (
    distance_to_truth(learner.atoms_),
    distance_to_truth(atoms),
)

# %% tags=["remove-input"]
# What the checks found
assert rises.any()
say(f"The objective *rose* at {rises.sum()} of the {len(rises)} atom updates.")
claim(
    "sivalingam",
    "§3.1",
    reported="Learning will not exactly recover the dictionary that generated the data.",
    measured=f"A true atom's nearest learned atom is a geodesic distance of {spread(nearest_learned, '.1f')} away; its nearest among eight raw samples is {spread(nearest_sampled, '.1f')} away.",
    setup="K = 8, 15 sweeps of the parallel sum. A distance of 1 is a factor of e in one variance.",
    holds=nearest_learned.mean() > 1,
    expect="reproduced",
)

# %% [markdown]
# So the better of the two updates still leaves most of the gap to the true dictionary. [Chapter 9](09_beyond_the_paper.ipynb) finds what the gradient is missing, and closes it.
#
# ## Exercises
#
# ### Exercise 1 (derive): the other order
#
# Suppose that the surrogate (13) had its arguments the other way round: $\min_A \sum_j D(M_j, A)$. Find the minimiser. Why would it make a worse atom?

# %% tags=["remove-input"]
# The check for exercise 1
exercise_1 = Exercise(
    given=(data[:20],),
    expected=data[:20].mean(axis=0),
    hint="Write the sum as a function of P = A⁻¹, and differentiate by P.",
)


# %%
def other_minimiser(M):  # M has shape (count, n, n)
    return ...


exercise_1.check(other_minimiser)

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# With $P = A^{-1}$ the sum is $\sum_j \operatorname{tr}(M_j P) - \log\det P$ plus a constant. Its derivative $\sum_j (M_j - P^{-1})$ vanishes at the arithmetic mean.
# That is dominated by the largest holes, which belong to the samples with the tiniest $x_{ij}$: those that hardly use the atom.
#
# </details>

# %% tags=["solution"]
# Solution
exercise_1.confirm(lambda M: M.mean(axis=0))

# %% [markdown]
# ### Exercise 2 (implement): the wall in eq. (16)
#
# Find the largest $x$ with `rest + x * A` $\preceq$ `S`. `eigvalsh(P, Q)` returns the eigenvalues of $PQ^{-1}$.

# %% tags=["remove-input"]
# The check for exercise 2
exercise_2 = Exercise(
    given=(new_atom, S[1], 0.5 * rest[1]),
    expected=1 / np.linalg.eigvals(inv(S[1] - 0.5 * rest[1]) @ new_atom).real.max(),
    hint="The condition is x A ⪯ S − rest. Whiten by the right-hand side.",
)


# %%
def largest_coefficient(A, S, rest):
    return ...


exercise_2.check(largest_coefficient)

# %% tags=["solution"]
# Solution
exercise_2.confirm(lambda A, S, rest: 1 / eigvalsh(A, S - rest).max())

# %% [markdown]
# ### Exercise 3 (explore): beat the learner by hand
#
# Choose three 2×2 atoms with `stretched(long, short, angle)` whose mean residual on `toy` is under a tenth of that of `hidden`, the atoms that made the data.
# Would your dictionary be any good at telling this data from other data?

# %% tags=["remove-input"]
# The check for exercise 3


def toy_residual(dictionary):
    return spd.sparse_code(toy, dictionary, penalty=0).divergence.mean()


exercise_3 = Exercise(
    accept=lambda mine: (
        len(mine) == 3 and toy_residual(mine) < 0.1 * toy_residual(hidden)
    ),
    hint="Look at the disc. You want a triangle that contains every dot.",
)

# %%
my_atoms = ...

exercise_3.check(my_atoms)

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# Keep the hidden angles and make the atoms as thin as possible. The triangle then swallows the noise too. It also swallows much that is not this data,
# so a smaller residual need not make a better classifier.
#
# </details>

# %% tags=["solution"]
# Solution
exercise_3.confirm([stretched(1, 0.01, angle) for angle in (10, 65, 125)])

# %% [markdown]
# ## Takeaways
#
# - Learning alternates between coding all samples and updating one atom from its active set. Good atoms are extreme.
# - The gradient step gains little, because the constraint takes back what it promises.
# - The parallel sum is the harmonic mean of the holes that the atom must fill. It gains more, with no guarantee.
# - In the library: `spd.DictionaryLearning(update="gradient")` and `update="parallel_sum"` ([manual](../docs/spd.md)).
#
# Next: [Online learning, and what it all costs](06_online_learning.ipynb).
