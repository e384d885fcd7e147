"""Times whole processes, taking turns, so that a slow spell of the machine hits all alike."""

import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

# A command stops taking turns once it has had this many and has used this much time.
FEWEST_RUNS = 3
SECONDS_EACH = 4.0
QUIET = [(os.POSIX_SPAWN_OPEN, descriptor, os.devnull, os.O_WRONLY, 0) for descriptor in (1, 2)]


@dataclass
class Contender:
    name: str
    command: Sequence[str | Path]
    # Removed before each run, outside the timing.
    output: Path | None = None
    stdin: Path = Path(os.devnull)
    # A file into which the command writes the seconds that count, if not all of its time does.
    clock: Path | None = None
    # The exit codes that are no failure.
    codes: Sequence[int] = (0,)
    seconds: list[float] = field(default_factory=list)
    peak_bytes: int | None = None
    failed: bool = False

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    def _clear(self) -> list[str]:
        if self.output and self.output.is_dir():
            shutil.rmtree(self.output)
        elif self.output:
            self.output.unlink(missing_ok=True)
        return [shutil.which(self.command[0]) or str(self.command[0]), *map(str, self.command[1:])]

    def warm_up(self) -> None:
        """Also takes the peak memory. A child of Python would count Python's own, so GNU time starts it."""
        gnu_time = (
            ["/usr/bin/time", "-f", "%M"] if Path("/usr/bin/time").exists() and os.uname().sysname == "Linux" else []
        )
        with self.stdin.open("rb") as stdin:
            command = gnu_time + self._clear()
            done = subprocess.run(command, stdin=stdin, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        self.failed = done.returncode not in self.codes
        self.peak_bytes = int(done.stderr.splitlines()[-1]) * 1024 if gnu_time else None

    def run(self) -> None:
        arguments, environment = self._clear(), dict(os.environ)
        streams = [(os.POSIX_SPAWN_OPEN, 0, str(self.stdin), os.O_RDONLY, 0), *QUIET]
        start = time.perf_counter()
        _, status = os.waitpid(os.posix_spawn(arguments[0], arguments, environment, file_actions=streams), 0)
        elapsed = time.perf_counter() - start
        self.failed |= os.waitstatus_to_exitcode(status) not in self.codes
        self.seconds.append(float(self.clock.read_text()) if self.clock and not self.failed else elapsed)


def race(title: str, contenders: Sequence[Contender], rounds: int, fewest: int = FEWEST_RUNS) -> None:
    """Prints each one's median, also as a multiple of the first's."""
    for contender in contenders:
        contender.warm_up()
    for turn in range(rounds):
        for contender in contenders:
            if not contender.failed and (turn < fewest or sum(contender.seconds) < SECONDS_EACH):
                contender.run()
    print(f"\n### {title}\n\n| | Median | × {contenders[0].name} | Peak memory | Runs |\n|---|--:|--:|--:|--:|")
    for each in contenders:
        if each.failed:
            print(f"| {each.name} | fails | | | |")
            continue
        memory = f"{each.peak_bytes / 1e6:,.1f} MB" if each.peak_bytes else ""
        ratio = f"{each.median / contenders[0].median:,.2f}" if not contenders[0].failed else ""
        print(f"| {each.name} | {each.median * 1e3:,.1f} ms | {ratio} | {memory} | {len(each.seconds)} |", flush=True)
