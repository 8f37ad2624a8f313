package dev.isomer.text.tokenizer;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Collects added tokens, and numbers them as {@code tokenizers} does: by the vocabulary, or else in order after it. */
final class AddedTokens {
    private final Vocabulary vocabulary;
    private final Map<String, AddedToken> byContent = new LinkedHashMap<>();
    private int nextId;

    AddedTokens(Vocabulary vocabulary) {
        this.vocabulary = vocabulary;
        this.nextId = vocabulary.count();
    }

    /** Returns the id of an added token or of one in the vocabulary, or -1. */
    int id(String content) {
        AddedToken added = byContent.get(content);
        return added != null ? added.id() : vocabulary.id(content);
    }

    /** Adds a token, whatever id it states, or gives new settings to the one with its text. That stays special if it was. */
    void add(AddedToken token) {
        if (token.content().isEmpty()) {
            return;
        }
        AddedToken earlier = byContent.get(token.content());
        int id = id(token.content());
        byContent.put(
                token.content(),
                token.as(id < 0 ? nextId++ : id, token.special() || (earlier != null && earlier.special())));
    }

    /** Adds a token as a special one, unless it is there. */
    void addSpecial(AddedToken token) {
        if (!byContent.containsKey(token.content())) {
            add(token.as(token.id(), true));
        }
    }

    List<AddedToken> list() {
        return List.copyOf(byContent.values());
    }
}
