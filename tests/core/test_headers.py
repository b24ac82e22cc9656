"""Which headers are part of the end user."""

import pytest

from likewise.credentials import sort_headers

NAMING = """x-auth-request-user x-auth-request-email x-goog-authenticated-user-id x-ms-client-principal-name
    x-amzn-oidc-identity x-forwarded-email x-authentik-uid x-authentik-name x-jwt-claim-sub x-customer-id from
    x-session-id session_id helicone-session-id x-conversation-id x-thread-id x-openwebui-chat-id"""
OTHERS = """authorization x-api-key user-agent x-ms-useragent x-goog-user-project ocp-apim-subscription-key
    openai-organization anthropic-workspace-id x-stainless-retry-count x-goog-api-client x-customer x-tenant
    x-request-id x-forwarded-for x-personal-access-token accept-encoding"""


@pytest.mark.parametrize("name", NAMING.split())
def test_a_person_session_or_conversation_is_an_end_user(name):
    assert sort_headers((name, *OTHERS.split()))[1] == [name]


def test_end_users_keep_the_order_in_which_stored_keys_have_them():
    names = ["x-openwebui-user-id", "x-user", "anthropic-user-profile-id"]
    assert sort_headers(tuple(reversed(names)))[:2] == (names[2:], names)
