package dev.isomer.text.tokenizer;

import java.text.Normalizer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * The markers that give a chat its structure, and so must never come from a message's text. Immutable.
 *
 * <p>A mark inside a spelling keeps an added token from being recognised, and a {@link PromptEncoder} drops the mark before it
 * looks at the words. A marker that is ordinary text would still get its usual ids, so {@link #spellOut} gives it others.
 */
public final class ControlTokens {
    /**
     * A chat's text, ready for a {@link PromptEncoder}.
     *
     * @param markers the ids of its added tokens that are markers, and then its other markers, where they have no mark
     */
    public record Spelled(String text, List<Object> markers) {}

    private final TokenizerPipeline tokenizer;
    private final Set<Integer> ids = new HashSet<>();
    private final BitSet firsts = new BitSet();
    private final BitSet lasts = new BitSet();
    private final SortedMap<String, AddedToken> spellings = new TreeMap<>();
    private final AddedTokenFinder finder;
    private final AddedTokenFinder textFinder;

    /** The markers whose usual ids are already a token for each character. */
    private final Set<String> spelledSingly = new HashSet<>();

    /**
     * Takes the special tokens, and what else a template writes.
     *
     * @param written whether it writes an added token, since many models do not call those special
     * @param texts its markers, of which those count as text that hold no such token
     */
    public ControlTokens(TokenizerPipeline tokenizer, Predicate<String> written, Collection<String> texts) {
        this.tokenizer = tokenizer;
        for (AddedToken token : tokenizer.addedTokens()) {
            String content = token.content().strip();
            if (!content.isEmpty() && (token.special() || written.test(content))) {
                ids.add(token.id());
                spellings.put(content, token);
            }
        }
        SortedMap<String, AddedToken> plain = new TreeMap<>();
        char mark = '\uE000';
        for (String text : texts) {
            if (text.codePointCount(0, text.length()) > 1
                    && tokensIn(text, mark).isEmpty()) {
                plain.put(text, AddedToken.plain(-1, text, false));
                String singly = text.codePoints()
                        .mapToObj(Character::toString)
                        .collect(Collectors.joining(TokenizerPipeline.boundary(mark)));
                if (Arrays.equals(tokenizer.encode(text), tokenizer.encodeMarked(singly, mark))) {
                    spelledSingly.add(text);
                }
            }
        }
        spellings.putAll(plain);
        for (String spelling : spellings.keySet()) {
            firsts.set(spelling.codePointAt(0));
            lasts.set(spelling.codePointBefore(spelling.length()));
        }
        finder = new AddedTokenFinder(spellings);
        textFinder = new AddedTokenFinder(plain);
    }

    /** Returns the spellings of all the markers. */
    public Set<String> spellings() {
        return Set.copyOf(spellings.keySet());
    }

    /** Marks each marker that the text spells out. Any other text is returned as it is. */
    public String markWhole(String text, char mark) {
        StringBuilder marked = new StringBuilder();
        int done = 0;
        for (int at = 0; at < text.length(); ) {
            int c = text.codePointAt(at);
            int next = at + Character.charCount(c);
            if (firsts.get(c) && !finder.longest(text, at).isEmpty()) {
                marked.append(text, done, next).append(mark);
                done = next;
            }
            at = next;
        }
        return done == 0 ? text : marked.append(text, done, text.length()).toString();
    }

    /** Marks each character that could begin or end a marker, however the text is cut, joined or normalized. */
    public String markParts(String text, char mark) {
        StringBuilder marked = new StringBuilder(text.length());
        text.codePoints().forEach(c -> {
            int plain = c < 0x80
                    ? c
                    : Normalizer.normalize(Character.toString(c), Normalizer.Form.NFKC)
                            .codePointAt(0);
            if (lasts.get(c) || lasts.get(plain)) {
                marked.append(mark);
            }
            marked.appendCodePoint(c);
            if (firsts.get(c) || firsts.get(plain)) {
                marked.append(mark);
            }
        });
        return marked.toString();
    }

    /**
     * Puts a boundary after each character of a marker that is ordinary text and has a mark inside. Where that would change no
     * id, a space follows its first character instead.
     */
    public Spelled spellOut(String marked, char mark) {
        BitSet marks = new BitSet();
        int count = 0;
        for (int at = marked.indexOf(mark); at >= 0; at = marked.indexOf(mark, at + 1)) {
            marks.set(at - count++);
        }
        String text = marked.replace(String.valueOf(mark), "");
        List<Object> markers = new ArrayList<>(tokensIn(marked, mark));
        BitSet boundaries = new BitSet();
        BitSet spaces = new BitSet();
        for (int at = 0; at < text.length(); at++) {
            String marker = textFinder.longest(text, at);
            boolean inWord = at > 0 && isAsciiLetter(text.charAt(at - 1)) && isAsciiLetter(text.charAt(at));
            if (marker.isEmpty() || inWord) {
                continue;
            }
            if (marks.get(at + 1, at + marker.length()).isEmpty()) {
                markers.add(marker);
            } else if (spelledSingly.contains(marker)) {
                spaces.set(text.offsetByCodePoints(at, 1));
            } else {
                boundaries.set(at + 1, at + marker.length());
            }
        }
        if (count == 0) {
            return new Spelled(text, markers);
        }
        StringBuilder out = new StringBuilder(marked.length());
        for (int at = 0; at < text.length(); at++) {
            if (spaces.get(at)) {
                out.append(' ');
            } else if (boundaries.get(at) && !Character.isLowSurrogate(text.charAt(at))) {
                out.append(TokenizerPipeline.boundary(mark));
            } else if (marks.get(at)) {
                out.append(mark);
            }
            out.append(text.charAt(at));
        }
        return new Spelled(
                out.append(marks.get(text.length()) ? String.valueOf(mark) : "").toString(), markers);
    }

    private static boolean isAsciiLetter(char c) {
        return c < 0x80 && Character.isLetter(c);
    }

    private List<Integer> tokensIn(String text, char mark) {
        return Arrays.stream(tokenizer.addedIds(text, mark))
                .filter(ids::contains)
                .boxed()
                .toList();
    }
}
