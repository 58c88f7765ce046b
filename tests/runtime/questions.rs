//! Questions before a body, with one body for both eras.

use serde_json::{Value, json};

use crate::check::{check, each, error, failure, structured, text};
use crate::peer::{LEGACY, MODERN, Peer, REVISIONS, accept, everywhere, http, modes, stdio};
use crate::support::process::example;

fn answer_with(peer: &mut Peer, answer: Value) {
    peer.answer = Box::new(move |_| answer.clone());
}

#[test]
fn a_confirmation_is_asked_once_and_the_body_runs_once() {
    let form =
        json!({"type": "object", "properties": {"confirm": {"type": "boolean", "default": null}}});
    let question = json!({"method": "elicitation/create", "params": {"message": "Restart web?", "requestedSchema": form}});
    for mode in modes(&REVISIONS[..3]) {
        let mut peer = mode.fixture();
        check(&peer.call("restart", json!({"name": "web"})), text("restarted*"));
        check(&json!(peer.questions), json!([question]));
        assert_eq!(peer.counts(), json!({"restart web": 1}));
    }
}

#[test]
fn bad_arguments_are_refused_before_anything_is_asked() {
    for mode in everywhere() {
        let mut peer = mode.fixture();
        check(&peer.call("restart", json!({})), failure("*`name` is missing*"));
        let forged = json!({"name": "web", "sure": {"confirm": true}});
        check(&peer.call("restart", forged), failure("*`sure` is not a known key*"));
        assert!(peer.questions.is_empty());
    }
}

#[test]
fn only_a_client_that_declares_forms_is_asked() {
    for mode in everywhere() {
        for (capabilities, expected) in [
            (json!({"elicitation": {}}), text("restart of web queued")),
            (json!({"elicitation": {"form": {}}}), text("restart of web queued")),
            (json!({"elicitation": {"url": {}}}), error(-32021, "*did not run*")),
            (json!({"elicitation": null}), error(-32021, "*did not run*")),
            (json!({}), error(-32021, "*did not run*")),
        ] {
            let mut peer = mode.declaring(&mut example("demo"), capabilities);
            check(&peer.call("restart_service", json!({"name": "web"})), expected);
        }
    }
}

#[test]
fn a_revision_is_never_sent_a_question_that_it_lacks() {
    for (revision, tool) in [
        ("2025-03-26", "register"),
        ("2024-11-05", "register"),
        ("2025-06-18", "visit"),
        ("2025-06-18", "choose"),
    ] {
        let mut peer = stdio(revision).fixture();
        check(&peer.call(tool, json!({})), error(-32021, "*did not run*"));
        assert!(peer.questions.is_empty());
    }
}

#[test]
fn nothing_but_a_yes_is_consent() {
    let unseen = "*may not have seen it*";
    for mode in everywhere() {
        let (mut fixture, mut demo) = (mode.fixture(), mode.demo());
        for (answer, words) in [
            (json!({"action": "decline"}), unseen),
            (json!({"action": "decline", "content": {"confirm": true}}), unseen),
            (json!({"action": "cancel"}), unseen),
            (json!({"action": "accept"}), "*did not confirm*"),
            (accept(json!({"confirm": false})), "*did not confirm*"),
            (accept(json!({"confirm": "true"})), "*did not confirm*"),
            (accept(json!({"confirm": 1})), "*did not confirm*"),
            (accept(json!({"Confirm": true})), "*did not confirm*"),
        ] {
            answer_with(&mut fixture, answer.clone());
            check(&fixture.call("restart", json!({"name": "web"})), failure(words));
            answer_with(&mut demo, answer);
            let mut expected = vec!["restart of web cancelled"];
            expected.extend((words == unseen).then_some(unseen));
            let reply = demo.call("restart_service", json!({"name": "web"}));
            check(&each(&reply["result"]["content"], "text"), json!(expected));
        }
        for answer in
            [json!({"content": {"confirm": true}}), json!({"action": "ACCEPT"}), json!(true)]
        {
            answer_with(&mut fixture, answer);
            check(&fixture.call("restart", json!({"name": "web"})), error(-32602, "*`action`*"));
        }
        assert_eq!(fixture.counts(), json!({}));
    }
}

#[test]
fn an_answer_without_its_state_counts_only_where_running_twice_is_harmless() {
    let answers = json!({"sure": accept(json!({"confirm": true}))});
    let again = json!({"result": {"resultType": "input_required", "inputRequests": {"sure": {}}}});
    for mode in modes(&[MODERN]) {
        let mut peer = mode.fixture();
        let params =
            json!({"name": "restart", "arguments": {"name": "web"}, "inputResponses": answers});
        let request = peer.message("tools/call", params);
        check(&peer.exchange(&request), again.clone());

        let mut unanswered = peer.begin("restart", json!({"name": "web"}));
        unanswered["params"]["inputResponses"] = json!({"other": answers["sure"]});
        check(&peer.exchange(&unanswered), again.clone());
        assert_eq!(peer.counts(), json!({}));

        let request =
            peer.message("prompts/get", json!({"name": "greet", "inputResponses": answers}));
        check(&peer.exchange(&request), json!({"result": {"resultType": "complete"}}));
    }
}

#[test]
fn a_form_describes_each_type_of_field_as_its_revision_does() {
    for revision in &REVISIONS[..3] {
        let mut peer = stdio(revision).fixture();
        peer.call("register", json!({}));
        let colour = match *revision {
            "2025-06-18" => {
                json!({"type": "string", "enum": ["red", "blue"], "enumNames": ["Bright red", "blue"]})
            }
            _ => {
                json!({"type": "string", "oneOf": [{"const": "red", "title": "Bright red"}, {"const": "blue", "title": "blue"}]})
            }
        };
        let expected = json!({"type": "object", "required": ["email"], "properties": {
            "email": {"type": "string", "title": "Address", "description": "Where to write.",
                "format": "email", "minLength": 3, "maxLength": 40},
            "age": {"type": "integer", "default": 30, "minimum": 18, "maximum": 150},
            "height": {"type": "number", "default": 1.5},
            "isPublic": {"type": "boolean", "default": true},
            "size": {"type": "string", "enum": ["small", "extra_large"], "default": "small"},
            "colour": colour,
        }});
        assert_eq!(peer.questions[0]["params"]["requestedSchema"], expected);
    }
}

#[test]
fn a_forms_answer_is_checked_and_given_its_defaults() {
    let whole = json!({"email": "a@b.test", "age": 41, "height": 2, "isPublic": false, "size": "extra_large", "colour": "red"});
    let defaults =
        json!({"age": 30, "height": 1.5, "isPublic": true, "size": "small", "colour": null});
    let choices = json!({"sizes": ["small"], "colours": ["blue", "red"]});
    for mode in everywhere() {
        let mut peer = mode.fixture();
        for (tool, content, expected) in [
            ("register", whole.clone(), structured(whole.clone())),
            ("register", json!({"email": "a@b.test", "extra": 1}), structured(defaults.clone())),
            (
                "register",
                json!({"email": "a@b.test", "age": 17}),
                failure("*`age` takes an integer from 18 to 150*"),
            ),
            ("register", json!({}), failure("*`email` is missing*")),
            ("choose", choices.clone(), structured(choices.clone())),
            (
                "choose",
                json!({"sizes": [], "colours": []}),
                failure("*`sizes` takes an array of 1 to 2 items*"),
            ),
        ] {
            answer_with(&mut peer, accept(content));
            check(&peer.call(tool, json!({})), expected);
        }
        check(
            &peer.questions.pop().unwrap()["params"]["requestedSchema"]["properties"],
            json!({
                "sizes": {"type": "array", "minItems": 1, "maxItems": 2, "items": {"enum": ["small", "extra_large"]}},
                "colours": {"type": "array", "items": {"anyOf": [{"const": "red", "title": "Bright red"}, {"const": "blue"}]}},
            }),
        );
    }
}

#[test]
fn a_user_can_be_sent_to_a_page() {
    for mode in everywhere() {
        let mut peer = mode.fixture();
        for (action, outcome) in
            [("accept", "Ok(())"), ("decline", "Err(Declined)"), ("cancel", "Err(Dismissed)")]
        {
            answer_with(&mut peer, json!({"action": action}));
            check(&peer.call("visit", json!({})), text(outcome));
        }
        let id = (!mode.is_modern()).then_some("*");
        let params = json!({"mode": "url", "message": "Sign in.", "url": "https://fixture.test/in", "elicitationId": id});
        check(&peer.questions[0]["params"], params);

        let mut peer = mode.declaring(&mut example("fixture"), json!({"elicitation": {}}));
        let required = json!({"requiredCapabilities": {"elicitation": {"url": {}}}});
        check(&peer.call("visit", json!({})), json!({"error": {"code": -32021, "data": required}}));
    }
}

#[test]
fn a_form_a_sample_and_the_roots_share_a_round() {
    let sampling = json!({"messages": [{"role": "user", "content": {"type": "text", "text": "Capital?"}}],
        "maxTokens": 9, "systemPrompt": "Be brief."});
    let expected = json!([
        {"method": "sampling/createMessage", "params": sampling},
        {"method": "roots/list"},
        {"method": "elicitation/create"},
    ]);
    for mode in everywhere() {
        let mut peer = mode.fixture();
        if mode.is_modern() {
            let retry = peer.begin("at_once", json!({}));
            check(&json!(peer.questions), expected.clone());
            peer.send(retry);
        } else {
            let request = peer.call_message("at_once", json!({}));
            peer.send(request);
            let questions = [(); 3].map(|()| peer.receive());
            check(&json!(questions), expected.clone());
            for question in questions.iter().rev() {
                let result = crate::peer::agree(question);
                peer.send(json!({"jsonrpc": "2.0", "id": question["id"], "result": result}));
            }
        }
        check(&peer.receive(), text("Paris by m1 in file:///work; asked: true"));
    }
}

#[test]
fn a_pre_step_can_test_what_the_client_takes() {
    for mode in everywhere() {
        let mut peer =
            mode.declaring(&mut example("fixture"), json!({"sampling": {}, "roots": {}}));
        check(&peer.call("adapt", json!({})), text("[Sampling, Roots]"));
        check(&peer.call("at_once", json!({})), text("*asked: false"));

        let mut peer = mode
            .declaring(&mut example("fixture"), json!({"elicitation": {"url": {}}, "roots": {}}));
        check(&peer.call("adapt", json!({})), text("[Url, Roots]"));
        check(&peer.call("at_once", json!({})), error(-32021, "*sampling*"));
        assert!(peer.questions.is_empty());
    }
}

#[test]
fn a_call_may_take_eight_rounds_and_no_more() {
    for mode in everywhere() {
        let mut peer = mode.fixture();
        check(&peer.call("in_turn", json!({"rounds": 8})), json!({"result": {"content": []}}));
        let asked: Vec<_> =
            (1..=8).map(|step| json!({"params": {"message": format!("Step {step}?")}})).collect();
        check(&json!(peer.questions), json!(asked));
        check(&peer.call("in_turn", json!({"rounds": 9})), failure("*--limit rounds=8*"));
        assert_eq!(peer.counts(), json!({"8 rounds": 1}));
    }
}

#[test]
fn a_later_question_cannot_be_answered_before_it_is_asked() {
    let mut peer = stdio(MODERN).fixture();
    let mut retry = peer.begin("in_turn", json!({"rounds": 2}));
    retry["params"]["inputResponses"]["step2"] = accept(json!({"confirm": true}));
    check(
        &peer.exchange(&retry),
        json!({"result": {"inputRequests": {"step1": null, "step2": {}}}}),
    );
}

#[test]
fn prompts_and_resources_ask_too_and_what_was_asked_for_is_not_cached() {
    for mode in everywhere() {
        let mut peer = mode.fixture();
        let greeting = peer.request("prompts/get", json!({"name": "greet"}));
        check(&greeting["result"]["messages"], json!([{"content": {"text": "Hello."}}]));
        let diary = peer.request("resources/read", json!({"uri": "doc://diary"}));
        check(&diary["result"]["contents"], json!([{"text": "Dear diary."}]));
        assert_eq!(peer.questions.len(), 2);
        if mode.is_modern() {
            check(&diary["result"], json!({"ttlMs": 0, "cacheScope": "private"}));
        }
        answer_with(&mut peer, json!({"action": "decline"}));
        let refused = peer.request("resources/read", json!({"uri": "doc://diary"}));
        check(&refused, json!({"error": {"message": "*declined*"}}));
    }
}

#[test]
fn a_live_question_that_fails_expires_or_is_cancelled_runs_nothing() {
    for mode in modes(&[LEGACY]) {
        let ask = |peer: &mut Peer| {
            let request = peer.call_message("restart", json!({"name": "web"}));
            peer.send(&request);
            (request, peer.receive()["id"].take())
        };
        let yes =
            |id| json!({"jsonrpc": "2.0", "id": id, "result": accept(json!({"confirm": true}))});

        let mut peer = mode.fixture();
        let (_, id) = ask(&mut peer);
        peer.send(
            json!({"jsonrpc": "2.0", "id": id, "error": {"code": -1, "message": "no screen"}}),
        );
        check(&peer.receive(), failure("nothing was done*no screen"));
        let (request, id) = ask(&mut peer);
        peer.cancel(&request);
        peer.send(yes(id));
        assert_eq!(peer.counts(), json!({}));

        let mut peer = mode.start(example("fixture").args(["--limit", "question-seconds=1"]));
        let (_, id) = ask(&mut peer);
        let params = json!({"requestId": id});
        check(&peer.receive(), json!({"method": "notifications/cancelled", "params": params}));
        check(&peer.receive(), failure("nothing was done*--limit question-seconds=1*"));
        peer.send(yes(id));
        assert_eq!(peer.counts(), json!({}));
    }
}

#[test]
fn a_live_question_is_answered_only_from_its_own_session() {
    let mut peer = http(LEGACY).fixture();
    let request = peer.call_message("restart", json!({"name": "web"}));
    peer.send(request);
    let (id, own) = (peer.receive()["id"].take(), peer.session.clone());
    peer.initialize();
    peer.send(json!({"jsonrpc": "2.0", "id": id, "result": accept(json!({"confirm": true}))}));
    peer.session = own;
    peer.send(json!({"jsonrpc": "2.0", "id": id, "result": {"action": "decline"}}));
    check(&peer.receive(), failure("*declined*"));
}

#[test]
fn a_session_that_takes_no_stream_is_refused_rather_than_left_waiting() {
    let mut peer = http(LEGACY).demo();
    let message = peer.call_message("restart_service", json!({"name": "web"}));
    let response = peer.post(&message).with("accept", "application/json").send(peer.address());
    check(&response.json(), error(-32021, "*did not run*"));
}

#[test]
fn an_argument_cannot_break_or_rewrite_the_line_of_its_question() {
    for mode in everywhere() {
        let mut peer = mode.fixture();
        peer.call("restart", json!({"name": "db\r\n\u{1b}[2K\u{9b}\u{202e}\u{2028}é 😀"}));
        let shown = r"Restart db\r\n\u{1b}[2K\u{9b}\u{202e}\u{2028}é 😀?";
        assert_eq!(peer.questions[0]["params"]["message"], shown);
    }
}
