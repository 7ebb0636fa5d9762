"""How each detector is trained. Settings other than ACF's come from a split of the training set."""

from dataclasses import dataclass, field, replace

from sparsebook.detection.boosting import Boosting
from sparsebook.detection.features import cell_contrasts, haar_features, rectangles
from sparsebook.detection.linear import LinearSVM
from sparsebook.detection.parts import LatentSVM
from sparsebook.detection.refiner import Refining
from sparsebook.options import check_fields, one_of, share, whole
from sparsebook.pyramid import CHANNEL_TYPES


@dataclass(frozen=True)
class Recipe:
    """How to train a detector: a learner, its features, and the examples that it is fed.

    `RECIPES` holds those of the shipped detectors, by name. Chapters 17 and 18 teach them.

    Attributes
    ----------
    learner : Boosting, LinearSVM or LatentSVM
        Fits the classifier in each round.
    features : str
        A name in `pyramid.CHANNEL_TYPES`.
    finer_octaves : int
        1 for a `LatentSVM`, and else 0.
    n_random : int
        Negatives drawn at random for the first round.
    n_mined : int
        The most false detections that a later round adds.
    n_kept : int
        The most negatives that a round trains on. Older ones fill up the new.
    n_views : int
        Versions of each image: itself, and then copies in other colours, some blurred or hazy.
    approximate : bool
        Whether examples are described as the fast pyramid would see them. A channel type
        without `exponents` is always described exactly.
    near_miss : float
        A window that touches an object is a negative if its IoU with it is below this.
    overlap : float
        As in `Detector`.
    refining : Refining or None
        If given, a `Refiner` is trained after the last round.

    Examples
    --------
    >>> from sparsebook import detection
    >>> quick = detection.Recipe(detection.Boosting(n_trees=(32, 128)), n_random=1000)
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
    refining: Refining | None = None

    def __post_init__(self) -> None:
        one_of(self.features, "features", CHANNEL_TYPES)
        check_fields(self, n_random=whole, n_mined=whole, n_kept=whole, n_views=whole)
        check_fields(self, near_miss=share, overlap=share)
        if not (hasattr(self.learner, "fit") and isinstance(self.refining, Refining | None)):
            raise ValueError("Give a learner such as Boosting(), and Refining() or None to refine.")


_CONTRAST = Recipe(
    Boosting((64, 256, 512, 1024), 3, cell_contrasts, 1 / 32, rate=0.4, final_lift=0.01),
    n_mined=10000,
    n_kept=20000,
    n_views=3,
    approximate=True,
    near_miss=0.3,
)
RECIPES = {
    "refined": replace(_CONTRAST, refining=Refining()),
    "contrast": _CONTRAST,
    "acf": Recipe(),
    "icf": Recipe(Boosting(pool=rectangles, sampled=1 / 32), approximate=True, near_miss=0.3),
    "dpm": Recipe(
        LatentSVM(),
        "fhog_late",
        finer_octaves=1,
        n_random=3000,
        n_mined=3000,
        n_kept=6000,
        near_miss=0.3,
    ),
    "hog": Recipe(LinearSVM(), "fhog_late"),
    "haar": Recipe(Boosting(pool=haar_features, final_lift=0.005), "intensity"),
}
