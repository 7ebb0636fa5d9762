"""How each detector is trained. Settings other than ACF's come from a split of the training set."""

from dataclasses import dataclass, field

from sparsebook.detection.boosting import Boosting
from sparsebook.detection.linear import LinearSVM
from sparsebook.detection.parts import LatentSVM


@dataclass(frozen=True)
class Recipe:
    """A learner, its features, and the examples that it is fed.

    Attributes
    ----------
    features, finer_octaves
        As in `Window`.
    n_random, n_mined, n_kept
        Negatives: drawn at random for round one, the most that a later round mines, and the
        most that it trains on, topped up with older ones.
    n_views
        Versions of each image: itself, then ones with other colours and slightly other boxes.
    approximate
        Whether examples are described as the fast pyramid would see them, or exactly.
    near_miss
        A window that touches an object is a negative if its IoU is below this.
    overlap
        As in `Detector`.
    """

    learner: Boosting | LinearSVM | LatentSVM = field(default_factory=Boosting)
    features: str = "acf"
    finer_octaves: int = 0
    n_random: int = 5000
    n_mined: int = 5000
    n_kept: int = 10000
    n_views: int = 1
    approximate: bool = False
    near_miss: float = 0.0
    overlap: float = 0.65


RECIPES = {"acf": Recipe()}
