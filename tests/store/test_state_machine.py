"""Any sequence of adds, replacements, deletions, reopenings and searches agrees with a plain list."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from memreattn import Memory

from .support import bytes_beside, is_file, said

USERS = ["foo", "foobar", "%"]

users = st.sampled_from(USERS)
ids = st.sampled_from("abcd")
sessions = st.sampled_from(["s1", "s2"])
times = st.integers(1, 4).map(lambda day: datetime(2024, 1, day, tzinfo=UTC))
handles = st.integers(0, 1)


@dataclass
class Entry:
    user: str
    id: str
    text: str
    session: str
    time: datetime


class TwoHandlesOnOneStore(RuleBasedStateMachine):
    def __init__(self, location, models):
        super().__init__()
        self.location, self.models = location, models
        self.handles = [Memory(self.location, **models) for _ in range(2)]
        self.entries = []  # In order of arrival.
        self.numbers = count()

    def teardown(self):
        for memory in self.handles:
            memory.close()

    def history(self, user):
        return sorted((entry for entry in self.entries if entry.user == user), key=lambda entry: entry.time)

    @rule(handle=handles, user=users, given=st.lists(st.tuples(st.none() | ids, sessions, times), min_size=1))
    def add_or_replace(self, handle, user, given):
        messages = [said(f"<text {next(self.numbers)}>", id=i, session=s, time=t) for i, s, t in given]
        added = self.handles[handle].for_user(user).add(messages)
        before = len(self.entries)
        for id_, message in zip(added.ids, messages, strict=True):
            new = Entry(user, id_, message["content"], message["session"], message["time"])
            places = [place for place, old in enumerate(self.entries) if (old.user, old.id) == (user, message["id"])]
            if places:
                self.entries[places[0]] = new
            else:
                self.entries.append(new)
        assert (added.added, added.unchanged) == (len(self.entries) - before, 0)

    @rule(handle=handles, user=users)
    def add_everything_again(self, handle, user):
        memory = self.handles[handle].for_user(user)
        assert memory.add(memory.messages()).unchanged == len(self.history(user))

    @rule(handle=handles, user=users, id_=st.none() | ids, session=st.none() | sessions, before=st.none() | times)
    def forget(self, handle, user, id_, session, before):
        doomed = [
            entry
            for entry in self.history(user)
            if id_ in (None, entry.id) and session in (None, entry.session) and (not before or entry.time < before)
        ]
        memory, everything = self.handles[handle].for_user(user), not (id_ or session or before)
        assert memory.forget(ids=id_, session=session, before=before, everything=everything) == len(doomed)
        self.entries = [entry for entry in self.entries if entry not in doomed]

    @rule(handle=handles)
    def reopen(self, handle):
        self.handles[handle].close()
        self.handles[handle] = Memory(self.location, **self.models)

    @rule(handle=handles, session=st.none() | sessions)
    def search(self, handle, session):
        for user in USERS:
            hits = self.handles[handle].for_user(user).search("text", k=1000, sessions=session)
            in_order = [hit.text for hit in sorted(hits, key=lambda hit: hit.position)]
            assert in_order == [entry.text for entry in self.history(user) if session in (None, entry.session)]

    @invariant()
    def every_user_has_the_listed_history(self):
        for user in USERS:
            stored = self.handles[0].for_user(user).messages()
            assert [Entry(user, m.id, m.content, m.session, m.time) for m in stored] == self.history(user)

    @invariant()
    def the_files_hold_no_other_text(self):
        if is_file(self.location):
            in_files = set(re.findall(rb"<text \d+>", bytes_beside(self.location)))
            assert in_files == {entry.text.encode() for entry in self.entries}


def test_the_store_agrees_with_a_plain_list(new_location, kind, tiny):
    examples = 15 if kind == "sqlite" else 6
    run_state_machine_as_test(
        lambda: TwoHandlesOnOneStore(new_location(), tiny),
        settings=settings(max_examples=examples, stateful_step_count=25),
    )
