from benchmarks.heavy import generate


def test_the_seed_alone_decides_the_sources():
    first, other = generate(1), generate(2)
    assert generate(1) == first
    assert other.keys() == first.keys()
    assert all(other[name] != first[name] for name in first)


def test_every_file_is_finished_cuda():
    for name, text in generate(0).items():
        assert "__global__" in text, name
        assert not any(mark in text for mark in ("${", "<%", "\n%", "None")), name
        assert all(text.count(left) == text.count(right) for left, right in ("{}", "()", "[]")), name
