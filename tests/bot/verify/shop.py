"""A tiny library with one failing test, and patches for it."""

SHOP = "def price(count):\n    return 3 * count\n\n\ndef tax(price):\n    return price // 5\n"
RIGHT = SHOP.replace("// 5", "// 10")
BREAKING = RIGHT.replace("3 * count", "4 * count")
CURED, BROKEN = "tests/test_shop.py::test_tax", "tests/test_shop.py::test_price"
FILES = {
    "shop.py": SHOP,
    "tests/test_shop.py": """
        from shop import price, tax


        def test_price():
            assert price(2) == 6


        def test_tax():
            assert tax(100) == 10
    """,
    ".repair-bot.toml": """
        [runner]
        env = { PYTEST_DISABLE_PLUGIN_AUTOLOAD = "1" }

        [repair]
        max_repeats = 3
    """,
}
