package dev.isomer.text;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.text.TextBreaks.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * Cuts a document into chunks that each fit a model. Immutable, so any thread may use it.
 *
 * {@snippet :
 * TextSplitter splitter = TextSplitter.builder(embedder.tokenizer()).maxTokens(embedder.maxTokens()).overlap(32).build();
 * List<Chunk> chunks = splitter.split(document);
 * }
 *
 * <p>A chunk ends at the last paragraph's end that fits. If there is none, it ends at that of a sentence, a line, a clause or a
 * word, in that order, and only then inside a word. Chunks neither start nor end with white space, and all else is in some chunk.
 */
public final class TextSplitter {
    /** A chunk has no more characters for each token of its limit, which bounds the work on text that gives few tokens. */
    private static final int CHARACTERS_A_TOKEN = 256;

    private static final int MAX_CHARACTERS = 1 << 23;

    /** The tokens at the end of a stretch that was cut out blindly may be those of half a word. */
    private static final int UNSURE_CHARACTERS = 128;

    private final Tokenizer tokenizer;
    private final int maxTokens;
    private final int overlap;
    private final String prefix;

    /** The tokens that are left for a chunk's own text. */
    private final int room;

    private final int maxCharacters;
    private final EncodingOptions firstTokens;
    private final EncodingOptions lastTokens;

    private TextSplitter(Builder builder) {
        tokenizer = builder.tokenizer;
        maxTokens = builder.maxTokens;
        overlap = builder.overlap;
        prefix = builder.prefix;
        int fixed = tokenizer.encode(prefix).size();
        room = Math.min(MAX_CHARACTERS, maxTokens - fixed);
        if (room <= overlap) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "maxTokens is " + maxTokens + ", which leaves no room for new text after an overlap of " + overlap
                            + " and the " + fixed + " special tokens"
                            + (prefix.isEmpty() ? "" : " and tokens of the prefix")
                            + " that every chunk has.");
        }
        maxCharacters = (int) Math.min(MAX_CHARACTERS, (long) CHARACTERS_A_TOKEN * room);
        EncodingOptions.Builder plain = EncodingOptions.builder().specialTokens(false);
        firstTokens = plain.maxTokens(room + 1).build();
        lastTokens = plain.maxTokens(Math.max(1, overlap)).keepEnd(true).build();
    }

    /** Returns a builder for a splitter that counts with the tokenizer of the model that will read the chunks. */
    public static Builder builder(Tokenizer tokenizer) {
        return new Builder(Objects.requireNonNull(tokenizer, "tokenizer"));
    }

    /**
     * Returns the chunks of a document, in order. A blank document has none. The time is linear in the chunks' length.
     *
     * @throws IsomerException if a single character takes more tokens than a chunk has room for
     */
    public List<Chunk> split(String document) {
        return new Cutter(document).chunks();
    }

    /** Cuts one document. Offsets only suggest where; a chunk's own encoding decides whether it fits. */
    private final class Cutter {
        private final String text;
        private final TextBreaks breaks;

        /** How far the last chunk could have reached, in characters, which is the guess for the next. */
        private int span;

        Cutter(String text) {
            this.text = text;
            breaks = new TextBreaks(text);
            span = room;
        }

        List<Chunk> chunks() {
            List<Chunk> chunks = new ArrayList<>();
            int fresh = breaks.skipSpace(text.startsWith("\uFEFF") ? 1 : 0);
            while (fresh < text.length()) {
                int start = chunks.isEmpty() || overlap == 0 ? fresh : overlapStart(chunks.getLast());
                Optional<Chunk> chunk = cut(start, fresh);
                if (chunk.isEmpty() && start < fresh) {
                    chunk = cut(fresh, fresh);
                }
                if (chunk.isEmpty()) {
                    throw new IsomerException(
                            Reason.TOO_LONG,
                            "The character U+%04X at offset %s takes more than the %s tokens that a chunk has room for."
                                    .formatted(text.codePointAt(fresh), fresh, room));
                }
                chunks.add(chunk.get());
                fresh = breaks.skipSpace(chunk.get().end());
            }
            return List.copyOf(chunks);
        }

        /** Returns the chunk from {@code start} that ends past {@code fresh}, where the text that is in no chunk yet starts. */
        private Optional<Chunk> cut(int start, int fresh) {
            int least = text.offsetByCodePoints(fresh, 1);
            int reach = reach(start);
            if (reach < least && start < fresh) {
                return Optional.empty();
            }
            for (int step = 1; ; step *= 2) {
                int end = Math.max(least, breaks.last(fresh, Math.max(reach, least)));
                String part = text.substring(start, end);
                int tokens = tokenizer.encode(prefix + part).size();
                if (tokens <= maxTokens) {
                    return Optional.of(new Chunk(part, start, end, tokens));
                } else if (end == least) {
                    return Optional.empty();
                }
                reach = end - step;
            }
        }

        /** Returns where the first token starts that a chunk from {@code start} has no room for. */
        private int reach(int start) {
            int most = Math.min(maxCharacters, text.length() - start);
            for (int length = span + span / 4 + 2 * UNSURE_CHARACTERS; ; length *= 2) {
                length = Math.min(length, most);
                Encoding tokens = tokenizer.encode(text.substring(start, start + length), firstTokens);
                span = tokens.size() > room ? tokens.start(room) : length;
                if (length == most || span + UNSURE_CHARACTERS <= length) {
                    return start + span;
                }
            }
        }

        /** Returns where the chunk after {@code last} starts: at a sentence if the overlap can hold one, and else at a word. */
        private int overlapStart(Chunk last) {
            Encoding tail = tokenizer.encode(last.text(), lastTokens);
            int from = tail.size() == 0 ? last.end() : breaks.skipSpaceBack(last.start() + tail.start(0), last.start());
            // Where characters bound a chunk, they must bound its overlap too, or the next would hardly move on.
            from = Math.max(from, last.end() - (int) ((long) maxCharacters * overlap / room));
            Kind least = breaks.kind(last.end()) == Kind.NONE ? Kind.NONE : Kind.WORD;
            for (int step = 1; ; step *= 2) {
                from = Math.min(Math.max(from, last.start() + 1), last.end());
                int sentence = breaks.first(from, last.end(), Kind.SENTENCE);
                int at = sentence < last.end() ? sentence : breaks.first(from, last.end(), least);
                int start = breaks.skipSpace(at);
                if (start >= last.end() || tokenizer.count(text.substring(start, last.end())) <= overlap) {
                    return start;
                }
                from = at + step;
            }
        }
    }

    /** Collects a splitter's settings. Not thread-safe. */
    public static final class Builder {
        private final Tokenizer tokenizer;
        private int maxTokens = 256;
        private int overlap;
        private String prefix = "";

        private Builder(Tokenizer tokenizer) {
            this.tokenizer = tokenizer;
        }

        /**
         * Sets the most tokens that {@link Tokenizer#encode(String)} gives for a chunk. That counts the special tokens, so a
         * model's own limit can be given as it is. The default is 256.
         */
        public Builder maxTokens(int tokens) {
            maxTokens = atLeast(1, tokens, "maxTokens");
            return this;
        }

        /**
         * Sets the most tokens that a chunk repeats from the end of the one before. It repeats whole sentences if any fit, and
         * otherwise whole words. The default is 0.
         */
        public Builder overlap(int tokens) {
            overlap = atLeast(0, tokens, "overlap");
            return this;
        }

        /** Leaves room for a text that will be put before each chunk, such as an embedder's prompt. Chunks do not hold it. */
        public Builder prefix(String text) {
            prefix = Objects.requireNonNull(text, "text");
            return this;
        }

        /** Returns the splitter, or throws {@link IsomerException} if the settings leave a chunk no room for new text. */
        public TextSplitter build() {
            return new TextSplitter(this);
        }

        private static int atLeast(int least, int value, String name) {
            if (value < least) {
                throw new IsomerException(
                        Reason.INVALID_INPUT, name + " must be at least " + least + ", but is " + value + ".");
            }
            return value;
        }
    }
}
