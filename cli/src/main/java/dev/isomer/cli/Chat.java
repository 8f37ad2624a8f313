package dev.isomer.cli;

import dev.isomer.models.Generation;
import dev.isomer.models.GenerationOptions;
import dev.isomer.models.Message;
import dev.isomer.models.TextModel;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A conversation at the terminal: each line is a message, until the input ends. */
final class Chat {
    private final TextModel model;
    private final GenerationOptions.Builder settings;
    private final Terminal terminal;
    private final int pinned;
    private List<Message> history;
    private int unanswered;

    /** Each answer takes the next, or all would draw the same random numbers. */
    private long seed;

    /** Starts a conversation with messages that are never dropped. */
    Chat(TextModel model, GenerationOptions.Builder settings, List<Message> opening, Terminal terminal) {
        this.model = model;
        this.settings = settings;
        this.seed = settings.build().seed();
        this.terminal = terminal;
        this.pinned = opening.size();
        this.history = opening;
    }

    void run() {
        // A model that cannot chat says so before anything is typed.
        var _ = model.countTokens(with(history, Message.user("Hello")));
        terminal.notice("Type a message and press Enter. End the input (" + StandardInput.END_KEYS + ") to leave.");
        BufferedReader lines =
                new BufferedReader(new InputStreamReader(terminal.in(), StandardCharsets.UTF_8.newDecoder()));
        for (String line = ask(lines); line != null; line = ask(lines)) {
            if (!line.isBlank()) {
                answer(line);
            }
        }
        terminal.err().println();
        // A person has seen the notice, but a script sees only the status.
        if (unanswered > 0 && terminal.piped()) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "Left " + Quantities.count(unanswered, "line")
                            + " of standard input unanswered, for want of context.");
        }
    }

    private @Nullable String ask(BufferedReader lines) {
        terminal.err().print("> ");
        terminal.err().flush();
        try {
            // TextLines would wait for more than a short first line, to look for a byte order mark.
            String line = lines.readLine();
            return line != null && line.startsWith("\uFEFF") ? line.substring(1) : line;
        } catch (CharacterCodingException e) {
            throw new IsomerException(Reason.INVALID_INPUT, "Standard input is not UTF-8 text.", e);
        } catch (IOException e) {
            throw new IsomerException(Reason.IO, "Cannot read standard input: " + e.getMessage(), e);
        }
    }

    private void answer(String line) {
        AnswerPrinter printer = new AnswerPrinter(terminal);
        GenerationOptions options =
                settings.seed(seed).reasoningListener(printer::thought).build();
        int context = model.contextLength();
        List<Message> messages = with(history, Message.user(line));
        int tokens = model.countTokens(messages, options);
        int dropped = 0;
        if (tokens > context - Math.clamp(context / 4, 1, options.maxTokens())) {
            // After a drop the whole prompt is read anew, so one drop makes room for several turns.
            for (; tokens > context / 2 && messages.size() > pinned + 1; dropped++) {
                messages.subList(pinned, pinned + 2).clear();
                tokens = model.countTokens(messages, options);
            }
        }
        if (tokens >= context) {
            terminal.notice("That message is left out: it makes a prompt of " + tokens
                    + " tokens, and the context holds " + context + ".");
            unanswered++;
            return;
        } else if (dropped > 0) {
            terminal.notice("The context of " + context + " tokens is filling up. Dropped the oldest "
                    + Quantities.count(dropped, "turn") + ".");
        }
        Generation answer = model.chat(messages, options, printer::text);
        seed++;
        printer.end(answer);
        RunCommand.noticeIfFull(answer, model, terminal);
        history = with(messages, answer.toMessage());
    }

    private static List<Message> with(List<Message> messages, Message next) {
        List<Message> longer = new ArrayList<>(messages);
        longer.add(next);
        return longer;
    }
}
