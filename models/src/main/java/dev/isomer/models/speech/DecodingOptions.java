package dev.isomer.models.speech;

import org.jspecify.annotations.Nullable;

/**
 * What decides a transcript's tokens.
 *
 * @param language null to detect it
 * @param fallback whether a window that fails the checks is decoded again at higher temperatures
 * @param carriesText whether a window is given the text before it
 */
public record DecodingOptions(
        @Nullable String language,
        boolean translate,
        String prompt,
        boolean timestamps,
        double temperature,
        boolean fallback,
        boolean carriesText) {}
