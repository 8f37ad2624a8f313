package dev.isomer.models.encoder;

import java.util.Arrays;
import java.util.List;

/** The texts that go through an encoder together, the longest first. None is empty. */
record Step(List<Tokens> texts) {
    int size() {
        return texts.size();
    }

    int tokens() {
        return Arrays.stream(lengths()).sum();
    }

    int longest() {
        return texts.getFirst().length();
    }

    int[] lengths() {
        return texts.stream().mapToInt(Tokens::length).toArray();
    }

    int[] skipped() {
        return texts.stream().mapToInt(text -> text.skipped).toArray();
    }

    /** Returns where each text begins among {@link #ids}. */
    int[] starts() {
        int[] starts = new int[size()];
        for (int i = 1; i < starts.length; i++) {
            starts[i] = starts[i - 1] + texts.get(i - 1).length();
        }
        return starts;
    }

    /** Returns the texts' ids, end to end. */
    int[] ids() {
        return texts.stream().flatMapToInt(text -> Arrays.stream(text.ids)).toArray();
    }

    /** Returns their type ids, end to end. */
    int[] types() {
        return texts.stream().flatMapToInt(text -> Arrays.stream(text.types)).toArray();
    }
}
