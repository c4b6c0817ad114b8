"""`dart tune` and `dart.tune`: a cohort and its scores to a classifier and a report."""

import json
import logging
from hashlib import sha256
from typing import Any

import numpy as np

from dart.errors import InputError
from dart.metrics import logistic
from dart.models import folder as model_folder
from dart.outcomes import classifier, features, validation
from dart.outcomes.features import CONTROLS, Features
from dart.outcomes.folds import assign
from dart.outcomes.search import Problem, Search
from dart.outcomes.validation import Member
from dart.settings.study import Tune
from dart.storage import files, lock
from dart.tables.table import read_table
from dart.workflows import evaluation, study
from dart.workflows.in_memory import as_files
from dart.workflows.progress import progress

log = logging.getLogger(__name__)
_SEARCH, _RUN = "search", "run.json"
_WORTH_RAY = 5e8  # feature values times trials: some minutes of one core


def tune(cohort: Any, scores: Any, out: Any, **options: Any) -> dict[str, Any]:
    """Do as `dart tune` does, and give what it writes to metrics.json.

    `cohort` and `scores` are paths, Arrow tables or data frames.
    """
    with as_files({"cohort": cohort, "scores": scores, "out": out, **options}) as values:
        return _tune(Tune.parse(values))


def run(settings: Tune) -> str:
    return study.summary(_tune(settings), settings)


def _tune(settings: Tune) -> dict[str, Any]:
    data, out = study.Data(settings), files.absolute(settings.out)
    cohort, cases = data.cohort, int(data.cohort.is_case.sum())
    if cases < validation.FEWEST_CASES:
        raise InputError(
            f"too few cases: {cohort.path} has {cases} with scores and controls, and "
            f"cross-validation needs {validation.FEWEST_CASES}"
        )
    default = "embedding+traits" if "embedding" in data.scores else "traits"
    names = list(dict.fromkeys([*(settings.features or [default]), *CONTROLS]))
    blocks = {
        b: features.describe(b, data.scores, cohort.covariates)
        for n in names
        for b in features.blocks_of(n)
    }
    built = {
        b: features.build(b, one, data.scores, data.rows, cohort.covariates)
        for b, one in blocks.items()
    }
    sets = {
        name: Features.side_by_side([built[b] for b in features.blocks_of(name)]) for name in names
    }
    folds = assign(cohort.sets, min(cases, validation.FOLDS[settings.recipe]), settings.seed)
    problem = Problem(sets, cohort.is_case, cohort.sets, folds, settings.seed)
    weights = _weights(blocks, settings)

    with lock.holding(files.join(out, _SEARCH), out):
        _claim(out, problem, data, settings)
        members = _fit(problem, out, settings)
        kept = files.join(out, classifier.FOLDER)
        files.remove_folder(kept)
        for name, model in weights.items():
            model_folder.save(files.join(kept, "weights", name), model)
        classifier.save(kept, members, blocks, cohort.participants)
        scores = {n: logistic(validation.out_of_fold(members[n], sets[n], folds)) for n in names}
        method = {"recipe": settings.recipe, "folds": int(folds.max() + 1)}
        method |= {"trials": settings.trials} if settings.recipe == "tuned" else {}
        importance = {name: validation.importance(members[name], sets[name]) for name in names}
        return study.publish(
            data, scores, folds, {"method": method, "importance": importance}, settings
        )


def _weights(blocks: dict[str, Any], settings: Tune) -> dict[str, model_folder.Model]:
    """The model folders behind the features, by the names that they are kept under."""
    needed = {
        digest: block
        for block, one in blocks.items()
        for digest in one.get("weights", {}).values()
        if digest and not block.startswith("timm:")
    }
    at_hand = [
        model_folder.load_kind("traits"),
        model_folder.load_kind("vessels"),
        *map(model_folder.load, settings.model),
    ]
    kept: dict[str, model_folder.Model] = {}
    for model in at_hand:
        if needed.pop(model.hash, None):
            kind = model.card.kind
            kept[f"{kind}_{model.hash[:8]}" if kind in kept else kind] = model
    for digest, block in needed.items():
        log.warning(
            "The weights behind %s (%s) are not at hand: name them with --model to keep a copy.",
            block,
            digest[:12],
        )
    return kept


def _claim(out: str, problem: Problem, data: study.Data, settings: Tune) -> None:
    """Resume a run of the same data and options, and replace any other only when told to."""
    options = [list(problem.features), settings.recipe, settings.trials, settings.seed]
    digest = sha256(repr(data.cohort.participants.tolist()).encode())
    for values in (
        problem.is_case,
        problem.sets,
        *(v for one in problem.features.values() for v in one.joined.values()),
    ):
        digest.update(np.ascontiguousarray(values).data)
    record, path = {"options": options, "data": digest.hexdigest()}, files.join(out, _SEARCH, _RUN)
    earlier = json.loads(files.read(path)) if files.exists(path) else None
    if earlier == record:
        return
    predictions = files.join(out, study.PREDICTIONS)
    # Results that hold a withdrawn participant must go in any case.
    is_void = bool(
        earlier and earlier["options"] == options and data.withdrawn and files.exists(predictions)
    ) and any(
        person in data.withdrawn
        for person in read_table(predictions, "participant").text("participant")
    )
    kept = files.join(out, classifier.FOLDER)
    if not (settings.overwrite or is_void) and (
        earlier or evaluation.holds(out, study.RESULTS) or any(files.walk(kept))
    ):
        raise InputError(
            f"{out} holds a run with other data or options: "
            "choose another folder, or pass --overwrite"
        )
    trials = files.join(out, _SEARCH, "trials")
    files.remove_folder(trials)
    files.write_json(path, record)


def _fit(problem: Problem, out: str, settings: Tune) -> dict[str, list[Member]]:
    if settings.recipe == "paper":
        return {name: validation.paper(problem, name) for name in problem.features}
    searches = {
        name: [
            Search(
                name,
                fold,
                settings.trials,
                settings.seed,
                files.join(out, _SEARCH, "trials", f"{number}_{fold}.json"),
            )
            for fold in range(problem.folds.max() + 1)
        ]
        for number, name in enumerate(problem.features)
    }
    every = [search for own in searches.values() for search in own]
    work = sum(
        s.left * problem.features[name].joined["mean"].size
        for name, own in searches.items()
        for s in own
    )
    address = settings.address(worth_starting=work >= _WORTH_RAY)
    with progress(sum(search.left for search in every), "trials") as advance:
        if address and work:
            from dart.distributed.search import search_on_ray

            search_on_ray(problem, every, advance, address)
        else:
            validation.search_here(problem, every, advance)
    return {name: validation.tuned(problem, own) for name, own in searches.items()}
