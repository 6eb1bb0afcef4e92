"""Finding the code in a completion."""

import unittest
from types import SimpleNamespace

from veriharness import extract_code

CODE = "def add(a, b):\n    return a + b\n"
BLOCK = f"```python\n{CODE}```"
PAGE = "<!doctype html>\n<html><body>Hello</body></html>"


class Extraction(unittest.TestCase):
    def test_the_answer_is_found_however_it_is_wrapped(self) -> None:
        draft = "```python\ndef add(a, b):\n    pass\n```"
        indented = "".join(f"    {line}\n" for line in BLOCK.splitlines())
        for text in [
            CODE,
            f"Here it is:\n\n{BLOCK}\nDone.",
            f"Here it is: {BLOCK}",
            BLOCK.replace("\n", "\r\n"),
            f"~~~Py title=a.py\n{CODE}~~~",
            f"```\n{CODE}```",
            f"```python\n{CODE}",
            f"```python\n{CODE.rstrip()}``` That is all.",
            f"{CODE}```\nThe prompt opened this block.",
            f"1. Write this:\n{indented}",
            f"{draft}\nNo, rather:\n{BLOCK}",
            f"{BLOCK}\nUse it so:\n```python\nprint(add(1, 2))\n```\n```sh\npytest\n```",
            f"{BLOCK}\n```python\ndef test_add():\n    assert add(1, 2) == 3\n```",
            f"```\n{CODE}```\nUse it so:\n```python\nprint(add(1, 2))\n```",
            f"{BLOCK}\n```python\ndef check(a, b):\n    assert add(a, b) == a + b\n```",
            f"<think>{draft}\n</think>{BLOCK}",
            f"<thinking>\n{draft}\n</thinking>\n{CODE}",
            f"<think>Easy.</think>\n<answer>{CODE}</answer>",
            f"<answer>{BLOCK}</answer>",
        ]:
            with self.subTest(text):
                self.assertEqual(extract_code(text, "py").strip(), CODE.strip())

    def test_a_fence_inside_the_code_stays(self) -> None:
        code = 'def add(a, b):\n    """\n    ```\n    add(1, 2)\n    ```\n    """\n'
        for text in [code, f"```python\n{code}```", f"````python\n{code}````"]:
            self.assertEqual(extract_code(text, "python"), code)

    def test_a_lambda_is_a_definition_and_a_quoted_tag_is_code(self) -> None:
        for code in ["add = lambda a, b: a + b\n", f"END = '</think>'\n{CODE}"]:
            text = f"```python\n{code}```\n```python\nprint(add(1, 2))\n```"
            self.assertEqual(extract_code(text, "py"), code)

    def test_reasoning_that_was_cut_off_has_no_answer(self) -> None:
        self.assertEqual(extract_code(f"<think>Perhaps\n{BLOCK}\nor", "py"), "")

    def test_a_page_is_taken_from_a_block_or_from_prose(self) -> None:
        for text in [f"```html\n{PAGE}\n```\n```css\np {{}}\n```", f"Sure! {PAGE} Enjoy."]:
            self.assertEqual(extract_code(text, "html").strip(), PAGE)

    def test_only_the_assistants_last_text_counts(self) -> None:
        user = {"role": "user", "content": "```python\ndef other(): pass\n```"}
        call = {"role": "assistant", "content": None}
        for message in [
            {"role": "assistant", "content": BLOCK},
            {"role": "assistant", "content": [{"type": "image"}, {"type": "text", "text": BLOCK}]},
            SimpleNamespace(role="assistant", content=BLOCK),
        ]:
            self.assertEqual(extract_code([user, message, call, user], "py"), CODE)
        self.assertEqual(extract_code([user], "py"), "")
        with self.assertRaisesRegex(TypeError, "list of messages"):
            extract_code([101, 102], "py")
