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
# # 2. Region covariances
#
# Two patches of the same lawn share no pixel values, and yet you see at once that both are grass.
# **What can we compute from a patch that stays the same across a texture and changes between
# textures?** This chapter's answer has 15 numbers, whatever the size of the patch.
#
# **You need** variance and covariance. **Time:** 30 minutes. **Paper:** Sivalingam et al. §1.1 and the
# features of §3.2, which go back to Tuzel, Porikli and Meer.

# %%
from time import thread_time
from timeit import repeat

import numpy as np
from scipy.ndimage import rotate
from skimage import data

from sparsebook import spd
from sparsebook.compute import limit_threads
from sparsebook.datasets.textures import bundled_textures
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
from sparsebook.teaching.covariances import TEXTURE_COLOURS, ellipse
from sparsebook.teaching.pictures import outline, picture

rng = np.random.default_rng(2)
photos = bundled_textures()  # scikit-image's brick, grass and gravel (CC0), 512×512

# %% [markdown]
# ## A patch is a cloud of points
#
# Measure two things at each pixel: how fast the brightness $I$ changes from left to right, $I_x$, and
# from top to bottom, $I_y$. Now forget where the pixels were. A window of $P$ pixels becomes a cloud of
# $P$ points $z_1, \dots, z_P$ in the plane, and its **region covariance** is the cloud's shape:
#
# $$
# S = \frac{1}{P-1}\sum_{p=1}^{P} (z_p - \bar z)(z_p - \bar z)^\top ,
# \qquad \bar z = \frac1P \sum_{p=1}^P z_p .
# $$
#
# We draw a 2×2 covariance as an ellipse. Its axes are the eigenvectors, and their lengths follow the
# standard deviations along them. **Predict:** the mortar lines run mostly up and down. Which way will the
# brick's ellipse point?

# %% tags=["hide-input"]
# Figure: a window and its cloud


def draw_cloud(name, position):
    photo = photos[name][:200, :260]
    window = photo[70:134, position : position + 64]
    cloud = np.array(
        [window[1:-1, 2:] - window[1:-1, :-2], window[2:, 1:-1] - window[:-2, 1:-1]]
    ).reshape(2, -1)
    figure, (left, right) = subplots(1, 2, height=3)
    picture(left, photo, vmin=0, vmax=1)
    outline(left, np.array([[position, 70, position + 64, 134]]))
    right.plot(*cloud, ".", ms=2, alpha=0.3, color=TEXTURE_COLOURS[name])
    ellipse(right, 4 * np.cov(cloud), PALETTE["black"])
    ticks = [-0.4, 0, 0.4]
    right.set(
        xlim=(-0.55, 0.55),
        ylim=(-0.55, 0.55),
        xticks=ticks,
        yticks=ticks,
        aspect="equal",
    )
    right.set(xlabel="Change along x", ylabel="Change along y")
    return figure


explore(
    draw_cloud,
    name=Slider("Texture", photos, start="brick"),
    position=Slider("Window at x", range(0, 193, 32), start=64, unit="px"),
    caption="Moving the window changes every pixel and hardly changes the ellipse (two standard deviations). Changing the texture changes it a lot.",
    alt="A texture with a square window, beside a cloud of its pixels' gradients and the cloud's ellipse.",
)

# %% [markdown]
# Brightness changes *across* a line, so vertical mortar stretches the ellipse horizontally. Grass and
# gravel have no favourite direction, and differ mainly in size.
#
# ## The paper's five features
#
# More features give a richer shape. For textures the paper uses
# $z = (I,\ |I_x|,\ |I_y|,\ |I_{xx}|,\ |I_{yy}|)$: the brightness, the strength of edges, and the strength of
# fine lines. The covariance is then 5×5 and, being symmetric, has 15 distinct entries.


# %%
def five_features(image):
    padded = np.pad(image, 1, mode="reflect")
    left, right = padded[1:-1, :-2], padded[1:-1, 2:]
    up, down = padded[:-2, 1:-1], padded[2:, 1:-1]
    slopes = [right - left, down - up]
    curvatures = [2 * image - left - right, 2 * image - up - down]
    return np.dstack([image, *np.abs(slopes), *np.abs(curvatures)])


features = five_features(photos["brick"])
by_hand = np.cov(features[:32, :32].reshape(-1, 5).T)

descriptors = spd.texture_covariances(photos["brick"], size=32, step=16)
assert descriptors.shape == (31, 31, 5, 5)  # a grid of windows, 16 pixels apart
assert np.allclose(descriptors[0, 0], by_hand)

# %% tags=["hide-input"]
# Figure: the features and their correlations
figure, axes = subplots(3, 6, height=3.9)
for row, (name, photo) in zip(axes, photos.items(), strict=True):
    stack = five_features(photo)[100:164, 100:164]
    for k, label in enumerate(spd.TEXTURE_FEATURES):
        picture(
            row[k],
            stack[..., k],
            label if name == "brick" else "",
            vmin=0,
            vmax=0.4 if k else 1,
        )
    heat = row[5].imshow(
        np.corrcoef(stack.reshape(-1, 5).T), cmap="RdBu_r", vmin=-1, vmax=1
    )
    row[5].set(xticks=[], yticks=[], title="correlation" if name == "brick" else "")
figure.colorbar(heat, ax=axes[:, 5], ticks=[-1, 0, 1], aspect=30)
show(
    figure,
    caption="Brick, grass and gravel. In brick, bright pixels are the edges (red first row); in gravel, the edges lie in the dark gaps (blue).",
    alt="Three rows of five feature images, each ending in a 5 by 5 correlation matrix.",
)
correlation = {
    name: np.corrcoef(five_features(photo)[100:164, 100:164].reshape(-1, 5).T)
    for name, photo in photos.items()
}
assert correlation["brick"][0, 1] > 0 > correlation["gravel"][0, 1]

# %% [markdown]
# ## Every window in constant time
#
# A detector wants the covariance of thousands of overlapping windows, and summing each afresh wastes
# work. An **integral image** stores at $(r, c)$ the sum of everything above and to the left. The sum over
# any rectangle is then four look-ups: bottom right, minus top right, minus bottom left, plus top left.
#
# A covariance needs only two kinds of sum, because
#
# $$
# (P-1)\, S = \sum_p z_p z_p^\top - \frac1P \Big(\sum_p z_p\Big)\Big(\sum_p z_p\Big)^{\!\top} .
# $$
#
# So we keep an integral image of each feature and of each product of two features.


# %%
def integral(values):
    sums = values.cumsum(axis=0).cumsum(axis=1)
    return np.pad(sums, [(1, 0), (1, 0)] + [(0, 0)] * (values.ndim - 2))


def all_windows(z, size):
    def window_sums(T):
        return (
            T[size:, size:]
            - T[:-size, size:]
            - T[size:, :-size]
            + T[:-size, :-size]
        )

    first = window_sums(integral(z))
    second = window_sums(integral(z[..., :, None] * z[..., None, :]))
    P = size * size
    return (second - first[..., :, None] * first[..., None, :] / P) / (P - 1)


assert np.allclose(all_windows(features, 32)[::16, ::16], descriptors)

# %% tags=["remove-input"]
# The claim about time, for the same 128×128 grid of windows at each size


def microseconds(function, count):
    with limit_threads(1):
        return (
            np.array(repeat(function, timer=thread_time, number=1, repeat=5))
            * 1e6
            / count
        )


timings = {}
for size in (8, 16, 32, 64):
    crop = features[: 127 + size, : 127 + size]
    timings[size] = (
        microseconds(
            lambda z=crop, s=size: spd.region_covariances(z, s, 1), 128**2
        ),
        microseconds(
            lambda z=crop, s=size: [
                np.cov(z[k : k + s, :s].reshape(-1, 5).T) for k in range(128)
            ],
            128,
        ),
    )
table(
    ["Window side (px)", "Integral images (µs a window)", "np.cov (µs a window)"],
    [
        [size, f"{fast.min():.2f}", f"{slow.min():.0f}"]
        for size, (fast, slow) in timings.items()
    ],
)
growth = timings[64][0].min() / timings[8][0].min()
claim(
    "sivalingam",
    "§1.1",
    reported="Integral images give the covariance of a window of any size in constant time.",
    measured=f"A window with 64 times the pixels takes {growth:.1f} times as long: {spread(timings[64][0])} against {spread(timings[8][0])} µs over five runs.",
    setup="Our times include building the integral images, which cover more pixels for larger windows. We accept a factor below 6.",
    holds=growth < 6,
    expect="reproduced",
)

# %% [markdown]
# ### Where the shortcut fails
#
# The formula subtracts two large sums to get a small difference. If the features have a large mean and a
# small variance, as in a faint texture on a bright sensor, rounding errors swamp the answer. A covariance
# ignores an added constant, so we can test this by adding one.

# %%
truth = np.cov(features[-32:, -32:].reshape(-1, 5).T)
rounding = {}
for offset in (0, 100, 10_000):
    bright = features + offset
    estimates = (
        all_windows(bright, 32)[-1, -1],
        spd.region_covariances(bright, ridge=False)[-1, -1],
    )
    rounding[offset] = [
        np.abs(estimate / truth - 1).max() for estimate in estimates
    ]

# %% tags=["remove-input"]
# The errors
table(
    ["Added constant", "Relative error: all_windows", "Relative error: library"],
    [[f"{k:,}", f"{a:.0e}", f"{b:.0e}"] for k, (a, b) in rounding.items()],
)
assert rounding[10_000][0] > 1e-2 and rounding[10_000][1] < 1e-8
flat = np.linalg.eigvalsh(spd.texture_covariances(np.ones((32, 32)))[0, 0])
say(f"""
The library cuts the image into tiles and subtracts each tile's mean before summing, which keeps the
sums small.

There is a second trap. In a patch of clear sky nothing varies, so $S = 0$, and the next chapters need to
invert $S$. Descriptors from the library therefore carry a tiny **ridge**, an addition to the diagonal.
For a perfectly flat window it leaves eigenvalues of {flat.min():.0e} in place of 0.
""")

# %% [markdown]
# ## Does it tell textures apart?
#
# We summarise each descriptor by two of its entries, to see the windows as points. **Predict:** do small
# windows or large ones separate the textures better, and what does turning the brick photograph do?

# %% tags=["hide-input"]
# Figure: windows as points
turned = {
    angle: rotate(photos["brick"], angle, reshape=False)[80:-80, 80:-80].clip(0, 1)
    for angle in (0, 20, 45, 70, 90)
}


def draw_windows(size, angle):
    figure, (left, right) = subplots(1, 2, height=3.1, width_ratios=[1, 1.9])
    picture(left, turned[angle][:160, :160], "Brick, and one window")
    outline(left, np.array([[16, 16, 16 + size, 16 + size]]))
    for name, photo in photos.items():
        S = spd.texture_covariances(
            turned[angle] if name == "brick" else photo[:352, :352], size, 24
        )
        right.plot(
            S[..., 1, 1].ravel() ** 0.5,
            S[..., 2, 2].ravel() ** 0.5,
            dict(brick="s", grass="^", gravel="o")[name],
            ms=3,
            alpha=0.7,
            color=TEXTURE_COLOURS[name],
            label=name,
        )
    right.set(
        xlim=(0, 0.2), ylim=(0, 0.2), xticks=[0, 0.1, 0.2], yticks=[0, 0.1, 0.2]
    )
    right.set(
        xlabel="Standard deviation of |Ix|", ylabel="Standard deviation of |Iy|"
    )
    right.legend(loc="upper left", markerscale=2)
    return figure


explore(
    draw_windows,
    size=Slider("Window side", [8, 16, 32, 64, 96], start=32, unit="px"),
    angle=Slider("Brick turned by", turned, start=0, unit="°"),
    caption="Larger windows give tighter clusters. Turning the wall moves its cluster elsewhere: these features are not invariant to rotation.",
    alt="A scatter plot with one cluster of windows for each of brick, grass and gravel.",
)

# %% [markdown]
# Now use all 15 entries. We label each window in the lower half of the photographs by its five nearest
# neighbours in the upper half. "Nearest" uses the geodesic distance, which is the subject of the next chapter.


# %%
def windows_of(part, size, change=lambda image: image):
    S = np.array(
        [
            spd.texture_covariances(change(photo[part]), size, 32)
            for photo in photos.values()
        ]
    )
    return S.reshape(-1, 5, 5), np.repeat(list(photos), S[0, ..., 0, 0].size)


upper, lower = slice(0, 256), slice(256, 512)
changes = {
    "as it is": lambda image: image,
    "brighter": lambda image: image + 0.1,
    "half the contrast": lambda image: image / 2,
    "turned by 90°": np.rot90,
}
errors = {}
for size in (8, 16, 32, 64):
    model = spd.GeodesicNeighbours(5).fit(*windows_of(upper, size))
    errors[size] = [
        1 - model.score(*windows_of(lower, size, change))
        for change in changes.values()
    ]

# %% tags=["remove-input"]
# The error rates
table(
    ["Window side (px)", *(f"Error: {name}" for name in changes)],
    [[size, *(f"{e:.1%}" for e in row)] for size, row in errors.items()],
)
plain, brighter, dimmer, quarter_turn = errors[32]
assert errors[8][0] > plain == brighter and dimmer > 0.2 and quarter_turn < 0.02
say(f"""
At the paper's 32 pixels, {plain:.1%} of the windows are wrong. Adding brightness changes nothing, since a
covariance subtracts the mean. Turned brick, though it moves, is still nearer to brick than to anything else here. Halving the contrast divides $S$ by four and raises the error to
{dimmer:.0%}. Keep that failure in mind: the sparse codes of chapter 4 ignore the size of $S$ altogether,
which cures it, at a price that chapter 9 measures.
""")
claim(
    "sivalingam",
    "§2.5",
    reported="5×5 region covariances classify textures better than 560-dimensional texton histograms.",
    measured=f"Nothing comparable. On three bundled textures the covariances alone err on {plain:.1%} of windows.",
    setup="The paper quotes Tuzel et al., whose experiment needs the whole Brodatz album and its texton baselines.",
    holds=None,
    expect="not testable here",
)

# %% [markdown]
# ## Your own photograph
#
# The next figure takes the window at the centre of a picture and shows how far every other window's
# descriptor is from it. For features of your own, such as colours or spectral bands, pass any stack to
# `spd.region_covariances`.

# %% tags=["hide-input"]
# Figure: what resembles the centre


def draw_similarity(image):
    size = max(16, min(image.shape[:2]) // 16)
    S = spd.texture_covariances(image, size, size // 2)
    if S.size == 0:
        raise ValueError("The picture must be at least 16 pixels a side.")
    row, column = S.shape[0] // 2, S.shape[1] // 2
    figure, (left, right) = subplots(1, 2, height=3)
    picture(left, as_grey(image), "Picture, and the chosen window")
    outline(left, np.array([[column, row, column + 2, row + 2]]) * (size // 2))
    picture(right, spd.geodesic_distance(S, S[row, column]), cmap="viridis_r")
    figure.colorbar(right.images[0], label="Geodesic distance", shrink=0.8)
    return figure


show(
    draw_similarity(data.camera()[112:, 112:]),
    caption="Windows with sharp edges resemble the chosen one (yellow). The smooth sky and coat are far from it. Photograph by Lav Varshney, CC0.",
    alt="A man with a camera, beside a map of each window's distance from the central one.",
)
upload(
    lambda photo: draw_similarity(read_image(photo)),
    alt="Your picture and its distance map.",
    photo="image/*",
)

# %% [markdown]
# ## Exercises
#
# ### Exercise 1 (derive): changing the features
#
# Every feature vector is replaced by $Mz + b$, for a fixed matrix $M$ and vector $b$. Express the new
# covariance through the old one.

# %% tags=["remove-input"]
# The check for exercise 1
points, M = rng.standard_normal((50, 3)), rng.standard_normal((3, 3))
exercise_1 = Exercise(
    given=(np.cov(points.T), M, np.ones(3)),
    expected=np.cov((points @ M.T + 1).T),
    hint="What happens to z − z̄? Then take M out of the sum on both sides.",
)


# %%
def transformed(S, M, b):
    return ...


exercise_1.check(transformed)

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The mean moves in the same way, so $z - \bar z$ becomes $M(z - \bar z)$ and $S$ becomes $MSM^\top$. A change
# of unit is the case of a diagonal $M$. The next chapter looks for distances that ignore it.
#
# </details>

# %% tags=["solution"]
# Solution
exercise_1.confirm(lambda S, M, b: M @ S @ M.T)

# %% [markdown]
# ### Exercise 2 (implement): any rectangle
#
# Given the output `T` of `integral` for a grey image, return the mean of `image[top:bottom, left:right]`
# with four look-ups.

# %% tags=["remove-input"]
# The check for exercise 2
exercise_2 = Exercise(
    given=(integral(photos["grass"]), 10, 50, 200, 230),
    expected=photos["grass"][10:50, 200:230].mean(),
    hint="T[r, c] is the sum of image[:r, :c]. The top left block is subtracted twice. Divide by the area.",
)


# %%
def rectangle_mean(T, top, bottom, left, right):
    return ...


exercise_2.check(rectangle_mean)

# %% tags=["solution"]
# Solution


def four_lookups(T, top, bottom, left, right):
    total = T[bottom, right] - T[top, right] - T[bottom, left] + T[top, left]
    return total / ((bottom - top) * (right - left))


exercise_2.confirm(four_lookups)

# %% [markdown]
# ### Exercise 3 (explore): features that survive a quarter turn
#
# Design at least three features, with a non-singular covariance, whose covariance does not change when the
# image turns by 90°. Return them as an array (height, width, features). Do they also survive 45°?

# %% tags=["remove-input"]
# The check for exercise 3


def survives_a_turn(design):
    if design(photos["brick"]) is ...:
        return ...
    before, after = (
        np.cov(z.reshape(-1, z.shape[-1]).T)
        for z in map(design, (photos["brick"], np.rot90(photos["brick"])))
    )
    return (
        len(before) >= 3
        and np.linalg.matrix_rank(before) == len(before)
        and np.allclose(before, after)
    )


exercise_3 = Exercise(
    accept=bool,
    hint="A quarter turn swaps |Ix| with |Iy|, and |Ixx| with |Iyy|. Combine each pair symmetrically.",
)


# %%
def my_features(image):
    return ...


exercise_3.check(survives_a_turn(my_features))

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# Any symmetric function of each pair works for a quarter turn. The length of the gradient survives every
# angle, up to the pixel grid; the sum $|I_{xx}| + |I_{yy}|$ does not. Invariance has a price: the descriptor can no longer tell a
# texture from its turned copy.
#
# </details>

# %% tags=["solution"]
# Solution


def turn_proof(image):
    z = five_features(image)
    return np.dstack([image, np.hypot(z[..., 1], z[..., 2]), z[..., 3] + z[..., 4]])


exercise_3.confirm(survives_a_turn(turn_proof))

# %% [markdown]
# ## Takeaways
#
# - A region covariance describes how a window's features vary together, and forgets where.
# - Integral images give it in constant time a window, provided that the sums are kept small.
# - It ignores brightness, but not contrast or rotation.
# - In the library: `spd.texture_covariances` and `spd.region_covariances` ([manual](../docs/spd.md)).
#
# Next: [the LogDet divergence](03_logdet_geometry.ipynb) says how far apart two such matrices are.
