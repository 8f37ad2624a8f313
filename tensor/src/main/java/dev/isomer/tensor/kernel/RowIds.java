package dev.isomer.tensor.kernel;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.tensor.memory.Contents;
import dev.isomer.tensor.memory.View;

/** Checks the ids of a look-up. The kernel clamps them, which keeps it safe but would hide a wrong one. */
public final class RowIds {
    private RowIds() {}

    /** Returns what refuses an id that names none of so many rows. */
    public static Runnable check(View ids, long rows) {
        return Contents.visitor(ids, id -> {
            if (id < 0 || id >= rows) {
                throw invalid("embedding got the id " + id + ", but the table has " + rows + " rows");
            }
        });
    }
}
