package dev.isomer.runtime;

import org.jspecify.annotations.Nullable;

/** A request that Isomer refused or could not finish. The message names the cause; {@link #reason} classifies it. */
public class IsomerException extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final Reason reason;

    /** Creates a refusal with no underlying cause. */
    public IsomerException(Reason reason, String message) {
        this(reason, message, null);
    }

    /** Creates a refusal that stems from {@code cause}. */
    public IsomerException(Reason reason, String message, @Nullable Throwable cause) {
        super(message, cause);
        this.reason = reason;
    }

    /** Returns why the request failed, for code to switch on. */
    public Reason reason() {
        return reason;
    }
}
