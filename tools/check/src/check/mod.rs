//! The check of one server: connects as a client of each revision would, and never calls a tool.
//!
//! Each attempt gets a process or a session of its own, one after another, since some servers
//! keep to the era of their first message and some cannot run twice at once.

mod catalog;
mod causes;
pub mod environment;
mod guards;
mod judge;
mod output_schema;
mod portability;
mod shape;
mod skills;
mod tools;

use std::time::{Duration, Instant};

use mcplet::json::Json;
use mcplet::wire::Revision;

use judge::Judge;
pub use judge::call_result;

use crate::client::{Client, Failure, ListEnd, PROBE_PATIENCE, Request, handshake_revision};
use crate::findings::{Findings, Stage};
use crate::link::{Loss, Target};
use crate::report::{Report, Session};
use crate::rules;
use crate::text::{excerpt, member, shown};

/// A revision that no server can speak.
const UNKNOWN_VERSION: &str = "2099-01-01";

/// Whom a check speaks for.
#[derive(Clone, Copy)]
pub enum Audience<'a> {
    /// Clients of every revision, however they start the server.
    Everyone,
    /// Today's clients, in a configuration that has this name for the server. Starting a server is
    /// most of a check's time, and this takes two starts.
    Configured(&'a str),
}

/// Checks a server. An error says why it could not be reached.
pub fn run(target: &Target, timeout: Duration, audience: Audience<'_>) -> Result<Report, String> {
    let findings = Findings::default();
    let mut check = Check {
        target,
        timeout,
        audience,
        findings: &findings,
        report: Report { is_http: matches!(target, Target::Url(_)), ..Report::default() },
        start_up: timeout,
        stuck: false,
        deaf: false,
        limit: None,
    };
    let is_for_everyone = matches!(audience, Audience::Everyone);

    // The handshake goes first: every server answers it somehow, which shows how long this one
    // takes to start, and so how long a silence after the probe must be to mean anything.
    findings.stage.set(Stage::Handshake);
    let newest = check.handshake(Revision::LATEST_HANDSHAKE.name);
    findings.stage.set(Stage::Aside);
    let repeats = newest.is_ok() && check.second_session();
    if repeats && is_for_everyone || matches!(newest, Err(Failure::Error(_))) {
        check.older_handshakes(newest.as_ref().err());
    }
    findings.stage.set(Stage::Probe);
    let modern = if check.deaf { newest.clone() } else { check.probe(repeats) };
    findings.stage.set(Stage::Aside);

    let mut failures = [newest.as_ref().err(), modern.as_ref().err(), check.limit.as_ref()];
    if let Some(limit) = failures.iter_mut().flatten().find(|failure| failure.is_limit()) {
        return Err(format!("{limit}, so the server was not judged"));
    }
    check.report.sessions.sort_by(|a, b| b.revision.name.cmp(a.revision.name));
    if let (Err(initialize), Err(probe), []) = (&newest, &modern, &*check.report.sessions) {
        check.no_opening(initialize, probe)?;
    } else if is_for_everyone {
        check.without_the_shell();
    }
    Ok(Report { findings: findings.take(), ..check.report })
}

struct Check<'a> {
    target: &'a Target,
    timeout: Duration,
    audience: Audience<'a>,
    findings: &'a Findings,
    report: Report,
    /// How long the server took to answer `initialize`; until it has, the timeout.
    start_up: Duration,
    /// Whether a list has run into the timeout, which is not worth waiting for in each revision.
    stuck: bool,
    /// Whether the first process answered neither opening, so that another need not be tried.
    deaf: bool,
    /// One of the checker's own limits, if it kept a current client's tool list from being read.
    limit: Option<Failure>,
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
        let is_first = self.findings.stage.get() == Stage::Handshake;
        client.is_provoking = [Revision::LATEST.name, UNKNOWN_VERSION].contains(&version);
        let opening = client.initialize(&Request::initialize(version)).outcome;
        match &opening {
            // It has had the whole timeout to start, so a short wait tells whether it is there.
            Err(failure) if failure.is_silence() && is_first => {
                let is_silent = client.probe(PROBE_PATIENCE).is_err_and(|probe| probe.is_silence());
                self.deaf = is_silent;
            }
            Err(Failure::Lost(_)) => {}
            _ => self.start_up = start.elapsed(),
        }
        let opening = opening?;
        if handshake_revision(opening.json()).is_none() {
            let given = shown(opening.json().get("protocolVersion"));
            let seen = format!("initialize for {version}: protocolVersion is {given}");
            self.findings.add(&rules::INITIALIZE_VERSION, seen);
        } else if !self.speaks(client.revision) && !self.stuck {
            let is_first_session = self.report.sessions.is_empty();
            guards::initialized(&mut client, self.findings);
            self.list(&mut client, opening.json(), start);
            if is_first_session {
                guards::stream(&mut client, self.findings);
            }
        }
        Ok(())
    }

    /// Whether the handshake works again. On stdio it does, since each has a new process.
    fn second_session(&mut self) -> bool {
        if !self.report.is_http {
            return true;
        }
        match self.handshake(Revision::LATEST_HANDSHAKE.name) {
            Ok(()) => self.origin(Revision::LATEST_HANDSHAKE),
            Err(failure) if failure.is_limit() => return false,
            Err(failure) => {
                let seen = format!("a second initialize: {failure}");
                self.findings.add(&rules::SINGLE_SESSION, seen);
                return false;
            }
        }
        true
    }

    fn origin(&self, revision: &Revision) {
        if self.report.is_http {
            guards::origin(|| self.connect(), self.findings, revision);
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
        let patience = PROBE_PATIENCE + 2 * self.start_up;
        let failure = match client.probe(patience) {
            Ok(opening) => {
                if self.list(&mut client, opening.json(), start) {
                    guards::refusals(&mut client, self.findings);
                }
                self.origin(client.revision);
                return Ok(());
            }
            Err(failure) if !shakes_hands || failure.is_limit() => return Err(failure),
            Err(failure) => failure,
        };
        let fallback = client.initialize(&Request::initialize(Revision::LATEST_HANDSHAKE.name));
        if client.answered_late && patience < self.timeout {
            // This start was slower than the first, as on a busy machine: the wait was too short.
            drop(client);
            self.start_up = self.timeout;
            return self.probe(shakes_hands);
        }
        self.judge_fallback(&failure, fallback.outcome.err());
        Err(failure)
    }

    fn judge_fallback(&self, probe: &Failure, initialize: Option<Failure>) {
        let seen = format!("server/discover: {probe}");
        if probe.is_silence() {
            self.findings.add(&rules::PROBE_SILENCE, seen.lines().take(1).collect());
        }
        let Some(failure) = initialize.filter(|failure| !failure.is_limit()) else { return };
        let after = format!("initialize after server/discover: {failure}");
        match (probe, &failure) {
            (Failure::Lost(Loss::Closed(_)), Failure::Lost(Loss::Closed(_))) => {
                self.findings.add(&rules::PROBE_EXIT, seen);
            }
            (_, Failure::Lost(Loss::Closed(_) | Loss::Unreachable(_))) => {
                self.findings.add(&rules::PROBE_EXIT, after);
            }
            _ => self.findings.add(&rules::PROBE_SPOILS, after),
        }
    }

    /// Lists the tools, judges the session and records it. Returns whether the server still answers.
    fn list(&mut self, client: &mut Client<'_>, opening: Json<'_>, start: Instant) -> bool {
        let (listing, revision) = (client.list_tools(), client.revision);
        let (time, stage) = (start.elapsed(), self.findings.stage.get());
        let failure = match &listing.end {
            ListEnd::Failed(failure) => Some(failure),
            _ => None,
        };
        if failure.is_some_and(Failure::is_limit) {
            self.stuck = true;
            self.limit = self.limit.take().or(failure.filter(|_| stage != Stage::Aside).cloned());
            return false;
        }
        self.stuck = failure.is_some_and(Failure::is_silence);
        let answers = !matches!(failure, Some(Failure::Lost(_)));

        let judge = Judge { findings: self.findings, revision, is_http: client.is_http(), opening };
        let [name, version] = ["name", "version"]
            .map(|key| judge.identity().map(|identity| member(identity, key)).unwrap_or_default());
        judge.opening();
        match self.audience {
            Audience::Configured(name) => judge.tool_list(&listing, name),
            // Users name a server as they like, but its own name is the likely choice.
            Audience::Everyone => judge.tool_list(&listing, &name),
        }
        if judge.identity().is_some() {
            self.report.server = Some((excerpt(&name), excerpt(&version)));
        }
        let tools = listing.entries().map(|tool| member(tool, "name")).collect();
        let mut session = Session { revision, stage, tools, time, others: Vec::new() };
        if answers && stage != Stage::Aside {
            session.others = self.findings.aside(|| catalog::check(client, &judge));
        }
        self.report.sessions.push(session);
        answers
    }

    /// Starts a working server once more, with only the variables that every client passes.
    fn without_the_shell(&self) {
        let mut sessions = self.report.sessions.iter().rev();
        if let Target::Command(launch) = self.target
            && let Some(session) = sessions.find(|session| session.stage != Stage::Aside)
            && !session.tools.is_empty()
            && let Some(seen) =
                environment::lacking_under_an_sdk(launch, session.tools.len(), self.timeout)
        {
            self.findings.add(&rules::SHELL_VARIABLE, seen);
        }
    }

    /// Tells a server that is there and broken, which is a fault, from one that was never reached.
    fn no_opening(&self, initialize: &Failure, probe: &Failure) -> Result<(), String> {
        let is_unanswered = matches!(initialize, Failure::Lost(Loss::Silent(..) | Loss::Closed(_)));
        let framing = match initialize {
            Failure::Framed => Some(format!("initialize: {initialize}")),
            _ if is_unanswered && causes::wants_content_length(self.target, self.timeout) => {
                Some("initialize is answered only when a Content-Length header comes first".into())
            }
            _ => None,
        };
        if let Some(seen) = framing {
            self.findings.add(&rules::CONTENT_LENGTH_FRAMING, seen);
            return Ok(());
        }
        if let Target::Url(endpoint) = self.target
            && let Some(cause) = causes::of_http_failure(endpoint, initialize, self.timeout)
        {
            return Err(format!("{cause}\n  initialize: {initialize}"));
        }

        let noise = self.findings.first(&rules::STDOUT_NOISE);
        let garbled = noise.is_some() || self.findings.first(&rules::WRONG_ID).is_some();
        let answered = |failure: &Failure| {
            matches!(failure, Failure::Error(_)) || failure.is_silence() && garbled
        };
        if !answered(initialize) && !answered(probe) {
            let noise = noise.map(|noise| format!("\n  {noise}")).unwrap_or_default();
            return Err(format!("{initialize}{noise}"));
        }
        self.findings.add(&rules::NO_OPENING, format!("initialize: {initialize}"));
        if !self.deaf {
            self.findings.add(&rules::NO_OPENING, format!("server/discover: {probe}"));
        }
        Ok(())
    }
}
