"""Runs the checker's groups of cases. run.sh starts this in isolation."""

import sys

import confirm
import own
import servers
from harness import main

sys.exit(main({"confirm": confirm.cases, "servers": servers.cases, "own": own.cases}))
