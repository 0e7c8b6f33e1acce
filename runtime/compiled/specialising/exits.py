"""Guards, and the exits through which `support/machine.py` takes over if one fails."""

from pywebppl.runtime.compiled.specialising.references import References
from pywebppl.runtime.compiled.specialising.state import (
    BOOL,
    FLOAT,
    INT,
    UNKNOWN,
    VIRTUAL,
    Call,
    State,
    Value,
)
from pywebppl.runtime.compiled.support import layout

_NUMBERS = {FLOAT: layout.A_FLOAT, INT: layout.AN_INT, BOOL: layout.A_BOOL}


class _Plan:
    """The objects that an exit needs, numbered from 1, and the `values` that they are made from."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.numbers: dict[Value, int] = {}
        self.words: list[int] = []
        self.values: list[Value] = []

    def number(self, value: Value | None) -> int:
        if value is None or value in self.numbers:
            return self.numbers[value] if value else 0
        if value.known is not UNKNOWN:
            self.words += layout.IN_TABLE, value.entry
        elif value.home:
            whole, offset = value.home
            place = (layout.IN_OBJECT, self.number(whole)) if whole else (layout.IN_CALL,)
            self.words += *place, offset
        elif value.form == VIRTUAL:
            assert value.source
            fields = [*map(self.number, self.state.fields[value])]
            self.words += layout.TO_BUILD, value.source.entry, len(fields), *fields
        else:
            how = layout.OWNED if value in self.state.owned else layout.BORROWED
            self.words += _NUMBERS.get(value.form, how), len(self.values)
            self.values.append(value)
        return self.numbers.setdefault(value, len(self.numbers) + 1)


class Exits(References):
    """plans: for the label of each exit, the block that hands its values over, and its plan."""

    plans: dict[str, tuple[list[str], list[int]]]

    def site_of(self, calls: list[Call]) -> Value | None:
        """Where the innermost of them that is the model's has got to."""
        for call in reversed(calls):
            if call.listing.is_model:
                return self.literal(call.listing.instructions[call.position].site)
        return None

    def exit(self, is_done: bool = False, result: Value | None = None) -> str:
        """To the present instruction; or if it `is_done`, to where its result is dealt with."""
        state, plan, chain = self.state, _Plan(self.state), self.call.chain
        if state.exit and not is_done:
            return state.exit
        calls = [plan.number(result) if is_done else -1]
        for depth, registers in reversed([*enumerate(state.frames)]):
            call, site = chain[depth], self.site_of(chain[:depth])
            filled = [(i, plan.number(value)) for i, value in enumerate(registers) if value]
            calls += call.own.entry, 8 * call.listing.starts[call.position]
            calls += site.entry if site else -1, plan.number(registers[1]) if call.constructs else 0
            calls += len(filled), *[number for pair in filled for number in pair]
        for value in state.owned:
            plan.number(value)
        state.exit = label = self.fresh()
        lines, state.lines = state.lines, [f"{label}:"]
        for i, value in enumerate(plan.values):
            is_flag = value.form == BOOL
            text = self.number(value, INT) if is_flag else value.text
            self.store("%values", 8 * i, text, INT if is_flag else value.form)
        self.buffers["%values"] = max(self.buffers["%values"], len(plan.values))
        words = [len(plan.numbers), *plan.words, *calls, -1]
        self.plans[label], state.lines = ([*state.lines, "br label %leaving"], words), lines
        return label

    def guard(self, flag: str, holds: bool = True) -> None:
        self.unless(flag, self.exit(), holds)

    def give_up(self) -> None:
        """This way has not been taken so far."""
        label = self.exit()
        self.state.lines.append(f"br label %{label}")
