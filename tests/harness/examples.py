"""Runs the example applications' bugs, straight to the sandbox and through the proxy."""

import json
import subprocess
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from typing import Literal

from harness.processes import JAVA, PATIENCE_SECONDS, Command, built, environment
from harness.proxy import start_proxy
from harness.sandbox import SECRET, Sandbox, start_sandbox

Route = Literal["direct", "onceward"]
Version = Literal["buggy", "corrected"]
ROUTES: tuple[Route, ...] = ("direct", "onceward")
VERSIONS: tuple[Version, ...] = ("buggy", "corrected")
APPLICATIONS = ("spring-boot", "micronaut")


@dataclass(frozen=True)
class Bug:
    number: str
    application: str
    title: str
    # Empty where the application's own database causes the retry.
    faults: tuple[str, ...] = ()
    attempts: int = 2


_LOST = ("lose_answer",)
# These spend the retry, so that the fallback runs. With one good read the proxy would settle it.
_LOST_TWICE = ("lose_answer", "lose_request", "fail_read")
BUGS = (
    Bug("1a", "spring-boot", "@Retryable outside @Transactional", _LOST),
    Bug("1b", "spring-boot", "@Retryable inside @Transactional", _LOST),
    Bug("2", "spring-boot", "Second pass of a @Scheduled batch"),
    Bug("3", "spring-boot", "@Retryable on a @Version conflict"),
    Bug("4", "spring-boot", "Retry loop in an @Async task", _LOST),
    Bug("5", "spring-boot", "Fallback after @Async @Retryable", _LOST_TWICE, attempts=3),
    Bug("6", "spring-boot", "CompletableFuture chain calls again", _LOST),
    Bug("7", "micronaut", "@Retryable around @Transactional"),
    Bug("8", "micronaut", "@Retryable around a failing save()"),
    Bug("9", "micronaut", "@Retryable on OptimisticLockException"),
)


@dataclass(frozen=True)
class Outcome:
    # From the sandbox's journal.
    charged: list[str]
    # From the application.
    stored: list[str]
    attempts: int
    interceptors: list[str]


Outcomes = dict[tuple[Bug, Version, Route], Outcome]


def application_command(application: str, jdk_resends: bool = False) -> Command:
    # By default the JDK resends a POST once, unseen, when its connection breaks. Without that,
    # one injected fault is one failed attempt, on either route.
    jar = built(f"examples/{application}/target/billing.jar")
    return [*JAVA, f"-Dsun.net.http.retryPost={str(jdk_resends).lower()}", "-jar", jar]


def run_all() -> Outcomes:
    """One JVM, and one sandbox, for each application and route."""
    with ThreadPoolExecutor(max_workers=2) as pool:
        runs = [pool.submit(_run, *pair) for pair in product(APPLICATIONS, ROUTES)]
        return {case: outcome for run in runs for case, outcome in run.result().items()}


def _run(application: str, route: Route) -> Outcomes:
    with start_sandbox() as sandbox:
        if route == "direct":
            return dict(_scenarios(application, route, sandbox, sandbox.url, SECRET))
        with start_proxy(sandbox.url) as proxy:
            secret = proxy.create_key().secret
            return dict(_scenarios(application, route, sandbox, proxy.url, secret))


def _scenarios(
    application: str, route: Route, sandbox: Sandbox, base_url: str, secret: str
) -> Iterator[tuple[tuple[Bug, Version, Route], Outcome]]:
    """Feeds the JVM one scenario at a time, so that each meets only its own faults."""
    bugs = [bug for bug in BUGS if bug.application == application]
    with start_application(application, sandbox, base_url, secret) as run:
        for bug, version in product(bugs, VERSIONS):
            if bug.faults:
                sandbox.inject(*bug.faults)
            yield (bug, version, route), run(f"{version}-{bug.number}")


@contextmanager
def start_application(
    application: str, sandbox: Sandbox, base_url: str, secret: str
) -> Iterator[Callable[[str], Outcome]]:
    """Gives a function that runs one scenario, such as `buggy-2`."""
    with subprocess.Popen(
        [*application_command(application), "-"],
        env=environment({"STRIPE_SECRET_KEY": secret, "STRIPE_API_BASE": base_url}),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as jvm:

        def run(scenario: str) -> Outcome:
            report = json.loads(_ask(jvm, scenario))
            return Outcome(
                charged=sandbox.charged_intents(report["customer"]),
                stored=report["stored"],
                attempts=report["attempts"],
                interceptors=report.get("interceptors", []),
            )

        yield run
    if jvm.returncode != 0:
        raise RuntimeError(f"{application} ended with status {jvm.returncode}")


def _ask(jvm: subprocess.Popen[str], scenario: str) -> str:
    assert jvm.stdin is not None
    assert jvm.stdout is not None
    watchdog = threading.Timer(PATIENCE_SECONDS, jvm.kill)
    watchdog.start()
    try:
        print(scenario, file=jvm.stdin, flush=True)
        line: str = jvm.stdout.readline()
    finally:
        watchdog.cancel()
    if not line:
        raise RuntimeError(f"the application ended during {scenario} with status {jvm.wait()}")
    return line
