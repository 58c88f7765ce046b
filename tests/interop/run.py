"""The groups of cases. run.sh starts this in isolation."""

import sys

import claude
import conformance
import library
import oauth
import proxy
import sdks
from harness import Group, main

GROUPS: dict[str, Group] = {
    "claude": claude.cases,
    "sdks": sdks.cases,
    "conformance": conformance.cases,
    "tower": library.tower_cases,
    "hosts": library.host_cases,
    "redis": library.redis_cases,
    "oauth": oauth.cases,
    "proxy": proxy.cases,
}

sys.exit(main(GROUPS))
