"""Handlers of the commands that argparse parses. Each imports its slow libraries when it is called."""

import logging
from argparse import Namespace

logger = logging.getLogger(__name__)

_RULER_FIT_OPTIONS = ("language", "encoder", "layers", "hidden", "minutes", "epochs", "seed")


def handle_report(options: Namespace) -> None:
    """Write the report of a run or sweep, and its bundle if `--bundle` is set."""
    from tailtune.reporting.bundle import write_bundle
    from tailtune.reporting.report import report

    report(options.directory)
    if options.bundle:
        write_bundle(options.directory, options.bundle)
        logger.info(f"Wrote {options.bundle}")


def handle_export(options: Namespace) -> None:
    """Export a run's final model, and print its path."""
    from tailtune.tasks.export import export_run

    print(export_run(options.run_dir, options.out_dir, options.source, options.force))


def handle_listening_sheet(options: Namespace) -> None:
    """Write a listening test and its answer key."""
    from tailtune.tasks.listening import write_sheet

    write_sheet(options.run_dir, options.out_dir, options.items, options.seed)


def handle_listening_score(options: Namespace) -> None:
    """Score the listeners' answer files against the answer key."""
    from tailtune.tasks.listening import score_answers

    score_answers(options.answer_key, options.answers)


def handle_plan(options: Namespace) -> None:
    """Freeze or verify a plan, and print its latest log entry."""
    from tailtune.tasks.plan import freeze_plan, verify_plan

    departures: list[str] = []
    if options.action == "freeze":
        entry = freeze_plan(options.plan, options.reason)
    else:
        entry, departures = verify_plan(options.plan)
    print(f"{options.plan} matches entry {entry['entry']}, frozen at {entry['time']}: SHA-256 {entry['sha256']}")
    for departure in departures:
        print(f"Since then, {departure}.")


def handle_ruler_fit(options: Namespace) -> None:
    """Fit a phone recognizer. An option that the command line omits keeps the default of `fit_ruler`."""
    from tailtune.corpora.load import read_corpus
    from tailtune.tasks.fit_ruler import fit_ruler

    corpus = read_corpus(options.corpus, options.root, options.skip_bad)
    overrides = {name: value for name in _RULER_FIT_OPTIONS if (value := getattr(options, name)) is not None}
    header = fit_ruler(corpus, options.out, **overrides)
    print(f"Wrote {options.out}. Phone error rate on held-out utterances: {header['held_out_phone_error_rate']:.1%}")
