"""Settings for the kernels that nbval starts."""

import os

from sparsebook.teaching.sliders import VISIT_ENDS_VARIABLE

os.environ[VISIT_ENDS_VARIABLE] = "1"
# Test workers already fill the cores, and idle BLAS threads spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
