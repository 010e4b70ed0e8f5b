from itertools import product

from geeg import Machine
from geeg.refine.engines.packing import Packer
from geeg.spec.language.state import model_of, restore


class Shelf(Machine):
    stock: dict[str, int]


def test_dicts_have_one_key_just_when_they_are_equal():
    packer = Packer(model_of(Shelf), zeros=False, bounds=None)
    stocks = [{"a": 1, "b": 2}, {"b": 2, "a": 1}, {"b": 1, "a": 2}, {"a": 1, "c": 2}, {"c": 2, "a": 1}, {"a": 1}, {}]
    keys = [packer.pack(restore(Shelf, {"stock": stock})) for stock in stocks]
    for (key, stock), (other_key, other) in product(zip(keys, stocks, strict=True), repeat=2):
        packer.load(key)
        assert packer.machine.stock == stock and (key == other_key) == (stock == other)
