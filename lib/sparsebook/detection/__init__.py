"""Sliding-window object detectors over feature pyramids: training, detection and evaluation."""

from sparsebook.boxes import Detections as Detections
from sparsebook.boxes import overlaps as overlaps
from sparsebook.boxes import suppress as suppress
from sparsebook.boxes import with_aspect as with_aspect
from sparsebook.detection.boosting import Boosting as Boosting
from sparsebook.detection.cascade import Cascade as Cascade
from sparsebook.detection.detector import SHIPPED as SHIPPED
from sparsebook.detection.detector import Detector as Detector
from sparsebook.detection.detector import load as load
from sparsebook.detection.evaluation import Evaluation as Evaluation
from sparsebook.detection.evaluation import HeldOut as HeldOut
from sparsebook.detection.evaluation import evaluate as evaluate
from sparsebook.detection.linear import LinearSVM as LinearSVM
from sparsebook.detection.linear import Template as Template
from sparsebook.detection.parts import LatentSVM as LatentSVM
from sparsebook.detection.parts import PartModel as PartModel
from sparsebook.detection.recipes import RECIPES as RECIPES
from sparsebook.detection.recipes import Recipe as Recipe
from sparsebook.detection.refiner import Refiner as Refiner
from sparsebook.detection.refiner import Refining as Refining
from sparsebook.detection.training import train as train
from sparsebook.detection.window import Window as Window

# The names above, without the submodules that importing them leaves here.
__all__ = [name for name, x in vars().items() if name[0] != "_" and not hasattr(x, "__file__")]
