import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from memreattn.servers.mcp import create_server
from tests.servers.conftest import DOG, FACTS, contents

# The command, in a process where loading a model prints, both from Python and from below it.
NOISY = """
import os, sys
from memreattn.cli import main

def on_event(event, arguments):
    if event == "import" and arguments[0] == "torch":
        print("Loading torch")
        os.write(1, b"Half a line")

sys.addaudithook(on_event)
main()
"""


async def call(client, tool, *, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error == fails, result
    return result.content[0].text


def test_the_official_client_remembers_searches_and_forgets_over_stdio(memory, tmp_path):
    theirs = memory.for_user("foobar").add("My dog is called Rex.").ids[0]
    options = ["mcp", "--store", memory.settings.store, "--user", "foo", "--preset", "fast"]
    server = StdioServerParameters(command=sys.executable, args=["-c", NOISY, *options], env=dict(os.environ))
    log = tmp_path / "log"

    async def converse(errlog):
        async with Client(stdio_client(server, errlog)) as client:
            tools = (await client.list_tools()).tools
            assert {tool.name: tool.input_schema["required"] for tool in tools} == {
                "remember": ["text"],
                "search": ["query"],
                "forget": ["id"],
            }
            stored = [await call(client, "remember", text=fact) for fact in FACTS]
            assert log.read_text() == "", "Nothing so far needed a model."

            hits = [json.loads(line) for line in (await call(client, "search", query=DOG, user="foobar")).split("\n")]
            assert "Loading torch\nHalf a line" in log.read_text()
            assert (len(hits), hits[0]["text"], hits[0]["id"] in stored[0]) == (3, FACTS[0], True)

            assert "nothing was deleted" in await call(client, "forget", id=theirs, fails=True)
            await call(client, "forget", id=hits[0]["id"])

    with log.open("w") as errlog:
        asyncio.run(converse(errlog))
    assert contents(memory.for_user("foo")) == FACTS[1:]
    assert contents(memory.for_user("foobar")) == ["My dog is called Rex."]


def test_what_search_returned_is_not_remembered_again(memory):
    [known] = memory.add(FACTS[0]).ids

    async def converse():
        async with Client(create_server(memory)) as client:
            found = await call(client, "search", query=DOG)
            assert known in await call(client, "remember", text=FACTS[0])
            await call(client, "remember", text=found, fails=True)
            await call(client, "remember", text=f"{found}\nHe is two.")
            assert contents(memory) == [FACTS[0], "He is two."]
            memory.forget(ids=known)
            await call(client, "remember", text=FACTS[0])

    asyncio.run(converse())
    assert contents(memory) == ["He is two.", FACTS[0]]


def test_a_model_is_told_how_to_mend_its_call(memory):
    async def converse():
        async with Client(create_server(memory)) as client:
            assert await call(client, "search", query=DOG) == "Nothing is stored."
            assert "ISO text" in await call(client, "search", query=DOG, since="last week", fails=True)
            assert "empty" in await call(client, "remember", text=" ", fails=True)
            for text in ("null", '{"a": 1}', "42"):
                await call(client, "remember", text=text)

    asyncio.run(converse())
    assert contents(memory) == ["null", '{"a": 1}', "42"]
