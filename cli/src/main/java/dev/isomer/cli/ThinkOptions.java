package dev.isomer.cli;

import dev.isomer.models.GenerationOptions;
import dev.isomer.models.TextModel;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that say whether a model reasons, and for how long. */
final class ThinkOptions {
    @Option(
            names = "--think",
            paramLabel = "WAY",
            description =
                    "Whether a reasoning model thinks first: on, off, low, medium or high. Default: the model's own.")
    @Nullable
    String way;

    @Option(
            names = "--think-budget",
            paramLabel = "N",
            description = "End the thoughts after N tokens, so that the model answers. Default: no limit.")
    @Nullable
    Integer budget;

    /** Returns the default options with these flags, which a {@code raw} prompt cannot have. */
    GenerationOptions options(boolean raw) {
        if (raw && (way != null || budget != null)) {
            throw Flags.invalid(
                    (way != null ? "--think" : "--think-budget") + " needs the chat template, which --raw leaves out.");
        }
        GenerationOptions.Builder options = GenerationOptions.builder();
        if (budget != null) {
            options.reasoningBudget(budget);
        }
        if (way != null) {
            String word = way.toLowerCase(Locale.ROOT);
            switch (word) {
                case "on", "off" -> options.reasoning(word.equals("on"));
                case "low", "medium", "high" -> options.reasoningEffort(word);
                default -> throw Flags.invalid("--think must be on, off, low, medium or high, but is " + way + ".");
            }
        }
        return options.build();
    }

    void noticeIfUnable(TextModel model, Terminal terminal) {
        if (way != null && !way.equalsIgnoreCase("off") && !model.reasons()) {
            terminal.notice("This model's chat template has no thoughts to turn on.");
        }
    }
}
