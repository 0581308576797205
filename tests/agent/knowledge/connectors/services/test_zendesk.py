from tests.services import reasons
from tests.standins.service import now
from tests.standins.zendesk import Zendesk


async def test_drafts_and_segments_are_counted_and_a_vote_changes_nothing(library):
    centre = await library.follow(Zendesk())
    page = centre.add("Open", "Open words.")
    centre.add("Draft", "Draft words.", draft=True)
    centre.add("Staff", "Staff words.", segments=(1, 2))
    centre.add("Null", None)
    assert reasons(await library.sync()) == ["draft", "restricted"]
    page.updated = now()
    assert (await library.sync()).unchanged == 1
    await library.sync(collection="staff", restricted=True)
    assert {passage.title for passage in await library.passages()} == {"Open", "Draft (draft)", "Staff"}


async def test_public_articles_need_no_credential_and_a_closed_centre_says_what_to_set(library):
    centre = await library.follow(Zendesk(anonymous=True))
    centre.add("Open", "Open words.")
    assert (await library.sync()).added == 1
    centre.sign_in_required = True
    assert "Set ZENDESK_CLIENT_ID" in (await library.sync()).error


async def test_the_secret_goes_only_to_its_own_site(library, monkeypatch):
    centre = await library.follow(Zendesk())
    centre.add("Open", "Open words.")
    monkeypatch.setenv("ZENDESK_URL", centre.files.origin)
    assert (await library.sync()).added == 1
    assert not [one for one in centre.requests if one.kind == "token" or "Authorization" in one.headers]


async def test_a_section_or_an_article_is_taken_alone(library):
    centre = await library.follow(Zendesk())
    section = centre.add_section("Payroll")
    centre.add("Closing", "Closing words.", parent=section)
    article, _ = centre.add("Single", "Single words."), centre.add("Other", "Other words.")
    for part in (section, article):
        await library.sync(f"zendesk:{part.url}")
    assert await library.texts() == ["Closing words.", "Single words."]


async def test_a_crawl_of_a_help_centre_at_its_own_domain_names_the_connector(library):
    centre = await library.follow(Zendesk())
    assert "write it as zendesk:https://" in (await library.sync(f"{centre.origin}/hc/en-us")).error
