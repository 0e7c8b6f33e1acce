"""Exact inference, by following every execution. Each weighs the product of its choices'
probabilities and exp(its factors); `normalizationConstant` is the logarithm of their sum.
A recursion with endlessly many executions is solved as a system of equations."""

from math import inf
from typing import TYPE_CHECKING

from pywebppl.runtime import costs
from pywebppl.runtime.addresses import TooDeep
from pywebppl.runtime.distributions.tables import Marginal
from pywebppl.runtime.executors import Task
from pywebppl.runtime.general.enumeration import Enumeration
from pywebppl.runtime.general.stepper import Model
from pywebppl.runtime.inference import paths
from pywebppl.runtime.options import Option, Options, count, one_of
from pywebppl.runtime.run import Run

if TYPE_CHECKING:
    from pywebppl.runtime.general.recursion.handover import Handover
    from pywebppl.runtime.staging.tracing.stage import Stage

OPTIONS = {
    "maxExecutions": Option(inf, "how many executions to follow at most", count(1)),
    "strategy": Option(
        None,
        "the order of the search; likelyFirst if `maxExecutions` is set, else depthFirst",
        one_of("depthFirst", "breadthFirst", "likelyFirst"),
    ),
}


class _Answered(Exception):
    """The enumeration in `args` has its answer another way, from somewhere inside it."""


class _Guesses(set[object]):
    """The code of each model that is not to be staged merely because its first execution is long.

    That pays if it tabulates cached calls. Otherwise it only starts the calls under way again.
    """


class Search(Enumeration):
    """An enumeration that hands itself over: to staging once the work ahead would repay that, and
    to the equations of its recursion once it is known to have no end.

    unusual_work, unusual_done: the work and the share of the tree of a long first execution. That
        may have filled caches for all the others, so it says little about them.
    """

    __slots__ = ("_handover", "first_work", "next_attempt", "unusual_done", "unusual_work")
    can_sample = False  # whoever started it has another method to fall back on

    def __init__(self, run: Run, model: Model, options: Options) -> None:
        Enumeration.__init__(self, run, model, options)
        self.first_work, self.next_attempt = run.work, costs.PILOT
        self.unusual_work, self.unusual_done = 0, 0.0
        self._handover: Handover | None = None

    def review(self) -> None:
        work = self.run.work - self.first_work
        if not self.is_plain or work < costs.PILOT:
            return
        if not self.executions:
            self.unusual_work = work
        elif self.unusual_work and not self.unusual_done:
            self.unusual_work, self.unusual_done = work, self.done
            self.next_attempt = costs.PILOT
        if self.unusual_done:
            work -= self.unusual_work
        if work >= self.next_attempt:
            done = self.done - self.unusual_done
            expected = max(work, work * (1.0 - self.done) / done) if done else work
            if self.executions and not self.done:  # the tree is too large for a float to measure
                expected = inf
            if paths.repays_staging(self.run, expected):
                self.next_attempt = 4 * work
                stage = self.stage if self.executions else self._stage_on_a_guess
                stage(expected)

    def _stage_on_a_guess(self, expected: float) -> None:
        guesses, code = self.run.part(_Guesses), self.model.__code__
        if code not in guesses:
            guesses.add(code)
            self.stage(expected)
            guesses.discard(code)  # it has failed, and the ledger says when to try again

    def stage(self, expected: float) -> None:
        def staged(stage: "Stage") -> Marginal:
            from pywebppl.runtime.staging.executors.enumeration import marginal_of

            marginal = marginal_of(stage, self.model, expected)
            if stage.graph.earned:
                self.run.part(_Guesses).discard(self.model.__code__)
            return marginal

        task = Task("enumerate", self.model, self.origin.world, expected)
        task = task._replace(least_budget=costs.LEAST_TO_ENUMERATE, most_budget=self._most_budget())
        self.answer(paths.try_staged(self.run, task, staged, lambda marginal: marginal))

    def _most_budget(self) -> float:
        """After a long first execution, caches may go on filling and so inflate the estimate of
        the work ahead. All that is sure is a step for each execution that is left."""
        if not self.unusual_done:
            return costs.MOST_BUDGET
        sure = costs.SHARE * costs.price(self.executions / self.done, self.run.work)
        risked = costs.SHARE_OF_THE_PAST * (self.run.work - self.first_work)
        return min(costs.MOST_BUDGET, costs.LEAST_BUDGET + sure + risked)

    def answer(self, result: Marginal | None) -> None:
        if result is not None:
            raise _Answered(self, result)

    def handover(self) -> "Handover":
        if self._handover is None:
            from pywebppl.runtime.general.recursion.handover import Handover

            self._handover = Handover(self, self.can_sample)
        return self._handover

    def check_growth(self, share: float, depth: int) -> None:
        work = self.run.work - self.first_work
        if (depth >= costs.PROBE_DEPTH or work >= costs.PROBE_WORK) and self.limit == inf:
            handover = self.handover()
            if handover.looks_endless(depth, work):
                if self.is_plain:
                    self.stage(max(work, costs.LAST_ATTEMPT))
                self.answer(handover.settle())
            self.answer(handover.probe_if_due(work))

    def marginal(self) -> Marginal:
        try:
            recursions = self.run.recursions
            history = recursions.get(self.model.__code__.co_name) if recursions else None
            if history is not None and history.is_endless and self.limit == inf:
                self.answer(self.handover().probe(history.patience))
            return Enumeration.marginal(self)
        except _Answered as answered:
            if answered.args[0] is not self:
                raise
            return answered.args[1]  # type: ignore[no-any-return]
        except TooDeep as error:
            if self.limit == inf and (result := self.handover().after_overflow()):
                return result
            # It is no longer `TooDeep`, or each Infer further out would try as well.
            raise RecursionError().with_traceback(error.__traceback__) from None


def infer(run: Run, model: Model, options: Options) -> Marginal:
    return Search(run, model, options).marginal()
