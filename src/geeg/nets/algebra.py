"""Integer solutions of homogeneous linear equations, exactly."""

from collections.abc import Iterable, Mapping, Sequence
from math import gcd
from typing import TypeAlias

from geeg.nets.effort import Budget, CutShort

Vector: TypeAlias = dict[int, int]
"""Without its zeros."""

_BLOCK = 32
"""How many equations SymPy gets at once. It cannot be stopped, so the limit is checked between blocks."""
_BITS = 4096


def kernel(equations: Sequence[Vector], unknowns: Iterable[int], budget: Budget) -> dict[int, Vector]:
    """A basis of the solutions, by free unknown: each vector is positive at its own, and zero at the others."""
    budget.spend(len(equations))
    from sympy import ZZ
    from sympy.polys.matrices import DomainMatrix

    def matrix(rows: Sequence[Vector], width: int) -> DomainMatrix:
        entries = {i: {j: ZZ(value) for j, value in row.items()} for i, row in enumerate(rows) if row}
        return DomainMatrix(entries, (len(rows), width), ZZ)

    unseen = set(unknowns)
    width = max(unseen, default=0) + 1
    basis: dict[int, Vector] = {}
    for start in range(0, len(equations), _BLOCK):
        block = equations[start : start + _BLOCK]
        named = {unknown for equation in block for unknown in equation}
        basis |= {unknown: {unknown: 1} for unknown in named & unseen}
        unseen -= named
        touched = sorted(free for free, vector in basis.items() if not vector.keys().isdisjoint(named))
        vectors = [basis.pop(free) for free in touched]
        budget.spend(len(basis) + _size(vectors) + _size(block))
        old = matrix(vectors, width)
        errors = matrix(block, width) * old.transpose()
        rows = errors.to_dod().values()
        growth = len(rows) * max(map(_bits, rows), default=0) / 128  # Elimination multiplies the numbers' lengths.
        budget.spend(_size(rows) * len(rows) * (1 + growth**2) / 8)
        reduced, _, pivots = errors.rref_den()
        mixes = reduced.nullspace_from_rref(pivots)
        budget.spend(sum(len(vectors[column]) for mix in mixes.to_dod().values() for column in mix) / 4)
        new = (mixes * old).to_dod()
        for row, free in enumerate(free for column, free in enumerate(touched) if column not in pivots):
            basis[free] = _lowest(new[row], -1 if new[row][free] < 0 else 1)
    return dict(sorted((basis | {unknown: {unknown: 1} for unknown in unseen}).items()))


def extreme_rays(basis: Mapping[int, Vector], budget: Budget) -> list[Vector]:
    """The solutions with no negative entry whose sets of unknowns are minimal, by the double description method.

    The basis spans the solutions that are not negative at the free unknowns. Each round cuts that cone down to those
    that are not negative at one more.
    """
    bits = {free: 1 << bit for bit, free in enumerate(basis)}
    budget.spend(len(bits) ** 2 / 1000)
    rays = [(vector, bits[free]) for free, vector in basis.items()]
    while True:
        budget.spend(sum(len(vector) for vector, _ in rays) / 8)
        unknown = next((j for vector, _ in rays for j, value in vector.items() if value < 0), None)
        if unknown is None:
            return [vector for vector, _ in rays]
        bit = bits[unknown] = 1 << len(bits)
        above = [ray for ray in rays if ray[0].get(unknown, 0) > 0]
        below = [ray for ray in rays if ray[0].get(unknown, 0) < 0]
        supports = [support for _, support in rays]
        rays = [ray for ray in rays if unknown not in ray[0]] + [(vector, support | bit) for vector, support in above]
        for high, ours in above:
            for low, theirs in below:
                budget.spend(1 + len(supports) / 12)
                both = ours | theirs
                if not any(other | both == both and other not in (ours, theirs) for other in supports):
                    budget.spend(_size([high, low]) / 2)
                    up, down = high[unknown], -low[unknown]
                    rays.append((_lowest({j: down * high.get(j, 0) + up * low.get(j, 0) for j in high | low}), both))


def _lowest(vector: Vector, sign: int = 1) -> Vector:
    divisor = sign * gcd(*vector.values())
    lowest = {unknown: int(value // divisor) for unknown, value in vector.items() if value}
    if _bits(lowest) > _BITS:
        raise CutShort(f"a weight has more than {_BITS:,} bits")
    return lowest


def _size(vectors: Iterable[Vector]) -> int:
    """Long numbers count for more."""
    return sum(len(each) * (1 + _bits(each) // 32) for each in vectors)


def _bits(vector: Vector) -> int:
    return int(max(map(abs, vector.values()), default=0)).bit_length()
