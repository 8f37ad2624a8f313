package dev.isomer.models.embedding;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The texts that a model may have put before its inputs, by name. Every model has a query and a document prompt, which may be empty.
 *
 * @param defaultName the one for a call that names none, or null for no prompt
 */
public record NamedPrompts(
        Map<String, String> texts, @Nullable String defaultName) {
    public static final String QUERY = "query";
    public static final String DOCUMENT = "document";

    private static final String TEXTS = "prompts";
    private static final String DEFAULT = "default_prompt_name";

    /** Reads those in a model's settings, and adds the user's. */
    static NamedPrompts read(JsonObject settings, Overrides overrides) {
        Map<String, String> texts = new TreeMap<>();
        if (settings.has(TEXTS)) {
            JsonObject stated = settings.object(TEXTS);
            stated.keys().forEach(name -> texts.put(name, stated.string(name, "")));
        }
        texts.putAll(overrides.prompts());
        texts.putIfAbsent(QUERY, "");
        // The other names that sentence-transformers lists for a document's prompt.
        texts.putIfAbsent(
                DOCUMENT,
                Stream.of("passage", "corpus")
                        .filter(texts::containsKey)
                        .findFirst()
                        .map(texts::get)
                        .orElse(""));
        String chosen = overrides.defaultPrompt();
        if (chosen == null && settings.has(DEFAULT)) {
            chosen = settings.string(DEFAULT);
            if (!texts.containsKey(chosen)) {
                throw settings.invalid(DEFAULT, "is " + chosen + ", which is not among the prompts");
            }
        }
        return new NamedPrompts(Collections.unmodifiableMap(texts), chosen);
    }

    /** Returns the prompt of a name, or the default one for null. */
    String text(@Nullable String name) {
        String chosen = name == null ? defaultName : name;
        String text = chosen == null ? "" : texts.get(chosen);
        if (text == null) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "The model has no prompt named " + chosen + ". Its prompts are "
                            + ModelFiles.listed(List.copyOf(texts.keySet())) + ".");
        }
        return text;
    }

    /** Adds them to a model's settings. */
    void addTo(Map<String, Object> settings) {
        settings.put(TEXTS, texts);
        if (defaultName != null) {
            settings.put(DEFAULT, defaultName);
        }
    }
}
