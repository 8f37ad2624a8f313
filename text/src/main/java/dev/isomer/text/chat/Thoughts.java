package dev.isomer.text.chat;

import dev.isomer.text.grammar.Constraint;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Follows the thoughts of one answer a token at a time, streams them, and ends them at their budget. Not thread-safe. */
final class Thoughts implements ThoughtReader.Parts {
    /**
     * How one answer reasons.
     *
     * @param open whether the prompt has opened the thoughts
     * @param budget the most tokens of thoughts
     * @param afterwards makes the constraint, if there is one, of all that follows the thoughts
     */
    record Plan(
            ReasoningSyntax syntax,
            MarkerTokens tokens,
            boolean open,
            int budget,
            @Nullable Supplier<Constraint> afterwards) {}

    private final Plan plan;
    private final ThoughtReader reader;
    private final Consumer<? super String> onThought;
    private final Consumer<String> onAnswer;
    private final Consumer<String> onRecipient;
    private final Map<Integer, String> markers;

    /** The markers that have no token, and so are sought in the text. */
    private final List<String> spelled;

    private final int[] closer;
    private final StringBuilder text = new StringBuilder();

    /** White space that is dropped if the thoughts end with it. */
    private final StringBuilder space = new StringBuilder();

    /** The beginning of a {@link #spelled} marker. */
    private final StringBuilder held = new StringBuilder();

    private int tokens;
    private boolean ended;

    /** How many tokens of the closer the budget has forced. */
    private int forced;

    Thoughts(Plan plan, Consumer<? super String> onThought, Consumer<String> onAnswer, Consumer<String> onRecipient) {
        ReasoningSyntax syntax = plan.syntax();
        this.plan = plan;
        this.onThought = onThought;
        this.onAnswer = onAnswer;
        this.onRecipient = onRecipient;
        this.markers = plan.tokens().byId(syntax.markers());
        this.spelled = syntax.markers().stream()
                .filter(marker -> !markers.containsValue(marker))
                .toList();
        this.closer = plan.tokens().ids(syntax.closer);
        this.reader = syntax == ReasoningSyntax.HARMONY
                ? new HarmonyReader(this)
                : new TaggedThoughts(
                        syntax, plan.open(), syntax == ReasoningSyntax.GEMMA && plan.afterwards() == null, this);
    }

    /** Takes a token, and the text that it adds. */
    void accept(int token, String piece) {
        boolean spent = spent();
        boolean thinking = thinking();
        String marker = markers.get(token);
        if (marker == null) {
            seekMarkers(piece);
        } else {
            releaseHeld();
            reader.marker(marker, piece);
        }
        if (spent && ++forced == closer.length) {
            close();
        }
        tokens += thinking && thinking() && !spent ? 1 : 0;
        if (thinking && !thinking()) {
            ended = true;
            space.replace(0, space.length(), "\n\n");
        }
    }

    private void seekMarkers(String piece) {
        StringBuilder plain = new StringBuilder();
        for (int i = 0; i < piece.length(); i++) {
            held.append(piece.charAt(i));
            while (!held.isEmpty() && spelled.stream().noneMatch(marker -> marker.startsWith(held.toString()))) {
                plain.append(held.charAt(0));
                held.deleteCharAt(0);
            }
            String marker = held.toString();
            if (spelled.contains(marker)) {
                reader.text(plain.toString());
                plain.setLength(0);
                held.setLength(0);
                reader.marker(marker, marker);
            }
        }
        reader.text(plain.toString());
    }

    private void releaseHeld() {
        reader.text(held.toString());
        held.setLength(0);
    }

    /** Ends the thoughts, if they are open. */
    void close() {
        forced = 0;
        if (thinking()) {
            ended = true;
            releaseHeld();
            reader.marker(plan.syntax().closer, "");
        }
    }

    /** Takes the last of the text. */
    void finish(String rest) {
        held.append(rest);
        releaseHeld();
        reader.finish();
    }

    boolean isMarker(int token) {
        return markers.containsKey(token);
    }

    boolean thinking() {
        return reader.thinking();
    }

    private boolean spent() {
        return thinking() && tokens >= plan.budget();
    }

    /** Returns the token that must come next, to close thoughts that have reached their budget. */
    OptionalInt forcedToken() {
        return spent() ? OptionalInt.of(closer[forced]) : OptionalInt.empty();
    }

    /** Returns the token that must not come next, since it would open more thoughts than the budget allows. */
    OptionalInt barredToken() {
        return ended && tokens >= plan.budget() && plan.syntax() != ReasoningSyntax.HARMONY
                ? plan.tokens().id(plan.syntax().opener)
                : OptionalInt.empty();
    }

    @Override
    public void thought(String piece) {
        String visible = piece.stripTrailing();
        if (!visible.isEmpty()) {
            String next = text.isEmpty() ? visible.stripLeading() : space + visible;
            space.setLength(0);
            text.append(next);
            onThought.accept(next);
        }
        space.append(piece, visible.length(), piece.length());
    }

    @Override
    public void answer(String piece) {
        onAnswer.accept(piece);
    }

    @Override
    public void addressed(String recipient) {
        onRecipient.accept(recipient);
    }

    String text() {
        return text.toString();
    }

    int tokens() {
        return tokens;
    }
}
