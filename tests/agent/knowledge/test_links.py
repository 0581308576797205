import pytest

from agent.knowledge.links import published


@pytest.mark.parametrize(
    ("path", "slug", "address"),
    [
        ("distribute/Sign/macos.mdx", None, "distribute/sign/macos/"),
        ("concept/Inter-Process Communication/index.mdx", None, "concept/inter-process-communication/"),
        ("index.md", None, ""),
        ("blog/One.md", "/Blog/1.0", "Blog/1.0/"),
    ],
)
def test_a_base_url_can_ask_for_a_sites_lower_case_addresses(path, slug, address):
    assert published("https://docs.test/{slug}/", path, slug) == f"https://docs.test/{address}"


def test_asciidoc_is_published_as_html():
    assert published("https://docs.test", "guide/pay.adoc") == "https://docs.test/guide/pay.html"
