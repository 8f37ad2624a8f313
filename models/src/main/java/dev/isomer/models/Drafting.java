package dev.isomer.models;

/**
 * How a model guesses an answer's next tokens, to check several in one step (speculative decoding). It changes only the speed: every
 * token and logit stays the same. An open set: later releases add constants, so give a switch a default.
 */
public enum Drafting {
    /** No guesses: a step gives one token. */
    OFF,
    /** Guesses that the answer repeats a part of the prompt or of itself, and what a schema forces. */
    LOOKUP
}
