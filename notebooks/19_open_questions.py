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
# # 19. The open questions
#
# The survey closes with a doubt about λ, which chapter 13 took up, and three about detection.
# The part model loses accuracy under the fast pyramid: at which
# scales? The power law was checked on easy photographs: does it hold in clutter? And the miss rate is one
# number: what does it hide? We now have the tools to answer all three, and then to look back over the book.
#
# **You need** chapters [15](15_power_law.ipynb) to [18](18_icf_dpm_table.ipynb). **Time:** 45 minutes.
# **Paper:** Yang, §V, and the VOC figures of §IV-B.

# %%
import numpy as np

from sparsebook import detection, experiments, pyramid
from sparsebook.datasets.photos import natural_photos, street_frames
from sparsebook.images import read_image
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
from sparsebook.teaching.pictures import (
    DETECTOR_COLOURS,
    log_ticks,
    outline,
    picture,
)

rng = np.random.default_rng(0)
photos = natural_photos()
street = pyramid.resize(street_frames()[600], (864, 1152)).round().astype(np.uint8)

# %% [markdown]
# ## 1. Which scales cost DPM its accuracy?
#
# On the PASCAL VOC benchmark, the survey reports that the fast pyramid lowers DPM's mean average precision
# (chapter 17's measure, averaged over 20 kinds of object) from 26.6 to 24.5, and asks which scales are to blame. Start with a suspect. HOG is computed in two steps:
# gradients *vote* into a histogram for each cell, and the histogram is then *normalised*. The survey's recipe
# resizes the finished features. Take two neighbouring cells, each with one clean edge, and a new cell that
# falls halfway between them.


# %%
def normalised(votes):
    return votes / np.linalg.norm(votes)


strong, faint = np.array([10.0, 0]), np.array([0, 1.0])  # votes for two directions
exact = normalised((strong + faint) / 2)  # pool the votes, then normalise
guess = (normalised(strong) + normalised(faint)) / 2  # normalise, then pool
print(f"exact {exact.round(2)}, guess {guess.round(2)}")

# %% [markdown]
# The guess has lost contrast: its length is below 1, and it makes the faint edge the equal of the strong one. The
# power law can restore a mean, but not this. A template's score is linear in the features, so duller
# features give lower scores, and only on the approximated levels. We measure a level's *contrast* as the
# standard deviation of its direction features, relative to the exact level's.
#
# The diagnosis suggests a cure. Approximate the *votes*, which do average properly, from cells of half the
# size so that the result stays sharp, and normalise each level afterwards. The library calls the survey's
# way `"fhog"` and this one `"fhog_late"`. **Predict** how each compares with its exact level.


# %%
def hog_levels(image):
    choices = [
        (kind, fast) for kind in ("fhog", "fhog_late") for fast in (False, True)
    ]
    return {
        (kind, fast): pyramid.feature_pyramid(
            image, features=kind, fast=fast
        ).levels[:9]
        for kind, fast in choices
    }


pyramids = hog_levels(street[220:620, 760:1120])


def level_error(kind, k):
    truth, approximation = pyramids[kind, False][k], pyramids[kind, True][k]
    return np.linalg.norm(approximation - truth) / np.linalg.norm(truth)


def contrast(levels, kind, k):
    """The spread of the approximated direction features, relative to that of the exact ones."""
    return (
        levels[kind, True][k][..., :27].std()
        / levels[kind, False][k][..., :27].std()
    )


# %% tags=["hide-input"]
# Figure: HOG, exact and approximated
def draw_hog(k):
    figure, axes = subplots(1, 3, height=3.1)
    panels = {
        "exact": pyramids["fhog", False][k],
        f"survey's way: contrast {contrast(pyramids, 'fhog', k):.0%}": pyramids[
            "fhog", True
        ][k],
        f"late: contrast {contrast(pyramids, 'fhog_late', k):.0%}": pyramids[
            "fhog_late", True
        ][k],
    }
    for ax, (title, level) in zip(axes, panels.items(), strict=True):
        rows, columns = level.shape[:2]
        picture(
            ax,
            level[rows // 8 : rows * 5 // 8, columns // 10 : columns * 5 // 10, 18],
            title,
            vmin=0,
            vmax=0.4,
        )
    return figure


explore(
    draw_hog,
    k=Slider("Steps below scale 1", range(9), start=3),
    caption="HOG's feature for upright edges around a pedestrian, with the contrast of the whole level. Resizing the finished features greys them out, even one step from an exact level. Normalising late does not.",
    alt="Three coarse maps of a pedestrian's upright edges; the middle one has visibly less contrast.",
)

# %% tags=["remove-input"]
# Error is not the same as harm
errors = {
    kind: np.mean([level_error(kind, k) for k in range(1, 8)])
    for kind in ("fhog", "fhog_late")
}
contrasts = {
    kind: np.mean([contrast(pyramids, kind, k) for k in range(1, 8)])
    for kind in errors
}
assert (
    abs(errors["fhog"] - errors["fhog_late"]) < 0.05
    and contrasts["fhog"] < 0.92 < 0.96 < contrasts["fhog_late"]
)
say(f"""
By the measure of chapter 16 the cure does next to nothing: the relative error is {errors["fhog"]:.0%} before and
{errors["fhog_late"]:.0%} after. But the *kind* of error has changed. The survey's way keeps {contrasts["fhog"]:.0%} of the contrast,
a bias that adds up over a template's thousands of weights. The late way keeps {contrasts["fhog_late"]:.0%}, and what
error remains is scatter, which mostly cancels.
""")

# %% [markdown]
# Now the survey's question. We run one part model over INRIA's test set with an exact pyramid, and swap in
# the survey's approximation for one group of scales at a time. These are **stored results** of
# `sparsebook reproduce dpm-scales`.

# %% tags=["hide-input"]
# Figure: which approximated levels hurt
mixed = experiments.stored("dpm-scales")["results"]
rates = {
    name: 100 * result["log_average_miss_rate"] for name, result in mixed.items()
}
resamples = {
    name: 100 * np.array(result["resampled_log_average_miss_rate"])
    for name, result in mixed.items()
}
losses = {
    name: rate - rates["none"] for name, rate in rates.items() if name != "none"
}
noise = [(resamples[name] - resamples["none"]).std(ddof=1) for name in losses]
figure, ax = subplots(height=3.9)
places = np.array([0, 1.5, 2.5, 4, 5, 6.5, 7.5, 9, 10, 11.5])
ax.barh(
    places,
    list(losses.values()),
    xerr=noise,
    color=[PALETTE["black"], *[PALETTE["grey"]] * 8, DETECTOR_COLOURS["dpm"]],
)
ax.set_yticks(places, list(losses))
ax.axvline(0, color=PALETTE["black"], lw=0.8)
ax.invert_yaxis()
ax.set(
    xlabel=f"Rise in miss rate over the exact {rates['none']:.1f}% (points)",
    ylabel="What is approximated",
)
show(
    figure,
    caption="The cost of approximating finished HOG, split four ways into pairs of groups. The last row, with next to no bar, is the library's own fast pyramid. Error bars are standard deviations over resampled test images.",
    alt="A bar chart of the rise in miss rate for ten choices of approximated levels.",
)

# %% tags=["remove-input"]
# The first answer
near, far = (
    losses["1 or 2 steps from an exact level"],
    losses["3 or more steps from an exact level"],
)
small, large = losses["people under 200 pixels"], losses["people over 200 pixels"]
shrunk, enlarged = (
    losses["shrunk from a larger level"],
    losses["enlarged from a smaller level"],
)
cured = losses["all, normalised late"]
assert losses["parts only"] > 2 * losses["roots only"] and large > 2 * small
assert near + far < losses["all"] / 2 and cured < 2
say(f"""
**The levels that find large people, and the parts more than the roots.** Approximating everything costs {losses["all"]:.0f} points. The levels for
people over 200 pixels tall alone cost {large:.0f}, and those for smaller ones {small:.0f}; but INRIA also has more of the former. The
parts, which are the finer scale and hold most of the weights, cost {losses["parts only"]:.0f} and the roots {losses["roots only"]:.0f}. Levels shrunk from a larger
exact one cost {shrunk:.0f}, and those enlarged from a smaller one {enlarged:.0f}.

The distance from an exact level matters far less than you would guess. Approximating only the near levels costs {near:.0f} points, and
only the far ones {far:.0f}, because an exact level close by still finds the person. Approximate both, and just one level
per octave keeps its contrast. It outscores its neighbours even when its box is
the wrong size: the hits' mean overlap falls from {mixed["none"]["mean_overlap"]:.2f} to {mixed["all"]["mean_overlap"]:.2f}.

Normalising late comes within {abs(cured):.1f} points of the exact pyramid, so the shipped `dpm` and `hog` do that. (Our model was trained on
exact features. The survey's loss is far smaller, but on other data and by another measure.)
""")
claim(
    "yang",
    "§IV-B, DPM on VOC",
    reported="Across the 20 classes of PASCAL VOC, DPM's mean average precision is 26.6 with the exact pyramid and 24.5 with the fast one.",
    measured=f"Not on VOC. On INRIA the survey's approximation raises our part model's miss rate from {rates['none']:.1f}% to {rates['all']:.1f}%, a loss in the same direction.",
    setup="VOC was not available to us. 'sparsebook reproduce voc' runs the comparison, class by class, on your copy of it.",
    holds=None,
    expect="not testable here",
)

# %% [markdown]
# ## 2. Does the power law hold in clutter?
#
# INRIA's photographs are mostly of streets and parks. We fit the law of [chapter 15](15_power_law.ipynb) to
# sixty of them, to sixty of the Berkeley set's (BSDS) animals and landscapes, and to sixty of COCO's crowded
# kitchens, shops and playing fields. **Predict** which set strays furthest. These are **stored results** of
# `sparsebook reproduce power-law`.

# %% tags=["hide-input"]
# Figure: three sets side by side
laws = experiments.stored("power-law")["results"]
kinds = {"ACF gradients": "acf", "HOG": "fhog", "raw gradient": "gradient"}


def draw_sets(kind):
    figure, (left, right) = subplots(1, 2)
    for i, ((name, fits), colour) in enumerate(
        zip(laws.items(), ["blue", "green", "red"], strict=True)
    ):
        law, style = fits[kinds[kind]], {"color": PALETTE[colour]}
        left.plot(
            law["scales"],
            law["mean_ratio"],
            "o",
            ms=3,
            label=f"{name}, λ = {law['exponent']:.2f}",
            **style,
        )
        left.plot(
            law["scales"],
            law["intercept"] * np.array(law["scales"]) ** -law["exponent"],
            lw=1,
            **style,
        )
        right.plot(
            i + np.linspace(-0.25, 0.25, len(law["image_exponents"])),
            law["image_exponents"],
            ".",
            **style,
        )
    log_ticks(left, x=[1, 0.5, 0.25, 0.125], y=[1, 1.5, 2, 3])
    left.set(
        xlim=(1.05, 0.115),
        ylim=(0.8, 3.2),
        xlabel="Scale s",
        ylabel="Mean ratio to scale 1",
    )
    left.legend(loc="upper left")
    right.set_xticks(range(3), list(laws))
    right.set(ylim=(-0.35, 0.85), ylabel="λ of single images")
    return figure


explore(
    draw_sets,
    kind=Slider("Channels", kinds, start="ACF gradients"),
    caption="The power law on INRIA (Dalal and Triggs), BSDS (Martin et al.) and COCO (Lin et al.). Images within one set differ more than the sets differ from one another.",
    alt="Three nearly coincident straight lines on log-log axes, beside three clouds of exponents.",
)

# %% tags=["remove-input"]
# The second answer
acf_laws = {name: fits["acf"] for name, fits in laws.items()}
misfit = {
    name: abs(
        law["intercept"]
        * np.array(law["scales"]) ** -law["exponent"]
        / law["mean_ratio"]
        - 1
    ).max()
    for name, law in acf_laws.items()
}
table(
    [
        "ACF gradients",
        "λ of single images",
        "Worst error of the mean",
        "Spread of ε, half an octave",
    ],
    [
        [
            name,
            spread(law["image_exponents"], ".3f"),
            f"{misfit[name]:.1%}",
            f"{law['deviation'][3]:.3f}",
        ]
        for name, law in acf_laws.items()
    ],
)
for kind in kinds.values():
    assert np.std([fits[kind]["exponent"] for fits in laws.values()]) < min(
        np.std(fits[kind]["image_exponents"]) for fits in laws.values()
    )
assert misfit["COCO"] < 0.02 and acf_laws["COCO"]["deviation"][3] < 0.05
gap = np.ptp([law["exponent"] for law in acf_laws.values()])
say(f"""
**It holds.** The cluttered scenes follow their line to within {misfit["COCO"]:.1%}. The three exponents lie within
{gap:.2f} of one another, so borrowing another set's would change a level by at most {2 ** (gap / 2) - 1:.1%}. This
should not surprise us. The law rests on there being things of all sizes, and clutter supplies them. It was
the *simple* pictures of chapter 15, with one scale each, that broke it.
""")

# %% [markdown]
# ## 3. What does the miss rate hide?
#
# The survey suggests two other measures: overlap, and the ROC curve.
# The protocol calls a detection right if its overlap (IoU) with the true box is 0.5 or more. That is more
# lenient than it sounds. **Predict** how far a box can slip before it fails.

# %%
# one clear pedestrian will do as the true box
truth = detection.load().detect(street).boxes[0]


def slipped(shift, zoom):
    centre, half = (truth[:2] + truth[2:]) / 2, (truth[2:] - truth[:2]) / 2
    centre = centre + np.array([2 * shift * half[0], 0])
    return np.concatenate([centre - zoom * half, centre + zoom * half])


def iou(a, b):
    both = np.prod((np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(0))
    return both / (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - both)


assert np.isclose(
    iou(truth, slipped(0.2, 1.1)),
    detection.overlaps([truth], [slipped(0.2, 1.1)])[0, 0],
)


# %% tags=["hide-input"]
# Figure: what an overlap looks like
def draw_overlap(shift, zoom):
    box = slipped(shift / 100, zoom)
    left, top = (np.add(truth[:2], truth[2:]) / 2 - (170, 110)).clip(0).astype(int)
    figure, ax = subplots(height=3.0)
    verdict = "a hit" if iou(truth, box) >= 0.5 else "a miss and a false positive"
    picture(
        ax,
        street[top : top + 220, left : left + 340],
        f"IoU {iou(truth, box):.2f}: {verdict}",
    )
    outline(ax, [truth - (left, top, left, top)])
    outline(ax, [box - (left, top, left, top)], colour=PALETTE["red"], width=2.2)
    return figure


explore(
    draw_overlap,
    shift=Slider(
        "Shift, of the width", [0, 10, 20, 30, 40, 50], start=30, unit="%"
    ),
    zoom=Slider("Size", [0.6, 0.75, 1, 1.2, 1.4, 1.6], start=1, unit="×"),
    caption="The red box counts as a perfect answer until it is a third of a width to the side, or has twice or half the area. The frame is from OpenCV's sample video (Apache 2.0 and BSD).",
    alt="A pedestrian with a true box and a displaced box, and their overlap.",
)

# %% [markdown]
# So the miss rate says nothing of how *well* the boxes fit. We can ask for more overlap, and we can draw the
# survey's other suggestion, the **ROC curve**: the share of people found against the share of background
# *windows* accepted. That is the miss-rate curve again, with the false positives of an image divided by its
# number of windows.

# %% tags=["hide-input"]
# Figure: stricter overlaps, and ROC curves
stored = {name: experiments.stored(name)["results"] for name in DETECTOR_COLOURS}
fast_runs = {name: result["runs"][0]["fast"] for name, result in stored.items()}
overlaps = stored["acf"]["overlaps"]
figure, (left, right) = subplots(1, 2, height=3.6)
for name, run in fast_runs.items():
    left.plot(
        overlaps,
        100 * np.array(run["log_average_miss_rate_by_overlap"]),
        "o-",
        ms=3,
        color=DETECTOR_COLOURS[name],
        label=name,
    )
    right.plot(
        1e6 * np.array(stored[name]["fppi"]) / run["windows_per_image"],
        100 - 100 * np.array(run["miss_rate"]),
        color=DETECTOR_COLOURS[name],
    )
left.axvline(0.5, color=PALETTE["black"], lw=0.8, ls=":")
left.set(
    xlabel="Overlap required (IoU)",
    ylabel="Log-average miss rate (%)",
    ylim=(0, 102),
)
right.set(
    xlabel="False positives per million windows",
    ylabel="People found (%)",
    xlim=(0, 25),
    ylim=(0, 102),
)
figure.legend(
    loc="outside upper center", ncols=7, columnspacing=1, handlelength=1.2
)
show(
    figure,
    caption="Stored results on INRIA with the fast pyramid. Left: the benchmark reads these curves only at the dotted line. Right: the first 25 millionths of the ROC curve's horizontal axis, where everything happens.",
    alt="Seven curves of miss rate that rise steeply with the required overlap, beside seven ROC curves.",
)

# %% tags=["remove-input"]
# The third answer
by_overlap = {
    name: dict(
        zip(
            overlaps,
            100 * np.array(run["log_average_miss_rate_by_overlap"]),
            strict=True,
        )
    )
    for name, run in fast_runs.items()
}
table(
    [
        "",
        "Miss rate at IoU 0.5",
        "At 0.8",
        "Mean IoU of the hits",
        "Average precision",
    ],
    [
        [
            name,
            f"{by_overlap[name][0.5]:.1f}%",
            f"{by_overlap[name][0.8]:.1f}%",
            f"{run['mean_overlap']:.3f}",
            f"{run['average_precision']:.3f}",
        ]
        for name, run in fast_runs.items()
    ],
)
acf_runs = stored["acf"]["runs"]
hidden = {
    t: [
        100
        * (
            run["fast"]["log_average_miss_rate_by_overlap"][overlaps.index(t)]
            - run["exact"]["log_average_miss_rate_by_overlap"][overlaps.index(t)]
        )
        for run in acf_runs
    ]
    for t in (0.5, 0.8)
}
assert all((at[0.8] > 50) == (name != "refined") for name, at in by_overlap.items())
regression = {
    t: by_overlap["contrast"][t] - by_overlap["refined"][t] for t in hidden
}
assert regression[0.8] > 3 * regression[0.5] > 0
assert (
    by_overlap["dpm"][0.8] - by_overlap["acf"][0.8]
    > 3 * (by_overlap["dpm"][0.5] - by_overlap["acf"][0.5])
    > 0
)
assert (
    by_overlap["dpm"][0.5] < by_overlap["hog"][0.5]
    and 0 < by_overlap["dpm"][0.8] - by_overlap["hog"][0.8] < 3
)
icf_exact = stored["icf"]["runs"][0]["exact"]["log_average_miss_rate_by_overlap"]
icf_loss = {
    t: by_overlap["icf"][t] - 100 * icf_exact[overlaps.index(t)] for t in hidden
}
assert np.mean(hidden[0.8]) < 3 < icf_loss[0.8]
windows = {name: run["windows_per_image"] for name, run in fast_runs.items()}
say(f"""
**It hides the fit of the boxes.** At an overlap of 0.8 the log-average miss rate exceeds 50% for all but `refined`, the one
detector that corrects its boxes. Its network gains {regression[0.5]:.0f} points at 0.5 and {regression[0.8]:.0f} at 0.8. The ranking
changes too. DPM is within {by_overlap["dpm"][0.5] - by_overlap["acf"][0.5]:.1f} points of ACF at 0.5, but {by_overlap["dpm"][0.8] - by_overlap["acf"][0.8]:.0f} behind at 0.8, about level with the rigid HOG
template. Both step 8 pixels to ACF's 4, which probably explains why both trail it.

It can also hide some of the fast pyramid's cost. For ACF that is {spread(hidden[0.5], ".1f")} points at 0.5 and
{spread(hidden[0.8], ".1f")} at 0.8, over three seeds. But ICF loses {icf_loss[0.5]:.1f} points at 0.5 and {icf_loss[0.8]:.1f} at 0.8 (one seed).

The ROC curve adds less than the survey hopes. Drawn in full, it would hug the top left corner for every
detector. It also depends on the window's step: ACF tries {windows["acf"] / windows["hog"]:.1f} times as many windows as HOG, so the
same false boxes give it a lower rate. That is why the benchmarks count false positives per image.
""")

# %% [markdown]
# ## Your own photograph
#
# How much does late normalisation gain on your picture?


# %% tags=["hide-input"]
# Upload or name a photograph
def draw_own(photo):
    image = read_image(photo)[:1500, :1500]
    if min(image.shape[:2]) < 96:
        raise ValueError("The photograph must be at least 96 pixels on each side.")
    if np.ptp(image, axis=(0, 1)).max() == 0:
        raise ValueError("The photograph is blank, so it has no contrast to keep.")
    levels = hog_levels(image)
    figure, ax = subplots()
    for kind in ("fhog", "fhog_late"):
        ax.plot(
            [
                100 * contrast(levels, kind, k)
                for k in range(len(levels[kind, True]))
            ],
            "o-",
            label=kind,
        )
    ax.set(xlabel="Steps below scale 1", ylabel="Contrast kept (%)")
    ax.legend()
    return figure


upload(
    draw_own,
    alt="The contrast of both HOG approximations on your photograph.",
    photo=".png,.jpg,.jpeg,.tif,.webp",
)

# %% [markdown]
# ## What the three methods share
#
# This book has coded covariances, located sounds and found pedestrians. Each time the plan was the same.
# Write down **far more candidates** than any one signal needs. Let the data pick **a few**. And since all
# those candidates are costly, find **structure** that spares you most of the work.
#
# | | Dictionaries of covariances | ℓ₁-SVD | Fast pyramid and ACF |
# |---|---|---|---|
# | The candidates | atoms, learned | steering vectors on a grid of angles | every place, scale and channel |
# | What picks a few | positivity, and not the penalty | an ℓ₁ penalty on rows | greedy boosting, then suppression |
# | The structure | few atoms are active at once | the snapshots span few dimensions | nearby scales look alike |
# | It fails when | a covariance is singular | sources are too many or too close | the picture has one preferred scale |
#
# The detector has no penalty on the number of features, yet in use it is as sparse as the other two. Count
# what it reads.

# %%
acf = detection.load("acf")
level = acf.window.pyramid(street).levels[0]
corners = rng.integers(0, np.subtract(level.shape[:2], acf.window.cells), (2000, 2))
running = acf.scorer.running_scores(
    np.array([level[r : r + 32, c : c + 16] for r, c in corners])
)
# each tree reads two features
reads = 2 * np.minimum(
    (np.minimum.accumulate(running, axis=1) > -1).sum(axis=1) + 1, 2048
)

# %% tags=["remove-input"]
# How few
assert reads.mean() < 0.02 * 5120
say(
    f"A window offers 5120 features. The median one is decided by {np.median(reads):.0f} of them, and the mean by {reads.mean():.0f}."
)

# %% [markdown]
# The likeness has a limit. Sparse coding and ℓ₁-SVD solve convex problems, and a duality gap *proves* each
# answer optimal. Nothing certifies a guessed level. Its only warrant is measurement, which is why this part
# of the book has done so much of it.
#
# ## Exercises
#
# ### Exercise 1 (derive): how far can a box slip?
#
# A box of the right size is shifted sideways by a fraction $u$ of its width. Find its IoU with the true box,
# and from that the largest $u$ that a required overlap $t$ allows.

# %% tags=["remove-input"]
# The check for exercise 1
exercise_1 = Exercise(
    given=(np.array([0.5, 0.6, 1.0]),),
    expected=[1 / 3, 0.25, 0],
    hint="In units of the box's area, the intersection is 1 − u and the union 1 + u.",
)


# %%
def largest_shift(t):
    return ...


exercise_1.check(largest_shift)

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The IoU is $(1 - u)/(1 + u)$, so $u = (1 - t)/(1 + t)$. For a person 41 pixels wide, $t = 0.8$ allows 4.6
# pixels, about one step of the sliding window.
#
# </details>

# %% tags=["solution"]
# Solution
exercise_1.confirm(lambda t: (1 - t) / (1 + t))

# %% [markdown]
# ### Exercise 2 (implement): the log-average miss rate
#
# `hit` says, for detections in order of falling score, whether each is true. For each of the nine rates
# `np.logspace(-2, 0, 9)`, take the lowest miss rate reached with no more false positives per image than that.
# Return their geometric mean.

# %% tags=["remove-input"]
# The check for exercise 2
hits = rng.random(150) < np.linspace(1, 0, 150)
boxes = np.array([[20 * i, 0, 20 * i + 10, 10] for i in range(200)])
objects = np.vstack([boxes[:150][hits], boxes[150:165]])
nothing = detection.Detections(np.empty((0, 4)), np.empty(0))
outcome = detection.evaluate(
    [detection.Detections(boxes[:150], -np.arange(150)), *[nothing] * 46],
    [objects, *[[]] * 46],
)
exercise_2 = Exercise(
    given=(hits, len(objects), 47),
    expected=outcome.log_average_miss_rate,
    hint="np.cumsum(hit) and np.cumsum(~hit) trace the curve. Average the logarithms, then exponentiate.",
)


# %%
def log_average(hit, n_people, n_images):
    return ...


exercise_2.check(log_average)


# %% tags=["solution"]
# Solution
def solved_log_average(hit, n_people, n_images):
    miss, fppi = 1 - np.cumsum(hit) / n_people, np.cumsum(~hit) / n_images
    return np.exp(
        np.mean(
            [
                np.log(miss[fppi <= rate].min(initial=1))
                for rate in np.logspace(-2, 0, 9)
            ]
        )
    )


exercise_2.confirm(solved_log_average)

# %% [markdown]
# ### Exercise 3 (explore): make your own clutter
#
# Tile `collage(side)` together from random squares of the eight photographs. Small squares make a very
# cluttered picture, but also give it a preferred scale. Which of the sides 8, 32 and 256 gives the λ that is
# furthest from the photographs' own? Use `pyramid.fit_power_law([collage(side)])`.


# %%
def collage(side):
    draw, sources = np.random.default_rng(side), list(photos.values())
    picks = draw.integers(
        0, (8, 300 - side, 450 - side), (512 // side, 512 // side, 3)
    )
    return np.vstack(
        [
            np.hstack([sources[i][r : r + side, c : c + side] for i, r, c in row])
            for row in picks
        ]
    )


# %% tags=["remove-input"]
# The check for exercise 3
natural = pyramid.fit_power_law(photos.values()).exponent
exponents = {
    side: pyramid.fit_power_law([collage(side)]).exponent for side in (8, 32, 256)
}
exercise_3 = Exercise(
    expected=max(exponents, key=lambda side: abs(exponents[side] - natural)),
    hint="Compare each exponent with pyramid.fit_power_law(photos.values()).exponent.",
)

# %%
furthest = ...
exercise_3.check(furthest)

# %% tags=["solution"]
# Solution
exercise_3.confirm(8)
say(
    f"The photographs give {natural:.2f}, and the collages "
    + ", ".join(f"{value:.2f} (side {side})" for side, value in exponents.items())
    + ". Once the squares shrink to a pixel or two, the collage is noise."
)

# %% [markdown]
# For something longer, try [this part's project](../docs/instructors.md#projects).
#
# ## Takeaways
#
# - What hurts our DPM is resizing HOG *after* each cell is normalised. Resize finer votes instead, and normalise
#   last (`pyramid.ChannelType` has `finish` for this).
# - The power law holds in natural clutter, which has things of all sizes. It fails when one size dominates, as in
#   stripes or a collage of small squares.
# - One number hides how well the boxes fit. `detection.evaluate` takes any `overlap`.
#
# That ends the book. The [ledger](../docs/claims.md) lists every claim of both papers with its verdict.
