"""The alert rules, their cases and their runbook. test_prometheus.py tries them on real faults."""

import re
import subprocess

import pytest
from harness import SOURCE
from monitoring import RULES, load_rules, rules_in

CASES = sorted((RULES.parent / "tests").glob("*.yaml"))
RUNBOOK = SOURCE / "docs" / "runbook.md"
ALERTS = [rule for rule in rules_in(load_rules()) if "alert" in rule]


def test_promtool_accepts_the_rules():
    subprocess.run(["promtool", "check", "rules", "--lint-fatal", RULES], check=True)


@pytest.mark.parametrize("cases", CASES, ids=lambda path: path.stem)
def test_alerts_fire_on_their_faults_and_not_on_near_misses(cases):
    subprocess.run(["promtool", "test", "rules", cases], check=True)


def test_every_alert_has_a_case_in_which_it_fires():
    expected = re.findall(r"""labels: '\{alertname="(\w+)""", "".join(x.read_text() for x in CASES))
    assert set(expected) == {rule["alert"] for rule in ALERTS}


def test_the_runbook_has_a_section_for_each_alert_and_no_other():
    sections = re.findall(r"^### (Loopwatch\w+)$", RUNBOOK.read_text(), re.MULTILINE)
    assert {name: f"docs/runbook.md#{name.lower()}" for name in sections} == {
        rule["alert"]: rule["annotations"]["runbook_url"] for rule in ALERTS
    }
