"""What one request may ask for."""

MAX_NODES = 64
DEFAULT_DEPTH = 3


def count_nodes(width, depth):
    """The size of a draft of `width` chains, each `depth` tokens long."""
    if width < 1 or depth < 0:
        raise ValueError("a draft needs a width, and a depth of 0 or more")
    nodes = width * depth + 1
    if nodes > MAX_NODES:
        raise ValueError(f"a draft of {nodes} nodes is too large to verify")
    if nodes > 256:
        raise ValueError("node numbers must fit in a byte")
    return nodes


def draft_depth(requested, room):
    """How deep to draft: None asks for the default, and 0 turns drafting off."""
    depth = requested or DEFAULT_DEPTH
    return min(depth, room)
