"""`onceward drill`, on the nine bugs and on the official SDKs."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest

from harness.commands import onceward
from harness.examples import APPLICATIONS, BUGS, VERSIONS, application_command
from harness.processes import ROOT
from harness.sdks import client_command

pytestmark = pytest.mark.isolated

JOB = (sys.executable, ROOT / "tests/sdk/python/job.py")
DUPLICATES, INCONCLUSIVE = 1, 3


def drill(*command):
    finished = onceward("drill", "--json", command=command)
    return finished.returncode, json.loads(finished.stdout)


def side_by_side(function, cases):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(function, cases))


def customers(one_pass, verdict):
    return {each["counterparty"] for each in one_pass["payments"] if each["verdict"] == verdict}


@pytest.mark.parametrize("application", APPLICATIONS)
def test_each_bug_fails_and_each_corrected_version_passes(application):
    bugs = [bug for bug in BUGS if bug.application == application]

    def drill_all(version):
        # As users run it: with the JDK's own resend.
        command = application_command(application, jdk_resends=True)
        return drill(*command, *(f"{version}-{bug.number}" for bug in bugs))

    (buggy_status, buggy), (corrected_status, corrected) = side_by_side(drill_all, VERSIONS)

    assert (buggy_status, corrected_status) == (DUPLICATES, 0)
    every_bug = {f"cus_buggy{bug.number}" for bug in bugs}
    from_the_database = {f"cus_buggy{bug.number}" for bug in bugs if not bug.faults}
    clean, lost, failed = (customers(each, "duplicate") for each in buggy["passes"])
    assert clean == from_the_database
    assert lost == failed
    assert clean | lost == every_bug
    every_fix = {f"cus_corrected{bug.number}" for bug in bugs}
    assert [customers(each, "once") for each in corrected["passes"]] == [every_fix] * 3


@pytest.mark.parametrize("language", ["node", "go"])
def test_the_sdks_own_retries_are_spent_before_the_applications(language):
    retrying = ["sh", "-c", '"$@" | grep succeeded || "$@"', "sh", *client_command(language)]
    status, report = drill(*retrying, "pay", "cus_ada", "1999", "usd")

    assert status == DUPLICATES
    (payment,) = report["passes"][1]["payments"]
    assert [each["answered"] for each in payment["attempts"]] == ["lost"] * 3 + ["truly"]
    assert [bool(each["moved"]) for each in payment["attempts"]] == [True, False, False, True]
    assert "made up anew" in payment["attempts"][-1]["changes"][0]


def test_text_and_junit_tell_a_retry_from_a_second_order(tmp_path):
    def drill_job(version):
        path = tmp_path / f"{version}.xml"
        finished = onceward("drill", "--junit", str(path), command=[*JOB, version])
        suites = ElementTree.parse(path).getroot()
        return finished, [len(suite.findall("testcase/failure")) for suite in suites]

    (buggy, buggy_failures), (corrected, corrected_failures) = side_by_side(drill_job, VERSIONS)

    assert (buggy.returncode, buggy_failures) == (DUPLICATES, [0, 2, 2])
    assert buggy.stdout.count("for cus_ada: DUPLICATE, 19.99 USD too much") == 4
    assert "in its UUID part" in buggy.stdout
    assert "Fix: Take the random UUID out of the key." in buggy.stdout
    assert (corrected.returncode, corrected_failures) == (0, [0, 0, 0])
    assert corrected.stdout.count("paid once") == 6


def test_a_job_that_pays_only_in_the_first_pass_does_not_pass(tmp_path):
    status, report = drill(*JOB, "buggy", tmp_path / "state")

    assert status == INCONCLUSIVE
    assert "remembers what it has paid" in report["passes"][1]["inconclusive"]


def test_a_command_that_only_reads_does_not_pass():
    status, report = drill(*client_command("go"), "list", "cus_ada")

    assert status == INCONCLUSIVE
    assert "no payment call" in report["passes"][0]["inconclusive"]


def test_a_command_that_fails_without_faults_does_not_pass():
    failing = ["sh", "-c", '"$@"; exit 9', "sh", *client_command("go")]
    status, report = drill(*failing, "pay", "cus_ada", "1999", "usd")

    assert status == INCONCLUSIVE
    assert report["passes"][0]["exit_status"] == 9
