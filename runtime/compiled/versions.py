"""Keeps the runtime's specialised functions for later processes.

Each was specialised for some program's profile. Any version is right for any program, but one for a
like profile seldom has to leave its work to `machine`.
"""

from zlib import crc32

from pywebppl.runtime.compiled.listings import Listing
from pywebppl.runtime.compiled.specialising import Specialised
from pywebppl.runtime.compiled.store import Store
from pywebppl.runtime.compiled.support.layout import VARIOUS, Header
from pywebppl.runtime.compiled.tables import Known, Table, class_at

MOST_VERSIONS = 6
MISSING_CASE = 10  # counts as that many cases too many


def _kind_bits(seen: int) -> int:
    """A byte, with one bit for one class."""
    if seen == VARIOUS:
        return 255
    kind = class_at(seen)
    return 1 << crc32(kind.__name__.encode()) % 8 if kind else 0


def outline(listing: Listing) -> int:
    """A bit for each case in a profile, the same in every process."""
    cases = bytearray([255 if listing[Header.given] == VARIOUS else 1 << listing[Header.given] % 8])
    for position in range(len(listing.instructions)):
        runs, turns, failures, surprises, *seen = listing.profile(position)
        ways = (runs > turns + failures) | (turns > 0) << 1 | (failures > 0) << 2
        cases += bytes([ways | (surprises > 0) << 3, *map(_kind_bits, seen)] if runs else 5)
    return int.from_bytes(cases)


def save(store: Store, listing: Listing, made: Specialised, code: bytes) -> None:
    name = f"{listing.name}.versions"
    version = code, made.table.stored(), {x.name: cases for x, cases in made.outlines.items()}
    store.write(name, [version, *(store.read(name) or [])][:MOST_VERSIONS])


def nearest(store: Store, known: Known, listing: Listing) -> tuple[bytes, Specialised] | None:
    """The machine code whose profile was most like the present one."""
    found, present = [], dict[Listing, int]()
    for code, entries, by_name in store.read(f"{listing.name}.versions") or []:
        if (table := Table(known)).restore(entries):
            outlines = {known.listing_named(name): cases for name, cases in by_name.items()}
            present |= {x: outline(x) for x in outlines.keys() - present.keys()}
            distance = sum(
                MISSING_CASE * (present[x] & ~cases).bit_count() + (cases & ~present[x]).bit_count()
                for x, cases in outlines.items()
            )
            found.append((distance, code, Specialised("", table, outlines)))
    return min(found, key=lambda version: version[0])[1:] if found else None
