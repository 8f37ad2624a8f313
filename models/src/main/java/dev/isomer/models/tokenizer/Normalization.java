package dev.isomer.models.tokenizer;

import java.util.List;

/** A rewriting of the text before it is split into words. */
interface Normalization {
    String apply(String text);

    static String applyAll(List<Normalization> steps, String text) {
        for (Normalization step : steps) {
            text = step.apply(text);
        }
        return text;
    }

    /** Puts a character before a text that is not empty. Each stretch between added tokens is a text. */
    record Prepend(char prefix) implements Normalization {
        @Override
        public String apply(String text) {
            return text.isEmpty() ? text : prefix + text;
        }
    }

    /** Replaces one character by another. */
    record Replace(char from, char to) implements Normalization {
        @Override
        public String apply(String text) {
            return text.replace(from, to);
        }
    }
}
