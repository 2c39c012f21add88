"""The guest's entry points, each in the module of its name."""

import sys
from importlib import import_module

if __name__ == "__main__":
    import_module(f".{sys.argv[1]}", __package__).main(*sys.argv[2:])
