"""What compiled code and Python agree on: the words of a worker's own block, and what a function gives back."""

from enum import IntEnum, auto

FAULT = -1
"""The model raised an exception, or a claim is false."""

PAUSE = -2
"""The worker was asked to stop, or the table is full."""

HUGE = -3
"""An integer needs more than 60 bits."""

GROWN = -4
"""A call to Python has widened a shape, or has failed."""

DEADLOCK = -5
"""No step can be taken."""

WITNESS = -6
"""A `@reachable` that was awaited holds."""

STRAY = -7
"""An initial state is beyond the bounds, and the actions do not expect that."""

SPILL = -8
"""A rule has taken a count beyond its bits."""

LACKS = -16
"""A status of this or less is a value that did not fit. `Layout.number` says how much less."""

BATCH = 96
"""How many successors a worker gathers before it looks them up, so that it waits for memory only once."""


class Own(IntEnum):
    """A worker's own words. The last five are the addresses of lists."""

    SHARED = 0  # the address of the block that the workers share
    FLUSH = auto()  # the function that empties the batch
    BATCH = auto()  # its address. Each entry is a state and its parent's number
    HELD = auto()  # how many entries it has
    PARENT = auto()  # the number of the state whose successors are being made, or of the choices for `__init__`
    BLOCKED = auto()  # 1 once a bound has blocked a step
    WORD = auto()  # what did not fit
    ROW = auto()  # where in a map it did not fit
    END = auto()  # of the states, or the runs, that this worker has claimed
    CACHE = auto()  # the address of the states that it has just seen
    SCRATCH = auto()  # of a walk's states
    RANDOM = auto()
    SEEN = auto()  # how many successors a walk has chosen from
    STEPS = auto()  # of the walk so far
    WALKED = auto()  # of all walks
    BARREN = auto()  # how many walks have found no initial state
    ZERO = auto()  # 1 once a state has had a zero in a Counter
    FIRINGS = auto()  # for each action, how often it has fired
    PENDING = auto()  # the same, for work that may have to be done again
    TAKEN = auto()  # for each mark of the program, 1 once it has been passed
    AWAITED = auto()  # for each @reachable, 1 while it has no witness
    CHOICES = auto()  # for each parameter of `__init__`, the place of a walk's argument among its values


class Shared(IntEnum):
    """The words that all workers use. Those that change often have cache lines of their own."""

    END = 0  # of this level's states, or of the runs
    STOP = auto()
    STATES = auto()  # the address of the states, in the order in which they were found
    PARENTS = auto()  # of their parents' numbers, which have 32 bits
    TABLE = auto()
    SLOTS = auto()
    LIMIT = auto()  # how many states the table may hold
    CHECK = auto()  # the function that checks a state's claims
    START = auto()  # the one that makes initial states
    ACTIONS = auto()  # the address of the actions' functions
    ACTION_COUNT = auto()
    STUCK = auto()  # 0, or the function that says whether a state where no action fires is a deadlock
    PROBING = auto()  # 1 if states are only checked, because a step has failed and only a shorter run matters
    ALONE = auto()  # a lone worker goes on to each next level that has fewer states than this
    DEPTH = auto()
    DEEPEST = auto()  # the last level for a lone worker, or the most steps in a walk
    SEED = auto()
    ENDS = auto()  # 0, or the address of a bit for each state, which is set if no call fires there
    DISMISSED = auto()  # 1 if nobody waits for the workers, so that they stop even within a state
    NEXT = 32  # the first state, or run, that no worker has claimed
    COUNT = 48  # of the states
