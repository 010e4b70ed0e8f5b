"""Puts a formula in the form that the solver gets: only universal quantifiers, and no choice of values under them."""

from collections import Counter

from geeg.refine.smt import terms as m
from geeg.refine.smt.binders import defined
from geeg.refine.smt.terms import BOOL, Sort, Symbol, Term, conj, disj, disjuncts, forall, neg


class Skolem(Symbol):
    """Chooses a value for some variables that an `exists` bound."""

    def __init__(self, variable: Term) -> None:
        super().__init__(variable.value, variable.sort)
        self.variables = {variable: None}


def witnessed(formula: Term) -> Term:
    """A closed formula with constants for its outer `exists`. The options of an `or` share theirs, to have few."""
    constants: dict[tuple[Sort, int], Skolem] = {}

    def visit(formula: Term, used: Counter[Sort]) -> Term:
        if formula.op == "exists":
            chosen = []
            for v in formula.value:
                used[v.sort] += 1
                chosen.append(constants.setdefault((v.sort, used[v.sort]), Skolem(v)))
                chosen[-1].variables[v] = None
            return visit(m.substitute(formula.args[0], formula.value, [symbol() for symbol in chosen]), used)
        if not formula.quantified:
            return formula
        if formula.op == "and":
            return conj(*(visit(part, used) for part in formula.args))
        if formula.op == "not" and formula.args[0].op == "estimate":
            return visit(neg(formula.args[0].args[0]), used)
        if len(options := disjuncts(formula)) == 1:
            return formula
        branches = [used.copy() for _ in options]
        result = disj(*map(visit, options, branches))
        for branch in branches:
            used |= branch
        return result

    return visit(formula, Counter())


class Normaliser:
    """Its results can be satisfied if the originals can. If `exact`, the converse holds too."""

    def __init__(self, *, exact: bool) -> None:
        self._exact = exact
        self._done: dict[Term, Term] = {}
        self._names: dict[Term, Term] = {}

    def __call__(self, formula: Term) -> Term:
        if not formula.quantified and not formula.free:
            return formula
        if formula not in self._done:
            self._done[formula] = self._denial(neg(formula)) if formula.op == "not" else self._assertion(formula)
        return self._done[formula]

    def _assertion(self, formula: Term) -> Term:
        if formula.op == "and":
            return conj(*map(self, formula.args))
        if formula.op == "exists":
            around = m.in_order(formula.free)
            return self(m.substitute(formula.args[0], formula.value, [Skolem(v)(*around) for v in formula.value]))
        return self(formula.args[1]) if formula.op == "estimate" else self._literal(formula)

    def _denial(self, formula: Term) -> Term:
        if formula.op == "and":
            return disj(*(self(neg(part)) for part in formula.args))
        if formula.op == "exists":
            return forall(formula.value, self(neg(formula.args[0])))
        return self(neg(formula.args[self._exact])) if formula.op == "estimate" else self._literal(neg(formula))

    def _literal(self, formula: Term) -> Term:
        """An atom may hold formulas, as conditions. Name those with quantifiers, and lift the rest out."""
        if formula.quantified:
            atom = neg(formula) if formula.op == "not" else formula
            plain = m.rebuilt(atom, tuple(map(self._plain, atom.args)))
            return self(plain if atom is formula else neg(plain))
        if (choice := _choice(formula)) is None:
            return formula
        condition = choice.args[0]
        cases = (m.Substitution({condition: truth})(formula) for truth in (m.TRUE, m.FALSE))
        return self(m.ite(condition, *cases))

    def _plain(self, term: Term) -> Term:
        if term.quantified and term not in self._names:
            if term.sort is BOOL:
                self._names[term] = defined("condition", m.in_order(term.free), lambda name: m.eq(name, term))
            else:
                self._names[term] = m.rebuilt(term, tuple(map(self._plain, term.args)))
        return self._names.get(term, term)


def _choice(term: Term) -> Term | None:
    """An `ite` under a quantifier, which would act as one more function into its sort."""
    return next((t for t in m.subterms(term, only_open=True) if t.op == "ite" and t.free and t.sort.is_open), None)
