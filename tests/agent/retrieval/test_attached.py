from agent.core.request import Attachment
from agent.knowledge.chunking.chunker import chunk_text
from agent.retrieval.attached import ERROR_CHARS, index_file, read_file
from agent.retrieval.overlap import likeliest_of
from agent.tools.attachments import attachment_query, unread_notes


def test_an_index_gives_back_the_chunkers_passages():
    text = "# Hangar\n\nIt opens at dawn.\n\n## Keys\n\nAsk at the gate."
    assert index_file("my  notes.md", text).around(0, 5) == chunk_text(
        "my  notes.md", "my  notes.md", text, origin="attachment"
    )


def test_passages_of_several_files_are_ordered_together_and_a_rare_word_counts_most():
    texts = ["# A\n\nThe gate.\n\n# B\n\nNothing.", "***", "# C\n\nA gate.\n\n# D\n\nThe zeppelins."]
    indexes = [index_file("notes.md", text).terms for text in texts]
    assert likeliest_of("Which gate has the zeppelin?", indexes) == [(2, 1), (0, 0), (2, 0), (0, 1)]
    assert likeliest_of("?", indexes, 2) == [(0, 0), (0, 1)]
    assert likeliest_of("gate", indexes[1:2]) == []


def test_a_log_with_no_telling_line_does_not_join_the_question_whole():
    text = "".join(f"    at com.example.Ledger.post(Ledger.java:{line})\n" for line in range(200))
    file = Attachment("trace.log", text, index=index_file("trace.log", text))
    assert len(attachment_query("Why?", [file])) <= len("Why?\n") + ERROR_CHARS


def test_the_asker_hears_of_a_file_whose_layout_was_unclear():
    files = [read_file("fees.csv", b"Kettle,24,15\nToaster,36,18"), read_file("plain.csv", b"Item,Fee\nKettle,15")]
    (note,) = unread_notes(files, "en")
    assert note.startswith("fees.csv: row 1 is read as values")
