"""Scores real models' replies with veri's number scorer and with Math-Verify, and lists differences.

The replies go through `veri run`, from a loopback server that gives each back as it was recorded.
Each is scored twice: against its own target, and against a decoy, which is another number in it.
"""

import argparse
import hashlib
import json
import os
import random
import re
import subprocess
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from math_verify import parse, verify  # type: ignore[import-not-found]

# Reasoning Gym's generated tasks whose answer is one number.
GYM_TASKS = [
    "basic_arithmetic",
    "chain_sum",
    "decimal_arithmetic",
    "decimal_chain_sum",
    "dice",
    "fraction_simplification",
    "gcd",
    "lcm",
    "leg_counting",
    "number_format",
    "power_function",
    "products",
    "simple_equations",
    "simple_geometry",
    "number_sequence",
    "count_bits",
]
# From each clone, before they are split in halves.
MOST_REPLIES = 500


@dataclass(frozen=True)
class Case:
    source: str
    target: str
    reply: str


def read(clone: Path, path: str) -> str:
    return subprocess.check_output(["git", "-C", clone, "show", f"HEAD:{path}"], text=True)


def math_training(clone: Path) -> Iterator[Case]:
    for line in read(clone, "data/MATH/sft.jsonl").splitlines():
        row = json.loads(line)
        source = "think" if "</think>" in row["response"] else "boxed"
        yield Case(source, row.get("ground_truth") or row["answer"], row["response"])


def gym(clone: Path) -> list[Case]:
    listing = ["git", "-C", str(clone), "ls-tree", "-r", "--name-only", "HEAD"]
    paths = subprocess.check_output(listing, text=True).splitlines()
    return [
        Case("gym", str(row["expected_answer"]), row["best_full_model_response"])
        for path in paths
        if "/zero-shot/" in path and Path(path).stem in GYM_TASKS
        for row in json.loads(read(clone, path))["results"]
        if row.get("best_full_model_response", "ERROR") not in (None, "", "ERROR")
    ]


def sample(cases: list[Case]) -> list[Case]:
    return random.Random(1).sample(cases, min(len(cases), MOST_REPLIES))


def with_decoy(case: Case) -> Case | None:
    """Against the last run of digits that is not the target, which a careless reader would take."""
    runs = [it for it in re.findall(r"[1-9][0-9]*", case.reply) if it != case.target]
    return replace(case, source=f"{case.source} decoy", target=runs[-1]) if runs else None


def score_with_veri(veri: Path, cases: list[Case]) -> list[bool | None]:
    """None where veri refuses the target."""

    class Model(BaseHTTPRequestHandler):
        def log_message(self, *_: object) -> None:
            pass

        def do_POST(self) -> None:
            sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            index = re.findall(r"row-([0-9]+)", json.dumps(sent["messages"]))[0]
            message = {"role": "assistant", "content": cases[int(index)].reply}
            choice = {"index": 0, "finish_reason": "stop", "message": message}
            body = json.dumps({"id": "1", "model": "recorded", "choices": [choice]}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    ThreadingHTTPServer.request_queue_size = 64
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}/v1"
    with tempfile.TemporaryDirectory() as folder:
        env = {"PATH": os.environ["PATH"], "HOME": folder}
        env |= {"OPENAI_BASE_URL": address, "OPENAI_API_KEY": "dummy-key"}
        task = 'kind = "prompt"\ndataset = "rows.jsonl"\nscorer = "number"'
        Path(folder, "task.toml").write_text(task)
        kept = list(range(len(cases)))
        while True:
            rows = [{"id": f"{i}", "input": f"row-{i}", "target": cases[i].target} for i in kept]
            Path(folder, "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
            command = [str(veri), "run", "task.toml", "--using", "openai/recorded"]
            ran = subprocess.run(
                command, check=False, cwd=folder, env=env, capture_output=True, text=True
            )
            refused = re.search(r"rows\.jsonl:([0-9]+)", ran.stderr)
            if ran.returncode != 2 or not refused:
                break
            target = cases[kept[int(refused[1]) - 1]].target
            kept = [i for i in kept if cases[i].target != target]
        [events] = Path(folder).glob(".veri/runs/*/events.jsonl")
        steps = [json.loads(line).get("data") for line in events.read_text().splitlines()]
    passed = {int(step["id"]): step["passed"] for step in steps if step}
    return [passed.get(index) for index in range(len(cases))]


def score_with_peer(target: str, reply: str) -> bool:
    return bool(verify(parse(f"${target.strip('$')}$"), parse(reply)))


def compare(case: Case, ours: bool | None) -> str:
    """Math-Verify knows no <answer> tag, so where it differs it is also given the tag as a box."""
    if ours is None:
        return "target refused"
    if ours == score_with_peer(case.target, case.reply):
        return "both pass" if ours else "both fail"
    tagged = re.findall(r"<answer>(.*?)</answer>", case.reply, re.DOTALL)
    if tagged and ours == score_with_peer(case.target, f"\\boxed{{{tagged[-1].strip()}}}"):
        return "alike once the tag is a box"
    return "only veri passes" if ours else "only Math-Verify passes"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--veri", type=Path, default=Path("target/debug/veri"))
    parser.add_argument("--math", type=Path, nargs="+", required=True, help="clones; see README")
    parser.add_argument("--gym", type=Path, required=True, help="a clone of reasoning-gym-eval")
    parser.add_argument("--half", type=int, choices=[0, 1], default=1, help="1 is held out")
    parser.add_argument("--all", action="store_true", help="list every reply")
    options = parser.parse_args()
    sources = [list(math_training(clone)) for clone in options.math] + [gym(options.gym)]
    cases = [case for source in sources for case in sample(source)]
    cases = [
        it for it in cases if hashlib.sha256(it.reply.encode()).digest()[0] % 2 == options.half
    ]
    cases += filter(None, map(with_decoy, list(cases)))
    counts: Counter[tuple[str, str]] = Counter()
    for case, ours in zip(cases, score_with_veri(options.veri.resolve(), cases), strict=True):
        result = compare(case, ours)
        counts[case.source, result] += 1
        if options.all or result.startswith("only"):
            print(f"{case.source}: {result}: {case.target!r}: {case.reply[-110:]!r}")
    for (source, result), count in sorted(counts.items()):
        print(f"{count:4} {source}: {result}")


if __name__ == "__main__":
    main()
