"""Checks model requests against the types in the providers' own SDKs.

Usage: check_requests.py FILE, where each line is {"wire": ..., "body": ...}.
"""

import json
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Required, Union, get_args, get_origin

from anthropic.types import message_create_params
from google.genai import types as gemini
from openai.types import image_generate_params
from openai.types.chat import completion_create_params
from openai.types.responses import response_create_params
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel
from typing_extensions import get_type_hints, is_typeddict

TYPES: dict[str, object] = {
    "Anthropic": message_create_params.MessageCreateParamsStreaming,
    "Chat": completion_create_params.CompletionCreateParamsStreaming,
    "Images": image_generate_params.ImageGenerateParamsNonStreaming,
    "Responses": response_create_params.ResponseCreateParamsStreaming,
}

# The SDK types an earlier reply in the form that OpenAI stores it. It is sent back
# without the fields of that storage, since nothing is stored.
STORAGE_FIELDS = {
    "ResponseOutputMessageParam": {"id", "status"},
    "ResponseOutputTextParam": {"annotations"},
    "ResponseReasoningItemParam": {"id"},
}


class GeminiRequest(BaseModel):
    """The SDK has a type for each part of the body, but none for the whole."""

    model_config = ConfigDict(extra="forbid", alias_generator=to_camel)
    contents: list[gemini.Content]
    system_instruction: gemini.Content | None = None
    tools: list[gemini.Tool] | None = None
    generation_config: gemini.GenerationConfig | None = None


@cache
def fields(kind: type) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


def object_faults(value: dict[str, Any], kind: type, place: str) -> list[str]:
    known = fields(kind)
    required = {name for name, hint in known.items() if get_origin(hint) is Required}
    missing = required - value.keys() - STORAGE_FIELDS.get(kind.__name__, set())
    found = [f"{place}.{name} is missing" for name in sorted(missing)]
    for name, item in value.items():
        inner = f"{place}.{name}"
        found += faults(item, known[name], inner) if name in known else [f"{inner} is unknown"]
    return found


def faults(value: object, kind: Any, place: str) -> list[str]:
    """Pydantic checks the SDKs' Iterable fields lazily, and so passes a bad message."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Required or hasattr(kind, "__metadata__"):
        return faults(value, arguments[0], place)
    if origin in (Union, UnionType):
        return min((faults(value, choice, place) for choice in arguments), key=nearness)
    if is_typeddict(kind) and isinstance(value, dict):
        return object_faults(value, kind, place)
    if isinstance(origin, type) and issubclass(origin, Mapping):
        fits = isinstance(value, dict)
    elif isinstance(origin, type) and issubclass(origin, Iterable) and isinstance(value, list):
        items = (faults(item, arguments[0], f"{place}[{at}]") for at, item in enumerate(value))
        return [fault for found in items for fault in found]
    elif origin is Literal:
        fits = value in arguments
    else:
        fits = kind in (object, Any, type(value)) or (kind is float and type(value) is int)
    return [] if fits else [f"{place} cannot be {value!r:.60}"]


def nearness(found: list[str]) -> tuple[int, int]:
    """Among the choices of a union, the one meant has the fewest faults, and the deepest."""
    return len(found), -max((fault.split()[0].count(".") for fault in found), default=0)


def request_faults(wire: str, body: object) -> list[str]:
    if wire != "Gemini":
        return faults(body, TYPES[wire], wire)
    try:
        GeminiRequest.model_validate(body)
    except ValidationError as error:
        return [str(error)]
    return []


def main() -> int:
    requests = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
    found = [fault for it in requests for fault in request_faults(it["wire"], it["body"])]
    print(*found, f"{len(requests)} requests, {len(found)} faults", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
