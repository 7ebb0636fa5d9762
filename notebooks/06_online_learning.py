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
# # 6. Online learning, and what it all costs
#
# A camera delivers covariances for ever. We cannot keep them all, let alone sweep over them ten times. **Can the
# dictionary learn from each sample once and then forget it?** And as the matrices, the dictionary and the data grow, which step becomes the bottleneck?
#
# **You need** [chapter 5](05_dictionary_learning.ipynb). **Time:** 35 minutes. **Paper:** Sivalingam et al. §2.4 and §2.5, eqs. (17) and (18).

# %%
from time import thread_time
from timeit import repeat

import numpy as np

from sparsebook import spd
from sparsebook.compute import limit_threads
from sparsebook.datasets.textures import bundled_textures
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
)
from sparsebook.teaching.covariances import METHOD_COLOURS
from sparsebook.teaching.pictures import log_ticks

rng = np.random.default_rng(6)
inv = np.linalg.inv

photos = bundled_textures()  # scikit-image's brick, grass and gravel (CC0)
streams, unseen = {}, {}
for name, photo in photos.items():
    streams[name] = rng.permutation(
        spd.texture_covariances(photo[:320]).reshape(-1, 5, 5)
    )
    unseen[name] = spd.texture_covariances(photo[320:], step=32).reshape(-1, 5, 5)

# %% [markdown]
# ## Sums can be kept running
#
# Both updates of chapter 5 are sums over samples, and a sum can be taken one term at a time. When $S_t$ arrives, we code it with the current
# dictionary to get $x_{i,t}$ and $\hat S_t$. Then each atom that it uses takes one more term:
#
# $$
# A_{i} \leftarrow A_{i} + \alpha\, x_{i,t} \big(\hat S_t^{-1} - S_t^{-1}\big) \tag{17}
# $$
#
# for the gradient, and for the parallel sum, with the hole $E_t^{(i)} = S_t - \hat S_t + x_{i,t} A_i$,
#
# $$
# A_{i}^{-1} \leftarrow A_{i}^{-1} + \big(E_t^{(i)} / x_{i,t}\big)^{-1} . \tag{18}
# $$
#
# A footnote adds that normalising the trace takes "some book-keeping". Here is why. The running sum in (18) grows with every sample, and its size is
# its memory: a new term matters little beside a thousand old ones. Resetting the atom to trace 1 would erase that. So we keep the raw sum $P_i$, and
# code with its normalised inverse.


# %%
def unit_trace(M):
    return M / np.trace(M, axis1=-2, axis2=-1)[..., None, None]


def online_parallel_sum(stream, atoms, memory=1.0):
    P = inv(atoms)  # the starting atom counts as one observation
    for S in stream:
        x = spd.sparse_code(S, atoms, penalty=0).coefficients
        left_over = S - spd.reconstruct(x, atoms)
        for i in np.flatnonzero(x):
            P[i] = memory * P[i] + inv(left_over / x[i] + atoms[i])
        atoms = unit_trace(inv(P))
        yield atoms


start = unit_trace(streams["brick"][-5:])
*_, by_hand = online_parallel_sum(streams["brick"][:50], start)

learner = spd.DictionaryLearning(5, update="parallel_sum", penalty=0, init=start)
for batch in np.split(
    streams["brick"][:50], 5
):  # any batch size gives the same atoms
    learner.partial_fit(batch)
assert np.allclose(learner.atoms_, by_hand, atol=1e-3)

# %% [markdown]
# Ignore `memory` for now. For eq. (17) the paper gives no step size. The library limits the $t$-th step of an atom to $1/t$ of the atom's own size.
#
# ## Does it learn?
#
# We stream windows from the top of a photograph, and now and then score the dictionary on windows from the bottom (`.score` is minus the mean residual). The yardstick is the batch parallel
# sum, which sees the same windows ten times. **Predict:** will one pass get halfway there?

# %%
checkpoints = [0, 5, 10, 20, 50, 100, 200, 400]
curves, batch_level = {}, {}
for name, stream in streams.items():
    for run in range(3):
        order = rng.permutation(stream)
        settings = {"n_atoms": 5, "init": order[-5:]}
        first = (
            spd.DictionaryLearning(**settings, n_iter=0)
            .fit(order)
            .score(unseen[name])
        )
        batch = spd.DictionaryLearning(**settings, update="parallel_sum").fit(
            order[:400]
        )
        batch_level[name, run] = batch.score(unseen[name]) / first
        for update in ("gradient", "parallel_sum"):
            learner = spd.DictionaryLearning(**settings, update=update)
            pieces = np.split(order, checkpoints)[1:-1]
            scores = [
                learner.partial_fit(piece).score(unseen[name]) for piece in pieces
            ]
            curves[name, run, update] = np.array([first, *scores]) / first

# %% tags=["hide-input"]
# Figure: residuals along the stream


def draw_stream(name):
    figure, ax = subplots(height=3.2)
    for run in range(3):
        for update, style in (("gradient", ":"), ("parallel_sum", "-")):
            label = update.replace("_", " ")
            ax.plot(
                curves[name, run, update],
                style,
                color=METHOD_COLOURS[label],
                label=None if run else f"online {label}",
            )
        ax.plot(
            len(checkpoints) - 1,
            batch_level[name, run],
            "<",
            color=PALETTE["black"],
            label=None if run else "batch parallel sum",
        )
    ax.axhline(1, color=PALETTE["grey"], lw=0.8)
    ax.set_xticks(range(len(checkpoints)), checkpoints)
    ax.set(
        ylim=(0.3, 2.8), xlabel="Samples seen", ylabel="Unseen residual / its start"
    )
    figure.legend(loc="outside upper center", ncols=3)
    return figure


explore(
    draw_stream,
    name=Slider("Texture", photos, start="gravel"),
    caption="Three random orders of one stream. The online parallel sum gains early and then stiffens. The online gradient tends to make the dictionary worse.",
    alt="Curves of residual against samples seen: solid ones that fall below 1 and dotted ones that rise above it.",
)

# %% tags=["remove-input"]
# The claim about the online forms
final = {
    update: [curves[name, run, update][-1] for name, run in batch_level]
    for update in ("gradient", "parallel_sum")
}
assert np.mean(list(batch_level.values())) < np.mean(final["parallel_sum"])
claim(
    "sivalingam",
    "§2.4",
    reported="Both atom updates lend themselves to online learning.",
    measured=f"After 400 samples the unseen residual is {spread(final['parallel_sum'])} of its start with eq. (18) and {spread(final['gradient'])} with eq. (17), over nine streams. The batch parallel sum reaches {spread(list(batch_level.values()))}.",
    setup="The paper has no online experiment. The step size of eq. (17) is ours. We ask each update to lower the residual by 5%.",
    holds=max(map(np.mean, final.values())) < 0.95,
    partly=min(map(np.mean, final.values())) < 0.95,
    expect="partly",
)

# %% [markdown]
# The gradient fails for the reason that we saw in chapter 5. Its step is a difference of *inverses*, so it adds most in the directions where the atom is thin. That makes the atoms rounder when they should become
# more extreme. In the batch version a line search rejects such steps. Here nothing does.
#
# The online parallel sum does well: one pass comes close to ten. Its weakness is that it never forgets.
#
# ## When the world changes
#
# That weakness becomes a failure when the stream drifts. Below, the camera turns from brick to gravel after 200 windows. Multiplying the running sum by a `memory` just below 1
# lets old terms fade, over about $1/(1 - \text{memory})$ uses. **Predict** what too short a memory costs.

# %%
drifting = np.concatenate([streams["brick"][:200], streams["gravel"][:300]])
tracking = {}
for memory in (0.5, 0.8, 0.95, 0.99, 1.0):
    history = list(online_parallel_sum(drifting, start, memory))
    tracking[memory] = [
        spd.sparse_code(
            unseen["brick" if t < 200 else "gravel"], history[t]
        ).divergence.mean()
        for t in range(0, 500, 10)
    ]

# %% tags=["hide-input"]
# Figure: following a change


def draw_drift(memory):
    figure, ax = subplots(height=3)
    ax.axvspan(200, 500, color=PALETTE["grey"], alpha=0.12)
    ax.plot(
        range(0, 500, 10),
        tracking[1.0],
        "--",
        color=PALETTE["grey"],
        label="memory 1, eq. (18)",
    )
    ax.plot(
        range(0, 500, 10),
        tracking[memory],
        color=METHOD_COLOURS["parallel sum"],
        label=f"memory {memory:g}",
    )
    log_ticks(ax, y=[0.1, 0.2, 0.5, 1, 2, 5, 10])
    ax.set(
        xlim=(0, 500),
        ylim=(0.1, 12),
        xlabel="Samples seen: brick, then gravel",
        ylabel="Unseen residual",
    )
    ax.legend(loc="upper left")
    return figure


explore(
    draw_drift,
    memory=Slider("Memory", tracking, start=0.95),
    caption="With full memory the atoms stay half brick long after the change. A short memory recovers quickly, but jitters with every sample.",
    alt="Residual against time, jumping at sample 200 and then falling faster for the shorter memory.",
)
assert tracking[0.95][-1] < 0.7 * tracking[1.0][-1]
assert np.std(tracking[0.5][5:20]) > np.std(tracking[1.0][5:20])

# %% [markdown]
# ## What it costs
#
# Section 2.5 makes two predictions, for $N$ samples of size $n \times n$ and $K$ atoms.
#
# - **An atom update** inverts up to $N$ matrices: $O(Nn^3)$.
# - **Coding** is dearer: $O(\max(n^2K^2, K^2))$ for an interior-point method, presumably for each step. As printed the maximum is pointless, since $n^2K^2 \ge K^2$. The Hessian of chapter 4 has $K^2$
#   entries of $n^2$ products each, and solving with it costs $K^3$, so $\max(n^2K^2, K^3)$ is presumably meant. Preparing the $K$ matrices $B_iY$ adds $Kn^3$.
#
# If time grows as $\text{size}^p$, it is a straight line of slope $p$ on logarithmic axes. We measure those slopes.


# %%
def seconds(task, N=64, n=5, K=15):
    atoms = spd.random_atoms(K, n, degrees=2 * n, rng=rng)
    S = spd.random_mixtures(atoms, N, rng=rng)
    tasks = {
        "update": lambda: updates.parallel_sum_update(
            atoms[0], S, S / 2, np.ones(N)
        ),
        "coding": lambda: spd.sparse_code(S, atoms),
    }
    with limit_threads(1):
        return repeat(tasks[task], timer=thread_time, number=1, repeat=3)


sweeps = {  # the task, the size that varies, its values, and the sizes held fixed
    "Update against N": ("update", "N", [500, 1000, 2000, 4000, 8000], {}),
    "Update against n": ("update", "n", [5, 10, 20, 40, 80], {"N": 200}),
    "Coding against K": ("coding", "K", [8, 16, 32, 64, 128], {}),
    "Coding against n": ("coding", "n", [4, 6, 10, 16, 24], {}),
}
times = {
    name: np.array([seconds(task, **fixed, **{size: value}) for value in values])
    for name, (task, size, values, fixed) in sweeps.items()
}
slopes = {
    name: np.polyfit(np.log(sweeps[name][2]), np.log(t), 1)[0]
    for name, t in times.items()
}

# %% tags=["hide-input"]
# Figure: measured exponents
figure, axes = subplots(2, 2, height=4.6)
for ax, (name, t), predicted in zip(
    axes.flat, times.items(), (1, 3, 2, 2), strict=True
):
    _, size, values, _ = sweeps[name]
    ax.plot(
        values,
        1000 * t.min(axis=1),
        "o-",
        label=f"measured slope: {np.median(slopes[name]):.1f}",
    )
    ax.plot(
        values,
        1000 * t[-1].min() * (np.array(values) / values[-1]) ** predicted,
        "--",
        color=PALETTE["grey"],
        label=f"paper: {predicted}",
    )
    log_ticks(ax, x=values, y=[0.01, 0.1, 1, 10, 100])
    ax.set(ylim=(0.01, 200), title=name, xlabel=size, ylabel="Time (ms)")
    ax.legend(loc="upper left")
show(
    figure,
    caption="Times on the computer that ran this page. At these sizes fixed overheads flatten the small end of each curve, so each curve steepens and its average slope understates the growth at the large end.",
    alt="Four log-log plots of time against size, each with a dashed line of the predicted slope.",
)
slope = {name: np.median(values) for name, values in slopes.items()}
claim(
    "sivalingam",
    "§2.5",
    reported="An atom update costs O(Nn³).",
    measured=f"The exponent is {spread(slopes['Update against N'], '.1f')} in N and {spread(slopes['Update against n'], '.1f')} in n, over three timings.",
    setup="The parallel sum, for n from 5 to 80. O is an upper bound, and LAPACK is far from its peak speed on small matrices.",
    holds=0.6 < slope["Update against N"] < 1.5 and slope["Update against n"] < 3.3,
    expect="reproduced",
)
ratios = [
    np.divide(seconds("coding", N, n, K), seconds("update", N, n, K))
    for N, n, K in ((225, 5, 5), (200, 19, 38))
]
claim(
    "sivalingam",
    "§2.5",
    reported="Sparse coding costs more than the atom update.",
    measured=f"Coding takes {spread(ratios[0], '.0f')} times as long as an update at the texture size and {spread(ratios[1], '.0f')} times at the face size. Its exponents are {spread(slopes['Coding against K'], '.1f')} in K and {spread(slopes['Coding against n'], '.1f')} in n.",
    setup="The exponents are for whole solves by our own solver, which spends Kn⁴ operations a step to keep to one fast kind of matrix product; the paper's solver is not available.",
    holds=min(map(np.median, ratios)) > 1.5,
    expect="reproduced",
)
say(
    "So the coder sets the pace, and the parallel sum re-codes an active set after *every* atom. That is why chapter 4 took such trouble over it."
)

# %% [markdown]
# ## Exercises
#
# ### Exercise 1 (derive): the book-keeping in one number
#
# The library does not store $P$. It stores the unit-trace atom $A$ and a weight $w$ with $P = wA^{-1}$. Given $A$, $w$ and a new term $T$ of the sum, return the new weight.

# %% tags=["remove-input"]
# The check for exercise 1
total = 7 * inv(start[0]) + inv(start[1])
exercise_1 = Exercise(
    given=(start[0], 7, inv(start[1])),
    expected=(total @ unit_trace(inv(total)))[0, 0],
    hint="Form the new P. Then P⁻¹ = A / w, and A has trace 1.",
)


# %%
def new_weight(A, w, T):
    return ...


exercise_1.check(new_weight)

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The new sum is $P = wA^{-1} + T$. Taking the trace of $P^{-1} = A_\text{new}/w_\text{new}$ gives $w_\text{new} = 1/\operatorname{tr} P^{-1}$. If the hole is exactly the atom, $T = A^{-1}$ and the weight rises
# by one: $w$ counts the samples that agree with the atom.
#
# </details>

# %% tags=["solution"]
# Solution
exercise_1.confirm(lambda A, w, T: 1 / np.trace(inv(w * inv(A) + T)))

# %% [markdown]
# ### Exercise 2 (implement): one step of eq. (17)
#
# Code the sample `S` without a penalty, apply eq. (17) to all the atoms with the step size `alpha`, and return them at trace 1.

# %% tags=["remove-input"]
# The check for exercise 2
sample = streams["brick"][0]
code = spd.sparse_code(sample, start, penalty=0).coefficients
exercise_2 = Exercise(
    given=(sample, start, 1e-3),
    expected=unit_trace(
        start
        + 1e-3
        * updates.descent_directions(sample, spd.reconstruct(code, start), code)
    ),
    hint="Every atom gets the same matrix Ŝ⁻¹ − S⁻¹, times its own coefficient. Unused atoms then stay put by themselves.",
)


# %%
def gradient_step(S, atoms, alpha):
    return ...


exercise_2.check(gradient_step)

# %% tags=["solution"]
# Solution


def equation_17(S, atoms, alpha):
    x = spd.sparse_code(S, atoms, penalty=0).coefficients
    direction = inv(spd.reconstruct(x, atoms)) - inv(S)
    return unit_trace(atoms + alpha * x[:, None, None] * direction)


exercise_2.confirm(equation_17)

# %% [markdown]
# ### Exercise 3 (explore): the best memory
#
# Find a memory for the stream `drifting` that has a residual below 0.5 on unseen gravel 50 samples after the change, and still averages at least 5% less over the last 100 samples than a memory of 0.5 does. How
# would your choice change if the texture switched every 20 samples?

# %% tags=["remove-input"]
# The check for exercise 3


def tracks_well(memory):
    history = list(online_parallel_sum(drifting, start, memory))
    soon, *late = (
        spd.sparse_code(unseen["gravel"], history[t]).divergence.mean()
        for t in (250, *range(400, 500, 10))
    )
    return soon < 0.5 and np.mean(late) < 0.95 * np.mean(tracking[0.5][40:])


exercise_3 = Exercise(
    accept=tracks_well,
    hint="Use the slider. The old terms must fade within 50 samples, but one sample must not rule the atom.",
)

# %%
my_memory = ...

exercise_3.check(my_memory)

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# After $t$ uses the old terms weigh $\text{memory}^t$, so a memory of 0.9 leaves half a percent of the brick after 50 uses, while still averaging over ten samples. With a switch every 20 samples
# no memory does both jobs. It is then better to remember everything, with enough atoms for both textures.
#
# </details>

# %% tags=["solution"]
# Solution
exercise_3.confirm(0.9)

# %% [markdown]
# ## Takeaways
#
# - The parallel sum runs online by keeping its raw sum, whose size is the atom's memory. One pass learns nearly as much as the batch version.
# - The online gradient, with no line search to stop it, does harm.
# - Coding, not updating, is the expensive step.
# - In the library: `spd.DictionaryLearning.partial_fit` ([manual](../docs/spd.md)).
#
# Next: [Texture classification](07_texture_classification.ipynb) puts dictionaries to work.
