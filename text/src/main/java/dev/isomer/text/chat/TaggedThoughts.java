package dev.isomer.text.chat;

/** Reads thoughts that stand between two tags, before the answer. Once the answer has begun, a tag is text. */
final class TaggedThoughts implements ThoughtReader {
    private enum State {
        START,
        LABEL,
        THOUGHTS,
        AFTER_THOUGHTS,
        ANSWER
    }

    private final ReasoningSyntax syntax;
    private final Parts parts;
    private final boolean reopens;

    /** White space that an opener may follow, or the beginning of the label. */
    private final StringBuilder held = new StringBuilder();

    private State state;
    private boolean answered;

    /**
     * Creates the reader of one answer.
     *
     * @param open whether the prompt has opened the thoughts
     * @param reopens whether an opener counts within the answer too
     */
    TaggedThoughts(ReasoningSyntax syntax, boolean open, boolean reopens, Parts parts) {
        this.syntax = syntax;
        this.parts = parts;
        this.reopens = reopens;
        this.state = open ? State.THOUGHTS : State.START;
    }

    @Override
    public void text(String piece) {
        switch (state) {
            case THOUGHTS -> parts.thought(piece);
            case ANSWER -> parts.answer(piece);
            case LABEL -> {
                String text = held.append(piece).toString();
                if (text.length() >= syntax.label.length() || !syntax.label.startsWith(text)) {
                    String word = syntax.label.strip();
                    held.setLength(0);
                    state = State.THOUGHTS;
                    parts.thought(text.startsWith(word) ? text.substring(word.length()) : text);
                }
            }
            case START, AFTER_THOUGHTS -> {
                held.append(piece);
                if (!piece.isBlank()) {
                    beginAnswer(state == State.START ? held.toString() : piece.stripLeading());
                }
            }
        }
    }

    private void beginAnswer(String text) {
        held.setLength(0);
        state = State.ANSWER;
        answered = true;
        parts.answer(text);
    }

    @Override
    public void marker(String marker, String text) {
        boolean opens = marker.equals(syntax.opener);
        if (state == State.ANSWER ? !(opens && reopens) : opens && state == State.THOUGHTS) {
            text(text);
            return;
        }
        held.setLength(0);
        if (opens) {
            state = syntax.label.isEmpty() ? State.THOUGHTS : State.LABEL;
        } else {
            state = answered ? State.ANSWER : State.AFTER_THOUGHTS;
        }
    }

    @Override
    public void finish() {
        if (state == State.START) {
            beginAnswer(held.toString());
        }
    }

    @Override
    public boolean thinking() {
        return state == State.THOUGHTS;
    }
}
