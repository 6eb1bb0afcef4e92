"""Writes crates/models/prices.json from the list prices in the genai-prices package.

Usage: pip install --upgrade genai-prices && python scripts/update_prices.py
"""

import json
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

from genai_prices.data import providers
from genai_prices.types import ModelInfo, TieredPrices

TABLE = Path(__file__).parent.parent / "crates/models/prices.json"
FAMILIES = {"anthropic": ("claude-",), "google": ("gemini-",), "openai": ("gpt-", "o1", "o3", "o4")}
FIELDS = ("input", "output", "cache_read", "cache_write")
# Models that the product cannot call, or whose price depends on more than these four counts.
LEFT_OUT = (
    "audio",
    "realtime",
    "live",
    "tts",
    "transcribe",
    "embedding",
    "image",
    "banana",
    "omni",
)

Rate = Decimal | TieredPrices


def rate_at(rate: Rate, tokens: int) -> float:
    if isinstance(rate, Decimal):
        return float(rate)
    return float([rate.base, *(tier.price for tier in rate.tiers if tokens > tier.start)][-1])


def tiers(model: ModelInfo) -> list[tuple[int, dict[str, float]]]:
    """The model's prices, each with the number of input tokens from which it applies."""
    prices = model.get_prices(datetime.now(UTC))
    rates: dict[str, Rate] = {
        field: rate for field in FIELDS if (rate := getattr(prices, f"{field}_mtok")) is not None
    }
    if "input" not in rates or "output" not in rates:
        return []
    tiered = [rate for rate in rates.values() if isinstance(rate, TieredPrices)]
    starts = {0, *(tier.start + 1 for rate in tiered for tier in rate.tiers)}
    return [
        (start, {field: rate_at(rate, start) for field, rate in rates.items()})
        for start in sorted(starts)
    ]


def main() -> None:
    rows = [
        f'"{provider.id}/{model.id}": {json.dumps(found)}'
        for provider in providers
        for model in provider.models
        if model.id.startswith(FAMILIES.get(provider.id, ()))
        and not any(word in model.id for word in LEFT_OUT)
        and (found := tiers(model))
    ]
    TABLE.write_text("{\n" + ",\n".join(rows) + "\n}\n")


if __name__ == "__main__":
    main()
