"""Finds the code in what a model wrote."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

# A text, a message, or a list of messages. A message is a mapping or an object with `content`.
Completion = str | Sequence[Any] | Mapping[str, Any]

# The labels of one language's fenced blocks, its file extensions among them.
_LANGUAGES = [
    {"py", "python", "python3", "py3"},
    {"html", "htm", "html5", "xhtml", "xml"},
    {"js", "mjs", "cjs", "jsx", "javascript", "node"},
    {"ts", "tsx", "mts", "typescript"},
    {"rs", "rust"},
    {"go", "golang"},
    {"rb", "ruby"},
    {"cpp", "cc", "cxx", "hpp", "c++"},
    {"cs", "csharp", "c#"},
    {"kt", "kotlin"},
    {"sh", "bash", "shell"},
]
# A fence may also open at the end of a sentence or of a tag, if it has a label.
_OPENING = re.compile(r"([ \t]*)(`{3,}|~{3,})([^`]*)|[^`]*[^`\s] ?()(```)([\w+#]+)\s*")
_STARTS_AS_CODE = re.compile(
    r"\s*(<!doctype|<html|#!|\"\"\"|def \w+\(|class \w+[(:]|from [\w.]+ import |import [\w.]+$)",
    re.IGNORECASE | re.MULTILINE,
)
# What tells an answer from an example of its use, or from its tests. The group is the defined name.
_DEFINITION = re.compile(
    r"<(?:!doctype|html|body)\b|"
    r"^(?:(?:export|default|async|pub|public) )*(?:def|class|function|fn|func) (?!test|main\b)(\w*)|"
    r"^(?:(?:export|const|let|var) )*(\w+) = (?:lambda\b|function\b|(?:async )?[(\w, )]+=>)",
    re.MULTILINE | re.IGNORECASE,
)
# After a quotation mark, the tag is part of the code.
_END_OF_REASONING = re.compile(r"(?<![\"'])</think(?:ing)?>")


def text_of(completion: object) -> str:
    """Of a list of messages, the last that the assistant wrote and that has text."""
    if isinstance(completion, str):
        return completion
    for message in reversed(completion if isinstance(completion, Sequence) else [completion]):
        if _field(message, "role") is None and _field(message, "content") is None:
            kind = type(message).__name__
            raise TypeError(f"a completion is a string or a list of messages, and has no {kind}")
        content = _field(message, "content") or ""
        if not isinstance(content, str):
            parts = (it if isinstance(it, str) else _field(it, "text") for it in content)
            content = "".join(it for it in parts if it)
        if _field(message, "role") in ("assistant", None) and content.strip():
            return content
    return ""


def _field(message: object, name: str) -> Any:
    return message.get(name) if isinstance(message, Mapping) else getattr(message, name, None)


def extract_code(completion: Completion, language: str) -> str:
    """The code that a reward checks. `language` is a name or an extension, such as "py" or "html".

    Reasoning up to `</think>` is left out. Of the fenced blocks in that language, or else of those
    with no label, it is the last that defines something and does not just use an earlier one. With
    no block, it is the whole text.
    """
    text = text_of(completion).replace("\r\n", "\n")
    labels = next((it for it in _LANGUAGES if language.lower() in it), {language.lower()})
    if not _STARTS_AS_CODE.match(text):
        if end := _END_OF_REASONING.search(text):
            text = text[end.end() :]
        elif text.lstrip().startswith(("<think>", "<thinking>")):
            return ""
        blocks = _blocks(text)
        own = [code for label, code in blocks if label in labels]
        plain = [code for label, code in blocks if not label]
        if found := own or plain or [code for _, code in blocks]:
            return _answer(found) or _answer(plain) or found[-1]
        if "<answer>" in text:
            text = text.rpartition("<answer>")[2].partition("</answer>")[0]
    # The prompt may have opened the block that the completion closes.
    fences = list(re.finditer(r"^```", text, re.MULTILINE))
    text = text[: fences[0].start()] if len(fences) % 2 else text
    if "html" in labels and (start := re.search(r"<!doctype|<html", text, re.IGNORECASE)):
        ends = [it.end() for it in re.finditer("</html>", text, re.IGNORECASE)]
        return text[start.start() : ends[-1] if ends else None]
    return text


def _answer(blocks: list[str]) -> str:
    """The last block that defines something, unless it calls what only an earlier one defines."""
    answer = ""
    for code in filter(_DEFINITION.search, blocks):
        borrowed = _defined(answer) - _defined(code)
        if borrowed.isdisjoint(re.findall(r"(?<![.\w])(\w+)\(", code)):
            answer = code
    return answer


def _defined(code: str) -> set[str]:
    return {name for names in _DEFINITION.findall(code) for name in names if name}


def _blocks(text: str) -> list[tuple[str, str]]:
    """Each fenced block's label and code. One that was cut off runs to the end of the text."""
    blocks, lines = [], iter(text.split("\n"))
    for line in lines:
        if not (opening := _OPENING.fullmatch(line)):
            continue
        indent, fence, info = opening.groups()[:3] if opening[2] else opening.groups()[3:]
        # As in Markdown, a fence that is indented further belongs to the code.
        closing = re.compile(rf"[ \t]{{0,{len(indent) + 3}}}{fence}{fence[0]}*\s*(</\w+>\s*)?")
        body: list[str] = []
        for inner in lines:
            if closing.fullmatch(inner):
                code = "\n".join(body) + "\n"
                break
            body.append(inner)
        else:
            # The fence may stand at the end of the code's last line.
            code = "\n".join(body).partition(fence)[0]
        if code.strip():
            label = re.split(r"[^\w+#]", info.strip().lower())[0]
            blocks.append((label, textwrap.dedent(code) if indent else code))
    return blocks
