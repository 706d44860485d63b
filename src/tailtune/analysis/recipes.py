"""Comparison of recipes by paired differences over runs and letters, with Holm's correction."""

from itertools import combinations
from math import inf, nan, sqrt

import pandas as pd

from tailtune.analysis.gaps import MIN_GAP
from tailtune.analysis.intervals import Estimate
from tailtune.analysis.significance import HypothesisTestResult, adjust_holm, run_t_test
from tailtune.analysis.tokens import filter_scorable_tokens

ALPHA = 0.05
MAX_DRIFT = 0.05  # a recipe that lowers the accuracy of plain letters by more cannot be selected
_MIN_STANDARD_ERROR = 0.005  # values that are all equal by chance must not give an interval of zero width


def compute_letter_accuracies(tokens: pd.DataFrame) -> pd.DataFrame:
    """Tabulate accuracy by run, split, arm, letter and update.

    The columns `plain` and `new` are the two spellings, and `plain_before` and `new_before` their values at update 0.
    """
    group_columns = ["run", "split", "arm", "letter"]
    outcomes = filter_scorable_tokens(tokens).groupby([*group_columns, "update", "spelling"])["correct"]
    accuracies = outcomes.mean().unstack().reset_index()
    before = accuracies[accuracies["update"] == 0].set_index(group_columns)[["plain", "new"]].add_suffix("_before")
    return accuracies.join(before, on=group_columns)


def compute_final_gains(accuracies: pd.DataFrame) -> pd.DataFrame:
    """Select each trained letter's last update from `compute_letter_accuracies`, and add its `gain` and `drift`.

    The gain's denominator is the run's mean gap before training, since the gap of one letter is too noisy.
    """
    is_last_update = accuracies["update"] == accuracies.groupby("run")["update"].transform("max")
    final = accuracies[(accuracies["arm"] > 0) & is_last_update]
    letter_gaps = final["plain_before"] - final["new_before"]
    mean_gaps = letter_gaps.groupby([final["run"], final["split"]]).transform("mean")
    gains = ((final["new"] - final["new_before"]) / mean_gaps).where(mean_gaps >= MIN_GAP)
    return final.assign(gain=gains, drift=final["plain"] - final["plain_before"])


def estimate_crossed_mean(values: pd.Series, limit: float = inf) -> HypothesisTestResult:
    """Test the mean of `values`, indexed by (run, letter), with runs and letters as crossed random effects.

    The variance is at least that of either factor alone, and the degrees of freedom are those of the factor with fewer
    levels. The interval is clipped to ±`limit`, and is undefined with a single run or letter.
    """
    values = values.dropna()
    by_run = values.groupby(level=0)
    by_letter = values.groupby(level=1)
    run_means = by_run.mean()
    letter_means = by_letter.mean()
    mean = float(values.mean())
    degrees_of_freedom = min(len(run_means), len(letter_means)) - 1
    if degrees_of_freedom < 1:
        return run_t_test(mean, nan, degrees_of_freedom)

    run_variance = run_means.var() / len(run_means)
    letter_variance = letter_means.var() / len(letter_means)
    residuals = values - by_run.transform("mean") - by_letter.transform("mean") + mean
    residual_degrees_of_freedom = max(len(values) - len(run_means) - len(letter_means) + 1, 1)
    # Both marginal variances include the residual variance, so their sum counts it twice.
    residual_variance = (residuals**2).sum() / residual_degrees_of_freedom / len(values)
    variance = max(run_variance, letter_variance, run_variance + letter_variance - residual_variance)
    return run_t_test(mean, max(sqrt(variance), _MIN_STANDARD_ERROR), degrees_of_freedom, limit)


def compute_pairwise_differences(gains: pd.DataFrame) -> pd.DataFrame:
    """Test the difference in gain of every two recipes, over the values of `pair` (seed and rotation) that they share.

    `first` is the recipe with the higher mean gain, and `holm` the corrected p-value.
    """
    gains_by_recipe = gains.pivot_table(index=["pair", "letter"], columns="recipe", values="gain", sort=False)
    ranked_recipes = gains_by_recipe.mean().sort_values(ascending=False, kind="stable").index
    rows = []
    for first, second in combinations(ranked_recipes, 2):
        differences = (gains_by_recipe[first] - gains_by_recipe[second]).dropna()
        run_count = differences.index.get_level_values("pair").nunique()
        result = estimate_crossed_mean(differences)
        rows.append((first, second, run_count, result.estimate, result.p))
    table = pd.DataFrame(rows, columns=["first", "second", "runs", "difference", "p"])
    return table.assign(holm=adjust_holm(table["p"]))


def estimate_means_by_recipe(gains: pd.DataFrame, column: str) -> dict[str, Estimate]:
    """Estimate each recipe's mean of `column`, "gain" or "drift", over runs and letters."""
    limit = 1.0 if column == "drift" else inf
    return {
        str(recipe): estimate_crossed_mean(recipe_gains.groupby(["pair", "letter"])[column].mean(), limit).estimate
        for recipe, recipe_gains in gains.groupby("recipe", sort=False)
    }


def select_best_recipe(gains: pd.DataFrame) -> tuple[str | None, str]:
    """Return the recipe that outperforms all others and an empty string, or None and the reason why there is none.

    Its drift must be within `MAX_DRIFT`. Every other recipe must have significantly less gain, or significantly exceed
    that limit.
    """
    mean_gains = estimate_means_by_recipe(gains, "gain")
    mean_drifts = estimate_means_by_recipe(gains, "drift")
    if len(mean_gains) < 2:
        return None, "there is only one recipe"
    eligible_recipes = [
        recipe
        for recipe, gain in mean_gains.items()
        if mean_drifts[recipe].value >= -MAX_DRIFT and pd.notna(gain.value)
    ]
    if not eligible_recipes:
        return None, f"no recipe has a gain while the plain letters lose at most {100 * MAX_DRIFT:.0f} points"
    best_recipe = max(eligible_recipes, key=lambda recipe: mean_gains[recipe].value)

    tied_recipes = []
    for row in compute_pairwise_differences(gains).itertuples():
        if best_recipe not in (row.first, row.second):
            continue
        if row.runs < 2:
            return None, "recipes are compared on at least two seeds that they share"
        other_recipe = row.second if row.first == best_recipe else row.first
        advantage = row.difference.value if row.first == best_recipe else -row.difference.value
        has_less_gain = row.holm < ALPHA and advantage > 0
        exceeds_max_drift = mean_drifts[other_recipe].high < -MAX_DRIFT
        if not has_less_gain and not exceeds_max_drift:
            tied_recipes.append(other_recipe)
    if tied_recipes:
        return None, f"{best_recipe} leads, but cannot be told from {' or '.join(tied_recipes)}"
    return best_recipe, ""
