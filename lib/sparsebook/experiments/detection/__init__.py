"""Experiments on feature pyramids and detectors: §II-B, §IV-B and §V of Yang's survey."""

from sparsebook.detection import RECIPES
from sparsebook.experiments import Experiment
from sparsebook.experiments.detection import classes, elsewhere, inria, questions

EXPERIMENTS: dict[str, Experiment] = {
    **{name: inria.experiment(name, n_seeds=3 if name == "acf" else 1) for name in RECIPES},
    "power-law": questions.power_law,
    "dpm-scales": questions.dpm_scales,
    "other-people": elsewhere.other_people,
    "street-people": elsewhere.street_people,
    "coco": classes.coco,
    "voc": classes.voc,
}
