package dev.isomer.models.decoder;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import dev.isomer.runtime.Schedule;
import java.lang.foreign.MemorySegment;
import java.util.function.ObjIntConsumer;

/** The logits that follow each token of a step, where the step left them. They are of use only until the next step begins. */
public final class StepLogits {
    private final MemorySegment logits;
    private final int rows;
    private final int vocabulary;
    private final Schedule schedule;

    StepLogits(MemorySegment logits, int rows, int vocabulary, Schedule schedule) {
        this.logits = logits;
        this.rows = rows;
        this.vocabulary = vocabulary;
        this.schedule = schedule;
    }

    /** Copies the logits that follow one token. */
    public void copy(int row, float[] into) {
        MemorySegment.copy(logits, JAVA_FLOAT, (long) row * vocabulary * Float.BYTES, into, 0, vocabulary);
    }

    /** Lends each row, with its index, to {@code action}, on the model's workers and in no order. */
    public void forEach(ObjIntConsumer<float[]> action) {
        schedule.forRange("logits", rows, 1, (from, to) -> {
            float[] borrowed = new float[vocabulary];
            for (int row = (int) from; row < to; row++) {
                copy(row, borrowed);
                action.accept(borrowed, row);
            }
        });
    }
}
