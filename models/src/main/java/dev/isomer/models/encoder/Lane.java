package dev.isomer.models.encoder;

import dev.isomer.tensor.Program;
import java.util.function.Function;

/**
 * Where steps run, one at a time, in a workspace of its own.
 *
 * @param program the one that ends in the head
 * @param release frees what {@code work} holds besides that program
 */
record Lane(Program program, Function<Step, float[]> work, Runnable release) {
    /** Returns the head's rows for a step's texts, end to end. */
    float[] run(Step step) {
        return work.apply(step);
    }

    void close() {
        program.close();
        release.run();
    }
}
