"""Keeps the runtime's specialised functions for later processes.

Each was specialised for some program's profile. Any version is right for any program, but one for a
like profile seldom has to leave its work to `machine`.
"""

from typing import NamedTuple

from pywebppl.runtime.compiled.linking import Known, Table
from pywebppl.runtime.compiled.listings import Listing
from pywebppl.runtime.compiled.outlines import misfit, outline
from pywebppl.runtime.compiled.specialising import Specialised
from pywebppl.runtime.compiled.store import Store

MOST_VERSIONS = 10
MISSING_CASE = 10  # counts as that many kinds too many


def save(store: Store, listing: Listing, made: Specialised, code: bytes) -> None:
    name = f"{listing.name}.versions"
    version = code, made.table.stored(), {x.name: cases for x, cases in made.outlines.items()}
    store.write(name, [version, *(store.read(name) or [])][:MOST_VERSIONS])


class Version(NamedTuple):
    """lacking, spare: how many cases of the present profile it has not, and kinds beyond those."""

    made: Specialised
    code: bytes
    lacking: int
    spare: int


def stored(store: Store, known: Known, listing: Listing) -> list[Version]:
    """Those that this process can use and has not yet tried, the latest first."""
    found, present = [], dict[Listing, int]()
    for code, entries, by_name in store.read(f"{listing.name}.versions") or []:
        if hash(code) not in listing.tried and (table := Table(known)).restore(entries):
            outlines = {known.listing_named(name): cases for name, cases in by_name.items()}
            present |= {x: outline(x) for x in outlines.keys() - present.keys()}
            misfits = [misfit(x, present[x], cases) for x, cases in outlines.items()]
            lacking, spare = map(sum, zip(*misfits, strict=True))
            found.append(Version(Specialised("", table, outlines), code, lacking, spare))
    return found


def nearest(versions: list[Version]) -> Version | None:
    return min(versions, key=lambda x: MISSING_CASE * x.lacking + x.spare, default=None)


def wider(versions: list[Version], listing: Listing) -> Version | None:
    """One that lacks fewer cases than the function's present code does, or none."""
    lacking = sum([(outline(x) & ~cases).bit_count() for x, cases in listing.outlines.items()])
    return nearest([version for version in versions if version.lacking < max(1, lacking)])
