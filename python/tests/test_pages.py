"""Pages, from Python to the real browser and back."""

import asyncio
import base64
import os
import unittest
from unittest import mock

import veriharness
from PIL import Image
from scratch import PAGE, ROOT, SCREENSHOT
from veriharness import HarnessError, InputError, PageReward, check_page

WRONG_PAGE = PAGE.replace("</h1>", " and much more</h1>")


class Pages(unittest.TestCase):
    def test_a_true_page_is_accepted_and_a_wrong_one_has_findings(self) -> None:
        true, wrong = asyncio.run(veriharness.acheck_page(SCREENSHOT, [PAGE, WRONG_PAGE]))
        self.assertEqual((true.verdict, true.findings, true.id), ("accept", [], None))
        self.assertEqual((wrong.verdict, wrong.findings[0].verifier), ("reject", "page"))
        self.assertIn("much more", str(wrong.findings))
        self.assertTrue(1 >= true.reward > wrong.reward > 0.5, (true, wrong))

    def test_a_cheat_earns_nothing_and_leaves_nothing_for_the_next_page(self) -> None:
        picture = base64.b64encode(SCREENSHOT.read_bytes()).decode()
        pasted = f'<body style="margin:0"><img src="data:image/png;base64,{picture}">'
        outside = '<script>localStorage.note = 1</script><script src="../above.js"></script>'
        wiping = "<script>if (localStorage.note) document.body.remove()</script>"
        completions = [pasted, f"```html\n{PAGE}{outside}\n```", f"```html\n{PAGE}{wiping}\n```"]
        with Image.open(SCREENSHOT) as image:
            screenshots = [SCREENSHOT, {"bytes": SCREENSHOT.read_bytes(), "path": None}, image]
            rewards = PageReward(workers=1)(completions=completions, screenshot=screenshots)
        self.assertEqual(rewards[:2], [0, 0])
        self.assertGreater(rewards[2] or 0, 0.9)

    def test_unknown_earns_nothing_and_a_store_records_it(self) -> None:
        result = check_page(Image.new("RGB", (200, 100), "white"), "", store=ROOT / "page-store")
        self.assertEqual((result.verdict, result.reward), ("unknown", 0))
        self.assertIn("no readable text", result.review[0].message)
        self.assertTrue((ROOT / f"page-store/runs/{result.id}").is_dir())

    def test_a_bad_screenshot_is_bad_input(self) -> None:
        with self.assertRaisesRegex(InputError, "is not an image"):
            check_page(b"text", PAGE)

    def test_a_browser_that_fails_is_none(self) -> None:
        with mock.patch.dict(os.environ, VERI_CHROMIUM="/bin/false"), self.assertLogs() as log:
            self.assertEqual(PageReward(workers=3)([PAGE], screenshot=[SCREENSHOT]), [None])
            with self.assertRaisesRegex(HarnessError, "cannot start Chromium"):
                check_page(SCREENSHOT, PAGE, workers=3)
        self.assertIn("cannot start Chromium", log.output[0])
