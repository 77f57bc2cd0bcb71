"""Hard limits on one module. docs/limits.md says how each one shows."""

MAX_INPUT_BYTES = 64 << 20
MAX_NESTING = 256
DEFAULT_TIMEOUT = 60.0
MAX_WORKER_MEMORY = 4 << 30

RUN_EFFORT = 1_000_000_000
"""Unless a run has another budget, a cluster must end within the time of so many simple instructions."""
RUN_MEMORY = 4 << 30
MAX_RUN_REPORTS = 50
"""Distinct errors of one launch, and as many warnings."""
MAX_LAUNCH_BYTES = 1 << 20

MAX_TABLE_BYTES = 1 << 20
MAX_FORMS = 50_000
"""Forms of one family, and names of one respelling rule."""
MAX_COUNT = 256
"""Operands that one parameter row can stand for."""
