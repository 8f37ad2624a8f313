package dev.isomer.text.chat;

import dev.isomer.text.grammar.Constraint;
import dev.isomer.text.tokenizer.StreamDecoder;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The ids that one request starts from, and what shapes and reads its answer.
 *
 * @param markers the spellings, by id, of the special tokens that {@code calls} must see
 */
@SuppressWarnings("ArrayRecordComponent") // It is never compared.
public record Prompt(
        int[] ids,
        StreamDecoder stream,
        @Nullable Constraint constraint,
        @Nullable CallReader calls,
        Map<Integer, String> markers) {}
