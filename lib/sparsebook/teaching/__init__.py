"""What the chapters are made of: figures, sliders, claims, exercises and uploads."""

from sparsebook.teaching.claims import claim, spread
from sparsebook.teaching.exercises import Exercise
from sparsebook.teaching.figures import PALETTE, show, subplots
from sparsebook.teaching.page import announce_compilation, say, table
from sparsebook.teaching.sliders import Slider, explore
from sparsebook.teaching.uploads import upload

__all__ = [
    "PALETTE",
    "Exercise",
    "Slider",
    "claim",
    "explore",
    "say",
    "show",
    "spread",
    "subplots",
    "table",
    "upload",
]

announce_compilation()
