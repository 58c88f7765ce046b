//! The check: connects as a client of each revision would, and never calls a tool.
//!
//! Each attempt gets a process or a session of its own, one after another, since some servers
//! keep to the era of their first message and some cannot run twice at once.

mod guards;
mod results;
mod shape;

use std::time::{Duration, Instant};

use mcplet::json::Json;
use mcplet::wire::Revision;

use results::Judge;
pub use results::call_result;

use crate::client::{Client, Failure, ListEnd, PROBE_PATIENCE, Request, handshake_revision};
use crate::findings::Findings;
use crate::link::{Loss, Target};
use crate::report::{Report, Session};
use crate::rules;
use crate::text::{excerpt, member, shown};

/// A revision that no server can speak.
const UNKNOWN_VERSION: &str = "2099-01-01";

/// Checks a server. An error says why it could not be reached.
pub fn run(target: &Target, timeout: Duration) -> Result<Report, String> {
    let findings = Findings::default();
    let report = Report::default();
    let mut check =
        Check { target, timeout, findings: &findings, report, start_up: timeout, stuck: false };

    // The handshake goes first: every server answers it somehow, which shows how long this one
    // takes to start, and so how long a silence after the probe must be to mean anything.
    let newest = check.handshake(Revision::LATEST_HANDSHAKE.name);
    let repeats = newest.is_ok() && check.second_session();
    if repeats || matches!(newest, Err(Failure::Error(_))) {
        check.older_handshakes(newest.as_ref().err());
    }
    let modern = check.probe(repeats);
    if let (Err(initialize), Err(probe), []) = (&newest, &modern, &*check.report.sessions) {
        no_opening(&findings, initialize, probe)?;
    }
    check.report.sessions.sort_by(|a, b| b.revision.name.cmp(a.revision.name));
    Ok(Report { findings: findings.take(), ..check.report })
}

/// Tells a server that is there and broken, which is a fault, from one that was never reached.
fn no_opening(findings: &Findings, initialize: &Failure, probe: &Failure) -> Result<(), String> {
    let noise = findings.first(&rules::STDOUT_NOISE);
    let garbled = noise.is_some() || findings.first(&rules::WRONG_ID).is_some();
    let answered = |failure: &Failure| match failure {
        Failure::Error(_) | Failure::Lost(Loss::TooLong) => true,
        _ => failure.is_silence() && garbled,
    };
    if !answered(initialize) && !answered(probe) {
        let noise = noise.map(|noise| format!("\n  {noise}")).unwrap_or_default();
        return Err(format!("{initialize}{noise}"));
    }
    findings.add(&rules::NO_OPENING, format!("initialize: {initialize}"));
    findings.add(&rules::NO_OPENING, format!("server/discover: {probe}"));
    Ok(())
}

struct Check<'a> {
    target: &'a Target,
    timeout: Duration,
    findings: &'a Findings,
    report: Report,
    /// How long the server took to answer `initialize`; until it has, the timeout.
    start_up: Duration,
    /// Whether a list has run into the timeout, which is not worth waiting for in each revision.
    stuck: bool,
}

impl<'a> Check<'a> {
    fn connect(&self) -> Result<Client<'a>, Loss> {
        Client::open(self.target, self.timeout, self.findings)
    }

    fn speaks(&self, revision: &Revision) -> bool {
        self.report.sessions.iter().any(|session| session.revision == revision)
    }

    /// Asks for `version`, and lists the tools if that opens a revision not yet seen.
    fn handshake(&mut self, version: &str) -> Result<(), Failure> {
        let (start, mut client) = (Instant::now(), self.connect()?);
        let opening = client.initialize(&Request::initialize(version)).outcome;
        if !matches!(opening, Err(Failure::Lost(_))) {
            self.start_up = start.elapsed();
        }
        let opening = opening?;
        let first = self.report.sessions.is_empty();
        if handshake_revision(opening.json()).is_none() {
            let given = shown(opening.json().get("protocolVersion"));
            let seen = format!("initialize for {version}: protocolVersion is {given}");
            self.findings.add(&rules::INITIALIZE_VERSION, seen);
        } else if !self.speaks(client.revision) && !self.stuck {
            guards::initialized(&mut client, self.findings);
            self.list(&mut client, opening.json(), start);
            if first {
                guards::stream(&mut client, self.findings);
            }
        }
        Ok(())
    }

    /// Whether the handshake works again. On stdio it does, since each has a new process.
    fn second_session(&mut self) -> bool {
        if matches!(self.target, Target::Command(_)) {
            return true;
        }
        if let Err(failure) = self.handshake(Revision::LATEST_HANDSHAKE.name) {
            self.findings.add(&rules::SINGLE_SESSION, format!("a second initialize: {failure}"));
            return false;
        }
        self.origin(Revision::LATEST_HANDSHAKE);
        true
    }

    fn origin(&self, revision: &Revision) {
        if matches!(self.target, Target::Url(_))
            && let Ok(client) = self.connect()
        {
            guards::origin(client, self.findings, revision);
        }
    }

    /// Tries the remaining handshake revisions, then two versions that must not be echoed.
    fn older_handshakes(&mut self, newest_refusal: Option<&Failure>) {
        let older =
            Revision::ALL.iter().filter(|revision| revision.name < Revision::LATEST_HANDSHAKE.name);
        let versions = older.map(|revision| revision.name);
        for version in versions.chain([Revision::LATEST.name, UNKNOWN_VERSION]) {
            // A server may refuse any of these. One that is silent would only be so again.
            if self.handshake(version).is_err_and(|failure| failure.is_silence()) {
                break;
            }
        }
        if let (Some(refusal), Some(session)) = (newest_refusal, self.report.sessions.first()) {
            let (asked, spoken) = (Revision::LATEST_HANDSHAKE.name, session.revision.name);
            let seen = format!("{spoken} is spoken, but initialize for {asked} got {refusal}");
            self.findings.add(&rules::NO_NEGOTIATION, seen);
        }
    }

    /// Opens as a client of 2026-07-28. If the server `shakes_hands`, the fallback must work.
    fn probe(&mut self, shakes_hands: bool) -> Result<(), Failure> {
        let (start, mut client) = (Instant::now(), self.connect()?);
        match client.probe(PROBE_PATIENCE + 2 * self.start_up) {
            Ok(opening) => {
                if self.list(&mut client, opening.json(), start) {
                    guards::refusals(&mut client, self.findings);
                }
                self.origin(client.revision);
                Ok(())
            }
            Err(failure) => {
                if shakes_hands {
                    self.fall_back(&mut client, &failure);
                }
                Err(failure)
            }
        }
    }

    fn fall_back(&self, client: &mut Client<'_>, probe: &Failure) {
        let seen = format!("server/discover: {probe}");
        if probe.is_silence() {
            self.findings.add(&rules::PROBE_SILENCE, seen.clone());
        }
        match client.initialize(&Request::initialize(Revision::LATEST_HANDSHAKE.name)).outcome {
            Ok(_) => {}
            Err(Failure::Lost(Loss::Closed(_)))
                if matches!(probe, Failure::Lost(Loss::Closed(_))) =>
            {
                self.findings.add(&rules::PROBE_EXIT, seen);
            }
            Err(failure) => {
                let rule = match failure {
                    Failure::Lost(Loss::Closed(_) | Loss::Unreachable(_)) => &rules::PROBE_EXIT,
                    _ => &rules::PROBE_SPOILS,
                };
                self.findings.add(rule, format!("initialize after server/discover: {failure}"));
            }
        }
    }

    /// Lists the tools, judges the session and records it. Returns whether the server still answers.
    fn list(&mut self, client: &mut Client<'_>, opening: Json<'_>, start: Instant) -> bool {
        let (listing, revision) = (client.list(), client.revision);
        let time = start.elapsed();
        let judge = Judge { findings: self.findings, revision, http: client.is_http(), opening };
        judge.opening();
        judge.listing(&listing);
        if let Some(identity) = judge.identity() {
            let text = |key| excerpt(&member(identity, key));
            self.report.server = Some((text("name"), text("version")));
        }
        let tools = listing.tools().map(|tool| member(tool, "name")).collect();
        self.report.sessions.push(Session { revision, tools, time });
        self.stuck = matches!(&listing.end, ListEnd::Failed(failure) if failure.is_silence());
        !matches!(listing.end, ListEnd::Failed(Failure::Lost(_)))
    }
}
