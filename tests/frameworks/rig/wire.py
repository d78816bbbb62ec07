"""The three model APIs' formats. Each builder returns the whole reply, and the same as a stream's events."""

import json
import uuid
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]
Built = tuple[Json, list[Json]]


@dataclass(frozen=True)
class Call:
    name: str
    args: Json


def messages_in(body: Json) -> list[tuple[str, str]]:
    system = body.get("system") or body.get("instructions")
    found = [("system", _text(system))] if system else []
    items = body.get("messages") or body.get("input") or []
    for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
        content = item.get("content")
        results = [part for part in content if part.get("type") == "tool_result"] if isinstance(content, list) else []
        if item.get("type") == "function_call_output":
            found.append(("tool", _text(item["output"])))
        elif results:
            found += [("tool", _text(result.get("content"))) for result in results]
            found += [("user", _text(content))] if _text(content) else []
        else:
            role = item.get("role", "assistant")
            found.append(({"developer": "system", "function": "tool"}.get(role, role), _text(content)))
    return found


def stream(events: list[Json]) -> str:
    if "type" in events[0]:
        return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return "".join(f"data: {data}\n\n" for data in [*map(json.dumps, events), "[DONE]"])


def _text(content: Any) -> str:
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or ())


def _id(prefix: str) -> str:
    return f"{prefix}{uuid.uuid4().hex}"


def _halves(text: str) -> list[str]:
    return [half for half in (text[: len(text) // 2], text[len(text) // 2 :]) if half]


def _chat(body: Json, text: str, calls: dict[str, Call]) -> Built:
    head = {"id": _id("chatcmpl-"), "created": 1, "model": body["model"]}
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12}
    listed = [
        {"id": key, "type": "function", "function": {"name": call.name, "arguments": json.dumps(call.args)}}
        for key, call in calls.items()
    ]
    message = {"role": "assistant", "content": text or None, **({"tool_calls": listed} if calls else {})}
    end = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
    deltas: list[Json] = [{"role": "assistant", "content": ""}, *({"content": half} for half in _halves(text))]
    deltas += [{"tool_calls": [{"index": index, **call}]} for index, call in enumerate(listed)]
    chunks: list[Json] = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    chunks.append({"choices": [{**end, "delta": {}}]})
    if (body.get("stream_options") or {}).get("include_usage"):
        chunks.append({"choices": [], "usage": usage})
    whole = {**head, "object": "chat.completion", "choices": [{**end, "message": message}], "usage": usage}
    return whole, [{**head, "object": "chat.completion.chunk", **chunk} for chunk in chunks]


def _responses(body: Json, text: str, calls: dict[str, Call]) -> Built:
    part = {"type": "output_text", "text": text, "annotations": []}
    items: list[Json] = [{"type": "message", "role": "assistant", "content": [part]}] if text else []
    items += [
        {"type": "function_call", "call_id": key, "name": call.name, "arguments": json.dumps(call.args)}
        for key, call in calls.items()
    ]
    items = [{**item, "id": _id("item_"), "status": "completed"} for item in items]
    details = {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    head = {"id": _id("resp_"), "object": "response", "created_at": 1, "model": body["model"]}
    head |= {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
    usage = {"input_tokens": 10, "output_tokens": 2, "total_tokens": 12, **details}
    whole = {**head, "status": "completed", "output": items, "usage": usage}

    events: list[tuple[str, Json]] = [("created", {"response": {**head, "status": "in_progress", "output": []}})]
    for index, item in enumerate(items):
        at = {"output_index": index, "item_id": item["id"]}
        if item["type"] == "message":
            at |= {"content_index": 0, "logprobs": []}
            events.append(("output_item.added", {**at, "item": {**item, "content": []}}))
            events.append(("content_part.added", {**at, "part": {**part, "text": ""}}))
            events += [("output_text.delta", {**at, "delta": half}) for half in _halves(text)]
            events += [("output_text.done", {**at, "text": text}), ("content_part.done", {**at, "part": part})]
        else:
            events.append(("output_item.added", {**at, "item": {**item, "arguments": ""}}))
            events.append(("function_call_arguments.delta", {**at, "delta": item["arguments"]}))
        events.append(("output_item.done", {**at, "item": item}))
    events.append(("completed", {"response": whole}))
    return whole, [{"type": f"response.{kind}", "sequence_number": n, **rest} for n, (kind, rest) in enumerate(events)]


def _messages(body: Json, text: str, calls: dict[str, Call]) -> Built:
    blocks: list[Json] = [{"type": "text", "text": text}] if text else []
    blocks += [{"type": "tool_use", "id": key, "name": call.name, "input": call.args} for key, call in calls.items()]
    head = {"id": _id("msg_"), "type": "message", "role": "assistant", "model": body["model"]}
    end = {"stop_reason": "tool_use" if calls else "end_turn", "stop_sequence": None}
    start = {**head, "content": [], "stop_reason": None, "usage": {"input_tokens": 10, "output_tokens": 1}}
    events: list[Json] = [{"type": "message_start", "message": start}]
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            empty: Json = {"text": ""}
            deltas = [{"type": "text_delta", "text": half} for half in _halves(text)]
        else:
            empty, deltas = {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        events.append({"type": "content_block_start", "index": index, "content_block": {**block, **empty}})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events += [{"type": "message_delta", "delta": end, "usage": {"output_tokens": 2}}, {"type": "message_stop"}]
    return {**head, **end, "content": blocks, "usage": {"input_tokens": 10, "output_tokens": 2}}, events


#: By the last part of the path.
APIS = {"completions": _chat, "responses": _responses, "messages": _messages}
