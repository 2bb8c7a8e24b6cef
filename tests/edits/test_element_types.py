"""A Cast that a conversion to float16 has left at odds with its declaration."""

from tests.edits.workbench import codes, fixed, in_every_syntax, model, offered, proto, run

CONVERTED = model("""
g (float[2] x) => (float[2] y)
<float16[2] w = {15360, 16384}, float16[2] half, float16[2] again> {
  half = Cast <to = 1> (x)
  again = Cast <to = 1> (x)
  product = Mul (half, w)
  sum = Add (product, again)
  y = Cast <to = 1> (sum)
}
""")
ONE = CONVERTED.replace("again = Cast <to = 1>", "again = Cast <to = 10>")
STALE = model("g (int64[2] x) => (float[2] y) <float16[2] h> { h = Cast <to = 1> (x)  y = Relu (h) }")


@in_every_syntax
def test_the_cast_is_mended_from_the_cast(spelt):
    mended = fixed(spelt(ONE), "Cast 'half' to float16", at="Cast")
    assert proto(mended) == proto(ONE.replace("half = Cast <to = 1>", "half = Cast <to = 10>"))
    assert (codes(mended), len(run(mended))) == ([], 1)


def test_the_declaration_offers_the_same():
    assert fixed(ONE, "Cast 'half' to", "type-mismatch") == fixed(ONE, "Cast 'half' to", at="Cast")


def test_all_casts_are_mended_at_once():
    assert fixed(CONVERTED, "Make all 2 such casts", at="Cast") == CONVERTED.replace("<to = 1> (x)", "<to = 10> (x)")


@in_every_syntax
def test_a_stale_declaration_is_mended_from_either_place(spelt):
    for where in ({"code": "type-mismatch"}, {"at": "Cast"}):
        assert proto(fixed(spelt(STALE), "Declare 'h' as float32", **where)) == proto(STALE.replace("float16", "float"))


def test_a_cast_is_not_changed_if_its_readers_need_the_type_that_it_gives():
    needed = STALE.replace("Relu (h)", "Add (h, f)").replace("int64[2] x", "int64[2] x, float[2] f")
    assert list(offered(needed, at="Cast", only=["quickfix"])) == ["Declare 'h' as float32"]
    assert not offered(STALE.replace("float16", "float"), at="Cast", only=["quickfix"])
