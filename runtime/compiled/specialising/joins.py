"""Joins the states that reach one instruction after a branch."""

from pywebppl.runtime.compiled.specialising.exits import Exits
from pywebppl.runtime.compiled.specialising.state import (
    OBJECT,
    UNBOXED,
    UNKNOWN,
    VIRTUAL,
    State,
    Value,
)

Sides = tuple[Value | None, ...]
"""What one register or field holds, in each of some states."""


def _is_one(sides: Sides) -> bool:
    return sides.count(sides[0]) == len(sides)


class Joins(Exits):
    def places(self, states: list[State]) -> dict[Sides, None]:
        """The sides of each register, and of the fields of each virtual object that all share."""
        frames = zip(*[state.frames for state in states], strict=True)
        found = [sides for frame in frames for sides in zip(*frame, strict=True)]
        for sides in found:
            if sides[0] and sides[0].form == VIRTUAL and _is_one(sides):
                found += zip(*[state.fields[sides[0]] for state in states], strict=True)
        return dict.fromkeys(found)

    def common_kind(self, states: list[State], sides: Sides) -> type | None:
        pairs = zip(states, sides, strict=True)
        kinds = {(x.kind or state.kinds.get(x)) if x else None for state, x in pairs}
        return kinds.pop() if len(kinds) == 1 else None

    def form_for(self, states: list[State], sides: Sides) -> str:
        kind = self.common_kind(states, sides)
        is_made = all(x and x.form == OBJECT for x in sides)
        return OBJECT if kind is None or (kind is float and is_made) else UNBOXED.get(kind, OBJECT)

    def reconcile(self, states: list[State]) -> bool:
        """Makes objects of some values that cannot be joined as they are. Gives whether it has."""
        for sides in self.places(states):
            if not _is_one(sides) and self.form_for(states, sides) == OBJECT:
                unmade = [
                    (s, x) for s, x in zip(states, sides, strict=True) if x and x.form != OBJECT
                ]
                for self.state, value in unmade:
                    if (made := self.real(value)).kind is bool:
                        self.state.replace(value, made)
                if unmade:
                    return True
        if incomplete := self.half_filled(states):
            for self.state in states:
                self.real(incomplete)
        return bool(incomplete)

    def half_filled(self, states: list[State]) -> Value | None:
        """A virtual object with a field that is set in only some of the states."""
        for sides in self.places(states):
            if sides[0] and sides[0].form == VIRTUAL:
                for fields in zip(*[state.fields[sides[0]] for state in states], strict=True):
                    if None in fields and any(fields):
                        return sides[0]
        return None

    def hand_over(self, values: list[Value]) -> None:
        """Leaves the state owning one reference for each of these, and no others."""
        spare = self.state.owned.copy()
        for value in values:
            if spare.pop(value, UNKNOWN) is UNKNOWN:
                self.hold(value)
        for value in spare:
            self.release(value)

    def joined(self, states: list[State]) -> State:
        if len(states) == 1:
            return states[0]
        while self.reconcile(states):
            pass
        places, unbound = self.places(states), self.constant("unbound")
        result = self.open_block(states[0].copy())
        result.weight, result.made, result.read = sum([state.weight for state in states]), {}, {}
        phis = {
            sides: Value(
                self.form_for(states, sides), f"%{self.fresh()}", self.common_kind(states, sides)
            )
            for sides in places
            if not _is_one(sides)
        }
        shared = {x: x for sides in places if _is_one(sides) and (x := sides[0])}
        needed = [
            (value, [x or unbound for x in sides])
            for sides in places
            if (value := phis.get(sides) or sides[0]) and value.form == OBJECT
            if not all(s.is_lasting(x) for s, x in zip(states, sides, strict=True) if x)
        ]
        # If they own the same objects and no others are joined, no reference need be counted yet.
        is_pure = all(state.owned.keys() == result.owned.keys() for state in states) and not any(
            side in result.owned for value, sides in needed if value not in shared for side in sides
        )
        texts: dict[Value, list[str]] = {phi: [] for phi in phis.values()}
        for i, self.state in enumerate(states):
            for sides, phi in phis.items():
                side = sides[i] or unbound
                text = self.text(side) if phi.form == OBJECT else self.number(side, phi.form)
                texts[phi].append(f"[{text}, %{self.state.label}]")
            if not is_pure:
                self.hand_over([sides[i] for _, sides in needed])
            self.state.lines.append(f"br label %{result.label}")
        result.lines += [
            f"{x.text} = phi {x.form} {', '.join(given)}" for x, given in texts.items()
        ]
        counted = dict.fromkeys([value for value, _ in needed])
        if is_pure:
            result.fragile = {value: None for value in counted if value not in result.owned}
        else:
            result.owned, result.fragile = counted, {}
        self.fill(result, states, phis, shared)
        if not (is_pure and all(state.exit == result.exit for state in states)):
            result.exit = ""
        return result

    def fill(
        self,
        result: State,
        states: list[State],
        phis: dict[Sides, Value],
        shared: dict[Value, Value],
    ) -> None:
        def joined(rows: list[Sides] | list[list[Value | None]]) -> list[Value | None]:
            return [phis.get(sides) or sides[0] for sides in zip(*rows, strict=True)]

        result.frames = [joined([s.frames[i] for s in states]) for i in range(len(result.frames))]
        virtuals = [value for value in shared if value.form == VIRTUAL]
        result.fields = {x: tuple(joined([state.fields[x] for state in states])) for x in virtuals}
        kinds = {value: self.common_kind(states, (value,) * len(states)) for value in result.kinds}
        result.kinds = {value: kind for value, kind in kinds.items() if kind}
        for phi in phis.values():
            result.learn(phi, phi.kind)
        if any(state.site is not result.site for state in states):
            result.site = None
