"""Hands out the blocks of a paged key-value cache."""


class BlockPool:
    def __init__(self, blocks, block_size):
        assert block_size in (8, 16, 32), f"no kernel for blocks of {block_size} tokens"
        self.block_size = block_size
        self.free = list(range(blocks))

    def reserve(self, tokens, draft_tokens):
        """Blocks for a request. Drafts need room too, until they are rejected."""
        needed = -(-(tokens + draft_tokens) // self.block_size)
        if needed > len(self.free):
            raise MemoryError("the cache is full")
        taken, self.free = self.free[:needed], self.free[needed:]
        return taken

    def release(self, blocks):
        self.free += blocks
