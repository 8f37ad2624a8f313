package dev.isomer.cli;

import dev.isomer.compiler.text.TextFile;
import dev.isomer.models.FinishReason;
import dev.isomer.models.Generation;
import dev.isomer.models.GenerationOptions;
import dev.isomer.models.Message;
import dev.isomer.models.TextModel;
import dev.isomer.tensor.Context;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code isomer run}. */
@Command(
        name = "run",
        description = "Generate text with a language model.",
        sortOptions = false,
        abbreviateSynopsis = true)
final class RunCommand implements Runnable {
    @Parameters(index = "0", paramLabel = "MODEL", description = ModelOptions.MODEL)
    String name = "";

    @Parameters(
            index = "1",
            arity = "0..1",
            paramLabel = "PROMPT",
            description = "The user's message, in quotes. Put -- before one that starts with a dash.")
    @Nullable
    String prompt;

    @Option(names = "--prompt-file", paramLabel = "F", description = "Read the prompt from a text file.")
    @Nullable
    Path promptFile;

    @Option(names = "--raw", description = "Continue the prompt as it is, with no chat template.")
    boolean raw;

    @Option(names = "--system", paramLabel = "TEXT", description = "A system message to put before the prompt.")
    @Nullable
    String system;

    @Option(
            names = "--tokens",
            paramLabel = "N",
            description = "The most tokens to generate. Default: no limit but the context.")
    int tokens = Integer.MAX_VALUE;

    @Option(names = "--ignore-eos", description = "Go on past the model's end tokens.")
    boolean ignoreEnd;

    @Option(
            names = "--temperature",
            paramLabel = "T",
            description = "Sample at this temperature. Default: 0, the likeliest token.")
    double temperature;

    @Option(names = "--seed", paramLabel = "S", description = "The sampler's seed. Default: 0.")
    long seed;

    @Option(names = "--logits", paramLabel = "F.npy", description = "Write the logits, a row for each generated token.")
    @Nullable
    Path logitsFile;

    @Mixin
    final ModelOptions loading = new ModelOptions();

    @Mixin
    final MachineOptions machine = new MachineOptions();

    @Mixin
    final TuningOptions tuning = new TuningOptions();

    @Option(names = "--json", description = "Print one JSON object in place of the streamed text.")
    boolean json;

    private final Terminal terminal;

    RunCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public void run() {
        if (raw && system != null) {
            throw Flags.invalid("--system needs the chat template, which --raw leaves out.");
        }
        if (logitsFile != null) {
            Flags.checkOutput(logitsFile);
        }
        String text = promptText();
        List<Message> messages = system == null
                ? List.of(Message.user(text))
                : List.of(Message.system(Flags.text(system)), Message.user(text));
        GenerationOptions.Builder options = GenerationOptions.builder()
                .maxTokens(tokens)
                .ignoreEndTokens(ignoreEnd)
                .temperature(temperature)
                .seed(seed);
        tuning.run(machine, terminal, context -> {
            try (TextModel model = loading.load(name, context, terminal);
                    LogitsLog logits = new LogitsLog(json, logitsFile)) {
                GenerationOptions all = options.logitsListener(logits).build();
                Consumer<String> onText = json ? _ -> {} : terminal::print;
                Generation answer = raw ? model.complete(text, all, onText) : model.chat(messages, all, onText);
                if (json) {
                    report(context, answer, logits.digest());
                } else if (!answer.text().endsWith("\n")) {
                    terminal.line("");
                }
                if (answer.finishReason() == FinishReason.CONTEXT_FULL) {
                    terminal.notice("The answer stops here because the context of " + model.contextLength()
                            + " tokens is full.");
                }
            }
        });
    }

    private String promptText() {
        if (prompt != null && promptFile == null) {
            return Flags.text(prompt);
        } else if (prompt == null && promptFile != null) {
            String text = TextFile.read(promptFile);
            if (text.isEmpty()) {
                throw Flags.invalid("The prompt file " + promptFile + " is empty.");
            }
            return text;
        }
        throw Flags.invalid("Give either a PROMPT or --prompt-file" + (prompt == null ? "." : ", not both."));
    }

    private void report(Context context, Generation answer, String digest) {
        Map<String, Object> result = MachineOptions.result(context);
        result.put("text", answer.text());
        result.put("prompt_ids", answer.promptIds());
        result.put("ids", answer.ids());
        result.put("finish_reason", answer.finishReason().name().toLowerCase(Locale.ROOT));
        result.put("digest", digest);
        result.put("prefill_tokens_per_s", Timing.rate(answer.promptIds().length, answer.prefillTime()));
        result.put("decode_tokens_per_s", Timing.rate(answer.ids().length - 1, answer.decodeTime()));
        terminal.json(result);
    }
}
