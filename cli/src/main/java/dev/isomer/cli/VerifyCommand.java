package dev.isomer.cli;

import dev.isomer.formats.file.TextFile;
import dev.isomer.models.Generation;
import dev.isomer.models.GenerationOptions;
import dev.isomer.models.TextModel;
import dev.isomer.models.Verification;
import dev.isomer.tensor.Context;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code isomer verify}. */
@Command(
        name = "verify",
        description = "Check, in one pass, that a recorded answer is exactly what a model gives.",
        sortOptions = false,
        abbreviateSynopsis = true)
final class VerifyCommand implements Runnable {
    @Parameters(index = "0", paramLabel = "MODEL", description = ModelOptions.MODEL)
    String name = "";

    @Parameters(
            index = "1",
            paramLabel = "F.json",
            description = "What 'isomer run --json' printed; - is standard input.")
    Path file = Path.of("");

    @Option(names = "--revision", paramLabel = "NAME", description = ModelOptions.REVISION)
    @Nullable
    String revision;

    @Option(names = "--batch", paramLabel = "N", description = "The most tokens in a step. Default: 512.")
    @Nullable
    Integer batch;

    @Mixin
    final MachineOptions machine = new MachineOptions();

    @Mixin
    final TuningOptions tuning = new TuningOptions();

    @Option(names = "--json", description = "Print one JSON object in place of a sentence.")
    boolean json;

    /** Where a record first differs, and how. */
    private record Mismatch(int index, String description) {}

    private final Terminal terminal;

    VerifyCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public void run() {
        RunRecord record = StandardInput.isNamedBy(file)
                ? RunRecord.parse(
                        StandardInput.text(terminal, ", which holds the record"), StandardInput.NAME.toString())
                : RunRecord.parse(TextFile.read(file), file.toString());
        ModelOptions loading = new ModelOptions();
        loading.revision = revision;
        loading.batch = batch;
        loading.cacheType = record.settings().cacheType();
        loading.contextLength = record.settings().contextLength();
        tuning.run(machine, terminal, context -> {
            try (TextModel model = loading.load(name, context, terminal, builder -> builder.prefixCache(0))) {
                verify(context, model, record);
            }
        });
    }

    private void verify(Context context, TextModel model, RunRecord record) {
        LogitsLog logits = new LogitsLog(true, null);
        GenerationOptions options =
                record.settings().options().toBuilder().logitsListener(logits).build();
        Verification found = record.settings().raw()
                ? model.verifyCompletion(record.answer(), options)
                : model.verifyChat(record.answer(), options);
        String digest = logits.digest();
        Optional<Mismatch> mismatch = mismatch(record, found, digest);
        if (json) {
            Map<String, @Nullable Object> result = new LinkedHashMap<>(MachineOptions.result(context));
            result.put("verified", mismatch.isEmpty());
            result.put("first_difference", mismatch.map(Mismatch::index).orElse(null));
            result.put("difference", mismatch.map(Mismatch::description).orElse(null));
            result.put("digest", digest);
            result.put("prompt", new String(model.spelling(record.answer().promptIds()), StandardCharsets.UTF_8));
            terminal.json(result);
        } else if (mismatch.isEmpty()) {
            terminal.line(found + " --json shows them as text.");
        }
        if (mismatch.isPresent()) {
            throw new CheckFailed(mismatch.get().description());
        }
    }

    private static Optional<Mismatch> mismatch(RunRecord record, Verification found, String digest) {
        Generation own = found.answer().orElse(null);
        if (own == null) {
            return Optional.of(new Mismatch(found.firstDifference().orElseThrow(), found.toString()));
        }
        return record.differingPart(own, digest)
                .map(part -> new Mismatch(
                        own.ids().length,
                        "The tokens are right, but their logits do not give the recorded " + part + "."));
    }
}
