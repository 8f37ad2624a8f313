package dev.isomer.cli;

/** A command has printed its findings, and they are bad. The exit status is 1. */
final class CheckFailed extends RuntimeException {
    private static final long serialVersionUID = 1;

    CheckFailed(String message) {
        super(message);
    }
}
