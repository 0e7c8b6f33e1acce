"""Orders the numbers of a recorded graph into long runs of one kind.

The most urgent number goes first, and each joins the earliest run of its kind that it is ready for.
In a model of learning, each trial's update waits for the one before, but their likelihoods wait for
nothing, and so pile up into one run.
"""

from bisect import bisect_right
from collections import defaultdict

from pywebppl.runtime.recording.fusion import Stored


def _urgencies(stored: Stored) -> list[int]:
    """For each number, the longest way from it to an end."""
    operands, urgencies = stored.operands, [0] * len(stored.operands)
    for i in reversed(stored.numbers):
        further = urgencies[i] + 1
        for operand in operands[i]:
            if urgencies[operand] < further:
                urgencies[operand] = further
    return urgencies


def runs_of(stored: Stored, dependences: list[int]) -> list[list[int]]:
    """Each run has one expression and one dependence, and follows all of its operands."""
    numbers, expressions, operands = stored
    run_of, runs = [-1] * len(operands), list[list[int]]()
    runs_by_kind = defaultdict[object, list[int]](list)
    for i in sorted(numbers, key=_urgencies(stored).__getitem__, reverse=True):
        awaited = -1
        for operand in operands[i]:
            if run_of[operand] > awaited:
                awaited = run_of[operand]
        alike = runs_by_kind[expressions[i], dependences[i]]
        if (earliest := bisect_right(alike, awaited)) == len(alike):
            alike.append(len(runs))
            runs.append([])
        run_of[i] = alike[earliest]
    for i in numbers:
        runs[run_of[i]].append(i)
    return runs
