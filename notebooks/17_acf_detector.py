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
# # 17. Detecting pedestrians with ACF
#
# A street picture has a few hundred thousand places and sizes at which a person might stand. A
# detector must say no to nearly all of them, and has a few milliseconds to do it. How can it be
# both so picky and so quick? And does it notice that most of its pyramid is guessed?
#
# **You need** chapters [15](15_power_law.ipynb) and [16](16_fast_pyramid.ipynb); boosting is
# explained here. **Time:** 50 minutes. **Paper:** Yang, §IV-B and the ACF rows of Table I.

# %%
import numpy as np
import skimage.data
from scipy import ndimage

from sparsebook import detection, experiments, pyramid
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
from sparsebook.teaching.pictures import (
    DETECTOR_COLOURS,
    log_ticks,
    miss_rate_axes,
    outline,
    picture,
)

rng = np.random.default_rng(0)

# %% [markdown]
# ## The finished article
#
# This detector was trained on the INRIA Person photographs, and has never seen the street below. It
# looks for people at least 100 pixels tall, so we enlarge the frames by half. Each box comes with a
# score, and it is up to us where to draw the line. **Predict** which people it loses first as the
# least score rises.

# %%
acf = detection.load("acf")
frames = street_frames()
streets = {
    number: pyramid.resize(frame, (864, 1152)).round().astype(np.uint8)
    for number, frame in frames.items()
}
found = {number: acf.detect(street) for number, street in streets.items()}


# %% tags=["hide-input"]
# Figure: detections on street frames
def draw_street(frame, least):
    kept = found[frame][found[frame].scores >= least]
    figure, ax = subplots(height=4.8)
    picture(ax, frames[frame], f"{len(kept)} boxes", extent=(0, 1152, 864, 0))
    outline(ax, kept.boxes, kept.scores)
    return figure


explore(
    draw_street,
    frame=Slider("Frame", streets, start=600),
    least=Slider("Least score", [0, 10, 20, 30, 50, 70, 100], start=30),
    caption="The shipped ACF detector. A low threshold lets posts and signs through; a high one loses people who overlap or are partly hidden. Frames from OpenCV's sample video (Apache 2.0 and BSD; apparently PETS 2009, University of Reading).",
    alt="A street seen from above, with scored boxes around the pedestrians.",
)

# %% [markdown]
# Behind the picture are four steps. A window of 32×16 cells **slides** over each level of the pyramid.
# A **classifier** scores the $32 \times 16 \times 10 = 5120$ numbers under it, which are its *features*.
# A **cascade** abandons hopeless windows early. And **suppression** keeps one box from each cluster.
# To see how the classifier learns, we build a small one for faces.
#
# ## Boosting
#
# We have 100 faces of 25×25 pixels, from Labeled Faces in the Wild (Huang et al.) by way of
# scikit-image, and six photographs without a face. Sixty faces and three photographs are for
# training. A window of 6×6 cells gives 360 features.

# %%
faces, face_box = skimage.data.lfw_subset()[:100], [2, 2, 23, 23]
photos = {name: as_grey(photo) for name, photo in natural_photos().items()}
scenery = [photos[name] for name in ("china", "coffee", "rocket")]
unseen_scenery = [photos[name] for name in ("motorcycle", "flower", "chelsea")]
window = detection.Window(size=(24, 24), cells=(6, 6))


def features(image, box):
    return window.describe(window.crop(np.dstack([image] * 3), box))


corners = rng.integers(0, 370, (600, 2))
positives = np.array([features(face, face_box) for face in faces[:60]])
negatives = np.array(
    [features(scenery[i % 3], [*c, *(c + 24)]) for i, c in enumerate(corners)]
)

# %% [markdown]
# No single feature tells a face from scenery, but many do a little better than chance. **AdaBoost** adds
# up such weak opinions. Each is a tiny decision tree $h_t$ that compares a feature with a threshold,
# then one more, and answers $+1$ or $-1$. The score of a window $x$ is a weighted vote,
#
# $$
# H(x) = \sum_t \alpha_t\, h_t(x).
# $$
#
# Each training example $x_i$ has a label $y_i = \pm 1$ and a weight $w_i$. The weights add up to 1, and
# start with half on each class. Step $t$ greedily grows a tree with a small weighted error $e_t$, the sum of
# $w_i$ over its mistakes, and then sets
#
# $$
# \alpha_t = \tfrac12 \ln\frac{1 - e_t}{e_t}, \qquad w_i \leftarrow w_i\, e^{-\alpha_t y_i h_t(x_i)}.
# $$
#
# The weights are then rescaled to add up to 1. Mistakes grow heavier, so the next tree attends to them. We let the library search for the trees, and
# redo the rest ourselves.

# %%
trees = detection.Boosting(n_trees=(32,), final_lift=0).fit(
    positives, negatives, rng=rng
)
X = np.concatenate([positives, negatives])
y = np.repeat([1, -1], [len(positives), len(negatives)])


def answer(t, x):
    node = 0
    for _ in range(2):  # node n has the children 2n + 1 and 2n + 2
        row, column, channel = trees.places[t, node, 0]
        node = 2 * node + 1 + (x[row, column, channel] >= trees.thresholds[t, node])
    return np.sign(trees.leaves[t, node - 3])


w = np.where(y == 1, 0.5 / len(positives), 0.5 / len(negatives))
H, history = np.zeros(len(X)), []
for t in range(32):
    h = np.array([answer(t, x) for x in X])
    e = w[h != y].sum()
    alpha = 0.5 * np.log((1 - e) / e)
    H = H + alpha * h
    w = w * np.exp(-alpha * y * h)
    w /= w.sum()
    history.append((H, w))

# the same scores, in a unit that suits the cascade
library = trees.running_scores(X)[:, -1]
assert np.allclose(H / H.max(), library / library.max(), atol=1e-4)


# %% tags=["hide-input"]
# Figure: boosting, tree by tree
def draw_boosting(n_trees):
    scores, weights = history[n_trees - 1]
    figure, (left, right) = subplots(1, 2, width_ratios=[3, 2], height=2.9)
    bins = np.linspace(-1, 1, 31) * abs(scores).max() * 1.05
    for label, name, colour in ((-1, "scenery", "grey"), (1, "faces", "blue")):
        share = np.full((y == label).sum(), 100 / (y == label).sum())
        left.hist(
            scores[y == label],
            bins,
            weights=share,
            color=PALETTE[colour],
            alpha=0.7,
            label=name,
            histtype="stepfilled",
        )
    left.axvline(0, color=PALETTE["black"], lw=0.8)
    left.set(
        xlabel="Score H",
        ylabel="Share of the class (%)",
        ylim=(0, 100),
        title=f"{(np.sign(scores) != y).sum()} of {len(y)} wrong",
    )
    left.legend(loc="upper center", ncols=2)
    heaviest = np.argsort(-weights, kind="stable")[:9]
    tiles = [np.pad(thumbnails[i], 1, constant_values=1) for i in heaviest]
    picture(
        right,
        np.block([tiles[:3], tiles[3:6], tiles[6:]]),
        "the heaviest examples",
        vmin=0,
        vmax=1,
    )
    return figure


thumbnails = [
    *faces[:60],
    *(scenery[i % 3][r : r + 25, c : c + 25] for i, (c, r) in enumerate(corners)),
]
assert (np.sign(history[0][0]) != y).any() and (np.sign(H) == y).all()
explore(
    draw_boosting,
    n_trees=Slider("Trees", [1, 2, 3, 4, 6, 8, 12, 16, 24, 32], start=4),
    caption="Scores of the training examples, and the nine that now weigh most. A few trees get all of them right; later ones go on pushing the classes apart.",
    alt="Histograms of the scores of faces and scenery, beside nine small training pictures.",
)

# %% [markdown]
# ## Mining for hard negatives
#
# A perfect training score means little here. One photograph has tens of thousands of windows, so a
# classifier that errs once in a thousand will litter it with boxes, and a random sample of scenery
# holds hardly any of the patches that fool it. The cure is to go and find them. Run the detector over
# the scenery, where every detection is false, add those windows to the negatives, and train again.
#
# `detection.train` does this in rounds. To isolate the effect we give every round the same number of
# trees. With so few examples we also turn the scenery four ways, and take smaller steps than AdaBoost's
# $\alpha_t$ (the `rate`). We test on the other 40 faces, pasted at various sizes into the three unseen photographs.


# %%
def train_faces(n_rounds, seed):
    boosting = detection.Boosting(n_trees=(128,) * n_rounds, rate=0.3)
    recipe = detection.Recipe(boosting, n_random=600, n_mined=1500, n_kept=4000)
    turned = [np.rot90(photo, turns) for photo in scenery for turns in range(4)]
    images, boxes = [*faces[:60], *turned], [[face_box]] * 60 + [[]] * 12
    options = {
        "window": window,
        "exhaustive": False,
        "seed": seed,
        "progress": False,
    }
    return detection.train(images, boxes, method=recipe, **options)


face_detectors = {n: [train_faces(n, seed) for seed in range(3)] for n in (1, 2, 3)}

# %% tags=["hide-input"]
# Figure: the test scenes
scenes, truths = (
    [photo[:300, :450].copy() for photo in unseen_scenery],
    [[], [], []],
)
for i, face in enumerate(faces[60:]):
    side, (row, column) = (
        rng.integers(30, 60),
        np.multiply(divmod(i // 3, 5), (100, 90)) + rng.integers(0, 30, 2),
    )
    scenes[i % 3][row : row + side, column : column + side] = pyramid.resize(
        face, (side, side)
    )
    truths[i % 3].append(
        np.multiply(face_box, side / 25) + np.tile([column, row], 2)
    )

face_results = {
    n: [[d.detect(scene) for scene in scenes] for d in group]
    for n, group in face_detectors.items()
}
figure, axes = subplots(2, 3, height=3.9)
for n, (top, bottom) in zip(face_detectors, axes.T, strict=True):
    detector = face_detectors[n][0]
    for ax, image in ((top, scenes[0]), (bottom, photos["astronaut"][:340])):
        boxes = detector.detect(image)
        picture(ax, image, f"round {n}" if ax is top else "")
        outline(ax, boxes[boxes.scores > detector.threshold].boxes, width=1)
show(
    figure,
    caption="Everything that the classifier calls a face, after each round. Mining clears most false boxes from pictures that it never saw: a test scene, and NASA's portrait of Eileen Collins.",
    alt="A motorcycle with pasted faces and a portrait, three times, with fewer and fewer false boxes.",
)

# %% [markdown]
# ## Keeping score
#
# Counting boxes needs rules. The **overlap** of two boxes is the area of their intersection over that
# of their union, or IoU. Going down the detections from the best score, each one claims the unclaimed
# true box that it overlaps most, provided that the IoU is at least 0.5. The others are **false
# positives**, and a true box that nobody claims is a **miss**.
#
# Each threshold on the score then gives a *miss rate* and a number of *false positives per image*
# (FPPI). The survey's figure of merit, the **log-average miss rate**, is the geometric mean of the miss
# rate at nine values of FPPI from 0.01 to 1, evenly spaced in the logarithm. Three test scenes are too
# few for that, so here we use the **average precision**: the share of detections that are true, averaged
# over the share of faces found.

# %% tags=["remove-input"]
# The effect of mining
scored = {
    n: [detection.evaluate(result, truths) for result in group]
    for n, group in face_results.items()
}
precision = {n: [e.average_precision for e in group] for n, group in scored.items()}
false = {
    n: [e.n_false[e.thresholds > face_detectors[n][0].threshold][-1] for e in group]
    for n, group in scored.items()
}
table(
    ["Rounds", "False boxes", "Average precision"],
    [[n, spread(false[n], ".0f"), spread(precision[n])] for n in scored],
)
assert np.mean(false[3]) < np.mean(false[1]) / 3 and np.mean(
    precision[3]
) > np.mean(precision[1])
say(f"""
Over three seeds, two rounds of mining cut the false boxes by a factor of
{np.mean(false[1]) / np.mean(false[3]):.0f}, with the same faces, photographs and number of trees. (Pasted faces
are easier than real ones. This table compares the rounds and is no benchmark.)
""")

# %% [markdown]
# ## What the trees look at
#
# The pedestrian detector is the same machine at a larger size: 2474 positives, four rounds and 2048
# trees. Every node reads one cell of one channel, so we can map its attention by adding up the
# $\alpha_t$ of the nodes that read each cell.

# %%
cascade = acf.scorer
attention = np.zeros((*acf.window.cells, 10))
alphas = abs(cascade.leaves).max(axis=1, keepdims=True)
np.add.at(
    attention,
    tuple(cascade.places[:, :, 0].T),
    (alphas * np.isfinite(cascade.thresholds)).T,
)

# %% tags=["hide-input"]
# Figure: attention
figure, axes = subplots(2, 6, height=4.4)
person = found[600].boxes[0]
picture(
    axes[0, 0],
    acf.window.crop(streets[600], person)[16:-16, 16:-16].clip(0, 1),
    "a window",
)
picture(axes[0, 1], attention.sum(axis=2), "all", cmap="magma")
shares = attention.sum(axis=(0, 1)) / attention.sum()
for k, ax in enumerate(axes.flat[2:]):
    name = pyramid.CHANNEL_NAMES[k].replace("magnitude", "M")
    picture(
        ax,
        attention[..., k],
        f"{name}: {shares[k]:.0%}",
        cmap="magma",
        vmax=np.quantile(attention, 0.998),
    )
assert (
    shares[4:].sum() > 0.5
    and attention[:8, 5:11, 1].mean() > 2 * attention[..., 1].mean()
)
show(
    figure,
    caption="Where the 2048 trees look, and each channel's share. The diagonal directions pick out the shoulders, and the colour U the face. Nobody told the detector that people have either.",
    alt="A pedestrian window and eleven heat maps of the same shape, bright around the head, shoulders and feet.",
)

# %% [markdown]
# ## The cascade
#
# Running 2048 trees on every window would mean hundreds of millions of tree evaluations a frame. But the sum $H$ need not be finished
# to be telling. A **soft cascade** watches the running sum, and drops the window as soon as it reaches
# $-1$. To spare people who merely start badly, each tree's output is lifted by 0.015.

# %%
street = streets[600]
levels = acf.window.pyramid(street)
views = [
    np.lib.stride_tricks.sliding_window_view(level, attention.shape)[:, :, 0]
    for level in levels.levels
]
n_windows = sum(view.shape[0] * view.shape[1] for view in views)

sample = views[0][
    rng.integers(views[0].shape[0], size=3000),
    rng.integers(views[0].shape[1], size=3000),
]
running = cascade.running_scores(sample)  # window, tree
alive = np.minimum.accumulate(running, axis=1) > -1
trees_used = np.minimum(alive.sum(axis=1) + 1, 2048)

# %% tags=["hide-input"]
# Figure: running scores
people = np.array(
    [
        acf.window.describe(acf.window.crop(street, box))
        for box in found[600].boxes[:6]
    ]
)
counts = np.arange(1, 2049)
figure, (left, right) = subplots(1, 2)
for scores, used in zip(running[:150], trees_used[:150], strict=True):
    left.plot(
        counts[:used], scores[:used], color=PALETTE["grey"], lw=0.6, alpha=0.5
    )
left.plot(counts, cascade.running_scores(people).T, color=PALETTE["blue"], lw=1)
left.axhline(-1, color=PALETTE["red"], lw=1.2)
left.set(xlabel="Trees", ylabel="Running sum", ylim=(-3, 15))
right.plot(counts, 100 * alive.mean(axis=0), color=PALETTE["grey"])
log_ticks(left, x=[1, 10, 100, 1000])
log_ticks(right, x=[1, 10, 100, 1000], y=[0.1, 1, 10, 100])
right.set(xlabel="Trees", ylabel="Windows still alive (%)", ylim=(0.02, 130))
show(
    figure,
    caption="Left: the six best detections (blue) climb away, while random windows (grey) soon touch the red line and are dropped. Right: the survivors among 3000 random windows.",
    alt="Running sums against the number of trees, and a steeply falling survival curve.",
)

# %% tags=["remove-input"]
# What the cascade saves
raw = acf.scan(levels)
assert np.median(trees_used) < 16 and trees_used.mean() < 2048 / 50
say(f"""
The typical window is gone after {np.median(trees_used):.0f} trees, and the mean is {trees_used.mean():.0f}:
about {2048 / trees_used.mean():.0f} times less work. That is why the pyramid matters so much. Once the
classifier is this cheap, an exact pyramid is most of the bill.

Of this frame's {n_windows:,} windows, {len(raw)} survive all the trees, in clusters around each person.
**Non-maximum suppression** goes down them by score, and drops a box if a better one covers more than 65%
of the smaller of the two. That leaves {len(found[600])}.
""")

# %% [markdown]
# ## Does the fast pyramid cost accuracy?
#
# The test half of INRIA has 589 people in 288 photographs. They cannot be shipped with the book, so the
# curves below are **stored results** of `sparsebook reproduce acf`, which trains three detectors from
# different seeds and tests each with both pyramids. The first is the one that you have been using.

# %%
stored = experiments.stored("acf")["results"]
rates = {
    name: 100
    * np.array([run[name]["log_average_miss_rate"] for run in stored["runs"]])
    for name in ("exact", "fast")
}

# %% tags=["hide-input"]
# Figure: the INRIA curves
figure, ax = subplots(height=3.4)
for name, colour, style in (
    ("exact", PALETTE["black"], "--"),
    ("fast", DETECTOR_COLOURS["acf"], "-"),
):
    for seed, run in enumerate(stored["runs"]):
        label = None if seed else f"{name} pyramid: {spread(rates[name], '.1f')}%"
        ax.plot(
            stored["fppi"],
            100 * np.array(run[name]["miss_rate"]),
            style,
            color=colour,
            lw=1.2,
            label=label,
        )
miss_rate_axes(ax)
ax.legend(title="Log-average miss rate")
show(
    figure,
    caption="Stored results on the INRIA test set (Dalal and Triggs), three seeds. Lower is better. The curves of the two pyramids are interwoven.",
    alt="Six falling curves of miss rate against false positives per image, close together.",
)

# %% tags=["remove-input"]
# The claims about ACF
loss = rates["fast"] - rates["exact"]
claim(
    "yang",
    "Table I, ACF on INRIA",
    reported="ACF has a log-average miss rate of 17% with either pyramid.",
    measured=f"{spread(rates['exact'], '.1f')}% exact and {spread(rates['fast'], '.1f')}% fast, over three seeds.",
    setup="Stored result, on JPEG copies of the images. We accept 2 points either way, which is how much the original's author says that it varies with the seed.",
    holds=all(abs(values.mean() - 17) <= 2 for values in rates.values()),
    expect="reproduced",
)
pyramid_ms, scan_ms = (
    {name: np.mean([run[name][key] for run in stored["runs"]]) for name in rates}
    for key in ("pyramid_cpu_ms", "scan_cpu_ms")
)
speed_up = (pyramid_ms["exact"] + scan_ms["exact"]) / (
    pyramid_ms["fast"] + scan_ms["fast"]
)
claim(
    "yang",
    "§IV-B",
    reported="Substituting the fast pyramid causes no significant drop in ACF's performance.",
    measured=f"The miss rate changes by {spread(loss, '+.1f').replace('± +', '± ')} points, and the whole detector takes {speed_up:.1f} times less CPU time.",
    setup="Stored result: the same three detectors with both pyramids. 'Not significant' is taken as at most 1.5 points.",
    holds=loss.mean() <= 1.5,
    expect="reproduced",
)

# %% [markdown]
# Why do errors of 15% in the channels cost so little? A tree only asks on which side of a threshold a
# feature lies, so most errors change no answer, and the rest are scattered among thousands of votes.
#
# ## Where it fails
#
# The window is rigid and upright, and has a least size. We tilt and shrink the best detection of frame
# 600, and record the highest score that remains on it.

# %% tags=["hide-input"]
# Figure: tilting and shrinking
centre = np.rint((person[:2] + person[2:]) / 2).astype(int)
patch = np.pad(street, ((150, 150), (150, 150), (0, 0)), mode="edge")[
    centre[1] :, centre[0] :
][:300, :300]


def score_at_centre(image, **options):
    boxes = acf.detect(image, **options)
    middle = len(image) / 2
    on_it = (boxes.boxes[:, :2] < middle).all(axis=1) & (
        boxes.boxes[:, 2:] > middle
    ).all(axis=1)
    return boxes.scores[on_it].max(initial=-1)


tilts, zooms = np.arange(-40, 41, 5), 2 ** np.linspace(-1.5, 0.5, 13)
by_tilt = [
    score_at_centre(
        ndimage.rotate(patch, tilt, reshape=False, order=1, mode="nearest")
    )
    for tilt in tilts
]
resized = [pyramid.resize(patch, (round(300 * zoom),) * 2) / 255 for zoom in zooms]
by_size = {
    up: [score_at_centre(image, upsample=up) for image in resized] for up in (0, 1)
}
heights = zooms * (person[3] - person[1])
figure, (left, right) = subplots(1, 2, sharey=True, height=2.8)
left.plot(tilts, by_tilt, "o-", ms=4)
right.plot(heights, by_size[0], "o-", ms=4, label="as it is")
right.plot(
    heights, by_size[1], "s--", ms=4, color=PALETTE["green"], label="upsample=1"
)
for ax in (left, right):
    ax.axhline(acf.threshold, color=PALETTE["grey"], ls=":")
left.set(xlabel="Tilt (degrees)", ylabel="Score")
right.set(xlabel="Height of the person (pixels)")
right.legend(loc="center right")
assert (
    max(by_tilt[0], by_tilt[-1], np.interp(55, heights, by_size[0]))
    < acf.threshold
    < np.interp(55, heights, by_size[1])
)
show(
    figure,
    caption="The dotted line is the score at which the trees' vote is tied. A person who leans far enough, or is well under 100 pixels tall, is not seen. An upsampled octave halves the least height, at four times the cost.",
    alt="Score against tilt, a peak around zero; and score against height, which collapses below about 80 pixels without upsampling but holds with it.",
)

# %% [markdown]
# ## Your own photograph
#
# From a terminal, `sparsebook detect photo.jpg --annotate marked` does the same for any number of
# files, and `sparsebook train` learns other objects from your own boxes.


# %% tags=["hide-input"]
# Upload or name a photograph
def draw_own(photo):
    image = read_image(photo)
    boxes = acf.detect(image)
    boxes = boxes[boxes.scores > acf.threshold]
    figure, ax = subplots(height=4.5)
    step = max(image.shape) // 1500 + 1
    extent = (0, image.shape[1], image.shape[0], 0)
    picture(
        ax,
        image[::step, ::step] / full_scale(image),
        f"{len(boxes)} found",
        extent=extent,
    )
    outline(ax, boxes.boxes, boxes.scores)
    return figure


upload(
    draw_own,
    alt="Your photograph with boxes around pedestrians.",
    photo=".png,.jpg,.jpeg,.tif,.webp",
)

# %% [markdown]
# ## Exercises
#
# ### Exercise 1 (derive): why that α?
#
# After a step, and before they are normalised, the weights add up to
# $Z = (1 - e)\,\exp(-\alpha) + e\,\exp(\alpha)$. Show that AdaBoost's $\alpha$ minimises $Z$, and find
# the minimum as a function of the error $e$.

# %% tags=["remove-input"]
# The check for exercise 1
exercise_1 = Exercise(
    given=(np.array([0.1, 0.2, 0.5]),),
    expected=[0.6, 0.8, 1.0],
    hint="At the minimum the two terms are equal, and their product does not depend on α.",
)


# %%
def least_z(e):
    return ...


exercise_1.check(least_z)

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# $dZ/d\alpha = 0$ gives $\exp(2\alpha) = (1 - e)/e$, and then $Z = 2\sqrt{e(1 - e)}$, which is below 1
# unless $e = \tfrac12$. The product of all the $Z_t$ is the weighted mean of $\exp(-y_i H(x_i))$, which
# is at least the training error. So that error falls geometrically, provided that every $e_t$ stays a
# fixed distance below $\tfrac12$.
#
# </details>

# %% tags=["solution"]
# Solution
exercise_1.confirm(lambda e: 2 * np.sqrt(e * (1 - e)))

# %% [markdown]
# ### Exercise 2 (implement): non-maximum suppression
#
# Return the indices of the boxes to keep, best first. `covered[i, j]` is the intersection of boxes $i$
# and $j$ over the smaller area, and a box goes if that exceeds 0.65 for a better box *that was kept*.

# %% tags=["remove-input"]
# The check for exercise 2
chain = np.array([[x, -99, x + 10, -89] for x in (0, 3, 6)])  # each covers the next
boxes, scores = np.vstack([raw.boxes, chain]), np.append(raw.scores, [-5, -6, -7])
exercise_2 = Exercise(
    given=(scores, detection.overlaps(boxes, boxes, relative_to="smaller")),
    expected=detection.suppress(boxes, scores),
    hint="Loop over np.argsort(-scores), and compare each box with the list of those kept so far.",
)


# %%
def keep(scores, covered):
    return ...


exercise_2.check(keep)


# %% tags=["solution"]
# Solution
def solved_keep(scores, covered):
    kept = []
    for i in np.argsort(-scores):
        if all(covered[i, j] <= 0.65 for j in kept):
            kept.append(i)
    return kept


exercise_2.confirm(solved_keep)

# %% [markdown]
# ### Exercise 3 (explore): a more patient cascade
#
# `running` holds the running sums of 3000 windows. If the cascade dropped a window at $-5$ instead of
# $-1$, how many trees would a window meet on average? An answer within 5% will do.

# %% tags=["remove-input"]
# The check for exercise 3
exercise_3 = Exercise(
    expected=np.where(
        (running <= -5).any(axis=1), (running <= -5).argmax(axis=1) + 1, 2048
    ).mean(),
    rtol=0.05,
    hint="Adapt the two lines that computed trees_used. A window that is dropped stays dropped.",
)

# %%
mean_trees = ...
exercise_3.check(mean_trees)

# %% tags=["solution"]
# Solution
patient = np.minimum(
    (np.minimum.accumulate(running, axis=1) > -5).sum(axis=1) + 1, 2048
).mean()
exercise_3.confirm(patient)
say(
    f"{patient:.0f} trees instead of {trees_used.mean():.0f}: patience costs {patient / trees_used.mean():.0f} times the work."
)

# %% [markdown]
# ## Takeaways
#
# - ACF is boosted trees that read single cells of the pyramid: `detection.load("acf").detect(image)`.
# - What it learns depends on its negatives, and `detection.train` mines the hard ones.
# - The cascade makes the classifier so cheap that the features dominate the time. Guessing most of them
#   costs about a point of miss rate or less (`detection.evaluate`).
#
# [Chapter 18](18_icf_dpm_table.ipynb) meets the rest of Table I, and tries to beat it.
