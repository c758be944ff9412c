"""Real Hive and real Spark, each as one long-lived process that answers statements."""

import os
import subprocess
import tempfile
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path

HERE = Path(__file__).resolve().parent
LAB_HOME = Path(os.environ.get("LAB_HOME", Path.home() / ".cache/engine-lab"))
SPARK_JDK = LAB_HOME / "jdk"
SPARK_OPENS = "java.lang java.lang.invoke java.net java.nio java.util sun.nio.ch sun.util.calendar"


class System(StrEnum):
    HIVE = "hive"
    SPARK = "spark"


class RejectedError(Exception):
    """The system refused a statement, or failed while running it."""


class Oracle:
    """The client of the protocol in Oracle.java."""

    def __init__(self, process: subprocess.Popen[bytes], log: Path) -> None:
        self._process = process
        self._log = log

    def reset(self) -> None:
        """Starts a new session on an empty warehouse."""
        self._ask(b"reset")

    def run(self, sql: str) -> list[str]:
        """Returns the lines that the system's command line prints."""
        return self._ask(b64encode(sql.encode())).split("\n")[:-1]

    def _ask(self, request: bytes) -> str:
        assert self._process.stdin
        assert self._process.stdout
        self._process.stdin.write(request + b"\n")
        self._process.stdin.flush()
        status, _, body = self._process.stdout.readline().partition(b" ")
        if status not in (b"ok", b"error"):
            raise RuntimeError(f"the JVM stopped:\n{self._log.read_text(errors='replace')[-4000:]}")
        text = b64decode(body).decode(errors="replace")
        if status == b"error":
            raise RejectedError(text)
        return text


@contextmanager
def start(system: System) -> Iterator[Oracle]:
    """Runs the system in a temporary folder, which holds its warehouse."""
    with tempfile.TemporaryDirectory(prefix=f"record-{system}-") as name:
        folder = Path(name)
        classes = folder / "classes"
        classes.mkdir()
        environment = os.environ | {
            "TZ": "UTC",
            "LC_ALL": "C.UTF-8",
            "SPARK_LOCAL_IP": "127.0.0.1",
            "HIVE_STATE": str(folder / "state"),
            "HIVE_CONF_DIR": str(classes),  # The lab's script puts it on the class path.
        }
        command = _hive(classes) if system is System.HIVE else _spark(classes)
        log = folder / "stderr"
        with (
            log.open("wb") as stderr,
            subprocess.Popen(
                command,
                cwd=folder,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
            ) as process,
        ):
            yield Oracle(process, log)


def _hive(classes: Path) -> list[str]:
    script = HERE.parent / "hive/hive"
    subprocess.run([script, "--install"], check=True)
    _compile(LAB_HOME / "hive/jdk", "HiveOracle", LAB_HOME / "hive/lib", classes)
    return [str(script), "--class", "HiveOracle"]


def _spark(classes: Path) -> list[str]:
    jars = next(LAB_HOME.glob("python/lib/*/site-packages/pyspark/jars"), None)
    if jars is None:
        raise SystemExit("Spark is not installed: run tests/lab/lab install")
    _compile(SPARK_JDK, "SparkOracle", jars, classes)
    return [
        str(SPARK_JDK / "bin/java"),
        *("-Xmx2g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"),
        *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in SPARK_OPENS.split()),
        *("-cp", f"{classes}:{jars}/*", "SparkOracle"),
    ]


def _compile(jdk: Path, main: str, jars: Path, classes: Path) -> None:
    sources = [HERE / "Oracle.java", HERE / f"{main}.java"]
    flags: list[str | Path] = ["-J-XX:TieredStopAtLevel=1", "-proc:none", "-nowarn", "-d", classes]
    subprocess.run([jdk / "bin/javac", *flags, "-cp", f"{jars}/*", *sources], check=True)
