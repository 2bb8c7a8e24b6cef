"""Finds the rules behind one operator's failures: conditions under which every probe failed.

A rule maps traits to the values for which it holds. No probe that passed may meet it, and the more conditions it has,
the more failures must. Failures that no such rule explains are left out, since a false refusal is the worse mistake.
"""

from collections import Counter

# Of two conditions that explain as much, the one whose kind comes first here is likelier to be the cause.
KINDS = ("attribute", "type", "result", "match", "input", "output", "values", "source", "version", "sizes", "rank")
_MOST_CONDITIONS = 3
# This is by the number of conditions. A few probes that fail for other reasons may share a rare trait by chance.
_LEAST_FAILURES = {0: 6, 1: 8, 2: 8, 3: 12}
# Probes come in pairs that differ only in their types, so a type takes fewer of them than another value does.
_LEAST_FAILURES_OF_A_TYPE = 2
_LEAST_FAILURES_OF_A_VALUE = 5
_LEAST_FAILURES_OF_A_RANK = 12


def meets(probe, rule):
    return all(probe.traits.get(trait) in values for trait, values in rule.items())


def learn(failed, passed):
    """Gives the rules, those that explain most first."""
    rules, unexplained = [], list(failed)
    while unexplained:
        candidates = _candidates(unexplained, passed)
        if not candidates:
            break
        best = max(candidates, key=lambda rule: _count(unexplained, rule) / (1 + len(rule)))
        rules.append(best)
        unexplained = [probe for probe in unexplained if not meets(probe, best)]
    return rules


def _count(probes, rule):
    return sum(meets(probe, rule) for probe in probes)


def _without(rule, trait):
    return {other: values for other, values in rule.items() if other != trait}


def _candidates(unexplained, passed):
    """Grows a rule from each failure that no candidate covers yet."""
    found = []
    for probe in unexplained:
        if any(meets(probe, rule) for rule in found):
            continue
        rule = _narrowed(probe, unexplained, passed)
        if rule is not None:
            rule = _widened(_pruned(rule, passed), unexplained, passed)
            if _is_credible(rule, unexplained, passed):
                found.append(rule)
    return found


def _narrowed(probe, failed, passed):
    """Adds the probe's traits one by one until no probe that passed is left, each time the most telling one."""
    rule = {}
    while passed:
        failures = Counter(item for each in failed for item in each.traits.items())
        passes = Counter(item for each in passed for item in each.traits.items())
        useful = [item for item in probe.traits.items() if passes[item] < len(passed)]
        if not useful or len(rule) > _MOST_CONDITIONS:
            return None
        trait, value = max(useful, key=lambda item: (_merit(failures[item], passes[item]), -KINDS.index(item[0][0])))
        rule[trait] = {value}
        failed = [each for each in failed if each.traits.get(trait) == value]
        passed = [each for each in passed if each.traits.get(trait) == value]
    return rule


def _merit(failures, passes):
    """This is the share of failures, lowered where there are too few probes to trust it."""
    return failures / (failures + passes + 2)


def _pruned(rule, passed):
    for trait in sorted(rule, key=lambda trait: -KINDS.index(trait[0])):
        shorter = _without(rule, trait)
        if not _count(passed, shorter):
            rule = shorter
    return rule


def _widened(rule, failed, passed):
    """Gives each condition all the values under which probes only failed, and often enough.

    A failure that another rule explains is not among `failed`, since it tells nothing of this rule's values.
    """
    for trait in [each for each in rule if each[0] != "source"]:
        rest = _without(rule, trait)
        failing = Counter(probe.traits.get(trait) for probe in failed if meets(probe, rest))
        passing = {None, *(probe.traits.get(trait) for probe in passed if meets(probe, rest))}
        least = _LEAST_FAILURES_OF_A_TYPE if trait[0] in ("type", "result") else _LEAST_FAILURES_OF_A_VALUE
        rule = rule | {trait: {value for value, count in failing.items() if count >= least} - passing}
    return rule


def _is_credible(rule, failed, passed):
    """A rule may only single out seeds whose real fault is in their sizes or their values, which no trait shows."""
    covered = [probe for probe in failed if meets(probe, rule)]
    if len(rule) > _MOST_CONDITIONS or len(covered) < _LEAST_FAILURES[len(rule)]:
        return False
    seeds = {probe.seed for probe in covered}
    if any(kind == "rank" for kind, _ in rule):
        return len(seeds) > 1 and len(covered) >= _LEAST_FAILURES_OF_A_RANK
    if len(seeds) > 1 or not rule:
        return True
    explains_its_seed = 2 * len(covered) > sum(probe.seed in seeds for probe in failed)
    return explains_its_seed and any(probe.seed in seeds for probe in passed)


def way_out(rule, sound):
    """Gives one of a rule's traits with the values for which probes were sound, all else being equal."""
    seen = {
        trait: [probe.traits[trait] for probe in sound if trait in probe.traits and meets(probe, _without(rule, trait))]
        for trait in rule
    }
    surest = max(seen, key=lambda trait: len(seen[trait]), default=None)
    return [*surest, sorted(set(seen[surest]))] if seen.get(surest) else None
