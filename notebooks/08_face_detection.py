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
# # 8. Face detection
#
# A dictionary learned from faces should code faces well and everything else badly. So slide a window over a photograph, code it, and plot the residual. **Is the best-coded window a face?**
# The paper says yes, with pictures but no numbers. We draw the pictures, and then get the numbers.
#
# **You need** [chapter 7](07_texture_classification.ipynb). **Time:** 45 minutes. **Paper:** Sivalingam et al. §3.3, eq. (19) and Figure 3.

# %%
import numpy as np
from scipy.ndimage import maximum_filter
from skimage import data
from skimage.transform import rescale
from sklearn.metrics import roc_auc_score

from sparsebook import spd
from sparsebook.datasets.faces import bundled_faces, portraits
from sparsebook.experiments import stored
from sparsebook.images import as_grey, read_image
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
from sparsebook.teaching.covariances import METHOD_COLOURS
from sparsebook.teaching.pictures import outline, picture

rng = np.random.default_rng(8)

faces = bundled_faces()  # 100 crops of 25×25 pixels from Labeled Faces in the Wild
# Public domain
photos = {name: as_grey(photo) for name, photo in portraits().items()}
photos["cat"] = as_grey(data.chelsea())  # CC0, Stefan van der Walt

# %% [markdown]
# ## A descriptor that knows where things are
#
# A texture looks the same everywhere, so chapter 2 threw position away. A face has eyes *above* a mouth. The trick is to make the position $(x, y)$ two of the features: the covariance of $y$ with "horizontal edge"
# then says whether the horizontal edges lie high or low.
#
# The edges come from **Gabor filters**, which are short bursts of stripes under a bell-shaped envelope. The magnitude of a filter's response says how strongly the picture is striped there, at that angle and wavelength.
# Eight angles at two wavelengths, with $x$, $y$ and the brightness, make 19 features and a 19×19 covariance for each window of 60×60 pixels.

# %%
head = rescale(photos["Collins"][60:180, 165:285], 0.5)  # 60×60 pixels
z = spd.face_features(head).reshape(-1, 19)

# In units of the window's own contrast
z[:, 2:] /= np.hypot(z[:, 2].std(ddof=1), 0.01)
S = np.cov(z.T)

assert np.allclose(S, spd.face_covariances(head)[0, 0], rtol=1e-5, atol=1e-6)

# %% tags=["hide-input"]
# Figure: one Gabor feature


def draw_gabor(angle, wavelength):
    k = 3 + round(angle / 22.5) + 8 * (wavelength == 12)
    y, x = np.indices((31, 31)) - 15
    across = x * np.cos(np.radians(angle)) + y * np.sin(np.radians(angle))
    stripes = np.cos(2 * np.pi * across / wavelength) * np.exp(
        -2 * (x**2 + y**2) / wavelength**2
    )
    figure, axes = subplots(1, 3, height=2.7)
    picture(axes[0], head, "Window")
    picture(
        axes[1],
        np.pad(stripes, 15),
        "Filter (real part)",
        cmap="RdBu_r",
        vmin=-1,
        vmax=1,
    )
    picture(
        axes[2],
        z[:, k].reshape(60, 60),
        "Magnitude of its response",
        cmap="magma",
        vmin=0,
        vmax=z[:, 3:].max(),
    )
    return figure


explore(
    draw_gabor,
    angle=Slider("Angle", np.arange(8) * 22.5, start=90, unit="°"),
    wavelength=Slider("Wavelength", [6, 12], start=6, unit="px"),
    caption="At 90° the filter finds the eyes and the mouth; at 0° it finds the sides of the head. The covariance records how these maps vary with position and with each other.",
    alt="A face, a striped filter, and a heat map of the filter's response on the face.",
)

# %% [markdown]
# The paper does not give its wavelengths or its preprocessing. We chose the wavelengths on validation scenes, and divide by the window's contrast so that lighting matters less.
#
# ## The paper's detector
#
# The paper learns 38 atoms from 763 FERET portraits, one atom to 20 samples. We have 100 small faces and their mirror images, so we learn 10. Windows lie 15 pixels apart, and each window's residual $D$ becomes a score
#
# $$
# \text{score} = \exp\Big(-\frac12 \Big(\frac{D}{\sigma_d^2}\Big)^2\Big), \tag{19}
# $$
#
# where $\sigma_d$ is the standard deviation of the residuals over the image. A Gaussian would divide by $\sigma_d$, not its square. As printed, the map depends on how large the residuals happen to be. We show both.

# %%
dictionary = spd.DictionaryLearning(10, update="parallel_sum", random_state=0)
plain = spd.FaceDetector(dictionary).fit([*faces, *faces[:, :, ::-1]])

# Shrinks the photo so that 120 pixels become 60
D = -plain.score_map(photos["Collins"], size=120)
score = np.exp(-0.5 * (D / D.std() ** 2) ** 2)

assert np.allclose(score, spd.face_score(D))

# %% [markdown]
# **Predict:** what happens to the map when the window is half the size of the face? And does a cat count?

# %%
sizes = [60, 85, 120, 170, 240]
residual_maps = {
    (name, size): -plain.score_map(photo, size)
    for name, photo in photos.items()
    for size in sizes
}

# %% tags=["hide-input"]
# Figure 3


def draw_scores(name, size):
    D, photo = residual_maps[name, size], photos[name]
    row, column = np.unravel_index(D.argmin(), D.shape)
    figure, axes = subplots(1, 3, height=3)
    picture(axes[0], photo, "The best-coded window")
    outline(
        axes[0],
        np.array([[column, row, column + 4, row + 4]]) * size / 4,
        width=2.5,
    )
    centres = (np.array([0, D.shape[1], D.shape[0], 0]) + 1.5) * size / 4
    for ax, gaussian, title in zip(
        axes[1:],
        (False, True),
        ("Eq. (19), D / σ²", "Gaussian, D / σ"),
        strict=True,
    ):
        score = spd.face_score(D, gaussian=gaussian)
        picture(
            ax,
            np.zeros_like(photo[::8, ::8]),
            title,
            vmin=-1,
            vmax=0,
            extent=(0, photo.shape[1], photo.shape[0], 0),
        )
        ax.imshow(
            score / max(score.max(), 1e-300),
            vmin=0,
            vmax=1,
            extent=centres,
            cmap="magma",
        )
    return figure


explore(
    draw_scores,
    name=Slider("Photograph", photos, start="Collins"),
    size=Slider("Window side", sizes, start=120, unit="px"),
    caption="As in the paper's Figure 3, bright means face-like, and each map is divided by its maximum. The two formulas rank the windows alike and differ only in contrast.",
    alt="A photograph with one box, beside two heat maps of the face score.",
)

# %% tags=["remove-input"]
# Where the face ranks
# Model-labelled: x, y and the head's size
noses = {
    "Collins": (224, 127, 120),
    "Hopper": (265, 225, 240),
}
ranks = {}
for name, (x, y, size) in noses.items():
    D = residual_maps[name, size]
    rows, columns = (np.indices(D.shape) + 2) * size / 4
    on_face = np.hypot(columns - x, rows - y) < size / 3
    ranks[name] = (np.sum(D[~on_face] < D[on_face].min()) + 1, D.size)
claim(
    "sivalingam",
    "§3.3, Figure 3",
    reported="The score map is high at faces.",
    measured="With windows of the face's size, the face ranks "
    + " and ".join(
        f"{rank} of {count} windows for {name}"
        for name, (rank, count) in ranks.items()
    )
    + ".",
    setup="Ten atoms from 100 bundled faces, on two portraits, in place of FERET and GRAZ01. Two pictures are an illustration; the next claim has the statistics.",
    holds=all(rank == 1 for rank, _ in ranks.values()),
    partly=all(rank <= count / 10 for rank, count in ranks.values()),
    expect="reproduced",
)

# %% [markdown]
# ## From a map to boxes
#
# The paper leaves the last step, "a mode-finding procedure", to the reader. A **mode** is a window that scores at least as high as its eight neighbours. The library also fits a parabola through each mode and its neighbours, to place it between
# the points of the coarse grid.

# %%
scores = -residual_maps["Collins", 120]
is_mode = scores == maximum_filter(scores, 3)

positions, peaks = spd.find_modes(scores)
assert np.abs(positions - np.argwhere(is_mode)).max() <= 0.5

# %% [markdown]
# But every map has modes, a picture without faces included. To say "no face here" we need a threshold, and the normalisation in eq. (19) has thrown the absolute level away. So we return to the raw residual, and ask how well it separates faces from other things
# across pictures.
#
# The usual measure is the **area under the ROC curve**: the chance that a random face outscores a random non-face. It is 0.5 for guessing and 1 for perfection.

# %% tags=["hide-input"]
# Figure: stored results on the CMU-MIT scenes
record = stored("spd-faces")
results = record["results"]
best, windows = results["best"], results["windows"]
say(f"""
These are stored results, from `{record["command"]}`. **The data is not the paper's.** {record["dataset"]} Each of the {results["n_test_faces"]} test faces is compared with
up to ten random face-free windows of its own size, from its own scene.
""")
descriptions = {
    "random": "38 sampled atoms",
    "parallel sum": "38 atoms by the parallel sum: the paper's detector",
    "joint": "38 atoms by chapter 9's joint update",
    "background": "8 face atoms against 8 background atoms",
    "blend": "The same, blended with a kernel machine",
    "blend, centre": "The same, on the window's central 30×30 pixels",
}
table(
    ["Variant", "Area, validation scenes", "Area, test scenes"],
    [
        [
            descriptions[name],
            *(
                f"{half['area']:.3f} ± {half['deviation']:.3f}"
                for half in halves.values()
            ),
        ]
        for name, halves in windows.items()
    ],
)

grid = np.linspace(0, 100, 101)
styles = {
    "parallel sum": (METHOD_COLOURS["parallel sum"], "-", "the paper's"),
    best: (METHOD_COLOURS["default"], "-", "our best"),
    "LBP cascade": (PALETTE["black"], "--", "LBP cascade"),
}
figure, (left, right) = subplots(1, 2, height=3.4)
for name, (colour, line, label) in styles.items():
    if name in windows:
        left.plot(
            grid, 100 * np.array(windows[name]["test"]["curve"]), line, color=colour
        )
    right.plot(
        grid,
        100 * np.array(results["detection"][name]["curve"]),
        line,
        color=colour,
        label=label,
    )
left.set(
    title="One window at a time (ROC)",
    xlabel="Non-faces accepted (%)",
    ylabel="Faces accepted (%)",
    ylim=(0, 102),
)
right.set(
    title="Searching whole scenes",
    xlabel="Faces found (%)",
    ylabel="Detections that are faces (%)",
    ylim=(0, 102),
)
figure.legend(loc="outside lower center", ncols=3)
show(
    figure,
    caption="The paper's detector looks respectable one window at a time and collapses on whole scenes. A box counts when its intersection with a face is 0.3 of their union.",
    alt="ROC curves for two detectors, and precision against recall for those and a cascade.",
)

# %% tags=["remove-input"]
# The claim about detection
paper, ours = windows["parallel sum"]["test"], windows[best]["test"]
precision = {
    name: entry["average_precision"] for name, entry in results["detection"].items()
}
strict = {
    name: entry["average_precision_at_half"]
    for name, entry in results["detection"].items()
}
say(f"""
Why the collapse? A scene holds thousands of windows and only a few faces, so accepting even one non-face in a hundred buries them. The mean height of the right-hand curve, the **average precision**, is
{precision["parallel sum"]:.2f} for the paper's detector over 13 window sizes, {precision[best]:.2f} for our best and {precision["LBP cascade"]:.2f} for scikit-image's cascade of local binary patterns, a detector built for the job.
(Demanding an overlap of 0.5 gives {strict["parallel sum"]:.2f}, {strict[best]:.2f} and {strict["LBP cascade"]:.2f}.)
""")
assert ours["area"] > 0.95 and precision["parallel sum"] < 0.2 < precision[best]
claim(
    "sivalingam",
    "§1, §3.3",
    reported="A single face dictionary has very strong detection capabilities.",
    measured=f"It ranks a face above a random window with probability {paper['area']:.2f} ± {paper['deviation']:.2f} (resampling the scenes), but its average precision on whole scenes is {precision['parallel sum, 60 px']:.2f} at the paper's one window size and {precision['parallel sum']:.2f} over 13 sizes, against {precision['LBP cascade']:.2f} for a standard cascade.",
    setup="The paper's sizes (763 crops, 38 atoms), with Caltech web faces for FERET and CMU-MIT scenes for GRAZ01. We call it strong at half the cascade's average precision, and partly at an area of 0.75.",
    holds=precision["parallel sum, 60 px"] > 0.5 * precision["LBP cascade"],
    partly=paper["area"] > 0.75,
    expect="partly",
)

# %% [markdown]
# ## What makes it better

# %% tags=["remove-input"]
# What the table says
area = {name: halves["test"]["area"] for name, halves in windows.items()}
fitted = {name: np.divide(h, h[0]) for name, h in results["histories"].items()}
assert (
    abs(area["random"] - area["joint"]) < 0.02 and fitted["parallel sum"].max() > 1
)
assert area["background"] < area["parallel sum"] < area["blend"] < area[best]
say(f"""
- **Fitting faces better does not.** The parallel sum ends at {fitted["parallel sum"][-1]:.0%} of its starting objective, after rising to {fitted["parallel sum"].max():.0%}, and the joint update reaches {fitted["joint"][-1]:.0%}. Neither
  beats sampled atoms, because a wider cone of atoms codes non-faces better too.
- **A background dictionary alone does not.** It makes things worse: eight atoms cannot stand for everything that is not a face.
- **Learning the boundary does.** The blend, which [chapter 9](09_beyond_the_paper.ipynb) explains, adds a classifier trained on faces against background, and trained again on the windows that fooled it.
- **So does looking where the information is.** The corners of a head's window hold background, while its centre holds eyes, nose and mouth.
""")

# %% [markdown]
# The last variant ships with the library. It searches three window sizes an octave, and a score above zero means "more like a face than like the background". Among thousands of windows, that is too easy a test. **Predict** which mistakes appear first as you lower the threshold.

# %%
detector = spd.FaceDetector.load()
found = {
    name: detector.detect(photo, sizes=70 * 2 ** (np.arange(7) / 3), threshold=-1)
    for name, photo in photos.items()
}

# %% tags=["hide-input"]
# Figure: detections


def draw_detections(threshold):
    figure, axes = subplots(
        1,
        3,
        height=2.6,
        width_ratios=[p.shape[1] / p.shape[0] for p in photos.values()],
    )
    for ax, (name, photo) in zip(axes, photos.items(), strict=True):
        kept = found[name].scores >= threshold
        picture(ax, photo)
        outline(ax, found[name].boxes[kept], found[name].scores[kept])
    return figure


explore(
    draw_detections,
    threshold=Slider("Least score", [-1, 0, 0.5, 1, 1.5, 2, 2.5, 3], start=1.5),
    caption="The shipped detector, trained on none of these pictures. Collins is its best box, but false alarms follow closely. On Hopper, one lens of her glasses outscores her face and suppresses it.",
    alt="Two portraits and a cat, with scored boxes.",
)
x, y, size = noses["Collins"]
box = found["Collins"].boxes[0]
assert np.hypot(box[::2].mean() - x, box[1::2].mean() - y) < size / 3
assert np.ptp(found["Hopper"].boxes[0, ::2]) < noses["Hopper"][2] / 2

# %% [markdown]
# Even at its best, then, this ranks windows better than it searches scenes. [Part III](17_acf_detector.ipynb) builds detectors of the cascade's kind. Try a photograph of your own. The detector knows upright faces that look at the camera, and by default skips those under a sixteenth of the picture.

# %% tags=["hide-input"]
# Detect faces in the reader's photograph


def draw_own(photo):
    image = as_grey(read_image(photo))
    result = detector.detect(image, threshold=1.5)
    figure, ax = subplots(height=4.5)
    picture(ax, image, f"Boxes that score 1.5 or more: {len(result.scores)}")
    outline(ax, result.boxes, result.scores)
    return figure


upload(
    draw_own, alt="Your photograph with a box on each detection.", photo="image/*"
)

# %% [markdown]
# ## Exercises
#
# ### Exercise 1 (derive): the two bandwidths
#
# Show that eq. (19) is a power of the Gaussian score $\exp(-\tfrac12 (D/\sigma_d)^2)$. Return the exponent for given residuals. What does the map look like when $\sigma_d$ is 20?

# %% tags=["remove-input"]
# The check for exercise 1
example = np.array([4.0, 7.0, 12.0])
exercise_1 = Exercise(
    given=(example,),
    expected=np.log(spd.face_score(example)[0])
    / np.log(spd.face_score(example, gaussian=True)[0]),
    hint="Take logarithms of both scores, and divide one by the other.",
)


# %%
def exponent(residuals):
    return ...


exercise_1.check(exponent)

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# $(D/\sigma_d^2)^2 = (D/\sigma_d)^2 / \sigma_d^2$, so the exponent is $1/\sigma_d^2$. For $\sigma_d = 20$ that is a 400th root, which pushes every score towards 1 and washes the map out. The order of the windows never changes.
#
# </details>

# %% tags=["solution"]
# Solution
exercise_1.confirm(lambda residuals: 1 / residuals.var())

# %% [markdown]
# ### Exercise 2 (implement): the area under the ROC curve
#
# Compute it from its meaning: the share of (face, non-face) pairs in which the face scores higher, with a tie counting half.

# %% tags=["remove-input"]
# The check for exercise 2
positive, negative = rng.integers(3, 9, 20), rng.integers(6, size=30)
exercise_2 = Exercise(
    given=(positive, negative),
    expected=roc_auc_score(np.arange(50) < 20, np.append(positive, negative)),
    hint="face_scores[:, None] > other_scores compares every pair. Do the same for ties.",
)


# %%
def area_under_roc(face_scores, other_scores):
    return ...


exercise_2.check(area_under_roc)

# %% tags=["solution"]
# Solution
exercise_2.confirm(
    lambda a, b: np.mean(a[:, None] > b) + np.mean(a[:, None] == b) / 2
)

# %% [markdown]
# ### Exercise 3 (explore): what the descriptor cannot see
#
# Find a 60×60 picture with values in [0, 1] that differs from `head` by at least 0.1 a pixel on average, and yet has a descriptor within a geodesic distance of 0.5 of `S`. Does turning the head upside down work? Does the photographic negative?

# %% tags=["remove-input"]
# The check for exercise 3
exercise_3 = Exercise(
    accept=lambda mine: (
        np.abs(mine - head).mean() >= 0.1
        and spd.geodesic_distance(spd.face_covariances(mine)[0, 0], S) < 0.5
    ),
    hint="A covariance subtracts the mean, and this one also divides by the contrast.",
)

# %%
look_alike = ...

exercise_3.check(look_alike)

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# Any change of brightness and contrast works, by design. Turning the head over does not: it flips the sign of every covariance with $y$. The negative leaves the Gabor magnitudes alone, but flips the covariances with the brightness.
#
# </details>

# %% tags=["solution"]
# Solution
assert all(
    spd.geodesic_distance(spd.face_covariances(p)[0, 0], S) > 1
    for p in (head[::-1], 1 - head)
)
exercise_3.confirm(0.5 + 0.5 * head)

# %% [markdown]
# ## Takeaways
#
# - With position among its features, a covariance describes an object and not just a texture.
# - A lone dictionary's residual ranks faces above most windows, which is far from enough to search a scene.
# - Training against the background, and a tighter window, matter more than a better fit to faces.
# - In the library: `spd.face_covariances`, `spd.face_score` and `spd.FaceDetector` ([manual](../docs/spd.md)).
#
# Next: [Beyond the paper](09_beyond_the_paper.ipynb).
