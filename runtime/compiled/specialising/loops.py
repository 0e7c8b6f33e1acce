"""Follows a loop: turn by turn if it is short, or else until its turns fit the state at its top."""

from pywebppl.runtime.compiled.listings import (
    NOWHERE,
)
from pywebppl.runtime.compiled.specialising.joins import Joins
from pywebppl.runtime.compiled.specialising.state import (
    OBJECT,
    UNBOXED,
    UNKNOWN,
    VIRTUAL,
    State,
    Value,
)
from pywebppl.runtime.compiled.specialising.steps import Steps
from pywebppl.runtime.compiled.support import calling
from pywebppl.runtime.compiled.support.layout import Header

LONGEST_UNROLLED = 8


class Top:
    """The state there, and the registers that the loop is `changing`.

    boxed, escaping: the registers and virtual objects that an earlier try has had to make real.
    """

    def __init__(self, joins: Joins, changing: list[int]) -> None:
        self.joins, self.changing = joins, changing
        self.boxed: set[int] = set()
        self.escaping: list[Value] = []

    def enter(self) -> None:
        joins, state = self.joins, self.joins.state
        for value in self.escaping:
            joins.real(value)
        self.phis: dict[int, Value] = {}
        for i in self.changing:
            first = None if i in self.boxed else state.frames[-1][i]
            kind = joins.kind_of(first) if first else None
            form = UNBOXED.get(kind or object, OBJECT)
            self.phis[i] = Value(form, f"%{joins.fresh()}", None if form == OBJECT else kind)
        self.box()
        joins.settle()
        self.state = top = joins.open_block(state.copy())
        for i, phi in self.phis.items():
            top.frames[-1][i] = phi
        needed = top.reachable()
        top.fields = {x: fields for x, fields in top.fields.items() if x in needed}
        self.steady = [value for value in top.owned if value in needed]
        top.owned = dict.fromkeys(self.steady + [x for x in self.phis.values() if x.form == OBJECT])
        top.kinds, top.site, top.made = top.lasting_kinds(), None, {}
        self.texts: dict[Value, list[str]] = {phi: [] for phi in self.phis.values()}
        self.arrive()
        joins.state = top.copy()
        joins.state.label, joins.state.lines = top.label, top.lines

    def box(self) -> None:
        registers = self.joins.state.frames[-1]
        for i, phi in self.phis.items():
            if phi.form == OBJECT:
                registers[i] = self.joins.real(registers[i] or self.joins.constant("unbound"))

    def fits(self) -> bool:
        """Whether the state at the end of a turn can go back. If not, it learns why."""
        joins, state = self.joins, self.joins.state
        self.box()
        unlike = {
            i
            for i, phi in self.phis.items()
            if phi.form != OBJECT
            and not ((x := state.frames[-1][i]) and joins.kind_of(x) is phi.kind)
        }
        changed = [x for x, fields in self.state.fields.items() if state.fields.get(x) != fields]
        self.boxed |= unlike
        self.escaping += changed
        return not (unlike or changed)

    def arrive(self) -> None:
        joins, state = self.joins, self.joins.state
        objects = []
        for i, phi in self.phis.items():
            side = state.frames[-1][i]
            assert side
            objects += [side] * (phi.form == OBJECT)
            text = joins.text(side) if phi.form == OBJECT else joins.number(side, phi.form)
            self.texts[phi].append(f"[{text}, %{state.label}]")
        joins.hand_over(self.steady + objects)
        state.lines.append(f"br label %{self.state.label}")

    def close(self) -> None:
        phis = [f"{x.text} = phi {x.form} {', '.join(given)}" for x, given in self.texts.items()]
        self.state.lines[1:1] = phis


class Loops(Steps):
    heaviest = 1.0  # of the weights at the top of a loop

    def loop(self, position: int, end: int) -> None:
        call, lowered = self.call, self.call.listing.lowered
        while self.is_short(position):
            self.go_to(self.instruction.following)
            self.follow(position + 1, end)
            if position not in call.arriving:
                return
            self.gather(position)
        assigned = {each.target for each in lowered.instructions[position:end]} - {NOWHERE}
        changing = [i for i in sorted(assigned) if (lowered.live[position] | lowered.kept) >> i & 1]
        for i in assigned.difference(changing):
            self.state.frames[-1][i] = None
        entry, lines, blocks = self.state, self.state.lines[:], len(self.blocks)
        arrived = [{at: xs[:] for at, xs in c.arriving.items()} for c in call.chain]
        top, plans = Top(self, changing), self.plans.copy()
        while not self.loop_fits(top, entry, position, end):
            entry.lines[:], self.blocks[blocks:], self.plans = lines, [], plans.copy()
            for outer, earlier in zip(call.chain, arrived, strict=True):
                outer.arriving = {at: states[:] for at, states in earlier.items()}

    def loop_fits(self, top: Top, entry: State, position: int, end: int) -> bool:
        """Tries a loop with what is assumed at its top so far."""
        self.call.position, self.using, self.state = position, (), entry.copy()
        self.state.label, self.state.lines = entry.label, entry.lines
        before = (
            self.call.listing.profile(position - 1).runs
            if position
            else self.call.listing[Header.calls]
        )
        self.state.weight *= max(1.0, self.profile.runs / max(1, before))
        self.heaviest = max(self.heaviest, self.state.weight)
        top.enter()
        is_awake = self.emit(f"icmp sge i64 {self.support(calling.tick, '%thread')}, 0")
        self.unless(is_awake, self.exit(True))  # or else it was interrupted
        self.state.exit = ""
        self.go_to(self.instruction.following)
        self.loops += 1
        self.follow(position + 1, end)
        self.loops -= 1
        if position in self.call.arriving:
            self.gather(position)
            if not top.fits():
                return False
            top.arrive()
        top.close()
        return True

    def is_short(self, position: int) -> bool:
        """Whether it is a loop over a few values that are at hand, such as the arguments."""
        first = self.call.listing.instructions[self.instruction.following]
        if first.op != "next":
            return False
        source, turn, _ = map(self.operand, first.operands)
        is_few = source.form == VIRTUAL and len(self.state.fields[source]) <= LONGEST_UNROLLED
        return turn.known is not UNKNOWN and (is_few or source.known == ())
