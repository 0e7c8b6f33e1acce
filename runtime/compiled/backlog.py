"""The work that waits for LLVM, which the watcher's thread does while the program goes on."""

from collections.abc import Callable
from functools import lru_cache
from time import perf_counter
from typing import NamedTuple

from pywebppl.runtime.compiled import versions, watch
from pywebppl.runtime.compiled.listings import Listing
from pywebppl.runtime.compiled.specialising import Specialised
from pywebppl.runtime.compiled.toolchain import Toolchain

LOADING, QUICK, THOROUGH, IMPROVING = range(4)  # the kinds of job, most urgent first
SECONDS_TO_IMPROVE = 1.0  # a run that ends sooner would gain too little


class Job(NamedTuple):
    """due: by the clock. code: from an earlier process, if it is only to be loaded."""

    kind: int
    listing: Listing
    made: Specialised
    code: bytes = b""
    due: float = 0.0


class Backlog:
    """The runtime's functions are compiled thoroughly, since they are stored. A model's are compiled
    quickly first."""

    def __init__(self, toolchain: Toolchain) -> None:
        self.toolchain = toolchain
        self.object_file = lru_cache(500)(toolchain.compile)  # a sweep repeats its program
        self.jobs: list[Job] = []

    def add(self, listing: Listing, made: Specialised, code: bytes = b"") -> None:
        listing.entry, listing.outlines = 0, made.outlines
        self.jobs.append(
            Job(LOADING if code else QUICK if listing.is_model else THOROUGH, listing, made, code)
        )

    def will_inline(self, listing: Listing) -> bool:
        return any(listing in job.made.outlines for job in self.jobs[:] if job.kind != IMPROVING)

    def do_one(self, link: Callable[[Job, int, object], None]) -> bool:
        """Gives whether any was due. `link` gets the entry, and what must be kept while it is used."""
        with watch.in_llvm:
            if not (due := [job for job in self.jobs[:] if job.due <= perf_counter()]):
                return False
            kind, listing, made, code, _ = job = min(due, key=lambda job: job.kind)
            try:
                if listing.outlines is made.outlines:  # and it has not been specialised again
                    with watch.quick_turns():
                        code = code or self.object_file(made.text, kind != QUICK)
                        loaded = self.toolchain.load(
                            code, (words := made.table.words()).buffer_info()[0]
                        )
                    link(job, loaded.entry, (made.table, words, loaded))
                    if kind == THOROUGH:
                        versions.save(self.toolchain.store, listing, made, code)
                    elif kind == QUICK:
                        self.jobs.append(
                            job._replace(kind=IMPROVING, due=perf_counter() + SECONDS_TO_IMPROVE)
                        )
            finally:
                self.jobs.remove(job)
        return True

    def clear(self) -> None:
        while self.jobs:
            if (job := self.jobs.pop()).kind != IMPROVING:
                job.listing.entry, job.listing.outlines = None, {}
