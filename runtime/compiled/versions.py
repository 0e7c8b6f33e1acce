"""Keeps the runtime's specialised functions for later processes.

Each was specialised for some program's profile. Any version is right for any program, but one for a
like profile seldom has to leave its work to `machine`.
"""

from zlib import crc32

from pywebppl.runtime.compiled.listings import Listing, is_rare
from pywebppl.runtime.compiled.specialising import Specialised
from pywebppl.runtime.compiled.store import Store
from pywebppl.runtime.compiled.support.layout import VARIOUS, Header
from pywebppl.runtime.compiled.tables import Known, Table, class_at

MOST_VERSIONS = 6
MISSING_CASE = 10  # counts as that many kinds too many; a way too many does no harm
_KINDS = bytes([0, 0, 255, 255, 255, 255])  # which bytes of an instruction's outline they are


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
        runs, turns, failures, surprises, *seen, misses = listing.profile(position)
        if not runs:
            cases += bytes(6)
            continue
        counts = runs - turns - failures, turns, failures + surprises, misses
        cases.append(sum([(n > 0) << i for i, n in enumerate(counts)]))
        cases.append(sum([(not is_rare(n, runs)) << i for i, n in enumerate(counts)]))
        cases += bytes(map(_kind_bits, seen))
    return int.from_bytes(cases)


def save(store: Store, listing: Listing, made: Specialised, code: bytes) -> None:
    name = f"{listing.name}.versions"
    version = code, made.table.stored(), {x.name: cases for x, cases in made.outlines.items()}
    store.write(name, [version, *(store.read(name) or [])][:MOST_VERSIONS])


def _distance(listing: Listing, present: int, stored: int) -> int:
    """Only the instructions that have run here count."""
    kinds = b"".join(
        [_KINDS if listing.profile(i).runs else bytes(6) for i in range(len(listing.instructions))]
    )
    return (
        MISSING_CASE * (present & ~stored).bit_count()
        + (stored & ~present & int.from_bytes(kinds)).bit_count()
    )


def nearest(store: Store, known: Known, listing: Listing) -> tuple[bytes, Specialised] | None:
    """The machine code whose profile was most like the present one; the latest, of equals."""
    found, present = [], dict[Listing, int]()
    for code, entries, by_name in store.read(f"{listing.name}.versions") or []:
        if (table := Table(known)).restore(entries):
            outlines = {known.listing_named(name): cases for name, cases in by_name.items()}
            present |= {x: outline(x) for x in outlines.keys() - present.keys()}
            distance = sum([_distance(x, present[x], cases) for x, cases in outlines.items()])
            found.append((distance, code, Specialised("", table, outlines)))
    return min(found, key=lambda version: version[0])[1:] if found else None
