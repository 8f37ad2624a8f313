package dev.isomer.text.chat;

import dev.isomer.text.grammar.Grammar;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads gpt-oss's harmony format: {@code <|start|>assistant<|channel|>final<|message|>Hello<|end|>}. A message with a recipient
 * is a call, another in the channel {@code analysis} is a thought, and the rest is the answer.
 */
final class HarmonyReader implements ThoughtReader {
    static final String START = "<|start|>";
    static final String CHANNEL = "<|channel|>";
    static final String CONSTRAIN = "<|constrain|>";
    static final String MESSAGE = "<|message|>";
    static final String END = "<|end|>";
    static final List<String> MARKERS = List.of(START, CHANNEL, CONSTRAIN, MESSAGE, END);

    private static final int LONGEST_HEADER = 512;
    private static final Pattern RECIPIENT = Pattern.compile("\\bto=(?!assistant\\b)([^\\s<]++)");

    private enum State {
        HEADER,
        THOUGHT,
        ANSWER
    }

    private final Parts parts;
    private final StringBuilder header = new StringBuilder();

    /** The prompt ends in the first message's header. */
    private State state = State.HEADER;

    private boolean answered;

    HarmonyReader(Parts parts) {
        this.parts = parts;
    }

    /** Returns the grammar of a header from its channel on. */
    static Grammar header(String channel, MarkerTokens tokens) {
        return Grammar.sequence(tokens.grammar(CHANNEL), Grammar.literal(channel), tokens.grammar(MESSAGE));
    }

    /** Returns the grammar of the header of a call, whose recipient may stand before or after its channel. */
    static Grammar callHeader(String tool, MarkerTokens tokens) {
        Grammar recipient = Grammar.literal(" to=functions." + tool);
        Grammar channel = Grammar.sequence(tokens.grammar(CHANNEL), Grammar.literal("commentary"));
        Grammar constrained =
                Grammar.sequence(Grammar.oneOf("", " "), tokens.grammar(CONSTRAIN), Grammar.literal("json"));
        return Grammar.sequence(
                Grammar.choice(List.of(Grammar.sequence(recipient, channel), Grammar.sequence(channel, recipient))),
                Grammar.choice(List.of(Grammar.oneOf("", " json"), constrained)),
                tokens.grammar(MESSAGE));
    }

    @Override
    public void text(String piece) {
        switch (state) {
            case THOUGHT -> parts.thought(piece);
            case ANSWER -> parts.answer(piece);
            case HEADER -> {
                if (header.append(piece).length() > LONGEST_HEADER) {
                    answerWithHeader();
                }
            }
        }
    }

    /** A model that writes no header has answered all the same. */
    private void answerWithHeader() {
        String text = header.toString().replace(START + "assistant", "");
        for (String marker : MARKERS) {
            text = text.replace(marker, "");
        }
        header.setLength(0);
        state = State.ANSWER;
        parts.answer(text);
    }

    @Override
    public void marker(String marker, String text) {
        if (marker.equals(END) || marker.equals(START)) {
            finish();
            header.setLength(0);
            header.append(marker.equals(START) ? START : "");
            state = State.HEADER;
        } else if (state != State.HEADER) {
            text(text);
        } else if (marker.equals(MESSAGE)) {
            beginMessage(header.toString());
            header.setLength(0);
        } else {
            header.append(marker);
        }
    }

    private void beginMessage(String fields) {
        Matcher recipient = RECIPIENT.matcher(fields);
        state = State.ANSWER;
        if (recipient.find()) {
            parts.addressed(recipient.group(1));
        } else if (fields.startsWith(CHANNEL + "analysis", fields.lastIndexOf(CHANNEL))) {
            state = State.THOUGHT;
        } else {
            parts.answer(answered ? "\n\n" : "");
            answered = true;
        }
    }

    @Override
    public void finish() {
        String text = header.toString();
        boolean isHeader = text.contains(START) || text.contains(CHANNEL) || text.isBlank() || text.startsWith(" to");
        if (state == State.HEADER && !isHeader) {
            answerWithHeader();
        }
    }

    @Override
    public boolean thinking() {
        return state == State.THOUGHT;
    }
}
