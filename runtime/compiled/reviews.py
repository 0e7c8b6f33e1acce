"""Decides what to do about a function that has given `machine` much work.

It is specialised, or else the caller that will inline it, unless an earlier process has done so.
Code that keeps leaving work to `machine` is profiled and specialised again.
"""

from _thread import get_ident
from time import perf_counter

from pywebppl.runtime.compiled import versions, watch
from pywebppl.runtime.compiled.backlog import Backlog, Job
from pywebppl.runtime.compiled.catalogue import Catalogue
from pywebppl.runtime.compiled.listings import Listing
from pywebppl.runtime.compiled.outlines import outline
from pywebppl.runtime.compiled.support.layout import Header

# In instructions that `machine` has performed, of which it does about 100 million a second.
WORK_TO_LOAD, WORK_TO_SPECIALISE, WORK_IF_ALWAYS = 2_000, 60_000, 300
WORK_FOR_OWN_CODE, FEW_CALLERS = 120_000, 2  # if it is left after that many have inlined it
MUCH_WORK = 2_000_000  # in a second, for specialised code to leave
MOST_PATIENCE = 1 << 20
LINES_TO_BET, MOST_CAUTION = 3000, 8  # of LLVM's text, which take 40 ms in all; a factor
LARGE = 100  # instructions, beyond which the time to specialise grows as their square
FEW_CALLS, FARTHEST_CALLER = 2, 12


class Reviews(Catalogue):
    def __init__(self) -> None:
        super().__init__()
        self.backlog = Backlog(self.toolchain)

    def callers(self, listing: Listing) -> list[Listing]:
        """The function, and before it those that call it and would inline it."""
        chain = [listing]
        while (caller := self.by_address.get(chain[0][Header.called_by])) and caller not in chain:
            is_busy = caller[Header.calls] >= FEW_CALLS and caller.size() < 2 * LARGE
            is_free = caller.entry is None and len(chain) <= FARTHEST_CALLER
            if not (is_busy and is_free and all(map(caller.may_inline, chain))):
                break
            chain.insert(0, caller)
        return chain

    def caution(self) -> int:
        """The first few functions are a good bet, but the more has been compiled for a program, the
        more work each further one must have shown."""
        compiled = watch.watched[get_ident()].linkage.lines_compiled
        return min(1 + compiled // LINES_TO_BET, MOST_CAUTION)

    def review(self, listing: Listing, is_eager: bool) -> None:
        work, caution = listing[Header.work], self.caution()
        least = WORK_IF_ALWAYS if is_eager else WORK_TO_SPECIALISE * caution
        if at_fault := listing.doubted:
            for inlined in at_fault.outlines:
                self.trust(inlined, least)
            has_news = any(outline(x) & ~cases for x, cases in at_fault.outlines.items())
            if has_news or at_fault.is_from_store:  # whose classes may only look like ours
                if not self.take(at_fault, versions.wider(self.stored(at_fault), at_fault)):
                    self.specialise(at_fault)
        elif self.backlog.will_inline(listing):
            listing.count_anew(least)
        elif listing.entry:
            self.doubt(listing, least)
        else:
            interval = max(least // 64, min(3 * work, least, WORK_FOR_OWN_CODE))
            listing[Header.next_look] = work + interval
            if listing.entry is None and work >= min(least, WORK_TO_LOAD):  # unless LLVM has failed
                chain = self.callers(listing)
                # In a large program, code of its own serves the many callers that never get any.
                if listing.times_inlined >= FEW_CALLERS and work >= WORK_FOR_OWN_CODE:
                    chain, least = [listing], WORK_TO_SPECIALISE
                elif caution > 1 and work >= WORK_TO_SPECIALISE and not listing.is_model:
                    chain = [caller for caller in chain if not caller.is_model]
                is_due = work >= least * max(1, chain[0].size() // LARGE) ** 2
                may_load = work >= WORK_TO_LOAD and not chain[0].is_model
                if not (may_load and any(map(self.load, chain))) and is_due:
                    self.specialise(chain[0])

    def doubt(self, listing: Listing, least: int) -> None:
        """If its code leaves much work, it and all that it inlines are profiled for a while."""
        if listing[Header.work] > (perf_counter() - listing.since) * MUCH_WORK:
            listing.patience = min(2 * listing.patience, MOST_PATIENCE)
            for inlined in listing.outlines:
                inlined.doubted = listing
                inlined.count_anew(least)
                self.route(inlined.function).lead_to(self.support["perform_call"])
        else:
            listing.count_anew(least * listing.patience)

    def trust(self, listing: Listing, least: int) -> None:
        listing.doubted = None
        listing.count_anew(least * listing.patience)
        if listing.entry:
            self.route(listing.function).lead_to(listing.entry)

    def load(self, listing: Listing) -> bool:
        listing.searches += 1
        is_hopeful = listing.searches.bit_count() == 1
        return is_hopeful and self.take(listing, versions.nearest(self.stored(listing)))

    def stored(self, listing: Listing) -> list[versions.Version]:
        return [] if listing.is_model else versions.stored(self.store, self, listing)

    def take(self, listing: Listing, version: versions.Version | None) -> bool:
        if version:
            self.backlog.add(listing, version.made, version.code)
        return bool(version)

    def specialise(self, listing: Listing) -> None:
        from pywebppl.runtime.compiled.specialising.function import specialise

        self.backlog.add(listing, made := specialise(self, listing))
        watch.watched[get_ident()].linkage.lines_compiled += made.lines

    def link(self, job: Job, entry: int, needed: object) -> None:
        listing = job.listing
        self.keep(listing, needed)
        is_first, listing.entry = not listing.entry, entry
        for inlined in job.made.outlines:
            inlined.times_inlined += is_first and inlined[Header.work] > WORK_TO_SPECIALISE // 4
            self.trust(inlined, WORK_TO_SPECIALISE)
