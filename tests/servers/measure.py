"""Sixteen clients against `memreattn serve`: `python -m tests.servers.measure [--seconds 300] [--preset default]`.

A turn stores a note and searches one of four histories. Every fourth first replaces a message in that history, which
so keeps its size. The library takes the same turns on one thread and on sixteen, and the quicker is the yardstick.
"""

import argparse
import itertools
import json
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from statistics import median

import httpx2
import psutil

from evals.speed.doors_served import served
from memreattn import Memory

CLIENTS, USERS = 16, [f"user-{number}" for number in range(4)]
HISTORY = Path(__file__).parents[2] / "examples" / "data" / "history.jsonl"
QUESTIONS = ["Where do I live?", "What did I plan for this year?", "Who visited me?", "How is my training going?"]


class Library:
    def __init__(self, memory):
        self.memories = {user: memory.for_user(user) for user in [*USERS, "notes"]}

    def add(self, user, message):
        return self.memories[user].add(message).ids

    def search(self, user, query):
        self.memories[user].search(query)


class Server:
    def __init__(self, client):
        self.client, self.statuses, self.seconds = client, [], defaultdict(list)

    def add(self, user, message):
        return self.call("write", "POST", f"/v1/users/{user}/messages", json={"messages": message}).get("ids", [])

    def search(self, user, query):
        self.call("search", "POST", f"/v1/users/{user}/search", json={"query": query})

    def call(self, kind, method, path, **body):
        response = self.client.request(method, path, **body)
        self.statuses.append(response.status_code)
        self.seconds[kind].append(response.elapsed.total_seconds())
        return response.json() if response.is_success else {}


def take_turns(door, clients, seconds, watch=lambda: None):
    """Turns a second, and the ids of the notes that were acknowledged. `watch` is called twice a second."""
    for user in USERS:
        door.search(user, QUESTIONS[0])
    numbers, started = itertools.count(), time.perf_counter()

    def client():
        ids = []
        while time.perf_counter() - started < seconds:
            number = next(numbers)
            user = USERS[number // 4 % len(USERS)]
            ids += door.add("notes", f"Note {number}.")
            if number % 4 == 0:
                door.add(user, {"role": "user", "content": f"I have walked {number} steps today.", "id": "steps"})
            door.search(user, QUESTIONS[number % len(QUESTIONS)])
        return ids

    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(client) for _ in range(clients)]
        while wait(running, timeout=0.5).not_done:
            watch()
    return next(numbers) / (time.perf_counter() - started), [id for each in running for id in each.result()]


def soak(store, settings, seconds):
    history, megabytes = [json.loads(line) for line in HISTORY.read_text().splitlines()], []
    with Memory(store, **settings) as memory:
        size = len(history) // len(USERS)
        for number, user in enumerate(USERS):
            memory.for_user(user).add(history[number * size : (number + 1) * size])
        alone, together = (take_turns(Library(memory), clients, min(seconds, 60))[0] for clients in (1, CLIENTS))

    with served(store, settings) as (url, pid), httpx2.Client(base_url=url, timeout=600, trust_env=False) as client:
        server, process = Server(client), psutil.Process(pid)

        def watch():
            server.call("health", "GET", "/health")
            megabytes.append(process.memory_info().rss / 1e6)

        rate, acknowledged = take_turns(server, CLIENTS, seconds, watch)

    with Memory(store, user="notes") as notes:
        lost = {*acknowledged} - {message.id for message in notes.messages()}
    fifth, ratio = max(len(megabytes) // 5, 1), rate / max(alone, together)
    early, late = median(megabytes[fifth : 2 * fifth]), median(megabytes[-fifth:])
    for kind, times in server.seconds.items():
        times = times[len(USERS) :] if kind == "search" else times  # The first loaded the models.
        print(f"     {kind}: median {median(times) * 1000:,.0f} ms, slowest {max(times) * 1000:,.0f} ms")
    return {
        f"statuses: {dict(Counter(server.statuses))}": {*server.statuses} == {200},
        f"writes: {len(acknowledged):,} notes acknowledged, {len(lost)} lost": not lost,
        f"memory: {early:,.0f} MB in the second fifth of the run, {late:,.0f} MB in the last": late <= 1.05 * early,
        f"turns a second: {rate:.2f}, or {ratio:.2f} of the library's ({alone:.2f} on one thread, "
        f"{together:.2f} on {CLIENTS})": ratio >= 0.9,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--preset", default="default")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        checks = soak(Path(folder) / "memory.db", {"preset": options.preset}, options.seconds)
    for figure, is_met in checks.items():
        print("ok  " if is_met else "MISS", figure)
    sys.exit(not all(checks.values()))
