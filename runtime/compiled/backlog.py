"""The work that waits for LLVM, which the watcher's thread does while the program goes on."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from pywebppl.runtime.compiled import versions, watch
from pywebppl.runtime.compiled.listings import Listing
from pywebppl.runtime.compiled.specialising import Specialised
from pywebppl.runtime.compiled.toolchain import Toolchain


class Job(NamedTuple):
    """code: from an earlier process, if it is only to be loaded."""

    listing: Listing
    made: Specialised
    code: bytes


class Backlog:
    """The runtime's functions are compiled thoroughly, since they are stored, and so come last."""

    def __init__(self, toolchain: Toolchain) -> None:
        self.toolchain = toolchain
        self.object_file = lru_cache(500)(toolchain.compile)  # a sweep repeats its program
        self.jobs: list[Job] = []

    def add(self, listing: Listing, made: Specialised, code: bytes = b"") -> None:
        listing.entry, listing.outlines = listing.entry or 0, made.outlines
        listing.is_from_store = bool(code)
        listing.tried.add(hash(code))
        self.jobs.append(Job(listing, made, code))

    def will_inline(self, listing: Listing) -> bool:
        return any(listing in job.made.outlines for job in self.jobs[:])

    def do_one(self, link: Callable[[Job, int, object], None]) -> bool:
        """Gives whether there was any. `link` gets the entry, and what that needs kept."""
        with watch.in_llvm:
            if not self.jobs:
                return False
            listing, made, stored = job = min(
                self.jobs[:], key=lambda x: (not x.code, not x.listing.is_model)
            )
            try:
                with watch.quick_turns():
                    code = stored or self.object_file(made.text, not listing.is_model)
                    loaded = self.toolchain.load(
                        code, (words := made.table.words()).buffer_info()[0]
                    )
                link(job, loaded.entry, (made.table, words, loaded))
                if not (stored or listing.is_model):
                    versions.save(self.toolchain.store, listing, made, code)
            finally:
                self.jobs.remove(job)
        return True

    def clear(self) -> None:
        while self.jobs:
            listing = self.jobs.pop().listing
            listing.entry = listing.entry or None
