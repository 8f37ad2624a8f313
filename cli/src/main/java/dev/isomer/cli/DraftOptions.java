package dev.isomer.cli;

import dev.isomer.models.Drafting;
import java.util.Locale;
import picocli.CommandLine.Option;

/** The flag that says how an answer's next tokens are guessed. */
final class DraftOptions {
    @Option(
            names = "--draft",
            paramLabel = "WAY",
            description = "Guess tokens ahead, which changes only the speed: lookup (the default) or off.")
    String way = "lookup";

    Drafting drafting() {
        return switch (way.toLowerCase(Locale.ROOT)) {
            case "lookup" -> Drafting.LOOKUP;
            case "off" -> Drafting.OFF;
            default -> throw Flags.invalid("--draft must be lookup or off, but is " + way + ".");
        };
    }
}
