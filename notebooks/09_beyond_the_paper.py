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
# # 9. Beyond the paper
#
# Chapter 5 left a puzzle. Gradient descent on a smooth-looking objective should work, and it hardly moved. **What is wrong with the gradient?** One term is missing, and putting it back gives a learner several times better than either of the paper's.
# We then take up the paper's own list of future work.
#
# **You need** chapters [4](04_sparse_coding.ipynb) to [8](08_face_detection.ipynb). **Time:** 50 minutes. **Paper:** Sivalingam et al. §4.

# %%
import numpy as np

from sparsebook import spd
from sparsebook.datasets.faces import portraits
from sparsebook.experiments import stored
from sparsebook.spd import joint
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
from sparsebook.teaching.covariances import METHOD_COLOURS, cone_slice, stretched
from sparsebook.teaching.pictures import log_ticks, outline, picture

rng = np.random.default_rng(9)
inv = np.linalg.inv

# %% [markdown]
# ## The missing term
#
# Take the smallest case: the target $S = I$, one atom $\operatorname{diag}(a, b)$ with $a > b$, and no penalty. The mixture grows until it touches the target, at $x = 1/a$, and the
# cost is $b/a - \log(b/a) - 1$. At $a = 1$ that rises with $a$, at a slope of $1 - b$. Yet eq. (7) predicts a slope of zero, because $\hat S$ and $S$ agree in that entry. It has missed that when the atom
# moves, *the code must move with it*. What we should differentiate is the **optimal** cost $J$, the value of problem (2).
#
# The envelope theorem says how. Fold the constraint into the objective with its multiplier $W \succeq 0$. This is chapter 4's price, carried back from the whitened frame as $L^{-\top} W L^{-1}$:
#
# $$
# \mathcal L = D(\hat S, S) + \lambda \sum_i x_i + \operatorname{tr} W (\hat S - S).
# $$
#
# The optimum is a saddle point of $\mathcal L$, so the movement of $x$ and $W$ contributes nothing to first order. We may hold them fixed, **provided that we differentiate $\mathcal L$ and not $D$ alone**. Summed over the samples,
#
# $$
# \frac{\partial J}{\partial A_i} = \sum_j x_{ij} \big( S_j^{-1} - \hat S_j^{-1} + W_j \big).
# $$
#
# The paper's eq. (7) is minus this without $W_j$. That would be right if the mixtures did not touch their targets, but nearly all do. Without $W$, the atoms are told only to grow. With it, they are also told to **shrink in the directions where they touch**, which makes room for
# everything else. The solver computes $W$ anyway, so it is free. We check both formulas against a finite difference.

# %%
truth = spd.random_atoms(8, rng=rng)
S = spd.random_mixtures(truth, 300, rng=rng)
atoms = S[:8] / np.trace(S[:8], axis1=1, axis2=2)[:, None, None]

# S⁻¹ − Ŝ⁻¹ + W
code, slopes = joint.code_with_slopes(S, atoms, penalty=0, tolerance=1e-9)
X = code.coefficients
full_gradient = np.einsum("ji,jab->iab", X, slopes)
paper_gradient = np.einsum(
    "ji,jab->iab", X, inv(S) - inv(spd.reconstruct(X, atoms))
)


def optimal_cost(atoms):
    return spd.sparse_code(S, atoms, penalty=0, tolerance=1e-9).objective.sum()


roots = np.linalg.cholesky(atoms)
noise = rng.standard_normal((25, 8, 5, 5))
# 25 random directions
moves = roots @ (noise + noise.swapaxes(-1, -2)) @ roots.swapaxes(-1, -2)
forward = np.array([optimal_cost(atoms + 1e-5 * move) for move in moves])
backward = np.array([optimal_cost(atoms - 1e-5 * move) for move in moves])
measured = (forward - backward) / 2e-5

assert np.allclose(
    np.tensordot(moves, full_gradient, axes=3), measured, rtol=1e-2, atol=1
)

# %% tags=["hide-input"]
# Figure: predicted against measured slopes
predicted = {
    "joint": np.tensordot(moves, full_gradient, axes=3),
    "gradient": np.tensordot(moves, paper_gradient, axes=3),
}
figure, ax = subplots(height=3.2)
ax.axline((0, 0), slope=1, color=PALETTE["grey"], lw=0.8)
ax.plot(
    measured,
    predicted["gradient"],
    "x",
    color=METHOD_COLOURS["gradient"],
    label="eq. (7)",
)
ax.plot(
    measured,
    predicted["joint"],
    "o",
    color=METHOD_COLOURS["joint"],
    label="with the multiplier W",
)
ax.set(xlabel="Measured slope of the optimal cost", ylabel="Predicted slope")
ax.legend()
show(
    figure,
    caption="Each point is a random change of the atoms. With W the prediction is exact. Without it, even the sign is often wrong.",
    alt="Dots on the diagonal and crosses scattered widely around it.",
)
wrong_sign = np.mean(predicted["gradient"] * measured < 0)
error = np.abs(predicted["gradient"] - measured) / np.abs(measured).mean()
assert wrong_sign > 0.15
claim(
    "sivalingam",
    "§3.1",
    reported="Gradient descent gains little because it only perturbs the atoms, while the parallel sum can jump.",
    measured=f"The trouble is the direction, not the size of the step. Eq. (7) mispredicts the slope of the coding cost by {spread(error, '.1f')} times its typical size, and has the wrong sign in {wrong_sign:.0%} of 25 directions.",
    setup="Finite differences of the optimal cost at a sampled dictionary, K = 8. Eq. (7) is the correct gradient of eq. (4), which leaves out the constraint. Later in the chapter, the online joint update takes small steps and beats the parallel sum.",
    holds=error.mean() < 0.1,
    expect="not reproduced",
)

# %% [markdown]
# ## The joint update
#
# With a true gradient we need no sweeps. One coding pass gives the derivative for *all* the atoms, and L-BFGS, a standard method that learns the curvature from successive gradients, does the rest. Each atom is written as $FF^\top / \operatorname{tr}(FF^\top)$, so that any
# step in $F$ leaves it a valid atom.
#
# Here is chapter 5's disc again. **Predict** where the corners will end up.

# %% tags=["hide-input"]
# Figure: the joint update in the disc
hidden = np.array([stretched(1, 0.3, angle) for angle in (10, 65, 125)]) / 1.09
toy = spd.sample_covariances(
    spd.reconstruct(rng.dirichlet([0.7] * 3, 120), hidden), 200, rng
)
start = toy[np.argsort(np.linalg.cond(toy))[[30, 45, 60]]]


def draw_passes(n_iter):
    figure, axes = subplots(1, 2, height=3.5)
    for ax, name in zip(axes, ("parallel sum", "joint"), strict=True):
        learner = spd.DictionaryLearning(
            3, update=name.replace(" ", "_"), n_iter=n_iter, init=start
        ).fit(toy)
        cone_slice(ax, toy, learner.atoms_, METHOD_COLOURS[name])
        ax.set_title(f"{name}: residual {-learner.score(toy):.3f}")
    return figure


explore(
    draw_passes,
    n_iter=Slider("Sweeps or passes", [0, 1, 2, 4, 6, 10, 20], start=10),
    caption="The joint update keeps going until the triangle holds the samples. The parallel sum stalls inside the cloud.",
    alt="Two discs of the same samples, one with a small triangle of atoms and one with a triangle that covers them.",
)

# %% tags=["remove-input"]
# The race on fresh data
record = stored("spd-figure1")
fresh = {}
for run in record["results"]["runs"]:
    fresh.setdefault((run["degrees"], run["n_atoms"]), {}).setdefault(
        run["update"], []
    ).append(run["fresh"])
say(f"""
The same happens at the paper's size. These stored results (`{record["command"]}`) give the residual on **fresh** data from the generator, relative to the true dictionary's, for ten data sets a row.
""")
table(
    ["Degrees of freedom", "K", "Gradient", "Parallel sum", "Joint"],
    [[*case, *map(spread, row.values())] for case, row in fresh.items()],
)
worst = max(
    np.mean(row["joint"]) / np.mean(row["parallel_sum"]) for row in fresh.values()
)
assert worst < 0.5 and all(np.mean(row["joint"]) < 1 for row in fresh.values())
say(f"""
In its worst row the joint update leaves {worst:.0%} of the parallel sum's residual. It even beats the truth, and that is a warning: atoms more extreme than the true ones absorb noise as well. Thirty such atoms code a great deal
that is not the data at all. A low residual is not yet a good classifier.
""")

# %% [markdown]
# ## From coding to classifying
#
# Two more steps turn the better coder into a better classifier.
#
# **Train the dictionaries against each other.** Turn the class residuals into probabilities, $p_k \propto (D_k + \bar D)^{-3}$ with $\bar D$ a typical residual, and minimise $-\log p$ of the true class. By the chain rule, the gradient is the one above with a weight on each sample: positive for a dictionary's
# own samples and negative for the rivals that it codes too well. This is `rule="discriminative"`.
#
# **Look at what the residual ignores.** Chapter 7 praised the residual for being blind to the size of $S$. But when the lighting is steady, size is evidence. So `rule="blend"`, the default, adds a second opinion: a support vector machine with a Gaussian kernel (a smooth nearest-neighbour vote) on the standardised entries of $\log S$.
# A class's score is that machine's, less $1.5 \log(D_k + \bar D)$.

# %% tags=["hide-input"]
# Figure: the ladder of classifiers
plates, mosaics = stored("spd-brodatz"), stored("spd-table1")["results"]
errors = {
    name: np.array(values) for name, values in plates["results"]["errors"].items()
}
on_mosaics = {
    name: np.mean([np.mean(m["errors"][name]) for m in mosaics.values()])
    for name in mosaics["1"]["errors"]
}
ladder = [
    "5-NN",
    "random",
    "parallel sum",
    "joint",
    "discriminative",
    "default",
    "kernel alone",
    "tangent space",
]
figure, (left, right) = subplots(1, 2, height=3.5, sharey=True)
colours = [METHOD_COLOURS.get(name, PALETTE["sky"]) for name in ladder]
means, deviations = (
    np.array([f(errors[name]) for name in ladder]) for f in (np.mean, np.std)
)
left.bar_label(
    left.barh(
        ladder,
        means,
        xerr=deviations / np.sqrt(len(errors["default"])),
        color=colours,
    ),
    fmt="%.1f",
    padding=3,
)
right.bar_label(
    right.barh(
        ladder[:6], [on_mosaics[name] for name in ladder[:6]], color=colours
    ),
    fmt="%.1f",
    padding=3,
)
left.invert_yaxis()
left.set(
    title=f"{len(errors['default'])} sets of five Brodatz plates",
    xlabel="Error (%)",
    xmargin=0.2,
)
right.set(title="The eight mosaics of Table 1", xlabel="Error (%)", xmargin=0.2)
show(
    figure,
    caption="Stored results, with standard errors. “Tangent space” is pyRiemann's usual pipeline, logistic regression on matrix logarithms. It and the kernel alone were run on the plates only.",
    alt="Two bar charts of error by method, falling from random dictionaries to the default classifier.",
)
ratio = {
    name: errors[name].mean() / errors["tangent space"].mean() for name in ladder
}
assert (
    ratio["default"] < 0.9 < ratio["discriminative"] < ratio["parallel sum"]
    and ratio["default"] < ratio["kernel alone"]
)
say(f"""
{plates["dataset"]} (To rerun it: `{plates["command"]}`.) The default makes {ratio["default"]:.2f} times the errors of the tangent-space pipeline, and wins on {np.sum(errors["default"] < errors["tangent space"])} of the {len(errors["default"])} sets.

Credit where it is due: on the plates the dictionaries alone, at {ratio["discriminative"]:.2f}, do not catch that pipeline, and the kernel machine alone scores {ratio["kernel alone"]:.2f}. The two make different mistakes, so the blend beats both.
Its weight was chosen on other crops of the plates. The idea of blending came from seeing a kernel machine fail on Table 1, so the right-hand panel is not a blind test of it. On mosaic 1 the blend errs on
{np.mean(mosaics["1"]["errors"]["default"]):.1f}% and the residual alone on {np.mean(mosaics["1"]["errors"]["joint"]):.1f}%: if your lighting varies, use `rule="discriminative"`.
""")

# %% [markdown]
# ## The paper's future work
#
# ### How many atoms?
#
# Holding out data does not answer this. More atoms always fit better, even on new samples, because each sample's code is fitted too. A code with $s$ active atoms can absorb the noise in $s$ of the matrix's $d = n(n+1)/2$ entries. **Generalised cross-validation** corrects for that by dividing
# the held-out residual by $(1 - s/d)^2$. **Predict** whether it can find a true size of 12, when $d$ is 15.

# %%
candidates = [1, 2, 3, 4, 5, 6, 8, 10, 12]
choices = {}
for true_size in (3, 5, 8, 12):
    samples = spd.random_mixtures(
        spd.random_atoms(true_size, rng=rng),
        n_active=min(4, true_size - 1),
        rng=rng,
    )
    choices[true_size] = spd.choose_n_atoms(samples, candidates, rng=rng)

# %% tags=["hide-input"]
# Figure: choosing the size


def draw_size(true_size):
    choice = choices[true_size]
    figure, ax = subplots(height=3)
    ax.axvline(true_size, color=PALETTE["grey"], lw=6, alpha=0.3)
    ax.plot(
        candidates,
        choice.residuals,
        "s--",
        color=PALETTE["grey"],
        label="held-out residual",
    )
    ax.plot(
        candidates,
        choice.scores,
        "o-",
        color=METHOD_COLOURS["joint"],
        label="corrected",
    )
    log_ticks(ax, y=[0.03, 0.1, 0.3, 1, 3])
    ax.set(
        ylim=(0.02, 6),
        xticks=candidates,
        xlabel="Atoms",
        ylabel="Residual",
        title=f"Chosen: {choice.n_atoms}",
    )
    ax.legend(loc="lower left")
    return figure


explore(
    draw_size,
    true_size=Slider("True number of atoms", choices, start=5),
    caption="The raw residual falls for ever. The corrected one stops falling near the true size (grey band), but its minimum is shallow, and near 15 atoms signal and noise look alike.",
    alt="Two curves against the number of atoms, one falling steadily and one levelling off.",
)
assert all(
    abs(choice.n_atoms - size) <= 0.6 * size for size, choice in choices.items()
)
say(
    "It chose "
    + ", ".join(
        f"{choice.n_atoms} for a true {size}" for size, choice in choices.items()
    )
    + '. That is one data set each, and other draws can be a few atoms off. `spd.DictionaryLearning("auto")` does this for you.'
)

# %% [markdown]
# ### The regret of online learning
#
# An online learner pays each sample's coding cost *before* learning from it. Its **regret** after $T$ samples is the total that it paid, minus what the best fixed dictionary would have paid. If regret grows more slowly than $T$, the learner catches up with that dictionary on average. The paper asks for bounds. We
# measure instead, with a batch joint fit standing in for the unknown best. The online joint update takes a step of size $1/\sqrt{t}$ along the full gradient.

# %%
T, regrets = 2000, {}
for _ in range(3):
    stream = spd.random_mixtures(spd.random_atoms(8, rng=rng), T, rng=rng)
    hindsight = (
        spd.DictionaryLearning(8, random_state=0, progress=False)
        .fit(stream)
        .code(stream)
        .objective
    )
    for update in ("gradient", "parallel_sum", "joint"):
        learner = spd.DictionaryLearning(
            8, update=update, random_state=0, progress=False
        ).partial_fit(stream)
        regrets.setdefault(update.replace("_", " "), []).append(
            np.cumsum(learner.history_ - hindsight)
        )

# %% tags=["hide-input"]
# Figure: regret
t = np.arange(1, T + 1)
exponents = {
    name: [np.log(r[-1] / r[T // 4]) / np.log(4) for r in runs]
    for name, runs in regrets.items()
}
figure, ax = subplots(height=3.2)
for (name, runs), style in zip(regrets.items(), (":", "--", "-"), strict=True):
    lines = ax.plot(
        t[19:], np.transpose(runs)[19:], style, color=METHOD_COLOURS[name], lw=1.4
    )
    lines[0].set_label(f"{name}: slope {spread(exponents[name])}")
log_ticks(ax, x=[20, 100, 500, 2000], y=[10, 100, 1000])
ax.set(xlabel="Samples seen, T", ylabel="Regret")
ax.legend()
show(
    figure,
    caption="Three streams each, with slopes over the last three quarters. A slope of 1 means never catching up. Only the joint update bends away from it.",
    alt="Log-log curves of regret: straight for the paper's two updates and flattening for the joint one.",
)
assert (
    np.mean(exponents["joint"]) < 0.8
    and min(np.mean(exponents[name]) for name in ("gradient", "parallel sum")) > 0.9
)
say(
    "So no useful regret bound is likely to exist for eqs. (17) and (18): they settle on the wrong dictionary, and lose a fixed amount on every sample."
)

# %% [markdown]
# ### Faces of every size
#
# The paper searches with one window size. To find larger faces we shrink the picture and search again, so that one dictionary serves all sizes. A detection is then a mode in position *and* size. **Predict** how far the size may be off before a face is lost.

# %%
detector, photo = spd.FaceDetector.load(), portraits()["Collins"][:330, 60:390]
sizes = np.round(60 * 2 ** (np.arange(8) / 3)).astype(int)
by_size = {
    size: detector.detect(photo, sizes=[size], threshold=-np.inf) for size in sizes
}

# %% tags=["hide-input"]
# Figure: the best window at each size


def draw_scale(size):
    figure, (left, right) = subplots(1, 2, height=3.2, width_ratios=[1, 1.5])
    picture(left, photo)
    outline(left, by_size[size].boxes[:1], width=2.5)
    right.axhline(0, color=PALETTE["grey"], lw=0.8)
    right.plot(
        sizes,
        [found.scores[0] for found in by_size.values()],
        "o-",
        color=METHOD_COLOURS["default"],
    )
    right.plot(
        size,
        by_size[size].scores[0],
        "o",
        ms=13,
        mfc="none",
        color=PALETTE["black"],
    )
    log_ticks(right, x=sizes[::2].tolist())
    right.set(xlabel="Window side (px)", ylabel="Best score in the picture")
    return figure


explore(
    draw_scale,
    size=Slider("Window side", sizes, start=sizes[3], unit="px"),
    caption="The score is high only over a narrow range of sizes, which is why the search tries three to an octave.",
    alt="A portrait with one box, beside a curve of score against window size with one peak.",
)
searches = stored("spd-faces")["results"]["detection"]
one, many = (
    searches[name]["average_precision"]
    for name in ("parallel sum, 60 px", "parallel sum")
)
say(f"""
More sizes also mean more chances to be wrong. On the CMU-MIT test scenes, where most faces happen to be near 60 pixels, the paper's detector has an average precision of {one:.3f} at that one size and {many:.3f} over 13 sizes: searching more cannot rescue
a weak score. Recomputing the features at every size is also slow, and [part III](16_fast_pyramid.ipynb) is about avoiding that. The paper's last two wishes, faster coding and larger matrices, are met by the solver of chapter 4, whose growth chapter 6 measured.
""")

# %% [markdown]
# ## Exercises
#
# ### Exercise 1 (derive): the multiplier for one atom
#
# With one atom and $\lambda = 0$, work in the whitened frame, where the atom is $B$ with eigenvalues $b_k$ and the mixture is $Z = B / \max_k b_k$. Stationarity in $x$ says $\operatorname{tr} B(I - Z^{-1} + W) = 0$, and $W$ is a multiple $w\,vv^\top$ of the unit direction $v$ where $Z$ touches $I$. Find $w$.

# %% tags=["remove-input"]
# The check for exercise 1
b = np.array([0.8, 0.3, 0.2])
exercise_1 = Exercise(
    given=(b,),
    expected=joint.code_with_slopes(np.eye(3)[None], np.diag(b)[None], 0, 1e-10)[1][
        0, 0, 0
    ],
    rtol=1e-3,
    hint="tr(B Z⁻¹) is n times the largest eigenvalue, and tr(B W) is w times it.",
)


# %%
def multiplier(b):
    return ...


exercise_1.check(multiplier)

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The condition reads $\sum_k b_k - n\, b_{\max} + w\, b_{\max} = 0$, so $w = n - \sum_k b_k / b_{\max}$. It is zero only when the atom has the target's shape. The push to shrink in one direction exactly balances the push to grow in the others, as it must, since rescaling an atom changes nothing.
#
# </details>

# %% tags=["solution"]
# Solution
exercise_1.confirm(lambda b: len(b) - b.sum() / b.max())

# %% [markdown]
# ### Exercise 2 (implement): through the factor
#
# An atom is $A = FF^\top$, and the cost has the symmetric gradient $G$ by $A$. Return its gradient by $F$. (Leave out the trace: with $\lambda = 0$ an atom's scale does not matter.)

# %% tags=["remove-input"]
# The check for exercise 2
F, G = roots[0], full_gradient[0]
nudges = 1e-6 * np.eye(25).reshape(25, 5, 5)
exercise_2 = Exercise(
    given=(F, G),
    expected=np.reshape(
        [
            np.sum(G * ((F + e) @ (F + e).T - (F - e) @ (F - e).T)) / 2e-6
            for e in nudges
        ],
        (5, 5),
    ),
    atol=1e-5,
    hint="dA = dF Fᵀ + F dFᵀ, and the cost changes by tr(G dA).",
)


# %%
def by_factor(F, G):
    return ...


exercise_2.check(by_factor)

# %% tags=["solution"]
# Solution
exercise_2.confirm(lambda F, G: 2 * G @ F)

# %% [markdown]
# ### Exercise 3 (explore): a dictionary that knows nothing
#
# `strangers` come from other, rounder atoms than `S` does. A useful dictionary for `S` codes them much worse than it codes `S`. Find a number of atoms at which the joint update, fitted to `S`, codes even the strangers better than the true dictionary codes `S` itself.

# %% tags=["remove-input"]
# The check for exercise 3
strangers = spd.random_mixtures(spd.random_atoms(8, degrees=25, rng=rng), rng=rng)
exercise_3 = Exercise(
    accept=lambda K: (
        -spd.DictionaryLearning(K, random_state=0).fit(S).score(strangers)
        < spd.sparse_code(S, truth).divergence.mean()
    ),
    hint="Try at least as many atoms as the matrix has entries.",
)

# %%
too_many = ...

exercise_3.check(too_many)

# %% tags=["solution"]
# Solution
exercise_3.confirm(30)

# %% [markdown]
# For something longer, try [this part's project](../docs/instructors.md#projects).
#
# ## Takeaways
#
# - To differentiate the value of a constrained problem, differentiate its Lagrangian. Eq. (7) lacks the multiplier, and that is why it stalls.
# - With the full gradient all atoms can move at once, in batch or online, to fit or to discriminate.
# - A better fit is not a better classifier. Measure each against a strong plain baseline.
# - In the library: `update="joint"`, `rule=`, `spd.choose_n_atoms` and `spd.FaceDetector.detect` ([manual](../docs/spd.md)).
#
# Next: part II begins with [sensor arrays](10_sensor_arrays.ipynb), where the atoms are directions.
