"""The work that waits for LLVM, which the watcher's thread does while the program goes on."""

from collections import deque
from collections.abc import Callable
from functools import lru_cache
from time import perf_counter
from typing import NamedTuple

from pywebppl.runtime.compiled import versions, watch
from pywebppl.runtime.compiled.listings import Listing
from pywebppl.runtime.compiled.specialising import Specialised
from pywebppl.runtime.compiled.toolchain import Toolchain

MOST_HASTY, SECONDS_TO_SETTLE = 50, 0.02


class Job(NamedTuple):
    """code: from an earlier process, if it is only to be loaded."""

    listing: Listing
    made: Specialised
    code: bytes


Link = Callable[[Job, int, object], None]
"""Gets a job's entry, and what that needs kept."""


class Backlog:
    """The runtime's functions are compiled thoroughly, since they are stored, and so come last.
    A model's are compiled quickly, and again thoroughly if the program lasts.

    hasty: the jobs that have been done only quickly.
    next_chance: by the clock, for one of those. They get at most half of the time.
    """

    def __init__(self, toolchain: Toolchain) -> None:
        self.toolchain = toolchain
        self.object_file = lru_cache(500)(toolchain.compile)  # a sweep repeats its program
        self.jobs: list[Job] = []
        self.hasty: deque[Job] = deque(maxlen=MOST_HASTY)
        self.next_chance = 0.0

    def add(self, listing: Listing, made: Specialised, code: bytes = b"") -> None:
        listing.entry, listing.outlines = listing.entry or 0, made.outlines
        listing.is_from_store = bool(code)
        listing.tried.add(hash(code))
        self.jobs.append(Job(listing, made, code))

    def will_inline(self, listing: Listing) -> bool:
        return any(listing in job.made.outlines for job in self.jobs[:])

    def do_one(self, link: Link) -> bool:
        """Gives whether there was any."""
        with watch.in_llvm:
            if not self.jobs:
                return self.improve_one(link)
            job = min(self.jobs[:], key=lambda x: (not x.code, not x.listing.is_model))
            try:
                code = self.do(job, not job.listing.is_model, link)
                if job.listing.is_model:
                    self.hasty.append(job)
                    self.next_chance = perf_counter() + SECONDS_TO_SETTLE
                elif not job.code:
                    versions.save(self.toolchain.store, job.listing, job.made, code)
            finally:
                self.jobs.remove(job)
        return True

    def improve_one(self, link: Link) -> bool:
        if not self.hasty or (started := perf_counter()) < self.next_chance:
            return False
        job = self.hasty.popleft()
        if job.listing.outlines is job.made.outlines:  # or else it has been specialised again
            self.do(job, True, link)
            self.next_chance = 2 * perf_counter() - started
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
