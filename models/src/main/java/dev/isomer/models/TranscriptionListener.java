package dev.isomer.models;

/** Follows a transcription, on the thread that called it. An exception that it throws ends the call. */
@FunctionalInterface
public interface TranscriptionListener {
    /** Takes each segment, in order, as soon as it is final. */
    void segment(Segment segment);

    /** Takes the seconds of the recording that are done, after each window, and its {@code total}, or −1 while that is unknown. */
    default void progress(double seconds, double total) {}
}
