import json

import pytest
from typer.testing import CliRunner

from agent.core.errors import FootnoteError, UsageError
from bot.cli import app


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


@pytest.fixture(autouse=True)
def handbook(tmp_path):
    (tmp_path / "handbook").mkdir()
    (tmp_path / "handbook/pay.md").write_text("# Pay\n\nPress Close.")
    return tmp_path / "handbook"


def test_ingest_takes_the_rest_names_the_bad_file_and_exits_1(handbook):
    (handbook / "scan.pdf").write_text("not a PDF")
    result = run("ingest", "handbook")
    assert result.exit_code == 1
    assert result.stdout == "handbook: 1 document (1 new, 1 failed)\nEmbedded 1 passage.\n"
    assert result.stderr.startswith("scan.pdf: it is corrupt")
    assert "Failed: scan.pdf: it is corrupt" in run("sources").stdout


def test_ingest_takes_an_unclear_sheet_and_names_the_doubt(handbook):
    (handbook / "fees.csv").write_text("Kettle,24,15\nToaster,36,18\n")
    result = run("ingest", "handbook", "--no-embed")
    assert (result.exit_code, result.stdout) == (0, "handbook: 2 documents (2 new)\n")
    assert result.stderr.startswith("fees.csv: row 1 is read as values")


def test_a_source_is_synced_again_by_its_name_with_its_options():
    run("ingest", "handbook", "--name", "hr", "--collection", "staff", "--edition", "v2", "--no-embed")
    assert run("ingest", "hr", "--no-embed").stdout == "hr: 1 document (1 unchanged)\n"
    [source] = json.loads(run("sources", "--json").stdout)
    assert (source["collection"], source["edition"], source["passages"]) == ("staff", "v2", 1)


def test_forgetting_the_collection_does_not_copy_a_source_into_the_default_one():
    run("ingest", "handbook", "--collection", "staff", "--no-embed")
    run("ingest", "handbook", "--no-embed")
    assert [source["collection"] for source in json.loads(run("sources", "--json").stdout)] == ["staff"]


def test_sources_shows_what_each_channel_reads(tmp_path):
    (tmp_path / "footnote.toml").write_text(
        '[[sources]]\nlocation = "handbook"\ncollection = "hr"\n'
        '[channels.C1]\ncollections = ["hr"]\n[channels.C2]\ncollections = ["typo"]\n'
    )
    assert run("ingest", "--no-embed").exit_code == 0
    assert "Channel C1 reads hr (handbook)\nChannel C2 reads nothing: typo (empty)\n" in run("sources").stdout
    assert json.loads(run("sources", "--json").stdout)[0]["channels"] == ["C1"]


def test_a_source_is_removed_by_name_or_location_once_it_is_clear_which():
    for collection in ("one", "two"):
        run("ingest", "handbook", "--collection", collection, "--no-embed")
    with pytest.raises(UsageError, match="--collection"):
        run("sources", "remove", "handbook")
    assert run("sources", "remove", "handbook", "--collection", "one").stdout == "Removed handbook: 1 document.\n"
    assert "Erased its quotes from 0 answers" in run("sources", "remove", "./handbook/", "--purge").stdout
    with pytest.raises(FootnoteError, match="No source is named"):
        run("sources", "remove", "handbook")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "No source was given"),
        (["a", "b", "--name", "c"], "--name names one source"),
        (["handbook", "--base-url", "docs.test"], "--base-url is wrong"),
        (["s3://bucket/docs"], "s3:// sources are not read"),
    ],
)
def test_wrong_usage_is_explained(arguments, cause):
    with pytest.raises(UsageError, match=cause):
        run("ingest", *arguments)
