from concurrent.futures import ThreadPoolExecutor
from time import sleep
from weakref import ref

from opgraph.graph.interning import InternTable


class Value:
    pass


class YieldingKey(str):
    """Lets the other threads run whenever it is looked up."""

    def __hash__(self):
        sleep(0.001)
        return super().__hash__()


def test_threads_that_intern_one_key_at_once_get_one_object():
    table = InternTable()
    with ThreadPoolExecutor(4) as threads:
        values = list(threads.map(lambda _: table.intern(YieldingKey("batch"), Value()), range(4)))
    assert len(set(values)) == 1


def test_a_key_is_freed_with_its_object():
    table, key = InternTable(), Value()
    value, watched = table.intern(key, Value()), ref(key)
    assert table.get(key) is value
    del key, value
    assert watched() is None
