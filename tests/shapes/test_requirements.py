import pytest

from opgraph.graph.dimensions import add, multiply, symbol
from opgraph.shapes.requirements import AtLeast, Equal, MultipleOf, SameShape, broadcastable, require

N = symbol("n")


@pytest.mark.parametrize(
    ("refuted", "possible"),
    [
        (Equal(add(N, 1), N), Equal(N, 3)),
        (Equal(2, 3), Equal(None, 3)),
        (AtLeast(2, add(N, 3)), AtLeast(3, add(N, 3))),
        (MultipleOf(add(multiply(N, 2), 1), 2), MultipleOf(N, 2)),
        (SameShape((N,), (N, 1)), SameShape((N, 1), (4, None))),
        (broadcastable(2, add(N, 3)), broadcastable(1, add(N, 3))),
    ],
)
def test_a_requirement_fails_only_if_no_sizes_can_meet_it(refuted, possible):
    assert (require(refuted), require(possible), require(possible, refuted)) == (False, True, False)
