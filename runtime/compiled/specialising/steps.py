"""Follows a function's instructions in order, along the ways that its profile has seen."""

from collections.abc import Callable

from pywebppl.runtime.compiled.linking import class_at
from pywebppl.runtime.compiled.listings import (
    NOWHERE,
    Instruction,
    Listing,
    Profile,
    function_for,
    is_rare,
)
from pywebppl.runtime.compiled.outlines import widened
from pywebppl.runtime.compiled.specialising.joins import Joins
from pywebppl.runtime.compiled.specialising.state import BOOL, OBJECT, UNKNOWN, Value
from pywebppl.runtime.compiled.support import calling, errors, guesses, machine, operations
from pywebppl.runtime.compiled.support.layout import Thread
from pywebppl.runtime.errors import Signal

ENDED = Value(OBJECT, "")
"""What a rule gives if the state has gone its way already."""
_READS = "attribute", "contents", "get", "global", "item", "settled_contents"  # change nothing


class Steps(Joins):
    """An instruction's rule is the method `on_<op>`. It takes the operands and gives the result,
    which for a test is a boolean; or None, to leave the instruction to its support functions.

    loops: how many it is in.
    earlier: the outlines of the code that this will replace, whose ways it keeps.
    """

    earlier: dict[Listing, int]
    loops = 0

    @property
    def instruction(self) -> Instruction:
        return self.call.listing.instructions[self.call.position]

    @property
    def profile(self) -> Profile:
        call = self.call
        if (found := call.profiles.get(call.position)) is None:
            earlier = self.earlier.get(call.listing, 0)
            found = call.profiles[call.position] = widened(call.listing, call.position, earlier)
        return found

    def follow(self, position: int, end: int) -> None:
        call = self.call
        while position < end and call.arriving:
            if position in call.arriving:
                self.gather(position)
                if self.instruction.op == "loop" and self.profile.runs:
                    self.loop(position, self.instruction.detail)
                else:
                    self.step()
            position += 1

    def loop(self, position: int, end: int) -> None:
        raise NotImplementedError

    def gather(self, position: int) -> None:
        self.call.position, self.using = position, ()
        states = self.call.arriving.pop(position)
        for self.state in states:
            self.forget_dead(self.call.listing.lowered.live[position])
        self.state = self.joined(states)

    def go_to(self, position: int) -> None:
        self.call.arriving.setdefault(position, []).append(self.state)

    def operand(self, number: int) -> Value:
        if number < 0:
            return self.constant("of", self.call.own, ~number)
        return self.state.frames[-1][number] or self.constant("unbound")

    def step(self) -> None:
        each = self.instruction
        if not self.profile.runs:
            return self.give_up()
        self.using = operands = tuple(map(self.operand, each.operands))
        rule = getattr(self, f"on_{each.op}", None)
        reading, read = (each.op, each.detail, *operands), self.state.read
        if (result := read.get(reading)) is None:
            result = (rule and rule(*operands)) or self.guessed() or self.performed()
            if each.op in _READS and result in self.state.fragile and operands[0].form == OBJECT:
                read[reading] = result
        self.go_on(result)

    def go_on(self, result: Value) -> None:
        each = self.instruction
        if result is ENDED or (each.op.startswith("if_") and not self.decide(result)):
            return
        if each.following == NOWHERE:  # it always raises
            return self.give_up()
        if each.target != NOWHERE:
            self.state.frames[-1][each.target] = self.state.made.get(result, result)
        self.go_to(each.following)

    def flag(self, text: str) -> Value:
        return Value(BOOL, text, bool)

    def is_negligible(self, count: int) -> bool:
        """Whether an exit will do for so many of the runs. `machine` would finish a whole loop."""
        return not count or (is_rare(count, self.profile.runs) and not self.loops)

    def decide(self, test: Value) -> bool:
        """Sends the cases where a test fails their way. Gives whether any others are left."""
        runs, turns, failures = self.profile[:3]
        holds = bool(test.known) if test.known is not UNKNOWN else self.is_negligible(turns)
        if test.known is UNKNOWN:
            if not (holds or self.is_negligible(runs - failures - turns)):
                held, self.state = self.state, self.fork(test.text, 1.0 - turns / (runs - failures))
                self.go_to(self.instruction.otherwise)
                self.state = held
                return True
            self.guard(test.text, holds)
        if not holds:
            self.go_to(self.instruction.otherwise)
        return holds

    def typed(self, value: Value, seen: int, if_usual: bool = True) -> type | None:
        """Its class, if that is known or has always been the same; or usually, `if_usual`."""
        if (kind := self.kind_of(value)) is None and value.known is UNKNOWN:
            if (if_usual or self.is_negligible(self.profile.misses)) and (kind := class_at(seen)):
                self.expect(self.has_class(value, kind), self.profile.misses)
                self.state.kinds[value] = kind
        return kind

    def require(self, flag: str) -> None:
        """What a rule needs of its operands, beyond their classes."""
        self.expect(flag, max(self.profile.failures, self.profile.surprises))

    def presume(self, flag: str) -> None:
        """What no profile shows, such as the classes of a list's items. It may often be untrue."""
        self.expect(flag, self.profile.runs // 100 + 1)

    def expect(self, flag: str, exceptions: int) -> None:
        """If there have been many exceptions, support functions take those."""
        if self.is_negligible(exceptions):
            return self.guard(flag)
        share = max(0.1, 1.0 - exceptions / self.profile.runs)
        usual, self.state = self.state, self.fork(flag, share)
        if (result := self.performed()) is not ENDED and self.profile.result == id(float):
            self.guard(self.has_class(result, float))
            self.state.kinds[result] = float
        self.go_on(result)
        self.state = usual

    def own_step(self) -> str:
        call = self.call
        return self.moved(self.text(call.own), 8 * call.listing.starts[call.position])

    def outcome(self, result: Value) -> Value:
        """Of a support function, whose `UNBOUND` says that a test has failed."""
        if self.instruction.otherwise == NOWHERE:
            return result
        holds = self.flag(self.is_bound(result.text))
        if self.instruction.op == "next":
            return result if self.decide(holds) else ENDED
        return holds

    def guessed(self) -> Value | None:
        guess = vars(guesses).get(function_for("guess", self.instruction.op))
        if guess is None or 2 * self.profile.surprises > self.profile.runs:
            return None
        name = "%guessed" if hasattr(guess, "is_inlined") else "%operands"
        text = self.support(guess, self.array([*map(self.real, self.using)], name), self.own_step())
        self.require(self.is_there(text))
        return self.outcome(self.borrowed(text))

    def performed(self) -> Value:
        op, _, operands, *_ = self.instruction
        given = [*map(self.real, self.using[: len(operands)])]
        has_guess = function_for("guess", op) in vars(guesses)
        perform = machine.perform if has_guess else vars(operations)[function_for("do", op)]
        result = self.called(
            lambda: self.support(perform, self.array(given), self.own_step(), "%thread")
        )
        if result is not ENDED and op == "dict":
            result.kind = dict
        return result if result is ENDED else self.outcome(result)

    def called(self, call: Callable[[], str]) -> Value:
        """Emits a call that may do anything. It gives a new reference, or else raises."""
        self.settle()
        state, site = self.state, self.site_of(self.call.chain)
        if site and site is not state.site:
            state.lines.append(f"store ptr {self.place_of(site)}, ptr %site")
            state.site = site
        # The inlined calls count towards the limit on depth, since a recursion may lie ahead.
        depth = len(self.call.chain) - 1 if self.instruction.op.startswith("call") else 0
        if depth:
            self.support(calling.take_room, "%thread", depth)
        result = self.owned(call())
        if depth:
            self.support(calling.take_room, "%thread", -depth)
        state.kinds, (runs, _, failures, *_) = state.lasting_kinds(), self.profile
        self.exit(True, result)
        flag = self.is_there(result.text)
        if self.is_negligible(failures):
            self.guard(flag)
            return result
        self.state = self.fork(flag, 1.0 - failures / runs)
        del self.state.owned[result]
        self.raised(None)
        self.state = state
        if failures < runs:
            return result
        self.give_up()
        return ENDED

    def thread_state(self) -> str:
        return self.load("%thread", Thread.state)

    def on_throw(self, error: Value) -> Value | None:
        if type(error.known) is not type or not issubclass(error.known, Signal):
            return None
        self.settle()
        self.support(errors.signal, self.text(error), self.thread_state())
        self.exit(True)
        self.raised(error.known)
        return ENDED

    def is_raised(self, wanted: Value, thrown: type | None) -> str:
        if thrown and type(wanted.known) is type:
            return str(issubclass(thrown, wanted.known)).lower()
        return self.support(errors.is_raised, self.text(wanted), self.thread_state())

    def raised(self, thrown: type | None) -> None:
        """Follows an exception that is caught and forgotten, or else is a signal. Any other needs
        its traceback, which is for `machine`. `thrown` is its class, if that is known."""
        call, position = self.call, self.instruction.handler
        instructions = call.listing.instructions
        while position != NOWHERE:
            each = instructions[position]
            if each.op == "if_raised":
                matches = self.is_raised(self.operand(each.operands[0]), thrown)
                other, then = self.fork(matches, 0.9), instructions[each.following]
                if then.op == "forget":
                    self.support(errors.forget_error, self.thread_state())
                    self.state.exit = ""
                    self.go_to(then.following)
                else:
                    self.give_up()
                self.state, position = other, each.otherwise
            elif each.op == "propagate":
                position = each.handler
            else:
                return self.give_up()
        self.guard(self.is_raised(self.class_constant(Signal), thrown))
        self.state.frames.pop()
        if call.outer is None:
            return self.finish("null")
        self.call = call.outer
        self.raised(thrown)
        self.call = call

    def finish(self, result: str) -> None:
        self.hand_over([])
        self.state.lines += f"store ptr {result}, ptr %result", "br label %finished"

    def on_give(self, result: Value) -> Value:
        call, registers = self.call, self.state.frames.pop()
        if call.outer is None:
            self.finish(self.given_away(self.real(result)))
        else:
            self.call = call.outer
            self.go_on((call.constructs and registers[1]) or result)
            self.call = call
        return ENDED

    def on_move(self, value: Value) -> Value:
        return value

    def on_check(self, value: Value) -> Value:
        if value.form == OBJECT and (value.kind is None or value.kind is object):
            self.require(self.is_bound(self.text(value)))
        return value
