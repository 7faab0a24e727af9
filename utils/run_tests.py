"""Runs GoogleTest, lit and pytest on a build or a staged folder, and prints one total."""

import argparse
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parent.parent


def count_outcomes(report: Path) -> Counter[str]:
    """Reads a JUnit report. A suite that crashed leaves none, or half of one."""
    outcomes: Counter[str] = Counter()
    try:
        cases = list(ElementTree.parse(report).iter("testcase"))
    except (OSError, ElementTree.ParseError):
        return Counter(failed=1)
    for case in cases:
        tags = {child.tag for child in case}
        if tags & {"failure", "error"}:
            outcomes["failed"] += 1
        elif "skipped" in tags or case.get("status") == "notrun":
            outcomes["skipped"] += 1
        else:
            outcomes["passed"] += 1
    return outcomes


def run_suite(name: str, command: list[str], report_flag: str, reports: Path) -> Counter[str]:
    print(f"== Testing with {name}", flush=True)
    report = reports / f"{name}.xml"
    report.unlink(missing_ok=True)
    status = subprocess.run([*command, f"{report_flag}{report}"], cwd=ROOT, check=False).returncode
    outcomes = count_outcomes(report)
    if status != 0 and not outcomes["failed"]:
        outcomes["failed"] = 1
    if outcomes["failed"]:
        print(f"== {name} failed", flush=True)
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-pytest", action="store_true", help="run only the tests of C++")
    parser.add_argument("build", type=Path, help="the folder that holds bin/ and test/")
    parser.add_argument("pytest_arguments", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    tests = arguments.build.resolve() / "test"
    reports = tests / "reports"
    reports.mkdir(exist_ok=True)
    # Each worker holds a CUDA context, so more than a few gain nothing.
    workers = str(min(len(os.sched_getaffinity(0)), 8))

    total: Counter[str] = Counter()
    for program in sorted(tests.glob("Unit/bin/*")):
        command = [str(program), "--gtest_brief=1"]
        total += run_suite(program.name, command, "--gtest_output=xml:", reports)
    command = ["lit", "-sv", "--no-progress-bar", "-j", workers, str(tests)]
    total += run_suite("lit", command, "--xunit-xml-output=", reports)
    if not arguments.no_pytest:
        command = [sys.executable, "-m", "pytest", "-q", "-n", workers, *arguments.pytest_arguments]
        total += run_suite("pytest", command, "--junitxml=", reports)

    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
