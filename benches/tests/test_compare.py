"""The comparison must pass every right answer, and no wrong one."""

import unittest

from harness.compare import Row, same_value, starts_some_order, tie_groups
from harness.rewrite import with_backticks, with_ties_broken


def rows(text: str) -> list[Row]:
    return [tuple(word) for word in text.split()]


class Values(unittest.TestCase):
    def test_spelling_and_rounding_agree(self) -> None:
        for pair in [("1.5E7", "15000000.0"), ("0.333333", "0.3333333333333333"), ("2.50", "2.5")]:
            self.assertTrue(same_value(*pair), pair)

    def test_other_values_differ(self) -> None:
        for pair in [("1234567890.01", "1234567890.02"), ("12.0", "12.04"), ("07", "7"), ("NULL", "0")]:
            self.assertFalse(same_value(*pair), pair)


class Ties(unittest.TestCase):
    def allowed(self, ours: str) -> bool:
        """Of a result that is ordered by its first column."""
        groups = tie_groups(rows("1a 2a 2a 2b 2c 3a"), rows("1a 2c 2b 2a 2a 3a"))
        return starts_some_order(rows(ours), groups)

    def test_a_limit_may_cut_a_tie_anywhere(self) -> None:
        for ours in ["1a 2c", "1a 2b 2a", "1a 2a 2c 2a 2b 3a"]:
            self.assertTrue(self.allowed(ours), ours)

    def test_rows_must_be_right_and_in_order(self) -> None:
        for ours in ["2a 1a", "1a 2b 2b", "1a 2a 3a", "1a 2d"]:
            self.assertFalse(self.allowed(ours), ours)


class Rewriting(unittest.TestCase):
    def test_only_identifiers_are_requoted(self) -> None:
        self.assertEqual(with_backticks("""SELECT '"a"' AS "b c" """), """SELECT '"a"' AS `b c` """)

    def test_only_the_outer_order_is_extended(self) -> None:
        self.assertEqual(
            with_ties_broken("FROM t ORDER BY a LIMIT 5;\n", 1, descending=True).split(),
            ["FROM", "t", "ORDER", "BY", "a", ",", "1", "DESC", "NULLS", "LAST;"],
        )
        self.assertIn("\nORDER BY 1", with_ties_broken("FROM (FROM t ORDER BY a);", 1, descending=False))
