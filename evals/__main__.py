"""`python -m evals BENCHMARK [PATH]`"""

import sys

import typer

from evals.benchmarks import BENCHMARKS
from evals.chats import run_chats
from evals.command import run_benchmark
from evals.fit import run_fit
from evals.speed.command import run_speed
from memreattn import MemreattnError

app = typer.Typer(help="Measure memreattn beside other systems.", add_completion=False, pretty_exceptions_enable=False)
for name in BENCHMARKS:
    app.command(name, help=f"Run {name}.")(run_benchmark)
app.command("chats")(run_chats)
app.command("fit")(run_fit)
app.command("speed")(run_speed)

if __name__ == "__main__":
    try:
        app(prog_name="python -m evals")
    except MemreattnError as error:
        sys.exit(f"error: {error}")
