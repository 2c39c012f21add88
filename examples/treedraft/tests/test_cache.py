import pytest

from treedraft.cache import BlockPool


def test_drafts_get_room_too():
    assert len(BlockPool(8, 16).reserve(tokens=30, draft_tokens=5)) == 3


def test_released_blocks_are_used_again():
    pool = BlockPool(2, 16)
    pool.release(pool.reserve(tokens=32, draft_tokens=0))
    assert sorted(pool.reserve(tokens=32, draft_tokens=0)) == [0, 1]


def test_a_full_cache_refuses():
    with pytest.raises(MemoryError):
        BlockPool(1, 16).reserve(tokens=32, draft_tokens=0)


def test_a_block_size_with_no_kernel_is_refused():
    with pytest.raises(AssertionError):
        BlockPool(8, 24)
