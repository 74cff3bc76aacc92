import os
import random

import pytest

from cuda_lsp.compiler.cache import Cache


def noise(seed):
    return random.Random(seed).randbytes(8000).hex()


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-3], lambda data: data[:40] + bytes([data[40] ^ 1]) + data[41:]],
    ids=["emptied", "cut short", "one bit"],
)
def test_a_damaged_entry_is_a_miss_and_can_be_rewritten(tmp_path, damage):
    cache = Cache(tmp_path)
    cache.put("a", noise(0))
    (tmp_path / "a").write_bytes(damage((tmp_path / "a").read_bytes()))
    assert cache.get("a") is None
    cache.put("a", [1])
    assert cache.get("a") == [1]


def test_an_entry_under_another_name_is_a_miss(tmp_path):
    Cache(tmp_path).put("a", 1)
    (tmp_path / "a").rename(tmp_path / "b")
    assert Cache(tmp_path).get("b") is None


def test_the_size_is_bounded_and_what_is_read_stays(tmp_path):
    cache = Cache(tmp_path, max_bytes=100_000)
    cache.put("kept", noise(0))
    for number in range(1, 40):
        cache.put(str(number), noise(number))
        os.utime(tmp_path / str(number), (number, number))
        assert cache.get("kept") == noise(0)
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 100_000
    assert cache.get("1") is None
    assert cache.get("39") == noise(39)


def test_a_folder_that_cannot_be_made_costs_only_the_entry(tmp_path):
    (tmp_path / "file").touch()
    cache = Cache(tmp_path / "file" / "cache")
    cache.put("a", 1)
    assert cache.get("a") is None
