"""One typed settings class per command. Flags, job files and Python arguments all fill it."""

from dart.settings import cohort, models, scoring, study

# Each command's workflow is `run` in the module dart.workflows.<its words, joined by _>.
COMMANDS = scoring.COMMANDS | models.COMMANDS | cohort.COMMANDS | study.COMMANDS
