import ast
import weakref

from fixers.source import Source
from fixers.syntax.classes import ancestry, as_class, member, subclasses
from fixers.syntax.names import bindings, find, module_name, qualified, resolve

SOURCE = Source.of(
    {
        "src/shop/__init__.py": "from .base import *\nfrom .loop import missing",
        "src/shop/loop.py": "from shop import missing",
        "src/shop/json.py": "def dumps(): ...",
        "src/shop/base.py": "class Item:\n    def price(self): ...",
        "src/shop/kinds/book.py": "from .. import base\nclass Book(base.Item[int]): ...",
        "app.py": (
            "import json as j\n"
            "from shop import Item\n"
            "from shop.kinds.book import Book as Paper\n"
            "class Gift(Item): ...\n"
            "class Atlas(Gift, Paper): ...\n"
            "def save(): j.dumps()\n"
            "def shadowed(j): j.dumps()\n"
        ),
    }
)


def test_classes_are_followed_through_aliases_stars_and_relative_imports():
    atlas, item = as_class(find(SOURCE, "app.Atlas")), as_class(find(SOURCE, "shop.Item"))
    assert [cls.name for cls in ancestry(SOURCE, atlas)] == ["Atlas", "Gift", "Book", "Item"]
    assert {cls.name for cls in subclasses(SOURCE, item)} == {"Atlas", "Gift", "Book"}
    assert member(SOURCE, atlas, "price").place == "src/shop/base.py:2"


def test_a_circle_of_imports_ends():
    assert find(SOURCE, "shop.missing") is None


def test_a_library_is_neither_a_parameter_nor_a_module_inside_a_package():
    file = SOURCE["app.py"]
    uses = [node.func for node in ast.walk(file.tree) if isinstance(node, ast.Call)]
    assert [qualified(file, use) for use in uses] == ["json.dumps", None]
    assert resolve(SOURCE, file, uses[0]) is None


def test_module_names_start_at_the_outermost_package():
    assert module_name(SOURCE, "src/shop/kinds/book.py") == "shop.kinds.book"
    assert module_name(SOURCE, "app.py") == "app"


def test_looking_up_bindings_keeps_no_tree_in_memory():
    tree = ast.parse("limit = 1")
    assert list(bindings(tree)) == ["limit"]

    kept = weakref.ref(tree)
    del tree
    assert kept() is None
