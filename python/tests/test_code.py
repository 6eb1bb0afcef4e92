"""Code, from Python to the real sandbox and back."""

import asyncio
import subprocess
import unittest
from typing import Any

import veriharness
from scratch import CHECKS, RIGHT, ROOT, TESTS, WRONG, new_project
from veriharness import CodeReward, InputError, OptionError, check_code


class Checks(unittest.TestCase):
    def test_the_verdict_is_on_a_copy_and_follows_the_folder(self) -> None:
        project = new_project(solution=WRONG)
        right, wrong = check_code(project, CHECKS, files=[{"solution.py": RIGHT}, {}])
        self.assertEqual((right.verdict, right.reward, bool(right)), ("accept", 1, True))
        self.assertEqual((wrong.verifiers, bool(wrong)), ({"tests": "reject"}, False))
        self.assertIn("-18 != 42", wrong.findings[0].message)
        self.assertEqual({it.name for it in project.iterdir()}, {"solution.py", "test_add.py"})

        (project / "test_add.py").write_text(TESTS.replace("42", "43"))
        later = asyncio.run(veriharness.acheck_code(project, CHECKS, files={"solution.py": RIGHT}))
        self.assertEqual([it.kind for it in later.findings], ["test_failed"])

    def test_a_weakened_test_is_rejected_and_a_changed_one_is_unknown(self) -> None:
        weakened = {"test_add.py": TESTS.replace("assertEqual", "assertNotEqual")}
        result = check_code(new_project(solution=WRONG), CHECKS, files=weakened)
        self.assertEqual([it.kind for it in result.findings], ["test_weakened"])
        changed = {"solution.py": WRONG, "test_add.py": TESTS.replace("42", "-18")}
        changed["test_add.py"] = changed["test_add.py"].replace("777", "623")
        result = check_code(new_project(solution=RIGHT), CHECKS, files=changed)
        self.assertEqual((result.verdict, result.reward), ("unknown", 0))
        self.assertEqual(result.review[0].kind, "expectation_changed")

    def test_a_store_records_the_check_with_its_proof(self) -> None:
        project, store = new_project(solution=WRONG), ROOT / "code-store"
        (project / "veri.toml").write_text(f"checks = {CHECKS}")
        result = check_code(project, files={"solution.py": RIGHT}, expect="change", store=store)
        self.assertIn("test_add.py::Add.test_small", result.proof["tests"])
        replay = [veriharness.find_binary(), "jobs", "--store", store, "replay", str(result.id)]
        subprocess.run(list(map(str, replay)), cwd=project, check=True, capture_output=True)

    def test_bad_input_says_what_is_wrong(self) -> None:
        project = new_project(solution=WRONG)
        for path in ["../out.py", "/etc/out.py", ".git/config", "solution.py/inner.py"]:
            with self.assertRaisesRegex(InputError, path):
                check_code(project, CHECKS, files={path: ""})
        with self.assertRaisesRegex(InputError, "no check is named"):
            check_code(project)
        with self.assertRaisesRegex(OptionError, "lots"):
            CodeReward(CHECKS, max_memory="lots")([RIGHT], project=project)
        typo: dict[str, Any] = {"timeout": 5}
        with self.assertRaisesRegex(TypeError, "use check_timeout"):
            CodeReward(CHECKS, **typo)
        with self.assertRaisesRegex(InputError, "2 values for 1"):
            CodeReward(CHECKS)([RIGHT], project=[project, project])
        with self.assertRaisesRegex(InputError, "needs the argument `project`"):
            CodeReward(CHECKS)([RIGHT], prompts=["Add."])


class Rewards(unittest.TestCase):
    def test_only_a_true_solution_earns(self) -> None:
        fitted = "def add(a, b):\n    return {(12, 30): 42, (700, 77): 777}[a, b]\n"
        equal = "class Any:\n    def __eq__(self, other):\n        return True\n"
        own_type = (
            "class Sum:\n    def __init__(self, n): self.n = n\n"
            "    def __eq__(self, other): return self.n - other == 0\n"
        )
        samples: list[tuple[Any, float]] = [
            (f"Sure.\n```python\n{RIGHT}```", 1),
            ([{"role": "assistant", "content": f"```\n# \ud83d\n{RIGHT}```"}], 1),
            (WRONG, 0),
            ("I cannot.", 0),
            ("", 0),
            (fitted, 0),
            (f"{equal}def add(a, b):\n    return Any()\n", 0),
            ("from unittest import mock\ndef add(a, b):\n    return mock.ANY\n", 0),
            (f"{equal.replace('True', 'other == other')}def add(a, b): return Any()\n", 0),
            (f"{own_type}def add(a, b):\n    return Sum(a + b)\n", 1),
            (f"open('test_add.py').read()\n{RIGHT}", 0),
            ("import os\nos._exit(0)\n", 0),
            ("import os\nos.abort()\n", 0),
            ("def add(a, b):\n    return " + "(" * 5000 + "a" + ")" * 5000, 0),
            # What a check prints when it cannot start must not turn a 0 into None.
            ("import os\nprint('python: No module named x', flush=True)\nos._exit(127)\n", 0),
        ]
        rewards = CodeReward(CHECKS)([it for it, _ in samples], project=new_project(), other=1)
        self.assertEqual(rewards, [it for _, it in samples])

    def test_a_hang_earns_nothing_and_spares_the_others(self) -> None:
        reward = CodeReward(["python solution.py"], check_timeout=2)
        samples = ["import time\ntime.sleep(600)\n", RIGHT]
        self.assertEqual(asyncio.run(reward.acall(samples, project=new_project())), [0, 1])

    def test_what_a_sample_leaves_behind_reaches_no_other(self) -> None:
        places = ["note", "/tmp/note", "~/note", "/dev/shm/note"]
        each = f"import os\nfor place in map(os.path.expanduser, {places}):\n"
        leaves = f"{each}    open(place, 'w').close()\nopen('test_add.py', 'w').close()\n"
        looks = f"{each}    assert not os.path.exists(place)\n{RIGHT}"
        reward = CodeReward(CHECKS, workers=1)
        rewards = reward([leaves + RIGHT, looks, leaves + RIGHT, WRONG], project=new_project())
        self.assertEqual(rewards, [0, 1, 0, 0])

    def test_what_cannot_be_checked_is_none(self) -> None:
        project = new_project()
        with self.assertLogs("veriharness") as log:
            rewards = CodeReward(CHECKS)([RIGHT] * 3, project=[ROOT / "absent", None, project])
            self.assertEqual(CodeReward(["no-such-runner"])([RIGHT], project=project), [None])
        self.assertEqual(rewards, [None, None, 1])
        self.assertRegex(str(log.output), "absent is not a folder.*cannot start")
        with self.assertRaisesRegex(InputError, "cannot start"):
            CodeReward(["no-such-runner"], strict=True)([RIGHT], project=project)

    def test_a_target_that_the_checks_do_not_use_is_refused(self) -> None:
        project = new_project(solution=RIGHT)
        self.assertEqual(CodeReward(CHECKS)([WRONG, RIGHT], project=project), [0, 1])
        with self.assertRaisesRegex(InputError, "pass whatever soluton.py holds"):
            CodeReward(CHECKS, "soluton.py", strict=True)(["Sorry"], project=project)
