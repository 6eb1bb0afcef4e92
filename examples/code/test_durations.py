import unittest

from durations import parse


class Durations(unittest.TestCase):
    def test_a_bare_number_is_seconds(self) -> None:
        self.assertEqual(parse("90"), 90)

    def test_hours(self) -> None:
        self.assertEqual(parse("2h"), 7200)
