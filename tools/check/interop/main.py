"""Runs the checker's groups of cases. run.sh starts this in isolation."""

import sys

from harness import main

import confirm
import own
import servers

sys.exit(main({"confirm": confirm.cases, "servers": servers.cases, "own": own.cases}))
