from bot.cli.terminal.rendering import print_markdown


def test_a_screen_keeps_line_breaks_and_drops_a_documents_control_characters(monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    print_markdown("[1] Payroll\n[2] Expenses\x1b[2J\n\n> first\n> second")
    shown = capsys.readouterr().out

    assert "\x1b[2J" not in shown
    assert "> first" not in shown  # it was styled, not printed as it is
    for word in ("Payroll", "Expenses", "first", "second"):
        [line] = [line for line in shown.splitlines() if word in line]
        assert sum(other in line for other in ("Payroll", "Expenses", "first", "second")) == 1
