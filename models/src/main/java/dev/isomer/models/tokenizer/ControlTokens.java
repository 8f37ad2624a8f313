package dev.isomer.models.tokenizer;

import java.text.Normalizer;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashSet;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * The tokens that give a chat its structure, and so must never come from a message's text. A mark inside a spelling keeps it
 * from being recognised, and a {@link PromptEncoder} drops the mark before it looks at the words. Immutable.
 */
public final class ControlTokens {
    private final Tokenizer tokenizer;
    private final Set<Integer> ids = new HashSet<>();
    private final BitSet firsts = new BitSet();
    private final BitSet lasts = new BitSet();
    private final AddedTokenFinder finder;

    /** Takes the special tokens, and the added ones in a sample chat, since some models do not call their roles' special. */
    public ControlTokens(Tokenizer tokenizer, String sampleChat) {
        this.tokenizer = tokenizer;
        SortedMap<String, AddedToken> spellings = new TreeMap<>();
        for (AddedToken token : tokenizer.addedTokens()) {
            String content = token.content();
            // Templates look for the tags around reasoning in earlier answers, and those open no role.
            if (!content.isBlank()
                    && (token.special() || (sampleChat.contains(content) && !content.contains("think")))) {
                ids.add(token.id());
                firsts.set(content.strip().codePointAt(0));
                lasts.set(content.strip().codePointBefore(content.strip().length()));
                spellings.put(content.strip(), token);
            }
        }
        finder = new AddedTokenFinder(spellings);
    }

    /** Marks each control token that the text spells out. Any other text is returned as it is. */
    public String markWhole(String text, char mark) {
        StringBuilder marked = new StringBuilder();
        int done = 0;
        for (int at = 0; at < text.length(); ) {
            int c = text.codePointAt(at);
            int next = at + Character.charCount(c);
            if (firsts.get(c) && finder.startsAt(text, at)) {
                marked.append(text, done, next).append(mark);
                done = next;
            }
            at = next;
        }
        return done == 0 ? text : marked.append(text, done, text.length()).toString();
    }

    /** Marks each character that could begin or end a control token, however the text is cut, joined or normalized. */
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

    /** Returns the control tokens that a marked text holds. */
    public int[] in(String text, char mark) {
        return Arrays.stream(tokenizer.addedIds(text, mark))
                .filter(ids::contains)
                .toArray();
    }
}
