"""The report section that lists each run's status, recognizers, floors and pre-registered plan."""

from collections.abc import Iterator, Sequence
from typing import Any

from tailtune.reporting.sections import FinishedRun, Section
from tailtune.reporting.tables import Table


def build_provenance_section(runs: Sequence[FinishedRun]) -> Section:
    """Tabulate `runs`, finished or not, and state early stops, failures and departures from a plan."""
    findings = [finding for run in runs for finding in _describe_incomplete_run(run)]
    plans = [run.summary["plan"] for run in runs if run.summary["plan"]]
    departures = dict.fromkeys(departure for plan in plans for departure in plan["departures"])
    findings += [f"Departure from the plan: {departure}." for departure in departures]
    table = Table("runs", "Status and setup of each run", [_build_row(run) for run in runs], terminal_columns=None)
    return Section("Runs", findings=findings, tables=[table])


def _build_row(run: FinishedRun) -> dict[str, Any]:
    setup = run.setup
    plan = run.summary["plan"]
    recognizers = setup["rulers"] if "rulers" in setup else setup["recognisers"].values()
    floor_names = dict.fromkeys(floor["name"] for floor in setup.get("floors", {}).values())
    return {
        "run": run.name,
        "status": run.summary["status"],
        "seed": setup["seed"],
        "judged_by": ", ".join(f"{recognizer['name']} {recognizer['identity'][:8]}" for recognizer in recognizers),
        "floors": ", ".join(floor_names),
        "g2p": setup["g2p"],
        "computed_on": setup["compute"],
        "plan": f"{plan['name']}, entry {plan['entry']} of {plan['time']}" if plan else None,
    }


def _describe_incomplete_run(run: FinishedRun) -> Iterator[str]:
    update_count = run.summary.get("updates")
    if update_count and update_count < run.setup["recipe"]["updates"]:
        subject = "Training" if run.name == "." else run.name
        yield f"{subject} stopped early, at update {update_count} of {run.setup['recipe']['updates']}."
    if not run.is_finished:
        yield f"{run.name} has status={run.summary['status']}, and is excluded from the results."
