package dev.isomer.models.encoder;

import dev.isomer.tensor.Context;
import org.jspecify.annotations.Nullable;

/**
 * The options that every job has.
 *
 * @param borrowed null if the model is to have a context of its own
 * @param batch the most texts in a step
 * @param maxTokens null to keep the model's own limit
 * @param int8 null to do as a saved model says
 */
public record EncoderOptions(
        @Nullable Context borrowed,
        int batch,
        @Nullable Integer maxTokens,
        @Nullable Boolean int8) {}
