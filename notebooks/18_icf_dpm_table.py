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
# # 18. ICF, DPM and Table I
#
# The survey's one table ranks a decade of pedestrian detectors, and argues that the fast pyramid
# costs ICF and ACF little. We have trained every one on the same photographs, and scored them in the
# same way. What idea does each add? Does the ranking survive, and can it be beaten?
#
# **You need** [chapter 17](17_acf_detector.ipynb). **Time:** 70 minutes. **Paper:** Yang, §IV-B and
# Table I.

# %%
from dataclasses import replace

import numpy as np
from scipy import ndimage

from sparsebook import detection, experiments, pyramid
from sparsebook.datasets.photos import street_frames
from sparsebook.detection.parts import distance_transform
from sparsebook.images import full_scale, read_image
from sparsebook.teaching import (
    PALETTE,
    Exercise,
    Slider,
    claim,
    explore,
    say,
    show,
    subplots,
    table,
    upload,
)
from sparsebook.teaching.pictures import (
    DETECTOR_COLOURS,
    hog_glyphs,
    log_ticks,
    miss_rate_axes,
    outline,
    picture,
)

rng = np.random.default_rng(0)

# %% [markdown]
# ## Seven detectors, one street
#
# They differ mainly in two respects: the features, and the classifier that scores a window. Their training
# differs a little too: `icf`, `dpm` and our own two also mine windows on parts of people as negatives.
#
# | Name | Features | Classifier | After |
# |---|---|---|---|
# | `haar` | contrasts of rectangles of brightness | boosted trees | Viola and Jones, 2001 |
# | `hog` | histograms of oriented gradients | linear | Dalal and Triggs, 2005 |
# | `dpm` | the same, at two resolutions | linear, with moving parts | Felzenszwalb et al., 2009 |
# | `icf` | sums of the ten channels over rectangles | boosted trees | Dollár et al., 2009 |
# | `acf` | single cells of the ten channels | boosted trees | Dollár et al., 2014 |
# | `contrast` | differences of two cells | boosted trees | this book |
# | `refined` | the same, then learned filters | boosted trees, then a small network | this book |

# %%
detectors = {name: detection.load(name) for name in DETECTOR_COLOURS}
frames = {number: street_frames()[number] for number in (150, 600, 750)}
streets = {
    number: pyramid.resize(frame, (864, 1152)).round().astype(np.uint8)
    for number, frame in frames.items()
}
found = {
    (name, n): detector.detect(streets[n])
    for name, detector in detectors.items()
    for n in streets
}


# %% tags=["hide-input"]
# Figure: each detector on the street
def draw_street(name, frame):
    boxes = found[name, frame]
    boxes = boxes[boxes.scores > detectors[name].threshold]
    figure, ax = subplots(height=4.8)
    picture(
        ax, frames[frame], f"{name}: {len(boxes)} boxes", extent=(0, 1152, 864, 0)
    )
    outline(ax, boxes.boxes, boxes.scores)
    return figure


explore(
    draw_street,
    name=Slider("Detector", detectors, start="haar"),
    frame=Slider("Frame", frames, start=600),
    caption="Whatever each classifier calls a person. Scores cannot be compared between detectors. Frames from OpenCV's sample video (Apache 2.0 and BSD; apparently PETS 2009, University of Reading).",
    alt="A street seen from above, with the chosen detector's boxes.",
)

# %% [markdown]
# ## Rectangles: Haar features and ICF
#
# A single cell is a noisy witness; the sum over a rectangle is steadier. Such sums would be slow but for
# the **integral image** $S(r, c)$, the total of a channel $C$ above row $r$ and left of column $c$. With
# it, a rectangle of any size takes four reads:
#
# $$
# \sum_{r_0 \le r < r_1} \; \sum_{c_0 \le c < c_1} C(r, c) = S(r_1, c_1) - S(r_0, c_1) - S(r_1, c_0) + S(r_0, c_0).
# $$

# %%
icf = detectors["icf"]
person = found["refined", 600].boxes[0]
crop = icf.window.crop(streets[600], person)
C = icf.window.describe(crop)  # 32×16 cells, 10 channels
S = np.pad(C.cumsum(axis=0, dtype=float).cumsum(axis=1), ((1, 0), (1, 0), (0, 0)))

# the corners that ICF's first tree reads first
(r0, c0, k), _, _, (r1, c1, _) = icf.scorer.places[0, 0]
assert np.isclose(
    S[r1, c1, k] - S[r0, c1, k] - S[r1, c0, k] + S[r0, c0, k],
    C[r0:r1, c0:c1, k].sum(),
)

# %% [markdown]
# Viola and Jones applied this to brightness alone. Brightness depends on the light, so their **Haar
# features** are differences between adjoining rectangles. **Integral channel features** (ICF) apply it to
# the ten channels, where one rectangle already means something: how much upright edge is there? Boosting
# picks from thousands of random candidates. **Predict** which part of the body each detector asks about
# first.


# %% tags=["hide-input"]
# Figure: the first questions of the trees
def rectangle(corners):
    (top, left, _), (bottom, right, _) = corners[0], corners[3]
    return np.array([[left, top, right, bottom]])


brightness = detectors["haar"].window.describe(crop)[..., 0]


def draw_rectangles(tree):
    figure, (left, middle, right) = subplots(1, 3, height=3.6)
    picture(left, crop[16:-16, 16:-16].clip(0, 1), "the window")
    haar, box = (
        detectors[name].scorer.places[tree - 1, 0] for name in ("haar", "icf")
    )
    picture(middle, brightness, "haar: brightness")
    outline(middle, rectangle(haar[:4]), width=3.5)
    outline(middle, rectangle(haar[4:]), colour=PALETTE["red"])
    picture(right, C[..., box[0, 2]], f"icf: {pyramid.CHANNEL_NAMES[box[0, 2]]}")
    outline(right, rectangle(box), width=2.5)
    return figure


explore(
    draw_rectangles,
    tree=Slider("Tree", range(1, 13), start=1),
    caption="The feature at the root of each of the first trees. The Haar feature compares the red stripe with the rest of the yellow box. ICF adds up one channel within its box.",
    alt="A pedestrian, its brightness in cells with a two-part rectangle, and one channel with a single rectangle.",
)

# %% [markdown]
# ACF came later than ICF, and is the simpler of the two. Its authors noticed that channels which are
# already pooled and blurred make the rectangles unnecessary.
#
# ## Templates: HOG
#
# A **histogram of oriented gradients** (HOG) describes a cell of 8×8 pixels by how much gradient points
# in each direction, divided by the gradient energy around the cell. We use Felzenszwalb's variant, with 31
# numbers a cell. The classifier is a single template $w$ of the window's shape, and the score of a window
# $x$ is $w \cdot x + w_0$. A **support vector machine** (SVM) chooses $w$ and $w_0$ to minimise
#
# $$
# \tfrac12 \|w\|^2 + \kappa \sum_i \max\bigl(0,\; 1 - y_i\,(w \cdot x_i + w_0)\bigr),
# $$
#
# which asks people ($y_i = 1$) to score above $1$ and background ($y_i = -1$) below $-1$, with as small a
# template as it can. The constant $\kappa$ sets the price of falling short.

# %%
hog = detectors["hog"]
levels = hog.window.pyramid(streets[600])
row, column, score = max(
    hog.scorer.scan(levels, 2, hog.window), key=lambda hit: hit[2]
)
x = levels.levels[2][int(row) :, int(column) :][:16, :8]
assert np.isclose(
    (hog.scorer.weights * x).sum() + hog.scorer.bias, score, atol=1e-4
)

# %% [markdown]
# ## Parts on springs: DPM
#
# A rigid template must blur over all the places where a foot may be. The **deformable part model** keeps
# a coarse *root* template, and adds eight small *part* templates that see the image at twice the
# resolution. Each part has a resting place, or *anchor*, but may move from it at a price.

# %% tags=["hide-input"]
# Figure: the templates
dpm = detectors["dpm"]
model, side = dpm.scorer, dpm.scorer.parts.shape[1]
figure, axes = subplots(1, 4, height=3.5)
for ax, title, cells in zip(
    axes,
    ["HOG of a person", "HOG template", "DPM root"],
    [x, hog.scorer.weights, model.root],
    strict=False,
):
    picture(ax, np.zeros(cells.shape[:2]), title)
    hog_glyphs(ax, cells)
picture(axes[3], np.zeros(np.multiply(model.root.shape[:2], 2)), "DPM parts")
for part, (top, left) in zip(model.parts, model.anchors, strict=True):
    hog_glyphs(axes[3], part, (left, top))
    outline(
        axes[3],
        [[left, top, left + side, top + side]],
        colour=PALETTE["green"],
        width=1,
    )
show(
    figure,
    caption="Each stroke is an edge direction, as bright as the gradient (first panel) or the positive weight (the others). The templates have learned a head, shoulders and legs. The parts, drawn at their anchors, hold finer versions of them.",
    alt="Four black panels of short white strokes that outline a standing person; the last is made of eight square parts.",
)

# %% [markdown]
# Let $F(q)$ be a part's response at the position $q$: its dot product with the cells there. If its anchor
# falls at $p$, then a move by $d = q - p$ costs $a d^2 + b d$, like stretching a spring, and the part
# takes the best bargain:
#
# $$
# D(p) = \max_q \; \bigl[F(q) - a\,(q - p)^2 - b\,(q - p)\bigr].
# $$
#
# A window's score is the root's response, plus a bias, plus $D$ for each part. We need $D$ at every $p$,
# which looks like $n^2$ work for $n$ positions. But each $q$ gives a parabola in $p$, and $D$ is their
# *upper envelope*: the highest one at each $p$. All have one shape, so any two cross just once. Sweep from left
# to right, keeping a list of the parabolas that are highest somewhere. Each newcomer removes those that it hides
# from the end of the list, and joins it. This **distance transform** takes time proportional to $n$. In an image
# it runs along the rows and then down the columns.

# %%
F = 4 * ndimage.gaussian_filter1d(rng.normal(size=60), 1)
p = np.arange(60)
d = p - p[:, None]  # d[p, q] = q - p
assert np.allclose(
    (F - 0.05 * d**2 - 0.1 * d).max(axis=1),
    distance_transform(F[None], p, 0.05, 0.1)[0],
    atol=1e-5,
)

# %% [markdown]
# **Predict** what $D$ becomes for a very stiff spring, and for a very slack one. The slider scales every
# spring's $a$, on the left for this toy response and on the right for the real model, shown a leaning person.

# %% tags=["hide-input"]
# Figure: springs
centre = np.rint((person[:2] + person[2:]) / 2).astype(int)
patch = np.pad(streets[600], ((150, 150), (150, 150), (0, 0)), mode="edge")[
    centre[1] :, centre[0] :
][:300, :300]
leaning = {
    tilt: dpm.window.crop(
        ndimage.rotate(patch, tilt, reshape=False, order=1, mode="nearest"),
        person - np.tile(centre - 150, 2),
    )
    for tilt in (0, 10, 20)
}
described = {
    tilt: dpm.window.describe(view)[None] for tilt, view in leaning.items()
}


def place(tilt, stiffness):
    moves, scores = replace(model, springs=model.springs * (stiffness, 1)).place(
        described[tilt]
    )
    return moves[0], scores[0]


def draw_springs(stiffness, tilt):
    figure, (left, right) = subplots(1, 2, width_ratios=[3, 2], height=3.6)
    a = 0.05 * stiffness
    left.plot(p, F - a * d**2, color=PALETTE["grey"], lw=0.4, alpha=0.35)
    left.plot(p, F, color=PALETTE["blue"], label="response F")
    left.plot(
        p,
        distance_transform(F[None], p, a, 0)[0],
        color=PALETTE["red"],
        label="transform D",
    )
    left.set(xlabel="Position", ylabel="Score", ylim=(F.min() - 0.5, F.max() + 2))
    left.legend(loc="upper center", ncols=2)
    moves, score = place(tilt, stiffness)
    picture(right, leaning[tilt].clip(0, 1), f"score {score:.2f}".replace("-", "−"))
    # in pixels of the crop, which has a margin
    rest = 8 * model.anchors[:, ::-1] + 32
    corners = rest + 8 * moves[:, ::-1]
    outline(right, np.hstack([corners, corners + 8 * side]), width=1.2)
    right.plot(
        *np.stack([rest, corners]).transpose(2, 0, 1) + 4 * side,
        color=PALETTE["red"],
    )
    return figure


assert not place(20, 100)[0].any() and place(20, 1)[1] > place(20, 100)[1]
explore(
    draw_springs,
    stiffness=Slider(
        "Stiffness", [0.01, 0.1, 0.3, 1, 3, 10, 100], start=1, unit="×"
    ),
    tilt=Slider("Lean", leaning, start=10, unit="°"),
    caption="Left: D is the upper envelope of the grey parabolas. Right: where the parts settle, with red lines from their anchors. Stiff springs give a rigid template. Slack ones let every part grab whatever suits it, so that background would score well too.",
    alt="A wiggly response under its envelope of parabolas, beside a leaning pedestrian with eight part boxes.",
)

# %% [markdown]
# Nobody marks the parts in the training photographs. Their positions are *latent*, so the **latent SVM**
# alternates: place the parts with the current model, then fit templates and springs to those placements
# by an ordinary SVM. You met this pattern in dictionary learning, where coding alternates with updating
# the atoms.
#
# ## Table I
#
# One row remains. A **crosstalk cascade** is a way of running boosted trees, and uses the fact that
# neighbouring windows score alike. It tries one window in six, wakes the neighbours of those that start
# well, and drops any window that falls far behind a neighbour, since suppression would remove it anyway:
# `detector.with_crosstalk()`.
#
# The row VJ is Viola and Jones's detector, our `haar`, and Crosstalk is our `icf`. The rows VJ and HOG use the
# exact pyramid. Outside this table every detector uses the fast one, in a variant for `hog` and `dpm` that
# [chapter 19](19_open_questions.ipynb) explains. Caltech, TUD and ETH are three other pedestrian benchmarks.
# Our figures are **stored results** of `sparsebook reproduce haar`, `hog`, and so on. The ± is the standard
# deviation over resamplings of the 288 test images.

# %%
stored = {name: experiments.stored(name)["results"] for name in detectors}
runs = {name: result["runs"][0] for name, result in stored.items()}
rows = {  # the survey's row: our detector and variant, and the survey's INRIA, Caltech, TUD and ETH
    "VJ": ("haar", "exact", 72, 95, 95, 90),
    "HOG": ("hog", "exact", 46, 68, 78, 64),
    "Crosstalk": ("icf", "crosstalk", 19, 54, 58, 52),
    "ICF-exact": ("icf", "exact", 18, 48, 53, 50),
    "ICF": ("icf", "fast", 19, 51, 55, 56),
    "ACF-exact": ("acf", "exact", 17, 43, 50, 50),
    "ACF": ("acf", "fast", 17, 45, 52, 51),
}


# %% tags=["remove-input"]
# Our table beside the survey's
def rate(name, variant):
    return 100 * runs[name][variant]["log_average_miss_rate"]


def resampled(name, variant):
    return 100 * np.array(runs[name][variant]["resampled_log_average_miss_rate"])


def with_spread(name, variant):
    return f"{rate(name, variant):.1f} ± {resampled(name, variant).std(ddof=1):.1f}"


def difference(first, second):
    return f"{rate(*first) - rate(*second):+.1f} ± {(resampled(*first) - resampled(*second)).std(ddof=1):.1f}"


extra = {
    "DPM-exact": ("dpm", "exact"),
    "DPM": ("dpm", "fast"),
    "Contrast-exact": ("contrast", "exact"),
    "Contrast": ("contrast", "fast"),
    "Refined-exact": ("refined", "exact"),
    "Refined": ("refined", "fast"),
}
table(
    [
        "Log-average miss rate (%)",
        "INRIA, ours",
        "INRIA, survey",
        "Caltech, survey",
        "TUD, survey",
        "ETH, survey",
    ],
    [[label, with_spread(*row[:2]), *row[2:]] for label, row in rows.items()]
    + [[label, with_spread(*row), *"––––"] for label, row in extra.items()],
)

# %% tags=["hide-input"]
# Figure: curves, and accuracy against speed
figure, (left, right) = subplots(1, 2, height=3.7)
for name, colour in DETECTOR_COLOURS.items():
    left.plot(
        stored[name]["fppi"],
        100 * np.array(runs[name]["fast"]["miss_rate"]),
        color=colour,
        label=name,
    )
    times = {
        v: runs[name][v]["pyramid_cpu_ms"] + runs[name][v]["scan_cpu_ms"]
        for v in ("exact", "fast")
    }
    right.plot(
        list(times.values()), [rate(name, v) for v in times], color=colour, lw=1
    )
    right.plot(times["exact"], rate(name, "exact"), "o", color=colour, mfc="white")
    right.plot(times["fast"], rate(name, "fast"), "o", color=colour)
    assert times["fast"] < times["exact"]
assert all(
    rate(name, "fast") - rate(name, "exact") < 2.5
    for name in detectors
    if name != "haar"
)
miss_rate_axes(left)
log_ticks(right, x=[3, 10, 30, 100, 300], y=[10, 20, 40, 60])
right.set(
    ylim=(6, 70),
    xlabel="CPU time per test image (ms)",
    ylabel="Log-average miss rate (%)",
)
figure.legend(
    loc="outside upper center", ncols=7, columnspacing=1, handlelength=1.2
)
show(
    figure,
    caption="Stored results on INRIA (Dalal and Triggs). Left: each detector with the fast pyramid. Right: going from the exact pyramid (open) to the fast one (filled) makes every detector quicker. Only haar pays more than a point or two for it.",
    alt="Seven miss-rate curves, with haar highest and refined lowest, beside a scatter plot of miss rate against time.",
)

# %% tags=["remove-input"]
# The claims of Table I
ours = {label: rate(*row[:2]) for label, row in rows.items()}
boosted = [label for label in rows if label not in ("VJ", "HOG")]
ranked = ours["VJ"] > ours["HOG"] > max(ours[label] for label in boosted)
claim(
    "yang",
    "Table I, INRIA",
    reported="Miss rates of 72 (VJ), 46 (HOG), 19 (Crosstalk), 18 and 19 (ICF), and 17 (ACF).",
    measured=", ".join(f"{value:.0f} ({label})" for label, value in ours.items())
    + ".",
    setup="Stored results, one seed. The whole claim is every row within 3 points; part of it is the order VJ, HOG, then the channel detectors. Our baselines share the newer detectors' mining, our HOG is Felzenszwalb's, and our ICF has better training than the original.",
    holds=all(abs(ours[label] - row[2]) <= 3 for label, row in rows.items()),
    partly=ranked,
    expect="partly",
)
claim(
    "yang",
    "§IV-B, ICF",
    reported="Table I gives ICF 18 with the exact pyramid and 19 with the fast one. The text sees 'no significant performance drop', without naming ICF.",
    measured=f"Fast minus exact: {difference(('icf', 'fast'), ('icf', 'exact'))} points.",
    setup="Stored result; the same detector with both pyramids. We accept up to 1.5 points.",
    holds=ours["ICF"] - ours["ICF-exact"] <= 1.5,
    expect="reproduced",
)
best = min(ours, key=ours.get)
claim(
    "yang",
    "§IV-B, ranking",
    reported="ACF with the exact pyramid performs best.",
    measured=f"The best of the table's rows is {best}. ACF-exact minus ICF-exact is {difference(('acf', 'exact'), ('icf', 'exact'))} points.",
    setup="Stored results on INRIA only. Our ACF is trained as the original was, but our ICF has two of the improvements described below. So the comparison cannot separate features from training, and the claim also rests on three sets that we lack.",
    holds=None,
    expect="not testable here",
)
claim(
    "yang",
    "Table I, Caltech, TUD and ETH",
    reported="On three further sets, the fast pyramid costs ACF 1 or 2 points and ICF 2 to 6.",
    measured="Nothing: the table above quotes the survey.",
    setup="These sets were not available to us. If the survey's 'no significant performance drop' covers ICF, its own 50 against 56 on ETH sits badly with it.",
    holds=None,
    expect="not testable here",
)
crosstalk_time = (
    runs["icf"]["crosstalk"]["scan_cpu_ms"] / runs["icf"]["fast"]["scan_cpu_ms"]
)
assert ours["VJ"] < 72 and ours["HOG"] < 46 and crosstalk_time < 0.7
say(f"""
The three tiers are the survey's, but our baselines are better than theirs, so some of the gap that the
table shows may come from training, or from our newer variant of HOG. In the top tier our ICF is ahead of ACF,
but it has both rectangles and better training. Crosstalk changes ICF's miss rate by {difference(("icf", "crosstalk"), ("icf", "fast"))} points and
leaves {crosstalk_time:.0%} of the time spent on the trees.
""")

# %% [markdown]
# ## Beating the table
#
# A tree splits on one feature at a time. Neighbouring cells rise and fall together, so what tells a person
# from a post is often their *difference*, a diagonal direction that such splits can only approach as a
# staircase.

# %% tags=["hide-input"]
# Figure: neighbouring cells
magnitudes = np.concatenate(
    [
        pyramid.feature_pyramid(street).levels[0][..., 3]
        for street in streets.values()
    ]
)
here, beside = magnitudes[:, :-1].ravel()[::37], magnitudes[:, 1:].ravel()[::37]
correlation = np.corrcoef(here, beside)[0, 1]
assert correlation > 0.8
figure, ax = subplots(height=2.9)
ax.plot(here, beside, ".", ms=2, alpha=0.35, color=PALETTE["grey"])
ax.axvline(0.7, color=DETECTOR_COLOURS["acf"], label="a split on one cell")
ax.axline(
    (0, 0.1),
    slope=1,
    color=DETECTOR_COLOURS["contrast"],
    label="a split on the difference",
)
ax.set(
    xlabel="Gradient magnitude in a cell",
    ylabel="In the cell to its right",
    aspect="equal",
    xlim=(0, 1.2),
    ylim=(0, 1.2),
)
ax.legend(loc="center left", bbox_to_anchor=(1.02, 0.5))
show(
    figure,
    caption=f"Neighbouring cells of the street frames have a correlation of {correlation:.2f}. The unusual pairs lie off the diagonal, and one split on the difference cuts off those on one side.",
    alt="A narrow diagonal cloud of points, crossed by a vertical line and flanked by a diagonal one.",
)

# %% [markdown]
# The `contrast` detector lets its trees read the difference of two cells as well: cells that are close,
# mirrored about the window's midline, or in the same row. Its trees are three splits deep, not two, and take the
# smaller steps of chapter 17's face detector. We held out a third of the training set, and kept three more changes
# that each helped on it. Our ICF has the last two.
#
# - It sees each photograph several times, with other colours, blur or haze, and slightly shifted boxes.
# - It mines windows on a *part* of a person as negatives, since a leg looks much like a thin pedestrian.
# - It trains on channels as the fast pyramid approximates them, not on exact ones.
#
# ## A second look
#
# A difference of two cells is a filter that we chose. Why not learn the filters, and then filters of their
# outputs? That is a **convolutional network**. One layer turns the channels $C$ into new channels
#
# $$
# C'(r, c, j) = \max\Big(0,\; b_j + \sum_{u, v = -1}^{1} \sum_k W_j(u, v, k)\, C(2r + u,\, 2c + v,\, k)\Big),
# $$
#
# where $k$ runs over the old channels, $j$ over the new ones, and $(u, v)$ over a 3×3 patch of cells. The
# filter $W_j$ and the bias $b_j$ are learned, and the factor 2, the *stride*, halves the resolution.
# Without the $\max$, a stack of layers would collapse into one linear template, like HOG's. Here is the
# first layer of `refined`, the detector that `detection.load()` gives you.

# %%
refined = detectors["refined"]
refiner = refined.refiner
first = refiner.network.layers[0]
W, b = first[:-1].reshape(3, 3, 10, -1), first[-1]

standard = (C - refiner.mean) / refiner.deviation  # each channel on a like scale
padded = np.pad(standard, ((1, 1), (1, 1), (0, 0)))
sums = sum(
    padded[u : u + 32 : 2, v : v + 16 : 2] @ W[u, v]
    for u in range(3)
    for v in range(3)
)
C_new = np.maximum(0, b + sums)

_, library = next(refiner.network.forward(standard[None]))
assert np.allclose(C_new, library[0], atol=1e-4)

# %% tags=["hide-input"]
# Figure: learned channels
busiest = np.argsort(-C_new.mean(axis=(0, 1)))[:6]
figure, axes = subplots(1, 7, height=2.3)
picture(axes[0], crop[16:-16, 16:-16].clip(0, 1), "the window")
for ax, j in zip(axes[1:], busiest, strict=True):
    picture(ax, C_new[..., j], f"j = {j}", cmap="gray", interpolation="nearest")
show(
    figure,
    caption=f"The six most active of the first layer's {C_new.shape[2]} channels, 16×8 cells each. Nobody designed them. The frame is from OpenCV's sample video (Apache 2.0 and BSD).",
    alt="A pedestrian beside six coarse grey maps, each bright on other parts of the window.",
)

# %% [markdown]
# Five more layers end in four numbers. One is the **log odds**, $\log(p / (1 - p))$ for the probability $p$
# that the window shows a person. Like a tree's vote it is positive for a person, so we add it to the trees'
# score as one more vote. The other three say how far the person is from the window's centre, across and down,
# and how much larger. This is **box regression**.
#
# All the filters are learned together, by gradient descent on the errors of those four numbers. The answers
# are known because we moved the training windows off their people on purpose. Most of the windows also had
# a piece of another pasted in, as a crowd or a lamp post would hide part of a person.
#
# Move the window below off its pedestrian. Predict first: if the network gets the person's place right,
# what should the pink box do?


# %% tags=["hide-input"]
# Figure: the network corrects a window
def second_look(shift, size):
    box = refined.window.moved(
        person[None], np.array([[shift / 4, 0, np.log(size / 100)]])
    )
    seen = refined.window.describe(refined.window.crop(streets[600], box[0]))
    odds, misses = refiner.judge([seen])
    return box, refined.window.moved(box, misses), odds[0]


shifts, sizes = range(-16, 17, 4), [70, 85, 100, 115, 130]
looks = {(s, z): second_look(s, z) for s in shifts for z in sizes}
fits = {
    key: detection.overlaps(np.vstack(look[:2]), looks[0, 100][1])[:, 0]
    for key, look in looks.items()
}


def draw_second_look(shift, size):
    box, corrected, odds = looks[shift, size]
    figure, (left, right) = subplots(1, 2, height=3.4, width_ratios=(2, 3))
    x, y = (person[:2] + person[2:]) / 2
    reach = 0.8 * (person[3] - person[1])
    top, side = int(max(y - reach, 0)), int(max(x - 0.7 * reach, 0))
    view = streets[600][top : int(y + reach), side : int(x + 0.7 * reach)]
    picture(left, view, f"Log odds {odds:+.1f}".replace("-", "−"))
    outline(left, box - [side, top, side, top])
    outline(
        left,
        corrected - [side, top, side, top],
        colour=PALETTE["purple"],
        width=2.4,
    )
    curves = np.array([fits[s, size] for s in shifts])
    for curve, label, colour in zip(
        curves.T, ("window", "corrected"), ("grey", "purple"), strict=True
    ):
        right.plot(shifts, curve, color=PALETTE[colour], label=label)
        right.plot(shift, curve[shifts.index(shift)], "o", color=PALETTE[colour])
    right.set(
        xlabel="Shift (pixels of the window)",
        ylabel="IoU with the centred answer",
        ylim=(0, 1.03),
    )
    right.legend(loc="lower center", ncols=2)
    return figure


explore(
    draw_second_look,
    shift=Slider("Shift", shifts, start=8, unit="px"),
    size=Slider("Size", sizes, start=115, unit="%"),
    caption="Yellow is the window, and pink the corrected box. Overlap is measured against the box that the network draws from a centred window. The frame is from OpenCV's sample video (Apache 2.0 and BSD).",
    alt="A pedestrian with a displaced window and a corrected box, beside two curves of overlap against the shift.",
)

# %% tags=["remove-input"]
# What the second look costs and gains
near = np.mean([fits[s, z] for s in (-8, -4, 4, 8) for z in (85, 115)], axis=0)
far = np.mean([fits[s, z] for s in (-16, 16) for z in (70, 130)], axis=0)
assert near[1] > near[0] + 0.15 and far[1] < near[1] - 0.15
levels = refined.window.pyramid(streets[600])
n_windows = sum(
    (level.shape[0] - 31) * (level.shape[1] - 15) for level in levels.levels
)
assert len(refined.scan(levels)) < n_windows / 500
assert all(rate("refined", v) < rate("contrast", v) for v in ("fast", "exact"))
assert np.array_equal(refined.scorer.leaves, detectors["contrast"].scorer.leaves)
say(f"""
The pink box should stay put, and nearly does. For shifts up to 8 pixels and sizes 15% off, its mean overlap with the
centred answer is {near[1]:.2f}, against the window's {near[0]:.2f}. With both sliders at an end it is only {far[1]:.2f}: the network never saw
such misses in training.

A window costs the network millions of multiplications, so it comes last. Of this frame's {n_windows:,} windows, the trees pass
{len(detectors["contrast"].scan(levels)):,}, and the network sees the best of each promising cluster: {len(refined.scan(levels))}. The trees are those of `contrast`, so the
table shows what the network is worth on INRIA. It lowers the miss rate by {difference(("contrast", "fast"), ("refined", "fast")).lstrip("+")} points with the fast pyramid,
and by {difference(("contrast", "exact"), ("refined", "exact")).lstrip("+")}, which could be chance, with the exact one.
""")

# %% [markdown]
# ## Other people
#
# A gain on INRIA might only be a closer fit to INRIA's habits, so we also try people from two other sources.
# MOT17 has videos of busy streets. COCO has everyday photographs, of which we count the upright people from
# 90 pixels tall; most of them are cut off or stand behind something. No setting was chosen on either.

# %% tags=["remove-input"]
# Other people
mot = experiments.stored("street-people")["results"]
coco = experiments.stored("other-people")["results"]
videos = [video for video in mot["acf"] if video != "all"]
sources = {
    "INRIA": {name: runs[name]["fast"] for name in detectors},
    **{
        video.removesuffix("-FRCNN"): {name: mot[name][video] for name in detectors}
        for video in videos
    },
    "COCO": coco,
}
rates = {
    source: {
        name: 100 * scores[name]["log_average_miss_rate"] for name in detectors
    }
    for source, scores in sources.items()
}
pooled = {
    name: 100 * mot[name]["all"]["log_average_miss_rate"] for name in detectors
}
table(
    ["Miss rate (%)", *detectors],
    [
        [source, *(f"{value:.1f}" for value in row.values())]
        for source, row in (rates | {"MOT17, both streets": pooled}).items()
    ],
)
on_inria, *on_streets, on_coco = (
    row["acf"] - row["refined"] for row in rates.values()
)
noise = 100 * np.subtract(
    *(coco[name]["resampled_log_average_miss_rate"] for name in ("refined", "acf"))
).std(ddof=1)
assert min(pooled, key=pooled.get) == "dpm"
assert all(
    row["hog"] < min(row["acf"], row["icf"]) for row in list(rates.values())[1:-1]
)
falling = [rates["INRIA"][name] for name in ("haar", "hog", "dpm", "acf")]
assert falling == sorted(falling, reverse=True) and falling[2] - falling[3] < 3
assert min(on_streets) > on_inria > 5 and abs(on_coco) < noise
assert all(
    row[name] > rates["INRIA"][name]
    for row in list(rates.values())[1:]
    for name in row
)
say(f"""
`refined` leads ACF by {on_inria:.0f} points on INRIA, and by {" and ".join(f"{lead:.0f}" for lead in on_streets)} on the two streets. **On COCO no lead
can be seen**: {on_coco:.0f} ± {noise:.0f} points. Rankings are fragile too: on the streets, plain HOG beats ICF and ACF.
A street's own row lets each detector choose its thresholds for that street. If both streets must share them, as in the
last row, `refined` is level with `dpm`: {pooled["refined"]:.0f}% against {pooled["dpm"]:.0f}%.

These stored results (`sparsebook reproduce street-people` and `other-people`) rest on small samples: {mot["n_people"]} different
people in {mot["n_images"]} frames of MOT17, and {coco["n_people"]} people in COCO. Every detector does worse on them than on INRIA. A
benchmark figure belongs to its benchmark, so measure on your own pictures before you choose.
""")

# %% [markdown]
# ## Your own photograph
#
# Try a crowd, a cyclist or someone sitting down. Which detector copes best?


# %% tags=["hide-input"]
# Upload or name a photograph
def draw_own(photo):
    image = read_image(photo)
    image = pyramid.resize(
        image,
        np.ceil(
            np.multiply(image.shape[:2], min(1, 1200 / max(image.shape)))
        ).astype(int),
    ) / full_scale(image)
    figure, axes = subplots(3, 3, height=6)
    for ax in axes.flat:
        ax.set_axis_off()
    for ax, (name, detector) in zip(axes.flat, detectors.items(), strict=False):
        boxes = detector.detect(image)
        picture(ax, image.clip(0, 1), name)
        outline(ax, boxes[boxes.scores > detector.threshold].boxes)
    return figure


upload(
    draw_own,
    alt="Your photograph seven times, with each detector's boxes.",
    photo=".png,.jpg,.jpeg,.tif,.webp",
)

# %% [markdown]
# ## Exercises
#
# ### Exercise 1 (derive): where two parabolas cross
#
# With $b = 0$, positions $q_1 < q_2$ offer $F_1 - a\,(q_1 - p)^2$ and $F_2 - a\,(q_2 - p)^2$. Find the
# anchor $p$ at which the offers are equal. Why does its being unique make a single sweep enough?

# %% tags=["remove-input"]
# The check for exercise 1
exercise_1 = Exercise(
    given=(2.0, 1.0, 6.0, 3.0, 0.125),
    expected=2.0,
    hint="The terms in p² cancel. With equal responses the answer is the midpoint.",
)


# %%
def crossing(q1, F1, q2, F2, a):
    return ...


exercise_1.check(crossing)

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# $p = \dfrac{q_1 + q_2}{2} - \dfrac{F_2 - F_1}{2a\,(q_2 - q_1)}$. The right parabola wins everywhere to the
# right of it. So the envelope's pieces come in the order of their $q$, and a new parabola can only displace
# pieces from the end. Each is added once and removed at most once.
#
# </details>

# %% tags=["solution"]
# Solution
exercise_1.confirm(
    lambda q1, F1, q2, F2, a: (q1 + q2) / 2 - (F2 - F1) / (2 * a * (q2 - q1))
)

# %% [markdown]
# ### Exercise 2 (implement): every rectangle at once
#
# Given the integral image `S` of one channel, with its leading row and column of zeros, return the sums of
# all the `height` × `width` rectangles as an array. Use no loop.

# %% tags=["remove-input"]
# The check for exercise 2
exercise_2 = Exercise(
    given=(S[..., 3], 5, 3),
    expected=np.lib.stride_tricks.sliding_window_view(C[..., 3], (5, 3)).sum(
        axis=(2, 3)
    ),
    rtol=1e-4,
    hint="Each of the four reads becomes a slice, such as S[height:, :-width].",
)


# %%
def all_sums(S, height, width):
    return ...


exercise_2.check(all_sums)

# %% tags=["solution"]
# Solution
exercise_2.confirm(
    lambda S, h, w: S[h:, w:] - S[:-h, w:] - S[h:, :-w] + S[:-h, :-w]
)

# %% [markdown]
# ### Exercise 3 (explore): what the springs buy
#
# `place(tilt, stiffness)` returns the parts' moves and the score. How much higher does the person leaning
# by 20° score with the learned springs than with rigid ones (stiffness 100)? Compare the upright person.

# %% tags=["remove-input"]
# The check for exercise 3
exercise_3 = Exercise(
    expected=place(20, 1)[1] - place(20, 100)[1],
    atol=0.02,
    hint="The score is the second value that place returns.",
)

# %%
gain = ...
exercise_3.check(gain)

# %% tags=["solution"]
# Solution
gains = {tilt: place(tilt, 1)[1] - place(tilt, 100)[1] for tilt in (0, 20)}
exercise_3.confirm(gains[20])
say(
    f"{gains[20]:.2f} when leaning and {gains[0]:.2f} when upright. It cannot be negative, since a part may always stay put."
)

# %% [markdown]
# ## Takeaways
#
# - Integral images make rectangles cheap, and the distance transform makes moving parts cheap. Both trade a
#   sum or a search for one sweep.
# - On INRIA the miss rate falls from brightness to gradients to the ten channels. Moving parts gain nearly as
#   much as that last step.
# - A cheap stage can pick the few windows on which a costly one is worth running.
# - The survey's tiers hold on INRIA, but not on two streets from elsewhere. `detection.load(name)` gives you any row.
#
# The survey ends with three doubts about detection. [Chapter 19](19_open_questions.ipynb) tests them.
