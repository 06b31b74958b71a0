import pytest

from mrsched.model.randomness import stream
from mrsched.model.seeding import ShortStreams


@pytest.mark.parametrize("seed", [0, 7, 2**70])
def test_short_streams_give_the_numbers_of_numpys_own_seeding(seed):
    streams = ShortStreams(seed)
    for number in range(200):
        labels = "blocks", f"jöb {number}", number
        expected = stream(seed, *labels).random(1 + number % 9).tolist()
        assert list(streams.uniform(labels, len(expected))) == expected
