package dev.isomer.cli;

import dev.isomer.models.Generation;

/** Streams one answer: its thoughts to standard error, so that standard output holds only its text. */
final class AnswerPrinter {
    private final Terminal terminal;
    private boolean thinking;

    AnswerPrinter(Terminal terminal) {
        this.terminal = terminal;
    }

    void thought(String piece) {
        terminal.err().print(thinking ? piece : "Thinking: " + piece);
        terminal.err().flush();
        thinking = true;
    }

    void text(String piece) {
        endThoughts();
        terminal.print(piece);
    }

    void end(Generation answer) {
        endThoughts();
        if (!answer.text().endsWith("\n")) {
            terminal.line("");
        }
    }

    private void endThoughts() {
        if (thinking) {
            terminal.err().print(System.lineSeparator().repeat(2));
            terminal.err().flush();
        }
        thinking = false;
    }
}
