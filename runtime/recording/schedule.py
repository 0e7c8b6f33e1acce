"""Orders the numbers of a recorded graph into long runs of one kind.

It always runs the kind that is most urgent, and takes along all of that kind that are ready. In a
model of learning, each trial's update waits for the one before, but their likelihoods wait for
nothing, and so pile up into one run.
"""

from collections import defaultdict
from heapq import heappop, heappush

from pywebppl.runtime.numeric.recorded import Recorded
from pywebppl.runtime.recording.fusion import Stored


def runs_of(numbers: list[Stored], dependences: dict[int, int]) -> list[list[Stored]]:
    """Each run has one expression and one dependence, and follows all of its operands."""
    index = {stored.number.serial: i for i, stored in enumerate(numbers)}
    kinds: dict[object, int] = {}
    kind_of = [
        kinds.setdefault((stored.expression, dependences[stored.number.serial]), len(kinds))
        for stored in numbers
    ]
    users: list[list[int]] = [[] for _ in numbers]
    waiting, urgency = [0] * len(numbers), [0] * len(numbers)  # the longest way to an end
    for i in reversed(range(len(numbers))):
        further = urgency[i] + 1
        for operand in numbers[i].operands:
            if type(operand) is Recorded and (j := index.get(operand.serial)) is not None:
                users[j].append(i)
                waiting[i] += 1
                if urgency[j] < further:
                    urgency[j] = further

    ready, most_urgent = defaultdict[int, list[int]](list), dict[int, int]()
    agenda: list[tuple[int, int]] = []
    runs: list[list[Stored]] = []
    freed = [i for i, count in enumerate(waiting) if not count]
    while freed or most_urgent:
        for i in freed:
            ready[kind := kind_of[i]].append(i)
            if urgency[i] > most_urgent.get(kind, -1):
                most_urgent[kind] = urgency[i]
                heappush(agenda, (-urgency[i], kind))
        noted, kind = heappop(agenda)
        freed = []
        if most_urgent.get(kind) == -noted:  # or else it has been run since
            del most_urgent[kind]
            run = sorted(ready.pop(kind))
            runs.append([numbers[i] for i in run])
            for i in run:
                for user in users[i]:
                    waiting[user] -= 1
                    if not waiting[user]:
                        freed.append(user)
    return runs
