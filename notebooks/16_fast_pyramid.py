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
# # 16. The fast feature pyramid
#
# A detector knows its object at one size. To find a nearer, larger one it shrinks the image and looks
# again, some eight times for each halving, and at each size it needs the channels anew. Can we
# compute them at a few sizes and *guess* the rest? How wrong is the guess, and how much does it save?
#
# **You need** [chapter 15](15_power_law.ipynb) and the geometric series. **Time:** 35 minutes.
# **Paper:** Yang, §III-B and Figure 1, and the frame rates of §IV-B.

# %%
import time

import numpy as np
from scipy import ndimage

from sparsebook import pyramid
from sparsebook.compute import limit_threads
from sparsebook.datasets.photos import natural_photos, street_frames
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
from sparsebook.teaching.pictures import picture

photos = natural_photos()
image = np.ascontiguousarray(photos["motorcycle"][10:490, 50:690])  # 640×480

# %% [markdown]
# ## A pyramid of channels
#
# A **feature pyramid** holds the channels $C_s = \Omega(I_s)$ at the scales $s = 2^{-k/m}$ for
# $k = 0, 1, 2, \dots$ There are $m$ *levels* to each octave, and we take $m = 8$. The **exact**
# pyramid resizes the image and computes $\Omega$ for every level. The **fast** one does that only at
# $s = 1, \tfrac12, \tfrac14, \dots$

# %%
exact = pyramid.feature_pyramid(image, fast=False)
fast = pyramid.feature_pyramid(image)
print(
    f"{len(fast.levels)} levels, of which the fast pyramid computes {fast.exact.sum()}"
)

# %% tags=["hide-input"]
# Figure: the survey's Figure 1
figure, ax = subplots(height=2.7)
left, middles = 0, {}
for k in range(0, 17, 2):
    rows, columns, _ = fast.levels[k].shape
    ax.imshow(
        fast.levels[k][..., 3],
        extent=(left, left + columns, 0, rows),
        vmin=0,
        vmax=1.3,
    )
    middles[k] = left + columns / 2
    ax.text(middles[k], -6, f"{fast.scales[k]:.2f}", ha="center", va="top", size=9)
    if fast.exact[k]:
        ax.imshow(image[::2, ::2], extent=(left, left + columns, 165, 165 + rows))
        ax.annotate(
            "",
            (middles[k], rows),
            (middles[k], 165),
            arrowprops={"arrowstyle": "-|>", "color": PALETTE["blue"], "lw": 2},
        )
    left += columns + 6
for k in middles:
    if not fast.exact[k]:
        source = (k + 3) // 8 * 8
        style = {
            "arrowstyle": "-|>",
            "color": PALETTE["red"],
            "ls": ":",
            "connectionstyle": f"arc3,rad={0.35 * np.sign(k - source)}",
        }
        ax.annotate("", (middles[k], -22), (middles[source], -22), arrowprops=style)
ax.set(xlim=(0, left), ylim=(-75, 290))
ax.set_axis_off()
show(
    figure,
    caption="The survey's Figure 1, on a real image. Top: the image, once per octave. Bottom: the gradient channel at every other level, with its scale. Solid arrows compute channels; dotted ones approximate them.",
    alt="Three shrinking copies of a photograph of a motorcycle above nine shrinking gradient maps, joined by solid and dotted arrows.",
)

# %% [markdown]
# ## Guessing a level
#
# Let $s'$ be the nearest computed scale. The layout of $C_s$ should be that of $C_{s'}$, resized. But
# resizing keeps a map's mean, and the power law says that the mean should change by
# $(s/s')^{-\lambda}$. So we resize, with the operator $R$, and then correct:
#
# $$
# C_s \approx R(C_{s'},\, s/s')\; (s/s')^{-\lambda_\Omega}.
# $$
#
# The exponent $\lambda_\Omega$ is 0 for the colours. For the gradient channels the library uses 0.116,
# which Dollár's toolbox fitted on photographs of pedestrians. (Our eight photographs gave a little more, and
# [chapter 19](19_open_questions.ipynb) fits it on 180.) ACF ends by blurring each level slightly,
# exact or not.

# %%
exponents = np.array([0, 0, 0] + [0.116] * 7)


def approximate(C, relative_scale, shape):
    guess = pyramid.resize(C, shape) * relative_scale**-exponents
    # the last blur
    return ndimage.convolve(guess, np.outer([1, 2, 1], [1, 2, 1])[..., None] / 16)


level_3 = approximate(
    pyramid.channels(image), fast.scales[3], fast.levels[3].shape[:2]
)
assert np.allclose(level_3, fast.levels[3], atol=1e-5)

# %% [markdown]
# That is the whole method. It is a leap, all the same: the power law spoke of a channel's *mean*, and
# we are applying it to every cell. **Predict** at which scales the guess is worst, and whether colour
# or a single gradient direction suffers more.


# %%
def relative_error(guess, truth):
    return np.linalg.norm(guess - truth) / np.linalg.norm(truth)


# %% tags=["hide-input"]
# Figure: exact beside approximated
shown = {
    "lightness": (0, 0.37),
    "gradient magnitude": (3, 1.3),
    "gradient at 0°": (4, 0.7),
}


def draw_level(scale, channel):
    k, (c, top) = list(fast.scales).index(scale), shown[channel]
    truth, guess = exact.levels[k][..., c], fast.levels[k][..., c]
    figure, axes = subplots(1, 3, height=2.15)
    picture(axes[0], truth, "exact", vmin=0, vmax=top)
    picture(
        axes[1],
        guess,
        "fast (computed)" if fast.exact[k] else "fast (approximated)",
        vmin=0,
        vmax=top,
    )
    picture(
        axes[2],
        guess - truth,
        f"difference: {relative_error(guess, truth):.1%}",
        cmap="RdBu_r",
        vmin=-top / 4,
        vmax=top / 4,
    )
    return figure


explore(
    draw_level,
    scale=Slider("Scale", fast.scales[:17], start=fast.scales[4]),
    channel=Slider("Channel", shown, start="gradient at 0°"),
    caption="One channel of one level. The two pyramids are hard to tell apart by eye. Their difference is drawn four times as strong, red where the guess is too high, and vanishes at scales 1, 0.5 and 0.25.",
    alt="An exact channel map of a motorcycle, its approximation and their difference.",
)

# %% [markdown]
# One image may flatter the method, so we measure the error on eight. We also switch the correction
# off, by setting $\lambda = 0$, to see how much the power law itself contributes.

# %%
groups = {
    "colours": slice(0, 3),
    "magnitude": slice(3, 4),
    "directions": slice(4, 10),
}


def level_errors(photo, **options):
    truths = pyramid.feature_pyramid(photo, fast=False).levels[:17]
    guesses = pyramid.feature_pyramid(photo, **options).levels[:17]
    pairs = list(zip(guesses, truths, strict=True))
    return [
        [relative_error(g[..., c], t[..., c]) for g, t in pairs]
        for c in groups.values()
    ]


# photo, group, level
errors = 100 * np.array([level_errors(photo) for photo in photos.values()])
uncorrected = 100 * np.array(
    [level_errors(photo, exponents=0) for photo in photos.values()]
)

# %% tags=["hide-input"]
# Figure: error against scale
figure, ax = subplots(height=3.0)
for g, (name, colour) in enumerate(
    zip(groups, ["green", "blue", "red"], strict=True)
):
    ax.plot(
        errors[:, g].mean(axis=0), "o-", ms=3.5, color=PALETTE[colour], label=name
    )
    ax.fill_between(
        range(17),
        errors[:, g].min(axis=0),
        errors[:, g].max(axis=0),
        color=PALETTE[colour],
        alpha=0.13,
        lw=0,
    )
    ax.plot(
        uncorrected[:, g].mean(axis=0),
        ":",
        color=PALETTE[colour],
        label="with λ = 0" if g == 2 else None,
    )
ax.set_xticks(range(0, 17, 4), ["1", "0.71", "0.5", "0.35", "0.25"])
ax.set(xlabel="Scale", ylabel="Relative error (%)")
figure.legend(loc="outside upper center", ncols=4)
show(
    figure,
    caption="The error of approximated levels: mean and range of eight photographs. It is zero at each octave and peaks halfway between them. Dotted lines omit the power law.",
    alt="Three arch-shaped error curves per octave: highest for gradient directions, lower for magnitude and near zero for colours.",
)

# %% tags=["remove-input"]
# What the curves say
guessed = ~fast.exact[:17]
typical, plain = (
    errors[..., guessed].mean(axis=2),
    uncorrected[..., guessed].mean(axis=2),
)
curve = errors[:, 2].mean(axis=0)
assert (
    np.all(np.diff(typical.mean(axis=0)) > 0)
    and curve[:9].argmax() == 4
    and curve[1] > curve[4] / 2
)
assert 0.6 * plain[:, 1].mean() < typical[:, 1].mean() < plain[:, 1].mean()
say(f"""
Colours are nearly free of error ({spread(typical[:, 0], ".1f")}% across the photographs), since averaging
commutes with resizing. The magnitude is off by {spread(typical[:, 1], ".1f")}% and the directions by
{spread(typical[:, 2], ".1f")}%. The directions' error peaks at {curve[4]:.0f}% half an octave from a
computed level, but is already {curve[1]:.0f}% after a single step. Any resizing, however slight, mixes
neighbouring cells, and so blurs the map.

The dotted lines hold a surprise. Without the power law, the magnitude's error rises only from
{typical[:, 1].mean():.1f}% to {plain[:, 1].mean():.1f}%. For these normalised channels the correction is at most
{2 ** (0.116 / 2) - 1:.0%}. The law removes a bias, but most of the method's accuracy comes from a plainer
fact: nearby scales look alike. Whether errors of this size matter is for a detector to say, in the
next chapter.
""")

# %% [markdown]
# ## What it saves
#
# Suppose that $\Omega$ costs one unit per pixel, and the image has $n \times n$ of them. Level $k$ has
# $n^2\, 2^{-2k/m}$ pixels, so the exact pyramid costs a geometric series:
#
# $$
# \sum_{k=0}^{\infty} n^2\, 2^{-2k/m} = \frac{n^2}{1 - 4^{-1/m}} \approx \frac{m\, n^2}{\ln 4}.
# $$
#
# The fast pyramid computes one level per octave. That is the same sum with $m = 1$, or
# $\tfrac43 n^2$. The survey concludes that for $m$ from 8 to 12 the saving is "an order of magnitude".
# Divide the two costs, and set the result beside the clock.


# %%
def predicted_saving(m):
    return 1 / (1 - 4 ** (-1 / m)) / (4 / 3)


def cpu_seconds(**options):
    times = []
    with limit_threads(1):
        for _ in range(15):
            start = time.thread_time()
            pyramid.feature_pyramid(image, **options)
            times.append(time.thread_time() - start)
    return min(times)


counted = sum(level[..., 0].size for level in exact.levels) / sum(
    fast.levels[k][..., 0].size for k in np.flatnonzero(fast.exact)
)
# the formula counts the cells correctly
assert abs(counted / predicted_saving(8) - 1) < 0.02

densities = np.array([1, 2, 4, 6, 8, 12, 16])
slow = np.array([cpu_seconds(fast=False, per_octave=m) for m in densities])
quick = np.array([cpu_seconds(per_octave=m) for m in densities])

# %% tags=["hide-input"]
# Figure: the formula against the clock
figure, (left, right) = subplots(1, 2)
left.plot(densities, 1000 * slow, "o-", color=PALETTE["blue"], label="exact")
left.plot(densities, 1000 * quick, "s-", color=PALETTE["red"], label="fast")
left.set(xlabel="Levels per octave, m", ylabel="CPU time (ms)", ylim=0)
right.plot(
    densities, predicted_saving(densities), color=PALETTE["black"], label="formula"
)
right.plot(densities, slow / quick, "o", color=PALETTE["green"], label="clock")
right.axhline(10, color=PALETTE["grey"], ls=":", label="an order of magnitude")
right.set(
    xlabel="Levels per octave, m", ylabel="Exact time / fast time", ylim=(0, 15)
)
left.legend()
right.legend(loc="upper left")
show(
    figure,
    caption="One thread on a 640×480 photograph, timed as this page was run. The exact pyramid's time grows in proportion to m. The fast one's grows too, though far more slowly, because guessing a level is cheap but not free.",
    alt="Left: CPU time against levels per octave for both pyramids. Right: their ratio beside the formula and a line at ten.",
)

# %% tags=["remove-input"]
# The claims about speed
at_8, at_12 = np.searchsorted(densities, [8, 12])
claim(
    "yang",
    "§III-B",
    reported="With 8 to 12 scales per octave, computing features once per octave cuts the computational complexity by an order of magnitude.",
    measured=f"The survey's own formula gives {predicted_saving(8):.1f}× at 8 scales per octave and {predicted_saving(12):.1f}× at 12. The clock gives {slow[at_8] / quick[at_8]:.1f}× and {slow[at_12] / quick[at_12]:.1f}×.",
    setup="The verdict rests on the formula: 10× for the whole claim, 3× for part of it. Times are the best of 15 runs, and both pyramids share their compiled loops.",
    holds=predicted_saving(12) >= 10,
    partly=predicted_saving(8) >= 3,
    expect="partly",
)
claim(
    "yang",
    "§IV-B",
    reported="The exact pyramid runs at about 15 frames a second and the fast one at nearly 50.",
    measured=f"{1 / slow[at_8]:.0f} and {1 / quick[at_8]:.0f} frames per CPU second, a ratio of {slow[at_8] / quick[at_8]:.1f} against the survey's 3.3.",
    setup="640×480, 8 scales per octave, one thread of the computer that ran this page. The survey names neither its computer nor its image size, so we test the ratio, and accept 2.5 or more.",
    holds=slow[at_8] / quick[at_8] >= 2.5,
    expect="reproduced",
)

# %% [markdown]
# The factor $m$ in $m\,n^2/\ln 4$ invites the thought that the saving is $m$, about ten. But that
# forgets both the $\ln 4$ and the fast pyramid's own $\tfrac43$, which together nearly halve it.
#
# The clock need not agree with the formula, which leaves out two costs. The exact pyramid must resize
# the *image* for each level, which raises the saving. The fast one must resize the *channels*, which
# lowers it. That second cost is small only because a map of cells has 16 times fewer entries than one
# of pixels. Exercise 1 works out where it ends.
#
# ## Other channels, and a failure
#
# Nothing in the method is special to ACF. Pass any shift-invariant function as `features`, and the
# library estimates its $\lambda$ from the image's first two octaves. We try local contrast, the
# standard deviation within 5×5 pixels, beside the built-in types. Then we try them all on a picture
# with a preferred scale: rings that get ever finer.


# %%
def local_contrast(rgb):
    grey = as_grey(rgb)
    return np.sqrt(
        abs(
            ndimage.uniform_filter(grey**2, 5)
            - ndimage.uniform_filter(grey, 5) ** 2
        )
    )


def half_octave(photo, features):
    """The exact and the approximated level at s = 0.71."""
    options = {
        "features": features,
        "per_octave": 2,
        "min_size": np.divide(photo.shape[:2], 2),
    }
    return [
        pyramid.feature_pyramid(photo, fast=f, **options).levels[1]
        for f in (False, True)
    ]


y, x = np.indices((480, 640))
rings = 0.5 + 0.5 * np.cos(np.pi * ((x - 320) ** 2 + (y - 240) ** 2) / 1200)
kinds = {
    "ACF": "acf",
    "HOG": "fhog",
    "local contrast": local_contrast,
    "raw gradient": "gradient",
}
results = {
    name: [half_octave(p, kind) for p in (image, rings)]
    for name, kind in kinds.items()
}

# %% tags=["hide-input"]
# Figure: the failure
misses = {
    name: [relative_error(guess, truth) for truth, guess in pair]
    for name, pair in results.items()
}
assert all(
    on_rings > on_photo
    for name, (on_photo, on_rings) in misses.items()
    if name in ("ACF", "raw gradient")
)
assert misses["local contrast"][1] < 1.1 * misses["local contrast"][0]
assert misses["ACF"][0] == min(on_photo for on_photo, _ in misses.values())
table(
    ["Error at s = 0.71", "Photograph", "Rings"],
    [[name, f"{a:.0%}", f"{b:.0%}"] for name, (a, b) in misses.items()],
)
truth, guess = (
    ndimage.uniform_filter(level[..., 0], 9) for level in results["raw gradient"][1]
)
figure, axes = subplots(1, 3, height=2.15)
picture(axes[0], rings[240:, 320:], "rings (a quarter)")
picture(axes[1], truth[170:, 226:], "exact", vmin=0, vmax=0.6)
picture(axes[2], guess[170:, 226:], "approximated", vmin=0, vmax=0.6)
show(
    figure,
    caption="The raw gradient of the rings at s = 0.71, smoothed for display. Shrinking the image washes out the finest rings, at the lower right. Shrinking the gradient map cannot know that, and makes them the brightest.",
    alt="Concentric rings that get finer outwards, their exact gradient map, which levels off outwards, and the approximation, which keeps growing.",
)

# %% [markdown]
# The rings hurt every channel type except local contrast.
# On the photograph, ACF's channels are the easiest of these to guess, because they are pooled and blurred until little
# depends on the exact pixel grid. HOG is sharper, and [chapter 19](19_open_questions.ipynb) finds out
# what that costs.
#
# ## Your own photograph
#
# Compare a portrait with a brick wall or a striped shirt.


# %% tags=["hide-input"]
# Upload or name a photograph
def draw_own(photo):
    rgb = read_image(photo)
    if min(rgb.shape[:2]) < 32:
        raise ValueError("The photograph must be at least 32 pixels on each side.")
    truth, guess = (level[..., 3] for level in half_octave(rgb, "acf"))
    figure, axes = subplots(1, 2)
    picture(axes[0], truth, "exact magnitude at s = 0.71", vmin=0, vmax=1.3)
    picture(
        axes[1],
        guess,
        f"approximated: {relative_error(guess, truth):.1%} off",
        vmin=0,
        vmax=1.3,
    )
    return figure


upload(
    draw_own,
    alt="Your photograph's exact and approximated gradient channel.",
    photo=".png,.jpg,.jpeg,.tif,.webp",
)

# %% [markdown]
# ## Exercises
#
# ### Exercise 1 (derive): guessing is not free
#
# Suppose that an approximated level costs a fraction $\rho$ of what computing it would. Find the
# saving as a function of $m$ and $\rho$. What is its limit for large $m$?

# %% tags=["remove-input"]
# The check for exercise 1
exercise_1 = Exercise(
    given=(np.array([1, 8, 12]), np.array([0.5, 0, 0.1])),
    expected=[1, 4.71391, 4.33151],
    rtol=1e-3,
    hint="The computed levels cost 4/3. All the others cost ρ times what is left of the exact pyramid's sum.",
)


# %%
def saving(m, rho):
    return ...


exercise_1.check(saving)

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# With $T = 1/(1 - 4^{-1/m})$ for the exact pyramid, the fast one costs $\tfrac43 + \rho\,(T - \tfrac43)$.
# The saving is $T$ over that, and tends to $1/\rho$ however many levels there are.
#
# </details>

# %% tags=["solution"]
# Solution
exercise_1.confirm(lambda m, rho: 1 / (rho + (1 - rho) / predicted_saving(m)))

# %% [markdown]
# ### Exercise 2 (implement): which level to start from
#
# Given the scales of some levels, all at most 1, return for each the nearest of
# $1, \tfrac12, \tfrac14, \dots$ "Nearest" is meant on a logarithmic axis, like the power law.

# %% tags=["remove-input"]
# The check for exercise 2
exercise_2 = Exercise(
    given=(np.array([1, 0.72, 0.7, 0.36, 0.2]),),
    expected=[1, 1, 0.5, 0.5, 0.25],
    hint="Round log₂ s, not s: 0.72 is nearer to 1 than to 0.5 as a ratio.",
)


# %%
def nearest_octave(scales):
    return ...


exercise_2.check(nearest_octave)

# %% tags=["solution"]
# Solution
exercise_2.confirm(lambda scales: 2 ** np.round(np.log2(scales)))

# %% [markdown]
# ### Exercise 3 (explore): the best λ for a noisy street
#
# `level_errors(street, exponents=λ)[1]` lists the magnitude's error at each level. Find the $\lambda$
# that minimises its mean for this street frame with sensor noise added, to within 0.05. Why is it not
# 0.116, and how much does that cost?

# %% tags=["remove-input"]
# The check for exercise 3
street = street_frames()[600] / 255
street = (street + np.random.default_rng(0).normal(0, 0.1, street.shape)).clip(0, 1)
tried = np.arange(-0.3, 0.3, 0.02)
street_errors = [
    np.mean(level_errors(street, exponents=value)[1]) for value in tried
]
exercise_3 = Exercise(
    expected=tried[np.argmin(street_errors)],
    atol=0.05,
    hint="Try values from −0.3 to 0.3 and plot the mean error.",
)

# %%
# `street` is the noisy frame
best_exponent = ...
exercise_3.check(best_exponent)

# %% tags=["solution"]
# Solution
mean_errors = {
    value: np.mean(level_errors(street, exponents=value)[1])
    for value in np.arange(-0.25, 0.25, 0.025)
}
found = min(mean_errors, key=mean_errors.get)
exercise_3.confirm(found)
assert abs(found - 0.116) > 0.07
say(
    f"λ ≈ {found:.2f} gives {mean_errors[found]:.1%}, against {np.mean(level_errors(street)[1]):.1%} for the default. Shrinking averages noise away, which lowers λ."
)

# %% [markdown]
# ## Takeaways
#
# - The fast pyramid computes channels once per octave, and resizes and rescales them for the levels
#   between: `pyramid.feature_pyramid`, with `fast=False` for the exact one.
# - The guess is best for smooth, pooled channels, and worst halfway between octaves or where the
#   image has fine periodic detail.
# - By the survey's own formula the saving is five to seven times, which is worth having but is not ten.
#
# [Chapter 17](17_acf_detector.ipynb) puts a detector on top, and asks whether it notices.
