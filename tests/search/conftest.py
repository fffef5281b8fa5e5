import pytest

FACTS = [
    ("dog", "2023-01-10", "user", "I adopted a beagle and named him Biscuit."),
    ("praise", "2023-01-10", "assistant", "Congratulations! Beagles are friendly and need long walks."),
    ("job", "2023-02-14", "user", "I started as a pharmacist at the harbour clinic this week."),
    ("sister", "2023-03-03", "user", "My sister Noor is getting married in Porto in September."),
    ("bread", "2023-03-03", "assistant", "For a crisper crust, bake the loaf in a covered pot."),
    ("car", "2023-04-22", "user", "I sold the old Volvo and bought a green bicycle."),
    ("piano", "2023-05-30", "user", "Piano lessons are on Thursday evenings now."),
]


@pytest.fixture
def facts():
    return [
        {
            "id": id_,
            "time": day,
            "role": role,
            "content": text,
            "session": day[:7],
            "metadata": {"month": int(day[5:7])},
        }
        for id_, day, role, text in FACTS
    ]


@pytest.fixture
def filled(memory, facts):
    memory.add(facts)
    return memory
