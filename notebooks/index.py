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
# # sparsebook
#
# Offer far more building blocks than you need, and then use very few. That one idea tells textures apart, separates two
# sources that an antenna array should not be able to separate, and finds people in a street. It is also expensive, and this book is about making it cheap.
#
# Try it. Eight antennas listen to two transmitters, whose true directions are the vertical lines. **Bring the transmitters together, and see which method loses them first.**

# %% tags=["remove-input"]
# Figure: two sources, two methods
import numpy as np

from sparsebook import doa
from sparsebook.teaching import Slider, explore, subplots
from sparsebook.teaching.directions import draw_spectra, legend_above

array = doa.uniform_linear(8)


def draw(separation, snr):
    truth = 75 + np.array([-0.5, 0.5]) * separation
    Y = doa.simulate(array, truth, snr_db=snr, random_state=0)
    figure, ax = subplots(height=3.3)
    spectra = {
        "Beamforming": doa.beamforming(Y, array, 2),
        "l1-SVD": doa.l1_svd(Y, array, 2),
    }
    draw_spectra(ax, spectra, truth, span=(40, 110))
    legend_above(figure, ax)
    return figure


explore(
    draw,
    separation=Slider(
        "Separation", [2, 4, 6, 8, 10, 14, 18, 24, 30], start=10, unit="°"
    ),
    snr=Slider("Signal over noise", [-10, 0, 10, 20], start=10, unit="dB"),
    caption="The classical method merges close sources into one hump. The sparse one keeps them apart, until noise defeats it too. This is one random draw; chapter 12 repeats it.",
    alt="Power against direction: one broad hump for beamforming and two narrow peaks for l1-SVD.",
)

# %% [markdown]
# The book teaches [two papers](../docs/bibliography.md) by running them. Each chapter derives a method, writes it in a few lines of NumPy, and then measures what the paper claims. Some claims hold and some
# do not: the [ledger](../docs/claims.md) lists them all.
#
# | Part | Question | Start at |
# |---|---|---|
# | The idea | Why more atoms than dimensions? | [Chapter 1](01_overcomplete.ipynb) |
# | I. Dictionaries of covariances | Can a few learned matrices describe a texture, or a face? | [Chapter 2](02_region_covariances.ipynb) |
# | II. Direction finding | Where are the sources, and how many? | [Chapter 10](10_sensor_arrays.ipynb) |
# | III. Fast feature pyramids | How can a detector search every scale without computing every scale? | [Chapter 15](15_power_law.ipynb) |
#
# You need linear algebra and NumPy. Every slider works on this site. To change the code, do the exercises or use your own files, run `make lab` in a clone.
#
# - **Reading the papers?** Use the [line-by-line map](../docs/papers.md), the [errata](../docs/errata.md) and the [notation](../docs/notation.md).
# - **Teaching?** See the [plans, projects and student edition](../docs/instructors.md).
# - **Bringing your own data?** See the manuals for [covariances](../docs/spd.md), [direction finding](../docs/doa.md), [pyramids](../docs/pyramid.md) and [detection](../docs/detection.md).
