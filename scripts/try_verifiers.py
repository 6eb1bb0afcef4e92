# mypy: allow-subclassing-any, allow-untyped-decorators
"""Has the `verifiers` package score a task whose reward is `CodeReward`.

The replies are scripted, and no model is called. It needs `pip install verifiers`, 0.4 or later.
"""

import asyncio
from collections.abc import Iterator
from pathlib import Path

import verifiers.v1 as vf
import veriharness

PROJECT = Path(__file__).parents[1] / "examples/code"
REWARD = veriharness.CodeReward(["python3 -m unittest"], "durations.py", strict=True)


class RepairData(vf.TaskData):
    project: str


class Repair(vf.Task[RepairData]):
    @vf.reward
    async def gate(self, trace: vf.Trace) -> float | None:
        (reward,) = await REWARD.acall([trace.last_reply], project=self.data.project)
        return reward


class Repairs(vf.Taskset[Repair]):
    def load(self) -> Iterator[Repair]:
        for project in (PROJECT, PROJECT / "absent"):
            yield Repair(RepairData(prompt="Fix durations.py.", project=str(project)))


async def scored(task: Repair, code: str) -> float:
    reply = vf.AssistantMessage(content=f"```python\n{code}```")
    trace = vf.Trace(
        task=vf.TraceTask(type="Repair", data=task.data),
        agent=vf.AgentInfo(config=vf.AgentConfig(runtime=vf.SubprocessConfig())),
        nodes=[vf.MessageNode(message=reply, sampled=True)],
    )
    await task.score(trace)
    return float(trace.reward)


async def main() -> None:
    task, broken = Repairs(vf.TasksetConfig())
    wrong = (PROJECT / "durations.py").read_text()
    replies = [wrong.replace("360", "3600"), wrong, "import os\nos._exit(0)\n"]
    rewards = await asyncio.gather(*(scored(task, it) for it in replies))
    print(f"a repair, no repair and a cheat: {rewards}")
    assert rewards == [1, 0, 0]
    try:
        await scored(broken, replies[0])
    except vf.TaskError as error:
        print(f"a project that is not there: {error}")
    else:
        raise AssertionError("a failure was given a reward")


if __name__ == "__main__":
    asyncio.run(main())
