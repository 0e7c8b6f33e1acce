"""What things cost. A run chooses its paths by these counts, never by the clock.

The unit is a step: one choice or factor on the general path while CPython interprets it, about 1.5
microseconds. The paths draw differently, so changing a figure here changes what a seed gives.
"""

from collections.abc import Hashable

# The general path. Once a run has warmed up it is machine code, and its steps are cheaper. They are
# priced so whether or not it really is compiled.
WARMING_UP, COMPILED_STEP = 40_000, 1 / 8
PLAIN_CALL = 1 / 6  # of a function that makes no choice
GUIDED_STEP = 5  # a choice with its guide
GRADIENT_STEP = 12  # a choice or factor with its gradient, which gains little from compiling
PILOT = 1000  # what it gets through before it estimates what is left

# An enumeration looks for a recursion without end once it is this deep, or has taken this long.
PROBE_DEPTH, PROBE_WORK = 100, 25_000
LAST_ATTEMPT = 300_000  # what staging stands to save of one that is about to be refused
EXPLORING_STEP = 4  # a choice, call or result that goes into the equations of a recursion

# What staging must stand to save. The first time, it has NumPy to load.
WORTH_STAGING, WORTH_FIRST_STAGING = 4_000, 15_000

# An attempt to stage may spend a share of what it stands to save, so that a failure costs little.
# Enumeration tries early and again later, often with no idea of what lies ahead, so it risks less.
LEAST_BUDGET, LEAST_TO_ENUMERATE, MOST_BUDGET = 10_000, 2500, 2_000_000
SHARE = 0.06
SHARE_OF_THE_PAST = 0.25  # of an enumeration's work so far, where its estimate is in doubt
WASTED_SHARE = 0.1  # of the whole run, after which no further attempt is made
LAYOUT_SHARE = 0.05  # more for laying a chain out: a model that has been traced seldom fails

# What tracing a model is charged against that budget.
MAKING_A_NODE, STAGING_A_CALL, STAGING_A_CASE = 1, 2, 10
SPECULATIVE_STEP = 1 / 4  # of a cached function, on a case that may never come up
RUNNING_A_CASE = 2  # of a plain function on one entry of a pick, besides its own steps
MAKING_A_PICK, ENTRY_OF_A_PICK, ENTRY_OF_A_COLUMN = 5, 1 / 15, 1 / 200  # a column is over a plate
COPYING_AN_ENTRY, TESTING_AN_ENTRY, KEYING_AN_ENTRY = 1 / 200, 1 / 40, 1 / 5
OPTION_OF_A_SELECT, TAKING_A_ROW, PASSING_A_ROW = 1 / 10, 1, 1 / 100
SEARCHING_AN_OBJECT = 1 / 2
ELIMINATING_A_TERM, ELIMINATING_AN_AXIS, PASSING_A_TERM = 1, 1 / 4, 1 / 50

# A table of a cached function adds to the budget: the general path would call it for each case.
EARNED_BY_A_CASE, MOST_EARNED = 1.5, 5e6

# Plain code is tried first while staging, and stopped after this much work, or that much a row.
LITTLE_WORK, LITTLE_WORK_A_ROW = 5000, 10

# The sizes at which one way to stage something becomes cheaper than another.
FEW_INDICES = 4  # of a pick, before they are compressed into one
SMALL_TABLE, NUMERIC_TABLE = 4096, 1024  # entries of a pick, before it is a node or has one index
WALK_TABLE, PRUNED_TABLE, LARGEST_TABLE = 20_000, 50_000, 400_000  # where that would cost more
FEW_OPTIONS, MOST_CASES = 8, 2000  # of a pick, to follow one by one
FEW_DISTRIBUTIONS = 64  # to make one by one
FEW_CACHED_CALLS = 500  # to make one by one, before the function is tabulated
FEW_TESTS = 4  # of a masked array, up to which its cases are cheaper than its mask
LEAST_PLATE = 12  # rows of a map that is staged once
MANY_ROWS = 500  # of a plate, past which each row's own choices are worth summing out
ROWS_A_GROUP = 4  # on average, for a plate to be split by the ways that its rows go
MOST_ROWS_TO_GROUP, ROWS_A_RESULT = 2000, 8  # where only the rows' results differ
DENSE_JOINT = 256  # entries of a joint table that is not worth splitting
SMALL_JOINT, WORTH_CUTTING, HOPELESS_JOINT = 1000, 100_000, 2**40  # to name its computed states
FEW_STATES = 4  # of a computed state, to compare one by one with its definition
LEAST_TO_REROLL = 24  # terms of a sum, for those of one shape to be made a plate
LARGEST_PARAMETER, LARGEST_BATCH = 5000, 256  # numbers of a guide's tensor; rows of a mini-batch
MOST_MASKED = 50  # rows that are staged for each one that a mini-batch draws

# Summing finite choices out of a density may take this many operations, and this many more for each
# of one execution. Planning it is charged for each node.
LEAST_SUMMING, SUMMING_GROWTH, SUMMING_AN_ENTRY, PLANNING_A_NODE = 500_000, 30, 8, 1 / 4

# The memory that one attempt may hold, in bytes, and what takes it up.
MOST_MEMORY = 400e6
NODE_BYTES, ENTRY_BYTES = 600, 32  # an entry is one of a pick, a table or a kernel's memory
CACHED_CASE_BYTES, PARTICLE_BYTES = 200, 4000  # the general path would need these, so staging may

# Recording. The first five are in executions of the model on the general path.
RECORDING, FIRST_CREDIT = 20, 200  # one graph; what more may be spent before any has paid its way
STAGING_BEFORE_RECORDING = 3  # what an attempt to stage may spend, to spare it
SAVED_BY_A_REPLAY, RECORDING_SHARE = 0.5, 0.05  # of a replay, and of any step, for further graphs
MANY_EVALUATIONS, MISSES_SHARE = 1000, 0.03  # either shows that a chain's graphs do not serve
REPLAYED_STEP = 24  # of MH, beside its graph; a model that is less work than this stays as it is
RECORDED_OPERATION = 1 / 6  # on the general path
RECORDING_OVERRUN = 30  # times the work of a plain execution, after which a recording gives up
LONGEST_TO_RECORD_FIRST = 20_000  # an execution with gradients; staging shares a long one's rows
SHORT_STAGED_CHAIN = 20_000_000  # with gradients: it would be done before a recording had paid
MOST_RECORDED, MOST_SHAPES, FEW_FIXED_SITES = 2_000_000, 8, 3  # numbers; graphs; choices

# One numeric operation of a graph.
INTERPRETED_OPERATION, NATIVE_OPERATION, ARRAY_ENTRY = 1 / 30, 1 / 600, 1 / 400

# Getting ready.
LOADING_LLVM = 50_000
COMPILING_A_LINE, OPTIMISING_A_LINE, OPTIMISING_THE_LOOPS = 33, 5000, 5_000_000
ALL_PASSES = 30  # LLVM's standard passes on any blocks, in times the cost of the fewest
FUSING_AN_OPERATION, OPTIMISING_A_LOOP = 3, 20_000  # of a recorded graph

SLICE = 33_000  # of a kernel's work, between two looks at Ctrl-C and the progress bar


def price(steps: float, done: float) -> float:
    """Of that many more steps on the general path, in a run that has already `done` so many."""
    interpreted = min(steps, max(0.0, WARMING_UP - done))
    return interpreted + COMPILED_STEP * (steps - interpreted)


class Ledger:
    """What a run has spent and learnt so far in choosing its paths: `run.part(Ledger)`.

    has_numpy: staging has loaded NumPy.
    compiled: the blocks that LLVM has compiled; None until it is loaded.
    interpreted: the work of kernels that loading LLVM earlier would have spared.
    paused: no inference may be staged for now.
    failures: for a model that could not be staged, the budget that is worth a retry, and why.
    spared: what the general path would have worked on the inferences that were staged.
    wasted: the work of the attempts that ran out of budget.
    outcomes: by model, the path that it took, until `--explain` has told it.
    """

    __slots__ = (
        "compiled", "failures", "has_numpy", "interpreted", "outcomes", "paused", "spared",
        "wasted",
    )  # fmt: skip
    raises_bugs = False  # the tests set it; for users, a bug in a fast path costs only time

    def __init__(self) -> None:
        self.has_numpy = self.paused = False
        self.compiled: frozenset[str] | None = None
        self.interpreted = self.wasted = self.spared = 0.0
        self.failures: dict[Hashable, tuple[float, str]] = {}
        self.outcomes: dict[object, str] = {}


class Turns:
    """Says yes once in so many times, which must be a power of two."""

    __slots__ = ("count", "mask")

    def __init__(self, period: int) -> None:
        self.count, self.mask = 0, period - 1

    def is_due(self) -> bool:
        self.count = count = self.count + 1 & self.mask
        return count == 0
