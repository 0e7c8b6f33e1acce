"""Keeps the runtime's specialised functions for later processes.

Each was specialised for some program's profile. Any version is right for any program, but one for a
like profile seldom has to leave its work to `machine`.
"""

from pywebppl.runtime.compiled.linking import Known, Table
from pywebppl.runtime.compiled.listings import Listing
from pywebppl.runtime.compiled.outlines import distance, outline
from pywebppl.runtime.compiled.specialising import Specialised
from pywebppl.runtime.compiled.store import Store

MOST_VERSIONS = 6


def save(store: Store, listing: Listing, made: Specialised, code: bytes) -> None:
    name = f"{listing.name}.versions"
    version = code, made.table.stored(), {x.name: cases for x, cases in made.outlines.items()}
    store.write(name, [version, *(store.read(name) or [])][:MOST_VERSIONS])


def nearest(store: Store, known: Known, listing: Listing) -> tuple[Specialised, bytes] | None:
    """The machine code whose profile was most like the present one; the latest, of equals."""
    found, present = [], dict[Listing, int]()
    for code, entries, by_name in store.read(f"{listing.name}.versions") or []:
        if (table := Table(known)).restore(entries):
            outlines = {known.listing_named(name): cases for name, cases in by_name.items()}
            present |= {x: outline(x) for x in outlines.keys() - present.keys()}
            misfit = sum([distance(x, present[x], cases) for x, cases in outlines.items()])
            found.append((misfit, Specialised("", table, outlines), code))
    return min(found, key=lambda version: version[0])[1:] if found else None
