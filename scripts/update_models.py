"""Writes crates/models/models.json: what each model supports, and what it costs.

Limits and options come from LiteLLM's table, and prices from genai-prices. FAMILIES holds what
neither has, from the providers' guides, and is all that is known of a model that both lack.

Usage: pip install --upgrade genai-prices && pip install --upgrade --no-deps litellm
       python scripts/update_models.py
"""

import json
import re
from datetime import UTC, datetime, time
from decimal import Decimal
from importlib.metadata import distribution, version
from pathlib import Path
from typing import Any

from genai_prices.data import providers
from genai_prices.types import ModelInfo, StartDateConstraint, TieredPrices

Row = dict[str, Any]
Rate = Decimal | TieredPrices
Tiers = list[tuple[int, dict[str, float]]]

TABLE = Path(__file__).parent.parent / "crates/models/models.json"
# Each maker's name here, its name in LiteLLM, and the names of its models.
MAKERS = (
    ("anthropic", "anthropic", r"claude-"),
    ("google", "gemini", r"gemini-"),
    ("openai", "openai", r"gpt-|o\d"),
)
# Models that the product cannot call, or whose price depends on more than four counts.
LEFT_OUT = r"audio|realtime|live|tts|transcribe|embedding|image|banana|omni|gemma|-search"
RELEASE = r"-(\d{4}-?\d\d-?\d\d|latest)$"
PRICES = ("input", "output", "cache_read", "cache_write")
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
USUAL_EFFORTS = ["low", "medium", "high"]

TILES = {"side": 2048, "short_side": 768}
OLD_CLAUDE = {
    "context": 200_000,
    "output": 64_000,
    "thinking": "budget",
    "efforts": ["none", *USUAL_EFFORTS],
    "temperature": "without_thinking",
    "images": {"side": 1568, "patch": 28, "patches": 1568, "side_among_many": 2000},
}
NEW_CLAUDE = {
    "context": 1_000_000,
    "output": 128_000,
    "thinking": "adaptive",
    "efforts": [*USUAL_EFFORTS, "xhigh", "max"],
    "thinks": True,
    "temperature": "never",
    "binds_thinking": True,
    "forced_tool": False,
    "images": {"side": 2576, "patch": 28, "patches": 4784, "side_among_many": 2000},
}
OLD_GPT = {"context": 128_000, "output": 16_384, "efforts": [], "images": TILES}
REASONING_GPT = {
    "context": 200_000,
    "output": 100_000,
    "efforts": USUAL_EFFORTS,
    "thinks": True,
    "temperature": "without_thinking",
    "images": {"side": 2048, "patch": 32, "patches": 1536},
}
# Chat completions refuse these models a tool unless reasoning is off.
NEW_GPT = REASONING_GPT | {
    "responses": True,
    "efforts": [*USUAL_EFFORTS, "xhigh"],
    "images": {"side": 2048, "patch": 32, "patches": 2500},
}
GEMINI = {"context": 1_000_000, "output": 65_536, "thinks": True, "images": {"side": 3072}}

# The first pattern that matches applies. Each maker's last is for models yet to come, and assumes
# that they refuse all that its newest ones do.
FAMILIES: list[tuple[str, Row]] = [
    (r"^claude-(v1|instant|2|3)", OLD_CLAUDE | {"output": 4096, "efforts": [], "schema": False}),
    (r"^claude-(opus|sonnet)-4(-[01])?$", OLD_CLAUDE | {"output": 32_000, "schema": False}),
    (r"^claude-\w+-4-[56]", OLD_CLAUDE),
    (r"^claude-\w+-4-", NEW_CLAUDE | {"thinks": False, "binds_thinking": False}),
    (r"^claude-", NEW_CLAUDE),
    (r"^gpt-4\.1-(mini|nano)", OLD_GPT | {"images": REASONING_GPT["images"]}),
    (r"^(chat)?gpt-[34]", OLD_GPT),
    (r"^gpt-5(\.\d+)?-chat", OLD_GPT),
    (r"^(gpt-5(\.1)?(-pro)?|o[13](-pro)?)$", REASONING_GPT | {"images": TILES}),
    (r"^(gpt-5(-|\.1-)|o\d(-|$))", REASONING_GPT),
    (r"^gpt-5\.[23]", NEW_GPT | {"responses": False}),
    (r"^gpt-5\.[45]", NEW_GPT),
    (r"^gpt-[5-9]", NEW_GPT | {"cache_breakpoints": True}),
    (
        r"^gemini-(1|2\.0|exp|pro$|(pro|flash)-1)",
        GEMINI | {"output": 8192, "efforts": [], "thinks": False},
    ),
    (r"^gemini-2", GEMINI | {"thinking": "budget", "efforts": ["none", *USUAL_EFFORTS]}),
    (r"^gemini-", GEMINI | {"efforts": ["low", "high"], "signs_calls": True}),
]


def rate_at(rate: Rate, tokens: int) -> float:
    if isinstance(rate, Decimal):
        return float(rate)
    return float([rate.base, *(tier.price for tier in rate.tiers if tokens > tier.start)][-1])


def tiers(model: ModelInfo, when: datetime) -> Tiers:
    """The model's prices, each with the number of input tokens from which it applies."""
    prices = model.get_prices(when)
    rates: dict[str, Rate] = {
        field: rate for field in PRICES if (rate := getattr(prices, f"{field}_mtok")) is not None
    }
    if "input" not in rates or "output" not in rates:
        return []
    tiered = [rate for rate in rates.values() if isinstance(rate, TieredPrices)]
    starts = {0, *(tier.start + 1 for rate in tiered for tier in rate.tiers)}
    return [
        (start, {field: rate_at(rate, start) for field, rate in rates.items()})
        for start in sorted(starts)
    ]


def later_tiers(model: ModelInfo, now: datetime) -> list[tuple[int, Tiers]]:
    """The prices that are announced, each with its start in seconds since 1970."""
    changes = model.prices if isinstance(model.prices, list) else []
    starts = sorted(
        datetime.combine(it.constraint.start_date, time(), UTC)
        for it in changes
        if isinstance(it.constraint, StartDateConstraint)
    )
    return [(int(start.timestamp()), tiers(model, start)) for start in starts if start > now]


def litellm_tiers(facts: Row) -> Tiers:
    """As `tiers`, for a model that only LiteLLM prices."""
    fields = ("input_cost_per_token", "output_cost_per_token")
    fields_of_cache = ("cache_read_input_token_cost", "cache_creation_input_token_cost")
    if not all(facts.get(field) for field in fields):
        return []
    above = (re.fullmatch(r"input_cost_per_token(_above_(\d+)k_tokens)", key) for key in facts)
    starts = [(0, ""), *sorted((int(it[2]) * 1000 + 1, it[1]) for it in above if it)]
    names = list(zip(PRICES, fields + fields_of_cache, strict=True))
    return [
        (
            start,
            {
                ours: round(facts[it + end if it + end in facts else it] * 1e6, 6)
                for ours, it in names
                if it in facts
            },
        )
        for start, end in starts
    ]


def efforts(row: Row, facts: Row) -> list[str]:
    if not row["efforts"] or not facts.get("supports_reasoning"):
        return []
    if "reasoning_effort_levels" in facts:
        return list(facts["reasoning_effort_levels"])
    assumed = {*row["efforts"], *USUAL_EFFORTS}
    if row.get("thinking") == "adaptive" and not facts.get("thinking_always_on"):
        assumed.add("none")
    found = [it for it in EFFORTS if facts.get(f"supports_{it}_reasoning_effort", it in assumed)]
    # No budget is small enough for every model that takes one.
    return [it for it in found if it != "minimal" or row.get("thinking") != "budget"]


def with_facts(family: Row, facts: Row) -> Row:
    """A family's row, with what LiteLLM knows of one model."""
    row = dict(family)
    for ours, theirs in (
        ("context", "max_input_tokens"),
        ("output", "max_output_tokens"),
        ("retires", "deprecation_date"),
    ):
        if facts.get(theirs):
            row[ours] = facts[theirs]
    if facts.get("supports_adaptive_thinking"):
        row["thinking"] = "adaptive"
        row["thinks"] = bool(facts.get("thinking_always_on") or facts.get("thinking_on_by_default"))
    row["efforts"] = efforts(row, facts)
    if not row["efforts"] or facts.get("default_reasoning_effort") == "none":
        row["thinks"] = False
    if facts.get("supports_sampling_params") is False:
        row["temperature"] = "never"
    if facts["mode"] == "responses":
        row["responses"] = True
    if "forced_tool" in row:
        row["forced_tool"] = facts.get("supports_forced_tool_use", True)
    # A row with no limits is a stub, and its silence says nothing.
    if facts.get("max_input_tokens"):
        row["schema"] = facts.get("supports_response_schema", False)
        if not facts.get("supports_vision"):
            row["images"] = None
    return row


def models() -> dict[str, Row]:
    path = distribution("litellm").locate_file(
        "litellm/model_prices_and_context_window_backup.json"
    )
    litellm: dict[str, Row] = json.loads(Path(str(path)).read_text())
    rows: dict[str, Row] = {}
    now = datetime.now(UTC)
    for maker, their_name, pattern in MAKERS:
        facts = {
            name.removeprefix(f"{their_name}/"): it
            for name, it in litellm.items()
            if it.get("litellm_provider") == their_name and it.get("mode") in ("chat", "responses")
        }
        listed = {it.id: it for one in providers if one.id == maker for it in one.models}
        for name in sorted(facts.keys() | listed.keys()):
            is_release = (plain := re.sub(RELEASE, "", name)) != name and name not in listed
            is_wanted = re.match(pattern, name) and not re.search(LEFT_OUT, name)
            family = next((row for it, row in FAMILIES if re.search(it, plain)), {})
            if not is_wanted or (is_release and plain in facts):
                continue
            row = with_facts(family, facts[name]) if family and name in facts else dict(family)
            if prices := (name in listed and tiers(listed[name], now)) or litellm_tiers(
                facts.get(name, {})
            ):
                row["prices"] = prices
            if name in listed and (later := later_tiers(listed[name], now)):
                row["later_prices"] = later
            rows[name] = {"maker": maker, **row}
    return rows


def main() -> None:
    sources = [f"{name} {version(name)}" for name in ("litellm", "genai-prices")]
    families = ",\n".join(json.dumps(family) for family in FAMILIES)
    rows = ",\n".join(f"{json.dumps(name)}: {json.dumps(row)}" for name, row in models().items())
    TABLE.write_text(
        f'{{\n"sources": {json.dumps(sources)},\n'
        f'"families": [\n{families}\n],\n"models": {{\n{rows}\n}}\n}}\n'
    )


if __name__ == "__main__":
    main()
