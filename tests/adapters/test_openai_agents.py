from dataclasses import replace

import pytest
from agents import (
    Agent,
    GuardrailFunctionOutput,
    InputGuardrailTripwireTriggered,
    OutputGuardrailTripwireTriggered,
    RunConfig,
    Runner,
    SQLiteSession,
    function_tool,
    input_guardrail,
    output_guardrail,
)
from agents.testing import ScriptedModel, assistant_message, function_call

from memreattn.adapters.openai_agents import MemoryRunner, search_tool
from tests.adapters.conftest import DOG, QUESTION, said

ROUND = [("user", QUESTION), ("assistant", "Biscuit.")]


def scripted(*steps, **options):
    steps = [[assistant_message(step)] if isinstance(step, str) else step for step in steps]
    return Agent("helper", instructions="Be brief.", model=ScriptedModel(steps), **options)


def searching(call_id="1", **arguments):
    return [function_call("search_memory", {"query": QUESTION} | arguments, call_id=call_id)]


@pytest.fixture(params=["whole", "streamed"])
def run(request, memory, run_async):
    runner = MemoryRunner(memory, session="chat")

    async def streamed(*arguments, **options):
        async with runner.run_streamed(*arguments, **options) as result:
            assert [event async for event in result.stream_events()]
        return result

    method = runner.run if request.param == "whole" else streamed
    return lambda *arguments, **options: run_async(method(*arguments, **options))


def test_the_tool_searches_and_tells_the_model_of_a_bad_day(filled, run_async):
    steps = searching(), searching("2", since="2025-01-01"), searching("3", until="whenever"), "Biscuit."
    result = run_async(Runner.run(scripted(*steps, tools=[search_tool(filled)]), "Hello"))
    found, nothing, fault = (item.output for item in result.new_items if item.type == "tool_call_output_item")
    assert f"user: {DOG}" in found and "[08 May 2024]" in found
    assert nothing == "Nothing in memory bears on that."
    assert "whenever" in fault


def test_a_run_recalls_for_every_model_call_and_saves_only_what_was_said(filled, run):
    agent = scripted(searching(), "Biscuit.", "Goodbye.", tools=[search_tool(filled)])
    first = run(agent, QUESTION)
    for call in agent.model.calls:
        assert call.system_instructions.startswith("Be brief.\n\n")
        assert (call.system_instructions.count(DOG), call.system_instructions.count(QUESTION)) == (1, 0)
    assert said(filled) == ROUND

    sent_back = agent.model.calls[0].system_instructions.removeprefix("Be brief.\n\n")
    assert DOG in str(first.to_input_list())
    run(agent, [*first.to_input_list(), {"role": "user", "content": f"{sent_back}\nThanks!"}])
    assert said(filled) == [*ROUND, ("user", "Thanks!"), ("assistant", "Goodbye.")]


def test_a_failed_run_keeps_the_turn_and_its_retry_adds_no_copy(memory, run):
    agent = scripted(ConnectionError("down"), "Biscuit.", "Biscuit.")
    with pytest.raises(ConnectionError):
        run(agent, QUESTION)
    assert said(memory) == ROUND[:1]
    run(agent, QUESTION)
    assert (said(memory), agent.model.last_call.system_instructions) == (ROUND, "Be brief.")
    run(agent, QUESTION)
    assert said(memory) == ROUND * 2


def test_what_was_forgotten_does_not_return_with_the_history(memory, run):
    agent = scripted("Lovely.", "Biscuit.")
    first = run(agent, DOG)
    memory.forget(everything=True)
    run(agent, [*first.to_input_list(), {"role": "user", "content": [{"type": "input_text", "text": QUESTION}]}])
    assert said(memory) == ROUND


def test_what_a_guardrail_refuses_is_not_kept(memory, run):
    def refuse(_context, _agent, _text):
        return GuardrailFunctionOutput(None, tripwire_triggered=True)

    with pytest.raises(InputGuardrailTripwireTriggered):
        run(scripted("No.", input_guardrails=[input_guardrail(refuse)]), "Something rude.")
    with pytest.raises(OutputGuardrailTripwireTriggered):
        run(scripted("Something rude.", output_guardrails=[output_guardrail(refuse)]), QUESTION)
    assert said(memory) == ROUND[:1]


def test_a_run_that_pauses_for_approval_is_saved_once(filled, run):
    @function_tool(needs_approval=True)
    def ring_the_vet() -> str:
        return "No answer"

    agent = scripted(
        [assistant_message("I will ask."), function_call("ring_the_vet", {}, call_id="1")],
        "Biscuit.",
        tools=[ring_the_vet],
    )
    paused = run(agent, QUESTION)
    state = paused.to_state()
    state.approve(paused.interruptions[0])
    run(agent, state)
    assert DOG in agent.model.last_call.system_instructions
    assert said(filled) == [ROUND[0], ("assistant", "I will ask."), ROUND[1]]


def test_the_sdks_session_names_ours_and_holds_nothing_recalled(filled, run_async):
    agent, runner, session = scripted("Biscuit.", "Biscuit."), MemoryRunner(filled), SQLiteSession("chat")
    for _ in range(2):
        run_async(runner.run(agent, QUESTION, session=session))
    assert said(filled) == ROUND * 2
    assert DOG in agent.model.last_call.system_instructions
    assert DOG not in str(agent.model.last_call.input)
    session.close()


@pytest.mark.parametrize("config", [RunConfig, dict])
def test_a_callers_own_filter_sees_what_was_recalled(filled, run_async, config):
    def redact(call):
        return replace(call.model_data, instructions=call.model_data.instructions.replace("Biscuit", "[name]"))

    agent = scripted("Unknown.")
    run_async(MemoryRunner(filled).run(agent, QUESTION, run_config=config(call_model_input_filter=redact)))
    assert "named him [name]." in agent.model.last_call.system_instructions


@pytest.mark.parametrize(("cancels", "saved"), [(False, ROUND), (True, ROUND[:1])])
def test_leaving_a_stream_early_saves_the_reply_unless_it_was_cancelled(memory, run_async, cancels, saved):
    async def leave():
        async with MemoryRunner(memory, session="chat").run_streamed(scripted("Biscuit."), QUESTION) as result:
            async for _event in result.stream_events():
                break
            if cancels:
                result.cancel()

    run_async(leave())
    assert said(memory) == saved
