"""`Memory` and `Reranker` behind a protocol. `http` needs the server extra, and `mcp` the mcp extra."""
