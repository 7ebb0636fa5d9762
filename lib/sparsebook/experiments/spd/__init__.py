"""Dictionary learning: Figure 1, Table 1 with Figure 2, the Brodatz comparison, and faces."""

from sparsebook.experiments.spd.faces import face_detection
from sparsebook.experiments.spd.synthetic import figure_1
from sparsebook.experiments.spd.textures import brodatz, table_1

EXPERIMENTS = {
    "spd-figure1": figure_1,
    "spd-table1": table_1,
    "spd-brodatz": brodatz,
    "spd-faces": face_detection,
}
