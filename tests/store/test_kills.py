"""SIGKILL at random moments. `STORE_TEST_KILLS=200` makes it the long check."""

import os
import random
import re
import signal
import time
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from memreattn import Memory
from memreattn.store.sqlite import scrubber

from .support import HANG_SECONDS, bytes_beside, finish, fork, found, is_file, is_sound, open_writer, said, start

KILLS = int(os.environ.get("STORE_TEST_KILLS", "12"))
KINDS = ("add", "index", "forget")


class Step(NamedTuple):
    kind: str
    texts: dict[str, str]
    """By id: what is added, replaced or forgotten."""


def plan(rng, stored):
    """Steps, and what the store holds before the first and after each."""
    steps, states = [], [stored]
    for kind in KINDS * 3:
        ids = [str(number) for number in rng.sample(range(100), rng.randint(1, 30))]
        texts = {id_: " ".join([f"<{rng.getrandbits(48):012x}>"] * rng.randint(1, 5)) for id_ in ids}
        if kind == "add":
            stored = stored | texts
        elif kind == "forget":
            stored = {id_: text for id_, text in stored.items() if id_ not in texts}
        steps.append(Step(kind, texts))
        states.append(stored)
    return steps, states


def perform(location, settings, steps, acknowledgements, scrub_in_background):
    if scrub_in_background:
        scrubber.CHEAP_BYTES = scrubber._RETRY_SECONDS = scrubber._POLL_SECONDS = 0.001
    memory = Memory(location, **settings)
    memory.warm()
    acknowledgements.send(time.perf_counter())
    for kind, texts in steps:
        if kind == "add":
            memory.add([said(text, id=id_) for id_, text in texts.items()])
        elif kind == "forget":
            memory.forget(ids=texts)
        else:
            memory.warm()
        acknowledgements.send(time.perf_counter())
    signal.pause()


def kill_during(step, fraction, location, settings, steps, scrub_in_background):
    """Aims at `fraction` of the time that the last step of that kind took. Returns how many steps were acknowledged."""
    receiver, sender = fork.Pipe(duplex=False)
    child = start(perform, location, settings, steps, sender, scrub_in_background)
    sender.close()
    times = []
    try:
        while len(times) <= step:
            assert receiver.poll(HANG_SECONDS)
            times.append(receiver.recv())
        earlier = step - len(KINDS)
        time.sleep(fraction * (times[earlier + 1] - times[earlier]))
    finally:
        child.kill()
    finish(child, exit_code=-signal.SIGKILL)
    with receiver, suppress(EOFError):
        while True:
            times.append(receiver.recv())
    return len(times) - 1


def marks(data):
    return set(re.findall(rb"<[0-9a-f]{12}>", data))


def test_a_kill_loses_nothing_acknowledged_and_keeps_nothing_forgotten(location, tiny):
    rng = random.Random(0)
    stored = {}
    interrupted = Counter()
    for kill in range(KILLS):
        steps, states = plan(rng, stored)
        done = kill_during(len(KINDS) + kill % len(KINDS), rng.random(), location, tiny, steps, rng.random() < 0.3)
        interrupted[steps[done].kind if done < len(steps) else "nothing"] += 1

        with open_writer(location):  # A server may still be committing what the dead process sent.
            pass
        with Memory(location, **tiny) as memory:
            stored = {message.id: message.content for message in memory.messages()}
            assert stored in states[done : done + 2]  # The step under way happened whole or not at all.
            assert not is_file(location) or marks(bytes_beside(location)) == marks(" ".join(stored.values()).encode())
            assert found(memory) == sorted(stored.values())
        assert is_sound(location)
    print(f"{KILLS} kills interrupted {dict(interrupted)}")
