import random

from mrsched.model.id_table import IdTable


def test_it_behaves_as_a_dict():
    draw, table, expected = random.Random(0), IdTable(), {}
    for step in range(3000):
        id = draw.randrange(300)
        if draw.random() < 0.5:
            table.put(id, step)
            expected[id] = step
        else:
            assert table.remove(id) == (expected.pop(id, None) is not None)
        id = draw.randrange(1000)
        assert (table.get(id), table.has(id)) == (expected.get(id), id in expected)
    assert table.values() == [expected[id] for id in sorted(expected)]
    assert sorted(table.unordered()) == sorted(expected.values()) and len(table) == len(expected)


def test_free_ids_rise_and_keep_it_small_beside_one_that_stays():
    table, last = IdTable(), 0
    table.put(0, "long")
    for _ in range(1000):
        id = table.free_id(last + 1)
        assert id > last
        table.put(last := id, "short")
        table.remove(id)
    assert table.values() == ["long"] and table._mask < 8
