"""The groups of cases. run.sh starts this in isolation."""

import sys

import claude
import conformance
import library
import oauth
import oidc
import proxy
import sdks
import served_skills
import terminal
from harness import Group, main

GROUPS: dict[str, Group] = {
    "claude": claude.cases,
    "terminal": terminal.cases,
    "sdks": sdks.cases,
    "skills": served_skills.cases,
    "conformance": conformance.cases,
    "tower": library.tower_cases,
    "hosts": library.host_cases,
    "redis": library.redis_cases,
    "oauth": oauth.cases,
    "oidc": oidc.cases,
    "proxy": proxy.cases,
}

sys.exit(main(GROUPS))
