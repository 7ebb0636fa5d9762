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
# # 15. Channels and the power law
#
# Shrink a photograph to half its size. Its average colour stays as it was. What happens to its
# average *edge strength*? Fine texture is averaged away, which weakens it, while the edges that
# survive are packed into fewer pixels, which strengthens it. You might expect the balance to depend
# on the picture. It does, but far less than you would think, and the next chapter turns that regularity into a fast detector.
#
# **You need** NumPy, and a straight-line fit by least squares; nothing from the earlier chapters.
# **Time:** 35 minutes. **Paper:** Yang, §II-B, eqs. (5) to (7), which report the work of Dollár,
# Appel, Belongie and Perona (2014).

# %%
import numpy as np

from sparsebook import pyramid
from sparsebook.datasets.photos import natural_photos, street_frames
from sparsebook.images import as_grey, full_scale, read_image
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
from sparsebook.teaching.pictures import log_ticks, picture

rng = np.random.default_rng(0)
# eight photographs that come with scikit-image and scikit-learn
photos = natural_photos()

# %% [markdown]
# ## One picture, ten channels
#
# A **channel** is a map $C = \Omega(I)$ of an image $I$ that keeps its layout: shift the image and
# the map shifts with it. The function $\Omega$ is then called *shift invariant*. The brightness is a
# channel, and so is the length of its gradient,
#
# $$
# M = \sqrt{(\partial I/\partial x)^2 + (\partial I/\partial y)^2},
# $$
#
# where a derivative is half the difference between a pixel's two neighbours.


# %%
def magnitude(image):
    down, across = np.gradient(image)
    return np.hypot(down, across)


grey = as_grey(photos["astronaut"])
assert np.allclose(magnitude(grey), pyramid.gradient_magnitude(grey), atol=1e-6)

# %% [markdown]
# The detector of [chapter 17](17_acf_detector.ipynb) uses ten channels, which it calls *aggregated
# channel features* (ACF). Three are colours: the lightness L and the hues U and V. One is $M$,
# divided by its mean over the surrounding 11×11 pixels, so that an edge in shadow counts about as
# much as one in sunlight. The last six split that normalised $M$ by the direction of the gradient,
# in steps of 30°. Each channel is then averaged over *cells* of 4×4 pixels.

# %%
walkers = pyramid.resize(street_frames()[600][150:390, 420:720], (480, 600)) / 255
C = pyramid.channels(walkers)
assert C.shape == (480 // 4, 600 // 4, 10)
# the directions add up to M
assert np.allclose(C[..., 4:].sum(axis=2), C[..., 3], atol=1e-5)

# %% tags=["hide-input"]
# Figure: the ten channels
figure, axes = subplots(3, 4, height=4.9)
picture(axes[0, 0], walkers.clip(0, 1), "image")
for k, ax in enumerate([*axes[0, 1:], *axes[1], *axes[2, 1:]]):
    picture(ax, C[..., k], pyramid.CHANNEL_NAMES[k], vmax=0.8 if k > 3 else None)
axes[2, 0].set_axis_off()
show(
    figure,
    caption="The ten channels of a street scene. A gradient at 0° points across the picture, so that channel lights up on upright edges such as legs and posts. The frame is from OpenCV's sample video (Apache 2.0 and BSD; apparently PETS 2009, University of Reading).",
    alt="A street scene with pedestrians, and ten grey maps of it: three colours, the gradient magnitude and six gradient directions.",
)

# %% [markdown]
# The channels depend on one another, and a detector computes them at dozens of image sizes. This
# is the survey's second *overcomplete* representation: far more numbers than the picture needs,
# so that simple rules can read off what matters. The price is computing them all.
#
# ## Shrink the picture
#
# Write $I_s$ for the image resized by the factor $s$, with $h_s \times w_s$ pixels. Each new pixel
# is the average of the area that it covers. The survey sums up a channel function by the mean of
# its output over the rows $i$, the columns $j$ and its $K$ channels $k$:
#
# $$
# f_\Omega(I_s) = \frac{1}{h_s w_s K} \sum_{ijk} C_s(i, j, k), \qquad C_s = \Omega(I_s). \tag{5}
# $$
#
# Our question is how the ratio $f_\Omega(I_s) / f_\Omega(I)$ depends on $s$.


# %%
def shrink(image, s):
    return pyramid.resize(
        image, np.floor(np.multiply(image.shape[:2], s) + 0.5).astype(int)
    )


def ratio(image, s):
    return magnitude(shrink(image, s)).mean() / magnitude(image).mean()


# %% [markdown]
# Take two extremes and a photograph: a disc, which is one clean edge, and white noise, which is
# all texture. **Predict** whether each ratio rises or falls as the picture shrinks, then move the
# slider.

# %% tags=["hide-input"]
# Figure: three pictures and their gradients
y, x = np.indices((512, 512))
trio = {
    "disc": 1.0 * (np.hypot(x - 256, y - 256) < 170),
    "photograph": grey,
    "noise": rng.random((512, 512)),
}


original = {name: magnitude(image).mean() for name, image in trio.items()}


def draw_trio(s):
    figure, axes = subplots(2, 3, height=4.2)
    for (name, image), (top, bottom) in zip(trio.items(), axes.T, strict=True):
        small = shrink(image, s)
        slopes = magnitude(small)
        picture(top, small, name, vmin=0, vmax=1, interpolation="nearest")
        title = f"mean gradient × {slopes.mean() / original[name]:.2f}"
        picture(bottom, slopes, title, vmin=0, vmax=0.3, interpolation="nearest")
    return figure


explore(
    draw_trio,
    s=Slider("Scale s", 2 ** (-np.arange(9) / 2), start=0.25),
    caption="Each picture at scale s, drawn at one size, above its gradient magnitude. The disc's edge takes up a growing share of the pixels, the noise fades, and the photograph does some of each.",
    alt="A disc, a portrait of an astronaut and white noise, each above its gradient magnitude.",
)

# %% tags=["remove-input"]
# What the slider shows
disc, photo, noise = (ratio(image, 1 / 4) for image in trio.values())
assert (
    abs(disc / 4 - 1) < 0.1
    and abs(noise * 4 - 1) < 0.1
    and noise < 1 < photo < disc
)
say(rf"""
At $s = 1/4$ the disc's ratio is {disc:.2f}, close to $1/s$. Its outline has $s$ times as many
pixels, each as steep as before, in an image with $s^2$ times as many. The noise's ratio is
{noise:.2f}, close to $s$: a new pixel averages $1/s^2$ independent ones, which multiplies their
standard deviation by $s$. Both ratios are **powers of the scale**, $s^{{-\lambda}}$, with
$\lambda = 1$ and $\lambda = -1$. The photograph lies between them, at {photo:.2f}.
""")

# %% [markdown]
# ## The power law
#
# Why should photographs obey a power law too? Because a collection of them has no preferred scale:
# for each tree taken from ten metres, there is another taken from twenty. If so, the expected
# value $E[\phi]$ of a statistic $\phi$ changes by a factor that depends only on the *ratio* of two
# scales, $r(s_1/s_2)$. Zooming twice must then give $r(ab) = r(a)\,r(b)$, and the only continuous
# functions that do so are powers. This is Ruderman and Bialek's law:
#
# $$
# E[\phi(I_{s_1})] \,/\, E[\phi(I_{s_2})] = (s_1/s_2)^{-\lambda_\phi}. \tag{6}
# $$
#
# A detector sees one image, not a collection. But one image is a collection of patches, and
# $f_\Omega$ is an average over them, so the law should hold for it up to some deviation $\epsilon$:
#
# $$
# f_\Omega(I_{s_1}) \,/\, f_\Omega(I_{s_2}) = (s_1/s_2)^{-\lambda_\Omega} + \epsilon. \tag{7}
# $$
#
# To estimate $\lambda_\Omega$, set $s_2 = 1$ and average the ratio over images. Call that $\mu_s$.
# Then $\log_2 \mu_s$ against $-\log_2 s$ should be a straight line of slope $\lambda_\Omega$. We let
# the line have an intercept, as Dollár et al. do and the survey omits to say, and we use eight
# scales to each *octave*, or halving of the size.

# %%
scales = 2 ** (-np.arange(1, 25) / 8)
mu = np.mean(
    [[ratio(image, s) for s in scales] for image in map(as_grey, photos.values())],
    axis=0,
)
slope, intercept = np.polyfit(-np.log2(scales), np.log2(mu), 1)

laws = {
    "raw gradient": pyramid.fit_power_law(photos.values(), features="gradient"),
    "ACF gradients": pyramid.fit_power_law(photos.values(), features="acf"),
    "HOG": pyramid.fit_power_law(photos.values(), features="fhog"),
}
assert np.isclose(laws["raw gradient"].exponent, slope, atol=1e-4)

# %% [markdown]
# The library agrees, so we use it for two more channel types: the seven gradient channels of ACF,
# and histograms of oriented gradients (HOG), which [chapter 18](18_icf_dpm_table.ipynb) builds on.


# %% tags=["hide-input"]
# Figure: the fits
def plot_law(ax, law, title):
    ax.plot(law.scales, law.ratios.T, color=PALETTE["grey"], lw=0.7, alpha=0.6)
    ax.plot(
        law.scales,
        law.ratios.mean(axis=0),
        "o",
        ms=3.5,
        color=PALETTE["blue"],
        label="mean",
    )
    ax.plot(
        law.scales,
        law.intercept * law.scales**-law.exponent,
        color=PALETTE["red"],
        lw=1.3,
        label="fit",
    )
    log_ticks(ax, x=[1, 0.5, 0.25, 0.125], y=[0.5, 1, 2, 4])
    ax.set(
        title=f"{title}, λ = {law.exponent:.2f}",
        xlabel="Scale s",
        xlim=(1.05, 0.115),
    )


figure, axes = subplots(1, 3, sharey=True)
for ax, (name, law) in zip(axes, laws.items(), strict=True):
    plot_law(ax, law, name)
axes[0].set(ylabel="Ratio to scale 1", ylim=(0.5, 4.2))
axes[2].legend()
show(
    figure,
    caption="On logarithmic axes a power law is a straight line. The mean of eight photographs (dots) follows one closely, while single photographs (grey) fan out as the scale moves away from 1.",
    alt="Three log-log plots of ratio against scale, each with eight grey curves, their mean and a fitted line.",
)

# %% tags=["remove-input"]
# The claims of §II-B
bias = {
    name: abs(law.deviations.mean(axis=0) / law.ratios.mean(axis=0)).max()
    for name, law in laws.items()
}
scatter = {name: law.deviations.std(axis=0, ddof=1) for name, law in laws.items()}
table(
    [
        "Channels",
        "λ",
        "λ of single photos",
        "Worst error of the mean",
        "Spread of ε, half an octave",
        "Three octaves",
    ],
    [
        [
            name,
            f"{law.exponent:.3f}",
            spread(law.image_exponents),
            f"{bias[name]:.1%}",
            f"{scatter[name][3]:.3f}",
            f"{scatter[name][-1]:.3f}",
        ]
        for name, law in laws.items()
    ],
)
forced = {}
for name, law in laws.items():
    mean, log_scales = law.ratios.mean(axis=0), np.log(law.scales)
    through_one = law.scales ** (
        log_scales @ np.log(mean) / (log_scales @ log_scales)
    )
    forced[name] = abs(through_one / mean - 1).max()
say(f"""
The intercept matters. Any resampling blurs a little, so the line starts below 1: at
{laws["raw gradient"].intercept:.2f} for the raw gradient. The errors in this table are measured from that line.
""")
claim(
    "yang",
    "§II-B, eqs. (6) and (7)",
    reported="Averaged over images, gradient histograms and HOG follow a power law in the scale, with a really small expected error.",
    measured="Over three octaves the mean ratio is never further from the fitted law than "
    + ", ".join(f"{bias[name]:.1%} ({name})" for name in laws)
    + ". Without an intercept, as eq. (7) is printed, the errors are "
    + ", ".join(f"{value:.1%}" for value in forced.values())
    + ".",
    setup="The verdict is for the fit with an intercept, which is Dollár's. Eight bundled photographs and 24 scales; 'really small' taken as under 5%. Chapter 19 repeats this on 180 images.",
    holds=max(bias.values()) < 0.05,
    expect="reproduced",
)
claim(
    "yang",
    "§II-B, eq. (7)",
    reported="The deviation of individual images is relatively small when the change of scale is small.",
    measured="At half an octave, the standard deviation of ε is "
    + ", ".join(f"{scatter[name][3]:.3f} ({name})" for name in laws)
    + ". It grows with the distance.",
    setup="The same photographs; 'small' taken as under 0.1 at half an octave. The normalised channels, which detectors use, pass; the raw gradient does not.",
    holds=all(s[3] < min(0.1, s[-1]) for s in scatter.values()),
    partly=all(
        scatter[name][3] < min(0.1, scatter[name][-1])
        for name in ("ACF gradients", "HOG")
    ),
    expect="partly",
)
colour = pyramid.fit_power_law(photos.values(), select=slice(3)).exponent
assert (
    abs(colour) < 0.001
    and laws["raw gradient"].exponent > 2 * laws["ACF gradients"].exponent > 0
)
say(f"""
Each channel type has its own λ. For the colours it is {abs(colour):.3f}, because averaging areas keeps
the mean. Normalising the gradient by its neighbourhood cancels most of the raw gradient's growth,
from λ = {laws["raw gradient"].exponent:.2f} to {laws["ACF gradients"].exponent:.2f}. The column to
remember is the one for **half an octave**: the fast pyramid will seldom reach further than that.
""")

# %% [markdown]
# ## How small a picture?
#
# The step from (6) to (7) relied on averaging many patches. A detector, though, looks through a
# window about 100 pixels tall. We cut the photographs into tiles and measure the ratio of each tile
# alone, at half an octave.


# %%
def tile_ratios(image, side):
    corners = np.ndindex(image.shape[0] // side, image.shape[1] // side)
    tiles = (image[r * side :, c * side :][:side, :side] for r, c in corners)
    return pyramid.fit_power_law(tiles, scales=[2**-0.5, 0.5]).ratios[:, 0]


sides = [32, 64, 128, 256]
by_side = [
    np.concatenate([tile_ratios(photo, side) for photo in photos.values()])
    for side in sides
]

# %% tags=["hide-input"]
# Figure: tiles
figure, ax = subplots(height=2.6)
ax.boxplot(
    by_side,
    tick_labels=sides,
    whis=(5, 95),
    showfliers=False,
    medianprops={"color": PALETTE["red"]},
)
ax.set(xlabel="Side of the tile (pixels)", ylabel="Ratio at s = 0.71")
widths = [np.ptp(np.quantile(ratios, [0.05, 0.95])) for ratios in by_side]
assert widths[0] > 1.3 * widths[-1]
show(
    figure,
    caption=f"ACF's gradient channels in single tiles; the whiskers span 90% of them. That span is {widths[0]:.2f} for the smallest tiles and {widths[-1]:.2f} for the largest. The law is about averages, and a small tile is a poor average.",
    alt="Four box plots of the ratio, narrowing as the tile grows from 32 to 256 pixels.",
)

# %% [markdown]
# ## Where it fails
#
# The argument for (6) assumed that the picture has no preferred scale. Break that assumption and the
# law goes with it. **Predict** the curve for stripes with a period of 8 pixels: what is left of them
# at $s = 1/4$? And what should *enlarging* a photograph do, given that it adds no detail?

# %% tags=["hide-input"]
# Figure: pictures that break the law
cases = {
    "photograph": grey,
    "photograph with sensor noise": (grey + rng.normal(0, 0.08, grey.shape)).clip(
        0, 1
    ),
    "white noise": trio["noise"],
    "stripes": 0.5 + 0.5 * np.sin(2 * np.pi * (x + 0.5) / 8),
    "blurred photograph": pyramid.resize(shrink(grey, 1 / 8), grey.shape),
}
wide = 2 ** (np.arange(6, -8, -1) / 4)
curves = {
    name: pyramid.fit_power_law(
        [image[:256, 128:384]], features="gradient", scales=wide
    ).ratios[0]
    for name, image in cases.items()
}
natural = laws["raw gradient"].exponent


def draw_case(name):
    figure, (left, right) = subplots(1, 2, width_ratios=[2, 3])
    picture(left, cases[name][48:176, 160:288], "detail", vmin=0, vmax=1)
    right.axvspan(1, 3, color=PALETTE["grey"], alpha=0.12, label="enlarged")
    right.plot(
        wide,
        wide**-natural,
        color=PALETTE["red"],
        label=f"natural law, λ = {natural:.2f}",
    )
    right.plot(
        wide,
        curves[name],
        "o-",
        ms=3.5,
        color=PALETTE["blue"],
        label="this picture",
    )
    log_ticks(right, x=[2, 1, 0.5, 0.25], y=[0.25, 0.5, 1, 2, 4])
    right.set(
        xlim=(3, 0.25),
        ylim=(0.2, 6),
        xlabel="Scale s",
        ylabel="Raw gradient, ratio to scale 1",
    )
    right.legend(loc="upper left", fontsize=9)
    return figure


explore(
    draw_case,
    name=Slider("Picture", cases, start="stripes"),
    caption="One picture's ratio against the law fitted to photographs. Stripes follow it by chance, then collapse as their period nears two pixels. Noise falls, blur rises too steeply, and every picture leaves the law when it is enlarged.",
    alt="A detail of the chosen picture beside a log-log plot of its gradient ratio and the natural power law.",
)

# %% tags=["remove-input"]
# What the slider shows
enlarging = pyramid.fit_power_law(
    [p[:256, :256] for p in photos.values()], features="gradient", scales=[2, 3, 4]
).exponent
half = {name: curve[wide == 0.5][0] for name, curve in curves.items()}
assert (
    enlarging > 1.8 * natural
    and half["photograph with sensor noise"]
    < 1
    < half["photograph"]
    < half["blurred photograph"]
)
assert curves["stripes"][-1] < 0.6 * curves["stripes"].max()
say(f"""
Noise has a preferred scale, the pixel: a little of it turns the photograph's ratio at $s = 1/2$ from
{half["photograph"]:.2f} to {half["photograph with sensor noise"]:.2f}. Stripes have their period: at $s = 1/4$ it is two pixels, and central differences see nothing. A blurred picture has the width of
its blur. **Enlarging** only stretches the slopes that are there, whereas a closer camera would have
found new detail. Between $s = 2$ and $4$ our photographs give λ = {enlarging:.2f}, nearer to the disc's 1
than to {natural:.2f}. A pyramid that goes above scale 1 must compute those octaves for itself.
""")

# %% [markdown]
# ## Your own photograph
#
# Try a landscape, a page of text and a picture taken in the dark. Which one strays furthest?


# %% tags=["hide-input"]
# Upload or name a photograph
def draw_own(photo):
    image = read_image(photo)
    image = shrink(image, min(1, 1500 / max(image.shape))) / full_scale(image)
    figure, (left, right) = subplots(1, 2)
    picture(left, image.clip(0, 1))
    plot_law(right, pyramid.fit_power_law([image]), "ACF gradients")
    return figure


upload(
    draw_own,
    alt="Your photograph beside its power-law fit.",
    photo=".png,.jpg,.jpeg,.tif,.webp",
)

# %% [markdown]
# ## Exercises
#
# ### Exercise 1 (derive): λ from the spectrum
#
# A random image has a power spectrum proportional to $1/|\nu|^\eta$ at the spatial frequency $\nu$,
# with $\eta < 4$. Model shrinking by $s$ as removing the frequencies above $s\,\nu_{\max}$, and the
# gradient as multiplying each amplitude by $|\nu|$. Find $\lambda$ for the root-mean-square gradient
# per *new* pixel. Check it against white noise, where $\eta = 0$.

# %% tags=["remove-input"]
# The check for exercise 1
exercise_1 = Exercise(
    given=(np.array([0.0, 2.0, 2.8]),),
    expected=[-1, 0, 0.4],
    hint="Integrate ν² ν^(-η) over a disc in the plane of frequencies. A new pixel is 1/s old ones wide.",
)


# %%
def exponent(eta):
    return ...


exercise_1.check(exponent)

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The mean squared gradient per old pixel is proportional to
# $\int_0^{s\nu_{\max}} \nu^2\, \nu^{-\eta}\, 2\pi\nu \,d\nu \propto s^{4-\eta}$. A new pixel is $1/s$
# times as wide, so slopes per new pixel are $1/s$ times as large and their squares scale as
# $s^{2-\eta}$. The root is $s^{-\lambda}$ with $\lambda = \eta/2 - 1$. White noise gives $-1$.
#
# </details>

# %% tags=["solution"]
# Solution
exercise_1.confirm(lambda eta: eta / 2 - 1)

# %% [markdown]
# ### Exercise 2 (implement): a channel of your own
#
# Write the channel $|\nabla^2 I|$ for a grey image: the absolute value of the sum of a pixel's four
# neighbours minus four times the pixel. Repeat the border pixels, so that the map keeps the image's
# shape. Then fit its λ with
# `pyramid.fit_power_law(photos.values(), features=lambda rgb: laplacian(as_grey(rgb)))`.

# %% tags=["remove-input"]
# The check for exercise 2
exercise_2 = Exercise(
    given=(np.array([[0.0, 0, 0, 1], [0, 1, 0, 0], [0, 0, 0, 0]]),),
    expected=[[0, 1, 1, 2], [1, 4, 1, 1], [0, 1, 0, 0]],
    hint="np.pad(image, 1, mode='edge') gives every pixel four neighbours. Take the absolute value last.",
)


# %%
def laplacian(image):
    return ...


exercise_2.check(laplacian)


# %% tags=["solution"]
# Solution
def solved_laplacian(image):
    p = np.pad(image, 1, mode="edge")
    return abs(p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * image)


exercise_2.confirm(solved_laplacian)
own = pyramid.fit_power_law(
    photos.values(), features=lambda rgb: solved_laplacian(as_grey(rgb))
)
say(
    f"Its λ is {own.exponent:.2f}. Without the absolute value, the mean would be zero at every scale."
)

# %% [markdown]
# ### Exercise 3 (explore): how much noise cancels the law?
#
# Add Gaussian noise of standard deviation $\sigma$ to `grey`. Find a $\sigma$ at which
# `ratio(noisy, 0.5)` is 1 to within 0.05, so that halving the picture leaves its mean gradient alone.

# %% tags=["remove-input"]
# The check for exercise 3
grain = rng.standard_normal(grey.shape)
exercise_3 = Exercise(
    accept=lambda sigma, image=grey, grain=grain: (
        abs(ratio(image + sigma * grain, 0.5) - 1) < 0.05
    ),
    hint="The ratio falls as σ grows. Try values between 0.01 and 0.1.",
)

# %%
sigma = ...
exercise_3.check(sigma)

# %% tags=["solution"]
# Solution
tried = np.arange(0.01, 0.1, 0.005)
balanced = min(tried, key=lambda sigma: abs(ratio(grey + sigma * grain, 0.5) - 1))
exercise_3.confirm(balanced)
say(
    f"σ ≈ {balanced:.3f}, or {255 * balanced:.0f} grey levels of 255. A λ fitted by day need not hold at night."
)

# %% [markdown]
# ## Takeaways
#
# - A channel is a shift-invariant map of an image. `pyramid.channels` computes the ten of ACF.
# - When a photograph shrinks by $s$, a channel's mean is multiplied by about $s^{-\lambda}$, and
#   `pyramid.fit_power_law` finds $\lambda$.
# - The law is tight for many images, good for one image within half an octave, and loose for a
#   small patch. Noise, blur and enlargement change λ, and periodic texture breaks the law altogether.
#
# If we can predict a channel at another scale, why compute it there?
# [Chapter 16](16_fast_pyramid.ipynb) stops doing so.
