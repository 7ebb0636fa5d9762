"""Image channels, their power laws across scales, and exact and fast feature pyramids."""

from sparsebook.pyramid.channel_types import CHANNEL_NAMES as CHANNEL_NAMES
from sparsebook.pyramid.channel_types import CHANNEL_TYPES as CHANNEL_TYPES
from sparsebook.pyramid.channel_types import ChannelType as ChannelType
from sparsebook.pyramid.channel_types import channels as channels
from sparsebook.pyramid.channel_types import gradient_magnitude as gradient_magnitude
from sparsebook.pyramid.channel_types import resize as resize
from sparsebook.pyramid.hog import fhog as fhog
from sparsebook.pyramid.power_law import PowerLaw as PowerLaw
from sparsebook.pyramid.power_law import fit_power_law as fit_power_law
from sparsebook.pyramid.pyramids import Pyramid as Pyramid
from sparsebook.pyramid.pyramids import feature_pyramid as feature_pyramid

# The names above, without the submodules that importing them leaves here.
__all__ = [name for name, x in vars().items() if name[0] != "_" and not hasattr(x, "__file__")]
