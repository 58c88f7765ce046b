"""Runs the checker's groups of cases. run.sh starts this in isolation."""

import sys

import configs
import confirm
import own
import schemas
import servers
import verdicts
from harness import main

GROUPS = [confirm, verdicts, schemas, configs, servers, own]

sys.exit(main({group.__name__: group.cases for group in GROUPS}))
