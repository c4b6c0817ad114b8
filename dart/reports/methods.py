"""The methods section of a study's report, with this run's settings and versions."""

from importlib.metadata import version
from typing import Any

from dart.outcomes.discrimination import CROSS_VALIDATION_VARIANCE
from dart.outcomes.search import INNER_FOLDS

_REFERENCES = (
    "References. Engelmann et al. (2022), Deep Approximation of Retinal Traits (DART). "
    "Coronado et al. (2021), vasculature embeddings for stroke. Stosic and Stosic (2006), "
    "multifractal analysis of retinal vessels. Ke et al. (2017), LightGBM. "
    "Akiba et al. (2019), Optuna."
)


def methods(metrics: dict[str, Any], made: dict[str, Any]) -> list[str]:
    weights = ", ".join(f"{model} {digest[:12]}" for model, digest in metrics["weights"].items())
    features = (
        f"The analysis used dart {metrics['dart']} (weights: {weights or 'not recorded'}). It "
        "estimates vessel traits after Engelmann et al. (2022), among them the sandbox fractal "
        "dimension (Stosic and Stosic, 2006), and embeddings after Coronado et al. (2021)."
    )
    overlap = f", times {CROSS_VALIDATION_VARIANCE} for the overlap between training folds"
    statistics = (
        "Intervals are normal, with the variance from 1,000 resamples of matched sets"
        + overlap * (metrics["method"]["recipe"] != "external")
        + ". Odds ratios are from conditional logistic regression on the mean of both eyes, per SD "
        "in this cohort, with no correction for the number of traits."
    )
    sentences = _cohort(made), features, _classifier(metrics), statistics
    return [" ".join(filter(None, sentences)), _REFERENCES]


def _cohort(made: dict[str, Any]) -> str:
    if not made:
        return ""
    settings = made["settings"]
    stroke = "stroke (ICD-10 I60, I61, I63 or I64, or a derived stroke date)"
    cases = {
        "past": f"a {stroke} by the photograph's date",
        "future": f"a first {stroke} after the photograph",
    }
    outcome = f"the outcome {settings['case']}" if settings["case"] else cases[settings["when"]]
    ages = " aged {} to {}".format(*settings["age"]) if settings["age"] else ""
    return (
        f"Cases were participants{ages} with {outcome}. Each was matched without replacement to "
        f"up to {settings['ratio']} nearest controls on {', '.join(made['matched_on'])}: exactly "
        f"on any of sex, visit and centre, and within {settings['caliper']:g} years on age."
        + " Only photographs that passed the quality gate were used."
        * settings["good_only"]
    )


def _classifier(metrics: dict[str, Any]) -> str:
    method = metrics["method"]
    if method["recipe"] == "external":
        return "A fixed classifier was applied, whose training data held none of these people."
    trees = f"LightGBM {version('lightgbm')} (Ke et al., 2017)"
    shared = (
        f"All feature sets shared {method['folds']} folds of whole matched sets, and every score "
        "is out of fold."
    )
    if method["recipe"] == "tuned":
        return (
            f"{shared} Within each training fold, Optuna {version('optuna')} (Akiba et al., 2019) "
            f"chose the settings of {trees} and the joining of the eyes in {method['trials']} "
            f"trials, by log loss over {INNER_FOLDS} inner folds."
        )
    networks = (
        " CNN features, averaged over the eyes, went to two hidden layers of 1,024 units, in five "
        "unions of those folds."
    )
    return (
        f"{shared} The eyes' features were multiplied, and {trees} was trained at a rate of 0.05 "
        "with 21 leaves, until 30 rounds brought no gain on sets held out from the training fold."
        + networks
        * any("timm:" in name for name in metrics["features"])
    )
