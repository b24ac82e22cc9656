"""A header that names a person, a session or a conversation."""

import pytest

from tests.support.served import chat, reason_of

ROADMAP = "Outline our roadmap."


@pytest.mark.parametrize("header", ["X-Auth-Request-User", "X-Forwarded-Email", "X-Session-Id"])
def test_it_keeps_answers_apart_under_shared_credentials_and_can_be_purged(served, caller, command, header):
    served.apply(scope={"shareAcross": ["Credentials"]})
    alice, bob = f"alice-{caller.key}", f"bob-{caller.key}"

    def ask(who, prompt=ROADMAP):
        return caller.ask(prompt, model=caller.key, headers={header: who})

    ask(bob, "Define loam.")  # The provider has to accept each credential once.
    assert [ask(who).hit for who in (alice, bob, alice, bob)] == [False, False, True, True]
    purged = command("invalidate", f"--end-user={alice}", f"--grpc-port={served.grpc_port}")
    assert purged.stdout == "Invalidated 1 entry.\n"
    assert [ask(who).hit for who in (alice, bob)] == [False, True]


def test_so_does_a_query_parameter(served, caller):
    served.apply(scope={"shareAcross": ["Credentials"]})

    def ask(who, prompt=ROADMAP):
        return caller.post(path=f"/chat/completions?auth_user={who}", json=chat(prompt, model=caller.key))

    ask("bob", "Define loam."), ask("alice")
    assert [reason_of(ask(who)) == "exact" for who in ("bob", "alice")] == [False, True]


def test_sessions_share_only_where_the_policy_says_so(served, caller):
    def hits(*sessions):
        return [caller.ask(ROADMAP, headers={"X-Conversation-Id": each}).hit for each in sessions]

    assert hits("a", "b", "a") == [False, False, True]
    served.apply(scope={"shareAcross": ["EndUsers"]})
    assert hits("c", "d") == [False, True]
