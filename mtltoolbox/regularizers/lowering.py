"""From a bound convex regularizer, however it was composed, to its `Penalty`."""

from dataclasses import replace

from scipy import sparse

from mtltoolbox.errors import NotApplicable
from mtltoolbox.regularizers.base import Convex, Regularizer, Scaled, Sum
from mtltoolbox.regularizers.blocks.simple import Ridge
from mtltoolbox.regularizers.combinators import Around, OffSubspace, OnTasks, Shared, Split
from mtltoolbox.regularizers.penalty import Part, Penalty, Term
from mtltoolbox.regularizers.quadratic import QuadraticForm


def lower(regularizer: Regularizer, n_tasks: int) -> Penalty:
    match regularizer:
        case Scaled():
            return rescale(lower(regularizer.regularizer, n_tasks), regularizer.weight)
        case Split():
            sides = [lower(regularizer.first, n_tasks), lower(regularizer.second, n_tasks)]
            centres = [side.centre for side in sides if side.centre is not None]
            return Penalty(n_tasks, sides[0].parts + sides[1].parts, sum(centres[1:], centres[0]) if centres else None)
        case Around():
            return Penalty(n_tasks, (_whole(regularizer.regularizer, n_tasks),), regularizer.centre)
        case Shared():
            part = _whole(regularizer.regularizer, 1) if regularizer.regularizer else Part(QuadraticForm(1))
            return Penalty(n_tasks, (replace(part, is_shared=True),))
    return Penalty(n_tasks, (_whole(regularizer, n_tasks),))


def rescale(penalty: Penalty, weight: float) -> Penalty:
    """weight · penalty. Constraints hold at any weight."""

    def rescaled(part: Part) -> Part:
        terms = [
            term if term.function.is_constraint else replace(term, weight=weight * term.weight) for term in part.terms
        ]
        return Part(part.quadratic.times(weight), tuple(term for term in terms if term.weight > 0), part.is_shared)

    return penalty if weight == 1 else replace(penalty, parts=tuple(map(rescaled, penalty.parts)))


def _whole(regularizer: Regularizer, n_tasks: int) -> Part:
    """The one part of a regularizer that acts on W itself."""
    match regularizer:
        case Ridge():
            return Part(QuadraticForm(n_tasks, ridge=1.0))
        case OffSubspace():
            return Part(QuadraticForm(n_tasks, subspaces=((1.0, regularizer.basis),)))
        case Convex():
            return Part(QuadraticForm(n_tasks), (Term(regularizer),))
        case Scaled():
            return rescale(Penalty(n_tasks, (_whole(regularizer.regularizer, n_tasks),)), regularizer.weight).parts[0]
        case Sum():
            first, second = _whole(regularizer.first, n_tasks), _whole(regularizer.second, n_tasks)
            return Part(first.quadratic + second.quadratic, first.terms + second.terms)
        case OnTasks():
            return _through_operator(regularizer, n_tasks)
        case Split() | Shared() | Around():
            raise NotApplicable(
                "A regularizer that splits, ties or shifts W cannot be added to another; add inside its parts."
            )
    raise NotApplicable(f"Only convex regularizers can be combined, and {regularizer.name} is not one.")


def _through_operator(regularizer: OnTasks, n_tasks: int) -> Part:
    operator = sparse.csr_array(regularizer.operator)
    if operator.nnz == 0:
        return Part(QuadraticForm(n_tasks))
    inner = _whole(regularizer.regularizer, operator.shape[1])
    if inner.quadratic.is_coupled:
        raise NotApplicable("OnTasks cannot hold a quadratic that couples tasks; multiply the operators instead.")
    quadratic = QuadraticForm(n_tasks, links=operator).times(inner.quadratic.ridge)
    terms = (
        replace(each, operator=operator if each.operator is None else operator @ each.operator) for each in inner.terms
    )
    return Part(quadratic, tuple(terms))
