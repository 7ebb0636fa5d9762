"""Direction finding with sensor arrays, after Yang's survey (chapters 10 to 14).

Angles are degrees, counter-clockwise from +x. Snapshots are (sensors, snapshots). Every direction
finder returns an `Estimate`. Start with `locate`, or with `locate_audio` for a recording.
"""

from sparsebook.doa.arrays import SensorArray as SensorArray
from sparsebook.doa.arrays import angle_between as angle_between
from sparsebook.doa.arrays import uniform_circular as uniform_circular
from sparsebook.doa.arrays import uniform_linear as uniform_linear
from sparsebook.doa.classical import beamforming as beamforming
from sparsebook.doa.classical import capon as capon
from sparsebook.doa.classical import music as music
from sparsebook.doa.classical import root_music as root_music
from sparsebook.doa.counting import count_sources as count_sources
from sparsebook.doa.covariance import Covariance as Covariance
from sparsebook.doa.estimates import Estimate as Estimate
from sparsebook.doa.lasso import ConeProgram as ConeProgram
from sparsebook.doa.lasso import Solution as Solution
from sparsebook.doa.lasso import group_lasso as group_lasso
from sparsebook.doa.lasso import group_lasso_path as group_lasso_path
from sparsebook.doa.lasso import max_penalty as max_penalty
from sparsebook.doa.likelihood import locate as locate
from sparsebook.doa.likelihood import maximum_likelihood as maximum_likelihood
from sparsebook.doa.simulation import Scenario as Scenario
from sparsebook.doa.simulation import Trials as Trials
from sparsebook.doa.simulation import cramer_rao_bound as cramer_rao_bound
from sparsebook.doa.simulation import simulate as simulate
from sparsebook.doa.simulation import sweep as sweep
from sparsebook.doa.sound.audio import Track as Track
from sparsebook.doa.sound.audio import locate_audio as locate_audio
from sparsebook.doa.sound.audio import locate_recording as locate_recording
from sparsebook.doa.sound.audio import track_audio as track_audio
from sparsebook.doa.sound.audio import track_recording as track_recording
from sparsebook.doa.sound.rooms import SPEED_OF_SOUND as SPEED_OF_SOUND
from sparsebook.doa.sound.rooms import room_response as room_response
from sparsebook.doa.sparse import l1_joint as l1_joint
from sparsebook.doa.sparse import l1_svd as l1_svd
from sparsebook.doa.sparse import sparse_bayesian as sparse_bayesian
from sparsebook.doa.sparse import weighted_l1 as weighted_l1

# The names above, without the submodules that importing them leaves here.
__all__ = [name for name, x in vars().items() if name[0] != "_" and not hasattr(x, "__file__")]
