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
# # 7. Texture classification
#
# Here is a picture stitched together from three textures. **Can five atoms a texture tell, for every window, which one it shows?** And do *learned* atoms do better than
# five samples picked at random? The second question is the paper's real point.
#
# **You need** [chapter 2](02_region_covariances.ipynb) and [chapter 5](05_dictionary_learning.ipynb). **Time:** 40 minutes.
# **Paper:** Sivalingam et al. §3.2, Table 1 and Figure 2.

# %%
import numpy as np
from matplotlib.colors import ListedColormap
from skimage.exposure import equalize_hist

from sparsebook import spd
from sparsebook.datasets.textures import Mosaic, bundled_textures
from sparsebook.experiments import stored
from sparsebook.experiments.spd.textures import (
    PAPER_TABLE,
    labelled,
    uniform_blocks,
)
from sparsebook.images import as_grey, read_image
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
    upload,
)
from sparsebook.teaching.covariances import METHOD_COLOURS, TEXTURE_COLOURS
from sparsebook.teaching.pictures import picture

rng = np.random.default_rng(7)

# %% [markdown]
# ## A mosaic of our own
#
# The photographs are scikit-image's brick, grass and gravel (CC0). We train on the top left quarter of each: 225 windows of 32×32 pixels, as in the paper. The mosaic is cut from the bottom
# halves. As in the paper's benchmark, every piece is **histogram-equalised**, so that all have the same spread of grey levels and only their pattern can give them away.

# %%
photos = bundled_textures()
training = [equalize_hist(photo[:256, :256]) for photo in photos.values()]
S, y = labelled([spd.texture_covariances(crop) for crop in training])

rows, columns = np.indices((256, 512))
regions = np.where(columns + 0.5 * rows < 300, 1, 2)
regions[np.hypot(rows - 128, columns - 250) < 85] = 0
image = np.choose(
    regions, [equalize_hist(photo[256:]) for photo in photos.values()]
)

# Windows of one texture only
test_S, test_y = uniform_blocks(Mosaic(image, regions, training))

# %% tags=["hide-input"]
# Figure: the mosaic
colours = ListedColormap(list(TEXTURE_COLOURS.values()))
figure, (left, right) = subplots(1, 2, height=2.1)
picture(left, image, "The mosaic")
picture(right, regions, "The truth", cmap=colours)
for name, x in zip(photos, (250, 85, 425), strict=True):
    right.text(x, 128, name, ha="center", va="center")
show(
    figure,
    caption="Brick is easy to see. The border between grass and gravel takes a second look.",
    alt="A disc of brick between a field of grass and a field of gravel, and its label map.",
)

# %% [markdown]
# ## The least residual wins
#
# Learn one dictionary $\mathcal A_k$ for each class $k$, from that class alone. To label a window with covariance $S$, code it with every dictionary and pick the one that fits best:
#
# $$
# k^* = \arg\min_k\ D\big(\hat S_k,\ S\big), \qquad \hat S_k = \text{the mixture that codes } S \text{ in } \mathcal A_k .
# $$

# %%
model = spd.DictionaryClassifier(5, update="parallel_sum", random_state=0).fit(S, y)

residuals = np.array(
    [spd.sparse_code(test_S, atoms).divergence for atoms in model.atoms_]
)
predicted = residuals.argmin(axis=0)

assert np.array_equal(predicted, model.predict(test_S))

# %% tags=["hide-input"]
# Figure: the residuals of grass and gravel
figure, ax = subplots(height=3.4)
for k, (name, marker) in enumerate(zip(photos, "s^o", strict=True)):
    ax.plot(
        *residuals[1:, test_y == k],
        marker,
        ms=3.5,
        alpha=0.7,
        color=TEXTURE_COLOURS[name],
        label=f"{name} windows",
    )
ax.axline((1, 1), (2, 2), color=PALETTE["black"], lw=0.8)
ax.set(
    xscale="log",
    yscale="log",
    xlabel="Residual with the grass dictionary",
    ylabel="Residual with the gravel dictionary",
)
ax.legend()
show(
    figure,
    caption="Above the diagonal, grass wins. Each texture mostly keeps to its own side. Brick is foreign to both dictionaries, so it lies far to the upper right.",
    alt="A scatter plot of two residuals, with grass and gravel windows on either side of the diagonal and brick far away.",
)

# %% [markdown]
# ## Against the rivals
#
# The paper compares three methods, and names a fourth in §1.1.
#
# - **5-NN** keeps all the training windows, and lets the five nearest by geodesic distance vote.
# - A **random dictionary** is five training windows a class, with no learning.
# - A **learned dictionary** is the same five after ten sweeps of the parallel sum.
# - **Log-Euclidean** coding takes matrix logarithms, treats them as vectors, and codes them by $\ell_1$ over the whole training set.
#
# Each window is labelled on its own, with no smoothing. **Predict** where in the mosaic the errors will be, and which method gains most from more atoms.

# %%
windows = spd.texture_covariances(image, size=32, step=8)


def dictionary_classifier(method, n_atoms=5, seed=0):
    n_sweeps = 0 if method == "random" else 10
    return spd.DictionaryClassifier(
        n_atoms, update="parallel_sum", n_iter=n_sweeps, random_state=seed
    )


maps = {}
for method in ("random", "learned"):
    for n_atoms in (1, 2, 3, 5, 8, 12):
        fitted = dictionary_classifier(method, n_atoms).fit(S, y)
        maps[method, n_atoms] = (
            fitted.predict(windows),
            1 - fitted.score(test_S, test_y),
        )

# %% tags=["hide-input"]
# Figure: label maps


def draw_labels(method, n_atoms):
    labels, error = maps[method, n_atoms]
    figure, ax = subplots(height=3.8)
    picture(ax, image, f"{error:.1%} of the one-texture windows are wrong")
    ax.imshow(
        labels,
        cmap=colours,
        vmin=0,
        vmax=2,
        alpha=0.6,
        extent=(12, 500, 244, 12),
        interpolation="nearest",
    )
    return figure


explore(
    draw_labels,
    method=Slider("Dictionary", ["random", "learned"], start="learned"),
    n_atoms=Slider("Atoms a class", [1, 2, 3, 5, 8, 12], start=5),
    caption="Each cell has the label of the window centred on it: red brick, green grass, blue gravel. Windows inside a single brick see no mortar and go wrong. Those on a border hold two textures, and the paper does not score them.",
    alt="The mosaic overlaid with three colours that follow its regions, apart from scattered cells.",
)

# %% [markdown]
# One map is one draw of the starting atoms. Here are ten.

# %%
errors = {
    method: [
        100
        * (
            1
            - dictionary_classifier(method, seed=seed)
            .fit(S, y)
            .score(test_S, test_y)
        )
        for seed in range(10)
    ]
    for method in ("random", "learned")
}
neighbours = 100 * (1 - spd.GeodesicNeighbours(5).fit(S, y).score(test_S, test_y))
vectors = 100 * (
    1 - spd.LogEuclideanSparseClassifier().fit(S, y).score(test_S, test_y)
)

# %% tags=["remove-input"]
# The errors on our mosaic
table(
    ["Method", "Matrices kept", "Error (%)"],
    [
        ["5-NN", len(S), f"{neighbours:.1f}"],
        ["Log-Euclidean", len(S), f"{vectors:.1f}"],
        *(
            [f"{m.title()} dictionary", 15, spread(e, ".1f")]
            for m, e in errors.items()
        ),
    ],
)
assert np.mean(errors["learned"]) < np.mean(errors["random"]) and np.std(
    errors["learned"]
) < np.std(errors["random"])
assert neighbours < np.mean(errors["learned"])
say(
    "Learning lowers the error, and makes the result depend less on luck. Here 5-NN does better still, but it keeps 45 times as many matrices."
)

# %% [markdown]
# ## Table 1
#
# The paper uses eight mosaics by Randen and Husøy, made from Brodatz's photographs: numbers 1 to 5 have five textures each and 10 to 12 have two. They cannot ship with this book, so what follows are stored results.

# %% tags=["remove-input"]
# Table 1, beside the paper's
record = stored("spd-table1")
mosaics = record["results"]
say(
    f"**Our data is not the paper's.** {record['dataset']} So compare patterns and not single cells. Each cell gives our error in percent, averaged over five runs, with the paper's in brackets. To rerun it: `{record['command']}`."
)
ours = {
    method: np.array([np.mean(m["errors"][method]) for m in mosaics.values()])
    for method in mosaics["1"]["errors"]
}
lines = [
    [
        name,
        *(f"{ours[m][k]:.1f} ({PAPER_TABLE[m][k]:.1f})" for m in PAPER_TABLE),
        f"{ours['log-Euclidean'][k]:.1f}",
    ]
    for k, name in enumerate(mosaics)
]
means = [
    "Mean",
    *(f"{ours[m].mean():.1f} ({np.mean(PAPER_TABLE[m]):.1f})" for m in PAPER_TABLE),
    f"{ours['log-Euclidean'].mean():.1f}",
]
table(
    ["Mosaic", "5-NN", "Random dictionary", "Learned dictionary", "Log-Euclidean"],
    [*lines, means],
)

assert (
    ours["5-NN"][5] > 10
    and ours["log-Euclidean"].mean() > ours["parallel sum"].mean()
)
say("""
One cell stands out: 5-NN is far worse than the paper's on mosaic 10, which we rebuilt from crops of our own, and
that inflates its mean. The last column answers chapter 3's question: here, mixing the matrices themselves works much
better than mixing their logarithms, though that baseline is neither learned nor tuned.
""")
by_run = {
    method: np.mean([m["errors"][method] for m in mosaics.values()], axis=0)
    for method in ("random", "parallel sum")
}
learned = ours["parallel sum"]
claim(
    "sivalingam",
    "§3.2, Table 1",
    reported="Learned dictionaries classify substantially better than random ones, on all eight mosaics.",
    measured=f"The mean error falls from {spread(by_run['random'], '.1f')}% to {spread(by_run['parallel sum'], '.1f')}% (five runs). Learning wins on {np.sum(learned < ours['random'])} of 8 mosaics, and scores {learned[0]:.1f}% on mosaic 1.",
    setup="Recovered and rebuilt mosaics, as described in chapter 7. The paper does not give its number of sweeps; we use ten.",
    holds=(learned < ours["random"]).all()
    and learned.mean() < 0.75 * ours["random"].mean(),
    partly=learned.mean() < ours["random"].mean(),
    expect="reproduced",
)
claim(
    "sivalingam",
    "Table 1",
    reported="Learned dictionaries beat geodesic 5-NN on five of the eight mosaics, and on average.",
    measured=f"They win on {np.sum(learned < ours['5-NN'])} of 8, with a mean of {spread(by_run['parallel sum'], '.1f')}% against {ours['5-NN'].mean():.1f}%.",
    setup="The same mosaics. The paper does not claim that dictionaries are the best texture classifier, and on our own mosaic they lose to 5-NN.",
    holds=np.sum(learned < ours["5-NN"]) >= 5
    and learned.mean() < ours["5-NN"].mean(),
    partly=learned.mean() < ours["5-NN"].mean(),
    expect="reproduced",
)

# %% tags=["hide-input"]
# Figure 2
figure, ax = subplots(height=3.1)
for name, style in zip(
    "12345", ["-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1))], strict=True
):
    curve = mosaics[name]["curve"]
    ax.plot(np.arange(len(curve)) / 5, curve, ls=style, label=f"mosaic {name}")
ax.axhline(0.5, color=PALETTE["grey"], lw=0.8)
ax.set(
    ylim=(0.45, 1.02),
    xlabel="Sweeps of the parallel sum",
    ylabel="Total objective / its start",
)
ax.legend(ncols=2)
show(
    figure,
    caption="Our version of the paper's Figure 2, from stored results: the five class dictionaries' total objective after every atom. Most of the gain comes in the first few sweeps.",
    alt="Five curves that fall from 1 and level off above one half.",
)
ends = [mosaics[name]["curve"][-1] for name in "12345"]
claim(
    "sivalingam",
    "§3.2, Figure 2",
    reported="Training cuts the total residual to almost half.",
    measured=f"It falls to {spread(ends)} of its start over the five mosaics.",
    setup="Ten sweeps from one random start. We read 'almost half' as 0.6 or less, and count 0.75 as partly.",
    holds=np.mean(ends) <= 0.6,
    partly=np.mean(ends) <= 0.75,
    expect="partly",
)

# %% [markdown]
# ## Where it is strong, and where it fails
#
# A code can scale its mixture freely, so the residual is blind to the overall size of $S$, that is, to contrast. It is not blind to blur, which weakens the second derivatives more than the
# first and so changes the *shape* of $S$. We spoil the mosaic in both ways, without retraining.


# %%
def blurred(picture, amount):
    padded = np.pad(picture, 1, mode="reflect")
    around = (
        padded[2:, 1:-1] + padded[:-2, 1:-1] + padded[1:-1, 2:] + padded[1:-1, :-2]
    )
    return (1 - amount) * picture + amount * around / 4


spoiled = {
    "Untouched": image,
    "Half the contrast": image / 2,
    "Slightly blurred": blurred(image, 0.5),
}
rivals = {"5-NN": spd.GeodesicNeighbours(5).fit(S, y), "parallel sum": model}
robustness = {
    name: [
        100 * (1 - rival.score(*uniform_blocks(Mosaic(version, regions, training))))
        for version in spoiled.values()
    ]
    for name, rival in rivals.items()
}

# %% tags=["hide-input"]
# Figure: errors on the spoiled mosaics
figure, ax = subplots(height=2.7)
for offset, (name, values) in zip((-0.2, 0.2), robustness.items(), strict=True):
    ax.bar_label(
        ax.bar(
            np.arange(3) + offset,
            values,
            0.38,
            color=METHOD_COLOURS[name],
            label=name,
        ),
        fmt="%.0f",
    )
ax.set_xticks(range(3), spoiled)
ax.set(ylabel="Error (%)", ymargin=0.15)
ax.legend(loc="upper left")
show(
    figure,
    caption="Dictionaries ignore a change of contrast that ruins 5-NN. A slight blur hurts both: blurred grass looks like gravel.",
    alt="Bars of error for two methods on the untouched, dimmed and blurred mosaic.",
)
(plain_nn, dim_nn, blur_nn), (plain, dim, blur) = robustness.values()
soft, names = uniform_blocks(Mosaic(spoiled["Slightly blurred"], regions, training))
assert np.mean(model.predict(soft[names == 1]) == 2) > 0.5
assert (
    abs(dim - plain) < 1
    and dim_nn > plain_nn + 10
    and blur > plain + 10
    and blur_nn > plain_nn + 10
)

# %% [markdown]
# ## Your own textures
#
# Give a sample of each of two textures and a picture to label, all at the same scale and in similar light: this cell uses chapter 9's default classifier, which does weigh contrast. With covariances of your own (from EEG or diffusion MRI, say), skip the images: `spd.DictionaryClassifier().fit(S, y)`
# takes any array of shape (samples, n, n).

# %% tags=["hide-input"]
# Label the reader's picture


def draw_own(first_texture, second_texture, scene):
    pictures = [
        as_grey(read_image(file)) for file in (first_texture, second_texture, scene)
    ]
    if min(min(p.shape) for p in pictures) < 32:
        raise ValueError("Each picture must be at least 32 pixels a side.")
    *samples, grid = (
        spd.texture_covariances(p, 32, max(8, int(np.sqrt(p.size / 2000))))
        for p in pictures
    )
    labels = (
        spd.DictionaryClassifier(random_state=0)
        .fit(*labelled(samples))
        .predict(grid)
    )
    figure, (left, right) = subplots(1, 2, height=3)
    picture(left, pictures[2], "Your scene")
    picture(
        right,
        labels,
        "Dark: first texture. Light: second",
        cmap="cividis",
        vmin=0,
        vmax=1,
    )
    return figure


upload(
    draw_own,
    alt="Your scene and its label map.",
    first_texture="image/*",
    second_texture="image/*",
    scene="image/*",
)

# %% [markdown]
# ## Exercises
#
# ### Exercise 1 (derive): contrast
#
# A window's contrast is multiplied by $c$. Given its code `x` and `residual` for $\lambda = 0$, what are the new ones? Return the code with the residual appended.

# %% tags=["remove-input"]
# The check for exercise 1
old, new = (
    spd.sparse_code(
        spd.texture_covariances(c * image[:32, :32])[0, 0], model.atoms_[1], 0
    )
    for c in (1, 0.5)
)
exercise_1 = Exercise(
    given=(old.coefficients, old.divergence, 0.5),
    expected=np.append(new.coefficients, new.divergence),
    rtol=1e-3,
    atol=1e-6,
    hint="All five features are multiplied by c. What happens to S? Then use D(αX, αY) = D(X, Y).",
)


# %%
def after_contrast(x, residual, c):
    return ...


exercise_1.check(after_contrast)

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# $S$ becomes $c^2 S$. The code $c^2 x$ gives the mixture $c^2 \hat S$, which is feasible exactly when $\hat S$ was, and has the same divergence. So it is optimal, and the residual is unchanged.
#
# </details>

# %% tags=["solution"]
# Solution
exercise_1.confirm(lambda x, residual, c: np.append(c**2 * x, residual))

# %% [markdown]
# ### Exercise 2 (implement): let neighbours vote
#
# The paper uses no spatial smoothing. Add some: given residuals of shape (rows, columns, classes), average each class's residuals over every 3×3 block of windows and return the winners. The result is
# two rows and two columns smaller. What does it do to the borders between textures?

# %% tags=["remove-input"]
# The check for exercise 2
grid = model.residuals(windows)
blocks = np.lib.stride_tricks.sliding_window_view(grid, (3, 3), axis=(0, 1))
exercise_2 = Exercise(
    given=(grid,),
    expected=blocks.mean(axis=(3, 4)).argmin(axis=2),
    hint="Add up nine shifted slices, then take the argmin over the last axis.",
)


# %%
def smoothed_labels(residuals):
    return ...


exercise_2.check(smoothed_labels)

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# Averaging removes isolated errors. It also rounds corners, and can shift a border.
#
# </details>

# %% tags=["solution"]
# Solution


def by_blocks(residuals):
    down = residuals[:-2] + residuals[1:-1] + residuals[2:]
    return (down[:, :-2] + down[:, 1:-1] + down[:, 2:]).argmin(axis=2)


exercise_2.confirm(by_blocks)

# %% [markdown]
# ### Exercise 3 (explore): survive the blur
#
# Train a classifier, from the crops in `training` alone, that errs on under 15% of the blurred mosaic and of the untouched one. Use
# `spd.DictionaryClassifier(5)`, whose default learner (chapter 9) is stronger than the parallel sum. `labelled` turns a list with one array of covariances a class into `S, y`.

# %% tags=["remove-input"]
# The check for exercise 3
exercise_3 = Exercise(
    accept=lambda mine: all(
        mine.score(*uniform_blocks(Mosaic(spoiled[name], regions, training))) > 0.85
        for name in ("Untouched", "Slightly blurred")
    ),
    hint="A dictionary can only span the variation that it has seen. Show it blurred training crops too.",
)

# %%
my_classifier = ...  # a fitted spd.DictionaryClassifier

exercise_3.check(my_classifier)

# %% tags=["solution"]
# Solution
versions = [
    np.array(
        [spd.texture_covariances(blurred(crop, amount)) for amount in (0, 0.3, 0.6)]
    )
    for crop in training
]
exercise_3.confirm(
    spd.DictionaryClassifier(5, random_state=0).fit(*labelled(versions))
)

# %% [markdown]
# ## Takeaways
#
# - One dictionary a class and "the least residual wins" make a classifier of a few matrices.
# - Learning the atoms clearly beats sampling them. That is the paper's main claim, and it holds.
# - The residual ignores contrast, which helps when lighting changes. It knows only the variation that training showed it.
# - In the library: `spd.DictionaryClassifier`, `spd.GeodesicNeighbours` and `spd.LogEuclideanSparseClassifier` ([manual](../docs/spd.md)).
#
# Next: [Face detection](08_face_detection.ipynb), with one class and no rival dictionary.
