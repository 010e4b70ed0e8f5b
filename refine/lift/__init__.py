"""The lifter: gives each construct exactly Python's meaning in the IR, or refuses it with its place.

It is a partial evaluator. Classes, functions and the tuples that hold them are worked out while lifting, and every
call is inlined, so refinements and networks need no support here: they are lifted from their own source.
"""

from geeg.refine.lift.assembly import lift

__all__ = ["lift"]
