"""The text of a message whose content is parts, blocks or tool calls."""

from collections.abc import Mapping
from typing import Any

from memreattn.errors import InputError
from memreattn.ingest.text import check_depth, json_text

_UNSAID = {"thinking", "redacted_thinking", "reasoning", "reasoning_text", "summary_text"}
_TEXT_KEYS = ("text", "refusal", "transcript")
_ARGUMENT_KEYS = ("arguments", "input", "args", "action", "queries", "code")
_MEDIA = ("image", "audio", "video", "file", "document")


def as_plain(given: Any) -> Any:
    """An SDK's pydantic object as the dict that it stands for."""
    return given.model_dump(mode="json", warnings=False) if hasattr(given, "model_dump") else given


def text_of(content: Any) -> str:
    """Each part on a line of its own. A picture or file leaves its name in brackets, and reasoning leaves nothing."""
    if isinstance(content, str):
        return content
    check_depth(content)
    return _text(content)


def tool_calls_text(message: Mapping[str, Any]) -> str:
    calls = as_plain(message.get("tool_calls") or message.get("function_call") or [])
    calls = map(as_plain, calls if isinstance(calls, list) else [calls])
    return "\n".join(_call(call) if isinstance(call, Mapping) else _verbatim(call) for call in calls)


def is_tool_result(part: Any) -> bool:
    kind = _kind(as_plain(part))
    return kind.endswith(("tool_result", "_output"))


def _text(part: Any) -> str:
    part = as_plain(part)
    if part is None or isinstance(part, str):
        return part or ""
    if isinstance(part, list | tuple):
        # A message has one role, so a tool's words are marked where they stand among a person's or a model's.
        mark = "" if all(map(is_tool_result, part)) else "[tool result] "
        return "\n".join(mark * is_tool_result(one) + text for one in part if (text := _text(one)))
    return _block_text(part) if isinstance(part, Mapping) else _verbatim(part)


def _block_text(block: Mapping[str, Any]) -> str:
    kind = _kind(block)
    if not kind and len(block) > 1 and "role" not in block:
        return _verbatim(block)  # Data, such as a tool returns.
    if kind in _UNSAID:
        return ""
    if is_tool_result(block):
        return _text(block.get("content") or block.get("output"))
    if kind.endswith(("tool_use", "_call")):
        return "\n".join(filter(None, (_call(block), _text(block.get("output")))))
    for key in _TEXT_KEYS:
        if key in block:
            return _text(block[key])
    if medium := next((medium for medium in _MEDIA if medium in kind), None):
        return _attachment(medium, block)
    if "content" in block:
        return _text(block["content"])
    return _verbatim(block)  # A kind that is not known yet: keep all of it.


def _call(call: Mapping[str, Any]) -> str:
    inner = call.get("function") or call.get("custom")
    call = inner if isinstance(inner, Mapping) else call
    arguments = next((call[key] for key in _ARGUMENT_KEYS if call.get(key) is not None), "")
    return f"{call.get('name') or _kind(call).removesuffix('_call')}({_verbatim(arguments)})"


def _attachment(medium: str, block: Mapping[str, Any]) -> str:
    inner = block.get("file") or block.get("source")
    details = inner if isinstance(inner, Mapping) else {}
    name = block.get("title") or block.get("filename") or details.get("filename")
    label = f"[{medium}: {name}]" if name else f"[{medium}]"
    text = _text(details.get("data") if _kind(details) == "text" else details.get("content"))
    return f"{label}\n{text}" if text else label


def _kind(part: Any) -> str:
    return str(part.get("type") or part.get("content_type") or "") if isinstance(part, Mapping) else ""


def _verbatim(value: Any) -> str:
    try:
        return value if isinstance(value, str) else json_text(value)
    except InputError:
        raise
    except (TypeError, ValueError):
        raise InputError(f"The content {value!r:.80} is not text. Give a string or a list of parts.") from None
