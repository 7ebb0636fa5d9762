"""Direction finding: the survey's figures, the bound, and real and simulated rooms."""

from sparsebook.experiments.doa.narrowband import against_the_bound, resolution
from sparsebook.experiments.doa.wideband import real_rooms, simulated_rooms

EXPERIMENTS = {
    "doa-resolution": resolution,
    "doa-bound": against_the_bound,
    "doa-recordings": real_rooms,
    "doa-rooms": simulated_rooms,
}
