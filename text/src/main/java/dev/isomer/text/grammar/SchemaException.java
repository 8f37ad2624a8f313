package dev.isomer.text.grammar;

import dev.isomer.runtime.IsomerException;

/** A refusal whose cause is a schema, and not the prompt that came with it. */
public final class SchemaException extends IsomerException {
    private static final long serialVersionUID = 1;

    SchemaException(IsomerException refusal) {
        super(refusal.reason(), String.valueOf(refusal.getMessage()), refusal.getCause());
    }
}
