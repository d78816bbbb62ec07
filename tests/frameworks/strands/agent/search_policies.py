import backend

TOOL_SPEC = {
    "name": "search_policies",
    "description": "Search the shop's rules.",
    "inputSchema": {
        "json": {
            "type": "object",
            "properties": {"input": {"type": "string", "description": "What to look for"}},
            "required": ["input"],
        }
    },
}


def search_policies(tool, **kwargs):
    text = backend.request(f"/policies?q={tool['input']['input']}")
    return {"toolUseId": tool["toolUseId"], "status": "success", "content": [{"text": text}]}
