package dev.isomer.runtime.task;

/**
 * One entry in a worker's lane of a recording.
 *
 * @param sequence its place in the lane, from 0
 * @param nanos the time since the run began, which is shown and never checked
 */
record JournalEntry(int sequence, Kind kind, int task, int block, int body, long nanos) {
    enum Kind {
        /** A body began. */
        START,
        /** It returned. */
        END,
        /** It threw. */
        FAIL,
        /** This worker read that lane {@code task} had taken {@code block} steps. */
        SAW,
        /** The task was published, and worker {@code block} was called to it: unparked, if it was asleep. */
        WAKE,
        /** This worker made the task ready, and kept it rather than wake anyone. */
        KEEP,
        /** The gang was admitted, at position {@code block} in the global order. */
        ADMIT,
        /** A body's deferred condition completed. */
        RESOLVE
    }
}
