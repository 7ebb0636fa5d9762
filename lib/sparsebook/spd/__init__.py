"""Sparse coding and dictionary learning for symmetric positive definite matrices.

Equation numbers are those of Sivalingam, Boley, Morellas and Papanikolopoulos, "Positive Definite
Dictionary Learning for Region Covariances". Chapters 2 to 9 teach it.
"""

from sparsebook.spd.baselines import GeodesicNeighbours as GeodesicNeighbours
from sparsebook.spd.baselines import LogEuclideanSparseClassifier as LogEuclideanSparseClassifier
from sparsebook.spd.classifier import DictionaryClassifier as DictionaryClassifier
from sparsebook.spd.coding import SparseCode as SparseCode
from sparsebook.spd.coding import reconstruct as reconstruct
from sparsebook.spd.coding import sparse_code as sparse_code
from sparsebook.spd.descriptors import TEXTURE_FEATURES as TEXTURE_FEATURES
from sparsebook.spd.descriptors import region_covariances as region_covariances
from sparsebook.spd.descriptors import texture_covariances as texture_covariances
from sparsebook.spd.descriptors import texture_features as texture_features
from sparsebook.spd.dictionary_learning import DictionaryLearning as DictionaryLearning
from sparsebook.spd.dictionary_learning import SizeChoice as SizeChoice
from sparsebook.spd.dictionary_learning import choose_n_atoms as choose_n_atoms
from sparsebook.spd.divergences import geodesic_distance as geodesic_distance
from sparsebook.spd.divergences import jeffreys_divergence as jeffreys_divergence
from sparsebook.spd.divergences import log_euclidean_distance as log_euclidean_distance
from sparsebook.spd.divergences import log_vectors as log_vectors
from sparsebook.spd.divergences import logdet_divergence as logdet_divergence
from sparsebook.spd.divergences import stein_divergence as stein_divergence
from sparsebook.spd.faces.descriptors import face_covariances as face_covariances
from sparsebook.spd.faces.descriptors import face_features as face_features
from sparsebook.spd.faces.detector import FaceDetector as FaceDetector
from sparsebook.spd.faces.detector import Faces as Faces
from sparsebook.spd.faces.detector import face_score as face_score
from sparsebook.spd.faces.detector import find_modes as find_modes
from sparsebook.spd.simulation import random_atoms as random_atoms
from sparsebook.spd.simulation import random_mixtures as random_mixtures
from sparsebook.spd.simulation import sample_covariances as sample_covariances

# The names above, without the submodules that importing them leaves here.
__all__ = [name for name, x in vars().items() if name[0] != "_" and not hasattr(x, "__file__")]
