import unittest

import idna


class Names(unittest.TestCase):
    def test_encodes(self):
        self.assertEqual(idna.encode("bücher.example"), b"xn--bcher-kva.example")
