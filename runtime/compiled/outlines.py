"""The outline of a profile: a bit for each case that it has seen, the same in every process.

An instruction has a byte for its ways, and then one for the kinds of each operand and its result.
The ways are: on as usual, to `otherwise`, not as guessed, and with an unusual kind. Each has a low
bit if it has been taken at all, and a high one if not rarely.
"""

from functools import lru_cache
from zlib import crc32

from pywebppl.runtime.compiled.linking import class_at
from pywebppl.runtime.compiled.listings import RARE, Listing, Profile, is_rare
from pywebppl.runtime.compiled.support.layout import VARIOUS, Header

BITS, WAYS = 40, 255  # of one instruction; the mask of its ways


@lru_cache(1024)
def _kind_bits(seen: int) -> int:
    if seen == VARIOUS:
        return 255
    kind = class_at(seen)
    return 1 << crc32(kind.__name__.encode()) % 8 if kind else 0


def _ways(profile: Profile) -> list[int]:
    runs, turns, failures, surprises, *_, misses = profile
    return [runs - turns - failures, turns, failures + surprises, misses]


def outline(listing: Listing, earlier: int = 0) -> int:
    """With the first two ways of an `earlier` one."""
    cases = bytearray()
    for position in range(len(listing.instructions)):
        if (profile := widened(listing, position, earlier)).runs:
            ways = [(n > 0) + 16 * (not is_rare(n, profile.runs)) for n in _ways(profile)]
            cases += bytes(
                [
                    ways[0] | ways[1] << 1 | ways[2] << 2 | ways[3] << 3,
                    *map(_kind_bits, profile[4:8]),
                ]
            )
        else:
            cases += bytes(BITS // 8)
    given = listing[Header.given]
    return int.from_bytes([*cases, 255 if given == VARIOUS else 1 << given % 8], "little")


def widened(listing: Listing, position: int, earlier: int) -> Profile:
    """An instruction's profile, as if it had now and then gone the ways of an `earlier` outline.

    So a program does not lose those of its earlier phases, nor the store those of other programs.
    """
    profile = listing.profile(position)
    if not (ways := earlier >> BITS * position & WAYS):
        return profile
    if not profile.runs:
        unusual = RARE * bool(ways & 4)
        profile = Profile(unusual, 0, 0, unusual // 4, VARIOUS, VARIOUS, VARIOUS, VARIOUS, 0)
    now, some = _ways(profile), 1 + 4 * profile.runs // RARE
    on, turns = [max(now[i], some if ways >> i & 16 else ways >> i & 1) for i in (0, 1)]
    return profile._replace(runs=max(1, on + turns + profile.failures), turns=turns)


def misfit(listing: Listing, present: int, stored: int) -> tuple[int, int]:
    """The cases that code for a `stored` outline lacks, and its kinds too many. A way too many does
    no harm."""
    positions = [i for i in range(len(listing.instructions)) if present >> BITS * i & WAYS]
    kinds = sum([((1 << BITS) - 1 - WAYS) << BITS * i for i in positions])
    return (present & ~stored).bit_count(), (stored & ~present & kinds).bit_count()
