"""The life of the `veri` process: forks, crashes, cancellation and its end."""

import asyncio
import multiprocessing
import os
import pickle
import shlex
import signal
import subprocess
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import veriharness
from scratch import (
    CHECKS,
    HOME,
    RIGHT,
    ROOT,
    TEMPORARY,
    WRONG,
    is_running,
    new_project,
    servers,
    wait_until,
)
from veriharness import CodeReward

REWARD = CodeReward(CHECKS)


def sleeping(seconds: str) -> str:
    return f"import subprocess\nsubprocess.run(['sleep', '{seconds}'])\n{RIGHT}"


def left_behind() -> set[Path]:
    return {*TEMPORARY.iterdir(), *HOME.glob(".cache/veri/stores/*")}


def in_child(project: Path) -> list[float | None]:
    rewards = REWARD([WRONG, RIGHT], project=project)
    veriharness.close()
    return rewards


class Process(unittest.TestCase):
    def setUp(self) -> None:
        veriharness.close()
        self.addCleanup(veriharness.close)
        self.project = new_project()
        self.before = left_behind()

    def assert_nothing_is_left(self) -> None:
        self.assertEqual(left_behind() - self.before, set())

    def test_one_process_serves_copies_of_a_reward_and_outlives_a_fork(self) -> None:
        self.assertEqual(REWARD([RIGHT], project=self.project), [1])
        (server,) = servers()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            self.assertEqual(pool.apply(in_child, [self.project]), [0, 1])
            copy = pickle.loads(pickle.dumps(REWARD))
            self.assertEqual(copy([RIGHT], project=self.project), [1])
            self.assertEqual((copy.__name__, servers()), ("code_reward", [server]))
            # The fork is still alive, and must not hold the process open.
            veriharness.close()
        self.assertEqual(servers(), [])
        self.assert_nothing_is_left()

    def test_samples_outlive_the_death_of_the_process(self) -> None:
        seconds = f"0.5{os.getpid()}"
        reward = CodeReward(CHECKS, workers=1)
        with ThreadPoolExecutor() as threads:
            rewards = threads.submit(reward, [sleeping(seconds), WRONG], project=self.project)
            wait_until(lambda: is_running(f"sleep {seconds}"))
            os.kill(servers()[0], signal.SIGKILL)
            self.assertEqual(rewards.result(), [1, 0])

    def test_only_the_sample_that_ends_the_process_is_blamed(self) -> None:
        # No sample is known to do so. This filter ends the real process's input at a marked one.
        real, wrapper = shlex.quote(veriharness.find_binary()), ROOT / "crashing-veri"
        wrapper.write_text(f'#!/bin/bash\nexec {real} "$@" < <(sed -un "/$FATAL/q;p")\n')
        wrapper.chmod(0o755)
        completions = [f"{RIGHT}# fatal", RIGHT]
        with mock.patch.dict(os.environ, VERI_BINARY=str(wrapper), FATAL="# fatal"):
            self.assertEqual(REWARD(completions, project=self.project), [0, 1])
        veriharness.close()
        with mock.patch.dict(os.environ, VERI_BINARY=str(wrapper), FATAL="id"), self.assertLogs():
            self.assertEqual(REWARD(completions, project=self.project), [None, None])

    def test_a_binary_that_cannot_start_is_none(self) -> None:
        for binary in ["/bin/false", str(ROOT / "absent")]:
            with mock.patch.dict(os.environ, VERI_BINARY=binary), self.assertLogs() as log:
                self.assertEqual(REWARD([RIGHT], project=self.project), [None])
            self.assertIn(binary, log.output[0])

    def test_a_cancelled_call_stops_its_checks(self) -> None:
        seconds, reward = f"600.{os.getpid()}", CodeReward(CHECKS, workers=1, check_timeout=600)

        async def cancel() -> None:
            call = asyncio.create_task(reward.acall([sleeping(seconds)] * 2, project=self.project))
            await asyncio.to_thread(wait_until, lambda: is_running(f"sleep {seconds}"))
            call.cancel()
            await asyncio.to_thread(wait_until, lambda: not is_running(f"sleep {seconds}"))
            self.assertEqual(await reward.acall([RIGHT], project=self.project), [1])

        asyncio.run(cancel())

    def test_a_killed_caller_leaves_no_process_and_no_file(self) -> None:
        seconds = f"601.{os.getpid()}"
        script = f"import veriharness as it\nit.CodeReward({CHECKS})([{sleeping(seconds)!r}], project='.')"
        with subprocess.Popen([sys.executable, "-B", "-c", script], cwd=self.project) as caller:
            wait_until(lambda: is_running(f"sleep {seconds}"))
            caller.kill()
        wait_until(lambda: not is_running(f"sleep {seconds}") and not any(TEMPORARY.iterdir()))
        self.assert_nothing_is_left()
