package dev.isomer.text.grammar;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.isomer.runtime.IsomerException;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/** A small vocabulary whose first 256 tokens are the bytes, and ways to go through a grammar with it. */
final class Walks {
    static final List<byte[]> TOKENS = tokens();
    static final int SPECIAL = TOKENS.size();
    static final int END = SPECIAL + 1;
    static final TokenIndex INDEX = TokenIndex.of(END + 1, id -> id < SPECIAL ? TOKENS.get(id) : null, id -> id == END);

    private Walks() {}

    private static List<byte[]> tokens() {
        List<byte[]> tokens = new ArrayList<>();
        IntStream.range(0, 256).forEach(b -> tokens.add(new byte[] {(byte) b}));
        String pieces =
                "{\"|\":|\": \"|\",|\", \"|\"}|\"]|\"\"|a\"|.\",|},|]}|[{|[]|{}|\n  |    | \"|true|null|false|10|00|99|.5|-1|1,|0}"
                        + "|e+|\\n|\\\"|\\u|\\u00|\\ud83d|\\ude00|\\\\|ab|abc|hello world|é|日本|😀|a|name|-02-29|::";
        Arrays.stream(pieces.split("\\|")).forEach(piece -> tokens.add(piece.getBytes(UTF_8)));
        tokens.add(new byte[] {'a', (byte) 0xE6, (byte) 0x97});
        tokens.add(new byte[] {(byte) 0xA5, '"', ','});
        tokens.add(new byte[0]);
        return tokens;
    }

    static int[] allowed(Constraint constraint) {
        float[] logits = new float[END + 3];
        constraint.mask(logits);
        return IntStream.range(0, logits.length).filter(id -> logits[id] == 0).toArray();
    }

    /** Returns a complete text. The walk favours tokens that close something, more and more, so that it ends. */
    static String random(Grammar grammar, Random random) {
        Constraint constraint = new Constraint(grammar, INDEX);
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        for (int step = 0; step < 5000; step++) {
            int[] allowed = allowed(constraint);
            int[] closing = Arrays.stream(allowed)
                    .filter(id -> id == END || "\"]}@.".indexOf(id) >= 0)
                    .toArray();
            int[] escaping = Arrays.stream(allowed)
                    .filter(id -> id > 255 || "\\,[{".indexOf(id) >= 0)
                    .toArray();
            int[] from = closing.length > 0 && random.nextInt(200) < 10 + step
                    ? closing
                    : escaping.length > 0 && random.nextInt(4) == 0 ? escaping : allowed;
            int token = from[random.nextInt(from.length)];
            constraint.accept(token);
            if (token == END) {
                try {
                    return UTF_8.newDecoder()
                            .decode(ByteBuffer.wrap(text.toByteArray()))
                            .toString();
                } catch (CharacterCodingException e) {
                    throw new AssertionError("Not UTF-8: " + text.toString(UTF_8), e);
                }
            }
            text.writeBytes(TOKENS.get(token));
        }
        throw new AssertionError("No end: " + text.toString(UTF_8));
    }

    static Constraint after(Grammar grammar, String prefix) {
        Constraint constraint = new Constraint(grammar, INDEX);
        for (byte b : prefix.getBytes(UTF_8)) {
            constraint.accept(b & 0xFF);
        }
        return constraint;
    }

    static boolean accepts(Grammar grammar, String text) {
        try {
            after(grammar, text).accept(END);
            return true;
        } catch (IsomerException _) {
            return false;
        }
    }
}
