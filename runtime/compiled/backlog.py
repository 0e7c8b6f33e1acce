"""The work that waits for LLVM, which the watcher's thread does while the program goes on."""

from collections import deque
from collections.abc import Callable
from functools import lru_cache
from time import perf_counter
from typing import NamedTuple

from pywebppl.runtime.compiled import versions, watch
from pywebppl.runtime.compiled.listings import Listing
from pywebppl.runtime.compiled.specialising import Specialised
from pywebppl.runtime.compiled.support.layout import Header
from pywebppl.runtime.compiled.toolchain import Toolchain

MOST_HASTY = 200
SECONDS_TO_JUDGE = 0.01
# What thorough code saves on each of LLVM's values, and what compiling it costs for each line.
SAVED_ON_A_VALUE, COST_OF_A_LINE = 0.2e-9, 40e-6
LEAST_RETURN = 0.4  # on that cost, most of which falls on another core


class Job(NamedTuple):
    """code: from an earlier process, if it is only to be loaded."""

    listing: Listing
    made: Specialised
    code: bytes


Link = Callable[[Job, int, object], None]
"""Gets a job's entry, and what that needs kept."""


class Hasty(NamedTuple):
    """A job that has been done the quick way: when, and after how many calls of its function."""

    job: Job
    time: float
    calls: int

    def worth(self, now: float, ahead: float) -> float:
        """Of thorough code, as a multiple of its cost, if the program has that much time ahead."""
        listing, made, _ = self.job
        if listing.outlines is not made.outlines:  # it has been specialised again
            return 0.0
        saving = (listing[Header.entered] - self.calls) * made.cost * SAVED_ON_A_VALUE
        share = saving / max(now - self.time, SECONDS_TO_JUDGE)
        worth = share * ahead / (made.lines * COST_OF_A_LINE)
        return worth if listing.is_model else worth + LEAST_RETURN


class Backlog:
    """Each function is compiled quickly, and again thoroughly if that is likely to pay. It always
    does for one of the runtime's, which is then stored."""

    def __init__(self, toolchain: Toolchain) -> None:
        self.toolchain = toolchain
        self.object_file = lru_cache(500)(toolchain.compile)  # a sweep repeats its program
        self.jobs: list[Job] = []
        self.hasty: deque[Hasty] = deque(maxlen=MOST_HASTY)

    def add(self, listing: Listing, made: Specialised, code: bytes = b"") -> None:
        listing.entry, listing.outlines = listing.entry or 0, made.outlines
        listing.is_from_store = bool(code)
        listing.tried.add(hash(code))
        self.jobs.append(Job(listing, made, code))
        watch.wake()

    def will_inline(self, listing: Listing) -> bool:
        return any(listing in job.made.outlines for job in self.jobs[:])

    def do_one(self, link: Link) -> bool:
        """Gives whether there was any."""
        with watch.in_llvm:
            if not self.jobs:
                return self.improve_one(link)
            job = min(self.jobs[:], key=lambda x: not x.code)
            try:
                self.do(job, False, link)
            finally:
                self.jobs.remove(job)
            if not job.code:
                self.hasty.append(Hasty(job, perf_counter(), job.listing[Header.entered]))
        return True

    def improve_one(self, link: Link) -> bool:
        """A program is expected to last as long again as it has so far."""
        now, age = perf_counter(), watch.age()
        best = max(self.hasty, key=lambda hasty: hasty.worth(now, age), default=None)
        if best is None or best.worth(now, age) < LEAST_RETURN:
            return False
        self.hasty.remove(best)
        code = self.do(job := best.job, True, link)
        if not job.listing.is_model:
            versions.save(self.toolchain.store, job.listing, job.made, code)
        return True

    def do(self, job: Job, is_thorough: bool, link: Link) -> bytes:
        with watch.quick_turns():
            code = job.code or self.object_file(job.made.text, is_thorough)
            loaded = self.toolchain.load(code, (words := job.made.table.words()).buffer_info()[0])
        link(job, loaded.entry, (job.made.table, words, loaded))
        return code

    def clear(self) -> None:
        self.hasty.clear()
        while self.jobs:
            listing = self.jobs.pop().listing
            listing.entry = listing.entry or None
